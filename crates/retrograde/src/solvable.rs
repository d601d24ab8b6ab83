//! The sorts of thing that can be solved: decision problems, BSDEs and plants in continuous time.

use std::sync::Arc;

use retrograde_core_types::{BsdeProblem, Plant, Problem, SolveError, Watch};
use retrograde_evaluation::{Answer, BsdeAnswer, PlantAnswer, refine_and_bound, refine_bsde, refine_plant};

use crate::methods::{self, BSDE_METHODS, PLANT_METHODS};
use crate::{Assessment, Settings, Solution};

/// What [`solve`](crate::solve) takes: any [`Problem`] in an [`Arc`], a [`BsdeProblem`] or a [`Plant`].
pub trait Solvable: Clone + Send {
    /// [`Answer`], [`BsdeAnswer`] or [`PlantAnswer`].
    type Answer: Send;

    /// What [`assess`](crate::assess) does.
    fn assess(&self, settings: &Settings) -> Result<Vec<Assessment>, SolveError>;

    /// Chooses a method and refines it. The caller fills in the time taken.
    fn refine(self, settings: &Settings, watch: &Watch) -> Result<Solution<Self::Answer>, SolveError>;
}

impl Solvable for Arc<dyn Problem> {
    type Answer = Answer;

    fn assess(&self, settings: &Settings) -> Result<Vec<Assessment>, SolveError> {
        methods::verdicts(methods::of(self.as_ref()), self, &settings.without_bound()?.0)
    }

    fn refine(self, settings: &Settings, watch: &Watch) -> Result<Solution, SolveError> {
        let (settings, bounding) = settings.without_bound()?;
        let (solver, reason, backend) = methods::choose(methods::of(self.as_ref()), &self, &settings)?;
        let answer = refine_and_bound(&self, solver.as_ref(), settings.tolerance, bounding, settings.seed, watch)?;
        Ok(Solution { method: solver.name(), reason, backend, seconds: 0.0, answer })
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
        let (solver, reason, backend) = methods::choose(BSDE_METHODS, &problem, settings)?;
        let answer = refine_bsde(&problem, solver.as_ref(), settings.tolerance, settings.seed, watch)?;
        Ok(Solution { method: solver.name(), reason, backend, seconds: 0.0, answer })
    }
}

impl Solvable for Plant {
    type Answer = PlantAnswer;

    fn assess(&self, settings: &Settings) -> Result<Vec<Assessment>, SolveError> {
        methods::verdicts(PLANT_METHODS, &Arc::new(self.clone()), settings)
    }

    fn refine(self, settings: &Settings, watch: &Watch) -> Result<Solution<PlantAnswer>, SolveError> {
        let plant = Arc::new(self);
        let (solver, reason, backend) = methods::choose(PLANT_METHODS, &plant, settings)?;
        let answer = refine_plant(&plant, solver.as_ref(), settings.tolerance, watch)?;
        Ok(Solution { method: solver.name(), reason, backend, seconds: 0.0, answer })
    }
}
