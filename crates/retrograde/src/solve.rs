//! The one call that solves a problem.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use retrograde_core_types::{Observer, Problem, SolveError, Watch};
use retrograde_evaluation::{Answer, Tolerance, refine};

use crate::methods;

/// What to ask of a solve.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The method; by default, the one that suits the problem.
    pub method: Option<String>,
    /// The method's options, as in a model file's `[solver]` table.
    pub options: BTreeMap<String, String>,
    /// How accurate the answer must be.
    pub tolerance: Tolerance,
    /// When to settle for the best answer so far.
    pub time_limit: Duration,
    /// Fixes the answer, at any number of threads.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: None,
            options: BTreeMap::new(),
            tolerance: Tolerance::default(),
            time_limit: Duration::from_secs(300),
            seed: 0,
        }
    }
}

/// An answer, and how it was found.
#[derive(Clone, Debug)]
pub struct Solution {
    /// The method that ran.
    pub method: &'static str,
    /// Why it suits the problem.
    pub reason: String,
    /// How long it all took.
    pub seconds: f64,
    /// The value, the policy and their errors.
    pub answer: Answer,
}

/// Solves `problem` on the threads of the current `rayon` pool.
pub fn solve(problem: Arc<dyn Problem>, settings: &Settings, observer: &dyn Observer) -> Result<Solution, SolveError> {
    let (started, watch) = (Instant::now(), Watch::new(observer, settings.time_limit));
    let (solver, reason) = methods::choose(&problem, settings)?;
    // From inside the pool, the many small parallel loops need no hand-over between threads.
    let answer = rayon::scope(|_| refine(&problem, solver.as_ref(), settings.tolerance, settings.seed, &watch))?;
    Ok(Solution { method: solver.name(), reason, seconds: started.elapsed().as_secs_f64(), answer })
}
