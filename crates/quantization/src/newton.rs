//! The optimal quantizer of a continuous law on the line (Pagès and Printems, 2003).
//!
//! At the optimum each point is the mean of its cell. Lloyd's method iterates that map and needs about `n^2` rounds
//! for `n` points; Newton's method on the same equation is tridiagonal and needs a handful.

use retrograde_numerics::{Cell, Distribution};

use crate::quantizer::{LineCell, Quantizer};

const MAX_ROUNDS: usize = 500;
/// How far a point may be from the mean of its cell, in standard deviations of the cell.
const TOLERANCE: f64 = 1e-11;
/// A change in the distortion smaller than this share may be rounding.
const DISTORTION_NOISE: f64 = 1e-9;
/// Below this ratio of spread to mean, a positive law is normal to within the rounding of its own cells.
const NEARLY_NORMAL: f64 = 1e-6;

/// `None` if the law overflows.
pub(crate) fn quantize(law: &Distribution, points: usize) -> Option<Quantizer> {
    let (standard, shift, scale) = standardised(law);
    let grid = Grid::optimal(&standard, points)?;
    let cells = grid.points.iter().zip(&grid.cells).zip(&grid.edges).map(|((&point, cell), &lo)| {
        // The point is the cell's mean, so the distances on its two sides balance.
        let left = standard.cell(lo, point);
        LineCell {
            point: shift + scale * point,
            weight: cell.mass,
            l2: scale * scale * squared_error(cell, point),
            l1: 2.0 * scale * left.mass * (point - left.mean),
        }
    });
    Some(Quantizer::on_line(&cells.collect::<Vec<_>>()))
}

/// A law without location or scale, and the shift and scale that turn it into `law`.
pub(crate) fn standardised(law: &Distribution) -> (Distribution, f64, f64) {
    match *law {
        Distribution::Uniform { lo, hi } => (Distribution::STANDARD_UNIFORM, lo, hi - lo),
        Distribution::Normal { mean, sd } => (Distribution::STANDARD_NORMAL, mean, sd),
        Distribution::LogNormal { mu, sd } if sd > NEARLY_NORMAL => {
            (Distribution::LogNormal { mu: 0.0, sd }, 0.0, mu.exp())
        }
        Distribution::Gamma { shape, scale } if shape.sqrt() * NEARLY_NORMAL < 1.0 => {
            (Distribution::Gamma { shape, scale: 1.0 }, 0.0, scale)
        }
        _ => (Distribution::STANDARD_NORMAL, law.mean(), law.variance().sqrt()),
    }
}

/// The law with density proportional to the cube root of `law`'s, which the points follow in the limit (Zador).
fn point_law(law: &Distribution) -> Distribution {
    let root3 = 3f64.sqrt();
    match *law {
        Distribution::Normal { mean, sd } => Distribution::Normal { mean, sd: root3 * sd },
        Distribution::LogNormal { mu, sd } => Distribution::LogNormal { mu: mu + 2.0 * sd * sd, sd: root3 * sd },
        Distribution::Gamma { shape, scale } => Distribution::Gamma { shape: (shape + 2.0) / 3.0, scale: 3.0 * scale },
        _ => law.clone(),
    }
}

fn squared_error(cell: &Cell, point: f64) -> f64 {
    cell.mass * (cell.variance + (cell.mean - point).powi(2))
}

/// Points on the line, with the moments of their cells.
pub(crate) struct Grid {
    points: Vec<f64>,
    /// One more than the points; the outer two are infinite.
    pub edges: Vec<f64>,
    pub cells: Vec<Cell>,
    distortion: f64,
    /// The largest distance from a point to its cell's mean, beyond rounding, in the cell's standard deviations.
    residual: f64,
}

impl Grid {
    /// The optimal grid of a standardised law.
    pub fn optimal(law: &Distribution, count: usize) -> Option<Self> {
        let point_law = point_law(law);
        let mut grid =
            Self::new(law, (0..count).map(|k| point_law.quantile((k as f64 + 0.5) / count as f64)).collect())?;
        // The slowest mode of Lloyd's map decays at about this rate, so less damping changes nothing.
        let least_damping = 0.1 / (count as f64).powi(2);
        let mut damping = 0.0;
        for _ in 0..MAX_ROUNDS {
            if grid.residual <= TOLERANCE {
                break;
            }
            match Self::new(law, grid.step(law, damping)) {
                Some(next) if next.improves_on(&grid) => {
                    grid = next;
                    damping = if damping > least_damping { damping / 4.0 } else { 0.0 };
                }
                // Only rounding stops Lloyd's step from improving.
                _ if damping == 1.0 => break,
                _ => damping = (4.0 * damping).clamp(least_damping, 1.0),
            }
        }
        (grid.residual < 1e-6).then_some(grid)
    }

    /// `None` unless the points increase and every cell has mass.
    fn new(law: &Distribution, points: Vec<f64>) -> Option<Self> {
        if !points.is_sorted_by(|a, b| a < b) || points[0] < law.support().0 {
            return None;
        }
        let mut edges = vec![f64::NEG_INFINITY];
        edges.extend(points.windows(2).map(|pair| 0.5 * (pair[0] + pair[1])));
        edges.push(f64::INFINITY);
        let cells: Vec<Cell> = edges.windows(2).map(|ends| law.cell(ends[0], ends[1])).collect();
        let (mut distortion, mut residual) = (0.0, 0f64);
        for (cell, &point) in cells.iter().zip(&points) {
            distortion += squared_error(cell, point);
            let offset = (cell.mean - point).abs() - 32.0 * f64::EPSILON * point.abs();
            residual = residual.max(offset / cell.variance.sqrt());
        }
        distortion.is_finite().then_some(Self { points, edges, cells, distortion, residual })
    }

    fn improves_on(&self, other: &Self) -> bool {
        self.distortion < other.distortion
            || (self.distortion < other.distortion * (1.0 + DISTORTION_NOISE) && self.residual < other.residual)
    }

    /// The points after solving `(I - (1 - damping) J) move = means - points`, where `J` is the Jacobian of the cells'
    /// means. No damping is Newton's step, and full damping is Lloyd's.
    fn step(&self, law: &Distribution, damping: f64) -> Vec<f64> {
        let count = self.points.len();
        let densities: Vec<f64> = self.edges.iter().map(|&edge| law.density(edge)).collect();
        let (mut moves, mut couplings) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let (mut last_move, mut last_coupling) = (0.0, 0.0);
        for (k, cell) in self.cells.iter().enumerate() {
            let pull = |edge: usize| {
                let distance = if edge == 0 || edge == count { 0.0 } else { (self.edges[edge] - cell.mean).abs() };
                0.5 * (1.0 - damping) * densities[edge] * distance / cell.mass
            };
            let (left, right) = (pull(k), pull(k + 1));
            let pivot = 1.0 - left - right - left * last_coupling;
            last_move = (cell.mean - self.points[k] + left * last_move) / pivot;
            last_coupling = right / pivot;
            moves.push(last_move);
            couplings.push(last_coupling);
        }
        for k in (1..count).rev() {
            moves[k - 1] += couplings[k - 1] * moves[k];
        }
        self.points.iter().zip(moves).map(|(point, change)| point + change).collect()
    }
}
