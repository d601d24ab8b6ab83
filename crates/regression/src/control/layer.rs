//! One step's fitted reward: a regression for each inventory level, and interpolation between the levels.

use retrograde_core_types::Block;
use retrograde_core_types::score::{DEAD_END, is_trouble};
use retrograde_numerics::Grid;
use serde::{Deserialize, Serialize};

use crate::Fitted;

pub(super) const ANY: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The points behind an extrapolation are this share of an axis apart.
const STRIDE: f64 = 0.1;

/// The scale on which rewards are fitted and interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Link {
    Identity,
    /// The logarithm of rewards that all have this sign. Utilities span many orders of magnitude, and a control
    /// hangs on their relative changes; on this scale they are close to polynomials.
    Logarithm(f64),
}

pub(super) struct Layer {
    pub grid: Grid,
    /// Whether admissible controls may lead beyond the grid.
    pub is_open: bool,
    /// A target for each node of the grid.
    pub fitted: Fitted,
    pub link: Link,
    /// The nodes from which there is no admissible way to the end.
    pub blocked: Vec<usize>,
    /// Fitted numbers are kept within these ends.
    pub ends: [f64; 2],
}

/// The runs of neighbouring lanes that are alike.
pub(super) struct Runs {
    pub firsts: Vec<usize>,
    of_lane: Vec<u32>,
}

impl Runs {
    pub fn of(points: &Block) -> Self {
        let mut is_new = vec![false; points.lanes()];
        for row in (0..points.rows()).map(|row| points.row(row)) {
            is_new.iter_mut().skip(1).zip(row.windows(2)).for_each(|(is_new, pair)| *is_new |= pair[0] != pair[1]);
        }
        let firsts: Vec<_> = (0..points.lanes()).filter(|&lane| lane == 0 || is_new[lane]).collect();
        let count = |run: &mut u32, &is_new: &bool| {
            *run += u32::from(is_new);
            Some(*run)
        };
        Self { firsts, of_lane: is_new.iter().scan(0, count).collect() }
    }
}

/// A layer at every level, for some values of the features.
pub(super) struct Table<'a> {
    pub layer: &'a Layer,
    pub runs: Runs,
    /// A row for each run, with an entry for each level.
    pub numbers: Block,
}

impl Layer {
    /// A row for each point, with an entry for each level, on the scale of the link.
    pub fn numbers(&self, features: &Block) -> Block {
        let mut numbers = self.fitted.by_point(features);
        if self.ends != ANY {
            numbers.as_mut_slice().iter_mut().for_each(|number| *number = number.max(self.ends[0]).min(self.ends[1]));
        }
        for point in 0..numbers.rows() {
            self.blocked.iter().for_each(|&node| numbers.row_mut(point)[node] = DEAD_END);
        }
        numbers
    }

    pub fn table(&self, features: &Block) -> Table<'_> {
        let runs = Runs::of(features);
        Table { layer: self, numbers: self.numbers(&features.gather(&runs.firsts)), runs }
    }

    /// One row: the score at each pair of features and levels.
    pub fn at(&self, features: &Block, levels: &Block) -> Block {
        self.table(features).read(features.lanes(), |lane| lane, levels.as_slice())
    }
}

impl Table<'_> {
    /// One row: the scores at `count` points, each with the features of some `lane`. `levels` has a row for each axis.
    pub fn read(&self, count: usize, lane: impl Fn(usize) -> usize, levels: &[f64]) -> Block {
        let mut scores = self.interpolate(count, &lane, levels);
        if self.layer.is_open {
            self.extrapolate(&lane, levels, scores.row_mut(0));
        }
        if let Link::Logarithm(sign) = self.layer.link {
            let mut sizes = scores.clone();
            retrograde_expr::simd::exp_in_place(sizes.as_mut_slice());
            for (score, size) in scores.as_mut_slice().iter_mut().zip(sizes.as_slice()) {
                *score = if is_trouble(*score) { *score } else { sign * size };
            }
        }
        scores
    }

    fn interpolate(&self, count: usize, lane: impl Fn(usize) -> usize, levels: &[f64]) -> Block {
        let (mut numbers, nodes) = (Block::scratch(1, count), self.numbers.lanes() as u32);
        let start = |point| self.runs.of_lane[lane(point)] * nodes;
        self.layer.grid.interpolate_from(self.numbers.as_slice(), start, levels, numbers.row_mut(0));
        numbers
    }

    /// Beyond the levels, goes on along the line or the parabola through three points inside, whichever pays less.
    /// Any kinder guess would draw the search out there.
    fn extrapolate(&self, lane: impl Fn(usize) -> usize, levels: &[f64], numbers: &mut [f64]) {
        let ends: Vec<_> =
            self.layer.grid.axes().iter().map(|axis| [axis.nodes()[0], axis.nodes()[axis.size() - 1]]).collect();
        // How far out each point is, in strides.
        let mut reaches = Block::filled(1, numbers.len(), 0.0);
        for (&[lo, hi], levels) in ends.iter().zip(levels.chunks(numbers.len())).filter(|([lo, hi], _)| lo < hi) {
            let per_stride = 1.0 / (STRIDE * (hi - lo));
            for (reach, level) in reaches.row_mut(0).iter_mut().zip(levels) {
                *reach = reach.max((lo - level).max(level - hi) * per_stride);
            }
        }
        let outside: Vec<_> = (0..numbers.len()).filter(|&point| reaches.row(0)[point] > 1e-6).collect();
        if outside.is_empty() {
            return;
        }
        let [edge, near, far] = [0.0, 1.0, 2.0].map(|strides| {
            let mut inside = Block::scratch(ends.len(), outside.len());
            for (axis, (&[lo, hi], levels)) in ends.iter().zip(levels.chunks(numbers.len())).enumerate() {
                for (inside, &point) in inside.row_mut(axis).iter_mut().zip(&outside) {
                    let nearest = levels[point].max(lo).min(hi);
                    *inside = nearest - strides * (levels[point] - nearest) / reaches.row(0)[point];
                }
            }
            self.interpolate(outside.len(), |index| lane(outside[index]), inside.as_slice())
        });
        let better = if let Link::Logarithm(sign) = self.layer.link { sign } else { 1.0 };
        for (index, &point) in outside.iter().enumerate() {
            let ([edge, near, far], reach) =
                ([&edge, &near, &far].map(|numbers| numbers.row(0)[index]), reaches.row(0)[point]);
            if ![edge, near, far].into_iter().any(is_trouble) {
                let bend = better * (better * (edge - 2.0 * near + far)).min(0.0);
                numbers[point] = edge + reach * (edge - near) + 0.5 * reach * (reach + 1.0) * bend;
            }
        }
    }
}
