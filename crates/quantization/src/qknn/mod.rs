//! Qknn: backward induction on grids, with expectations by quantization (Huré 2019, sections 3.4 and 4.3).
//!
//! At each step, from the last, the value at each grid point is the best over controls of the reward plus the
//! quantized expectation of the next value, projected on the next grid. Where the step splits into decision and then
//! noise, that expectation is stored once per post-decision point rather than taken for each candidate control.

mod backward;
mod balance;
mod by_parts;
mod continuation;
mod effort;
mod extent;
mod factor;
mod integrator;
mod landmarks;
mod layout;
mod operator;
mod policy;
mod refinement;
mod saved;
mod settings;
mod store;
mod trend;

use std::sync::Arc;

use retrograde_core_types::{Problem, Refinement, SolveError, Solver, Stages, Watch};
use retrograde_numerics::MOST_AXES;

pub use self::by_parts::ByParts;
pub use self::saved::READER;
pub use self::settings::{GridKind, Projection, Qknn};

/// The most states with a continuum of values that a product grid takes.
pub const MOST_CONTINUOUS_STATES: usize = 6;

/// The most components of the control that the search takes.
pub const MOST_CONTROLS: usize = 8;

/// The most states that a scattered grid takes.
pub const MOST_SCATTERED_STATES: usize = 50;

impl Qknn {
    fn stages(&self, problem: &Arc<dyn Problem>) -> Result<Stages, SolveError> {
        Ok(if self.fast_paths { Stages::new(problem.clone())? } else { Stages::plain(problem.clone()) })
    }
}

impl Solver for Qknn {
    fn name(&self) -> &'static str {
        "qknn"
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        self.check()?;
        let spec = problem.spec();
        let unsuited = |reason: String| Err(SolveError::Unsuited(reason));
        let Some(steps) = spec.steps() else { return unsuited("qknn needs a fixed number of steps".into()) };
        let (states, controls) = (spec.states.len(), spec.controls.len());
        let listed = spec
            .states
            .iter()
            .filter(|state| matches!(state.kind, retrograde_core_types::StateKind::Values(_)))
            .count();
        if self.grid == GridKind::Product && (states > MOST_AXES || states - listed > MOST_CONTINUOUS_STATES) {
            return unsuited(format!(
                "the model is too large for grids: it has {states} state components, and a product grid takes \
                 {MOST_CONTINUOUS_STATES} ({MOST_AXES} counting those with listed `values`)"
            ));
        }
        if states > MOST_SCATTERED_STATES || controls > MOST_CONTROLS {
            return unsuited(format!(
                "the model is too large for grids: it has {states} state and {controls} control components, and the limits \
                 are {MOST_SCATTERED_STATES} and {MOST_CONTROLS}"
            ));
        }
        self.check_memory(effort::least_nodes(self, spec) * steps as f64, states)?;
        Ok(format!("a grid covers {states} state dimension{}", if states == 1 { "" } else { "s" }))
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        self.assess(&problem)?;
        Ok(Box::new(refinement::Levels::new(self.clone(), self.stages(&problem)?, seed, watch)?))
    }
}
