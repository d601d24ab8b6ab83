//! `retrograde solve`.

use std::sync::Arc;
use std::time::Instant;

use retrograde::core_types::readable;
use retrograde::{Answer, Bound, BsdeAnswer, Ending, ModelFile, Settings, Solution, Tolerance};
use serde_json::{Value, json};

use crate::arguments::SolveRequest;
use crate::outcome::{Failure, Report, aligned};
use crate::progress::Console;

pub fn run(request: &SolveRequest, seed: u64, started: Instant) -> Result<Report, Failure> {
    let (file, settings) = request.open(seed, started)?;
    report(request, &file, &settings, started)
}

/// Solves a model that is already open.
pub fn report(
    request: &SolveRequest,
    file: &ModelFile,
    settings: &Settings,
    started: Instant,
) -> Result<Report, Failure> {
    let quiet = request.intrinsic.then(|| file.clone().without_noise()?.compile()).transpose()?;
    let solved = if file.bsde().is_some() {
        retrograde::solve(file.compile_bsde()?, settings, &Console::start()).map(summarised)
    } else if file.plant().is_some() {
        retrograde::solve(file.compile_plant()?, settings, &Console::start()).map(summarised)
    } else {
        retrograde::solve(Arc::new(file.compile()?), settings, &Console::start()).map(summarised)
    };
    let Solution { method, reason, backend, mut answer, .. } =
        solved.map_err(|error| Failure::of_solve(error, file))?;
    if let Some(quiet) = quiet.filter(|_| answer.ending != Ending::Cancelled) {
        // The method that suits the noise need not suit its absence, and the two values are wanted equally exact.
        let tolerance = if answer.tolerance > 0.0 { Tolerance::Absolute(answer.tolerance) } else { settings.tolerance };
        let settings = Settings { tolerance, method: None, options: Default::default(), ..settings.clone() };
        let solved = retrograde::solve(Arc::new(quiet), &settings, &Console::start());
        answer.add_intrinsic(&solved.map_err(|error| Failure::of_solve(error, file))?.answer);
    }
    let seconds = started.elapsed().as_secs_f64();

    let mut rows = vec![("value", with_error(answer.value, answer.value_error))];
    rows.extend(answer.rows);
    rows.extend([
        ("method", format!("{method}: {reason}")),
        ("effort", answer.effort.clone()),
        ("time", format!("{} s; {}", two_digits(seconds), answer.ending)),
    ]);
    let mut json = json!({
        "value": answer.value,
        "value_error": answer.value_error,
        "policy_value": null,
        "policy_stderr": null,
        "bound": null,
        "bound_stderr": null,
        "method": method,
        "backend": backend.name(),
        "seed": settings.seed,
        "seconds": seconds,
        "tolerance": answer.tolerance,
        "paths": answer.paths,
        "reason": reason,
        "effort": answer.effort,
        "ending": keyword(answer.ending),
    });
    answer.keys.into_iter().for_each(|(key, value)| json[key] = value);
    let shortfall = (!answer.is_accurate).then(|| shortfall(answer.tolerance, answer.ending));
    Ok(Report { text: aligned(&rows), json, shortfall })
}

/// What every sort of answer has, and what only its own sort adds to the text and to the JSON.
pub struct Summary {
    pub value: f64,
    pub value_error: f64,
    pub tolerance: f64,
    pub paths: usize,
    pub effort: String,
    pub ending: Ending,
    pub is_accurate: bool,
    pub rows: Vec<(&'static str, String)>,
    pub keys: Vec<(&'static str, Value)>,
}

impl Summary {
    fn add_intrinsic(&mut self, intrinsic: &Answer) {
        let (extrinsic, error) = (self.value - intrinsic.value, self.value_error + intrinsic.value_error);
        self.rows.push(("intrinsic", with_error(intrinsic.value, intrinsic.value_error)));
        self.rows.push(("extrinsic", with_error(extrinsic, error)));
        self.keys.push(("intrinsic_value", intrinsic.value.into()));
        self.keys.push(("intrinsic_error", intrinsic.value_error.into()));
        self.keys.push(("extrinsic_value", extrinsic.into()));
        if self.is_accurate && !intrinsic.is_accurate() {
            (self.is_accurate, self.ending) = (false, intrinsic.ending);
        }
    }
}

fn summarised(
    Solution { method, reason, backend, seconds, answer }: Solution<impl Into<Summary>>,
) -> Solution<Summary> {
    Solution { method, reason, backend, seconds, answer: answer.into() }
}

impl From<Answer> for Summary {
    fn from(answer: Answer) -> Self {
        let is_accurate = answer.is_accurate();
        let Answer { value, value_error, policy_value, policy_stderr, tolerance, paths, effort, ending, .. } = answer;
        let policy = match paths {
            0 => format!("{} (exact)", with_error(policy_value, 0.0).trim_end_matches(" ± 0")),
            paths => format!("{} (standard error, {paths} fresh paths)", with_error(policy_value, policy_stderr)),
        };
        let mut rows = vec![("policy", policy)];
        let mut keys = vec![("policy_value", policy_value.into()), ("policy_stderr", policy_stderr.into())];
        if let Some(Bound { value, stderr }) = answer.bound {
            rows.push(("bound", format!("{} (standard error; no policy does better)", with_error(value, stderr))));
            keys.extend([("bound", value.into()), ("bound_stderr", stderr.into())]);
        }
        Self { value, value_error, tolerance, paths, effort, ending, is_accurate, rows, keys }
    }
}

impl From<BsdeAnswer> for Summary {
    fn from(answer: BsdeAnswer) -> Self {
        let is_accurate = answer.is_accurate();
        let BsdeAnswer { value, value_error, tolerance, paths, effort, ending, .. } = answer;
        Self { value, value_error, tolerance, paths, effort, ending, is_accurate, rows: Vec::new(), keys: Vec::new() }
    }
}

/// The warning for an answer that is less accurate than was asked.
pub fn shortfall(tolerance: f64, ending: Ending) -> String {
    format!("the answer is not known to be within the tolerance of {}: {ending}", two_digits(tolerance))
}

/// A word that programs can match, whatever the phrase for people becomes.
fn keyword(ending: Ending) -> &'static str {
    match ending {
        Ending::Met => "met",
        Ending::Fixed => "fixed",
        Ending::Stalled => "stalled",
        Ending::NoRoom => "no-room",
        Ending::OutOfTime => "out-of-time",
        Ending::Cancelled => "cancelled",
    }
}

pub fn two_digits(number: f64) -> String {
    readable(format!("{number:.1e}").parse().unwrap_or(number))
}

/// A value and its error, both to the second digit of the error.
pub fn with_error(value: f64, error: f64) -> String {
    const MOST_DIGITS: i32 = 10;
    if !error.is_finite() || !value.is_finite() {
        return format!("{} (error unknown)", readable(value));
    }
    let exponent = |number: f64| number.abs().log10().floor() as i32;
    if error <= value.abs() * 10f64.powi(-MOST_DIGITS) {
        let rounded = format!("{value:.*e}", MOST_DIGITS as usize - 1).parse().unwrap_or(value) + 0.0;
        let plain = rounded == 0.0 || (-4..12).contains(&exponent(rounded));
        return format!("{} ± {}", if plain { rounded.to_string() } else { format!("{rounded:e}") }, two_digits(error));
    }
    let (leading, last) = (exponent(value.abs().max(error)), exponent(error) - 1);
    let scale = if (-4..12).contains(&leading) { 0 } else { leading };
    let [value, error] = [value, error].map(|number| {
        let digits = (number / 10f64.powi(last)).round() + 0.0;
        format!("{:.*}", (scale - last).max(0) as usize, digits * 10f64.powi(last - scale))
    });
    if scale == 0 { format!("{value} ± {error}") } else { format!("({value} ± {error})e{scale}") }
}

#[cfg(test)]
mod tests {
    use super::with_error;

    #[test]
    fn digits_match_the_error() {
        for (value, error, text) in [
            (4.477_812, 0.002_34, "4.4778 ± 0.0023"),
            (-1_234_567.8, 4321.0, "-1234600 ± 4300"),
            (-0.000_01, 0.5, "0.00 ± 0.50"),
            (1.234_56e-7, 2.1e-10, "(1.2346 ± 0.0021)e-7"),
            (3.0e15, 1.0e13, "(3.000 ± 0.010)e15"),
            (0.1 + 0.2, 0.0, "0.3 ± 0"),
            (2.5, 1.23e-15, "2.5 ± 1.2e-15"),
            (0.0, 0.0, "0 ± 0"),
            (2.5, f64::INFINITY, "2.5 (error unknown)"),
        ] {
            assert_eq!(with_error(value, error), text);
        }
    }
}
