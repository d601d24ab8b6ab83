//! The Bellman error, smoothed by the resolvent.
//!
//! Along any trajectory the error is `L = d/dt min H - rate * (H - c)`. Its fading integral over the past needs only
//! changes of `min H`, so no measurement is differentiated, and the dynamics never appear.

use ndarray::{Array1, ArrayView1, s};
use retrograde_core_types::{Fault, Record};

use super::QClass;

/// The smoothed error at one time, for every coefficient vector at once.
#[derive(Clone, Debug)]
pub(super) struct Smoothed {
    /// The fading sum of the changes in each part of the minimum.
    pub changes: Array1<f64>,
    /// The fading integral of each basis function, times the discount rate.
    pub integrals: Array1<f64>,
}

impl Smoothed {
    /// The error and its gradient at `theta`, whose `weights` are given.
    pub fn linearised(&self, class: &QClass, theta: ArrayView1<f64>, weights: &Array1<f64>) -> (f64, Array1<f64>) {
        let error = self.changes.dot(weights) - self.integrals.dot(&theta);
        (error, class.gradient(theta, self.changes.view()) - &self.integrals)
    }
}

/// Smooths a trajectory as it comes.
pub(super) struct Resolvent<'a> {
    class: &'a QClass,
    discount_rate: f64,
    fading_rate: f64,
    /// The times and features of up to three observations that are not yet used up.
    held: Vec<(f64, Array1<f64>)>,
    smoothed: Smoothed,
}

impl<'a> Resolvent<'a> {
    pub fn new(class: &'a QClass, discount_rate: f64, fading_rate: f64) -> Self {
        let smoothed =
            Smoothed { changes: Array1::zeros(class.parts()), integrals: Array1::zeros(class.basis().len()) };
        Self { class, discount_rate, fading_rate, held: Vec::new(), smoothed }
    }

    /// Takes the next stretch of the trajectory, and shows `visit` the smoothed error after every second observation.
    pub fn observe(&mut self, record: &Record, mut visit: impl FnMut(&Smoothed)) -> Result<(), Fault> {
        const CHUNK: usize = 1024;
        let (parts, size) = (self.class.parts(), self.class.basis().len());
        for first in (0..record.times.len()).step_by(CHUNK) {
            let lanes = Vec::from_iter(first..record.times.len().min(first + CHUNK));
            let rows = self.class.evaluate(&record.states.gather(&lanes), &record.controls.gather(&lanes))?;
            for (&time, features) in record.times[first..].iter().zip(rows.view().columns()) {
                self.held.push((time, features.slice(s![..parts + size]).to_owned()));
                let [(start, before), (middle, _), (end, after)] = &self.held[..] else { continue };
                let Smoothed { changes, integrals } = &mut self.smoothed;
                let fading = (-self.fading_rate * (end - start)).exp();
                *changes = fading * &*changes + after.slice(s![..parts]) - before.slice(s![..parts]);
                *integrals *= fading;
                for (weight, (_, features)) in simpson(middle - start, end - middle).into_iter().zip(&self.held) {
                    integrals.scaled_add(self.discount_rate * weight, &features.slice(s![parts..]));
                }
                visit(&self.smoothed);
                self.held.drain(..2);
            }
        }
        Ok(())
    }
}

/// The weights of three points in the integral of the parabola through them.
fn simpson(first: f64, second: f64) -> [f64; 3] {
    let whole = first + second;
    [2.0 - second / first, whole * whole / (first * second), 2.0 - first / second].map(|weight| weight * whole / 6.0)
}

/// A fading rate that suits a trajectory: one over the time in which some state moves by its standard deviation.
pub(super) fn natural_rate(record: &Record) -> f64 {
    let (count, states) = (record.times.len(), record.states.view());
    let (duration, variance) = (record.times[count - 1] - record.times[0], states.var_axis(ndarray::Axis(1), 0.0));
    let has_moved = |lag: &usize| {
        let changes = (&states.slice(s![.., *lag..]) - &states.slice(s![.., ..count - lag])).pow2();
        changes.rows().into_iter().zip(&variance).any(|(own, variance)| own.sum() > variance * own.len() as f64)
    };
    let lags = (0..).map(|power| 1 << power).take_while(|lag| 8 * lag < count);
    count as f64 / (duration * lags.clone().find(has_moved).or(lags.last()).unwrap_or(1) as f64)
}
