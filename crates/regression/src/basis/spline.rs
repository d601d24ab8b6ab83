//! A quadratic spline on quantiles, as smooth steps: the slope of each is a hat function on the knots.
//!
//! Unlike B-splines they need no search for a point's cell, so they vectorise; unlike truncated powers they are well
//! conditioned.

use retrograde_numerics::Distribution;
use serde::{Deserialize, Serialize};

use super::{Design, FAR, Row, clamped, finite};

/// At least this many points lie between knots, and beyond the outer ones, for each use of the spline.
const LEAST_POINTS: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Spline {
    /// The left end of each cell, its width and the inverse of that.
    cells: Vec<[f64; 3]>,
}

impl Spline {
    /// Knots are about even in the normal score of their rank, and a little denser in the middle.
    pub fn new(sample: &[f64], design: &Design) -> Option<Self> {
        let (knots, least) = (design.knots, LEAST_POINTS * (1 + design.companions));
        let mut sorted = if knots < 2 { Vec::new() } else { finite(sample) };
        let count = sorted.len();
        if count < 4 * least {
            return None;
        }
        sorted.sort_unstable_by(f64::total_cmp);
        let reach = Distribution::STANDARD_NORMAL.upper_quantile(least as f64 / count as f64);
        let (mut places, mut free): (Vec<f64>, _) = (Vec::new(), 0);
        for knot in 0..knots {
            let share = 2.0 * knot as f64 / (knots - 1) as f64 - 1.0;
            let chance = Distribution::STANDARD_NORMAL.cdf(reach * share * (0.7 + 0.3 * share * share));
            let rank = (chance * count as f64) as usize;
            let is_new = |last: &f64| sorted[rank] - last > 1e-9 * last.abs().max(f64::MIN_POSITIVE);
            if rank >= free && places.last().is_none_or(is_new) {
                places.push(sorted[rank]);
                free = rank + least;
            }
        }
        let cells: Vec<_> =
            places.windows(2).map(|ends| [ends[0], ends[1] - ends[0], 1.0 / (ends[1] - ends[0])]).collect();
        (!cells.is_empty()).then_some(Self { cells })
    }

    /// One step for each knot. With a constant they span the splines that are linear beyond the knots.
    pub fn size(&self) -> usize {
        self.cells.len() + 1
    }

    /// Each step is zero in the middle, so the huge coefficients of a steep tail need not cancel there.
    #[inline(always)]
    pub fn fill(&self, feature: &Row, steps: &mut [Row]) {
        let [start, width, per_width] = self.cells[0];
        let mut risen = Row::from_fn(|lane| clamped((feature.0[lane] - start) * per_width, -FAR, 0.0) * width);
        let mut width_before = 0.0;
        for (knot, (step, &[start, width, per_width])) in steps.iter_mut().zip(&self.cells).enumerate() {
            let share = Row::from_fn(|lane| clamped((feature.0[lane] - start) * per_width, 0.0, 1.0));
            let rising = Row::from_fn(|lane| 0.5 * width * share.0[lane] * share.0[lane]);
            let (scale, offset) = (2.0 / (width_before + width), f64::from(2 * knot < self.cells.len()));
            *step = Row::from_fn(|lane| scale * (risen.0[lane] + width * share.0[lane] - rising.0[lane]) - offset);
            (risen, width_before) = (rising, width);
        }
        let [start, _, per_width] = self.cells[self.cells.len() - 1];
        let beyond = Row::from_fn(|lane| clamped((feature.0[lane] - start) * per_width - 1.0, 0.0, FAR));
        steps[self.cells.len()] = Row::from_fn(|lane| 2.0 * (risen.0[lane] * per_width + beyond.0[lane]));
    }
}
