//! The one call that solves a problem.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use retrograde_core_types::{Backend, Observer, Problem, SolveError, Solver, Watch};
use retrograde_evaluation::{Answer, Bounding, Tolerance, refine_and_bound};
use retrograde_neural::Engine;

use crate::{Assessment, Solvable};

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
    /// Where networks train, if the method has any.
    pub backend: Backend,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: None,
            options: BTreeMap::new(),
            tolerance: Tolerance::default(),
            time_limit: Duration::from_secs(300),
            seed: 0,
            backend: Backend::Cpu,
        }
    }
}

impl Settings {
    /// Takes out the option `bound`, which belongs to no one method.
    pub(crate) fn without_bound(&self) -> Result<(Self, Bounding), SolveError> {
        let mut settings = self.clone();
        let bounding = match settings.options.remove("bound").as_deref() {
            None => Bounding::WhereCheap,
            Some("true") => Bounding::Always,
            Some("false") => Bounding::Never,
            Some(other) => {
                return Err(SolveError::Settings(format!("the option `bound` is true or false, not `{other}`")));
            }
        };
        Ok((settings, bounding))
    }
}

/// An answer, and how it was found.
#[derive(Clone, Debug)]
pub struct Solution<A = Answer> {
    /// The method that ran.
    pub method: &'static str,
    /// Why it suits the problem.
    pub reason: String,
    /// Where it ran.
    pub backend: Backend,
    /// How long it all took.
    pub seconds: f64,
    /// The value and its error, with the policy or, for a BSDE, the surface.
    pub answer: A,
}

/// Solves `problem` on the threads of the current `rayon` pool.
pub fn solve<P: Solvable>(
    problem: P,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Solution<P::Answer>, SolveError> {
    let (started, watch) = (Instant::now(), Watch::new(observer, settings.time_limit));
    // A back end that is missing is an error whichever method is chosen.
    Engine::new(settings.backend)?;
    // From inside the pool, the many small parallel loops need no hand-over between threads.
    let solution = rayon::scope(|_| problem.refine(settings, &watch))?;
    Ok(Solution { seconds: started.elapsed().as_secs_f64(), ..solution })
}

/// As [`solve`], by a `solver` of your own. It must be set up already: of the options only `bound` counts,
/// and the method and the back end are not passed on.
pub fn solve_with(
    problem: Arc<dyn Problem>,
    solver: &dyn Solver,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Solution, SolveError> {
    let (started, watch) = (Instant::now(), Watch::new(observer, settings.time_limit));
    let (reason, bounding) = (solver.assess(&problem)?, settings.without_bound()?.1);
    let answer =
        rayon::scope(|_| refine_and_bound(&problem, solver, settings.tolerance, bounding, settings.seed, &watch))?;
    let (method, seconds) = (solver.name(), started.elapsed().as_secs_f64());
    Ok(Solution { method, reason, backend: settings.backend, seconds, answer })
}

/// Says which methods fit `problem`, without solving it.
pub fn assess(problem: &impl Solvable, settings: &Settings) -> Result<Vec<Assessment>, SolveError> {
    problem.assess(settings)
}
