//! The command line.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, Parser, Subcommand, value_parser};
use retrograde::model_file::Error;
use retrograde::{Backend, ModelFile, Override, Settings, Tolerance};

use crate::act::ActRequest;
use crate::calibrate::CalibrateRequest;
use crate::crowd::CrowdRequest;
use crate::report::ReportRequest;
use crate::simulate::SimulateRequest;
use crate::solve::SingleSolveRequest;

const MAX_THREADS: i64 = 1024;

const EXIT_STATUSES: &str = "\
Exit status:
  0  done, and as accurate as asked
  1  no answer
  2  the model, a file or the arguments are wrong
  3  an answer that is less accurate than asked";

/// Solves stochastic control and optimal stopping problems.
#[derive(Parser)]
#[command(name = "retrograde", version, after_help = EXIT_STATUSES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// Fix every random draw
    #[arg(long, global = true, value_name = "N", default_value_t = Settings::default().seed, display_order = 101)]
    pub seed: u64,
    /// Use this many threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_THREADS), display_order = 102)]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Solve a model to a tolerance
    #[command(after_help = EXIT_STATUSES)]
    Solve(SingleSolveRequest),
    /// Ask a saved policy what to do
    Act(ActRequest),
    /// Run a saved policy on fresh paths, or along a history
    Simulate(SimulateRequest),
    /// Draw a saved solution as one HTML page
    Report(ReportRequest),
    /// Say what a model means and which methods fit it, without solving
    Check(ModelRequest),
    /// Solve a model by every method that fits, with 60 seconds for each unless a limit is given
    Compare(SolveRequest),
    /// Solve a mean-field model, and run its policy on finite crowds
    Crowd(CrowdRequest),
    /// Fit a market-making model to LOBSTER files
    Calibrate(CalibrateRequest),
    /// List the built-in models, or print one to start from
    Models {
        /// The model to print
        name: Option<String>,
    },
    /// Say where networks can train in this build
    Backends {
        /// Time a step of training on each, at several sizes
        #[arg(long)]
        time: bool,
    },
    /// Print an optimal quantizer of a law
    Quantize(QuantizeRequest),
}

#[derive(Args)]
pub struct ModelRequest {
    /// A model file, or the name of a built-in model
    pub model: PathBuf,
    /// Replace a parameter, `steps` or `horizon`
    #[arg(long = "set", value_name = "NAME=VALUE")]
    overrides: Vec<String>,
    /// Set a key of the model's [solver] table
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = option)]
    options: Vec<(String, String)>,
    /// Use this method [default: the one that suits the model]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
    /// Start at this step, from the model's initial state
    #[arg(long, value_name = "N")]
    start_step: Option<usize>,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct SolveRequest {
    #[command(flatten)]
    pub model: ModelRequest,
    /// The error allowed, relative to the answer [default: 0.002]
    #[arg(long, value_name = "X", value_parser = positive)]
    pub tolerance: Option<f64>,
    /// The error allowed, in the units of the payoff
    #[arg(long, value_name = "X", value_parser = positive, conflicts_with = "tolerance")]
    pub absolute_tolerance: Option<f64>,
    /// Give the best answer so far after this long [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// Also give the value with the noise switched off
    #[arg(long)]
    pub intrinsic: bool,
    /// Where networks train: cpu, ndarray or wgpu
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    pub backend: Backend,
}

#[derive(Args)]
pub struct QuantizeRequest {
    /// A law as a model writes it, such as "normal(0, 1)"
    pub law: String,
    /// The most points in the quantizer
    #[arg(long, value_name = "N")]
    pub points: usize,
    /// Quantize a vector of this many independent copies
    #[arg(long, value_name = "D")]
    pub size: Option<usize>,
}

impl ModelRequest {
    /// Whether `--method` was given.
    pub fn names_method(&self) -> bool {
        self.method.is_some()
    }

    /// The model, and its `[solver]` table as the arguments change it.
    pub fn open(&self, seed: u64) -> Result<(ModelFile, Settings), Error> {
        let overrides = self.overrides.iter().map(|text| text.parse()).collect::<Result<Vec<Override>, _>>()?;
        let file = ModelFile::open(&self.model, &overrides)?;
        let file = if let Some(step) = self.start_step { file.starting_at(step)? } else { file };
        let settings = Settings::of_model(&file, self.options.iter().cloned());
        Ok((file, Settings { method: self.method.clone().or(settings.method), seed, ..settings }))
    }
}

impl SolveRequest {
    /// The model, and what to ask of a solve in a command that began at `started`.
    pub fn open(&self, seed: u64, started: Instant) -> Result<(ModelFile, Settings), Error> {
        let (file, mut settings) = self.model.open(seed)?;
        let tolerance = self.absolute_tolerance.map(Tolerance::Absolute).or(self.tolerance.map(Tolerance::Relative));
        settings.tolerance = tolerance.unwrap_or(settings.tolerance);
        settings.backend = self.backend;
        settings.time_limit = self.time_limit.unwrap_or(settings.time_limit).saturating_sub(started.elapsed());
        Ok((file, settings))
    }
}

fn option(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').map(|(name, value)| (name.trim(), value.trim().trim_matches(['"', '\'']))) {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => Ok((name.into(), value.into())),
        _ => Err("expected NAME=VALUE"),
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| *number > 0.0 && number.is_finite()).ok_or("expected a number above 0")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = if text == "inf" { f64::INFINITY } else { positive(text)? };
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
