//! Value iteration and policy iteration, which differ only in how they act on the Bellman residual.

use retrograde_core_types::{SolveError, Watch};

use crate::linear::System;
use crate::{Bellman, Bracket};

/// The share of the residual that relative value iteration takes. Below one, it converges on periodic chains too.
const DAMPING: f64 = 0.8;

/// A policy is evaluated as if the chain stopped with this chance at each step, which keeps the equations regular
/// whatever classes the policy splits the states into. The chance fades from round to round.
const FIRST_LEAK: f64 = 0.05;
const LAST_LEAK: f64 = 1e-9;
const LEAK_FADING: f64 = 8.0;

/// A move along the residual that is worth this many steps shows whether it is a vector of gains.
const LEAP: f64 = 1e6;

/// How values are updated between sweeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Take the values that the sweep gave. For average rewards they are relative, and damped.
    ValueIteration,
    /// Take the values of the greedy policy, from a sparse solve.
    PolicyIteration,
}

/// A run of one method on one operator.
pub struct Iteration<B> {
    /// The operator. It holds the choices that are greedy for [`Iteration::values`].
    pub bellman: B,
    method: Method,
    values: Vec<f64>,
    /// What the last sweep added to each value; minus infinity at doomed states.
    residual: Vec<f64>,
    earlier: Vec<f64>,
    /// The least and the greatest residual, and the most that one has changed since the sweep before.
    extremes: [f64; 2],
    change: f64,
    /// Whether the last sweep found more doomed states.
    spreading: bool,
    /// About how many steps of value iteration the last update was worth.
    stride: f64,
    leak: f64,
    /// The expected length of a path, where the discounts put no bound on it.
    lifetime: f64,
    sweeps: usize,
    system: System,
}

impl<B: Bellman> Iteration<B> {
    /// Starts from zero.
    pub fn new(bellman: B, method: Method) -> Self {
        let values = vec![0.0; bellman.size()];
        Self::starting_from(bellman, method, values)
    }

    /// Starts from a guess at the reward of each state. A guess that is not finite counts as zero.
    pub fn starting_from(bellman: B, method: Method, mut values: Vec<f64>) -> Self {
        values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
        Self {
            residual: vec![0.0; values.len()],
            earlier: vec![0.0; values.len()],
            extremes: [f64::NEG_INFINITY, f64::INFINITY],
            change: f64::INFINITY,
            spreading: true,
            stride: 0.0,
            leak: FIRST_LEAK,
            lifetime: 1.0,
            sweeps: 0,
            system: System::default(),
            bellman,
            method,
            values,
        }
    }

    /// Says that the guess is close, so that policies are evaluated almost in full from the first.
    pub fn warm(self) -> Self {
        Self { leak: 1e-4, ..self }
    }

    /// The reward of each state; for average rewards, relative to the others.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// What the last sweep added to each value.
    pub fn residual(&self) -> &[f64] {
        &self.residual
    }

    /// The method.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The number of sweeps so far.
    pub fn sweeps(&self) -> usize {
        self.sweeps
    }

    /// Updates the values, and sweeps once.
    pub fn step(&mut self, watch: &Watch) -> Result<Bracket, SolveError> {
        if !self.spreading {
            self.update(watch)?;
        }
        std::mem::swap(&mut self.residual, &mut self.earlier);
        self.bellman.sweep(&self.values, &mut self.residual, watch)?;
        self.sweeps += 1;
        let ([mut lo, mut hi], mut change, mut spreading) = ([f64::INFINITY, f64::NEG_INFINITY], 0f64, false);
        for ((residual, value), earlier) in self.residual.iter_mut().zip(&mut self.values).zip(&self.earlier) {
            if *residual > f64::NEG_INFINITY && *value > f64::NEG_INFINITY {
                *residual -= *value;
                (lo, hi, change) = (lo.min(*residual), hi.max(*residual), change.max((*residual - earlier).abs()));
            } else {
                spreading |= *value > f64::NEG_INFINITY;
                (*residual, *value) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
            }
        }
        (self.extremes, self.change, self.spreading) = ([lo, hi], change, spreading);
        if hi > 0.1 * retrograde_numerics::WALL {
            return Err(SolveError::Diverged("the value is unbounded".into()));
        }
        Ok(self.bracket())
    }

    /// Steps until the middle of the bracket is within `radius` of its ends, or until it can get no nearer.
    pub fn narrow(&mut self, radius: f64, watch: &Watch) -> Result<Bracket, SolveError> {
        let patience = match self.method {
            Method::ValueIteration => 1_000_000,
            Method::PolicyIteration => 200,
        };
        let (mut least, mut idle) = (f64::INFINITY, 0);
        loop {
            let mut bracket = self.step(watch)?;
            idle = if bracket.radius() < 0.9 * least || self.spreading { 0 } else { idle + 1 };
            least = if idle == 0 { bracket.radius() } else { least };
            let done = |bracket: Bracket, this: &Self| bracket.radius() <= radius || this.is_at_rounding();
            if !self.spreading && (done(bracket, self) || idle > patience) {
                self.measure_lifetime(watch)?;
                bracket = self.bracket();
            }
            if bracket == Bracket::DOOMED || !self.spreading && (done(bracket, self) || idle > patience) {
                return Ok(bracket);
            }
        }
    }

    /// Whether rounding is all that is left of the residual.
    pub fn is_at_rounding(&self) -> bool {
        let [lo, hi] = self.extremes;
        let left = if self.bellman.discounts().is_some() { hi.max(-lo) } else { hi - lo };
        left <= 16.0 * self.rounding() || self.has_many_gains()
    }

    fn rounding(&self) -> f64 {
        let sizes = self.values.iter().chain(&self.extremes).map(|value| value.abs()).filter(|size| size.is_finite());
        4.0 * f64::EPSILON * sizes.fold(0.0, f64::max)
    }

    /// Whether the residual has settled on different gains for different classes of states.
    fn has_many_gains(&self) -> bool {
        self.bellman.discounts().is_none() && self.stride >= LEAP && self.is_stuck(1e-6)
    }

    fn is_stuck(&self, share: f64) -> bool {
        self.change < share * (self.extremes[1] - self.extremes[0])
    }

    /// The bounds of Odoni for average rewards, and of MacQueen and Porteus for discounted ones.
    fn bracket(&self) -> Bracket {
        let (start, [lo, hi]) = (self.bellman.start(), self.extremes);
        if self.values[start] == f64::NEG_INFINITY {
            return Bracket::DOOMED;
        } else if self.spreading {
            return Bracket::ANY;
        }
        let (rounding, swept) = (self.rounding(), self.values[start] + self.residual[start]);
        let (lo, hi) = (lo - rounding, hi + rounding);
        match self.bellman.discounts() {
            None if self.has_many_gains() => Bracket::around(self.residual[start], self.change + rounding, false),
            None => Bracket { lo, hi, proven: true },
            Some(discounts) if is_contraction(discounts) => {
                let [short, long] = discounts.map(|discount| discount / (1.0 - discount));
                let (lo, hi) = ((lo * short).min(lo * long), (hi * short).max(hi * long));
                Bracket { lo: swept + lo - rounding, hi: swept + hi + rounding, proven: true }
            }
            Some(_) => Bracket::around(swept, hi.max(-lo) * self.lifetime, false),
        }
    }

    fn measure_lifetime(&mut self, watch: &Watch) -> Result<(), SolveError> {
        if self.bellman.discounts().is_some_and(|discounts| !is_contraction(discounts)) {
            self.system.factorise(self.bellman.chain(watch)?, self.values.len(), LAST_LEAK, None);
            let (lifetimes, _) = self.system.solve(&vec![1.0; self.values.len()], 1e-6, watch)?;
            self.lifetime = 2.0 * lifetimes[self.bellman.start()].abs().max(1.0);
        }
        Ok(())
    }

    fn update(&mut self, watch: &Watch) -> Result<(), SolveError> {
        let (start, average) = (self.bellman.start(), self.bellman.discounts().is_none());
        let gain = if average { self.residual[start] } else { 0.0 };
        let mut moves: Vec<_> =
            self.residual.iter().map(|&own| if own.is_finite() { own - gain } else { 0.0 }).collect();
        let mut factor = 1.0;
        if self.method == Method::PolicyIteration {
            moves = self.evaluate(&moves, average.then_some(start), watch)?;
        } else if average {
            factor = if self.is_stuck(1e-12) { LEAP } else { DAMPING };
            self.stride = factor;
        }
        let origin = if average { self.values[start] + factor * moves[start] } else { 0.0 };
        self.values.iter_mut().zip(moves).for_each(|(value, own)| *value += factor * own - origin);
        Ok(())
    }

    /// How far the values are from those of the greedy policy.
    fn evaluate(&mut self, residual: &[f64], gain_at: Option<usize>, watch: &Watch) -> Result<Vec<f64>, SolveError> {
        // A rough solve will do, as the next round corrects it, unless the residual is one that never shrinks.
        let share = if self.is_stuck(0.05) { 1e-10 } else { 1e-3 };
        loop {
            self.system.factorise(self.bellman.chain(watch)?, residual.len(), self.leak, gain_at);
            let (moves, reached) = self.system.solve(residual, share, watch)?;
            if reached < 0.1 || self.leak > 1.0 {
                self.stride = 1.0 / self.leak;
                self.leak = (self.leak / LEAK_FADING).max(LAST_LEAK);
                return Ok(moves);
            }
            self.leak *= LEAK_FADING * LEAK_FADING;
        }
    }
}

fn is_contraction([_, greatest]: [f64; 2]) -> bool {
    greatest < 1.0 - 1e-10
}
