//! The backward pass.
//!
//! Longstaff and Schwartz regress what a path earns later. That is the fitted value of its next state, plus the surplus
//! of its earnings over that value. The first part carries nearly all the noise, so it is averaged over mirrored draws
//! from the same state. The target keeps its conditional mean and loses most of its variance. Without the surplus it
//! is the target of Tsitsiklis and Van Roy.

use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::{Block, Laws, SolveError, Stream, ValueFunction, Watch};

use super::rule::{Continuation, Contract, Rule};
use crate::paths::{Batch, Paths};
use crate::{Basis, Design, Iteration, Sums};

/// The mirrored pairs of draws behind each target.
const PAIRS: usize = 2;

/// A rival's regret is measured on at most this many batches.
const REGRET_BATCHES: usize = 64;

pub(super) struct Backward<'a> {
    pub contract: &'a Arc<Contract>,
    pub design: Design,
    pub iteration: Iteration,
    /// An earlier rule to hold against this one.
    pub rival: Option<&'a Rule>,
}

pub(super) struct Outcome {
    pub rule: Rule,
    /// The value on the training paths.
    pub value: f64,
    /// What the rival gives up where it decides otherwise, by the new fit's reckoning.
    pub regret: Option<f64>,
}

/// What is carried back along a batch of paths.
#[derive(Default)]
pub(super) struct Ledger {
    /// While a step is being fitted, the target; after that, by how much each path earns more than the fitted value.
    surplus: Vec<f64>,
    /// What the rival gives up from here on, on the paths where that is followed.
    regrets: Vec<f64>,
    /// The least reward in sight at this step.
    floor: f64,
}

impl Backward<'_> {
    pub fn run(&self, mut paths: Paths<Ledger>, watch: &Watch) -> Result<Outcome, SolveError> {
        let contract = self.contract.as_ref();
        for (index, batch) in paths.batches.iter_mut().enumerate() {
            batch.carried.surplus = vec![0.0; batch.lanes];
            batch.carried.regrets =
                vec![0.0; if self.rival.is_some() && index < REGRET_BATCHES { batch.lanes } else { 0 }];
        }
        let mut rule = Rule { contract: self.contract.clone(), continuations: Vec::new() };
        for step in (0..contract.steps).rev() {
            watch.working("regressing", contract.steps - step, contract.steps)?;
            let sample = paths.sample(&self.design, |batch| contract.features.at(step, &batch.states(contract, step)));
            let empty = Sums::new(Basis::new(&self.design, &sample), 1);
            let fitted = paths.regress(step, &empty, watch, |batch, sums| self.gather(&rule, step, batch, sums))?;
            let floor = paths.batches.iter().fold(f64::INFINITY, |least, batch| least.min(batch.carried.floor));
            rule.continuations.push(Continuation { fitted, floor });
            paths
                .batches
                .par_iter_mut()
                .try_for_each(|batch| watch.check().map(|()| self.settle(&rule, step, batch)))?;
        }
        let value = rule.value(0, &contract.problem.spec().initial(1)).row(0)[0];
        let regrets: Vec<_> = paths.batches.iter().flat_map(|batch| &batch.carried.regrets).copied().collect();
        Ok(Outcome { rule, value, regret: self.rival.map(|_| regrets.iter().sum::<f64>() / regrets.len() as f64) })
    }

    /// Adds a batch's targets to `sums`.
    fn gather(&self, rule: &Rule, step: usize, batch: &mut Batch<Ledger>, sums: &mut Sums) {
        let states = batch.states(self.contract.as_ref(), step);
        let (mut targets, discounts) = self.look_ahead(rule, step, &states, &mut batch.stream(step, true));
        let (Ledger { surplus, regrets, floor }, stop) = (&mut batch.carried, self.contract.stop(step, &states));
        let allowed = stop.as_slice().iter().filter(|reward| reward.is_finite());
        *floor = allowed
            .chain(targets.as_slice())
            .fold(f64::INFINITY, |least, &reward| if reward < least { reward } else { least });
        let share = f64::from(self.iteration == Iteration::Performance);
        for ((target, surplus), &discount) in targets.row_mut(0).iter_mut().zip(surplus).zip(discounts.row(0)) {
            *target += share * discount * *surplus;
            *surplus = *target;
        }
        regrets.iter_mut().zip(discounts.row(0)).for_each(|(regret, discount)| *regret *= discount);
        // The reward of a path that has ended is known, and would only put a jump in the fit.
        let alive = self.contract.ending.as_ref().map(|ending| ending.at(step, &states));
        sums.add(&self.contract.features.at(step, &states), &targets, alive.as_ref().map(|alive| alive.row(1)));
    }

    /// The mean over mirrored draws of the step's reward and the next state's fitted value, and the discount.
    fn look_ahead(&self, rule: &Rule, step: usize, states: &Block, rng: &mut Stream) -> (Block, Block) {
        let (contract, laws) = (self.contract, self.contract.laws(step, states));
        let (mut means, mut discounts) = (Block::filled(1, states.lanes(), 0.0), Block::scratch(1, states.lanes()));
        let weight = contract.sign / (2 * PAIRS) as f64;
        for _ in 0..PAIRS {
            let draws = Laws::draw(&laws, states.lanes(), rng);
            for draws in [&Laws::mirror(&laws, &draws, rng), &draws] {
                let moved = contract.go_on(step, states, draws);
                let later = rule.value(step + 1, &moved.next);
                let terms = moved.payoff.row(0).iter().zip(moved.discount.row(0)).zip(later.row(0));
                for (mean, ((payoff, &discount), later)) in means.row_mut(0).iter_mut().zip(terms) {
                    *mean += weight * (payoff + if discount == 0.0 { 0.0 } else { discount * later });
                }
                discounts = moved.discount;
            }
        }
        (means, discounts)
    }

    /// Applies the step's new decision along a batch.
    fn settle(&self, rule: &Rule, step: usize, batch: &mut Batch<Ledger>) {
        if self.iteration == Iteration::Value && batch.carried.regrets.is_empty() {
            return;
        }
        let states = batch.states(self.contract.as_ref(), step);
        let Ledger { surplus, regrets, .. } = &mut batch.carried;
        let (features, stop) = (self.contract.features.at(step, &states), self.contract.stop(step, &states));
        let go_on = rule.go_on(step, &states, &features);
        let rewards = stop.row(0).iter().zip(go_on.row(0));
        for (surplus, (stop, go_on)) in surplus.iter_mut().zip(rewards.clone()) {
            *surplus = if stop > go_on { 0.0 } else { *surplus - go_on };
        }
        let Some(rival) = self.rival.filter(|_| !regrets.is_empty()) else { return };
        let rival = rival.go_on(step, &states, &features);
        for ((regret, (stop, go_on)), rival) in regrets.iter_mut().zip(rewards).zip(rival.row(0)) {
            *regret = if stop > rival { (go_on - stop).max(0.0) } else { (stop - go_on).max(0.0) + *regret };
        }
    }
}
