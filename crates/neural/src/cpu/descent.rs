//! Gradients and Adam's step.

use rayon::prelude::*;
use retrograde_core_types::Stream;
use retrograde_expr::{Binary, Expr, Op, Shape};
use retrograde_numerics::vectorised;

use super::compile::{Sink, compile};
use super::execute::{self, Tile};
use super::program::{Code, Program};
use super::random::Generator;
use super::rows_of;
use crate::Samples;
use crate::engine::Descent;
use crate::inputs::{Signature, entries, starts};
use crate::schedule::Update;

/// The multiplications in a step that make it worth another thread.
const SHARD_WORK: usize = 1 << 22;
const MOST_SHARDS: usize = 16;

pub(super) struct CpuDescent {
    program: Program,
    /// The weights come first.
    bank: Vec<f32>,
    /// Their number does not depend on that of the threads, so neither does the order of any sum.
    shards: Vec<Shard>,
    batch: usize,
    mean: Vec<f32>,
    square: Vec<f32>,
    average: Vec<f32>,
    losses: (f64, usize),
}

/// A run of the lanes of each batch.
struct Shard {
    lanes: std::ops::Range<usize>,
    generator: Generator,
    scratch: Vec<f32>,
    /// The gradient, then the loss, summed over the lanes.
    totals: Vec<f32>,
}

impl CpuDescent {
    pub fn new(signature: &Signature, loss: &Expr) -> Self {
        let weights = entries(&signature.trained);
        let mut sinks = vec![(Code::Total(weights), vec![loss.clone()])];
        for (gradient, start) in starts(&loss.gradient(&signature.trained)) {
            sinks.extend(totals_of(gradient, start));
        }
        let [mean, square, average] = [(); 3].map(|()| vec![0.0; weights]);
        let program = compile(signature, sinks);
        Self { program, bank: Vec::new(), shards: Vec::new(), batch: 0, mean, square, average, losses: (0.0, 0) }
    }

    /// Leaves the totals of the whole batch in the first shard.
    fn sum_over_batch(&mut self, data: &[&Samples], first: usize) {
        let (program, bank, data) = (&self.program, &self.bank, &rows_of(data));
        let run = |Shard { lanes, generator, scratch, totals }: &mut Shard| {
            totals.fill(0.0);
            for start in lanes.clone().step_by(program.tile()) {
                let (first, lanes) = (first + start, program.tile().min(lanes.end - start));
                execute::run(program, scratch, Tile { bank, data, first, lanes, generator, totals, outputs: &mut [] });
            }
        };
        if let [only] = &mut self.shards[..] {
            return run(only);
        }
        self.shards.par_iter_mut().for_each(run);
        let (sum, others) = self.shards.split_first_mut().expect("a batch has lanes");
        for other in others {
            sum.totals.iter_mut().zip(&other.totals).for_each(|(sum, term)| *sum += term);
        }
    }
}

/// The instructions that add a lane's `gradient` to the totals. A matrix is never formed lane by lane if it can be
/// helped: its gradient is a sum of outer products, each of which is one matrix product over the lanes.
fn totals_of(gradient: &Expr, start: usize) -> Vec<Sink> {
    let (mut sinks, mut terms) = (Vec::new(), vec![gradient]);
    while let Some(term) = terms.pop() {
        match (term.op(), term.operands()) {
            (Op::Constant(entries), _) if entries.iter().all(|&entry| entry == 0.0) => {}
            (Op::Outer, factors) => sinks.push((Code::TotalOuter(start), factors.to_vec())),
            (Op::Binary(Binary::Add), [a, b]) if matches!(a.shape(), Shape::Matrix(..)) && a.shape() == b.shape() => {
                terms.extend([b, a]);
            }
            _ => sinks.push((Code::Total(start), vec![term.clone()])),
        }
    }
    sinks
}

impl Descent for CpuDescent {
    fn begin(&mut self, weights: &[f32], fixed: &[f64], batch: usize, stream: &mut Stream) {
        self.bank = self.program.bank(weights, fixed);
        self.average.copy_from_slice(weights);
        (self.batch, self.losses) = (batch, (0.0, 0));
        let wanted = (batch * self.program.work / SHARD_WORK).clamp(1, MOST_SHARDS);
        let size = batch.div_ceil(wanted).next_multiple_of(self.program.tile());
        let mut scratches = std::mem::take(&mut self.shards).into_iter().map(|shard| shard.scratch);
        let shard = |start: usize| Shard {
            lanes: start..batch.min(start + size),
            generator: Generator::new(stream),
            scratch: scratches.next().unwrap_or_default(),
            totals: vec![0.0; weights.len() + 1],
        };
        self.shards = (0..batch).step_by(size).map(shard).collect();
    }

    fn gradient(&mut self, data: &[&Samples], first: usize) -> (f64, Vec<f32>) {
        self.sum_over_batch(data, first);
        let mut means: Vec<f32> = self.shards[0].totals.iter().map(|total| total / self.batch as f32).collect();
        (means.pop().expect("the loss comes last").into(), means)
    }

    fn step(&mut self, data: &[&Samples], first: usize, update: &Update) {
        self.sum_over_batch(data, first);
        let (&loss, totals) = self.shards[0].totals.split_last().expect("the loss comes last");
        if loss.is_finite() {
            self.losses = (self.losses.0 + f64::from(loss) / self.batch as f64, self.losses.1 + 1);
        }
        let Self { bank, mean, square, average, .. } = self;
        let scale = 1.0 / self.batch as f32;
        vectorised(
            #[inline(always)]
            || adam(update, totals, scale, bank, mean, square, average),
        );
    }

    fn take_losses(&mut self) -> (f64, usize) {
        std::mem::take(&mut self.losses)
    }

    fn average(&self) -> Vec<f32> {
        self.average.clone()
    }
}

#[inline(always)]
fn adam(
    &Update { rate, floor, shares, averaging }: &Update,
    totals: &[f32],
    scale: f32,
    weights: &mut [f32],
    mean: &mut [f32],
    square: &mut [f32],
    average: &mut [f32],
) {
    // Keeps the moments of a weight with no gradient clear of subnormal numbers, which are slow.
    const TINY: f32 = 1e-17;
    let len = totals.len();
    let (weights, mean, square, average) =
        (&mut weights[..len], &mut mean[..len], &mut square[..len], &mut average[..len]);
    for k in 0..len {
        let gradient = totals[k].mul_add(scale, TINY * TINY);
        let gradient = if gradient.abs() < Update::LARGEST_GRADIENT { gradient } else { 0.0 };
        mean[k] = shares[0].mul_add(gradient, (1.0 - shares[0]) * mean[k]);
        square[k] = shares[1].mul_add(gradient.mul_add(gradient, TINY * TINY), (1.0 - shares[1]) * square[k]);
        weights[k] -= rate * mean[k] / (square[k].sqrt() + floor);
        average[k] = averaging.mul_add(weights[k] - average[k], average[k]);
    }
}
