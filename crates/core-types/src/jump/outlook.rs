//! Every jump that can come next, taken at the time when one is expected.

use std::ops::Range;

use super::clock::Clock;
use super::{Jumps, Prospects, Switches};
use crate::{Block, Fault};

/// The jumps that can follow each of some states.
pub struct Outlook {
    /// The rates and payoffs that they come from.
    pub prospects: Prospects,
    /// The lane and the outcome of each, in order.
    pub jumps: Vec<(usize, usize)>,
    /// The rate of each.
    pub rates: Vec<f64>,
    /// The reward of each.
    pub rewards: Vec<f64>,
    /// The state after each, and then each of the first states at the same time, had it not jumped.
    pub next: Block,
    starts: Vec<usize>,
}

impl Outlook {
    /// Looks ahead from `states` under `switches`.
    pub fn new(problem: &dyn Jumps, states: &Block, switches: &[Switches]) -> Result<Self, Fault> {
        let (spec, lanes, prospects) = (problem.jump_spec(), states.lanes(), problem.prospects(states, switches)?);
        let can = |row: usize, lane: usize| {
            let excited = |part: usize| prospects.exposures.row(row)[lane] * states.row(spec.memory_row() + part)[lane];
            prospects.rates.row(row)[lane] > 0.0
                || spec.outcomes[row].excited_by.is_some_and(|part| excited(part) > 0.0)
        };
        let (mut jumps, mut starts) = (Vec::with_capacity(lanes * spec.outcomes.len()), vec![0]);
        for lane in 0..lanes {
            jumps.extend((0..spec.outcomes.len()).filter(|&row| can(row, lane)).map(|row| (lane, row)));
            starts.push(jumps.len());
        }
        let (mut next, mut rates) = (Block::scratch(spec.rows(), jumps.len() + lanes), Vec::with_capacity(jumps.len()));
        let rewards = problem.after(states, switches, &jumps, &mut next);
        let mut clock = Clock::new(spec);
        for lane in 0..lanes {
            clock.start(states, &prospects, lane);
            clock.set(mean_wait(clock.total(), spec.duration - states.row(0)[lane]));
            for (to, &(_, outcome)) in jumps.iter().enumerate().take(starts[lane + 1]).skip(starts[lane]) {
                debug_assert!(clock.can(outcome));
                rates.push(clock.rate(outcome));
                clock.carry((states, lane), Some(outcome), (&mut next, to));
            }
            next.copy_lane(jumps.len() + lane, states, lane);
            clock.carry((states, lane), None, (&mut next, jumps.len() + lane));
        }
        Ok(Self { prospects, jumps, rates, rewards, next, starts })
    }

    /// Which of the jumps belong to a lane.
    pub fn of(&self, lane: usize) -> Range<usize> {
        self.starts[lane]..self.starts[lane + 1]
    }

    /// What holding the switches is worth in a lane with `left` to go, given the `values` of [`Outlook::next`].
    pub fn worth(&self, lane: usize, left: f64, values: &[f64]) -> f64 {
        let total: f64 = self.rates[self.of(lane)].iter().sum();
        let flow: f64 = self.of(lane).map(|jump| self.rates[jump] * (self.rewards[jump] + values[jump])).sum();
        let jumped = -(-total * left).exp_m1();
        let held = if total > 0.0 { jumped / total } else { left };
        held * (flow + self.prospects.running[lane]) + (1.0 - jumped) * self.prospects.closing[lane]
    }
}

/// The mean of an exponential wait, given that it is over before `left` has passed.
fn mean_wait(rate: f64, left: f64) -> f64 {
    match rate * left {
        ..1e-4 => 0.5 * left.max(0.0),
        30.0.. => rate.recip(),
        span => rate.recip() - left / span.exp_m1(),
    }
}
