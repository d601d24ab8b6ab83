//! Gauss rules from the three-term recurrence of a law's orthogonal polynomials (Golub and Welsch, 1969).
//!
//! The weights need only the first row of the eigenvectors. Carrying just that row through the QL iteration takes
//! quadratic time, and keeps the tiny weights of the far nodes accurate to their own size.

use crate::Rule;

/// QL converges cubically, so only a matrix that holds NaN gets this far.
const MAX_SWEEPS: usize = 60;

/// The symmetric tridiagonal matrix of a recurrence.
pub(crate) struct Jacobi {
    diagonal: Vec<f64>,
    /// Entry `k` couples rows `k` and `k + 1`; the last is zero.
    coupling: Vec<f64>,
}

impl Jacobi {
    /// From `p[k+1](x) = (x - alpha(k)) p[k](x) - beta(k) p[k-1](x)`.
    ///
    /// Stops early where the support runs out (`beta` is zero) or the coefficients overflow.
    pub fn of_recurrence(size: usize, alpha: impl Fn(f64) -> f64, beta: impl Fn(f64) -> f64) -> Self {
        let (mut diagonal, mut coupling) = (vec![alpha(0.0)], Vec::new());
        for k in 1..size {
            let (alpha, beta) = (alpha(k as f64), beta(k as f64));
            if !(beta > 0.0 && beta.is_finite() && alpha.is_finite()) {
                break;
            }
            diagonal.push(alpha);
            coupling.push(beta.sqrt());
        }
        coupling.push(0.0);
        Self { diagonal, coupling }
    }

    /// The recurrence of a finite law, by Lanczos's method.
    pub fn of_rule(rule: &Rule, size: usize) -> Self {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let mean = rule.mean();
        let (mut diagonal, mut coupling) = (Vec::new(), Vec::new());
        let mut basis: Vec<Vec<f64>> = Vec::new();
        let mut current: Vec<f64> = rule.weights.iter().map(|weight| weight.sqrt()).collect();
        loop {
            let mut next: Vec<f64> = current.iter().zip(&rule.nodes).map(|(q, x)| q * (x - mean)).collect();
            diagonal.push(mean + dot(&next, &current));
            basis.push(current);
            // One pass of Gram-Schmidt leaves rounding that later steps amplify; two do not.
            for earlier in basis.iter().chain(&basis) {
                let overlap = dot(&next, earlier);
                next.iter_mut().zip(earlier).for_each(|(value, q)| *value -= overlap * q);
            }
            let norm = dot(&next, &next).sqrt();
            if diagonal.len() >= size || !norm.is_normal() {
                coupling.push(0.0);
                return Self { diagonal, coupling };
            }
            coupling.push(norm);
            next.iter_mut().for_each(|value| *value /= norm);
            current = next;
        }
    }

    /// The eigenvalues as nodes, and the squared first components of the eigenvectors as weights.
    pub fn gauss_rule(mut self) -> Rule {
        let size = self.diagonal.len();
        let mut first_row = vec![0.0; size];
        first_row[0] = 1.0;
        for top in 0..size {
            for _ in 0..MAX_SWEEPS {
                let bottom = (top..size - 1).find(|&k| self.splits_after(k)).unwrap_or(size - 1);
                if bottom == top {
                    break;
                }
                self.sweep(top, bottom, &mut first_row);
            }
        }
        Rule::from_masses(self.diagonal.into_iter().zip(first_row.into_iter().map(|q| q * q)))
    }

    fn splits_after(&self, k: usize) -> bool {
        // The geometric mean, so that a steeply graded matrix (the lognormal's) keeps its small couplings.
        self.coupling[k].abs() <= f64::EPSILON * self.diagonal[k].abs().sqrt() * self.diagonal[k + 1].abs().sqrt()
    }

    /// One implicit QL step with Wilkinson's shift on rows `top..=bottom`.
    fn sweep(&mut self, top: usize, bottom: usize, first_row: &mut [f64]) {
        let Self { diagonal, coupling } = self;
        let gap = (diagonal[top + 1] - diagonal[top]) / (2.0 * coupling[top]);
        let shift = diagonal[top] - coupling[top] / (gap + length(gap, 1.0).copysign(gap));
        let mut pivot = diagonal[bottom] - shift;
        let (mut sin, mut cos, mut transfer) = (1.0, 1.0, 0.0);
        for k in (top..bottom).rev() {
            let (bulge, kept) = (sin * coupling[k], cos * coupling[k]);
            let radius = length(bulge, pivot);
            coupling[k + 1] = radius;
            (sin, cos) = if radius > 0.0 { (bulge / radius, pivot / radius) } else { (0.0, 1.0) };
            let lower = diagonal[k + 1] - transfer;
            let mixed = (diagonal[k] - lower) * sin + 2.0 * cos * kept;
            transfer = sin * mixed;
            diagonal[k + 1] = lower + transfer;
            pivot = cos * mixed - kept;
            let (left, right) = (first_row[k], first_row[k + 1]);
            (first_row[k], first_row[k + 1]) = (cos * left - sin * right, sin * left + cos * right);
        }
        diagonal[top] -= transfer;
        coupling[top] = pivot;
        coupling[bottom] = 0.0;
    }
}

/// `hypot`, without its cost where the squares are in range.
fn length(a: f64, b: f64) -> f64 {
    let squared = a * a + b * b;
    if squared.is_normal() { squared.sqrt() } else { a.hypot(b) }
}
