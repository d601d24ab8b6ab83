//! Simulation with no last step.
//!
//! A path's payoff is written as the value function at the start plus each step's surprise: its payoff and the change
//! in the value function. That sum telescopes for any function. With a good one the surprises are small, so paths can
//! be ended at random at little cost in variance, and a long-run average soon settles.

use rand::RngExt;
use retrograde_core_types::rollout::advance;
use retrograde_core_types::{Block, Horizon, Laws, Policy, Problem, SolveError, Stream, ValueFunction, Watch};

use crate::moments::Moments;
use crate::variate::Variate;

/// A path whose weight falls below this goes on with a chance in proportion, and with this weight again.
const ROULETTE: f64 = 0.2;

/// Where there is no noise, the one path goes on until its weight is this.
const FAINT: f64 = 1e-13;

/// A long-run average skips the first of these numbers of steps, and is taken over the second.
const SKIPPED: usize = 300;
const AVERAGED: usize = 300;
const MOST_STEPS: usize = 10_000_000;

/// One block's payoffs, without and with the control variate.
pub(crate) fn simulate(
    problem: &dyn Problem,
    policy: &dyn Policy,
    variate: Option<&Variate>,
    lanes: usize,
    rng: &mut Stream,
    watch: &Watch,
) -> Result<[Moments; 2], SolveError> {
    let (spec, function) = (problem.spec(), variate.map(Variate::value_function));
    let (average, mut states) = (spec.horizon == Horizon::Average, spec.initial(lanes));
    let (mut paths, mut weights, mut values) =
        (Vec::from_iter(0..lanes), vec![1.0; lanes], finite_values(function, &states));
    let mut totals = [(); 2].map(|()| if average { vec![0.0; lanes] } else { values.clone() });
    for step in 0..MOST_STEPS {
        watch.check()?;
        let controls = policy.decide(0, &states);
        let laws = Laws::resolve(&spec.sources, &problem.law_arguments(0, &states, &controls));
        let draws = Laws::draw(&laws, paths.len(), rng);
        let moved = advance(problem, 0, &states, &controls, &draws);
        if let Some(&(lane, trouble)) = moved.troubles.first() {
            return Err(trouble.fault(problem, 0, &states.lane(lane), &controls.lane(lane), &draws.lane(lane)).into());
        }
        let share = if average { f64::from(step >= SKIPPED) / AVERAGED as f64 } else { 1.0 };
        let noise =
            variate.filter(|_| share > 0.0).map(|variate| variate.interpolated(0, &states, &controls, &laws, &draws));
        let (later, mut going) = (finite_values(function, &moved.transition.next), Vec::new());
        for (lane, &path) in paths.iter().enumerate() {
            let (payoff, discount) = (moved.transition.payoff.row(0)[lane], moved.transition.discount.row(0)[lane]);
            let (surprise, weight) = (payoff + discount * later[lane] - values[lane], &mut weights[path]);
            totals[0][path] += share * *weight * if average { payoff } else { surprise };
            totals[1][path] += share * *weight * (surprise - noise.as_ref().map_or(0.0, |noise| noise.row(0)[lane]));
            *weight *= discount;
            if *weight < ROULETTE && !spec.sources.is_empty() {
                *weight = if rng.random::<f64>() * ROULETTE < *weight { ROULETTE } else { 0.0 };
            }
            going.extend((*weight > FAINT).then_some(lane));
        }
        if going.is_empty() || average && step + 1 == SKIPPED + AVERAGED {
            return Ok(totals.map(|totals| Moments::of(&totals)));
        }
        states = moved.transition.next.gather(&going);
        (paths, values) = going.iter().map(|&lane| (paths[lane], later[lane])).unzip();
    }
    Err(SolveError::Diverged(format!("a path had not ended after {MOST_STEPS} steps")))
}

fn finite_values(function: Option<&dyn ValueFunction>, states: &Block) -> Vec<f64> {
    let values = function.map_or_else(|| Block::filled(1, states.lanes(), 0.0), |function| function.value(0, states));
    values.row(0).iter().map(|&value| if value.is_finite() { value } else { 0.0 }).collect()
}
