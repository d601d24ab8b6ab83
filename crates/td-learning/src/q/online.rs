//! Q-learning as the trajectory comes, in constant memory.

use ndarray::{Array1, ArrayView1, Axis, arr2};
use retrograde_core_types::{Fault, Record};
use retrograde_numerics::LeastSquares;

use super::QClass;
use super::smoothing::Resolvent;

/// The `n`-th observation weighs `n` to this power, so that those linearised at poor coefficients are soon forgotten.
const FORGETTING: i32 = 8;

/// The coefficients change after this many smoothed observations.
const PERIOD: usize = 16;

/// Stochastic approximation on the Bellman error, with the inverse of its Gauss-Newton matrix as the gain.
pub struct OnlineQ<'a> {
    class: &'a QClass,
    resolvent: Resolvent<'a>,
    sums: LeastSquares,
    theta: Array1<f64>,
    /// The time for which it only listens, and when that started.
    patience: f64,
    start: Option<f64>,
}

impl<'a> OnlineQ<'a> {
    /// Starts from `H = c`, so the plant should be stable without control. The past is smoothed at `fading_rate`.
    pub fn new(class: &'a QClass, discount_rate: f64, fading_rate: f64) -> Self {
        let (size, resolvent) = (class.basis().len(), Resolvent::new(class, discount_rate, fading_rate));
        let (sums, theta) = (LeastSquares::new(size, 1), Array1::zeros(size));
        Self { class, resolvent, sums, theta, patience: 8.0 / fading_rate, start: None }
    }

    /// Takes the next stretch of the trajectory, which may be as short as one observation.
    pub fn observe(&mut self, record: &Record) -> Result<(), Fault> {
        let Self { class, resolvent, sums, theta, patience, start } = self;
        for (lane, &time) in record.times.iter().enumerate() {
            let listening = time < *start.get_or_insert(time) + *patience;
            let one = Record {
                times: vec![time],
                states: record.states.gather(&[lane]),
                controls: record.controls.gather(&[lane]),
            };
            resolvent.observe(&one, |smoothed| {
                let (error, gradient) = smoothed.linearised(class, theta.view(), &class.weights(theta.view()));
                let (target, weight) = (gradient.dot(theta) - error, (1.0 + sums.samples() as f64).powi(FORGETTING));
                sums.add_weighted(gradient.view().insert_axis(Axis(1)), arr2(&[[target]]).view(), &[weight]);
                if !listening
                    && sums.samples() % PERIOD == 0
                    && let Ok(fit) = sums.solve()
                {
                    theta.assign(&fit.coefficients.row(0));
                }
            })?;
        }
        Ok(())
    }

    /// The coefficients so far.
    pub fn coefficients(&self) -> ArrayView1<'_, f64> {
        self.theta.view()
    }
}
