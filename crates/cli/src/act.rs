//! `retrograde act`.

use std::path::PathBuf;

use clap::Args;
use ndarray::ArrayView1;
use retrograde::core_types::readable;
use retrograde::{Actions, Columns, Solved};
use serde_json::{Map, Value, json};

use crate::outcome::{Failure, Report, aligned, tell};

#[derive(Args)]
pub struct ActRequest {
    /// A file from `solve --save`
    solution: PathBuf,
    /// The step at which to decide [default: the first]
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    /// A state: a number, or a list such as [1,2] for a vector [default: the initial state, if none is given]
    #[arg(long = "state", value_name = "NAME=VALUE", num_args = 1.., value_parser = state)]
    state: Vec<(String, Vec<f64>)>,
    /// A table with a column for each state, to decide at every row
    #[arg(long, value_name = "CSV", conflicts_with = "state")]
    states: Option<PathBuf>,
}

fn state(text: &str) -> Result<(String, Vec<f64>), &'static str> {
    let (name, value) = text.rsplit_once('=').ok_or("expected NAME=VALUE")?;
    let numbers =
        value.trim().trim_start_matches('[').trim_end_matches(']').split(',').map(|number| number.trim().parse());
    Ok((
        name.trim().into(),
        numbers.collect::<Result<_, _>>().map_err(|_| "expected a number, or a list such as [1,2]")?,
    ))
}

pub fn run(request: &ActRequest, as_json: bool) -> Result<Report, Failure> {
    let solved = Solved::load(&request.solution)?;
    let step = request.step.unwrap_or(solved.steps().map_or(0, |steps| steps.start));
    let states = match &request.states {
        Some(path) => solved.states_from(step, &Columns::read(path, &solved.column_names()?)?)?,
        None => solved.state_from(step, &request.state)?.insert_axis(ndarray::Axis(0)),
    };
    let (actions, names) = (solved.act(step, states.view())?, solved.state_names()?);
    let is_outside = actions.outside.map_axis(ndarray::Axis(1), |row| row.iter().any(|&is_outside| is_outside));
    if request.states.is_some() {
        let count = is_outside.iter().filter(|&&is_outside| is_outside).count();
        if count > 0 {
            tell(&format!(
                "warning: {count} of the {} states are outside the region where the policy was trained",
                states.nrows()
            ));
        }
        let (mut report, is_outside) = (Report::new(String::new(), Value::Null), is_outside.to_vec());
        if as_json {
            report.json = object(&solved, step, &actions, |column| json!(column.to_vec()), json!(is_outside))?;
        } else {
            report.text = solved.actions_as_csv(states.view(), &actions)?;
        }
        return Ok(report);
    }

    let shown = |number: f64| if number.is_nan() { "none".into() } else { readable(number) };
    let mut rows: Vec<_> =
        solved.control_names()?.iter().cloned().zip(actions.controls.iter().map(|&own| shown(own))).collect();
    if solved.problem()?.spec().stopping {
        rows[0].1 = if actions.controls[[0, 0]] == 1.0 { "yes" } else { "no" }.into();
    }
    rows.push(("value".into(), shown(actions.values[0])));
    rows.extend(names.iter().zip(&actions.slopes).map(|(name, &slope)| (format!("d value/d {name}"), shown(slope))));
    if actions.controls.iter().any(|control| control.is_nan()) {
        tell(
            "warning: the policy has no decision here: the path is over, no control is admissible, or no path comes here",
        );
    }
    for (column, (name, [lo, hi])) in names.iter().zip(solved.region(step)?).enumerate() {
        // A table flags every state of a row that it does not list.
        if !actions.outside[[0, column]] || (lo..=hi).contains(&states[[0, column]]) {
            continue;
        }
        let (lo, hi) = (readable(lo), readable(hi));
        tell(&format!(
            "warning: `{name}` is outside the region where the policy was trained, which at step {step} is [{lo}, {hi}]"
        ));
    }
    if is_outside[0] && solved.steps().is_some() {
        tell(
            "help: for a sure answer, make this state the model's `initial` and solve again, with `--start-step` for a later step",
        );
    }
    Ok(Report::new(aligned(&rows), object(&solved, step, &actions, |column| json!(column[0]), json!(is_outside[0]))?))
}

/// `show` turns the column of one quantity into a number or a list.
fn object(
    solved: &Solved,
    step: usize,
    actions: &Actions,
    show: impl Fn(ArrayView1<f64>) -> Value,
    outside: Value,
) -> Result<Value, Failure> {
    let by_name = |names: &[String], columns: &ndarray::Array2<f64>| {
        let mut object = Map::new();
        for (name, value) in names.iter().zip(columns.columns().into_iter().map(&show)) {
            match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
                Some((vector, _)) => {
                    let entries = object.entry(vector).or_insert(json!([]));
                    entries.as_array_mut().into_iter().for_each(|entries| entries.push(value.clone()));
                }
                None => drop(object.insert(name.clone(), value)),
            }
        }
        Value::Object(object)
    };
    let control = by_name(solved.control_names()?, &actions.controls);
    let mut json = json!({
        "step": step,
        "value": show(actions.values.view()),
        "slope": by_name(solved.state_names()?, &actions.slopes),
        "outside": outside,
    });
    if solved.surface().is_some() {
        (json["y"], json["z"]) = (control["y"].clone(), control["z"].clone());
    }
    json["control"] = control;
    Ok(json)
}
