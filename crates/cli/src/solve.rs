//! `retrograde solve`.

use std::time::Instant;

use retrograde::core_types::readable;
use retrograde::{Ending, Extras, Figures, ModelFile, Settings, Solved};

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
    let extras = Extras { intrinsic: request.intrinsic, ..Extras::default() };
    Ok(described(&Solved::new(file.clone(), settings, &extras, &Console::start())?, started))
}

fn described(solved: &Solved, started: Instant) -> Report {
    let figures = Figures { seconds: started.elapsed().as_secs_f64(), ..solved.figures().clone() };
    let shortfall = (!figures.accurate).then(|| shortfall(figures.tolerance, figures.ending));
    Report { text: aligned(&rows(&figures)), json: figures.to_json(), shortfall }
}

fn rows(figures: &Figures) -> Vec<(&'static str, String)> {
    let mut rows = vec![("value", with_error(figures.value, figures.value_error))];
    if let Some((value, stderr)) = figures.policy_value.zip(figures.policy_stderr) {
        let policy = match figures.paths {
            _ if figures.gains.is_some() => readable(value),
            0 => format!("{} (exact)", with_error(value, 0.0).trim_end_matches(" ± 0")),
            paths => format!("{} (standard error, {paths} fresh paths)", with_error(value, stderr)),
        };
        rows.push(("policy", policy));
    }
    if let Some((value, stderr)) = figures.bound.zip(figures.bound_stderr) {
        rows.push(("bound", format!("{} (standard error; no policy does better)", with_error(value, stderr))));
    }
    rows.extend(crate::market::rows(figures));
    if let Some(gains) = &figures.gains {
        rows.push(("gains", crate::plant::listed(gains)));
    }
    if let Some((value, error)) = figures.intrinsic_value.zip(figures.intrinsic_error) {
        rows.push(("intrinsic", with_error(value, error)));
        rows.push(("extrinsic", with_error(figures.value - value, figures.value_error + error)));
    }
    rows.extend([
        ("method", format!("{}: {}", figures.method, figures.reason)),
        ("effort", figures.effort.clone()),
        ("time", format!("{} s; {}", two_digits(figures.seconds), figures.ending)),
    ]);
    rows
}

/// The warning for an answer that is less accurate than was asked.
pub fn shortfall(tolerance: f64, ending: Ending) -> String {
    format!("the answer is not known to be within the tolerance of {}: {ending}", two_digits(tolerance))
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
