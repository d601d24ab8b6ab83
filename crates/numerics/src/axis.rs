//! The nodes along one coordinate, and where points lie among them.

use serde::{Deserialize, Serialize};

use crate::tile::{TILE, Tile};

/// A point this close to a node, as a share of the cell, is on the node.
const SNAP: f64 = 1e-7;

/// How values between nodes are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// The value at the nearest node.
    Nearest,
    /// The chord of the cell.
    Linear,
    /// The cubic through four nodes, limited so that it does not ring at kinks and jumps.
    Cubic,
}

/// How [`Axis::weights`] go on past the ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beyond {
    /// Along the last chord, for at most one axis length.
    Line,
    /// Along the parabola through the last three nodes, if the axis is cubic.
    Parabola,
}

/// The nodes of a grid along one coordinate.
#[derive(Clone, Debug)]
pub struct Axis {
    nodes: Vec<f64>,
    order: Order,
    /// For each cell: its left end, its inverse width, and the places of its two outer taps in widths from that end.
    cells: Vec<[f64; 4]>,
    /// The cell at the start of each of many equal buckets, so that finding a cell takes a lookup and a short search.
    buckets: Vec<u32>,
    buckets_per_unit: f64,
    /// The halvings that search takes.
    halvings: u32,
}

impl PartialEq for Axis {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes && self.order == other.order
    }
}

/// The four nodes of a cell's cubic: its ends are the middle two. At an end of the axis, a further node from the
/// other side takes the place of the missing neighbour.
#[inline(always)]
pub(crate) fn taps(cell: u32, size: u32) -> [u32; 4] {
    let (before, after) = (cell.wrapping_sub(1), cell + 2);
    [if cell == 0 { 3 } else { before }, cell, cell + 1, if after == size { size.wrapping_sub(4) } else { after }]
}

impl Axis {
    /// An axis through `nodes`, which are sorted and cleared of repeats. With fewer than four it is at most linear.
    ///
    /// # Panics
    /// If there is no finite node.
    pub fn new(mut nodes: Vec<f64>, order: Order) -> Self {
        nodes.retain(|node| node.is_finite());
        nodes.sort_by(f64::total_cmp);
        nodes.dedup();
        assert!(!nodes.is_empty(), "an axis needs a node");
        let order = if order == Order::Cubic && nodes.len() < 4 { Order::Linear } else { order };
        let cell = |cell: usize| {
            let inverse_width = 1.0 / (nodes[cell + 1] - nodes[cell]);
            let [before, .., after] = taps(cell as u32, nodes.len() as u32);
            let place = |tap: u32| nodes.get(tap as usize).map_or(0.0, |node| (node - nodes[cell]) * inverse_width);
            [nodes[cell], inverse_width, place(before), place(after)]
        };
        let cells: Vec<_> = (0..nodes.len() - 1).map(cell).collect();
        let width = nodes[cells.len()] - nodes[0];
        let finest = cells.iter().map(|cell| cell[1]).fold(0.0, f64::max);
        let count = ((1.01 * width * finest) as usize + 1).min(8 * cells.len());
        let (buckets_per_unit, mut cell) = (count as f64 / width, 0);
        let first_cell = |bucket: usize| {
            while cell + 1 < cells.len() && (nodes[cell + 1] - nodes[0]) * buckets_per_unit < bucket as f64 {
                cell += 1;
            }
            cell as u32
        };
        let buckets: Vec<_> = (0..count + 2).map(first_cell).collect();
        let most = buckets.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
        Self { nodes, order, cells, buckets, buckets_per_unit, halvings: u32::BITS - most.leading_zeros() }
    }

    /// The nodes, increasing.
    #[inline]
    pub fn nodes(&self) -> &[f64] {
        &self.nodes
    }

    /// How values between the nodes are found.
    pub fn order(&self) -> Order {
        self.order
    }

    /// The number of nodes.
    #[inline]
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Finds up to a tile of points, on an axis of at least two nodes.
    #[inline(always)]
    pub(crate) fn locate(&self, points: &[f64], tile: &mut Tile) {
        let (count, last) = (points.len().min(TILE), self.cells.len() - 1);
        let (points, cells) = (&points[..count], &mut tile.cells[..count]);
        if last == 0 {
            cells.fill(0);
        } else {
            let (origin, top) = (self.nodes[0], (self.buckets.len() - 1) as f64);
            for (cell, x) in cells.iter_mut().zip(points) {
                *cell = whole_part(((x - origin) * self.buckets_per_unit).max(0.0).min(top));
            }
            cells.iter_mut().for_each(|cell| *cell = self.buckets[*cell as usize]);
            for half in (0..self.halvings).rev().map(|power| 1 << power) {
                for (cell, &x) in cells.iter_mut().zip(points) {
                    let further = (*cell + half).min(last as u32);
                    *cell = std::hint::select_unpredictable(x >= self.nodes[further as usize], further, *cell);
                }
            }
        }
        let found = &mut tile.scratch[..count];
        found.iter_mut().zip(&*cells).for_each(|(found, &cell)| *found = self.cells[cell as usize]);
        let snap = if self.order == Order::Nearest { f64::INFINITY } else { SNAP };
        let (mut between, mut outside) = (0u64, 0u64);
        for ((share, x), cell) in tile.shares[..count].iter_mut().zip(points).zip(&*found) {
            let exact = (x - cell[0]) * cell[1];
            let bend = exact * (exact - 1.0);
            let off_node = bend.abs() > snap;
            *share = if off_node { exact } else { f64::from(exact > 0.5) };
            between |= u64::from(off_node);
            outside |= u64::from(bend > snap);
        }
        (tile.count, tile.size, tile.outside) = (count, self.nodes.len() as u32, outside != 0);
        tile.order = if between == 0 { Order::Nearest } else { self.order };
        let length = self.nodes[last + 1] - self.nodes[0];
        tile.reaches = [length * self.cells[0][1], length * self.cells[last][1]];
        tile.weigh();
    }

    /// For each point, four nodes and their weights in the unlimited interpolant, which is linear in the values.
    pub fn weights(&self, points: &[f64], beyond: Beyond) -> Vec<[(u32, f64); 4]> {
        if self.cells.is_empty() {
            return vec![[(0, 1.0), (0, 0.0), (0, 0.0), (0, 0.0)]; points.len()];
        }
        let (mut tile, mut weights) = (Tile::EMPTY, Vec::with_capacity(points.len()));
        crate::vectorised(
            #[inline(always)]
            || {
                for points in points.chunks(TILE) {
                    self.locate(points, &mut tile);
                    weights.extend((0..points.len()).map(|lane| tile.linear_weights(lane, beyond)));
                }
            },
        );
        weights
    }
}

/// The whole part of a small number that is not negative. Unlike a cast, which saturates, this vectorises.
#[inline(always)]
fn whole_part(x: f64) -> u32 {
    const UNIT_SPACING: f64 = (1u64 << 52) as f64;
    (x.floor() + UNIT_SPACING).to_bits() as u32
}
