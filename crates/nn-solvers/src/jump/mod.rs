//! Fitted policy iteration for problems that move by jumps.
//!
//! Each round runs the policy and fits a network to its value by TD(λ), on returns from which the luck of each jump has
//! been taken. A sum over the next jump then gives what each switch is worth, and a second network learns to set the
//! switches, with each mistake weighted by what it costs (Lazaric, Ghavamzadeh and Munos, 2010).

mod experience;
mod networks;
mod start;
mod training;

use std::sync::Arc;

use retrograde_core_types::jump::jumps_of;
use retrograde_core_types::{Backend, Problem, Refinement, SolveError, Solver, Watch};

pub use self::networks::JUMP_READER;

/// Fitted policy iteration, as its settings.
#[derive(Clone, Debug, PartialEq)]
pub struct FittedPolicyIteration {
    /// The units in each of the two hidden layers of the value's network. The policy's has three quarters as many.
    pub width: usize,
    /// Where the networks train.
    pub backend: Backend,
}

impl Default for FittedPolicyIteration {
    fn default() -> Self {
        Self { width: 48, backend: Backend::Cpu }
    }
}

impl FittedPolicyIteration {
    /// The names that [`FittedPolicyIteration::set`] takes.
    pub const OPTIONS: [&str; 1] = ["width"];

    /// Sets an option from its text.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), SolveError> {
        match (name, value.parse()) {
            ("width", Ok(width @ 1..=512)) => self.width = width,
            ("width", _) => {
                return Err(SolveError::Settings(format!("the option `width` is from 1 to 512, not `{value}`")));
            }
            _ => return Err(SolveError::Settings(format!("{} has no option `{name}`", self.name()))),
        }
        Ok(())
    }
}

impl Solver for FittedPolicyIteration {
    fn name(&self) -> &'static str {
        "fitted-policy-iteration"
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        jumps_of(problem.as_ref())?;
        Ok(format!("networks learn the value and the decisions in {} state dimensions", problem.spec().states.len()))
    }

    fn use_backend(&mut self, backend: Backend) -> Backend {
        self.backend = backend;
        backend
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        Ok(Box::new(training::Rounds::new(self, problem, seed, watch)?))
    }
}
