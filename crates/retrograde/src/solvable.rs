//! The two sorts of thing that can be solved: decision problems and BSDEs.

use std::sync::Arc;

use retrograde_core_types::{BsdeProblem, Problem, SolveError, Watch};
use retrograde_evaluation::{Answer, BsdeAnswer, refine, refine_bsde};

use crate::methods::{self, BSDE_METHODS, METHODS};
use crate::{Assessment, Settings, Solution};

/// What [`solve`](crate::solve) takes: any [`Problem`] in an [`Arc`], or a [`BsdeProblem`].
pub trait Solvable: Clone + Send {
    /// [`Answer`] or [`BsdeAnswer`].
    type Answer: Send;

    /// What [`assess`](crate::assess) does.
    fn assess(&self, settings: &Settings) -> Result<Vec<Assessment>, SolveError>;

    /// Chooses a method and refines it. The caller fills in the time taken.
    fn refine(self, settings: &Settings, watch: &Watch) -> Result<Solution<Self::Answer>, SolveError>;
}

impl Solvable for Arc<dyn Problem> {
    type Answer = Answer;

    fn assess(&self, settings: &Settings) -> Result<Vec<Assessment>, SolveError> {
        methods::verdicts(METHODS, self, settings)
    }

    fn refine(self, settings: &Settings, watch: &Watch) -> Result<Solution, SolveError> {
        let (solver, reason) = methods::choose(METHODS, &self, settings)?;
        let answer = refine(&self, solver.as_ref(), settings.tolerance, settings.seed, watch)?;
        Ok(Solution { method: solver.name(), reason, seconds: 0.0, answer })
    }
}

impl<P: Problem + 'static> Solvable for Arc<P> {
    type Answer = Answer;

    fn assess(&self, settings: &Settings) -> Result<Vec<Assessment>, SolveError> {
        (self.clone() as Arc<dyn Problem>).assess(settings)
    }

    fn refine(self, settings: &Settings, watch: &Watch) -> Result<Solution, SolveError> {
        (self as Arc<dyn Problem>).refine(settings, watch)
    }
}

impl Solvable for BsdeProblem {
    type Answer = BsdeAnswer;

    fn assess(&self, settings: &Settings) -> Result<Vec<Assessment>, SolveError> {
        methods::verdicts(BSDE_METHODS, &Arc::new(self.clone()), settings)
    }

    fn refine(self, settings: &Settings, watch: &Watch) -> Result<Solution<BsdeAnswer>, SolveError> {
        let problem = Arc::new(self);
        let (solver, reason) = methods::choose(BSDE_METHODS, &problem, settings)?;
        let answer = refine_bsde(&problem, solver.as_ref(), settings.tolerance, settings.seed, watch)?;
        Ok(Solution { method: solver.name(), reason, seconds: 0.0, answer })
    }
}
