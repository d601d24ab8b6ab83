//! Features of the state, and value functions that are linear in them.

use std::sync::Arc;

use ndarray::Array1;
use retrograde_core_types::{Block, SolveError, ValueFunction};
use retrograde_expr::{Expr, Tape};

/// Features of the state.
pub trait Basis: Send + Sync {
    /// A row for each feature.
    fn features(&self, states: &Block) -> Block;
}

/// Features written as expressions of the states and of some known functions, such as the fluid value.
pub struct Terms {
    tape: Tape<f64>,
    functions: Vec<Arc<dyn ValueFunction>>,
}

impl Terms {
    /// `states` has a variable for each component. Each of `functions` comes with the variable that stands for it.
    pub fn new(
        terms: &[Expr],
        states: &[Expr],
        functions: &[(Expr, Arc<dyn ValueFunction>)],
    ) -> Result<Self, SolveError> {
        let used = functions.iter().filter(|(name, _)| terms.iter().any(|term| term.variables().contains(name)));
        let (names, functions): (Vec<_>, _) = used.cloned().unzip();
        let tape = Tape::compile(&[], &[states, &names].concat(), terms);
        Ok(Self { tape: tape.map_err(|error| SolveError::Settings(format!("in the basis: {error}")))?, functions })
    }
}

impl Basis for Terms {
    fn features(&self, states: &Block) -> Block {
        let known: Vec<_> = self.functions.iter().map(|function| function.value(0, states)).collect();
        let inputs: Vec<_> = [states].into_iter().chain(&known).map(Block::as_slice).collect();
        let mut features = Block::scratch(self.tape.output_rows(), states.lanes());
        self.tape.run(states.lanes(), &[], &inputs, &mut [features.as_mut_slice()]);
        features
    }
}

/// A weighted sum of features.
#[derive(Clone)]
pub struct Linear {
    /// The features.
    pub basis: Arc<dyn Basis>,
    /// Their weights.
    pub coefficients: Array1<f64>,
    /// A constant to add.
    pub offset: f64,
}

impl ValueFunction for Linear {
    fn value(&self, _: usize, states: &Block) -> Block {
        let (features, mut values) = (self.basis.features(states), Block::filled(1, states.lanes(), self.offset));
        for (row, &coefficient) in self.coefficients.iter().enumerate() {
            values
                .row_mut(0)
                .iter_mut()
                .zip(features.row(row))
                .for_each(|(value, feature)| *value += coefficient * feature);
        }
        values
    }
}
