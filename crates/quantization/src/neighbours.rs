//! Exact nearest neighbours: a k-d tree in up to 8 dimensions, and a scan above that, where a tree prunes little.

use std::fmt;

use kd_tree::{KdPoint, KdTree};
use ndarray::ArrayView2;

/// Finds the points nearest to a query in Euclidean distance.
///
/// Ties are broken the same way on every run. A query should have one coordinate for each column of the points:
/// missing ones count as 0 and extra ones are ignored.
pub struct NeighbourIndex {
    search: Box<dyn Search>,
    len: usize,
    dimension: usize,
}

impl NeighbourIndex {
    /// Indexes a copy of `points`, a row a point.
    pub fn new(points: ArrayView2<f64>) -> Self {
        macro_rules! by_dimension {
            ($($dimension:literal)*) => {
                match points.ncols() {
                    $($dimension => Box::new(Tree::<$dimension>::new(points)) as Box<dyn Search>,)*
                    _ => Box::new(Scan::new(points)),
                }
            };
        }
        Self { search: by_dimension!(1 2 3 4 5 6 7 8), len: points.nrows(), dimension: points.ncols() }
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of coordinates of a point.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The row of the nearest point, or 0 if there are no points.
    pub fn nearest(&self, query: &[f64]) -> usize {
        self.search.nearest(query)
    }

    /// Replaces `out` by the rows and squared distances of the `k` nearest points, nearest first.
    /// Gives all the points if there are fewer than `k`.
    pub fn nearest_k(&self, query: &[f64], k: usize, out: &mut Vec<(usize, f64)>) {
        out.clear();
        if k > 0 {
            self.search.nearest_k(query, &mut Shortlist { found: out, k });
        }
    }
}

impl fmt::Debug for NeighbourIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NeighbourIndex").field("len", &self.len).field("dimension", &self.dimension).finish()
    }
}

trait Search: Send + Sync {
    fn nearest(&self, query: &[f64]) -> usize;
    fn nearest_k(&self, query: &[f64], shortlist: &mut Shortlist);
}

/// The best `k` points so far, nearest first.
struct Shortlist<'a> {
    found: &'a mut Vec<(usize, f64)>,
    k: usize,
}

impl Shortlist<'_> {
    fn admits(&self, squared_distance: f64) -> bool {
        self.found.get(self.k - 1).is_none_or(|&(_, worst)| squared_distance < worst)
    }

    fn offer(&mut self, row: usize, squared_distance: f64) {
        if self.admits(squared_distance) {
            self.found.truncate(self.k - 1);
            let place = self.found.partition_point(|&(_, other)| other <= squared_distance);
            self.found.insert(place, (row, squared_distance));
        }
    }
}

pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

fn coordinate(query: &[f64], axis: usize) -> f64 {
    query.get(axis).copied().unwrap_or(0.0)
}

struct Tree<const N: usize>(KdTree<([f64; N], usize)>)
where
    [f64; N]: KdPoint<Scalar = f64>;

impl<const N: usize> Tree<N>
where
    [f64; N]: KdPoint<Scalar = f64>,
{
    fn new(points: ArrayView2<f64>) -> Self {
        let items = (0..points.nrows()).map(|row| (std::array::from_fn(|axis| points[[row, axis]]), row)).collect();
        Self(KdTree::<([f64; N], usize)>::build_by(items, |a, b, axis| a.0[axis].total_cmp(&b.0[axis])))
    }

    /// Walks the tree's layout: the median in the middle, and the axes in turn.
    ///
    /// `KdTree::nearests` is not used because it allocates, and prunes on a tie before it has `k` points,
    /// which loses neighbours on a line or a lattice.
    fn descend(items: &[([f64; N], usize)], axis: usize, query: &[f64; N], shortlist: &mut Shortlist) {
        let (left, rest) = items.split_at(items.len() / 2);
        let Some(((point, row), right)) = rest.split_first() else { return };
        let offset = query[axis] - point[axis];
        let (near, far) = if offset < 0.0 { (left, right) } else { (right, left) };
        Self::descend(near, (axis + 1) % N, query, shortlist);
        if shortlist.admits(offset * offset) {
            shortlist.offer(*row, squared_distance(point, query));
            Self::descend(far, (axis + 1) % N, query, shortlist);
        }
    }
}

impl<const N: usize> Search for Tree<N>
where
    [f64; N]: KdPoint<Scalar = f64, Dim: Send + Sync>,
{
    fn nearest(&self, query: &[f64]) -> usize {
        let query: [f64; N] = std::array::from_fn(|axis| coordinate(query, axis));
        self.0.nearest(&query).map_or(0, |found| found.item.1)
    }

    fn nearest_k(&self, query: &[f64], shortlist: &mut Shortlist) {
        Self::descend(self.0.items(), 0, &std::array::from_fn(|axis| coordinate(query, axis)), shortlist);
    }
}

/// Points side by side in a scan, so that their distances are computed in vector registers.
const LANES: usize = 8;

struct Scan {
    /// For each group of `LANES` points, each coordinate of them all.
    groups: Vec<[f64; LANES]>,
    len: usize,
    dimension: usize,
}

impl Scan {
    fn new(points: ArrayView2<f64>) -> Self {
        let (len, dimension) = points.dim();
        let lanes = |first: usize, axis| std::array::from_fn(|lane| points[[(first + lane).min(len - 1), axis]]);
        let groups = (0..len).step_by(LANES).flat_map(|first| (0..dimension).map(move |axis| lanes(first, axis)));
        Self { groups: groups.collect(), len, dimension }
    }

    fn visit(&self, query: &[f64], mut visit: impl FnMut(usize, f64)) {
        for first in (0..self.len).step_by(LANES) {
            let mut sums = [0.0; LANES];
            for (axis, lanes) in self.groups[first / LANES * self.dimension..][..self.dimension].iter().enumerate() {
                let x = coordinate(query, axis);
                sums.iter_mut().zip(lanes).for_each(|(sum, y)| *sum += (x - y) * (x - y));
            }
            (first..self.len).zip(sums).for_each(|(row, sum)| visit(row, sum));
        }
    }
}

impl Search for Scan {
    fn nearest(&self, query: &[f64]) -> usize {
        let mut best = (0, f64::INFINITY);
        self.visit(query, |row, squared_distance| {
            if squared_distance < best.1 {
                best = (row, squared_distance);
            }
        });
        best.0
    }

    fn nearest_k(&self, query: &[f64], shortlist: &mut Shortlist) {
        self.visit(query, |row, squared_distance| shortlist.offer(row, squared_distance));
    }
}
