//! When the next jump comes, and which it is.

use super::{JumpSpec, Prospects};
use crate::Block;

/// The rates of one lane from now until its next jump.
pub(super) struct Clock<'a> {
    spec: &'a JumpSpec,
    /// For each outcome, the part of its rate that stays and the part that fades.
    rates: Vec<[f64; 2]>,
    steady: f64,
    /// The distinct decays, each with the part of the total rate that fades by it.
    fading: Vec<(f64, f64)>,
    /// Which of those each part of the memory has.
    groups: Vec<usize>,
    /// For each of them, the share that is left after the wait and the integral of that share.
    faded: Vec<[f64; 2]>,
    wait: f64,
}

impl<'a> Clock<'a> {
    pub fn new(spec: &'a JumpSpec) -> Self {
        let mut fading: Vec<(f64, f64)> = Vec::new();
        let group = |&decay: &f64| {
            fading.iter().position(|known| known.0 == decay).unwrap_or_else(|| {
                fading.push((decay, 0.0));
                fading.len() - 1
            })
        };
        let groups = spec.decays.iter().map(group).collect();
        let (rates, faded) = (vec![[0.0; 2]; spec.outcomes.len()], vec![[1.0, 0.0]; fading.len()]);
        Self { spec, rates, steady: 0.0, fading, groups, faded, wait: 0.0 }
    }

    /// Starts at one lane.
    pub fn start(&mut self, states: &Block, prospects: &Prospects, lane: usize) {
        self.fading.iter_mut().for_each(|group| group.1 = 0.0);
        self.steady = 0.0;
        for (row, (outcome, rate)) in self.spec.outcomes.iter().zip(&mut self.rates).enumerate() {
            *rate = [prospects.rates.row(row)[lane], 0.0];
            self.steady += rate[0];
            if let Some(part) = outcome.excited_by {
                rate[1] = prospects.exposures.row(row)[lane] * states.row(self.spec.memory_row() + part)[lane].max(0.0);
                self.fading[self.groups[part]].1 += rate[1];
            }
        }
        self.wait = 0.0;
        self.faded.fill([1.0, 0.0]);
    }

    /// Moves to `wait` after the start.
    pub fn set(&mut self, wait: f64) {
        self.wait = wait;
        for (faded, &(decay, _)) in self.faded.iter_mut().zip(&self.fading) {
            let lost = -(-decay * wait).exp_m1();
            *faded = [1.0 - lost, lost / decay];
        }
    }

    /// The time since the start.
    pub fn wait(&self) -> f64 {
        self.wait
    }

    /// The rate of any jump.
    pub fn total(&self) -> f64 {
        self.steady + self.fading.iter().zip(&self.faded).map(|(group, faded)| group.1 * faded[0]).sum::<f64>()
    }

    /// The integral of [`Clock::total`] since the start.
    fn elapsed(&self) -> f64 {
        let fading = self.fading.iter().zip(&self.faded).map(|(group, faded)| group.1 * faded[1]);
        self.steady * self.wait + fading.sum::<f64>()
    }

    /// Runs until the integral of the rate reaches `draw`, and says whether it does before `left` has passed.
    ///
    /// The integral is concave, so Newton's method climbs to the root without passing it.
    pub fn run(&mut self, draw: f64, left: f64) -> bool {
        loop {
            let (missing, total) = (draw - self.elapsed(), self.total());
            if total > 0.0 && missing <= 1e-12 * draw {
                return true;
            }
            let wait = self.wait + missing / total;
            self.set(wait.min(left));
            if self.wait == left {
                return false;
            }
        }
    }

    /// The share of a part of the memory that is left.
    pub fn left_of(&self, part: usize) -> f64 {
        self.faded[self.groups[part]][0]
    }

    fn weighted(&self, outcome: usize, steady: f64, kind: usize) -> f64 {
        let fading = self.spec.outcomes[outcome].excited_by.map_or(0.0, |part| self.faded[self.groups[part]][kind]);
        self.rates[outcome][0] * steady + self.rates[outcome][1] * fading
    }

    /// An outcome's rate.
    pub fn rate(&self, outcome: usize) -> f64 {
        self.weighted(outcome, 1.0, 0)
    }

    /// The integral of an outcome's rate since the start.
    pub fn integral(&self, outcome: usize) -> f64 {
        self.weighted(outcome, self.wait, 1)
    }

    /// Whether an outcome has any rate at the start.
    pub fn can(&self, outcome: usize) -> bool {
        self.rates[outcome] != [0.0; 2]
    }

    /// The outcome that a uniform `draw` picks.
    pub fn pick(&self, draw: f64) -> usize {
        let (mut left, mut picked) = (draw * self.total(), 0);
        for outcome in 0..self.rates.len() {
            let rate = self.rate(outcome);
            if rate > 0.0 && left >= 0.0 {
                picked = outcome;
            }
            left -= rate;
        }
        picked
    }

    /// Writes the time and the memory that follow `outcome`, or no jump at all, from `states` to `next`.
    pub fn carry(&self, (states, lane): (&Block, usize), outcome: Option<usize>, (next, to): (&mut Block, usize)) {
        next.row_mut(0)[to] = states.row(0)[lane] + self.wait;
        for part in 0..self.groups.len() {
            let (row, kick) =
                (self.spec.memory_row() + part, outcome.map_or(0.0, |o| self.spec.outcomes[o].kicks[part]));
            next.row_mut(row)[to] = states.row(row)[lane] * self.left_of(part) + kick;
        }
    }
}
