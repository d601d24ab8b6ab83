//! Points whose every coordinate is one of a few knots, and the projection of any state on them.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::Block;

/// The most rows of the state that can have more than one knot.
pub const MOST_AXES: usize = 16;

/// A point: the number of its knot on each axis, a byte each, with the first axis in the highest.
pub type Cell = u128;

/// A set of points.
pub type Cells = HashSet<Cell, FxBuildHasher>;

fn shift(axis: usize) -> usize {
    8 * (MOST_AXES - 1 - axis)
}

/// For each row of the state after the time, from 1 to 256 values in increasing order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Knots(pub Vec<Vec<f64>>);

impl Knots {
    /// The rows that have more than one knot, with their knots.
    fn axes(&self) -> impl Iterator<Item = (usize, &[f64])> {
        (1..).zip(self.0.iter().map(Vec::as_slice)).filter(|(_, knots)| knots.len() > 1)
    }

    /// Whether they are as the type says, on no more than [`MOST_AXES`].
    pub fn are_valid(&self) -> bool {
        let is_valid = |knots: &Vec<f64>| (1..=256).contains(&knots.len()) && knots.is_sorted_by(|a, b| a < b);
        self.0.iter().all(is_valid) && self.axes().count() <= MOST_AXES
    }

    /// The states of `cells` at `time`.
    pub fn states(&self, cells: impl ExactSizeIterator<Item = Cell>, time: f64) -> Block {
        let first: Vec<_> = [time].into_iter().chain(self.0.iter().map(|knots| knots[0])).collect();
        let mut states = Block::repeated(&first, cells.len());
        for (lane, cell) in cells.enumerate() {
            for (axis, (row, knots)) in self.axes().enumerate() {
                states.row_mut(row)[lane] = knots[usize::from((cell >> shift(axis)) as u8)];
            }
        }
        states
    }

    /// Visits the corners of the simplex around a state (Kuhn's triangulation), with weights whose mean is the state.
    ///
    /// Rows that share their knots keep their order at every corner.
    #[inline]
    pub fn corners(&self, states: &Block, lane: usize, mut visit: impl FnMut(Cell, f64)) {
        let (mut cell, mut between, mut count) = (0, [(0.0, 0); MOST_AXES], 0);
        for (axis, (row, knots)) in self.axes().enumerate() {
            let x = states.row(row)[lane];
            // Whole numbers often run from the first knot without a gap.
            let guess = (x - knots[0]) as usize;
            let below = match knots.get(guess) {
                Some(&knot) if knot == x => guess,
                _ => knots.iter().skip(1).take_while(|&&knot| knot <= x).count(),
            };
            cell |= (below as Cell) << shift(axis);
            if x > knots[below] && below + 1 < knots.len() {
                between[count] = ((x - knots[below]) / (knots[below + 1] - knots[below]), axis);
                count += 1;
            }
        }
        between[..count].sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut last = 1.0;
        for &(share, axis) in &between[..count] {
            if share < last {
                visit(cell, last - share);
            }
            (cell, last) = (cell + (1 << shift(axis)), share);
        }
        visit(cell, last);
    }

    /// The point of a state that lies on the knots.
    pub fn cell(&self, states: &Block, lane: usize) -> Cell {
        let mut found = 0;
        self.corners(states, lane, |cell, _| found = cell);
        found
    }
}

/// Some of the points that knots allow.
#[derive(Debug, Serialize, Deserialize)]
pub struct Lattice {
    knots: Knots,
    /// In increasing order, which makes them a tree with a level for each axis. Each is in two halves, as file formats
    /// have no wider numbers.
    cells: Vec<[u64; 2]>,
    #[serde(skip)]
    index: OnceLock<HashMap<Cell, u32, FxBuildHasher>>,
}

fn joined(&[high, low]: &[u64; 2]) -> Cell {
    Cell::from(high) << 64 | Cell::from(low)
}

impl Lattice {
    /// The lattice of `cells`, of which there must be at least one.
    pub fn new(knots: Knots, cells: Cells) -> Self {
        let mut cells: Vec<_> = cells.into_iter().map(|cell| [(cell >> 64) as u64, cell as u64]).collect();
        cells.sort_unstable();
        Self { knots, cells, index: OnceLock::new() }
    }

    /// Its knots.
    pub fn knots(&self) -> &Knots {
        &self.knots
    }

    /// The number of its points.
    pub fn points(&self) -> usize {
        self.cells.len()
    }

    /// Its points, in order.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell> {
        self.cells.iter().map(joined)
    }

    /// Whether it is well formed, as one read from a file may not be.
    pub(super) fn is_valid(&self) -> bool {
        self.knots.are_valid() && !self.cells.is_empty() && self.cells.is_sorted()
    }

    /// Visits the points that stand for a state, with weights that sum to one: the corners around it, or the nearest
    /// point to each that is not in the lattice.
    #[inline]
    pub fn project(&self, states: &Block, lane: usize, mut visit: impl FnMut(usize, f64)) {
        let index = self.index.get_or_init(|| self.cells().zip(0..).collect());
        self.knots.corners(states, lane, |cell, weight| {
            visit(index.get(&cell).map_or_else(|| self.nearest(cell), |&point| point as usize), weight);
        });
    }

    /// An approximate nearest neighbour: on each axis in turn, the nearest knot among the points that are left.
    fn nearest(&self, cell: Cell) -> usize {
        let (mut first, mut left) = (0, &self.cells[..]);
        for axis in 0..MOST_AXES {
            if left.len() == 1 {
                break;
            }
            let knot = |point: &[u64; 2]| (joined(point) >> shift(axis)) as u8;
            let wanted = (cell >> shift(axis)) as u8;
            let above = left.partition_point(|point| knot(point) < wanted);
            let sides = left[above.saturating_sub(1)..].iter().take(2).map(knot);
            let chosen = sides.min_by_key(|own| own.abs_diff(wanted)).unwrap_or(wanted);
            let start = if chosen < wanted { left.partition_point(|point| knot(point) < chosen) } else { above };
            let len = left[start..].partition_point(|point| knot(point) == chosen);
            (first, left) = (first + start, &left[start..start + len]);
        }
        first
    }
}
