//! Means over paths, to a relative standard error.

use std::time::Duration;

use ndarray::Array1;
use rayon::prelude::*;
use retrograde_core_types::{Block, Observer, Purpose, SolveError, Stream, Watch, stream};
use retrograde_evaluation::Tolerance;

use crate::Settings;
use crate::world::Walker;

const LANES: usize = 128;
const FIRST_BLOCKS: usize = 8;
const LARGEST_ROUND: usize = 256;

/// At the default tolerance, paths take no more steps of one state component than this in all.
const USUAL_WORK: f64 = 3e7;

/// The mean and the standard error of each row that `sample` gives for a block of paths of `walker`.
/// If there was no time for any, they are not numbers. `share` is this mean's part of the work that is allowed.
pub(super) fn means(
    walker: &Walker,
    (rows, share): (usize, f64),
    settings: &Settings,
    observer: &dyn Observer,
    sample: impl Fn(usize, &Stream, &Watch) -> Result<Block, SolveError> + Sync,
) -> Result<Vec<[f64; 2]>, SolveError> {
    let (spec, usual) = (walker.world.spec(), Tolerance::default().amount(1.0, 0.0));
    let precision = if let Tolerance::Relative(precision) = settings.tolerance { precision } else { usual };
    let work = share * USUAL_WORK * (usual / precision).powi(2).clamp(0.01, 100.0);
    let most = (work / (LANES * walker.work() * spec.states.len().max(1).isqrt()) as f64) as usize;
    let (lanes, most) = if spec.sources.is_empty() { (1, 1) } else { (LANES, most.max(FIRST_BLOCKS)) };
    let (patient, hurried) = (Watch::new(observer, Duration::MAX), Watch::new(observer, settings.time_limit));

    let (mut done, mut sums, mut squares) = (0, Array1::<f64>::zeros(rows), Array1::<f64>::zeros(rows));
    let mut found = vec![[f64::NAN; 2]; rows];
    while done < most {
        let (watch, end) =
            (if done == 0 { &patient } else { &hurried }, (done + done.clamp(FIRST_BLOCKS, LARGEST_ROUND)).min(most));
        let block = |block: usize| {
            let own = sample(lanes, &stream(settings.seed, Purpose::Evaluation, 1 << 60 | block as u64), watch)?;
            Ok([own.view().sum_axis(ndarray::Axis(1)), own.view().pow2().sum_axis(ndarray::Axis(1))])
        };
        let round = watch
            .working("finding a sensitivity", done, most)
            .and_then(|()| (done..end).into_par_iter().map(block).collect());
        let round: Vec<_> = match round {
            Err(SolveError::Cancelled | SolveError::OutOfTime) => break,
            round => round?,
        };
        for [sum, square] in round {
            (sums, squares) = (sums + sum, squares + square);
        }
        done = end;
        let count = (done * lanes) as f64;
        let stderr =
            |sum: f64, square: f64| ((square - sum * sum / count).max(0.0) / (count * (count - 1.0).max(1.0))).sqrt();
        found = sums.iter().zip(&squares).map(|(&sum, &square)| [sum / count, stderr(sum, square)]).collect();
        let [size, error] = [0, 1].map(|part| found.iter().map(|own| own[part].powi(2)).sum::<f64>().sqrt());
        if !size.is_finite() {
            return Err(SolveError::Diverged("a derivative is not finite on some path".into()));
        } else if error <= precision * size && (size > 0.0 || done >= most / 16) {
            break;
        }
    }
    Ok(found)
}
