//! The quantizer, and the choice of a method to build it.

use ndarray::{Array1, Array2, ArrayView1};
use retrograde_numerics::{Distribution, DistributionError, Rule};

use crate::{clustering, newton, training};

/// The mass that a count may lose in its far tails when its outcomes are listed.
pub(crate) const ATOM_TAIL: f64 = 1e-12;

/// Weighted points that stand for a law. The cell of a point is all that is nearer to it than to any other.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantizer {
    /// A row a point.
    pub points: Array2<f64>,
    /// The probability of each cell.
    pub weights: Array1<f64>,
    /// Each cell's share of the mean squared error, `E[|X - point|^2; X in the cell]`.
    pub local_l2: Array1<f64>,
    /// Each cell's share of the mean distance, `E[|X - point|; X in the cell]`.
    pub local_l1: Array1<f64>,
}

/// Why a quantizer could not be built.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum QuantizerError {
    /// The law is invalid.
    #[error(transparent)]
    Law(#[from] DistributionError),
    /// The number of points is outside the limits.
    #[error("the number of points must be from 1 to {limit} in dimension {dimension}, but is {points}")]
    Points {
        /// The number asked for.
        points: usize,
        /// The dimension.
        dimension: usize,
        /// The most allowed in that dimension.
        limit: usize,
    },
    /// The dimension is outside the limits.
    #[error("the dimension must be from 1 to {limit}, but is {0}", limit = Quantizer::MAX_DIMENSION)]
    Dimension(usize),
    /// A count spreads over too many whole numbers.
    #[error("{0} has more than {limit} likely outcomes; use a continuous law", limit = Distribution::MAX_ATOMS)]
    TooManyOutcomes(Distribution),
    /// The points or their errors overflow, or are too close to tell apart.
    #[error("{0} is too wide or too narrow to quantize in double precision")]
    BeyondPrecision(Distribution),
    /// The sampler gave NaN, an infinity, or a number whose square overflows.
    #[error("the sampler drew a value that is not finite, or too large to square")]
    BadDraw,
}

impl Quantizer {
    /// The most points of [`optimal`](Self::optimal).
    pub const MAX_POINTS: usize = 100_000;
    /// The most points of [`trained`](Self::trained).
    pub const MAX_TRAINED_POINTS: usize = 10_000;
    /// The most points times dimension of [`trained`](Self::trained), which bounds the cost of a search.
    pub const MAX_TRAINED_COORDINATES: usize = 50_000;
    /// The largest dimension of [`trained`](Self::trained).
    pub const MAX_DIMENSION: usize = 100;

    /// The quantizer of a law on the line with the least mean squared error, its points in increasing order.
    ///
    /// A law with no more than `points` outcomes gives those outcomes. Where outcomes times points is over
    /// 20 million, the clustering of a discrete law is Lloyd's, which is only a local optimum.
    pub fn optimal(law: &Distribution, points: usize) -> Result<Self, QuantizerError> {
        law.check()?;
        if !(1..=Self::MAX_POINTS).contains(&points) {
            return Err(QuantizerError::Points { points, dimension: 1, limit: Self::MAX_POINTS });
        }
        let quantizer = match outcomes(law) {
            Some(atoms) => Some(clustering::quantize(&atoms, points)),
            None if law.is_discrete() => return Err(QuantizerError::TooManyOutcomes(law.clone())),
            None => newton::quantize(law, points),
        };
        quantizer
            .filter(|quantizer| quantizer.distortion().is_finite())
            .filter(|quantizer| quantizer.points.iter().is_sorted_by(|a, b| a < b))
            .ok_or_else(|| QuantizerError::BeyondPrecision(law.clone()))
    }

    /// A quantizer of `size` independent copies of a law: [`optimal`](Self::optimal) for one copy, the outcomes
    /// themselves if there are at most `points`, and otherwise [`trained`](Self::trained).
    pub fn of_copies(law: &Distribution, size: usize, points: usize, seed: u64) -> Result<Self, QuantizerError> {
        if size == 1 {
            return Self::optimal(law, points);
        }
        law.check()?;
        training::check_limits(size, points)?;
        if let Some(atoms) = outcomes(law)
            && let Some(count) = atoms.len().checked_pow(size as u32).filter(|&count| count <= points)
        {
            return Ok(Self::product(&atoms, size, count));
        }
        Self::trained(&|rng, draw| law.fill(rng, draw), size, points, seed)
    }

    /// The mean squared distance from a draw to its nearest point.
    pub fn distortion(&self) -> f64 {
        self.local_l2.sum()
    }

    /// The mean distance from a draw to its nearest point.
    pub fn mean_distance(&self) -> f64 {
        self.local_l1.sum()
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.points.nrows()
    }

    /// Whether there are no points, which no constructor gives.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of coordinates of a point.
    pub fn dimension(&self) -> usize {
        self.points.ncols()
    }

    /// The weighted sum of `f` over the points.
    pub fn expect(&self, mut f: impl FnMut(ArrayView1<f64>) -> f64) -> f64 {
        self.points.outer_iter().zip(&self.weights).map(|(point, weight)| weight * f(point)).sum()
    }

    pub(crate) fn on_line(cells: &[LineCell]) -> Self {
        Self {
            points: Array2::from_shape_fn((cells.len(), 1), |(row, _)| cells[row].point),
            weights: cells.iter().map(|cell| cell.weight).collect(),
            local_l2: cells.iter().map(|cell| cell.l2).collect(),
            local_l1: cells.iter().map(|cell| cell.l1).collect(),
        }
    }

    /// All `count` outcomes of `size` copies.
    fn product(atoms: &Rule, size: usize, count: usize) -> Self {
        let digit = |row: usize, axis: usize| row / atoms.len().pow((size - 1 - axis) as u32) % atoms.len();
        Self {
            points: Array2::from_shape_fn((count, size), |(row, axis)| atoms.nodes[digit(row, axis)]),
            weights: (0..count).map(|row| (0..size).map(|axis| atoms.weights[digit(row, axis)]).product()).collect(),
            local_l2: Array1::zeros(count),
            local_l1: Array1::zeros(count),
        }
    }
}

/// One row of a quantizer on the line.
pub(crate) struct LineCell {
    pub point: f64,
    pub weight: f64,
    pub l2: f64,
    pub l1: f64,
}

/// The outcomes of a law, if they can be listed.
pub(crate) fn outcomes(law: &Distribution) -> Option<Rule> {
    law.constant().map(Rule::point).or_else(|| law.atoms(ATOM_TAIL))
}
