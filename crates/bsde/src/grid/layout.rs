//! Where the nodes go: an optimal quantizer of the normal law, carried to each state's law at each step.

use std::sync::Arc;

use retrograde_core_types::{BsdeProblem, Distribution, Field, Purpose, SolveError, stream};
use retrograde_numerics::{Axis, Grid, Order};
use retrograde_quantization::Quantizer;

use crate::forward::{keep_finite, scattered_start, steering};

const PATHS: usize = 1024;

/// Pilot paths have this many times the variance, so that few of them show the far tails.
const EXAGGERATION: f64 = 3.0;

/// The normal scores at which the pilot's quantiles are read are this far apart.
const SCORE_GAP: f64 = 1.45;

/// A grid for each step, with up to `points` nodes on each axis. Half of the pilot paths follow `guide`.
pub(super) fn grids(
    problem: &BsdeProblem,
    steps: usize,
    points: usize,
    guide: Option<&dyn Field>,
    seed: u64,
) -> Result<Vec<Grid>, SolveError> {
    let quantizer = Quantizer::optimal(&Distribution::STANDARD_NORMAL, points)
        .map_err(|error| SolveError::Diverged(error.to_string()))?;
    let scores: Vec<_> = quantizer.points.iter().copied().collect();
    let (dt, mut rng) = (problem.horizon() / steps as f64, stream(seed, Purpose::Pilot, 0));
    let mut states = scattered_start(problem, EXAGGERATION / 8.0, PATHS, &mut rng);
    let grid = |step: usize| {
        let grid = Grid::new((0..states.rows()).map(|state| Arc::new(axis(states.row(state), &scores))).collect());
        let (time, mut increments) = (step as f64 * dt, problem.increments(EXAGGERATION * dt, PATHS, &mut rng));
        if let Some(guide) = guide {
            let mut drift = steering(problem, guide, time, &states);
            (0..drift.rows()).for_each(|noise| drift.row_mut(noise).iter_mut().step_by(2).for_each(|own| *own = 0.0));
            increments.view_mut().scaled_add(dt, &drift.view());
        }
        states = keep_finite(problem.next(time, dt, &states, &increments), &states);
        grid
    };
    Ok((0..steps).map(grid).collect())
}

fn axis(sample: &[f64], scores: &[f64]) -> Axis {
    let mut sample = sample.to_vec();
    let quantiles = [-2.0, -1.0, 0.0, 1.0, 2.0].map(|knot| {
        let rank = Distribution::STANDARD_NORMAL.cdf(knot * SCORE_GAP) * PATHS as f64;
        *sample.select_nth_unstable_by(rank as usize, f64::total_cmp).1
    });
    let widest = scores.iter().copied().fold(0.0, f64::max);
    let node = |score: &f64| {
        let position = 2.0 + 2.0 * score / widest;
        let knot = (position as usize).min(3);
        quantiles[knot] + (position - knot as f64) * (quantiles[knot + 1] - quantiles[knot])
    };
    Axis::new(scores.iter().map(node).collect(), Order::Cubic)
}
