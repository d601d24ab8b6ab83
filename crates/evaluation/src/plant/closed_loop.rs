//! A plant under a feedback: its cost, and how much a better control would save.

use retrograde_core_types::{Block, Flow, Model, Plant, SolveError};
use retrograde_expr::Expr;

/// The closed loop runs until the discount is the exponential of minus this.
const FADING: f64 = 18.0;
const FIRST_STEPS: usize = 1 << 9;
const MOST_STEPS: usize = 1 << 20;
const CHECKPOINTS: usize = 24;

/// A plant under a feedback, with a step that is short enough for it.
pub(super) struct ClosedLoop<'a> {
    plant: &'a Plant,
    feedback: &'a [Expr],
    flow: Flow,
    steps: usize,
    /// Each agent's discounted cost from the initial state.
    pub costs: Vec<f64>,
}

impl<'a> ClosedLoop<'a> {
    pub fn new(plant: &'a Plant, feedback: &'a [Expr]) -> Result<Self, SolveError> {
        let discount = (-plant.discount_rate * Model::step()).exp();
        let costs: Vec<_> = plant.agents.iter().map(|agent| &discount * &agent.cost).collect();
        let mut closed =
            Self { plant, feedback, flow: plant.flow(feedback, &costs)?, steps: FIRST_STEPS, costs: Vec::new() };
        let start = Block::repeated(&plant.initial, 1);
        while closed.steps <= MOST_STEPS {
            let (mut halfway, half) = (Vec::new(), closed.steps / 2);
            let costs = closed
                .run(&start, |step, rows| halfway.extend((step == half).then(|| rows.lane(0)).into_iter().flatten()));
            let before = std::mem::replace(&mut closed.costs, costs.lane(0));
            let agrees = |others: &[f64], share: f64| {
                let size = closed.costs.iter().map(|cost| cost.abs()).sum::<f64>();
                size.is_finite()
                    && !others.is_empty()
                    && others.iter().zip(&closed.costs).all(|(a, b)| (a - b).abs() <= share * size)
            };
            if agrees(&before, 1e-6) {
                let has_settled = agrees(&halfway[plant.states.len()..], 1e-2);
                return if has_settled { Ok(closed) } else { Err(unstable()) };
            }
            closed.steps *= 2;
        }
        Err(unstable())
    }

    /// Time passes slowly at first, where the state moves most and counts most.
    fn time(&self, step: usize) -> f64 {
        let share = step as f64 / self.steps as f64;
        FADING / self.plant.discount_rate * share * (0.1 + 1.8 * share).min(1.0)
    }

    /// Each agent's cost from each of `starts`. `visit` sees the states and the costs so far before each step.
    fn run(&self, starts: &Block, mut visit: impl FnMut(usize, &Block)) -> Block {
        let mut rows = Block::stacked(&[starts, &Block::filled(self.plant.agents.len(), starts.lanes(), 0.0)]);
        for step in 0..self.steps {
            visit(step, &rows);
            self.flow.advance(self.time(step), self.time(step + 1) - self.time(step), &mut rows);
            if !rows.row(0)[0].is_finite() {
                rows.as_mut_slice().fill(f64::NAN);
                break;
            }
        }
        rows.part(starts.rows()..rows.rows())
    }

    /// About how much an agent would save by its best feedback, on average over the agents.
    pub fn regret(&self) -> Result<f64, SolveError> {
        let (plant, size) = (self.plant, self.plant.states.len());
        // The checkpoints crowd towards the start.
        let mut marks =
            Vec::from_iter((0..CHECKPOINTS).map(|mark| self.steps * mark.pow(2) / (2 * CHECKPOINTS.pow(2))));
        marks.dedup();
        let mut path = Block::scratch(size, marks.len());
        self.run(&Block::repeated(&plant.initial, 1), |step, rows| {
            marks.binary_search(&step).into_iter().for_each(|mark| path.copy_lane(mark, rows, 0));
        });
        let reach = 1e-4 * path.as_slice().iter().fold(1e-6, |most, state| state.abs().max(most));
        let mut regret = 0.0;
        for (index, agent) in plant.agents.iter().enumerate() {
            for control in agent.controls.iter().map(|&control| std::slice::from_ref(&plant.controls[control])) {
                let slope = |expr: &Expr| expr.gradient(control).remove(0);
                let pushes = plant.rates.iter().flatten().map(slope);
                let outputs: Vec<_> = pushes.chain([slope(&agent.cost), slope(&slope(&agent.cost))]).collect();
                let local = plant.flow(self.feedback, &outputs)?.at(0.0, &path);
                let pushes = local.part(size..2 * size);
                let nudge = reach / pushes.as_slice().iter().fold(f64::MIN_POSITIVE, |most, push| push.abs().max(most));
                let [above, below] = [nudge, -nudge]
                    .map(|nudge| self.run(&(&path.view() + nudge * &pushes.view()).view().into(), |_, _| ()));
                let saving = |mark: usize| {
                    let slope =
                        local.row(2 * size)[mark] + (above.row(index)[mark] - below.row(index)[mark]) / (2.0 * nudge);
                    (-plant.discount_rate * self.time(marks[mark])).exp() * slope * slope
                        / (2.0 * local.row(2 * size + 1)[mark])
                };
                let area = |mark: usize| {
                    0.5 * (saving(mark - 1) + saving(mark)) * (self.time(marks[mark]) - self.time(marks[mark - 1]))
                };
                regret += (1..marks.len()).map(area).sum::<f64>();
            }
        }
        if regret.is_finite() { Ok(regret / plant.agents.len() as f64) } else { Err(unstable()) }
    }
}

fn unstable() -> SolveError {
    SolveError::Diverged(
        "the feedback that was learned has no finite cost; probe where the plant will run, or change the basis".into(),
    )
}
