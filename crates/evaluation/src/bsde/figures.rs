//! What is measured on a block of paths.
//!
//! The same noise drives a fine walk, one of half as many steps and one of a quarter. The noise that long steps add to
//! the middle total is uncorrelated with what they add to the extrapolated one, so the product of the two shows the
//! error of the field alone. Late on, each path forks: the product across its branches shows the error before the fork.

use super::walk::Walk;
use crate::moments::Moments;

/// The field's error is measured at this many times.
pub(super) const CHECKPOINTS: usize = 8;

/// Paths fork at this checkpoint.
pub(super) const FORK: usize = 6;

#[derive(Clone, Copy)]
pub(super) enum Figure {
    /// Twice the fine total less the middle one, in which the first-order error cancels.
    Extrapolated,
    /// The fine total less the middle one.
    LastChange,
    /// The middle total less the coarse one.
    FirstChange,
    /// How far the extrapolation moved from the one of the two longer steps.
    Revision,
    /// The last change without the variate for curvature.
    BentChange,
    /// The total without any variate.
    Payoff,
    /// The square of the extrapolated total's deviation.
    Square,
    /// The variance that the field's `z` leaves.
    Misfit,
    /// The part of that from before the fork.
    EarlyMisfit,
    /// The part of the last change's variance from before the fork.
    EarlyNoise,
    /// A bound on the square of the error in `y`, with one such figure for each checkpoint.
    Surprise,
}

pub(super) type Figures = [Moments; Figure::Surprise as usize + CHECKPOINTS];

/// The fine, middle and coarse walks.
pub(super) type Walks<'a> = [Walk<'a>; 3];

pub(super) fn measure(branches: &[Walks; 2]) -> Figures {
    let lanes = branches[0][0].totals.len();
    let of = |figure: &dyn Fn(usize) -> f64| Moments::of(&(0..lanes).map(figure).collect::<Vec<_>>());
    let both = |figure: &dyn Fn(&Walks, usize) -> f64| {
        of(&|lane| 0.5 * (figure(&branches[0], lane) + figure(&branches[1], lane)))
    };
    let last_change = |[fine, middle, _]: &Walks, lane: usize| fine.totals[lane] - middle.totals[lane];
    let first_change = |[_, middle, coarse]: &Walks, lane: usize| middle.totals[lane] - coarse.totals[lane];
    let extrapolated = |walks: &Walks, lane: usize| walks[0].totals[lane] + last_change(walks, lane);
    let (value, change) = (both(&extrapolated), both(&last_change));
    let [left, right] = branches;
    let misfit = |one: &Walks, other: &Walks, lane: usize| {
        (extrapolated(one, lane) - value.mean) * (other[1].totals[lane] - value.mean + 2.0 * change.mean)
    };
    let own = [
        value,
        change,
        both(&first_change),
        both(&|walks, lane| 2.0 * last_change(walks, lane) - first_change(walks, lane)),
        both(&|walks, lane| last_change(walks, lane) + walks[0].unbent[lane] - walks[1].unbent[lane]),
        of(&|lane| left[0].totals[lane] + left[0].hedged[lane] + left[0].unbent[lane]),
        of(&|lane| (0.5 * (extrapolated(left, lane) + extrapolated(right, lane)) - value.mean).powi(2)),
        both(&|walks, lane| misfit(walks, walks, lane)),
        of(&|lane| 0.5 * (misfit(left, right, lane) + misfit(right, left, lane))),
        of(&|lane| (last_change(left, lane) - change.mean) * (last_change(right, lane) - change.mean)),
    ];
    let surprise = |checkpoint: usize| {
        let other = if checkpoint <= FORK { right } else { left };
        of(&|lane| {
            let at = |walk: &Walk| walk.checkpoints[checkpoint].surprise(lane, walk.totals[lane]);
            (2.0 * at(&left[0]) - at(&left[1])) * at(&other[1])
        })
    };
    std::array::from_fn(|index| own.get(index).copied().unwrap_or_else(|| surprise(index - own.len())))
}
