//! What linearising the driver leaves out: its curvature times the square of the field's error.

use std::ops::Range;
use std::sync::Arc;

use retrograde_core_types::{Block, BsdeProblem, Purpose, stream};

use super::figures::{CHECKPOINTS, FORK};
use super::walk::Checkpoint;

/// The bound is exact for a quadratic driver and an error of constant size, so it needs a margin for the others.
const MARGIN: f64 = 1.5;

/// An error in `z` is unlikely to lie just along the driver's slope, so that case counts by this share.
const SHARE_ALONG_SLOPE: f64 = 0.25;

/// How wrong a field is.
pub(super) struct Misfit {
    /// The integral over time of the mean square error of `z`, weighted as the paths are.
    pub whole: f64,
    /// The same up to the fork.
    pub early: f64,
    /// At each checkpoint, a bound on the mean square error of `y`.
    pub surprises: [f64; CHECKPOINTS],
}

/// A bound on the error of the linearised value, from the checkpoints of some blocks of paths.
///
/// Curvature is measured by differences as wide as the error, so that a kink counts too.
pub(super) fn remainder(problem: &BsdeProblem, checkpoints: &[Arc<Checkpoint>], misfit: &Misfit) -> f64 {
    let early = misfit.early.min(misfit.whole);
    let period = |(indices, variance): (Range<usize>, f64)| {
        let within = || checkpoints.chunks(CHECKPOINTS).flat_map(|block| &block[indices.clone()]);
        let weights = || within().flat_map(|checkpoint| &checkpoint.weights);
        let (count, squares) = (weights().count() as f64, weights().map(|weight| weight * weight).sum::<f64>());
        let length = problem.horizon() * indices.len() as f64 / CHECKPOINTS as f64;
        let z_error = (variance * count / squares / length).sqrt();
        let y_errors = misfit.surprises[indices.clone()].iter().map(|square| square.sqrt()).cycle();
        let bends = within().zip(y_errors).map(|(checkpoint, y_error)| bend(problem, checkpoint, y_error, z_error));
        length * bends.sum::<f64>() / count
    };
    MARGIN * [(0..FORK, early), (FORK..CHECKPOINTS, misfit.whole - early)].into_iter().map(period).sum::<f64>()
}

/// The weighted sum over paths of the most that the driver departs from its tangent. The direction of the error in `z`
/// is not known, so it tries those that a driver is likely to single out, and a random one.
fn bend(problem: &BsdeProblem, checkpoint: &Checkpoint, y_error: f64, z_error: f64) -> f64 {
    let Checkpoint { time, states, y_z, weights, .. } = checkpoint;
    let (lanes, noises) = (states.lanes(), problem.noises());
    let tangent = problem.linearised(*time, states, y_z);
    let random = problem.increments(1.0, lanes, &mut stream(0, Purpose::Evaluation, time.to_bits()));
    let mut most = vec![0.0f64; lanes];
    let directions = [(y_z.part(1..1 + noises), 1.0), (random, 1.0), (tangent.part(2..2 + noises), SHARE_ALONG_SLOPE)];
    for (mut direction, share) in directions {
        for mut lane in direction.view_mut().columns_mut() {
            let length = lane.dot(&lane).sqrt();
            lane *= if length > 0.0 { z_error / length } else { 0.0 };
        }
        for y_error in [y_error, -y_error] {
            let error = Block::stacked(&[&Block::filled(1, lanes, y_error), &direction]);
            let [above, below] = [1.0, -1.0].map(|sign| {
                let mut moved = y_z.clone();
                moved.view_mut().scaled_add(sign, &error.view());
                problem.driver(*time, states, &moved)
            });
            for (lane, most) in most.iter_mut().enumerate() {
                *most =
                    most.max(share * (0.5 * (above.row(0)[lane] + below.row(0)[lane]) - tangent.row(0)[lane]).abs());
            }
        }
    }
    most.iter().zip(weights).filter(|(_, weight)| **weight != 0.0).map(|(most, weight)| most * weight).sum()
}
