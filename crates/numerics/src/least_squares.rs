//! Least squares that streams over its samples.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use crate::Block;

/// A feature is dropped if the others explain all but this share of its sum of squares: the rest is rounding.
const UNEXPLAINED: f64 = 1e-13;

/// Sums from which several targets are fitted on the same features. Memory does not grow with the samples.
///
/// Features may come in any units, but one whose spread is under a millionth of its mean must be centred first.
/// For the same answer at any thread count, give each piece of work its own sums and [`merge`](Self::merge) them in order.
///
/// ```
/// use ndarray::array;
/// use retrograde_numerics::LeastSquares;
///
/// // A row for each feature or target, a column for each sample.
/// let mut sums = LeastSquares::new(2, 1);
/// sums.add(array![[1.0, 1.0], [0.0, 1.0]].view(), array![[3.0, 5.0]].view());
/// sums.add(array![[1.0], [2.0]].view(), array![[7.0]].view());
/// let line = sums.solve()?.coefficients;
/// assert!((line[[0, 0]] - 3.0).abs() < 1e-12 && (line[[0, 1]] - 2.0).abs() < 1e-12);
/// # Ok::<(), retrograde_numerics::NotFinite>(())
/// ```
#[derive(Clone, Debug)]
pub struct LeastSquares {
    /// Features by features; only the lower triangle is kept.
    gram: Mat<f64>,
    /// Features by targets.
    moments: Mat<f64>,
    samples: usize,
}

/// The coefficients that fit best.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearFit {
    /// A row for each target, a column for each feature. A feature that adds nothing to the others gets zero.
    pub coefficients: Array2<f64>,
    /// How many features were used.
    pub rank: usize,
}

/// A sample or a weight was infinite or not a number, or its square overflowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a least-squares fit met a number that is not finite")]
pub struct NotFinite;

impl LeastSquares {
    /// Sums over no samples.
    pub fn new(features: usize, targets: usize) -> Self {
        Self { gram: Mat::zeros(features, features), moments: Mat::zeros(features, targets), samples: 0 }
    }

    /// How many samples were added.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// Adds samples, one in each column. Panics if the shapes disagree.
    pub fn add(&mut self, features: ArrayView2<f64>, targets: ArrayView2<f64>) {
        let (features, targets) = (features.as_standard_layout(), targets.as_standard_layout());
        self.accumulate(matrix(features.view()), matrix(features.view()), matrix(targets.view()));
    }

    /// Adds samples whose squared errors count `weights` times. No weight may be negative.
    pub fn add_weighted(&mut self, features: ArrayView2<f64>, targets: ArrayView2<f64>, weights: &[f64]) {
        assert_eq!(weights.len(), features.ncols(), "one weight for each sample");
        let (features, targets) = (features.as_standard_layout(), targets.as_standard_layout());
        let mut weighted = Block::from(features.view());
        for row in 0..weighted.rows() {
            weighted.row_mut(row).iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
        }
        self.accumulate(matrix(weighted.view()), matrix(features.view()), matrix(targets.view()));
    }

    fn accumulate(&mut self, weighted: MatRef<f64>, features: MatRef<f64>, targets: MatRef<f64>) {
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        triangular::matmul(
            &mut self.gram,
            lower,
            Accum::Add,
            weighted,
            full,
            features.transpose(),
            full,
            1.0,
            Par::Seq,
        );
        faer::linalg::matmul::matmul(&mut self.moments, Accum::Add, weighted, targets.transpose(), 1.0, Par::Seq);
        self.samples += features.ncols();
    }

    /// Adds every sample of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.gram += &other.gram;
        self.moments += &other.moments;
        self.samples += other.samples;
    }

    /// The best fit of each target.
    pub fn solve(&self) -> Result<LinearFit, NotFinite> {
        self.solve_with_ridge(0.0)
    }

    /// The best fit when each squared coefficient also costs `ridge` times its feature's sum of squares.
    pub fn solve_with_ridge(&self, ridge: f64) -> Result<LinearFit, NotFinite> {
        if !(self.gram.is_all_finite() && self.moments.is_all_finite()) {
            return Err(NotFinite);
        }
        let (features, targets) = self.moments.shape();
        let present: Vec<usize> = (0..features).filter(|&i| self.gram[(i, i)] > f64::MIN_POSITIVE).collect();
        let scales: Vec<f64> = present.iter().map(|&i| self.gram[(i, i)].sqrt().recip()).collect();
        let mut factor = Mat::from_fn(present.len(), present.len(), |i, j| match i == j {
            true => 1.0 + ridge,
            false => self.gram[(present[i], present[j])] * scales[i] * scales[j],
        });
        let used = factorise(factor.as_mut())?;

        let rank = used.len();
        let factor = factor.submatrix(0, 0, rank, rank);
        let mut solution = Mat::from_fn(rank, targets, |i, j| self.moments[(present[used[i]], j)] * scales[used[i]]);
        solve_lower_triangular_in_place(factor, solution.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(factor.transpose(), solution.as_mut(), Par::Seq);

        let mut coefficients = Array2::zeros((targets, features));
        for (i, &feature) in used.iter().enumerate() {
            for target in 0..targets {
                coefficients[[target, present[feature]]] = solution[(i, target)] * scales[feature];
            }
        }
        Ok(LinearFit { coefficients, rank })
    }
}

/// Cholesky's factorisation with pivoting. Returns the columns that carry information, in the factor's order.
fn factorise(mut gram: MatMut<f64>) -> Result<Vec<usize>, NotFinite> {
    let size = gram.nrows();
    let (mut order, mut inverse) = (vec![0; size], vec![0; size]);
    let mut memory = MemBuffer::new(cholesky_in_place_scratch::<usize, f64>(size, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut memory);
    let (found, _) = cholesky_in_place(gram.as_mut(), &mut order, &mut inverse, Par::Seq, stack, Default::default())
        .map_err(|_| NotFinite)?;
    order.truncate((0..found.rank).take_while(|&i| gram[(i, i)].powi(2) > UNEXPLAINED).count());
    Ok(order)
}

/// Writes the product of two matrices, such as coefficients and features, to `product`, which must be in row order.
pub fn multiply(left: ArrayView2<f64>, right: ArrayView2<f64>, mut product: ArrayViewMut2<f64>) {
    let (rows, columns) = product.dim();
    let storage = product.as_slice_mut().expect("the product is in row order");
    let (left, right) = (left.as_standard_layout(), right.as_standard_layout());
    let product = MatMut::from_row_major_slice_mut(storage, rows, columns);
    faer::linalg::matmul::matmul(product, Accum::Replace, matrix(left.view()), matrix(right.view()), 1.0, Par::Seq);
}

fn matrix(array: ArrayView2<'_, f64>) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(array.to_slice().expect("the array is in row order"), array.nrows(), array.ncols())
}
