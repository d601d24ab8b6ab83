//! Which engine a problem and a scheme go to.

use std::sync::Arc;

use retrograde_core_types::{Problem, Refinement, SolveError, Solver, StateKind, Watch};

use crate::{Regression, Scheme, control, stopping};

impl Scheme {
    /// The name that `--method` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Now => "regress-now",
            Self::Later => "regress-later",
            Self::Randomized => "control-randomization",
        }
    }
}

impl Solver for Regression {
    fn name(&self) -> &'static str {
        self.scheme.name()
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        self.check()?;
        let spec = problem.spec();
        match (spec.steps(), spec.stopping, self.scheme) {
            (None, ..) => Err(SolveError::Unsuited("regression needs a fixed number of steps".into())),
            (_, true, Scheme::Now) => {
                Ok(format!("stopping does not move the paths of the {} states", spec.states.len()))
            }
            (_, true, Scheme::Randomized) => Err(SolveError::Unsuited("stopping has no control to randomise".into())),
            _ => control::assess(self, problem),
        }
    }

    /// Grids grow with the power of the dimension, and regression only with the dimension.
    fn excels(&self, problem: &Arc<dyn Problem>) -> bool {
        let (spec, Some(graph), Scheme::Now) = (problem.spec(), problem.graph(), self.scheme) else { return false };
        let exogenous = graph.structure().exogenous;
        let factors = spec.states.iter().zip(exogenous).filter(|(state, free)| *free && state.kind == StateKind::Real);
        factors.count() >= if spec.stopping { 3 } else { 4 }
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        <Self as Solver>::assess(self, &problem)?;
        Ok(match (problem.spec().stopping, self.scheme) {
            (true, Scheme::Now) => Box::new(stopping::Levels::new(self.clone(), problem, seed)?),
            _ => Box::new(control::Levels::new(self.clone(), problem, seed, watch)?),
        })
    }
}
