//! `retrograde check`.

use std::sync::Arc;

use retrograde::core_types::{Model, Objective, Structure, readable};
use retrograde::expr::{Expr, Shape};
use retrograde::{Assessment, ModelFile, Problem, Settings};
use serde_json::{Map, Value, json};

use crate::arguments::ModelRequest;
use crate::derived;
use crate::outcome::{Failure, Report, aligned};

/// Which methods fit a model, and how its states move if it is a decision problem.
pub fn assess(file: &ModelFile, settings: &Settings) -> Result<(Vec<Assessment>, Option<Structure>), Failure> {
    let (verdicts, structure) = if file.bsde().is_some() {
        (retrograde::assess(&file.compile_bsde()?, settings), None)
    } else if file.plant().is_some() {
        (retrograde::assess(&file.compile_plant()?, settings), None)
    } else if file.market().is_some() {
        (retrograde::assess(&Arc::new(file.compile_market()?), settings), None)
    } else {
        let problem: Arc<dyn Problem> = Arc::new(file.compile()?);
        (retrograde::assess(&problem, settings), problem.graph().map(|graph| graph.structure()))
    };
    Ok((verdicts.map_err(|error| Failure::of_solve(error, file))?, structure))
}

pub fn run(request: &ModelRequest, seed: u64) -> Result<Report, Failure> {
    let (file, settings) = request.open(seed)?;
    let (verdicts, structure) = assess(&file, &settings)?;
    if file.market().is_some() {
        return crate::market::check(&file, &verdicts);
    }
    let embedding = file.embedding();
    let model = embedding.map_or(file.model(), |embedding| &embedding.mean_field().particle);
    let kind = if model.stopping.is_some() { "stopping" } else { "control" };
    let kind = if embedding.is_some() { "mean-field" } else { kind };
    let sense = if model.objective == Objective::Minimize { "minimize" } else { "maximize" };
    let (kind, objective, aim) = match file.bsde().map(|bsde| bsde.obstacle.is_some()) {
        Some(false) => ("bsde", None, "Y(0) in continuous time".into()),
        Some(true) => ("bsde", None, "Y(0) above an obstacle in continuous time".into()),
        None => (kind, Some(sense), format!("{sense} over {} steps", model.steps)),
    };
    let (kind, aim, ends) = match (file.plant(), model.stationary, model.discount.as_scalar()) {
        (Some(_), ..) => ("continuous-time", format!("{sense} the discounted integral"), false),
        (None, true, Some(1.0)) => ("stationary", format!("{sense} the long-run average"), false),
        (None, true, _) => ("stationary", format!("{sense} the discounted sum"), false),
        _ => (kind, format!("{aim}, to time {}", readable(model.horizon)), true),
    };
    let states: Vec<_> = model.states.iter().map(|state| &state.variable).collect();
    let controls: Vec<_> = model.controls.iter().map(|control| &control.variable).collect();
    let noises: Vec<_> = model.noises.iter().map(|noise| &noise.variable).collect();
    let uncontrolled =
        structure.as_ref().map_or(Vec::new(), |found| states_where(file.model(), |row| found.exogenous[row]));
    let noiseless = structure.as_ref().map_or(Vec::new(), |found| states_where(file.model(), |row| !found.noisy[row]));

    let mut rows = vec![
        ("model", model.description.trim().to_string()),
        ("kind", format!("{kind}: {aim}")),
        ("states", listed(&states)),
        ("controls", if model.stopping.is_some() { "stop or go on".into() } else { listed(&controls) }),
        ("noises", listed(&noises)),
        ("constraints", model.constraints.iter().map(|each| &*each.text).collect::<Vec<_>>().join("; ")),
    ];
    rows.extend(embedding.into_iter().flat_map(derived::rows));
    rows.extend([("no control moves", uncontrolled.join(", ")), ("no noise moves", noiseless.join(", "))]);
    let json = json!({
        "description": model.description,
        "kind": kind,
        "objective": objective,
        "steps": ends.then_some(model.steps),
        "horizon": ends.then_some(model.horizon),
        "states": sized(&states),
        "controls": sized(&controls),
        "noises": sized(&noises),
        "uncontrolled_states": uncontrolled,
        "noiseless_states": noiseless,
        "derived": embedding.map(derived::json),
    });
    Ok(with_verdicts(rows, json, &verdicts))
}

/// Ends a model's description with the methods that fit it and those that do not.
pub fn with_verdicts(mut rows: Vec<(&str, String)>, mut json: Value, verdicts: &[Assessment]) -> Report {
    rows.retain(|(_, text)| !text.is_empty());
    let mut reasons = Map::new();
    for (method, verdict) in verdicts {
        let (Ok(reason) | Err(reason)) = verdict;
        rows.push((if verdict.is_ok() { "fits" } else { "does not fit" }, format!("{method}: {reason}")));
        reasons.insert(method.to_string(), reason.as_str().into());
    }
    json["methods"] = verdicts.iter().filter(|(_, verdict)| verdict.is_ok()).map(|(method, _)| *method).collect();
    json["reasons"] = reasons.into();
    Report::new(aligned(&rows), json)
}

fn name(variable: &Expr) -> &str {
    variable.name().unwrap_or_default()
}

fn listed(variables: &[&Expr]) -> String {
    let described = variables.iter().map(|variable| match variable.shape() {
        Shape::Scalar => name(variable).to_string(),
        shape => format!("{} ({shape})", name(variable)),
    });
    if variables.is_empty() { "none".into() } else { described.collect::<Vec<_>>().join(", ") }
}

fn sized(variables: &[&Expr]) -> Value {
    variables.iter().map(|variable| json!({ "name": name(variable), "size": variable.shape().len() })).collect()
}

/// The states whose rows pass a test: a vector by its name if all of them do, and otherwise by component.
fn states_where(model: &Model, passes: impl Fn(usize) -> bool) -> Vec<String> {
    let mut names = Vec::new();
    let mut first_row = 0;
    for state in &model.states {
        let (name, len) = (name(&state.variable), state.variable.shape().len());
        let passing: Vec<_> = (0..len).filter(|component| passes(first_row + component)).collect();
        if passing.len() == len {
            names.push(name.to_string());
        } else {
            names.extend(passing.iter().map(|component| format!("{name}[{component}]")));
        }
        first_row += len;
    }
    names
}
