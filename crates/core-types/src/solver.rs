//! What a solver takes and gives.

use std::sync::Arc;

use retrograde_numerics::Grid;

use crate::{Backend, Block, Problem, Saved, SolveError, Watch};

/// The least and the greatest value of each state.
pub type Ends = Vec<[f64; 2]>;

/// The box around the finite entries of `states`.
pub fn ends_of(states: &Block) -> Ends {
    let widened = |[lo, hi]: [f64; 2], value: &f64| [lo.min(*value), hi.max(*value)];
    let finite = |row| states.row(row).iter().filter(|value| value.is_finite());
    (0..states.rows()).map(|row| finite(row).fold([f64::INFINITY, f64::NEG_INFINITY], widened)).collect()
}

/// The box that `grid` covers.
pub fn ends_of_grid(grid: &Grid) -> Ends {
    grid.axes().iter().map(|axis| [axis.nodes()[0], axis.nodes()[axis.size() - 1]]).collect()
}

/// A rule that gives the control from the step and the state.
pub trait Policy: Send + Sync {
    /// The controls for `states`, a row for each.
    fn decide(&self, step: usize, states: &Block) -> Block;

    /// Its plain data, with that of the value function that came with it; `None` if it cannot be [saved](crate::saved).
    fn save(&self) -> Option<Saved> {
        None
    }

    /// The box in which it was trained for `step`. Without one, that is taken to be where its own paths go.
    fn region(&self, _step: usize) -> Option<Ends> {
        None
    }
}

/// An estimate of what is still to be paid from a state on, counted at that step.
pub trait ValueFunction: Send + Sync {
    /// One row: the value in each lane. It is not finite at a state that must be avoided.
    fn value(&self, step: usize, states: &Block) -> Block;

    /// Its plain data, for a policy that holds it as a part.
    fn save(&self) -> Option<Saved> {
        None
    }

    /// The box in which it was fitted, for a policy that holds it as a part.
    fn region(&self, _step: usize) -> Option<Ends> {
        None
    }
}

/// A solver's answer at one level of effort.
#[derive(Clone)]
pub struct Fit {
    /// The solver's own estimate of the optimal value.
    pub value: f64,
    /// The policy.
    pub policy: Arc<dyn Policy>,
    /// The value function, from which the evaluator builds its control variate.
    pub value_function: Option<Arc<dyn ValueFunction>>,
    /// The level of effort, in a few words.
    pub effort: String,
}

/// How far a fit's value is from the optimum, where the method itself can tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    /// The distance.
    pub error: f64,
    /// Whether that is a bound, rather than an estimate.
    pub proven: bool,
}

/// A method. It does not mark its own work: the driver in `retrograde-evaluation` does.
///
/// It takes decision problems, unless it is a [`BsdeSolver`](crate::BsdeSolver).
pub trait Solver<P: ?Sized = dyn Problem, F = Fit>: Send + Sync {
    /// The name that `--method` takes.
    fn name(&self) -> &'static str;

    /// Why the method suits `problem`, or why not. It answers at once, without solving.
    fn assess(&self, problem: &Arc<P>) -> Result<String, SolveError>;

    /// Whether, if it fits `problem`, it should be chosen ahead of methods that are otherwise preferred.
    fn excels(&self, _problem: &Arc<P>) -> bool {
        false
    }

    /// Asks for its networks to train on `backend`, and returns where it will run. Without networks that is the CPU.
    fn use_backend(&mut self, _backend: Backend) -> Backend {
        Backend::Cpu
    }

    /// Does the work that all levels of effort share.
    fn start(&self, problem: Arc<P>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement<F>>, SolveError>;
}

/// A sequence of ever better fits.
pub trait Refinement<F = Fit> {
    /// The next fit, whose error should be at most about two thirds of the last one's; `None` if there is no room
    /// for another.
    fn refine(&mut self, watch: &Watch) -> Result<Option<F>, SolveError>;

    /// The certificate of the last fit. A method that gives them gives one with an infinite error before its first fit.
    fn certificate(&self) -> Option<Certificate> {
        None
    }

    /// Whether its values come from random samples, so that levels can agree by luck.
    fn is_sampled(&self) -> bool {
        true
    }

    /// Whether the user fixed the size, so that every fit is wanted, whatever the tolerance.
    fn is_fixed(&self) -> bool {
        false
    }

    /// For a method whose own value is a noisy sample mean: a cautious estimate of how far the latest policy falls
    /// short of the best, infinite until there is one. The answer is then built on what the policy earns.
    fn shortfall(&self) -> Option<f64> {
        None
    }

    /// Whether a control problem should get a dual bound by default, as the method's errors are hard to see without.
    fn wants_bound(&self) -> bool {
        false
    }
}
