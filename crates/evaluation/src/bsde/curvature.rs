//! What linearising the driver leaves out: its curvature times the square of the field's error.

use retrograde_core_types::{Block, BsdeProblem, Purpose, stream};

use super::evaluator::CHECKPOINTS;
use super::walk::Checkpoint;

/// The bound is exact for a quadratic driver and an error of constant size, so it needs a margin for the others.
const MARGIN: f64 = 1.5;

/// How wrong a field is.
pub(super) struct Misfit {
    /// The integral over time of the mean square error of `z`, weighted as the paths are.
    pub variance: f64,
    /// At each checkpoint, a bound on the mean square error of `y`.
    pub surprises: [f64; CHECKPOINTS],
}

/// A bound on the error of the linearised value, from the checkpoints of some blocks of paths.
///
/// Curvature is measured by differences as wide as the error, so that a kink counts too.
pub(super) fn remainder(problem: &BsdeProblem, blocks: &[Vec<Checkpoint>], misfit: &Misfit) -> f64 {
    let weights = || blocks.iter().flatten().flat_map(|checkpoint| &checkpoint.weights);
    let (count, squares) = (weights().count() as f64, weights().map(|weight| weight * weight).sum::<f64>());
    if squares == 0.0 {
        return 0.0;
    }
    let z_error = (misfit.variance * count / squares / problem.horizon()).sqrt();
    let checkpoints = blocks.iter().flat_map(|block| block.iter().zip(misfit.surprises));
    let total: f64 =
        checkpoints.map(|(checkpoint, surprise)| bend(problem, checkpoint, surprise.sqrt(), z_error)).sum();
    MARGIN * problem.horizon() * total / count
}

/// The weighted sum over paths of the most that the driver departs from its tangent. The direction of the error in `z`
/// is not known, so it tries those that a driver is likely to single out, and a random one.
fn bend(problem: &BsdeProblem, checkpoint: &Checkpoint, y_error: f64, z_error: f64) -> f64 {
    let Checkpoint { time, states, y_z, weights, .. } = checkpoint;
    let (lanes, noises) = (states.lanes(), problem.noises());
    let tangent = problem.linearised(*time, states, y_z);
    let random = problem.increments(1.0, lanes, &mut stream(0, Purpose::Evaluation, time.to_bits()));
    let mut most = vec![0.0f64; lanes];
    for mut direction in [y_z.part(1..1 + noises), tangent.part(2..2 + noises), random] {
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
                *most = most.max((0.5 * (above.row(0)[lane] + below.row(0)[lane]) - tangent.row(0)[lane]).abs());
            }
        }
    }
    most.iter().zip(weights).filter(|(_, weight)| **weight != 0.0).map(|(most, weight)| most * weight).sum()
}
