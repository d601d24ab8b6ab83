//! What `retrograde check` says of a market-making model.

use retrograde::core_types::readable;
use retrograde::{Assessment, ModelFile, Problem};
use serde_json::{Value, json};

use crate::outcome::{Failure, Report};

pub fn check(file: &ModelFile, verdicts: &[Assessment]) -> Result<Report, Failure> {
    let problem = file.compile_market()?;
    let (market, maker, spec) = (problem.market(), problem.maker(), problem.spec());
    let states: Vec<_> = spec.states.iter().map(|state| state.name.as_str()).collect();
    let controls: Vec<_> = spec.controls.iter().map(|control| control.name.as_str()).collect();
    let radius = market.kernel.as_ref().map(|kernel| kernel.radius());
    let excited =
        radius.map_or(String::new(), |radius| format!(", and a Hawkes kernel of spectral radius {radius:.3}"));
    let rows = vec![
        ("model", file.model().description.trim().to_string()),
        ("kind", format!("market-making: maximize the gain in wealth, to time {}", readable(maker.horizon))),
        ("book", format!("{} levels a side, {} flows of orders{excited}", market.levels(), market.rates.len())),
        ("states", states.join(", ")),
        ("controls", controls.join(", ")),
    ];
    let sized = |names: &[&str]| names.iter().map(|name| json!({ "name": name, "size": 1 })).collect::<Value>();
    let json = json!({
        "description": file.model().description,
        "kind": "market-making",
        "objective": "maximize",
        "steps": null,
        "horizon": maker.horizon,
        "states": sized(&states),
        "controls": sized(&controls),
        "spectral_radius": radius,
    });
    Ok(crate::check::with_verdicts(rows, json, verdicts))
}
