//! The figures of a solve, for people.

use std::fmt;

use retrograde_core_types::readable;

use crate::digits::{two_digits, with_error};
use crate::{Ending, Figures, Sensitivity, Statistics, Technique};

/// A vector's sensitivities beyond this many are left to the JSON.
const MOST_ENTRIES: usize = 24;

/// The warning for an answer that is less accurate than was asked.
pub fn shortfall(tolerance: f64, ending: Ending) -> String {
    format!("the answer is not known to be within the tolerance of {}: {ending}", two_digits(tolerance))
}

/// Lines of a label and a text, with the texts aligned.
pub fn aligned(rows: &[(impl AsRef<str>, String)]) -> String {
    let width = rows.iter().map(|(label, _)| label.as_ref().chars().count()).max().unwrap_or(0);
    rows.iter().map(|(label, text)| format!("{:width$}  {text}\n", label.as_ref())).collect()
}

impl Figures {
    /// The warning for an answer that is less accurate than was asked, or that lacks a sensitivity.
    pub fn shortfall(&self) -> Option<String> {
        let lacking = self.sensitivities.iter().find(|(_, found)| found.value.iter().any(|slope| slope.is_nan()));
        let lacking = lacking.map(|(name, _)| format!("the solve ended before the sensitivity to `{name}` was found"));
        (!self.accurate).then(|| shortfall(self.tolerance, self.ending)).or(lacking)
    }
}

/// A line for each figure, as `retrograde solve` prints them.
impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&aligned(&rows(self)))?;
        let slopes: Vec<_> = self.sensitivities.iter().flat_map(|(name, found)| slope_rows(name, found)).collect();
        if slopes.is_empty() { Ok(()) } else { write!(f, "\n{}", aligned(&slopes)) }
    }
}

fn slope_rows(name: &str, found: &Sensitivity) -> Vec<(String, String)> {
    let row = |(entry, (&slope, &stderr)): (usize, (&f64, &f64))| {
        let index = match found.shape[..] {
            [] => String::new(),
            [_, width] => format!("[{}, {}]", entry / width, entry % width),
            _ => format!("[{entry}]"),
        };
        (
            format!("d value/d {name}{index}"),
            if slope.is_nan() { "not found".into() } else { with_error(slope, stderr) },
        )
    };
    let mut rows: Vec<_> = found.value.iter().zip(&found.stderr).enumerate().take(MOST_ENTRIES).map(row).collect();
    let how = match found.technique {
        Technique::Pathwise => "along paths",
        Technique::FixedPolicy => "by differences under the policy",
        Technique::ReSolved => "by solving again",
    };
    rows.iter_mut().take(1).for_each(|(_, text)| *text += &format!(" (standard error; {how})"));
    let more = found.value.len() - rows.len();
    rows.extend((more > 0).then(|| (String::new(), format!("and {more} more entries, which the JSON has"))));
    rows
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
    rows.extend(market_rows(figures));
    if let Some(gains) = &figures.gains {
        let own = |gains: &Vec<f64>| gains.iter().map(|&gain| readable(gain)).collect::<Vec<_>>().join(", ");
        rows.push(("gains", gains.iter().map(own).collect::<Vec<_>>().join("; ")));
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

/// The naive strategy, and the law of the profit under it and under the policy.
fn market_rows(figures: &Figures) -> Vec<(&'static str, String)> {
    let law = |law: &Statistics| {
        let short = |number: f64| readable(format!("{number:.2e}").parse().unwrap_or(number));
        let [low, middle, high] =
            ["0.05", "0.5", "0.95"].map(|level| law.quantiles.get(level).map_or("-".into(), |&own| short(own)));
        format!("median {middle}, 5% to 95% from {low} to {high}, standard deviation {}", short(law.standard_deviation))
    };
    let naive = figures.baseline_value.zip(figures.baseline_stderr).map(|(value, stderr)| with_error(value, stderr));
    let rows = [
        ("naive", naive.map(|naive| format!("{naive} (an order at each best price, on the same paths)"))),
        ("policy's P&L", figures.policy_profit.as_ref().map(law)),
        ("naive P&L", figures.baseline_profit.as_ref().map(law)),
    ];
    rows.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}
