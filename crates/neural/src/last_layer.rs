//! The last layer by least squares, which Adam only approaches.

use rayon::prelude::*;
use retrograde_core_types::SolveError;
use retrograde_numerics::{Block, LeastSquares};

use crate::Network;

/// Samples in one piece of work.
const PIECE: usize = 1024;
/// Hidden units are nearly dependent. This keeps their weights small enough for `f32`, and for Adam to go on from.
const RIDGE: f64 = 1e-7;

impl Network {
    /// Sets the last layer so that the outputs at `inputs` are nearest to `targets`.
    ///
    /// Lanes where a target is not finite do not count. Directions that the samples do not determine keep their
    /// weights.
    pub fn fit_last_layer(&mut self, inputs: &Block, targets: &Block) -> Result<(), SolveError> {
        self.fit_coefficients(inputs, &Block::filled(1, inputs.lanes(), 1.0), targets, RIDGE)
    }

    /// As [`Network::fit_last_layer`], where the outputs are coefficients of the rows of `factors`: they come in a run
    /// for each factor, and a target is the sum over factors of the factor times its output in that run.
    ///
    /// The larger `ridge` is, the nearer the weights stay to what they were.
    pub fn fit_coefficients(
        &mut self,
        inputs: &Block,
        factors: &Block,
        targets: &Block,
        ridge: f64,
    ) -> Result<(), SolveError> {
        let (width, features) = (self.architecture().last_width(), self.architecture().features());
        assert_eq!(
            self.architecture().outputs,
            factors.rows() * targets.rows(),
            "an output for each factor and target"
        );
        let is_usable = |&lane: &usize| (0..targets.rows()).all(|row| targets.row(row)[lane].is_finite());
        let lanes: Vec<usize> = (0..inputs.lanes()).filter(is_usable).collect();
        let piece = |lanes: &[usize]| self.sums(&inputs.gather(lanes), &factors.gather(lanes), targets.gather(lanes));
        let mut sums = LeastSquares::new(factors.rows() * (features + 1), targets.rows());
        for group in lanes.chunks(16 * PIECE) {
            group.par_chunks(PIECE).map(piece).collect::<Vec<_>>().iter().for_each(|piece| sums.merge(piece));
        }
        let fit = sums.solve_with_ridge(ridge).map_err(|error| SolveError::Diverged(error.to_string()))?;

        let gains: Vec<f64> = self.output.gains().collect();
        let mut weights = self.last_layer_mut().iter_mut();
        for columns in [0..width, features..features + 1, width..features] {
            for (output, gain) in gains.iter().enumerate() {
                let (target, first) = (output % targets.rows(), output / targets.rows() * (features + 1));
                let changes = columns.clone().map(|column| fit.coefficients[[target, first + column]] * gain);
                changes.zip(&mut weights).for_each(|(change, weight)| *weight += change as f32);
            }
        }
        Ok(())
    }

    /// The sums that regress what is left of the targets on each factor times each feature and one.
    fn sums(&self, inputs: &Block, factors: &Block, mut residuals: Block) -> LeastSquares {
        let (outputs, targets) = (self.evaluate(inputs), residuals.rows());
        let features = Block::stacked(&[&self.features(inputs), &Block::filled(1, inputs.lanes(), 1.0)]);
        let mut regressors = Block::scratch(factors.rows() * features.rows(), inputs.lanes());
        for factor in 0..factors.rows() {
            for target in 0..targets {
                let terms = outputs.row(factor * targets + target).iter().zip(factors.row(factor));
                residuals.row_mut(target).iter_mut().zip(terms).for_each(|(residual, (a, b))| *residual -= a * b);
            }
            for feature in 0..features.rows() {
                let terms = features.row(feature).iter().zip(factors.row(factor));
                let row = regressors.row_mut(factor * features.rows() + feature);
                row.iter_mut().zip(terms).for_each(|(regressor, (a, b))| *regressor = a * b);
            }
        }
        let mut sums = LeastSquares::new(regressors.rows(), targets);
        sums.add(regressors.view(), residuals.view());
        sums
    }
}
