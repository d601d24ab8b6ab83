//! The neural schemes.

mod ansatz;
mod backward;
mod dbdp;
mod equation;
mod features;
mod field;
mod forecast;
mod global;
mod levels;
mod multistep;
mod paths;
mod sizes;
mod stopping;
mod target;

use std::sync::Arc;

use retrograde_core_types::{BsdeFit, BsdeProblem, Refinement, SolveError, Solver, Watch};
use retrograde_neural::Backend;

use crate::options::{MOST_STEPS, count};
use equation::Equation;
pub use field::NETWORK_READER;
use levels::Levels;
pub use stopping::{Rdbdp, STOPPING_READER};

/// Deep BSDE holds whole paths in one graph.
const MOST_UNROLLED_STEPS: usize = 500;

/// A neural scheme for BSDEs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Backward, with each network fitted to many later steps, and the trapezoidal rule for the driver.
    Multistep,
    /// Backward one step at a time, with outputs for both `Y` and `Z`.
    Dbdp1,
    /// The same with `Z` as the derivative of the network for `Y`.
    Dbdp2,
    /// DBDP1 above an obstacle.
    Rdbdp,
    /// Forward, with one loss at the horizon.
    DeepBsde,
}

impl Method {
    /// The name that `--method` takes.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Multistep => "multistep",
            Self::Dbdp1 => "dbdp1",
            Self::Dbdp2 => "dbdp2",
            Self::Rdbdp => "rdbdp",
            Self::DeepBsde => "deep-bsde",
        }
    }
}

/// A neural solver for BSDEs, as its settings. A size that is given is not refined, and nor are the others.
#[derive(Clone, Debug, PartialEq)]
pub struct Deep {
    /// The scheme.
    pub method: Method,
    /// The time steps of training.
    pub steps: Option<usize>,
    /// The training paths; for Deep BSDE, those of each iteration.
    pub paths: Option<usize>,
    /// The iterations of Adam; for a backward scheme, at each step.
    pub iterations: Option<usize>,
    /// The units in each of the two hidden layers.
    pub width: Option<usize>,
    /// Where to train.
    pub backend: Backend,
}

impl Deep {
    /// The names that [`Deep::from_options`] reads.
    pub const OPTIONS: [&str; 4] = ["steps", "paths", "iterations", "width"];

    /// A solver that chooses its own sizes.
    pub fn new(method: Method) -> Self {
        Self { method, steps: None, paths: None, iterations: None, width: None, backend: Backend::default() }
    }

    /// The solver with these options, given as text.
    pub fn from_options(method: Method, options: &[(&str, &str)]) -> Result<Self, SolveError> {
        Ok(Self {
            steps: count(options, "steps", MOST_STEPS)?,
            paths: count(options, "paths", 1 << 24)?,
            iterations: count(options, "iterations", 10_000_000)?,
            width: count(options, "width", 512)?,
            ..Self::new(method)
        })
    }

    fn is_fixed(&self) -> bool {
        [self.steps, self.paths, self.iterations, self.width].iter().any(Option::is_some)
    }
}

impl Solver<BsdeProblem, BsdeFit> for Deep {
    fn name(&self) -> &'static str {
        self.method.name()
    }

    fn use_backend(&mut self, backend: Backend) -> Backend {
        self.backend = backend;
        backend
    }

    fn assess(&self, problem: &Arc<BsdeProblem>) -> Result<String, SolveError> {
        if self.method == Method::DeepBsde && self.steps > Some(MOST_UNROLLED_STEPS) {
            return Err(SolveError::Unsuited(format!("it takes at most {MOST_UNROLLED_STEPS} steps")));
        }
        let reason = match (self.method, problem.graph().obstacle.is_some()) {
            (Method::Rdbdp, true) => "a network for each step, kept above the obstacle",
            (Method::Rdbdp, false) => return Err(SolveError::Unsuited("there is no obstacle; use `dbdp1`".into())),
            (_, true) => return Err(SolveError::Unsuited("there is an obstacle; use `rdbdp`".into())),
            (Method::Multistep, _) => "a network for each step, fitted to many later steps",
            (Method::Dbdp1, _) => "a network for Y and Z at each step",
            (Method::Dbdp2, _) => "a network for Y at each step, and Z as its derivative",
            (Method::DeepBsde, _) => "one network for Z along whole paths",
        };
        Ok(reason.into())
    }

    fn start(
        &self,
        problem: Arc<BsdeProblem>,
        seed: u64,
        watch: &Watch,
    ) -> Result<Box<dyn Refinement<BsdeFit>>, SolveError> {
        self.assess(&problem)?;
        Ok(Box::new(Levels::new(self, Equation::of_bsde(problem), seed, watch)?))
    }
}
