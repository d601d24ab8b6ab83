//! The `retrograde` command.

mod act;
mod arguments;
mod backends;
mod calibrate;
mod check;
mod compare;
mod crowd;
mod derived;
mod market;
mod models;
mod outcome;
mod progress;
mod quantize;
mod report;
mod simulate;
mod solve;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use arguments::{Arguments, Command};
use outcome::{Failure, Report};

fn main() -> ExitCode {
    let started = Instant::now();
    let arguments = Arguments::parse();
    match run(&arguments, started) {
        Ok(report) => report.print(arguments.json),
        Err(failure) => failure.print(),
    }
}

fn run(arguments: &Arguments, started: Instant) -> Result<Report, Failure> {
    if let Some(threads) = arguments.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
        pool.map_err(|error| Failure::no_answer(format!("cannot start {threads} threads: {error}")))?;
    }
    match &arguments.command {
        Command::Solve(request) => solve::run(request, arguments.seed, started),
        Command::Act(request) => act::run(request, arguments.json),
        Command::Simulate(request) => simulate::run(request, arguments.seed),
        Command::Report(request) => report::run(request, arguments.seed),
        Command::Check(request) => check::run(request, arguments.seed),
        Command::Compare(request) => compare::run(request, arguments.seed),
        Command::Crowd(request) => crowd::run(request, arguments.seed, started),
        Command::Calibrate(request) => calibrate::run(request, arguments.seed, started),
        Command::Models { name } => models::run(name.as_deref()),
        Command::Backends { time } => backends::run(*time),
        Command::Quantize(request) => quantize::run(request, arguments.seed),
    }
}
