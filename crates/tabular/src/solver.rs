//! The two methods as a solver.

use std::sync::Arc;

use retrograde_core_types::{Distribution, Problem, Refinement, SolveError, Solver, ValueFunction, Watch};

use crate::exact::Narrowing;
use crate::{Method, Quadrature, Table, grid};

/// Value iteration or policy iteration, as its settings. It lists the states if it can, and otherwise lays grids.
#[derive(Clone)]
pub struct Tabular {
    /// Which of the two.
    pub method: Method,
    /// The most that a table or a grid may take, in megabytes.
    pub memory: usize,
    /// A guess at the value function to start from, in place of zero.
    pub start: Option<Arc<dyn ValueFunction>>,
    /// How grids take expectations. The default is Gauss rules; `retrograde-quantization` has one that suits kinks.
    pub quadrature: Quadrature,
}

impl Tabular {
    /// The default settings.
    pub fn new(method: Method) -> Self {
        let quadrature = |law: &Distribution, nodes: usize| law.atoms(1e-12).unwrap_or_else(|| law.gauss_rule(nodes));
        Self { method, memory: 1700, start: None, quadrature }
    }
}

impl Solver for Tabular {
    fn name(&self) -> &'static str {
        match self.method {
            Method::ValueIteration => "value-iteration",
            Method::PolicyIteration => "policy-iteration",
        }
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        let (spec, obstacle) = (problem.spec(), Table::obstacle(problem.as_ref()));
        match (obstacle, spec.steps()) {
            (_, Some(_)) if self.method == Method::PolicyIteration => {
                Err(SolveError::Unsuited("policy iteration is for problems with no fixed number of steps".into()))
            }
            (None, _) => Ok("the controls and the noise are discrete, so the states may be listed".into()),
            (Some(obstacle), Some(_)) => {
                Err(SolveError::Unsuited(format!("{obstacle}, so the states cannot be listed")))
            }
            (Some(obstacle), None) => grid::check_size(spec).map(|()| format!("{obstacle}, so grids cover the states")),
        }
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        self.assess(&problem)?;
        match Table::explore(problem.clone(), self.memory, watch) {
            Ok(table) => Ok(Box::new(Narrowing::new(table, self.method, self.start.as_deref()))),
            Err(SolveError::Unsuited(_))
                if problem.spec().steps().is_none() && grid::check_size(problem.spec()).is_ok() =>
            {
                Ok(Box::new(grid::Levels::new(self.clone(), problem, seed, watch)?))
            }
            Err(failure) => Err(failure),
        }
    }
}
