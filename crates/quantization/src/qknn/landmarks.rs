//! Axes through a state's [landmarks](retrograde_core_types::pilot::Pilot::landmarks). A policy that runs flat out
//! then moves from node to node, and no kink of the value falls inside a cell.

use retrograde_core_types::pilot::Span;
use retrograde_core_types::rollout::nearest;

/// Landmarks may make an axis at most this many times as long as it would be.
const MOST_EXCESS: usize = 6;

/// Whether paths that are strictly between the outermost `landmarks` are mostly on the others.
pub(super) fn are_kept_to<'a>(landmarks: &[f64], spans: impl Iterator<Item = &'a Span>) -> bool {
    let (lo, hi) = (landmarks[0], landmarks[landmarks.len() - 1]);
    let rounding = 1e-5 * (hi - lo);
    let inside = spans.flat_map(|span| span.bulk).filter(|value| (lo + rounding..hi - rounding).contains(value));
    inside.map(|value| if (nearest(landmarks, value) - value).abs() < rounding { 2 } else { -1 }).sum::<i64>() >= 0
}

/// Nodes from `lo` to `hi` that split each gap between `landmarks` evenly: into more parts at each `level`, and into
/// enough for about `size` nodes over all the gaps. `None` if that takes too many, or the landmarks fall short.
pub(super) fn nodes(landmarks: &[f64], [lo, hi]: [f64; 2], size: usize, level: i32) -> Option<Vec<f64>> {
    let (gaps, rounding) = (landmarks.len() - 1, 1e-6 * (hi - lo));
    let parts = (size / gaps).max(2 + level as usize);
    if gaps * parts > MOST_EXCESS * size || lo < landmarks[0] - rounding || hi > landmarks[gaps] + rounding {
        return None;
    }
    let split = |gap: &[f64]| {
        let (start, width) = (gap[0], gap[1] - gap[0]);
        (0..parts).map(move |part| start + width * part as f64 / parts as f64)
    };
    let inside = landmarks.windows(2).flat_map(split).filter(|node| (lo + rounding..hi - rounding).contains(node));
    Some(inside.chain([lo, hi]).collect())
}
