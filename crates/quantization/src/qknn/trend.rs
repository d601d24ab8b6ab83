//! Extends a table beyond its grid along the quadratic that fits the whole table.
//!
//! Where states turn into one another, the corners of one step's grid lead outside the next. Extrapolating from the
//! outermost nodes then multiplies their errors at every step. A fit to all the nodes does not.

use ndarray::{Array2, ArrayView2};
use retrograde_core_types::Block;
use retrograde_numerics::{Grid, vectorised};

/// The most of a table's variance that its trend may leave unexplained.
const UNEXPLAINED: f64 = 1e-3;

/// A quadratic in the offsets from `centres`, without its constant.
pub(super) struct Trend {
    ends: Vec<[f64; 2]>,
    centres: Vec<f64>,
    slopes: Vec<f64>,
    /// Half the second derivatives.
    bends: Array2<f64>,
}

/// The polynomials of degree 0, 1 and 2 that are orthonormal on the nodes of an axis; zero where it has too few.
struct Basis {
    centre: f64,
    /// With `u` the offset from the centre, they are `1`, `scales[0] u` and `scales[1] (u^2 - tilt u - constant)`.
    scales: [f64; 2],
    tilt: f64,
    /// A row for each, divided by the number of nodes.
    weights: Array2<f64>,
}

impl Basis {
    fn new(nodes: &[f64]) -> Self {
        let mean = |f: &dyn Fn(f64) -> f64| nodes.iter().map(|&node| f(node)).sum::<f64>() / nodes.len() as f64;
        let centre = mean(&|x| x);
        let variance = mean(&|x| (x - centre).powi(2));
        let tilt = if nodes.len() > 2 { mean(&|x| (x - centre).powi(3)) / variance } else { 0.0 };
        let bowl = |x: f64| (x - centre) * (x - centre - tilt) - variance;
        let scale = |degree: usize, square: f64| if nodes.len() > degree { 1.0 / square.sqrt() } else { 0.0 };
        let scales = [scale(1, variance), scale(2, mean(&|x| bowl(x).powi(2)))];
        let weights = Array2::from_shape_fn((3, nodes.len()), |(degree, node)| {
            [1.0, scales[0] * (nodes[node] - centre), scales[1] * bowl(nodes[node])][degree] / nodes.len() as f64
        });
        Self { centre, scales, tilt, weights }
    }
}

impl Trend {
    /// The least-squares quadratic of `values`, if it fits them, and falls away along several axes.
    pub fn of(grid: &Grid, values: &[f64]) -> Option<Self> {
        let size = grid.axes().len();
        let bases: Vec<_> = grid.axes().iter().map(|axis| Basis::new(axis.nodes())).collect();
        // Each turn replaces the leading axis by its three degrees, and moves them to the back.
        let turn = |values: &[f64], basis: &Basis| {
            let nodes = basis.weights.ncols();
            let lines =
                ArrayView2::from_shape((nodes, values.len() / nodes), values).expect("the axis divides the table");
            lines.t().dot(&basis.weights.t()).iter().copied().collect::<Vec<_>>()
        };
        let coefficients = bases[1..].iter().fold(turn(values, &bases[0]), |values, basis| turn(&values, basis));
        let place = |axis: usize| 3usize.pow((size - 1 - axis) as u32);
        let linear = |axis: usize| coefficients[place(axis)];
        let second = |a: usize, b: usize| coefficients[place(a) + place(b)];
        let explained: f64 =
            (0..size).map(|a| linear(a).powi(2) + (0..=a).map(|b| second(a, b).powi(2)).sum::<f64>()).sum();
        let variance = values.iter().map(|value| (value - coefficients[0]).powi(2)).sum::<f64>() / values.len() as f64;
        let bends = Array2::from_shape_fn((size, size), |(a, b)| {
            second(a, b) * if a == b { bases[a].scales[1] } else { 0.5 * bases[a].scales[0] * bases[b].scales[0] }
        });
        // A trend that does not fall away along two axes adds nothing to the slope at the edge.
        let falling = (0..size).filter(|&a| second(a, a) < -(UNEXPLAINED * variance).sqrt()).count();
        (variance - explained < UNEXPLAINED * variance && falling >= 2).then(|| Self {
            ends: grid.axes().iter().map(|axis| [axis.nodes()[0], axis.nodes()[axis.size() - 1]]).collect(),
            centres: bases.iter().map(|basis| basis.centre).collect(),
            slopes: (0..size).map(|a| linear(a) * bases[a].scales[0] - bends[(a, a)] * bases[a].tilt).collect(),
            bends,
        })
    }

    /// Has `read` give the value at the nearest point of the grid's box, and adds the trend's change from there.
    /// It bends only downward, so that a maximiser is not lured off the grid.
    pub fn extend(&self, points: &[f64], out: &mut [f64], read: impl FnOnce(&[f64], &mut [f64])) {
        let (size, lanes) = (self.ends.len(), out.len());
        let (mut inside, mut beyond) = (Block::scratch(size, lanes), Block::scratch(size, lanes));
        let mut sums = Block::filled(2, lanes, 0.0);
        let (rise, bend) = sums.as_mut_slice().split_at_mut(lanes);
        vectorised(
            #[inline(always)]
            || {
                for (axis, &[lo, hi]) in self.ends.iter().enumerate() {
                    let rows = inside.row_mut(axis).iter_mut().zip(beyond.row_mut(axis));
                    for ((inside, beyond), &x) in rows.zip(&points[axis * lanes..]) {
                        *inside = x.clamp(lo, hi);
                        *beyond = x - *inside;
                    }
                }
                for (axis, bends) in self.bends.rows().into_iter().enumerate() {
                    let own = &beyond.row(axis)[..lanes];
                    if own.iter().fold(true, |all, &step| all & (step == 0.0)) {
                        continue;
                    }
                    rise.iter_mut().zip(own).for_each(|(rise, step)| *rise += self.slopes[axis] * step);
                    for (other, (&weight, centre)) in bends.iter().zip(&self.centres).enumerate() {
                        let (at, step) = (&inside.row(other)[..lanes], &beyond.row(other)[..lanes]);
                        for lane in 0..lanes {
                            rise[lane] += 2.0 * weight * own[lane] * (at[lane] - centre);
                            bend[lane] += weight * own[lane] * step[lane];
                        }
                    }
                }
            },
        );
        read(inside.as_slice(), out);
        out.iter_mut().zip(rise).zip(bend).for_each(|((out, rise), bend)| *out += *rise + bend.min(0.0));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use retrograde_numerics::{Axis, Order};

    use super::*;

    fn tabulated(f: impl Fn(&[f64]) -> f64) -> (Grid, Vec<f64>) {
        let nodes = [vec![-1.0, 0.0, 0.5, 2.0, 3.0], vec![0.0, 1.0], vec![10.0, 10.5, 11.0, 13.0, 14.0, 17.0]];
        let grid = Grid::new(nodes.map(|nodes| Arc::new(Axis::new(nodes, Order::Cubic))).into());
        let points = grid.points(0, grid.size());
        (grid, (0..points.lanes()).map(|lane| f(&points.lane(lane))).collect())
    }

    #[test]
    fn a_concave_quadratic_extends_exactly() {
        let f = |x: &[f64]| 7.0 + x[0] * (x[2] - 3.0 * x[0]) + x[1] * x[0] - (x[2] - 12.0).powi(2);
        let ((grid, values), far, mut out) = (tabulated(f), [-20.0, 1.0, 90.0], [0.0]);
        Trend::of(&grid, &values).unwrap().extend(&far, &mut out, |inside, out| grid.interpolate(&values, inside, out));
        assert!((out[0] / f(&far) - 1.0).abs() < 1e-10);
    }

    #[test]
    fn a_table_that_is_not_quadratic_has_no_trend() {
        let (grid, values) = tabulated(|x| -x[0].abs() - (x[2] - 12.0).abs());
        assert!(Trend::of(&grid, &values).is_none());
    }
}
