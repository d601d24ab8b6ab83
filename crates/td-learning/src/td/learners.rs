//! The two learners. Both seek coefficients for which temporal differences are uncorrelated with the eligibility vector.

use ndarray::{Array1, Array2, ArrayView1, s};

/// The inverse starts as this multiple of the identity, which is a very faint pull towards zero.
const FIRST_INVERSE: f64 = 1e6;

/// Which equation the value function solves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    /// `h = c + discount * P h`.
    Discounted,
    /// Poisson's equation, `h = c - eta + P h`. The average `eta` is learned too, and no feature may be constant.
    Average,
}

/// One observed step.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The features of the state.
    pub features: ArrayView1<'a, f64>,
    /// What was paid.
    pub payoff: f64,
    /// The factor on all that follows.
    pub discount: f64,
    /// The features of the next state.
    pub next: ArrayView1<'a, f64>,
    /// Whether the state is the next state of the step before.
    pub continues: bool,
}

/// Learns a value function one step at a time.
pub trait Learner {
    /// Takes in a step.
    fn observe(&mut self, step: Step);

    /// A coefficient for each feature and then, for Poisson's equation, the average payoff.
    fn estimate(&self) -> ArrayView1<'_, f64>;
}

/// The two vectors that a step gives. For Poisson's equation each ends in a one, which goes with the average.
#[derive(Clone, Debug)]
struct Trace {
    lambda: f64,
    /// The fading sum of past features.
    eligibility: Array1<f64>,
    /// The features, less the discounted next ones.
    difference: Array1<f64>,
}

impl Trace {
    fn new(features: usize, criterion: Criterion, lambda: f64) -> Self {
        let mut start = Array1::ones(features + usize::from(criterion == Criterion::Average));
        start.slice_mut(s![..features]).fill(0.0);
        Self { lambda, eligibility: start.clone(), difference: start }
    }

    fn take(&mut self, step: Step) {
        let fading = if step.continues { self.lambda * step.discount } else { 0.0 };
        let own = self.eligibility.iter_mut().zip(&mut self.difference);
        for ((eligibility, difference), (now, next)) in own.zip(step.features.iter().zip(step.next)) {
            *eligibility = fading * *eligibility + now;
            *difference = now - step.discount * next;
        }
    }
}

/// Least-squares TD. Its matrix is inverted recursively, so each step costs the square of the number of features.
///
/// With `lambda` = 1 it finds the best fit in mean square under the steady state. Less has less variance and more bias.
#[derive(Clone, Debug)]
pub struct LeastSquaresTd {
    trace: Trace,
    inverse: Array2<f64>,
    estimate: Array1<f64>,
    column: Array1<f64>,
    row: Array1<f64>,
}

impl LeastSquaresTd {
    /// A learner for this many features, which should be of order one or more.
    pub fn new(features: usize, criterion: Criterion, lambda: f64) -> Self {
        let trace = Trace::new(features, criterion, lambda);
        let zeros = Array1::zeros(trace.eligibility.len());
        let inverse = Array2::eye(zeros.len()) * FIRST_INVERSE;
        Self { trace, inverse, estimate: zeros.clone(), column: zeros.clone(), row: zeros }
    }
}

impl Learner for LeastSquaresTd {
    fn observe(&mut self, step: Step) {
        let Self { trace, inverse, estimate, column, row } = self;
        trace.take(step);
        // Sherman and Morrison's formula, for adding the eligibility times the difference to the matrix.
        row.fill(0.0);
        for ((out, own), &difference) in column.iter_mut().zip(inverse.rows()).zip(&trace.difference) {
            *out = own.dot(&trace.eligibility);
            row.scaled_add(difference, &own);
        }
        *column /= 1.0 + trace.difference.dot(column);
        let surprise = step.payoff - trace.difference.dot(estimate);
        estimate.scaled_add(surprise, column);
        inverse.rows_mut().into_iter().zip(&*column).for_each(|(mut own, gain)| own.scaled_add(-gain, row));
    }

    fn estimate(&self) -> ArrayView1<'_, f64> {
        self.estimate.view()
    }
}

/// TD(λ): stochastic approximation, with each step costing only the number of features. Its iterates are averaged.
#[derive(Clone, Debug)]
pub struct TdLambda {
    trace: Trace,
    iterate: Array1<f64>,
    estimate: Array1<f64>,
    steps: f64,
    /// The mean of the product of the two vectors' lengths, which sets the size of a safe step.
    size: f64,
}

impl TdLambda {
    /// A learner for this many features, which should be of like sizes.
    pub fn new(features: usize, criterion: Criterion, lambda: f64) -> Self {
        let trace = Trace::new(features, criterion, lambda);
        let zeros = Array1::zeros(trace.eligibility.len());
        Self { trace, iterate: zeros.clone(), estimate: zeros, steps: 0.0, size: 0.0 }
    }
}

impl Learner for TdLambda {
    fn observe(&mut self, step: Step) {
        self.trace.take(step);
        let Trace { eligibility, difference, .. } = &self.trace;
        let size = (eligibility.dot(eligibility) * difference.dot(difference)).sqrt();
        self.steps += 1.0;
        self.size += (size - self.size) / self.steps;
        let rate = (0.3 / self.size / (1.0 + 0.01 * self.steps).powf(0.6)).min(1.0 / size).min(f64::MAX);
        let surprise = step.payoff - difference.dot(&self.iterate);
        self.iterate.scaled_add(rate * surprise, eligibility);
        // Later iterates count for more, so that the start is soon forgotten.
        let share = 3.0 / (self.steps + 2.0);
        self.estimate.zip_mut_with(&self.iterate, |mean, iterate| *mean += share * (iterate - *mean));
    }

    fn estimate(&self) -> ArrayView1<'_, f64> {
        self.estimate.view()
    }
}
