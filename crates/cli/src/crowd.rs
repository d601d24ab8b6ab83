//! `retrograde crowd`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use retrograde::core_types::Watch;
use retrograde::digits::with_error;
use retrograde::model_file::Error;
use serde_json::json;

use crate::arguments::SolveRequest;
use crate::outcome::{Failure, Report, aligned};
use crate::progress::Console;

/// Without `--paths`, each size of crowd gets about this many steps of one particle, within these numbers of paths.
const WORK: usize = 200_000_000;
const PATHS: [usize; 2] = [20, 4000];

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct CrowdRequest {
    #[command(flatten)]
    solve: SolveRequest,
    /// The sizes of crowd to try
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "10,100,10000")]
    particles: Vec<usize>,
    /// Simulate this many crowds of each size [default: from 20 to 4000, fewer for large crowds]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(2..=10_000_000))]
    paths: Option<u32>,
}

pub fn run(request: &CrowdRequest, seed: u64, started: Instant) -> Result<Report, Failure> {
    let (file, settings) = request.solve.open(seed, started)?;
    let failed = |error| Failure::of_solve(error, &file);
    let embedding = file.embedding().ok_or_else(|| Error::new("only a model of the kind `mean-field` has a crowd"))?;
    let crowds = request.particles.iter().map(|&particles| embedding.crowd(particles));
    let crowds = crowds.collect::<Result<Vec<_>, _>>().map_err(failed)?;
    let console = Console::start();
    let answer = retrograde::solve(Arc::new(file.compile()?), &settings, &console).map_err(failed)?.answer;

    let (mut rows, mut results) = (Vec::new(), Vec::new());
    for (crowd, particles) in crowds.iter().zip(&request.particles) {
        let usual = (WORK / (particles * file.model().steps)).clamp(PATHS[0], PATHS[1]);
        let paths = request.paths.map_or(usual, |paths| paths as usize);
        let value =
            crowd.simulate(&*answer.policy, paths, seed, &Watch::new(&console, Duration::MAX)).map_err(failed)?;
        let text = format!("{} (standard error, {paths} crowds)", with_error(value.mean, value.stderr));
        rows.push((format!("crowd of {particles}"), text));
        results.push(json!({ "particles": particles, "value": value.mean, "stderr": value.stderr, "paths": paths }));
    }
    rows.push(("infinite crowd".into(), with_error(answer.policy_value, answer.policy_stderr)));
    let json = json!({
        "crowds": results,
        "value": answer.value,
        "value_error": answer.value_error,
        "policy_value": answer.policy_value,
        "policy_stderr": answer.policy_stderr,
        "seed": seed,
        "seconds": started.elapsed().as_secs_f64(),
    });
    let shortfall = (!answer.is_accurate()).then(|| retrograde::shortfall(answer.tolerance, answer.ending));
    Ok(Report { text: aligned(&rows), json, shortfall })
}
