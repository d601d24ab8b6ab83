//! `retrograde solve`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use retrograde::{Extras, Figures, Solved, check_destination};

use crate::arguments::SolveRequest;
use crate::outcome::{Failure, Report, tell};
use crate::progress::Console;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct SingleSolveRequest {
    #[command(flatten)]
    solve: SolveRequest,
    /// Also give the derivative of the value in these parameters
    #[arg(long = "sensitivity", value_name = "NAME,...", value_delimiter = ',')]
    sensitivities: Vec<String>,
    /// Keep the model and its policy in this file, for `act`, `simulate` and `report`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub fn run(request: &SingleSolveRequest, seed: u64, started: Instant) -> Result<Report, Failure> {
    let SingleSolveRequest { solve, sensitivities, save } = request;
    let (file, settings) = solve.open(seed, started)?;
    let tables = file.tables();
    let inputs: Vec<&Path> = tables.iter().chain([&solve.model.model]).map(PathBuf::as_path).collect();
    save.iter().try_for_each(|path| check_destination(path, &inputs))?;
    let sensitivities = sensitivities.iter().map(|name| name.trim().into()).collect();
    let extras = Extras { intrinsic: solve.intrinsic, sensitivities };
    let solved = Solved::new(file, &settings, &extras, &Console::start())?;
    // The figures may have taken long, and outlive a full disk.
    save.iter().try_for_each(|path| solved.save(path)).inspect_err(|_| tell(&solved.figures().to_string()))?;
    Ok(described(&solved, started))
}

/// The result of a command that began at `started`.
pub fn described(solved: &Solved, started: Instant) -> Report {
    let figures = Figures { seconds: started.elapsed().as_secs_f64(), ..solved.figures().clone() };
    Report { text: figures.to_string(), json: figures.to_json(), shortfall: figures.shortfall() }
}
