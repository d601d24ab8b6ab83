//! `Y(0)` from fresh paths along a field, with the time-step error removed and every error measured.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::{BsdeProblem, Field, Purpose, SolveError, Stream, Watch, stream};

use super::bends::Bends;
use super::curvature::{Misfit, remainder};
use super::figures::{CHECKPOINTS, FORK, Figure, Figures, Walks, measure};
use super::walk::{Checkpoint, Walk};
use crate::moments::Moments;

/// The driver's curvature is measured on the paths of this many blocks.
const CURVATURE_BLOCKS: usize = 2;

/// Blocks run in rounds of at most this many, between which progress is reported.
const ROUND: usize = 64;

/// What fresh paths say of `Y(0)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BsdeEstimate {
    /// The estimate for steps of no length. An obstacle is still felt only at the field's steps.
    pub mean: f64,
    /// Its standard error.
    pub stderr: f64,
    /// A bound on what is left of the time-step error.
    pub step_error: f64,
    /// The standard error of that bound.
    pub step_stderr: f64,
    /// A bound on the effect of the field's own error, which is of second order.
    pub fit_error: f64,
    /// What that bound may come down to with more paths.
    pub least_fit_error: f64,
    /// The share of the estimate's variance that shorter steps would remove.
    pub step_share: f64,
    /// The factor by which the variate for curvature cuts that part of the variance; one without it.
    pub bend_gain: f64,
    /// How many paths the variance effectively rests on: few, if rare paths decide it.
    pub telling_paths: f64,
    /// The standard deviation of one path's payoff, without the control variate.
    pub spread: f64,
    /// The number of paths.
    pub paths: usize,
    /// The number of steps in each.
    pub steps: usize,
}

impl BsdeEstimate {
    /// The error from sampling and from the time step.
    pub fn simulation_error(&self) -> f64 {
        2.0 * self.stderr + self.step_error
    }
}

/// Marks a field on paths that no solver sees.
pub struct BsdeEvaluator<'a> {
    problem: &'a BsdeProblem,
    field: &'a dyn Field,
    bends: Option<Bends<'a>>,
    steps: usize,
    seed: u64,
    first_block: u64,
    figures: Figures,
    checkpoints: Vec<Arc<Checkpoint>>,
}

impl<'a> BsdeEvaluator<'a> {
    /// Paths will take at least `steps` steps. Each `round` has paths of its own.
    pub fn new(problem: &'a BsdeProblem, field: &'a dyn Field, steps: usize, seed: u64, round: u64) -> Self {
        let dates = if problem.graph().obstacle.is_some() { field.steps() } else { 1 };
        let steps = steps.max(4 * CHECKPOINTS).next_multiple_of(4 * dates);
        let (figures, checkpoints) = (Figures::default(), Vec::new());
        let bends = Some(Bends::new(problem, field));
        Self { problem, field, bends, steps, seed, first_block: round << 32, figures, checkpoints }
    }

    /// Whether to use the variate for curvature, which makes a step nearly three times as dear. It does by default.
    pub fn with_bends(self, is_wanted: bool) -> Self {
        Self { bends: self.bends.filter(|_| is_wanted), ..self }
    }

    /// Simulates until there are at least `paths` in all. If it is stopped, the rounds that it finished still count.
    pub fn run_to(&mut self, paths: usize, watch: &Watch) -> Result<BsdeEstimate, SolveError> {
        let lanes = if self.problem.states() + self.problem.noises() > 64 { 64 } else { 128 };
        let blocks = paths.max(1).div_ceil(lanes);
        while self.figures[0].count < blocks * lanes {
            let done = self.figures[0].count / lanes;
            watch.working("simulating fresh paths", done * lanes, blocks * lanes)?;
            let round = (done..blocks.min(done + ROUND.min(done.max(8)))).into_par_iter();
            for result in round.map(|block| self.simulate(block, lanes, watch)).collect::<Vec<_>>() {
                let (figures, checkpoints) = result?;
                self.figures.iter_mut().zip(figures).for_each(|(total, block)| total.merge(block));
                self.checkpoints.extend(checkpoints);
            }
        }
        Ok(self.estimate())
    }

    fn simulate(
        &self,
        block: usize,
        lanes: usize,
        watch: &Watch,
    ) -> Result<(Figures, Vec<Arc<Checkpoint>>), SolveError> {
        let rng = &mut stream(self.seed, Purpose::Evaluation, self.first_block + block as u64);
        let walk = |ratio| Walk::new(self.problem, self.field, self.bends.as_ref(), self.steps / ratio, lanes);
        let (mut walks, strides) = ([1, 2, 4].map(walk), self.steps / 4);
        let fork = FORK * strides / CHECKPOINTS;
        self.advance(&mut walks, 0..fork, rng, watch)?;
        let mut branches = [walks.clone(), walks];
        for walks in &mut branches {
            self.advance(walks, fork..strides, rng, watch)?;
            walks.iter_mut().try_for_each(Walk::finish)?;
        }
        let kept = if block < CURVATURE_BLOCKS { branches[0][0].checkpoints.clone() } else { Vec::new() };
        Ok((measure(&branches), kept))
    }

    /// Takes some of the coarse walk's steps with all three.
    fn advance(
        &self,
        walks: &mut Walks,
        strides: Range<usize>,
        rng: &mut Stream,
        watch: &Watch,
    ) -> Result<(), SolveError> {
        let ([fine, middle, coarse], dt) = (walks, self.problem.horizon() / self.steps as f64);
        for stride in strides {
            watch.check()?;
            let is_checkpoint = fine.checkpoints.len() * (self.steps / 4) / CHECKPOINTS == stride;
            let mut half = |half: usize| {
                let [mut first, second] = [(); 2].map(|()| self.problem.increments(dt, fine.totals.len(), rng));
                fine.advance(4 * stride + 2 * half, &first, is_checkpoint && half == 0)?;
                fine.advance(4 * stride + 2 * half + 1, &second, false)?;
                first.view_mut().scaled_add(1.0, &second.view());
                middle.advance(2 * stride + half, &first, is_checkpoint && half == 0).map(|()| first)
            };
            let (mut first, second) = (half(0)?, half(1)?);
            first.view_mut().scaled_add(1.0, &second.view());
            coarse.advance(stride, &first, false)?;
        }
        Ok(())
    }

    /// The estimate from the paths so far.
    pub fn estimate(&self) -> BsdeEstimate {
        let paths = self.figures[0].count;
        let figure = |figure: Figure| self.figures[figure as usize];
        let stderr = |moments: Moments| moments.deviation() / (paths as f64).sqrt();
        let (value, last, first) =
            (figure(Figure::Extrapolated), figure(Figure::LastChange), figure(Figure::FirstChange));
        // If each halving of the step leaves the share `rate` of the error, extrapolation misses `rate / (1 - rate)`
        // times its revision. Barriers and running extremes converge more slowly than at first order.
        let is_clear = |moments: Moments| moments.mean.abs() > 3.5 * stderr(moments);
        let rate = if is_clear(first) && is_clear(figure(Figure::Revision)) { last.mean / first.mean } else { 0.0 };
        let factor = if rate > 0.58 { (1.2 * rate / (1.0 - rate.min(0.8))).min(5.0) } else { 0.4 };
        let (squares, surprises) = (figure(Figure::Square), &self.figures[Figure::Surprise as usize..]);
        // The products assume noise whose variance halves with the step. Where it falls faster they take off too much,
        // and they are never trusted to take off all of it.
        let variance = |moments: Moments| moments.deviation().powi(2).max(f64::MIN_POSITIVE);
        let excess = 1.15 - 1.5 / (variance(first) / variance(last) - 1.0).max(1.5);
        let early_noise = figure(Figure::EarlyNoise).mean.clamp(0.0, variance(last));
        let [early, whole] = [early_noise, 2.0 * variance(last) - early_noise].map(|noise| excess * noise);
        let fit_error = |caution: f64| {
            let size =
                |moments: Moments, excess: f64| ((moments.mean + excess).max(0.0) + caution * stderr(moments)).max(0.0);
            let misfit = Misfit {
                early: size(figure(Figure::EarlyMisfit), early),
                whole: size(figure(Figure::Misfit), whole),
                surprises: std::array::from_fn(|at| size(surprises[at], if at <= FORK { early } else { whole })),
            };
            remainder(self.problem, &self.checkpoints, &misfit)
        };
        BsdeEstimate {
            mean: value.mean,
            stderr: stderr(value),
            step_error: factor * figure(Figure::Revision).mean.hypot(stderr(figure(Figure::Revision))),
            step_stderr: factor * stderr(figure(Figure::Revision)),
            fit_error: fit_error(1.0),
            least_fit_error: fit_error(-1.0),
            step_share: (2.0 * variance(last) / variance(value)).min(1.0),
            bend_gain: variance(figure(Figure::BentChange)) / variance(last),
            telling_paths: paths as f64 / (1.0 + (squares.deviation() / squares.mean).powi(2)).min(f64::MAX),
            spread: figure(Figure::Payoff).deviation(),
            paths,
            steps: self.steps,
        }
    }
}
