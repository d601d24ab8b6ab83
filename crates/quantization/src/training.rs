//! Quantizers in several dimensions, learnt from draws.
//!
//! Both methods move points only locally, so the start must already spread them as the optimum does. From there
//! competitive learning (CLVQ) finds a good arrangement, and Lloyd's method on fresh draws settles it.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::neighbours::{NeighbourIndex, squared_distance};
use crate::quantizer::{Quantizer, QuantizerError};
use crate::seeding;

/// Fills its slice with one draw, taking all its randomness from the generator.
pub type Sampler<'a> = dyn Fn(&mut Xoshiro256PlusPlus, &mut [f64]) + Sync + 'a;

/// A round's draws are split into this many streams, however many threads there are.
const SHARDS: u64 = 16;
/// Competitive learning rebuilds its index this many times, with a draw for each point in between.
const COMPETITIVE_ROUNDS: usize = 200;
/// The first and last share of the way to a draw that its nearest point moves, times the dimension.
const LEARNING_RATES: (f64, f64) = (0.4, 0.04);
/// The size of each of Lloyd's rounds, in batches. The last are larger, as their noise stays in the result.
const LLOYD_BATCHES: [usize; 12] = [1, 1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 8];
const MEASURING_BATCHES: usize = 16;

impl Quantizer {
    /// A quantizer of the law that `sampler` draws from. It is near a local optimum, not the global one.
    ///
    /// The weights and distortions are measured on fresh draws, and a point that none of those is nearest to is
    /// dropped. The seed fixes the result at any number of threads. See [`MAX_DIMENSION`](Self::MAX_DIMENSION),
    /// [`MAX_TRAINED_POINTS`](Self::MAX_TRAINED_POINTS) and [`MAX_TRAINED_COORDINATES`](Self::MAX_TRAINED_COORDINATES).
    pub fn trained(sampler: &Sampler, dimension: usize, points: usize, seed: u64) -> Result<Self, QuantizerError> {
        check_limits(dimension, points)?;
        let source = Source { sampler, dimension, seed };
        let batch = (32 * points).max(1 << 14);
        let mut grid = source.compete(points, batch)?;
        for (round, batches) in (1..).zip(LLOYD_BATCHES) {
            let tally = source.tally(&grid, round, batches * batch)?;
            let mut rng = source.stream(round, SHARDS);
            let mut draw = vec![0.0; dimension];
            for (row, mut point) in grid.outer_iter_mut().enumerate() {
                if tally.counts[row] > 0.0 {
                    point.scaled_add(1.0 / tally.counts[row], &tally.offsets.row(row));
                } else {
                    source.draw(&mut rng, &mut draw)?;
                    point.assign(&ArrayView1::from(&draw));
                }
            }
        }
        let tally = source.tally(&grid, LLOYD_BATCHES.len() as u64 + 1, MEASURING_BATCHES * batch)?;
        let used: Vec<usize> = (0..points).filter(|&row| tally.counts[row] > 0.0).collect();
        let average = |sums: &Array1<f64>| sums.select(Axis(0), &used) / tally.counts.sum();
        Ok(Self {
            points: grid.select(Axis(0), &used),
            weights: average(&tally.counts),
            local_l2: average(&tally.squared_distances),
            local_l1: average(&tally.distances),
        })
    }
}

pub(crate) fn check_limits(dimension: usize, points: usize) -> Result<(), QuantizerError> {
    if !(1..=Quantizer::MAX_DIMENSION).contains(&dimension) {
        return Err(QuantizerError::Dimension(dimension));
    }
    let limit = Quantizer::MAX_TRAINED_POINTS.min(Quantizer::MAX_TRAINED_COORDINATES / dimension);
    if (1..=limit).contains(&points) { Ok(()) } else { Err(QuantizerError::Points { points, dimension, limit }) }
}

/// Where the draws come from.
struct Source<'a> {
    sampler: &'a Sampler<'a>,
    dimension: usize,
    seed: u64,
}

impl Source<'_> {
    fn stream(&self, round: u64, shard: u64) -> Xoshiro256PlusPlus {
        // The odd multiplier spreads the keys, so that nearby seeds share no stream.
        let key = (round << 32 | shard).wrapping_mul(0xd134_2543_de82_ef95);
        Xoshiro256PlusPlus::seed_from_u64(self.seed ^ key)
    }

    fn draw(&self, rng: &mut Xoshiro256PlusPlus, draw: &mut [f64]) -> Result<(), QuantizerError> {
        (self.sampler)(rng, draw);
        if draw.iter().all(|x| x.abs() < 1e140) { Ok(()) } else { Err(QuantizerError::BadDraw) }
    }

    /// Starts from a choice among `pool_size` draws, then pulls the nearest point towards each new draw.
    fn compete(&self, points: usize, pool_size: usize) -> Result<Array2<f64>, QuantizerError> {
        let mut rng = self.stream(0, 0);
        let mut draw = vec![0.0; self.dimension];
        let mut pool = vec![0.0; pool_size * self.dimension];
        pool.chunks_mut(self.dimension).try_for_each(|draw| self.draw(&mut rng, draw))?;
        let mut grid = seeding::initial_grid(&pool, self.dimension, points, &mut rng);
        let (first, last) = LEARNING_RATES;
        for round in 0..COMPETITIVE_ROUNDS {
            let rate = first * (last / first).powf(round as f64 / COMPETITIVE_ROUNDS as f64) / self.dimension as f64;
            let index = NeighbourIndex::new(grid.view());
            for _ in 0..points {
                self.draw(&mut rng, &mut draw)?;
                grid.row_mut(index.nearest(&draw)).iter_mut().zip(&draw).for_each(|(x, y)| *x += rate * (y - *x));
            }
        }
        Ok(grid)
    }

    /// Sorts fresh draws into the cells of `grid`.
    fn tally(&self, grid: &Array2<f64>, round: u64, draws: usize) -> Result<Tally, QuantizerError> {
        let index = NeighbourIndex::new(grid.view());
        let coordinates: Vec<f64> = grid.iter().copied().collect();
        let tally_shard = |shard| {
            let mut rng = self.stream(round, shard);
            let mut tally = Tally::new(grid);
            let mut draw = vec![0.0; self.dimension];
            for _ in 0..draws.div_ceil(SHARDS as usize) {
                self.draw(&mut rng, &mut draw)?;
                let row = index.nearest(&draw);
                tally.record(row, &coordinates[row * self.dimension..][..self.dimension], &draw);
            }
            Ok(tally)
        };
        let shards: Result<Vec<Tally>, QuantizerError> = (0..SHARDS).into_par_iter().map(tally_shard).collect();
        Ok(shards?.iter().fold(Tally::new(grid), Tally::merged))
    }
}

/// Sums over the draws in each cell.
struct Tally {
    counts: Array1<f64>,
    /// Of the draw less the point, so that a point that sits on an atom stays exactly there.
    offsets: Array2<f64>,
    squared_distances: Array1<f64>,
    distances: Array1<f64>,
}

impl Tally {
    fn new(grid: &Array2<f64>) -> Self {
        let zeros = || Array1::zeros(grid.nrows());
        Self { counts: zeros(), offsets: Array2::zeros(grid.dim()), squared_distances: zeros(), distances: zeros() }
    }

    fn record(&mut self, row: usize, point: &[f64], draw: &[f64]) {
        let squared = squared_distance(point, draw);
        self.counts[row] += 1.0;
        self.squared_distances[row] += squared;
        self.distances[row] += squared.sqrt();
        for (sum, (x, y)) in self.offsets.row_mut(row).iter_mut().zip(point.iter().zip(draw)) {
            *sum += y - x;
        }
    }

    fn merged(mut self, other: &Self) -> Self {
        self.counts += &other.counts;
        self.offsets += &other.offsets;
        self.squared_distances += &other.squared_distances;
        self.distances += &other.distances;
        self
    }
}
