//! The usual size of each control.

use crate::{Block, Laws, Problem, Purpose, stream};

const PATHS: usize = 16;
const POWERS_OF_TEN: std::ops::RangeInclusive<i32> = -8..=12;

pub(super) fn of_controls(problem: &dyn Problem, seed: u64) -> Vec<f64> {
    (0..problem.spec().controls.len()).map(|index| control_scale(problem, index, seed)).collect()
}

/// The width of a control's domain or, where that is open, the size at which holding it starts to matter.
pub fn control_scale(problem: &dyn Problem, index: usize, seed: u64) -> f64 {
    let control = &problem.spec().controls[index];
    let ends = control.range.iter().flatten().chain(&control.values);
    let width = ends.clone().fold(f64::NEG_INFINITY, |most, &end| most.max(end))
        - ends.fold(f64::INFINITY, |least, &end| least.min(end));
    let scale = if width.is_infinite() { probe(problem, index, seed) } else { Some(width) };
    scale.filter(|scale| scale.is_normal()).unwrap_or(1.0).max(if control.integer { 1.0 } else { 0.0 })
}

/// Holds a control at each power of ten. The size is where most is gained, or else where the payoff first moves.
fn probe(problem: &dyn Problem, control: usize, seed: u64) -> Option<f64> {
    let mean = |rewards: &[f64]| rewards.iter().sum::<f64>() / PATHS as f64;
    let idle = rewards(problem, control, 0.0, seed);
    let base = mean(&idle);
    let usual = base.abs() + (idle.iter().map(|reward| (reward - base).powi(2)).sum::<f64>() / PATHS as f64).sqrt();
    let tried = |power| {
        let size = 10f64.powi(power);
        (size, [-size, size].map(|value| mean(&rewards(problem, control, value, seed))))
    };
    let trials: Vec<_> = POWERS_OF_TEN.map(tried).collect();
    let best =
        trials.iter().flat_map(|trial| trial.1).filter(|reward| reward.is_finite()).fold(f64::NEG_INFINITY, f64::max);
    let first =
        |test: &dyn Fn(f64) -> bool| trials.iter().find(|trial| trial.1.into_iter().any(test)).map(|trial| trial.0);
    if !base.is_finite() {
        return first(&|reward| reward == best);
    }
    let matters = first(&|reward| (reward - base).abs() > 0.1 * usual).filter(|_| usual > 0.0);
    let gains = first(&|reward| reward - base >= 0.9 * (best - base)).filter(|_| best - base > 0.05 * usual);
    // A gain that grows to the last power is one that only the limits, which the probe ignores, hold back.
    let gains = gains.filter(|&size| size < 10f64.powi(*POWERS_OF_TEN.end()));
    matters.into_iter().chain(gains).reduce(f64::max)
}

/// The rewards of a few fixed paths with one control held at `value`, as far as its range allows, and the rest idle.
fn rewards(problem: &dyn Problem, control: usize, value: f64, seed: u64) -> Vec<f64> {
    let (spec, mut rng) = (problem.spec(), stream(seed, Purpose::Pilot, u64::MAX - 1));
    let (mut states, mut totals, mut discounts) =
        (spec.initial(PATHS), vec![0.0; PATHS], vec![spec.objective.sign(); PATHS]);
    for step in 0..spec.steps().unwrap_or(100) {
        let (domain, mut controls) =
            (problem.control_domain(step, &states), Block::scratch(spec.controls.len(), PATHS));
        for (index, own) in spec.controls.iter().enumerate() {
            let (first, wish) = (spec.domain_row(index), if index == control { value } else { 0.0 });
            for (lane, out) in controls.row_mut(index).iter_mut().enumerate() {
                let at = |row: usize| domain.row(first + row)[lane];
                *out = if own.range.is_some() { wish.max(at(0)).min(at(1)) } else { at(2) };
            }
        }
        let laws = Laws::resolve(&spec.sources, &problem.law_arguments(step, &states, &controls));
        let moved = problem.transition(step, &states, &controls, &Laws::draw(&laws, PATHS, &mut rng));
        for lane in 0..PATHS {
            totals[lane] += discounts[lane] * moved.payoff.row(0)[lane];
            discounts[lane] *= moved.discount.row(0)[lane];
        }
        states = moved.next;
    }
    let terminal = problem.terminal(&states);
    (0..PATHS).map(|lane| totals[lane] + discounts[lane] * terminal.row(0)[lane]).collect()
}
