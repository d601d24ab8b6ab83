//! Training the amounts, whatever they are to climb.

use retrograde_core_types::SolveError;
use retrograde_expr::Expr;
use retrograde_neural::{Samples, Scaling, Schedule};

use crate::backward::Pass;
use crate::compiler::{Dials, Given, Trainer};
use crate::kit::Kit;
use crate::learning::{Head, Learned, Probe};
use crate::model::Decision;

/// What an amount pays for being an exploring move outside its limits, as a share of a step's usual payoff. Out
/// there the projection hides the gradient, so something must bring it back.
const OVERSHOOT_COST: f64 = 0.02;
/// An amount that does not vary yet is scaled for this share of an exploring move.
pub(super) const LEAST_SPREAD: f64 = 0.15;
/// The scale of a cold network's output is not known, so it is measured again after each of this many parts.
const COLD_PARTS: usize = 4;

pub(super) struct Actor {
    probe: Probe,
    trainer: Trainer,
}

impl Actor {
    /// The actor maximises the mean of `gain`, which `decision` earns. The first of the data is the state.
    pub fn new(
        kit: &Kit,
        frozen: &[&Head],
        data: &[Expr],
        decision: &Decision,
        gain: Expr,
    ) -> Result<Self, SolveError> {
        let overshoot = &decision.overshoot / kit.reach();
        let loss =
            OVERSHOOT_COST * overshoot.dot(&overshoot) - gain * (kit.dynamics.steps as f64 / Dials::variables().unit);
        Ok(Self {
            probe: Probe::new(&kit.engine, &kit.heads.amounts, &data[..1])?,
            trainer: Trainer::new(&kit.engine, &kit.heads.amounts, frozen, data, &loss)?,
        })
    }

    /// Starts the amounts of `step` from those of the next, and has `train` run Adam on them in one or more parts.
    pub fn learn(
        &mut self,
        pass: &mut Pass,
        step: usize,
        mut train: impl FnMut(&mut Self, &mut Pass, &Schedule) -> Result<(), SolveError>,
    ) -> Result<(), SolveError> {
        let is_cold = step + 1 == pass.kit.dynamics.steps;
        pass.stages[step].amounts = pass.stages[step + 1].amounts.clone();
        let schedule = pass.kit.effort.schedule(&pass.kit.heads.amounts, is_cold);
        for (index, part) in parts(schedule, if is_cold { COLD_PARTS } else { 1 }).enumerate() {
            self.rescale(pass, step, if is_cold && index == 0 { 1.0 } else { LEAST_SPREAD });
            train(self, pass, &part)?;
        }
        Ok(())
    }

    /// Scales the network of `step` for its states, and for how far its outputs vary or else `least` exploring moves.
    pub fn rescale(&self, pass: &mut Pass, step: usize, least: f64) {
        let amounts = &mut pass.stages[step].amounts;
        let blocks = self.probe.glance(amounts, pass.dials.at(step), &[&pass.states[step]], &mut pass.stream);
        let [input, factors, output] = blocks.each_ref().map(Scaling::of);
        let least = pass.kit.scales.iter().map(|scale| least * pass.dials.amplitude * scale);
        amounts.rescale(
            input,
            factors,
            &output.spread.iter().zip(least).map(|(seen, least)| seen.max(least)).collect::<Vec<_>>(),
        );
    }

    /// Runs Adam on the amounts of `step`.
    pub fn train(
        &mut self,
        pass: &mut Pass,
        step: usize,
        frozen: &[&Learned],
        data: &[&Samples],
        schedule: &Schedule,
    ) -> Result<(), SolveError> {
        let given = Given { dials: pass.dials.at(step), learned: frozen, data };
        self.trainer.minimise(&mut pass.stages[step].amounts, given, schedule, &mut pass.stream, pass.watch)
    }
}

/// `schedule` cut into about `count` runs, of which only the last averages its weights.
pub(super) fn parts(schedule: Schedule, count: usize) -> impl Iterator<Item = Schedule> {
    let count = count.clamp(1, schedule.iterations);
    let (first, last) = (schedule.rate, schedule.final_rate);
    let rate = move |part: usize| first + (last - first) * part as f64 / count as f64;
    (0..count).map(move |part| Schedule {
        iterations: schedule.iterations.div_ceil(count),
        rate: rate(part),
        final_rate: rate(part + 1),
        averaged: if part + 1 == count { (schedule.averaged * count as f64).min(1.0) } else { 0.0 },
        ..schedule.clone()
    })
}
