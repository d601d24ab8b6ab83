//! `cargo xtask bench`: what to measure, and where the results go.

mod backends;
mod cases;
mod honesty;
mod kernels;
mod page;
mod peers;
mod plot;
mod product;
mod references;
mod simulators;
mod solves;
mod tables;
mod thesis;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};

use self::page::Section;
use self::peers::Peers;
use self::product::Product;

#[derive(Args)]
pub struct Bench {
    /// Keeps the benchmarks whose name contains this, such as `kernels`, `backends`, `grids` or `microgrid`
    filter: Option<String>,
    /// Races the peer scripts instead, on the cases that have one
    #[arg(long, group = "instead")]
    peers: bool,
    /// Reproduces the thesis's tables and plots instead; the filter is a table's number or a model's name
    #[arg(long, group = "instead")]
    thesis: bool,
    /// Measures instead how often `value_error` covers the reference values
    #[arg(long, group = "instead")]
    errors: bool,
    /// How many times to run each solve, with seeds from 0 [default: 3, or 5 with --errors]
    #[arg(long, conflicts_with = "thesis", value_parser = clap::value_parser!(u64).range(1..))]
    runs: Option<u64>,
    /// The seconds that each solve of --thesis or --errors may take
    #[arg(long, value_name = "SECONDS", default_value_t = 20.0)]
    time_limit: f64,
    /// Prints JSON in place of the tables
    #[arg(long)]
    json: bool,
    /// Puts the tables that this run measured in full into docs/benchmarks.md
    #[arg(long)]
    write: bool,
    /// Times this `retrograde` rather than building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Runs the peers with this Python rather than installing their packages
    #[arg(long, value_name = "PATH", requires = "peers")]
    python: Option<PathBuf>,
}

/// Where results and the peers' environment are kept.
fn scratch() -> PathBuf {
    crate::root().join("target/bench")
}

/// What one run measured.
struct Results {
    sections: Vec<Section>,
    json: Value,
    /// Whether every figure is as accurate as it should be.
    holds: bool,
}

impl Bench {
    /// Says whether the results hold.
    pub fn run(self) -> Result<bool> {
        std::fs::create_dir_all(scratch())?;
        let filter = self.filter.as_deref().unwrap_or_default();
        let Results { sections, mut json, holds } = if self.thesis {
            thesis::reproduce(&Product::find(self.binary.as_deref(), false)?, filter, self.time_limit)?
        } else if self.errors {
            let product = Product::find(self.binary.as_deref(), false)?;
            honesty::measure(&product, filter, self.runs.unwrap_or(5), self.time_limit)?
        } else {
            self.suite(filter)?
        };
        let machine = page::machine();
        json["machine"] = machine.clone().into();
        std::fs::write(scratch().join("results.json"), format!("{json:#}\n"))?;
        if self.write {
            page::write(&sections, &machine)?;
        }
        match self.json {
            true => println!("{json:#}"),
            false => println!("{}\n{machine}", Vec::from_iter(sections.into_iter().map(|each| each.text)).join("\n")),
        }
        Ok(holds)
    }

    fn suite(&self, filter: &str) -> Result<Results> {
        let all: Vec<_> = cases::all()?.into_iter().filter(|case| !self.peers || case.peer.is_some()).collect();
        let cases: Vec<_> = all.iter().filter(|case| case.name.contains(filter)).collect();
        let with_kernels = !self.peers && (filter.is_empty() || cases.is_empty());
        let kernels = if with_kernels { kernels::measure(filter)? } else { Vec::new() };
        let jobs = if self.peers { simulators::matching(filter) } else { Vec::new() };
        ensure!(kernels.len() + cases.len() + jobs.len() > 0, "no benchmark's name contains `{filter}`");
        let peers = self.peers.then(|| Peers::new(self.python.as_deref())).transpose()?;
        let mut sections = Vec::from_iter(
            tables::kernels(&kernels).map(|text| Section::new("kernels", "kernels".starts_with(filter), text)),
        );

        let (mut solves, mut devices, runs) = (Vec::new(), Vec::new(), self.runs.unwrap_or(3));
        if !cases.is_empty() {
            let with_backends = cases.iter().any(|case| case.group() == backends::GROUP);
            let product = Product::find(self.binary.as_deref(), with_backends)?;
            devices = if with_backends { backends::measure(&product)? } else { Vec::new() };
            sections.extend(backends::table_of_steps(&devices).map(|text| Section::new("steps", true, text)));
            for group in cases.chunk_by(|a, b| self.peers || a.group() == b.group()) {
                let (name, first) = (if self.peers { "peers" } else { group[0].group() }, solves.len());
                let is_whole = group.len() == all.iter().filter(|case| self.peers || case.group() == name).count();
                let runnable = group.iter().filter(|case| backends::can_run(&devices, &case.solve));
                solves.extend(runnable.map(|case| solves::measure(case, &product, peers.as_ref(), runs)));
                sections.push(Section::new(name, is_whole, tables::solves(&solves[first..])));
            }
            let plot = plot::error_against_time(&solves)?;
            std::fs::write(scratch().join("error-against-time.svg"), &plot)?;
            if self.write && self.peers && filter.is_empty() {
                std::fs::write(crate::root().join("docs/races.svg"), plot)?;
            }
        }
        let mut laps = Vec::new();
        if let Some(peers) = &peers {
            jobs.iter().try_for_each(|job| simulators::race(job, peers, runs).map(|own| laps.extend(own)))?;
        }
        sections.extend(simulators::section(&laps, filter));
        let holds = solves.iter().all(solves::Outcome::holds) && laps.iter().all(|lap| lap.agree);
        let json = json!({ "kernels": kernels, "backends": devices, "solves": solves, "simulators": laps });
        Ok(Results { sections, holds, json })
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    if values.is_empty() { f64::NAN } else { values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]) }
}
