//! What comes back for a BSDE.

use std::fmt;
use std::sync::Arc;

use retrograde_core_types::{Block, BsdeProblem, Field};

use crate::Ending;

/// `Y(0)`, its error, and the solution of the PDE behind it.
#[derive(Clone, Debug)]
pub struct BsdeAnswer {
    /// The best estimate of `Y(0)` in continuous time.
    pub value: f64,
    /// How far the truth may be from it, counting training, sampling and the time step.
    pub value_error: f64,
    /// The number of fresh paths behind it.
    pub paths: usize,
    /// The tolerance, in the payoff's units.
    pub tolerance: f64,
    /// The solver's level of effort, in a few words.
    pub effort: String,
    /// Why refinement ended.
    pub ending: Ending,
    /// The solver's own estimate at each level, coarsest first.
    pub levels: Vec<f64>,
    /// The solution at other times and states.
    pub surface: Surface,
}

impl BsdeAnswer {
    /// Whether the error is within the tolerance.
    pub fn is_accurate(&self) -> bool {
        self.value_error <= self.tolerance
    }
}

/// The function `u` with `Y(t) = u(t, X(t))`, as the solver fitted it where paths go. The tolerance is not about it.
///
/// Blocks of states have a row for each component and a lane for each point. Times are held within the horizon.
#[derive(Clone)]
pub struct Surface {
    problem: Arc<BsdeProblem>,
    field: Arc<dyn Field>,
    /// For each state, a distance over which to take differences.
    widths: Vec<f64>,
}

impl Surface {
    /// The surface of a solver's field.
    pub fn new(problem: Arc<BsdeProblem>, field: Arc<dyn Field>) -> Self {
        // Networks round to single precision, so differences cannot be much narrower than a hundredth of the spread.
        let (horizon, noises) = (problem.horizon(), problem.noises());
        let mut kicks = Block::filled(noises, noises + 1, 0.0);
        kicks.view_mut().diag_mut().fill(0.01 * horizon.sqrt());
        let start = problem.initial(noises + 1);
        let moves = &problem.next(0.0, 1e-3 * horizon, &start, &kicks).view() - &start.view();
        let width = |(state, drift): (usize, &f64)| {
            let spread = moves.row(state).iter().map(|moved| (moved - drift).powi(2)).sum::<f64>().sqrt();
            let sizes = [spread, 10.0 * drift.abs(), 1e-3 * start.row(state)[0].abs()];
            sizes.into_iter().find(|size| *size > 0.0).unwrap_or(1e-3)
        };
        let widths = moves.column(noises).iter().enumerate().map(width).collect();
        Self { problem, field, widths }
    }

    /// The solver's field.
    pub fn field(&self) -> &Arc<dyn Field> {
        &self.field
    }

    /// The field's step at or before `time`, and the share of that step which has passed.
    fn locate(&self, time: f64) -> (usize, f64) {
        let steps = self.field.steps();
        let position = (time / self.problem.horizon()).clamp(0.0, 1.0) * steps as f64;
        let step = (position as usize).min(steps - 1);
        (step, position - step as f64)
    }

    /// One row: `u`.
    pub fn value(&self, time: f64, states: &Block) -> Block {
        let (step, passed) = self.locate(time);
        let at = |step| match step < self.field.steps() {
            true => self.field.at(step, states).part(0..1),
            false => self.problem.terminal(states),
        };
        let mut values = blend(at(step), &at(step + 1), passed);
        if let Some(obstacle) = self.problem.obstacle(time.clamp(0.0, self.problem.horizon()), states) {
            values.view_mut().zip_mut_with(&obstacle.view(), |value, floor| *value = value.max(*floor));
        }
        values
    }

    /// The slope of `u` in each state, by central differences.
    pub fn gradient(&self, time: f64, states: &Block) -> Block {
        let mut slopes = Block::scratch(states.rows(), states.lanes());
        for (state, &width) in self.widths.iter().enumerate() {
            let [above, below] = [width, -width].map(|shift| {
                let mut moved = states.clone();
                moved.row_mut(state).iter_mut().for_each(|entry| *entry += shift);
                self.value(time, &moved)
            });
            for (lane, slope) in slopes.row_mut(state).iter_mut().enumerate() {
                *slope = (above.row(0)[lane] - below.row(0)[lane]) / (2.0 * width);
            }
        }
        slopes
    }

    /// `Z`, with a row for each noise.
    pub fn z(&self, time: f64, states: &Block) -> Block {
        let (step, passed) = self.locate(time);
        let at =
            |step: usize| self.field.at(step.min(self.field.steps() - 1), states).part(1..1 + self.problem.noises());
        blend(at(step), &at(step + 1), passed)
    }
}

fn blend(mut first: Block, second: &Block, share: f64) -> Block {
    first.view_mut().zip_mut_with(&second.view(), |first, second| *first += share * (second - *first));
    first
}

impl fmt::Debug for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a surface of {} steps", self.field.steps())
    }
}
