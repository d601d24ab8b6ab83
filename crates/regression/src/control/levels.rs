//! Where the inventory levels lie.

use std::sync::Arc;

use retrograde_core_types::Coordinate;
use retrograde_core_types::pilot::{Pilot, Span};
use retrograde_numerics::{Axis, Grid, Order};

use super::clouds::Clouds;
use super::frame::Frame;
use crate::Scheme;

/// With one, two or three axes, each keeps its own values as levels up to this many.
const MOST_EXACT: [usize; 3] = [2048, 64, 20];

/// Levels reach this share of the cloud's width beyond it, so that the next policy can go further than the last.
const MARGIN: f64 = 0.15;

/// Levels reach at most this many widths of the bulk from its middle.
const MOST_BULKS: f64 = 30.0;

/// Where a levelled coordinate can go, and the step and state that it stands for, if any.
fn reach<'a>(
    frame: &Frame,
    pilot: &'a Pilot,
    step: usize,
    coordinate: usize,
) -> (Option<&'a Span>, Option<[usize; 2]>) {
    let state = match frame.scheme {
        Scheme::Later => Some([step, coordinate]),
        _ => {
            if let Coordinate::Settled(state) = frame.stages.post()[coordinate] {
                Some([step + 1, state])
            } else {
                None
            }
        }
    };
    match state {
        Some([step, state]) => (pilot.reach.states[step].get(state), Some([step, state])),
        None => (pilot.reach.post[step][coordinate].as_ref(), None),
    }
}

/// All the values of a coordinate, if they are few enough to be its levels.
fn exact(frame: &Frame, span: Option<&Span>, fixed: Option<usize>) -> Option<Vec<f64>> {
    let (span, most) = (span?, fixed.unwrap_or(MOST_EXACT[frame.levelled.len() - 1]));
    let [lo, hi] = span.ends.map(|end| end.round() as i64);
    let whole = || (span.whole && hi - lo < most as i64).then(|| (lo..=hi).map(|level| level as f64).collect());
    span.atoms.clone().filter(|atoms| atoms.len() <= most).or_else(whole)
}

fn count(frame: &Frame, fixed: Option<usize>, level: u32) -> usize {
    let (first, growth): (f64, f64) = [(8.0, 1.35), (6.0, 1.35), (5.0, 1.25)][frame.levelled.len() - 1];
    fixed.unwrap_or((first * growth.powi(level as i32)) as usize)
}

/// The most nodes that any step has at the first level of effort.
pub(super) fn most_nodes(frame: &Frame, pilot: &Pilot, fixed: Option<usize>) -> usize {
    let size = |step, coordinate| {
        exact(frame, reach(frame, pilot, step, coordinate).0, fixed)
            .map_or(count(frame, fixed, 0), |levels| levels.len())
    };
    (0..frame.steps).map(|step| frame.levelled.iter().map(|&at| size(step, at)).product()).max().unwrap_or(1)
}

/// Whether the levels of a step leave out some that can be reached.
pub(super) fn is_open(frame: &Frame, pilot: &Pilot, step: usize, fixed: Option<usize>) -> bool {
    frame.levelled.iter().any(|&coordinate| exact(frame, reach(frame, pilot, step, coordinate).0, fixed).is_none())
}

/// The levels of one step: a coordinate's own values if it has few, and otherwise a spread over the cloud.
pub(super) fn grid(
    frame: &Frame,
    pilot: &Pilot,
    clouds: &Clouds,
    step: usize,
    fixed: Option<usize>,
    level: u32,
) -> Grid {
    let points = clouds.points(frame, step);
    let axis = |&coordinate: &usize| {
        let (span, state) = reach(frame, pilot, step, coordinate);
        if let Some(levels) = exact(frame, span, fixed) {
            return Axis::new(levels, Order::Linear);
        }
        let mut seen: Vec<_> = points.row(coordinate).iter().copied().filter(|value| value.is_finite()).collect();
        seen.sort_unstable_by(f64::total_cmp);
        let (Some(&least), Some(&most)) = (seen.first(), seen.last()) else {
            return Axis::new(vec![0.0], Order::Linear);
        };
        let reachable = span.map(|span| span.ends).filter(|_| frame.problem().spec().controls_are_bounded());
        let allowed =
            state.map(|[step, state]| [frame.problem().state_ranges(step)[state], frame.stages.fence(step, state)]);
        let wanted = reachable
            .filter(|_| level == 0)
            .unwrap_or([least - MARGIN * (most - least), most + MARGIN * (most - least)]);
        let within = |ends: [f64; 2], [lo, hi]: [f64; 2]| ends.map(|end| end.max(lo).min(hi));
        let [lo, hi] = reachable.into_iter().chain(allowed.into_iter().flatten()).fold(wanted, within);

        // Even within the bulk of the cloud and ever sparser outside, as far levels would blur the near ones.
        let quantile = |tenths: usize| seen[(seen.len() - 1) * tenths / 10];
        let (middle, bulk) = (quantile(5).max(lo).min(hi), (quantile(9) - quantile(1)).max(1e-6 * (most - least)));
        let bulk = if bulk > 0.0 { bulk } else { hi - lo };
        let last = if hi - lo > 1e-10 * hi.abs() { count(frame, fixed, level) - 1 } else { 0 };
        let [start, end] = [lo, hi].map(|end| ((end - middle) / bulk).clamp(-MOST_BULKS, MOST_BULKS).asinh());
        let node = |index: usize| {
            let node = (middle + bulk * (start + (end - start) * index as f64 / last as f64).sinh()).max(lo).min(hi);
            if span.is_some_and(|span| span.whole) { node.round() } else { node }
        };
        Axis::new((0..=last).map(node).collect(), Order::Cubic)
    };
    Grid::new(frame.levelled.iter().map(axis).map(Arc::new).collect())
}
