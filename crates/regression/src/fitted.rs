//! Regression on a basis: the sums that stream over paths, and the functions that come of them.

use std::sync::Arc;

use ndarray::Array2;
use retrograde_core_types::SolveError;
use retrograde_core_types::saved::{Unreadable, require};
use retrograde_numerics::{Block, LeastSquares, NotFinite, multiply};
use serde::{Deserialize, Serialize};

use crate::Basis;

const RIDGE: f64 = 0.002;

/// Several targets being regressed on one basis.
///
/// ```
/// use ndarray::Array2;
/// use retrograde_numerics::Block;
/// use retrograde_regression::{Basis, Design, Sums};
///
/// let x = Array2::from_shape_fn((1, 50), |(_, point)| point as f64);
/// let features = Block::from(x.view());
/// let mut sums = Sums::new(Basis::new(&Design::polynomial(2), &features), 1);
/// sums.add(&features, &x.pow2().view().into(), None);
/// let square = sums.solve()?;
/// assert!((square.at(&Block::repeated(&[2.5], 1)).row(0)[0] - 6.25).abs() < 1e-9);
/// # Ok::<(), retrograde_numerics::NotFinite>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sums {
    basis: Arc<Basis>,
    cells: Vec<LeastSquares>,
}

/// A function of the features for each target.
#[derive(Clone, Debug, PartialEq)]
pub struct Fitted {
    basis: Arc<Basis>,
    /// For each cell, a row for each target.
    coefficients: Vec<Array2<f64>>,
}

/// [`Fitted`] as plain data.
#[derive(Serialize, Deserialize)]
pub(crate) struct PlainFit {
    basis: Arc<Basis>,
    coefficients: Vec<Block>,
}

impl PlainFit {
    pub fn of(Fitted { basis, coefficients }: &Fitted) -> Self {
        Self { basis: basis.clone(), coefficients: coefficients.iter().map(|cell| cell.view().into()).collect() }
    }

    pub fn restore(self, features: usize, targets: usize) -> Result<Fitted, Unreadable> {
        let Self { basis, coefficients } = self;
        let is_whole = |cell: &Block| (cell.rows(), cell.lanes()) == (targets, basis.size());
        require(
            basis.fits(features) && coefficients.len() == basis.cells() && coefficients.iter().all(is_whole),
            "a regression",
        )?;
        Ok(Fitted { basis, coefficients: coefficients.iter().map(|cell| cell.view().to_owned()).collect() })
    }
}

/// The lanes in each cell that has any.
fn members(basis: &Basis, features: &Block) -> impl Iterator<Item = (usize, Vec<usize>)> {
    let mut members = vec![Vec::new(); basis.cells()];
    basis.locate(features).into_iter().enumerate().for_each(|(lane, cell)| members[cell].push(lane));
    members.into_iter().enumerate().filter(|(_, lanes)| !lanes.is_empty())
}

impl Sums {
    /// Sums over no points.
    pub fn new(basis: Basis, targets: usize) -> Self {
        Self { cells: vec![LeastSquares::new(basis.size(), targets); basis.cells()], basis: Arc::new(basis) }
    }

    /// Adds points, with a row for each feature and for each target.
    pub fn add(&mut self, features: &Block, targets: &Block, weights: Option<&[f64]>) {
        let add = |sums: &mut LeastSquares, functions: &Block, targets: &Block, weights: Option<&[f64]>| match weights {
            Some(weights) => sums.add_weighted(functions.view(), targets.view(), weights),
            None => sums.add(functions.view(), targets.view()),
        };
        let functions = self.basis.at(features);
        if let [only] = self.cells.as_mut_slice() {
            return add(only, &functions, targets, weights);
        }
        for (cell, lanes) in members(&self.basis, features) {
            let weights: Option<Vec<_>> = weights.map(|weights| lanes.iter().map(|&lane| weights[lane]).collect());
            add(&mut self.cells[cell], &functions.gather(&lanes), &targets.gather(&lanes), weights.as_deref());
        }
    }

    /// Adds the points of `other`, which has the same basis.
    pub fn merge(&mut self, other: &Self) {
        self.cells.iter_mut().zip(&other.cells).for_each(|(own, other)| own.merge(other));
    }

    /// The least-squares fit of each target.
    pub fn solve(&self) -> Result<Fitted, NotFinite> {
        self.solve_with(0.0)
    }

    /// The fit of one step of a backward pass. Features that nearly repeat each other can take huge coefficients that
    /// cancel on the sample but not beside it, where the next step reads them; a faint ridge keeps those small.
    pub(crate) fn solve_step(&self, step: usize) -> Result<Fitted, SolveError> {
        let ridge = if self.basis.features() > 1 { RIDGE } else { 0.0 };
        self.solve_with(ridge).map_err(|error| SolveError::Diverged(format!("at step {step}, {error}")))
    }

    /// The `ridge` weighs as much as that many points.
    fn solve_with(&self, ridge: f64) -> Result<Fitted, NotFinite> {
        let solve = |sums: &LeastSquares| Ok(sums.solve_with_ridge(ridge / sums.samples().max(1) as f64)?.coefficients);
        Ok(Fitted { basis: self.basis.clone(), coefficients: self.cells.iter().map(solve).collect::<Result<_, _>>()? })
    }
}

impl Fitted {
    /// The number of coefficients of each target.
    pub fn size(&self) -> usize {
        self.basis.size() * self.basis.cells()
    }

    /// A row for each target.
    pub fn at(&self, features: &Block) -> Block {
        let product = |coefficients: &Array2<f64>, features: &Block| match coefficients.as_slice() {
            Some(only) if coefficients.nrows() == 1 => self.basis.combine(only, features),
            _ => {
                let mut values = Block::scratch(coefficients.nrows(), features.lanes());
                multiply(coefficients.view(), self.basis.at(features).view(), values.view_mut());
                values
            }
        };
        if let [only] = self.coefficients.as_slice() {
            return product(only, features);
        }
        let mut values = Block::scratch(self.coefficients[0].nrows(), features.lanes());
        for (cell, lanes) in members(&self.basis, features) {
            let own = product(&self.coefficients[cell], &features.gather(&lanes));
            lanes.iter().enumerate().for_each(|(index, &lane)| values.copy_lane(lane, &own, index));
        }
        values
    }

    /// The transpose of [`Fitted::at`]: a row for each point.
    pub(crate) fn by_point(&self, features: &Block) -> Block {
        match self.coefficients.as_slice() {
            [only] if only.nrows() > 1 => {
                let mut values = Block::scratch(features.lanes(), only.nrows());
                multiply(self.basis.at(features).view().t(), only.t(), values.view_mut());
                values
            }
            _ => self.at(features).view().t().into(),
        }
    }
}
