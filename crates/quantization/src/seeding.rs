//! Where training starts.
//!
//! Plain draws crowd the centre. Choosing each with a chance proportional to its squared distance from those already
//! chosen (k-means++; Arthur and Vassilvitskii, 2007) gives Zador's optimal density of points, `f^(d / (d + 2))`.

use ndarray::{Array1, Array2};
use rand::{Rng, RngExt};
use rayon::prelude::*;

use crate::neighbours::{NeighbourIndex, squared_distance};

/// Points are chosen in batches of this share of those so far, which keeps the cost below quadratic.
const BATCH_DIVISOR: usize = 16;
const SHRINK_FACTOR: f64 = 0.85;
const MAX_SHRINKS: usize = 20;

/// A grid of `points` rows chosen from `pool`, which holds draws end to end.
pub(crate) fn initial_grid(pool: &[f64], dimension: usize, points: usize, rng: &mut impl Rng) -> Array2<f64> {
    let rows = |chosen: &[usize]| {
        Array2::from_shape_fn((chosen.len(), dimension), |(row, axis)| pool[chosen[row] * dimension + axis])
    };
    let mut chosen = vec![0];
    let mut errors = squared_errors(pool, &rows(&chosen));
    while chosen.len() < points {
        let mut total = 0.0;
        let running_total = errors.iter().map(|error| {
            total += error;
            total
        });
        let cumulative: Vec<f64> = running_total.collect();
        let mut choose = || {
            let level = total * rng.random::<f64>();
            cumulative.partition_point(|&sum| sum <= level).min(errors.len() - 1)
        };
        let size = chosen.len().div_ceil(BATCH_DIVISOR).min(points - chosen.len());
        let batch: Vec<usize> = (0..size).map(|_| choose()).collect();
        errors.iter_mut().zip(squared_errors(pool, &rows(&batch))).for_each(|(error, new)| *error = error.min(new));
        chosen.extend(batch);
    }
    shrunk(rows(&chosen), pool, errors.iter().sum())
}

/// Pulls the grid towards the mean while that lowers the error. In many dimensions the best points lie well inside
/// the shell where draws fall, and the first point to move inwards would otherwise win every draw.
fn shrunk(mut grid: Array2<f64>, pool: &[f64], mut error: f64) -> Array2<f64> {
    let dimension = grid.ncols();
    let draws = (pool.len() / dimension) as f64;
    let mean = Array1::from_shape_fn(dimension, |axis| pool[axis..].iter().step_by(dimension).sum::<f64>() / draws);
    for _ in 0..MAX_SHRINKS {
        let smaller = (&grid - &mean) * SHRINK_FACTOR + &mean;
        let smaller_error = squared_errors(pool, &smaller).iter().sum();
        if smaller_error >= error {
            break;
        }
        (grid, error) = (smaller, smaller_error);
    }
    grid
}

/// The squared distance from each draw to its nearest point.
fn squared_errors(pool: &[f64], grid: &Array2<f64>) -> Vec<f64> {
    let (index, dimension) = (NeighbourIndex::new(grid.view()), grid.ncols());
    let coordinates: Vec<f64> = grid.iter().copied().collect();
    let error = |draw: &[f64]| squared_distance(draw, &coordinates[index.nearest(draw) * dimension..]);
    pool.par_chunks(dimension).map(error).collect()
}
