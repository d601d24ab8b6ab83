//! What `retrograde check` and `retrograde solve` say of a market-making model.

use retrograde::core_types::readable;
use retrograde::{Assessment, Figures, ModelFile, Problem, Statistics};
use serde_json::{Value, json};

use crate::outcome::{Failure, Report};
use crate::solve::with_error;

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

/// The naive strategy, and the law of the profit under it and under the policy.
pub fn rows(figures: &Figures) -> Vec<(&'static str, String)> {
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
