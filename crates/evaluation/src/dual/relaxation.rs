//! The dual of a control problem: on each path, the best controls in hindsight, less a charge at each step.
//!
//! The bound needs the true best, so every admissible control is tried at every state that can be reached, and plans
//! that meet in a state are merged. That suits an inventory on a lattice, however many prices drive it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{DefaultHasher, Hasher};

use rand::RngExt;
use rand::distr::Open01;
use retrograde_core_types::rollout::{Advance, advance};
use retrograde_core_types::{Block, Laws, Purpose, SolveError, Watch, stream};

use super::Dual;
use crate::variate::Variate;

/// States that differ by less than this share of their size are the same.
const ROUNDING: f64 = 1e-10;

/// No step tries more pairs of a state and a control.
const MOST_MOVES: usize = 1 << 20;

/// Moves are tried this many at a time.
const LANES: usize = 512;

pub(super) struct Relaxation<'a> {
    dual: Dual<'a>,
    steps: usize,
    /// The charge: the evaluator's control variate, whose mean is zero for every state and control.
    variate: Variate<'a>,
    /// The most work on one path.
    budget: f64,
}

/// The best way found to a state.
#[derive(Clone)]
struct Plan {
    state: Vec<f64>,
    discount: f64,
    /// Discounted rewards less charges.
    earned: f64,
}

/// A control to try, and the plan that it would extend.
type Move = (usize, Vec<f64>);

impl<'a> Relaxation<'a> {
    pub fn new(dual: Dual<'a>, steps: usize, budget: f64) -> Self {
        Self { dual, steps, variate: Variate::new(dual.problem.as_ref(), dual.value_function), budget }
    }

    /// The gap on one path and the work that it took, unless that would be too much.
    pub fn path(&self, path: u64, watch: &Watch) -> Result<Option<(f64, f64)>, SolveError> {
        let (spec, mut rng) = (self.dual.problem.spec(), stream(self.dual.seed, Purpose::Evaluation, 1 << 63 | path));
        let start = vec![Plan { state: spec.initial(1).lane(0), discount: 1.0, earned: 0.0 }];
        let (mut plans, mut followed, mut work) = (start.clone(), start, 0.0);
        for step in 0..self.steps {
            watch.check()?;
            let chances: Vec<f64> = spec.sources.iter().map(|_| rng.sample(Open01)).collect();
            let Some(moves) = self.moves(step, &plans) else { return Ok(None) };
            work += (moves.len() * (1 + 4 * spec.sources.len()) * (10 + spec.states.len() + spec.sources.len())) as f64;
            if work > self.budget {
                return Ok(None);
            }
            plans = merged(moves.chunks(LANES).flat_map(|moves| self.extend(step, &plans, moves, &chances)).collect());
            let control = self.dual.policy.decide(step, &states(followed.iter())).lane(0);
            followed = self.extend(step, &followed, &[(0, control)], &chances);
            if plans.is_empty() || followed.is_empty() {
                return Ok(None);
            }
        }
        Ok(Some(((self.finish(&plans) - self.finish(&followed)).max(0.0), work)))
    }

    /// Every control at the end of every plan, unless there is a continuum of them or too many.
    fn moves(&self, step: usize, plans: &[Plan]) -> Option<Vec<Move>> {
        let spec = self.dual.problem.spec();
        let domain = self.dual.problem.control_domain(step, &states(plans.iter()));
        let mut moves: Vec<Move> = (0..plans.len()).map(|plan| (plan, Vec::new())).collect();
        for (index, control) in spec.controls.iter().enumerate() {
            let (first, mut longer) = (spec.domain_row(index), Vec::new());
            for (plan, controls) in moves {
                let at = |row: usize| domain.row(first + row)[plan];
                let (lo, hi) = if control.range.is_some() { ((at(0) - 1e-7).ceil(), at(1) + 1e-7) } else { (1.0, 0.0) };
                if (control.range.is_some() && !control.integer) || longer.len() as f64 + hi - lo > MOST_MOVES as f64 {
                    return None;
                }
                let values =
                    (lo as i64..=hi.floor() as i64).map(|whole| whole as f64).chain((2..control.domain_rows()).map(at));
                longer.extend(values.map(|value| (plan, [&controls[..], &[value]].concat())));
            }
            moves = longer;
        }
        Some(moves)
    }

    /// The plans that the admissible ones among `moves` lead to. Each source is drawn at its quantile of `chances`.
    fn extend(&self, step: usize, plans: &[Plan], moves: &[Move], chances: &[f64]) -> Vec<Plan> {
        let (problem, spec) = (self.dual.problem.as_ref(), self.dual.problem.spec());
        let states = states(moves.iter().map(|(plan, _)| &plans[*plan]));
        let controls = columns(moves.iter().map(|(_, control)| control.as_slice()));
        let laws = Laws::resolve(&spec.sources, &problem.law_arguments(step, &states, &controls));
        let mut draws = Block::scratch(laws.len(), moves.len());
        for (source, (laws, &chance)) in laws.iter().zip(chances).enumerate() {
            let quantiles: Vec<_> =
                laws.distinct().iter().map(|law| law.as_ref().map_or(f64::NAN, |law| law.quantile(chance))).collect();
            draws.row_mut(source).iter_mut().enumerate().for_each(|(lane, draw)| *draw = quantiles[laws.index(lane)]);
        }
        let Advance { transition, troubles } = advance(problem, step, &states, &controls, &draws);
        let charges = self.variate.interpolated(step, &states, &controls, &laws, &draws);
        let extended = |(lane, (plan, _)): (usize, &Move)| match &plans[*plan] {
            ended if ended.discount == 0.0 => Some(ended.clone()),
            _ if troubles.binary_search_by_key(&lane, |trouble| trouble.0).is_ok() => None,
            Plan { discount, earned, .. } => Some(Plan {
                state: transition.next.lane(lane),
                discount: discount * transition.discount.row(0)[lane],
                earned: earned
                    + discount * spec.objective.sign() * (transition.payoff.row(0)[lane] - charges.row(0)[lane]),
            }),
        };
        moves.iter().enumerate().filter_map(extended).collect()
    }

    /// The most that any of `plans` earns in all.
    fn finish(&self, plans: &[Plan]) -> f64 {
        let (payoffs, sign) =
            (self.dual.problem.terminal(&states(plans.iter())), self.dual.problem.spec().objective.sign());
        let total = |(plan, payoff): (&Plan, &f64)| {
            plan.earned + if plan.discount == 0.0 { 0.0 } else { plan.discount * sign * payoff }
        };
        plans.iter().zip(payoffs.row(0)).map(total).fold(f64::NEG_INFINITY, f64::max)
    }
}

/// The best plan for each state and discount, in the order first seen.
fn merged(plans: Vec<Plan>) -> Vec<Plan> {
    fn coordinates(plan: &Plan) -> impl Iterator<Item = &f64> {
        plan.state.iter().chain([&plan.discount])
    }
    let mut sizes = vec![f64::MIN_POSITIVE; plans.first().map_or(0, |plan| plan.state.len() + 1)];
    for plan in &plans {
        sizes.iter_mut().zip(coordinates(plan)).for_each(|(size, value)| *size = size.max(value.abs()));
    }
    let (mut places, mut best) = (HashMap::new(), Vec::<Plan>::new());
    for plan in plans {
        let mut key = DefaultHasher::new();
        coordinates(&plan)
            .zip(&sizes)
            .for_each(|(value, size)| key.write_i64((value / size / ROUNDING).round() as i64));
        match places.entry(key.finish()) {
            Entry::Vacant(place) => {
                place.insert(best.len());
                best.push(plan);
            }
            Entry::Occupied(place) if plan.earned > best[*place.get()].earned => best[*place.get()] = plan,
            Entry::Occupied(_) => {}
        }
    }
    best
}

fn states<'a>(plans: impl ExactSizeIterator<Item = &'a Plan> + Clone) -> Block {
    columns(plans.map(|plan| plan.state.as_slice()))
}

/// A block with each of `points` as a lane.
fn columns<'a>(points: impl ExactSizeIterator<Item = &'a [f64]> + Clone) -> Block {
    let mut block = Block::scratch(points.clone().next().map_or(0, <[f64]>::len), points.len());
    for (lane, point) in points.enumerate() {
        point.iter().enumerate().for_each(|(row, &value)| block.row_mut(row)[lane] = value);
    }
    block
}
