//! Fitting tables to targets by least squares, from coarse blocks of points to single points, one table at a time.
//!
//! Each scale corrects the one before, as far as its samples warrant. So a point with few samples, or none, follows its
//! neighbours.

use retrograde_core_types::SolveError;
use retrograde_neural::Scaling;
use retrograde_numerics::{Block, LeastSquares};

use super::Table;

/// The samples' worth of belief that a block's constant, and each other coefficient, needs no correction.
const PRIORS: [f64; 2] = [0.02, 0.5];
/// Each block is this many blocks of the next scale.
const BRANCHING: usize = 4;
/// The turns that tables which share an output take at each coarse scale, and at single points.
const TURNS: [usize; 2] = [2, 12];
/// How far a value falls beyond its samples, in standard deviations of the targets over the width of the samples.
const FALL: f64 = 8.0;

/// The entries of each table whose sum fits `residuals` best, and is taken from them. The rows of `places` are those of
/// each table's place in turn.
pub(super) fn fit(tables: &[Table], places: &Block, residuals: &mut Block) -> Result<Vec<Vec<f64>>, SolveError> {
    let spread = Scaling::of(residuals).spread[0];
    let starts = tables.iter().scan(0, |row, table| Some(std::mem::replace(row, *row + 1 + table.basis_len())));
    let mut fits: Vec<Fit> =
        tables.iter().zip(starts).map(|(table, row)| Fit::new(table, places, row, residuals)).collect();
    let are_apart = tables.windows(2).all(|pair| pair[0].outputs.end <= pair[1].outputs.start);
    let longest = tables.iter().map(|table| table.points).max().unwrap_or(1);
    for length in (0..=longest.ilog(BRANCHING) + 1).rev().map(|power| BRANCHING.pow(power)) {
        let mut scales = fits.iter().map(|fit| Scale::new(fit, length)).collect::<Result<Vec<_>, _>>()?;
        for _ in 0..if are_apart { 1 } else { TURNS[usize::from(length == 1)] } {
            scales.iter_mut().zip(&fits).for_each(|(scale, fit)| scale.correct(fit, residuals));
        }
        scales.iter().zip(&mut fits).for_each(|(scale, fit)| scale.add_to(fit));
    }
    Ok(fits.into_iter().map(|fit| fit.finish(spread)).collect())
}

/// One table's samples, in the order of their points.
struct Fit<'a> {
    table: &'a Table,
    lanes: Vec<usize>,
    points: Vec<usize>,
    basis: Block,
    entries: Vec<f64>,
}

impl<'a> Fit<'a> {
    fn new(table: &'a Table, places: &Block, row: usize, targets: &Block) -> Self {
        let is_usable = |&lane: &usize| table.outputs.clone().all(|output| targets.row(output)[lane].is_finite());
        let mut lanes: Vec<usize> = (0..places.lanes()).filter(is_usable).collect();
        lanes.sort_by_cached_key(|&lane| places.row(row)[lane] as u32);
        Self {
            points: lanes.iter().map(|&lane| places.row(row)[lane] as usize).collect(),
            basis: places.gather_rows(row + 1..row + 1 + table.basis_len(), &lanes),
            entries: vec![0.0; table.entries.shape().len()],
            table,
            lanes,
        }
    }

    /// Beyond the samples a table is level, or falls steeply if it is of a value: a policy must not be drawn there by
    /// an error. `spread` is that of the targets.
    fn finish(mut self, spread: f64) -> Vec<f64> {
        let (Some(&first), Some(&last)) = (self.points.first(), self.points.last()) else { return self.entries };
        let (row, width) = (self.entries.len() / self.table.points, (last - first + 1) as f64);
        let fall = if self.table.is_value { FALL * spread / width } else { 0.0 };
        for point in (0..first).chain(last + 1..self.table.points) {
            let end = point.clamp(first, last);
            self.entries.copy_within(end * row..(end + 1) * row, point * row);
            self.entries[point * row] -= fall * point.abs_diff(end) as f64;
        }
        self.entries
    }
}

/// Corrections that are affine in the point within each block of `length` points.
struct Scale {
    length: usize,
    /// The basis and, unless blocks are single points, the basis times the place in the block.
    regressors: Block,
    blocks: Vec<Visited>,
}

/// A block that has samples.
struct Visited {
    samples: std::ops::Range<usize>,
    /// The inverse of the matrix of its normal equations.
    inverse: Vec<f64>,
    /// By output and by regressor.
    coefficients: Vec<f64>,
}

impl Scale {
    fn new(fit: &Fit, length: usize) -> Result<Self, SolveError> {
        let mut regressors = Block::stacked(&vec![&fit.basis; if length == 1 { 1 } else { 2 }]);
        let size = regressors.rows();
        for row in fit.basis.rows()..size {
            regressors.row_mut(row).iter_mut().zip(&fit.points).for_each(|(x, &point)| *x *= place(point, length));
        }
        // The priors, as samples whose moments are the identity, make the solution the inverse.
        let [prior, identity] = [0.5, -0.5].map(|power| {
            let mut diagonal = Block::filled(size, size, 0.0);
            (0..size).for_each(|k| diagonal.row_mut(k)[k] = PRIORS[k.min(1)].powf(power));
            diagonal
        });
        let mut priors = LeastSquares::new(size, size);
        priors.add(prior.view(), identity.view());
        let (mut blocks, mut start) = (Vec::new(), 0);
        for points in fit.points.chunk_by(|a, b| a / length == b / length) {
            let (samples, mut sums) = (start..start + points.len(), priors.clone());
            let own = regressors.gather(&samples.clone().collect::<Vec<_>>());
            sums.add(own.view(), Block::filled(size, points.len(), 0.0).view());
            let inverse = sums.solve().map_err(|error| SolveError::Diverged(error.to_string()))?.coefficients;
            start = samples.end;
            let coefficients = vec![0.0; size * fit.table.outputs.len()];
            blocks.push(Visited { samples, inverse: inverse.into_iter().collect(), coefficients });
        }
        Ok(Self { length, regressors, blocks })
    }

    /// Moves the coefficients to their best for `residuals`, and takes the change from those.
    fn correct(&mut self, fit: &Fit, residuals: &mut Block) {
        let size = self.regressors.rows();
        for (index, output) in fit.table.outputs.clone().enumerate() {
            let mut sorted = residuals.gather_rows(output..output + 1, &fit.lanes);
            for Visited { samples, inverse, coefficients } in &mut self.blocks {
                let (left, own) = (&mut sorted.row_mut(0)[samples.clone()], &mut coefficients[index * size..][..size]);
                let regressor = |k: usize| &self.regressors.row(k)[samples.clone()];
                let moments: Vec<f64> =
                    (0..size).map(|k| dot(regressor(k), left) - PRIORS[k.min(1)] * own[k]).collect();
                for (k, inverse) in inverse.chunks(size).enumerate() {
                    let change = dot(inverse, &moments);
                    own[k] += change;
                    left.iter_mut().zip(regressor(k)).for_each(|(left, x)| *left -= change * x);
                }
            }
            let residuals = residuals.row_mut(output);
            fit.lanes.iter().zip(sorted.row(0)).for_each(|(&lane, &left)| residuals[lane] = left);
        }
    }

    fn add_to(&self, fit: &mut Fit) {
        let (size, row) = (fit.basis.rows(), fit.entries.len() / fit.table.points);
        for block in &self.blocks {
            let first = fit.points[block.samples.start] / self.length * self.length;
            for point in first..fit.table.points.min(first + self.length) {
                let outputs = fit.entries[point * row..][..row].chunks_mut(size);
                for (entries, own) in outputs.zip(block.coefficients.chunks(self.regressors.rows())) {
                    let slope = |k: usize| own.get(size + k).map_or(0.0, |slope| slope * place(point, self.length));
                    entries.iter_mut().enumerate().for_each(|(k, entry)| *entry += own[k] + slope(k));
                }
            }
        }
    }
}

/// Where a point is in its block, from -2 to 2, which is about standardised.
fn place(point: usize, length: usize) -> f64 {
    4.0 * ((point % length) as f64 + 0.5) / length as f64 - 2.0
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
