//! Interpolation along one axis for a tile of points, in loops that vectorise across the points.
//!
//! In a cell, the cubic is the chord plus `t (t - 1)` times a mix of two curvatures: the second divided differences
//! that take in the node before the cell and the node after it. Each is cut back to a multiple of the other, so the
//! cubic is untouched where the function is smooth and falls back to the chord beside a kink or a jump.

use crate::axis::{Beyond, Order, taps};

/// Values below `-WALL` mark places to stay out of. They are interpolated linearly and bend no neighbouring cell.
pub const WALL: f64 = 1e150;

/// The number of points that are interpolated together.
pub(crate) const TILE: usize = 64;

/// How far a cell's two curvatures may differ before they are cut back.
const CURVATURE_RATIO: f64 = 3.0;

pub(crate) type Lanes<T = f64> = [T; TILE];

/// Where some points lie on one axis.
pub(crate) struct Tile {
    pub count: usize,
    /// The number of nodes on the axis.
    pub size: u32,
    /// The order that these points need: nearest if all are on nodes.
    pub order: Order,
    pub outside: bool,
    /// How many widths of the first and of the last cell make up the axis.
    pub reaches: [f64; 2],
    pub cells: Lanes<u32>,
    /// Each point's place in its cell, from 0 to 1 unless it is beyond the ends.
    pub shares: Lanes,
    /// Each point's cell as the axis stores it.
    pub scratch: Lanes<[f64; 4]>,
    /// For each of the two curvatures, its weights on the rise to the outer tap and on the rise across the cell.
    curvatures: [[Lanes; 2]; 2],
    mixes: Lanes,
}

// Unlike `f64::min` and `f64::max`, these are one instruction each.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn limited(curvature: f64, other: f64) -> f64 {
    let bound = CURVATURE_RATIO * other;
    lesser(greater(curvature, lesser(bound, 0.0)), greater(bound, 0.0))
}

impl Tile {
    pub const EMPTY: Self = Self {
        count: 0,
        size: 0,
        order: Order::Nearest,
        outside: false,
        reaches: [0.0; 2],
        cells: [0; TILE],
        shares: [0.0; TILE],
        scratch: [[0.0; 4]; TILE],
        curvatures: [[[0.0; TILE]; 2]; 2],
        mixes: [0.0; TILE],
    };

    #[inline(always)]
    pub fn lanes(&self) -> std::ops::Range<usize> {
        0..self.count.min(TILE)
    }

    /// Works out what the cubic needs, once the cells and shares are known.
    #[inline(always)]
    pub fn weigh(&mut self) {
        if self.order != Order::Cubic {
            return;
        }
        for lane in self.lanes() {
            let [_, _, before, after] = self.scratch[lane];
            let (first, second, span) = (before * (before - 1.0), after * (after - 1.0), after - before);
            let inverse = 1.0 / (first * second * span);
            let (first, second, span) = (inverse * second * span, inverse * first * span, inverse * first * second);
            (self.curvatures[0][0][lane], self.curvatures[0][1][lane]) = (first, first * before);
            (self.curvatures[1][0][lane], self.curvatures[1][1][lane]) = (second, second * after);
            self.mixes[lane] = (self.shares[lane] - before) * span;
        }
    }

    /// The node of a lane that is on one.
    #[inline(always)]
    pub fn node(&self, lane: usize) -> u32 {
        self.cells[lane] + u32::from(self.shares[lane] > 0.5)
    }

    /// Combines the values at each lane's four taps; a linear tile ignores the outer two.
    #[inline(always)]
    pub fn blend(&self, values: impl Fn(usize) -> [f64; 4], out: &mut Lanes) {
        match (self.order == Order::Cubic, self.outside) {
            (true, false) => self.blend_as::<true, false>(values, out),
            (true, true) => self.blend_as::<true, true>(values, out),
            (false, _) => self.blend_as::<false, true>(values, out),
        }
    }

    /// Beyond the ends the result errs low, so that a maximiser is not lured off the grid: it bends only downward, and
    /// stops rising one axis length away.
    #[inline(always)]
    fn blend_as<const CUBIC: bool, const OUTSIDE: bool>(&self, values: impl Fn(usize) -> [f64; 4], out: &mut Lanes) {
        let [first, second] = &self.curvatures;
        for lane in self.lanes() {
            let ([before, left, right, after], share) = (values(lane), self.shares[lane]);
            let a = first[0][lane] * (before - left) - first[1][lane] * (right - left);
            let b = second[0][lane] * (after - left) - second[1][lane] * (right - left);
            let open = CUBIC && lesser(lesser(before, left), lesser(right, after)) > -WALL;
            let (a, b) = if open { (limited(a, b), limited(b, a)) } else { (0.0, 0.0) };
            let (chord, bend) = ((1.0 - share) * left + share * right, share * (share - 1.0));
            out[lane] = if CUBIC { chord + bend * (a + (b - a) * self.mixes[lane]) } else { chord };
            if OUTSIDE {
                let (edge, inner, distance, reach, curvature) = if share < 0.0 {
                    (left, right, -share, self.reaches[0], b)
                } else {
                    (right, left, share - 1.0, self.reaches[1], a)
                };
                let slope = if lesser(edge, inner) > -WALL { edge - inner } else { 0.0 };
                let line = edge + lesser(slope * distance, slope * lesser(distance, reach));
                let beyond = greater(line + bend * lesser(curvature, 0.0), lesser(edge, -0.5 * WALL));
                out[lane] = if bend > 0.0 { beyond } else { out[lane] };
            }
        }
    }

    #[inline(always)]
    pub fn linear_weights(&self, lane: usize, beyond: Beyond) -> [(u32, f64); 4] {
        let (cell, mut share) = (self.cells[lane], self.shares[lane]);
        if beyond == Beyond::Line {
            share = share.clamp(-self.reaches[0], 1.0 + self.reaches[1]);
        }
        let bend = share * (share - 1.0);
        if self.order != Order::Cubic || (bend >= 0.0 && beyond == Beyond::Line) {
            return [(cell, 0.0), (cell, 1.0 - share), (cell + 1, share), (cell, 0.0)];
        }
        let ([first, second], nodes) = (&self.curvatures, taps(cell, self.size));
        let mix = if bend > 0.0 { f64::from(share < 0.0) } else { self.mixes[lane] };
        let (a, b) = (bend * (1.0 - mix), bend * mix);
        let (before, after) = (a * first[0][lane], b * second[0][lane]);
        let right = share - a * first[1][lane] - b * second[1][lane];
        [(nodes[0], before), (cell, 1.0 - before - right - after), (cell + 1, right), (nodes[3], after)]
    }
}
