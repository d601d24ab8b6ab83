//! Features of the state, and value functions that are linear in them.

use std::sync::Arc;

use ndarray::Array1;
use retrograde_core_types::saved::{Unreadable, require};
use retrograde_core_types::{Block, Problem, Saved, SolveError, ValueFunction};
use retrograde_expr::{Expr, Exprs, Shape, Tape};
use retrograde_tabular::grid::Surface;
use serde::{Deserialize, Serialize};

/// Features of the state.
pub trait Basis: Send + Sync {
    /// A row for each feature.
    fn features(&self, states: &Block) -> Block;

    /// The same features as [`Terms`], if they are; only those can be saved.
    fn as_terms(&self) -> Option<&Terms> {
        None
    }
}

/// Features written as expressions of the states and of some known functions, such as the fluid value.
pub struct Terms {
    terms: Vec<Expr>,
    /// The states, then what stands for each function.
    variables: Vec<Expr>,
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
        let variables = [states, &names].concat();
        let tape = Tape::compile(&[], &variables, terms)
            .map_err(|error| SolveError::Settings(format!("in the basis: {error}")))?;
        Ok(Self { terms: terms.to_vec(), variables, tape, functions })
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

    fn as_terms(&self) -> Option<&Terms> {
        Some(self)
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

#[derive(Serialize, Deserialize)]
struct Plain {
    terms: Exprs,
    variables: Exprs,
    functions: Vec<Saved>,
    coefficients: Vec<f64>,
    offset: f64,
}

impl Linear {
    const FORM: &str = "linear";

    /// Reads back one whose known functions are [`Surface`]s.
    pub fn restore(saved: &Saved, problem: &dyn Problem) -> Result<Arc<dyn ValueFunction>, Unreadable> {
        let Plain { terms: Exprs(terms), variables: Exprs(variables), functions, coefficients, offset } =
            saved.read()?;
        let size = problem.spec().states.len();
        let has_inputs =
            variables.len() == size + functions.len() && variables.iter().all(|own| own.shape() == Shape::Scalar);
        let has_weights = terms.iter().map(|term| term.shape().len()).sum::<usize>() == coefficients.len();
        require(saved.form == Self::FORM && has_inputs && has_weights, "the value function")?;
        let function =
            |(name, saved): (&Expr, &Saved)| Ok((name.clone(), Arc::new(Surface::restore(saved, size)?) as _));
        let known = variables[size..].iter().zip(&functions).map(function).collect::<Result<Vec<_>, Unreadable>>()?;
        let basis = Arc::new(Terms::new(&terms, &variables[..size], &known)?);
        Ok(Arc::new(Self { basis, coefficients: coefficients.into(), offset }))
    }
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

    fn save(&self) -> Option<Saved> {
        let Terms { terms, variables, functions, .. } = self.basis.as_terms()?;
        let plain = Plain {
            terms: Exprs(terms.clone()),
            variables: Exprs(variables.clone()),
            functions: functions.iter().map(|function| function.save()).collect::<Option<_>>()?,
            coefficients: self.coefficients.to_vec(),
            offset: self.offset,
        };
        Saved::new(Self::FORM, &plain)
    }
}
