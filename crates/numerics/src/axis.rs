//! Interpolation along one coordinate.

/// Values below `-WALL` mark places to stay out of. They are interpolated linearly and bend no neighbouring cell.
pub const WALL: f64 = 1e150;

/// A point this close to a node, as a share of the cell, is on the node.
const SNAP: f64 = 1e-7;

/// How far a cell's two curvatures may differ before they are taken for a kink and cut back.
const CURVATURE_RATIO: f64 = 3.0;

/// How values between nodes are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The value at the nearest node.
    Nearest,
    /// The chord of the cell.
    Linear,
    /// The cubic through four nodes, limited so that it does not ring at kinks and jumps.
    Cubic,
}

/// The nodes of a grid along one coordinate.
#[derive(Clone, Debug)]
pub struct Axis {
    nodes: Vec<f64>,
    order: Order,
    cells: Vec<Cell>,
    /// The cell at the start of each of many equal buckets, so that finding a cell is one lookup.
    buckets: Vec<u32>,
    buckets_per_unit: f64,
}

#[derive(Clone, Debug)]
struct Cell {
    left: f64,
    right: f64,
    inverse_width: f64,
    /// The four nodes that the cell's cubic goes through; repeated on an axis of fewer.
    taps: [usize; 4],
    /// Which of the taps is the cell's left end.
    position: usize,
    /// Weights of the second divided differences on the first three taps and on the last three.
    curvatures: [f64; 6],
    /// The cubic's curvature is the left one at `pivot` and moves to the right one at this rate.
    pivot: f64,
    rate: f64,
}

/// Where a point lies on an axis.
#[derive(Clone, Copy, Debug)]
pub enum Location<'a> {
    /// On the node with this index.
    Node(usize),
    /// Between nodes or beyond the ends.
    Between(Stencil<'a>),
}

/// How to combine the values at four nodes into the value at a point.
#[derive(Clone, Copy, Debug)]
pub struct Stencil<'a> {
    cell: &'a Cell,
    /// The point's place in the cell, from 0 to 1 unless it is beyond the ends.
    share: f64,
    bends: [f64; 2],
    /// How many cell widths beyond an end a value may go on rising.
    reach: f64,
}

impl PartialEq for Axis {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes && self.order == other.order
    }
}

impl Axis {
    /// An axis through `nodes`, which are sorted and cleared of repeats.
    ///
    /// # Panics
    /// If there is no finite node.
    pub fn new(mut nodes: Vec<f64>, order: Order) -> Self {
        nodes.retain(|node| node.is_finite());
        nodes.sort_by(f64::total_cmp);
        nodes.dedup();
        assert!(!nodes.is_empty(), "an axis needs a node");
        let cells: Vec<_> = (0..nodes.len() - 1).map(|index| Cell::new(&nodes, index, order)).collect();
        let count = 4 * cells.len();
        let buckets_per_unit = count as f64 / (nodes[cells.len()] - nodes[0]);
        let mut cell = 0;
        let buckets = (0..count + 2)
            .map(|bucket| {
                while cell + 1 < cells.len() && (cells[cell].right - nodes[0]) * buckets_per_unit < bucket as f64 {
                    cell += 1;
                }
                cell as u32
            })
            .collect();
        Self { nodes, order, cells, buckets, buckets_per_unit }
    }

    /// The nodes, increasing.
    pub fn nodes(&self) -> &[f64] {
        &self.nodes
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Finds `x` on the axis.
    #[inline(always)]
    pub fn locate(&self, x: f64) -> Location<'_> {
        if self.cells.is_empty() {
            return Location::Node(0);
        }
        let bucket = (((x - self.nodes[0]) * self.buckets_per_unit) as u32 as usize).min(self.buckets.len() - 2);
        let (first, last) = (self.buckets[bucket] as usize, self.buckets[bucket + 1] as usize);
        let index = if last - first <= 1 {
            first + (usize::from(x >= self.nodes[first + 1]) & (last - first))
        } else {
            first + self.nodes[first + 1..=last].partition_point(|&node| node <= x)
        };
        let cell = &self.cells[index];
        let share = (x - cell.left) * cell.inverse_width;
        if (share * (1.0 - share)).abs() < SNAP || self.order == Order::Nearest {
            return Location::Node(index + usize::from(share > 0.5));
        }
        let bend = (x - cell.left) * (x - cell.right);
        let rightward = (x - cell.pivot) * cell.rate;
        if bend < 0.0 {
            let bends = [bend * (1.0 - rightward), bend * rightward];
            return Location::Between(Stencil { cell, share, bends, reach: 0.0 });
        }
        let bends = if share < 0.0 { [bend, 0.0] } else { [0.0, bend] };
        let reach = (self.nodes[self.cells.len()] - self.nodes[0]) * cell.inverse_width;
        Location::Between(Stencil { cell, share, bends, reach })
    }
}

impl Cell {
    fn new(nodes: &[f64], index: usize, order: Order) -> Self {
        let (left, right) = (nodes[index], nodes[index + 1]);
        let taps = [index, index + 1, index + 1, index + 1];
        let inverse_width = 1.0 / (right - left);
        let chord = Self { left, right, inverse_width, taps, position: 0, curvatures: [0.0; 6], pivot: 0.0, rate: 0.0 };
        if order != Order::Cubic || nodes.len() < 4 {
            return chord;
        }
        let start = index.saturating_sub(1).min(nodes.len() - 4);
        let x = &nodes[start..start + 4];
        let weight = |at: usize, b: usize, c: usize| 1.0 / ((x[at] - x[b]) * (x[at] - x[c]));
        let curvatures =
            [weight(0, 1, 2), weight(1, 0, 2), weight(2, 0, 1), weight(1, 2, 3), weight(2, 1, 3), weight(3, 1, 2)];
        let position = index - start;
        let pivot = [x[2], x[0], x[1] - (x[3] - x[0])][position];
        let taps = std::array::from_fn(|tap| start + tap);
        Self { taps, position, curvatures, pivot, rate: 1.0 / (x[3] - x[0]), ..chord }
    }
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

impl Stencil<'_> {
    /// Fills the slots of an array that are not in use.
    pub(crate) const UNUSED: Stencil<'static> = Stencil {
        cell: &Cell {
            left: 0.0,
            right: 0.0,
            inverse_width: 0.0,
            taps: [0; 4],
            position: 0,
            curvatures: [0.0; 6],
            pivot: 0.0,
            rate: 0.0,
        },
        share: 0.0,
        bends: [0.0; 2],
        reach: 0.0,
    };

    /// The indices of the four nodes.
    #[inline(always)]
    pub fn taps(&self) -> [usize; 4] {
        self.cell.taps
    }

    /// Combines the values at the taps, for `W` functions at once.
    ///
    /// Beyond the ends the result errs low, so that a maximiser is not lured off the grid: it bends only downward,
    /// and stops rising one axis length away.
    #[inline(always)]
    pub fn blend<const W: usize>(&self, values: &[[f64; W]; 4]) -> [f64; W] {
        let c = &self.cell.curvatures;
        let (left, right) = (&values[self.cell.position & 3], &values[(self.cell.position + 1) & 3]);
        let (mut first, mut second, mut result) = ([0.0; W], [0.0; W], [0.0; W]);
        for i in 0..W {
            let a = c[0] * values[0][i] + c[1] * values[1][i] + c[2] * values[2][i];
            let b = c[3] * values[1][i] + c[4] * values[2][i] + c[5] * values[3][i];
            let open = lesser(lesser(values[0][i], values[1][i]), lesser(values[2][i], values[3][i])) > -WALL;
            first[i] = if open { limited(a, b) } else { 0.0 };
            second[i] = if open { limited(b, a) } else { 0.0 };
        }
        if self.reach == 0.0 {
            for i in 0..W {
                let chord = (1.0 - self.share) * left[i] + self.share * right[i];
                result[i] = chord + self.bends[0] * first[i] + self.bends[1] * second[i];
            }
            return result;
        }
        let (edge, inner, distance) = self.outward(left, right);
        for i in 0..W {
            let slope = if lesser(edge[i], inner[i]) > -WALL { edge[i] - inner[i] } else { 0.0 };
            let line = edge[i] + lesser(slope * distance, slope * lesser(distance, self.reach));
            let bend = self.bends[0] * lesser(first[i], 0.0) + self.bends[1] * lesser(second[i], 0.0);
            result[i] = if edge[i] > -WALL { greater(line + bend, -0.5 * WALL) } else { edge[i] };
        }
        result
    }

    /// The cell's outer end, its inner end, and how many widths past the outer one the point is.
    #[inline(always)]
    fn outward<T>(&self, left: T, right: T) -> (T, T, f64) {
        if self.share < 0.0 { (left, right, -self.share) } else { (right, left, self.share - 1.0) }
    }

    /// The weights on the taps of the unlimited interpolant, which is linear in the values. It goes on as a line
    /// beyond the ends, for at most one axis length.
    pub fn weights(&self) -> [f64; 4] {
        let (mut weights, c) = ([0.0; 4], &self.cell.curvatures);
        let share = self.share.clamp(-self.reach, 1.0 + self.reach);
        weights[self.cell.position] = 1.0 - share;
        weights[self.cell.position + 1] = share;
        if self.reach == 0.0 {
            for tap in 0..3 {
                weights[tap] += self.bends[0] * c[tap];
                weights[tap + 1] += self.bends[1] * c[3 + tap];
            }
        }
        weights
    }
}
