//! Gives the next level's new nodes to the axes along which interpolation errs most.

use rand::RngExt;
use retrograde_core_types::{Purpose, ValueFunction, stream};

use super::effort::Effort;
use super::layout::Layout;
use super::policy::GridPolicy;

const STEPS_SAMPLED: usize = 32;
const POINTS_SAMPLED: usize = 24;

/// Errors fall about as this power of the spacing: between the second at kinks and the fourth elsewhere.
const ORDER: f64 = 3.0;

/// Every axis grows by at least this factor, so that an error that the measure misses still shows between levels.
const LEAST_GROWTH: f64 = 1.12;
const MOST_GROWTH: f64 = 2.2;

/// Errors below this share of the value count as equal.
const NEGLIGIBLE: f64 = 1e-9;

/// Changes `shares`, the multiples of the usual number of nodes that the states get, for the level after `effort`.
pub(super) fn rebalance(shares: &mut [f64], policy: &GridPolicy, layout: &Layout, effort: Effort) {
    let states = layout.inexact_states(effort);
    let Some(errors) = errors(&states, policy, layout).filter(|_| states.len() > 1) else { return };
    let usual = effort.growth(states.len());
    let typical = errors.iter().map(|error| error.ln()).sum::<f64>() / states.len() as f64;
    let worst = errors.iter().copied().fold(0.0, f64::max).ln();
    // The worst axis grows the faster the more it stands out, and the others keep up with it.
    let fastest = (usual * ((worst - typical) / ORDER).exp()).min(MOST_GROWTH);
    for (&state, error) in states.iter().zip(errors) {
        shares[state] *= (fastest * ((error.ln() - worst) / ORDER).exp()).max(LEAST_GROWTH) / usual;
    }
}

/// For each of `states`, the sum of [`Table::unevenness`](super::store::Table::unevenness) where paths go.
fn errors(states: &[usize], policy: &GridPolicy, layout: &Layout) -> Option<Vec<f64>> {
    let spec = policy.stages().problem().spec();
    let (steps, mut errors) = (spec.steps()?, vec![0.0; states.len()]);
    let mut rng = stream(0, Purpose::Pilot, u64::MAX - 2);
    for step in (0..STEPS_SAMPLED).map(|sample| (2 * sample + 1) * steps / (2 * STEPS_SAMPLED)) {
        let table = policy.table(step)?;
        for _ in 0..POINTS_SAMPLED {
            let mut node = 0;
            for (state, (axis, stride)) in table.grid.axes().iter().zip(table.grid.strides()).enumerate() {
                let ([low, middle, high], place) = (layout.bulk(state, step), rng.random_range(-1.3..1.3));
                let at = middle + place * if place < 0.0 { middle - low } else { high - middle };
                let inset = if states.contains(&state) && axis.size() > 4 { 2 } else { 0 };
                node += stride * axis.nodes().partition_point(|&node| node < at).clamp(inset, axis.size() - 1 - inset);
            }
            for (error, &state) in errors.iter_mut().zip(states) {
                *error += table.unevenness(state, node).unwrap_or(0.0);
            }
        }
    }
    let value = policy.value(0, &spec.initial(1)).row(0)[0];
    let floor = NEGLIGIBLE * value.abs() * (STEPS_SAMPLED * POINTS_SAMPLED) as f64;
    let errors: Vec<_> = errors.into_iter().map(|error| error + floor).collect();
    errors.iter().all(|error| error.is_normal()).then_some(errors)
}
