//! The sparse solve that evaluates a policy: BiCGSTAB, preconditioned by an incomplete LU factorisation.
//!
//! The matrix is `(1 + leak) I - P`. For average rewards it gains a column of ones at one state, whose unknown is then
//! the gain. Only the pivots are changed by the factorisation, so Eisenstat's trick makes a preconditioned product cost
//! one pass over the entries.

use retrograde_core_types::{SolveError, Watch};

use crate::sparse::{LONG, dense_dot};
use crate::{Chain, Sparse};

const MOST_ITERATIONS: usize = 400;

/// A solve that takes more iterations than this settles for a residual that is this many times as large.
const SLOW: usize = 20;
const LENIENCE: f64 = 20.0;

const ROW_SUM_SHARE: f64 = 0.85;

/// No pivot is below this share of the mean diagonal. A smaller one would let one state rule the residual.
const LEAST_PIVOT: f64 = 1e-3;

/// A policy's equations, factorised. It keeps its storage from one policy to the next.
#[derive(Default)]
pub(crate) struct System {
    below: Sparse,
    above: Sparse,
    diagonal: Vec<f64>,
    pivots: Vec<f64>,
    inverse_pivots: Vec<f64>,
    gain_at: Option<usize>,
}

impl System {
    pub fn factorise(&mut self, chain: Chain, size: usize, leak: f64, gain_at: Option<usize>) {
        self.below.clear();
        self.above.clear();
        self.diagonal.clear();
        self.gain_at = gain_at;
        for state in 0..size {
            let (columns, entries) = chain.row(state);
            let split = columns.partition_point(|&column| (column as usize) < state);
            let stays = columns.get(split) == Some(&(state as u32));
            let after = split + usize::from(stays);
            self.below.push_row(&columns[..split], &entries[..split]);
            self.above.push_row(&columns[after..], &entries[after..]);
            self.diagonal.push(leak + if stays { 1.0 - entries[split] } else { 1.0 });
        }
        self.choose_pivots();
    }

    /// Between the pivots that keep the matrix's diagonal and those that keep its row sums. The second kind carry slow,
    /// smooth errors much further, but are unstable alone. On a chain that moves one state at a time, both are exact.
    fn choose_pivots(&mut self) {
        let least = LEAST_PIVOT * self.diagonal.iter().sum::<f64>() / self.diagonal.len() as f64;
        // Columns are asked for in increasing order, so each row of the upper part is walked only once.
        let (mut cursors, mut onward) = (self.above.starts.clone(), Vec::with_capacity(self.diagonal.len()));
        self.pivots.clear();
        self.inverse_pivots.clear();
        for (state, &diagonal) in self.diagonal.iter().enumerate() {
            let ((columns, entries), mut returning) = (self.below.row(state), 0.0);
            // In a long row the chance of coming straight back is too small to be worth finding.
            let is_short = columns.len() < LONG;
            for (&earlier, entry) in columns.iter().zip(entries).take_while(|_| is_short) {
                let (at, end) = (&mut cursors[earlier as usize], self.above.starts[earlier as usize + 1]);
                while *at < end && (self.above.columns[*at] as usize) < state {
                    *at += 1;
                }
                if *at < end && self.above.columns[*at] as usize == state {
                    returning += entry * self.above.entries[*at] * self.inverse_pivots[earlier as usize];
                }
            }
            let lost = if is_short { ROW_SUM_SHARE * (self.below.dot(state, &onward) - returning) } else { 0.0 };
            let pivot = (diagonal - returning - lost).max(least).max(LEAST_PIVOT * diagonal);
            self.pivots.push(pivot);
            self.inverse_pivots.push(1.0 / pivot);
            onward.push(self.above.row(state).1.iter().sum::<f64>() / pivot);
        }
    }

    /// Solves with the upper factor.
    fn backward(&self, right: &[f64], out: &mut [f64]) {
        for state in (0..right.len()).rev() {
            out[state] = (right[state] + self.above.dot(state, out)) * self.inverse_pivots[state];
        }
    }

    /// The matrix between its two factors, times `vector`.
    fn apply(&self, vector: &[f64], out: &mut [f64], [upper, lower]: &mut [Vec<f64>; 2]) {
        self.backward(vector, upper);
        let gain = self.gain_at.map_or(0.0, |state| upper[state]);
        for state in 0..vector.len() {
            let own = (self.diagonal[state] - self.pivots[state]) * upper[state];
            out[state] = vector[state] + gain + own + self.below.dot(state, lower);
            lower[state] = out[state] * self.inverse_pivots[state];
            lower[state] -= upper[state];
        }
    }

    /// A solution whose residual is about `share` of `right`, or the best found; and the share that it reached.
    pub fn solve(&self, right: &[f64], share: f64, watch: &Watch) -> Result<(Vec<f64>, f64), SolveError> {
        let zeros = || vec![0.0; right.len()];
        let (mut residual, mut spare) = (zeros(), [zeros(), zeros()]);
        for state in 0..right.len() {
            residual[state] = right[state] + self.below.dot(state, &spare[0]);
            spare[0][state] = residual[state] * self.inverse_pivots[state];
        }
        let (mut solution, mut best, mut direction, mut image, mut bent) =
            (zeros(), zeros(), zeros(), zeros(), zeros());
        // The residual itself, the usual shadow, soon turns orthogonal to later ones when the chain has a drift.
        let shadow: Vec<_> = (0..right.len()).map(scrambled).collect();
        let start = dense_dot(&residual, &residual).sqrt();
        if start == 0.0 {
            return Ok((solution, 0.0));
        }
        let (mut least, mut overlap, mut alpha, mut omega) = (start, 1.0, 1.0, 1.0);
        let (wanted, mut reached, mut distortion) = (dense_dot(right, right).sqrt(), 1.0, 1.0);
        for iteration in 0..MOST_ITERATIONS {
            watch.check()?;
            let before = std::mem::replace(&mut overlap, dense_dot(&shadow, &residual));
            let beta = overlap / before * alpha / omega;
            for ((direction, residual), image) in direction.iter_mut().zip(&residual).zip(&image) {
                *direction = residual + beta * (*direction - omega * image);
            }
            self.apply(&direction, &mut image, &mut spare);
            alpha = overlap / dense_dot(&shadow, &image);
            residual.iter_mut().zip(&image).for_each(|(residual, image)| *residual -= alpha * image);
            self.apply(&residual, &mut bent, &mut spare);
            omega = dense_dot(&bent, &residual) / dense_dot(&bent, &bent).max(f64::MIN_POSITIVE);
            for (((solution, residual), direction), bent) in
                solution.iter_mut().zip(&mut residual).zip(&direction).zip(&bent)
            {
                *solution += alpha * direction + omega * *residual;
                *residual -= omega * bent;
            }
            let (size, goal) =
                (dense_dot(&residual, &residual).sqrt(), share * if iteration < SLOW { 1.0 } else { LENIENCE });
            if !size.is_finite() {
                break;
            } else if size >= least {
                continue;
            }
            least = size;
            best.copy_from_slice(&solution);
            reached = distortion * size / start;
            if reached <= goal {
                // Small pivots magnify some entries, so the residual can seem to shrink far more than it has.
                reached = self.true_size(&residual, &mut spare[0]) / wanted;
                distortion = reached * start / size;
                if reached <= goal {
                    break;
                }
            }
        }
        self.backward(&best, &mut solution);
        Ok((solution, reached))
    }

    /// The length of a residual, once the lower factor is taken out of it again.
    fn true_size(&self, residual: &[f64], scaled: &mut [f64]) -> f64 {
        scaled
            .iter_mut()
            .zip(residual)
            .zip(&self.inverse_pivots)
            .for_each(|((out, own), inverse)| *out = own * inverse);
        residual
            .iter()
            .enumerate()
            .map(|(state, own)| (own - self.below.dot(state, scaled)).powi(2))
            .sum::<f64>()
            .sqrt()
    }
}

/// A fixed number from -1/2 to 1/2 that bears no relation to its neighbours.
fn scrambled(index: usize) -> f64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) as f64 / u64::MAX as f64 - 0.5
}
