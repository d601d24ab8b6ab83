//! The workspace's chores. `docs/benchmarks.md` describes `cargo xtask bench`.

mod cases;
mod kernels;
mod peers;
mod process;
mod solves;
mod tables;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, Parser};
use serde_json::json;

use crate::peers::Peers;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The workspace's chores")]
enum Task {
    /// Times the kernels, and whole solves to a stated accuracy
    Bench(Bench),
}

#[derive(Args)]
struct Bench {
    /// Keeps the benchmarks whose name contains this, such as `kernels`, `grids` or `microgrid`
    filter: Option<String>,
    /// Races the peer scripts instead, on the cases that have one
    #[arg(long)]
    peers: bool,
    /// How many times to run each solve, with seeds from 0
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Prints JSON in place of the tables
    #[arg(long)]
    json: bool,
    /// Times this `retrograde` rather than building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Runs the peers with this Python rather than installing their packages
    #[arg(long, value_name = "PATH", requires = "peers")]
    python: Option<PathBuf>,
}

/// The top of the repository, where every command runs.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Where results and the peers' environment are kept.
fn scratch() -> PathBuf {
    root().join("target/bench")
}

impl Bench {
    /// Whether every solve was as accurate as its case states.
    fn run(self) -> Result<bool> {
        let filter = self.filter.as_deref().unwrap_or_default();
        let mut cases = cases::all()?;
        cases.retain(|case| case.name.contains(filter) && (!self.peers || case.peer.is_some()));
        let with_kernels = !self.peers && (filter.is_empty() || cases.is_empty());
        let kernels = if with_kernels { kernels::measure(filter)? } else { Vec::new() };
        ensure!(!kernels.is_empty() || !cases.is_empty(), "no benchmark's name contains `{filter}`");

        let mut solves = Vec::new();
        if !cases.is_empty() {
            let binary = self.binary.map_or_else(solves::build, |path| process::located(&path))?;
            let peers = self.peers.then(|| Peers::new(self.python.as_deref())).transpose()?;
            solves.extend(cases.iter().map(|case| solves::measure(case, &binary, peers.as_ref(), self.runs)));
        }

        let json = format!("{:#}\n", json!({ "kernels": kernels, "solves": solves }));
        std::fs::create_dir_all(scratch())?;
        std::fs::write(scratch().join("results.json"), &json)?;
        print!("{}", if self.json { json } else { tables::all(&kernels, &solves) });
        Ok(solves.iter().all(solves::Outcome::holds))
    }
}

fn main() -> ExitCode {
    let Task::Bench(bench) = Task::parse();
    let holds = bench.run().inspect_err(|error| eprintln!("error: {error:#}")).unwrap_or(false);
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
