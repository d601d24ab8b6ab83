//! The backward Euler scheme on quantization grids, for one or two states.

mod layout;
mod sweep;

use std::sync::Arc;

use retrograde_core_types::{BsdeFit, BsdeProblem, Field, Refinement, SolveError, Solver, Watch};

use crate::options::{MOST_STEPS, count};
pub use sweep::GRID_READER;
use sweep::{Sweep, Tables};

const MOST_STATES: usize = 2;
const MOST_NOISES: usize = 3;
const FIRST_STEPS: usize = 8;

/// A level is not started if it would take more values of the next step than this.
const MOST_WORK: f64 = 1e10;

/// A scheme that is unstable at one step length gets shorter ones, down to this many steps.
const MOST_STEPS_FOR_STABILITY: usize = 256;

/// The scheme of DBDP with grids in place of networks: `Z = E[Y' dW] / dt` and `Y = E[Y'] + f(Y, Z) dt`, kept above any
/// obstacle. Each level doubles the steps, and two levels together cancel the error of first order (Richardson).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BackwardGrid {
    /// Fixes the number of steps of the last level. The grids grow with it.
    pub steps: Option<usize>,
}

impl BackwardGrid {
    /// The names that [`BackwardGrid::from_options`] reads.
    pub const OPTIONS: [&str; 1] = ["steps"];

    /// The solver with these options, given as text.
    pub fn from_options(options: &[(&str, &str)]) -> Result<Self, SolveError> {
        Ok(Self { steps: count(options, "steps", MOST_STEPS)? })
    }
}

impl Solver<BsdeProblem, BsdeFit> for BackwardGrid {
    fn name(&self) -> &'static str {
        "backward-grid"
    }

    fn assess(&self, problem: &Arc<BsdeProblem>) -> Result<String, SolveError> {
        let (states, noises) = (problem.states(), problem.noises());
        if states > MOST_STATES || noises > MOST_NOISES {
            return Err(SolveError::Unsuited(format!(
                "grids take at most {MOST_STATES} states and {MOST_NOISES} noises, and there are {states} and {noises}"
            )));
        }
        sweep::quadrature(problem, 1)?;
        match self.steps {
            Some(..FIRST_STEPS) => Err(SolveError::Unsuited(format!("it takes at least {FIRST_STEPS} steps"))),
            Some(steps) if work(problem, steps) > MOST_WORK => {
                Err(SolveError::Unsuited(format!("{steps} steps need larger grids than this method allows")))
            }
            _ => Ok(format!("{} on a grid", if states == 1 { "one state fits" } else { "two states fit" })),
        }
    }

    fn start(
        &self,
        problem: Arc<BsdeProblem>,
        seed: u64,
        _: &Watch,
    ) -> Result<Box<dyn Refinement<BsdeFit>>, SolveError> {
        self.assess(&problem)?;
        let mut schedule: Vec<_> = match self.steps {
            Some(steps) => (0..4).rev().map(|halvings| steps >> halvings).collect(),
            None => (0..)
                .map(|level| FIRST_STEPS << level)
                .take_while(|&steps| work(&problem, steps) <= MOST_WORK)
                .collect(),
        };
        schedule.reverse();
        Ok(Box::new(Levels { problem, seed, schedule, is_fixed: self.steps.is_some(), last: None }))
    }
}

/// Nodes on each axis. Cubic interpolation errs by their spacing to the fourth power at every step, so this keeps that
/// error of second order in the step, like the one that extrapolation leaves.
fn points(steps: usize) -> usize {
    8 + (2.5 * (steps as f64).powf(0.75)) as usize
}

fn work(problem: &BsdeProblem, steps: usize) -> f64 {
    let outcomes = sweep::nodes_per_noise(problem, false).pow(problem.noises() as u32);
    (steps * outcomes) as f64 * (points(steps) as f64).powi(problem.states() as i32)
}

struct Levels {
    problem: Arc<BsdeProblem>,
    seed: u64,
    /// The step counts to come, the next one last.
    schedule: Vec<usize>,
    is_fixed: bool,
    last: Option<(usize, f64, Arc<Tables>)>,
}

impl Refinement<BsdeFit> for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<BsdeFit>, SolveError> {
        while let Some(steps) = self.schedule.pop() {
            let guide = self.last.as_ref().map(|(.., tables)| tables.as_ref() as &dyn Field);
            let grids = layout::grids(&self.problem, steps, points(steps), guide, self.seed)?;
            let (value, tables) = match Sweep::new(&self.problem, grids)?.run(watch) {
                Err(SolveError::Diverged(_)) if steps < MOST_STEPS_FOR_STABILITY && !self.schedule.is_empty() => {
                    self.last = None;
                    continue;
                }
                swept => swept?,
            };
            let field = Arc::new(tables);
            if let Some((fewer, coarse, _)) = self.last.replace((steps, value, field.clone())) {
                return Ok(Some(BsdeFit {
                    value: value + (value - coarse) * fewer as f64 / (steps - fewer) as f64,
                    converges: true,
                    field,
                    effort: format!("{steps} steps, {} nodes on each axis", points(steps)),
                }));
            }
        }
        Ok(None)
    }

    fn is_fixed(&self) -> bool {
        self.is_fixed
    }
}
