//! BSDEs, from the model file to the surface.

mod errors;
mod grids;
mod honesty;
mod networks;

use std::path::Path;

use retrograde::{BsdeAnswer, BsdeProblem, ModelFile, Settings, Silent, SolveError, Tolerance, solve};

use crate::common::settings;

/// A built-in model or an example, followed by its overrides: `"cosine d=3"`.
fn open(model: &str) -> BsdeProblem {
    let (name, overrides) = model.split_once(' ').unwrap_or((model, ""));
    let overrides: Vec<_> = overrides.split_whitespace().map(|each| each.parse().unwrap()).collect();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/bsde").join(name).with_extension("toml");
    let path = if example.exists() { &example } else { Path::new(name) };
    ModelFile::open(path, &overrides).unwrap().compile_bsde().unwrap()
}

/// A BSDE over one unit of time, driven by `dW`, whose states and payoff are in `body`.
fn read(body: &str) -> Result<BsdeProblem, retrograde::model_file::Error> {
    let text = format!("kind = \"bsde\"\nsteps = 4\nhorizon = 1\nnoise.dW.law = \"brownian\"\n{body}");
    ModelFile::parse(&text, "model.toml", Path::new(""), &[])?.compile_bsde()
}

fn try_solve(problem: BsdeProblem, options: &str, tolerance: f64) -> Result<BsdeAnswer, SolveError> {
    let settings = Settings { tolerance: Tolerance::Relative(tolerance), ..settings(options) };
    solve(problem, &settings, &Silent).map(|solution| solution.answer)
}

/// An error covers the truth 19 times in 20, so a single run gets half as much again.
#[track_caller]
fn assert_solves(problem: BsdeProblem, options: &str, tolerance: f64, truth: f64) -> BsdeAnswer {
    let answer = try_solve(problem, options, tolerance).unwrap();
    assert!(answer.is_accurate() && (answer.value - truth).abs() <= 1.5 * answer.value_error, "{truth}: {answer:?}");
    answer
}

/// The solution of the built-in `cosine`, with horizon 1.
fn cosine(time: f64, sum: f64) -> f64 {
    (0.5 * (1.0 - time)).exp() * sum.cos()
}

/// Checks `u`, its gradient and `Z` for `cosine` in `d` dimensions.
#[track_caller]
fn assert_cosine_surface(answer: &BsdeAnswer, d: usize, within: f64) {
    for (time, entry) in [(0.0, 1.0), (0.33, 0.9), (0.7, 1.2), (0.9, 0.85)] {
        let (point, sum) = (retrograde::Block::repeated(&vec![entry; d], 1), entry * d as f64);
        let slope = cosine(time, sum + std::f64::consts::FRAC_PI_2);
        let (value, gradient) = (answer.surface.value(time, &point), answer.surface.gradient(time, &point));
        let z = answer.surface.z(time, &point);
        assert!((value.row(0)[0] - cosine(time, sum)).abs() < within, "{time}: {value:?}");
        assert!(gradient.lane(0).iter().all(|own| (own - slope).abs() < 2.0 * within), "{time}: {gradient:?}");
        assert!(z.lane(0).iter().all(|own| (own * (d as f64).sqrt() - slope).abs() < 2.0 * within), "{time}: {z:?}");
    }
}
