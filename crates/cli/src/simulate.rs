//! `retrograde simulate`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use retrograde::core_types::readable;
use retrograde::digits::with_error;
use retrograde::{Columns, Scenario, Solved, Summary, check_destination};

use crate::outcome::{Failure, Report, aligned, tell};
use crate::progress::Console;

/// The text shows no more steps, and no more quantities, than these; the JSON has them all.
const MOST_STEPS: usize = 12;
const MOST_COLUMNS: usize = 6;

#[derive(Args)]
pub struct SimulateRequest {
    /// A file from `solve --save`
    solution: PathBuf,
    /// The number of fresh paths [default: 10000, or fewer if they are long]
    #[arg(long, value_name = "N")]
    paths: Option<usize>,
    /// The length of a path, for a model with no last step
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Follow this record, whose columns name states, noises or definitions
    #[arg(long, value_name = "CSV", conflicts_with = "steps")]
    history: Option<PathBuf>,
    /// Replace a parameter of the world, and leave the policy as it is
    #[arg(long = "set", value_name = "NAME=VALUE")]
    overrides: Vec<String>,
    /// Write every path to this file
    #[arg(long, value_name = "CSV")]
    output: Option<PathBuf>,
}

pub fn run(request: &SimulateRequest, seed: u64) -> Result<Report, Failure> {
    let SimulateRequest { solution, paths, steps, history, overrides, output } = request;
    let solved = Solved::load(solution)?;
    let overrides: Vec<_> = overrides.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
    let inputs =
        [solved.file().with(&overrides)?.tables(), [solution].into_iter().chain(history).cloned().collect()].concat();
    let inputs: Vec<&Path> = inputs.iter().map(PathBuf::as_path).collect();
    output.iter().try_for_each(|path| check_destination(path, &inputs))?;
    let names = solved.column_names()?;
    let history = history.as_ref().map(|path| Columns::read(path, &names)).transpose()?;
    let scenario = Scenario { paths: *paths, steps: *steps, seed, overrides, history, keep: 0 };
    let simulation = match output {
        Some(path) => solved.simulate_to_csv(&scenario, path, &Console::start()),
        None => solved.simulate(&scenario, &Console::start()),
    };
    let summary = simulation?.summary;
    summary.notes.iter().for_each(|note| tell(&format!("note: {note}")));
    let table = if solved.steps().is_some() { by_step(&summary) } else { String::new() };
    Ok(Report::new(aligned(&rows(&summary)) + &table, summary.to_json()))
}

fn short(number: f64) -> String {
    if number.is_nan() { "-".into() } else { readable(format!("{number:.3e}").parse().unwrap_or(number)) }
}

fn levels(figures: &BTreeMap<String, f64>) -> String {
    let level = |(level, figure): (&String, &f64)| {
        format!("{}%: {}", short(100.0 * level.parse().unwrap_or(f64::NAN)), short(*figure))
    };
    figures.iter().map(level).collect::<Vec<_>>().join("  ")
}

fn rows(summary: &Summary) -> Vec<(String, String)> {
    let Summary { policy_value, policy_stderr, paths, steps, .. } = *summary;
    let mut rows = vec![("payoff".into(), format!("{} (one path of {steps} steps)", readable(policy_value)))];
    if paths > 1 {
        rows[0].1 = format!("{} (standard error, {paths} fresh paths)", with_error(policy_value, policy_stderr));
        rows.push(("standard deviation".into(), short(summary.standard_deviation)));
        rows.push(("quantiles".into(), levels(&summary.quantiles)));
        rows.push(("expected shortfall".into(), levels(&summary.expected_shortfall)));
    }
    for (name, law) in summary.long_run.iter().flatten().take(2 * MOST_COLUMNS) {
        rows.push((format!("long-run {name}"), format!("mean {}  {}", short(law.mean), levels(&law.quantiles))));
    }
    rows
}

/// The mean controls at some evenly spaced steps, or the share of paths that have stopped by each.
fn by_step(summary: &Summary) -> String {
    let so_far = |sum: &mut f64, chance: &f64| {
        *sum += chance;
        Some(*sum)
    };
    let prefix = if summary.paths > 1 { "mean " } else { "" };
    let columns: Vec<(String, Vec<f64>)> = match &summary.exercise_probabilities {
        Some(chances) => vec![("stopped by then".into(), chances.iter().scan(0.0, so_far).collect())],
        None => summary
            .expected_controls
            .iter()
            .take(MOST_COLUMNS)
            .map(|(name, means)| (format!("{prefix}{name}"), means.clone()))
            .collect(),
    };
    let Some(count) = columns.first().map(|(_, means)| means.len()) else { return String::new() };
    let steps = (0..count.min(MOST_STEPS)).map(|row| row * (count - 1) / (count.min(MOST_STEPS) - 1).max(1));
    let width = columns.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).max(10);
    let line = |label: String, cells: Vec<String>| {
        format!("{label:>6}{}\n", cells.iter().map(|cell| format!("  {cell:>width$}")).collect::<String>())
    };
    let rows = steps.map(|step| {
        line((summary.first_step + step).to_string(), columns.iter().map(|(_, means)| short(means[step])).collect())
    });
    format!(
        "\n{}{}",
        line("step".into(), columns.iter().map(|(name, _)| name.clone()).collect()),
        rows.collect::<String>()
    )
}
