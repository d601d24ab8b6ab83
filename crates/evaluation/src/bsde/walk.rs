//! Paths along which a BSDE is linearised about a field.
//!
//! Replace the driver by its tangent at the field's `(y, z)`. The BSDE is then linear, and `Y(0)` is a mean over paths:
//! the slope in `y` is a growth rate, the slope in `z` is a drift of the noise, and `z dW` is a control variate. This is
//! a step of Newton's method, so what is left of the field's error is of second order.

use std::sync::Arc;

use retrograde_core_types::{Block, BsdeProblem, Field, SolveError, readable};

use super::bends::{Bends, Position, slopes_along};

/// A block of paths with one step length.
#[derive(Clone)]
pub(super) struct Walk<'a> {
    problem: &'a BsdeProblem,
    field: &'a dyn Field,
    bends: Option<&'a Bends<'a>>,
    steps: usize,
    states: Block,
    /// The factor on all that comes later; zero once the obstacle has been met.
    weights: Vec<f64>,
    /// The estimate of `Y(0)` so far.
    pub totals: Vec<f64>,
    /// What `z dW` has taken from it.
    pub hedged: Vec<f64>,
    /// What the variate for curvature has taken from it.
    pub unbent: Vec<f64>,
    pub checkpoints: Vec<Arc<Checkpoint>>,
}

/// Where the paths stood before a step.
pub(super) struct Checkpoint {
    pub time: f64,
    pub states: Block,
    pub y_z: Block,
    pub weights: Vec<f64>,
    totals: Vec<f64>,
}

impl Checkpoint {
    /// By how much the rest of a path that ended with `total` beat the field's `y`.
    pub fn surprise(&self, lane: usize, total: f64) -> f64 {
        let weight = self.weights[lane];
        if weight > 1e-12 { (total - self.totals[lane]) / weight - self.y_z.row(0)[lane] } else { 0.0 }
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        problem: &'a BsdeProblem,
        field: &'a dyn Field,
        bends: Option<&'a Bends<'a>>,
        steps: usize,
        lanes: usize,
    ) -> Self {
        let (states, checkpoints) = (problem.initial(lanes), Vec::new());
        let [weights, totals, hedged, unbent] = [1.0, 0.0, 0.0, 0.0].map(|first| vec![first; lanes]);
        Self { problem, field, bends, steps, states, weights, totals, hedged, unbent, checkpoints }
    }

    pub fn advance(&mut self, step: usize, increments: &Block, is_checkpoint: bool) -> Result<(), SolveError> {
        let (problem, knots, lanes) = (self.problem, self.field.steps(), increments.lanes());
        let dt = problem.horizon() / self.steps as f64;
        let time = step as f64 * dt;
        let knot = ((2 * step * knots + self.steps) / (2 * self.steps)).min(knots - 1);
        let y_z = self.field.at(knot, &self.states);
        if (step * knots).is_multiple_of(self.steps) {
            self.stop_at_obstacle(time, y_z.row(0));
        }
        let tangent = problem.linearised(time, &self.states, &y_z);
        let (noise, drift) = (slopes_along(&y_z, increments), slopes_along(&y_z, &tangent));
        let position = Position { time, dt, knot, states: &self.states, y_z: &y_z };
        let bend = self.bends.map_or_else(|| Block::filled(1, lanes, 0.0), |bends| bends.at(&position, noise.row(0)));
        let mut drifted = tangent.part(2..tangent.rows());
        drifted.view_mut().zip_mut_with(&increments.view(), |slope, increment| *slope = *slope * dt + increment);
        if is_checkpoint {
            let (weights, totals) = (self.weights.clone(), self.totals.clone());
            let (states, y_z) = (self.states.clone(), y_z.clone());
            self.checkpoints.push(Arc::new(Checkpoint { time, states, y_z, weights, totals }));
        }
        let (y, rate, slope, noise, drift) = (y_z.row(0), tangent.row(0), tangent.row(1), noise.row(0), drift.row(0));
        for lane in 0..lanes {
            let weight = self.weights[lane];
            if weight != 0.0 {
                let grown = weight * growth(slope[lane] * dt);
                let gain = (rate[lane] - drift[lane]) * dt - noise[lane] - bend.row(0)[lane];
                self.totals[lane] += (weight - grown) * y[lane] + grown * gain;
                self.hedged[lane] += grown * noise[lane];
                self.unbent[lane] += grown * bend.row(0)[lane];
                self.weights[lane] = grown;
            }
        }
        let next = problem.next(time, dt, &self.states, &drifted);
        let is_finite = |numbers: &[f64]| numbers.iter().fold(true, |all, number| all & number.is_finite());
        if !(is_finite(&self.totals) && is_finite(next.as_slice())) {
            let failed = |&lane: &usize| {
                !self.totals[lane].is_finite() || self.weights[lane] != 0.0 && !is_finite(&next.lane(lane))
            };
            if let Some(lane) = (0..lanes).find(failed) {
                return Err(self.failure(time, lane, &y_z.lane(lane), &increments.lane(lane)));
            }
        }
        self.states = next;
        Ok(())
    }

    fn stop_at_obstacle(&mut self, time: f64, going_on: &[f64]) {
        let Some(obstacle) = self.problem.obstacle(time, &self.states) else { return };
        for (lane, (&floor, &going_on)) in obstacle.row(0).iter().zip(going_on).enumerate() {
            if self.weights[lane] != 0.0 && (floor > going_on || floor.is_nan()) {
                self.totals[lane] += std::mem::take(&mut self.weights[lane]) * floor;
            }
        }
    }

    /// Adds the terminal value.
    pub fn finish(&mut self) -> Result<(), SolveError> {
        let terminal = self.problem.terminal(&self.states);
        for (lane, &value) in terminal.row(0).iter().enumerate().filter(|&(lane, _)| self.weights[lane] != 0.0) {
            self.totals[lane] += self.weights[lane] * value;
            if !self.totals[lane].is_finite() {
                return Err(self.failure(self.problem.horizon(), lane, &[], &[]));
            }
        }
        Ok(())
    }

    /// The model is to blame only if the field and the state are still of a sane size.
    fn failure(&self, time: f64, lane: usize, y_z: &[f64], increment: &[f64]) -> SolveError {
        let (state, dt) = (self.states.lane(lane), self.problem.horizon() / self.steps as f64);
        let is_sane = y_z.iter().chain(&state).all(|number| number.abs() < 1e30);
        let fault = is_sane.then(|| self.problem.explain(time, dt, &state, y_z, increment)).flatten();
        let diverged = || SolveError::Diverged(format!("the solution grew without bound by time {}", readable(time)));
        fault.map_or_else(diverged, SolveError::Problem)
    }
}

/// The exponential, which is nearly always of a small number.
#[inline]
fn growth(exponent: f64) -> f64 {
    if exponent.abs() < 1e-3 { 1.0 + exponent * (1.0 + exponent * (0.5 + exponent / 6.0)) } else { exponent.exp() }
}
