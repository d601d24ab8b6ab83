//! `Y(0)` from fresh paths along a field, with the time-step error removed and every error measured.

use rayon::prelude::*;
use retrograde_core_types::{BsdeProblem, Field, Purpose, SolveError, Watch, stream};

use super::curvature::{Misfit, remainder};
use super::walk::{Checkpoint, Walk};
use crate::moments::Moments;

/// The field's error is measured at this many times.
pub(super) const CHECKPOINTS: usize = 8;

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
    /// The share of the estimate's variance that shorter steps would remove.
    pub step_share: f64,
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

/// What is measured on each path. The same noise drives a fine walk, one of half as many steps and one of a quarter.
#[derive(Clone, Copy)]
enum Figure {
    /// Twice the fine total less the middle one, in which the first-order error cancels.
    Extrapolated,
    /// The fine total less the middle one.
    LastChange,
    /// The middle total less the coarse one.
    FirstChange,
    /// How far the extrapolation moved from the one of the two longer steps.
    Revision,
    Payoff,
    Square,
    /// The product of the middle and extrapolated totals' deviations. What the steps' length adds to one is
    /// uncorrelated with what it adds to the other, so the mean is the variance that the field's `z` leaves.
    Misfit,
    /// Likewise for what each checkpoint's `y` missed; more figures follow this one.
    Surprise,
}

type Figures = [Moments; Figure::Surprise as usize + CHECKPOINTS];

/// Marks a field on paths that no solver sees.
pub struct BsdeEvaluator<'a> {
    problem: &'a BsdeProblem,
    field: &'a dyn Field,
    steps: usize,
    seed: u64,
    first_block: u64,
    figures: Figures,
    checkpoints: Vec<Vec<Checkpoint>>,
}

impl<'a> BsdeEvaluator<'a> {
    /// Paths will take at least `steps` steps. Each `round` has paths of its own.
    pub fn new(problem: &'a BsdeProblem, field: &'a dyn Field, steps: usize, seed: u64, round: u64) -> Self {
        let dates = if problem.graph().obstacle.is_some() { field.steps() } else { 1 };
        let steps = steps.max(4 * CHECKPOINTS).next_multiple_of(4 * dates);
        let (figures, checkpoints) = (Figures::default(), Vec::new());
        Self { problem, field, steps, seed, first_block: round << 32, figures, checkpoints }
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
    ) -> Result<(Figures, Option<Vec<Checkpoint>>), SolveError> {
        let mut rng = stream(self.seed, Purpose::Evaluation, self.first_block + block as u64);
        let [mut fine, mut middle, mut coarse] =
            [1, 2, 4].map(|ratio| Walk::new(self.problem, self.field, self.steps / ratio, lanes));
        let (dt, strides) = (self.problem.horizon() / self.steps as f64, self.steps / 4);
        for stride in 0..strides {
            watch.check()?;
            let is_checkpoint = fine.checkpoints.len() * strides / CHECKPOINTS == stride;
            let mut half = |half: usize| {
                let [mut first, second] = [(); 2].map(|()| self.problem.increments(dt, lanes, &mut rng));
                fine.advance(4 * stride + 2 * half, &first, is_checkpoint && half == 0)?;
                fine.advance(4 * stride + 2 * half + 1, &second, false)?;
                first.view_mut().scaled_add(1.0, &second.view());
                middle.advance(2 * stride + half, &first, is_checkpoint && half == 0).map(|()| first)
            };
            let (mut first, second) = (half(0)?, half(1)?);
            first.view_mut().scaled_add(1.0, &second.view());
            coarse.advance(stride, &first, false)?;
        }
        [&mut fine, &mut middle, &mut coarse].into_iter().try_for_each(Walk::finish)?;
        Ok((figures(&fine, &middle, &coarse), (block < CURVATURE_BLOCKS).then_some(fine.checkpoints)))
    }

    /// The estimate from the paths so far.
    pub fn estimate(&self) -> BsdeEstimate {
        let paths = self.figures[0].count;
        let figure = |figure: Figure| self.figures[figure as usize];
        let stderr = |moments: Moments| moments.deviation() / (paths as f64).sqrt();
        let cautious = |moments: Moments| (moments.mean + stderr(moments)).max(0.0);
        let (value, last, first) =
            (figure(Figure::Extrapolated), figure(Figure::LastChange), figure(Figure::FirstChange));
        // If each halving of the step leaves the share `rate` of the error, extrapolation misses `rate / (1 - rate)`
        // times its revision. Barriers and running extremes converge more slowly than at first order.
        let rate = if first.mean.abs() > 4.0 * stderr(first) { last.mean / first.mean } else { 0.0 };
        let factor = if rate > 0.58 { (1.2 * rate / (1.0 - rate.min(0.8))).min(5.0) } else { 0.5 };
        let (squares, surprises) = (figure(Figure::Square), &self.figures[Figure::Surprise as usize..]);
        let misfit = Misfit {
            variance: cautious(figure(Figure::Misfit)),
            surprises: std::array::from_fn(|checkpoint| cautious(surprises[checkpoint])),
        };
        BsdeEstimate {
            mean: value.mean,
            stderr: stderr(value),
            step_error: factor * figure(Figure::Revision).mean.abs(),
            step_stderr: factor * stderr(figure(Figure::Revision)),
            fit_error: remainder(self.problem, &self.checkpoints, &misfit),
            step_share: (2.0 * (last.deviation() / value.deviation().max(f64::MIN_POSITIVE)).powi(2)).min(1.0),
            telling_paths: paths as f64 / (1.0 + (squares.deviation() / squares.mean).powi(2)).min(f64::MAX),
            spread: figure(Figure::Payoff).deviation(),
            paths,
            steps: self.steps,
        }
    }
}

fn figures(fine: &Walk, middle: &Walk, coarse: &Walk) -> Figures {
    let lanes = fine.totals.len();
    let of = |figure: &dyn Fn(usize) -> f64| Moments::of(&(0..lanes).map(figure).collect::<Vec<_>>());
    let last_change = |lane: usize| fine.totals[lane] - middle.totals[lane];
    let first_change = |lane: usize| middle.totals[lane] - coarse.totals[lane];
    let extrapolated = |lane: usize| fine.totals[lane] + last_change(lane);
    let (value, middle_mean) = (of(&extrapolated), Moments::of(&middle.totals).mean);
    let own = [
        value,
        of(&last_change),
        of(&first_change),
        of(&|lane| 2.0 * last_change(lane) - first_change(lane)),
        of(&|lane| fine.totals[lane] + fine.variates[lane]),
        of(&|lane| (extrapolated(lane) - value.mean).powi(2)),
        of(&|lane| (extrapolated(lane) - value.mean) * (middle.totals[lane] - middle_mean)),
    ];
    let surprise = |checkpoint: usize| {
        of(&|lane| {
            let [fine, middle] =
                [fine, middle].map(|walk| walk.checkpoints[checkpoint].surprise(lane, walk.totals[lane]));
            (2.0 * fine - middle) * middle
        })
    };
    std::array::from_fn(|index| own.get(index).copied().unwrap_or_else(|| surprise(index - own.len())))
}
