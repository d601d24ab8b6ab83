//! `retrograde compare`.

use std::time::{Duration, Instant};

use retrograde::digits::{two_digits, with_error};
use retrograde::{Extras, Solved};
use serde_json::{Value, json};

use crate::arguments::SolveRequest;
use crate::outcome::{Failure, Report};
use crate::progress::Console;
use crate::solve::described;

/// Each method's time, unless the user sets a limit.
const TIME_LIMIT: Duration = Duration::from_secs(60);

pub fn run(request: &SolveRequest, seed: u64) -> Result<Report, Failure> {
    let (file, mut settings) = request.open(seed, Instant::now())?;
    settings.time_limit = request.time_limit.unwrap_or(TIME_LIMIT);
    // A method that the file names is its choice for `solve`, not a limit on the comparison.
    settings.method = settings.method.filter(|_| request.model.names_method());
    let (verdicts, _) = crate::check::assess(&file, &settings)?;
    let (mut results, mut is_accurate, mut first_failure) = (Vec::new(), false, None);
    for &(method, _) in verdicts.iter().filter(|(_, verdict)| verdict.is_ok()) {
        let (started, extras) = (Instant::now(), Extras { intrinsic: request.intrinsic, ..Extras::default() });
        let solved = Solved::new(file.clone(), &settings.for_method(method), &extras, &Console::start());
        match solved.map(|solved| described(&solved, started)).map_err(Failure::from) {
            Ok(report) => {
                is_accurate |= report.shortfall.is_none();
                results.push(report.json);
            }
            Err(failure) => {
                results.push(json!({ "method": method, "failure": failure.message() }));
                first_failure.get_or_insert(failure);
            }
        }
        if crate::progress::was_interrupted() {
            break;
        }
    }

    if results.is_empty() {
        let refusals: String = verdicts
            .iter()
            .filter_map(|(method, verdict)| Some(format!("\n{method}: {}", verdict.as_ref().err()?)))
            .collect();
        return Err(Failure::wrong_input(format!("no method fits the model{refusals}")));
    }
    if let Some(failure) = first_failure.filter(|_| results.iter().all(|result| result["value"].is_null())) {
        return Err(failure);
    }
    let shortfall = (!is_accurate).then(|| "no method's answer is known to be within the tolerance".into());
    Ok(Report { text: table(&results), json: json!({ "results": results }), shortfall })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn table(results: &[Value]) -> String {
    let row = |result: &Value| {
        let pair = |value: &str, error: &str| {
            result[value]
                .as_f64()
                .map_or("-".into(), |value| with_error(value, result[error].as_f64().unwrap_or(f64::NAN)))
        };
        let ending = result["ending"].as_str().or(text(&result["failure"]).lines().next()).unwrap_or_default();
        let seconds = result["seconds"].as_f64().map_or("-".into(), two_digits);
        let figures = [("value", "value_error"), ("policy_value", "policy_stderr"), ("bound", "bound_stderr")];
        let [value, policy, bound] = figures.map(|(value, error)| pair(value, error));
        [text(&result["method"]).into(), value, policy, bound, seconds, ending.into()]
    };
    let header = ["method", "value", "policy", "bound", "seconds", "ending"].map(String::from);
    let rows: Vec<_> = [header].into_iter().chain(results.iter().map(row)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &[String; 6]| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column)));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_string() + "\n"
    };
    rows.iter().map(line).collect()
}
