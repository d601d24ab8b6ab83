//! The least mean-square Bellman error over a whole trajectory, by Gauss and Newton's method.

use ndarray::{Array1, Array2, ArrayView1, s};
use retrograde_core_types::{Block, Fault, Record, SolveError};
use retrograde_numerics::LeastSquares;

use super::QClass;
use super::smoothing::{Resolvent, Smoothed, natural_rate};

/// About this many times are kept. Neighbouring ones say much the same.
const MOST_SAMPLES: usize = 1024;
const PROBED_STATES: usize = 200;
const FULL_STEPS: usize = 30;
const MOST_STEPS: usize = 130;

/// All that learning needs of a trajectory.
pub struct Observations<'a> {
    pub(super) class: &'a QClass,
    pub(super) discount_rate: f64,
    pub(super) fading_rate: f64,
    pub(super) samples: Vec<Smoothed>,
    /// The class at some of the states.
    pub(super) probes: Block,
}

impl<'a> Observations<'a> {
    /// Smooths `record`.
    pub fn new(class: &'a QClass, record: &Record, discount_rate: f64) -> Result<Self, Fault> {
        let (count, fading_rate, mut samples) = (record.times.len(), natural_rate(record), Vec::new());
        let mut kept = (0..count.div_ceil(2 * MOST_SAMPLES)).map(|index| index == 0).cycle();
        Resolvent::new(class, discount_rate, fading_rate)
            .observe(record, |smoothed| samples.extend((kept.next() == Some(true)).then(|| smoothed.clone())))?;
        let lanes = Vec::from_iter((0..count).step_by(count.div_ceil(PROBED_STATES)));
        let probes = class.evaluate(&record.states.gather(&lanes), &record.controls.gather(&lanes))?;
        Ok(Self { class, discount_rate, fading_rate, samples, probes })
    }

    /// The root mean square of the Bellman error at `theta`.
    pub fn error(&self, theta: ArrayView1<f64>) -> f64 {
        let weights = self.class.weights(theta);
        let squares = self.samples.iter().map(|own| (own.changes.dot(&weights) - own.integrals.dot(&theta)).powi(2));
        self.fading_rate * (squares.sum::<f64>() / self.samples.len() as f64).sqrt()
    }

    /// The coefficients with the least error, among those that may be a Q-function.
    ///
    /// The error vanishes at every root of a Riccati equation. Only at the one that stabilises is `min H`, which is the
    /// discount rate times the value, never below the least cost. The convex form leads there if descent does not.
    pub fn least_error(&self) -> Result<Array1<f64>, SolveError> {
        let found = self.descend(Array1::zeros(self.class.basis().len()));
        if self.shortfall(found.view()) < 0.02 {
            return Ok(found);
        }
        let convex = self.convex()?;
        let polished = self.descend(convex.clone());
        let sound = [polished, found].into_iter().find(|theta| self.shortfall(theta.view()) < 0.2);
        Ok(sound.unwrap_or(convex))
    }

    /// How far `min H` falls below the least cost, as a share of its own size.
    fn shortfall(&self, theta: ArrayView1<f64>) -> f64 {
        let minima = |theta| self.class.weights(theta).dot(&self.probes.view().slice(s![..self.class.parts(), ..]));
        let least = |values: &Array1<f64>| values.fold(f64::INFINITY, |least, value| value.min(least));
        let zeros = Array1::zeros(theta.len());
        let (own, floor) = (minima(theta.reborrow()), least(&minima(zeros.view())).min(0.0));
        (floor - least(&own)) / own.fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most))
    }

    /// Full steps are policy iteration, which may raise the error on the way. After those, steps must lower it.
    fn descend(&self, mut theta: Array1<f64>) -> Array1<f64> {
        let (mut best, mut least) = (theta.clone(), self.error(theta.view()));
        for step in 0..MOST_STEPS {
            let Some(full) = self.step(theta.view()) else { break };
            let shares = (0..if step < FULL_STEPS { 1 } else { 20 }).map(|halvings| 0.5f64.powi(halvings));
            let mut tried = shares.map(|share| &theta + &(share * &full)).map(|next| (self.error(next.view()), next));
            let Some((error, next)) = tried.find(|(error, _)| step < FULL_STEPS || *error < least) else { break };
            let settled = (error - least).abs() <= 1e-7 * least;
            if error < least {
                (best, least) = (next.clone(), error);
            }
            if settled {
                break;
            }
            theta = if step + 1 == FULL_STEPS || !error.is_finite() { best.clone() } else { next };
        }
        best
    }

    fn step(&self, theta: ArrayView1<f64>) -> Option<Array1<f64>> {
        let (weights, mut fit) = (self.class.weights(theta), LeastSquares::new(theta.len(), 1));
        let (mut gradients, mut errors) =
            (Array2::zeros((theta.len(), self.samples.len())), Array2::zeros((1, self.samples.len())));
        for (index, sample) in self.samples.iter().enumerate() {
            let (error, gradient) = sample.linearised(self.class, theta, &weights);
            errors[[0, index]] = -error;
            gradients.column_mut(index).assign(&gradient);
        }
        fit.add(gradients.view(), errors.view());
        Some(fit.solve().ok()?.coefficients.row(0).to_owned())
    }
}
