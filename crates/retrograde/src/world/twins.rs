//! A BSDE and a plant as control problems in steps, so that one piece of code asks and simulates every kind.

use std::sync::Arc;

use retrograde_core_types::{Block, Bsde, Control, Ends, Model, Objective, Plant, Policy, State, ValueFunction};
use retrograde_evaluation::Surface;
use retrograde_expr::{Expr, Shape, Tape, components, evaluate, substitute};
use retrograde_model_file::ModelFile;

use crate::Error;

type Pair = (Arc<dyn Policy>, Arc<dyn ValueFunction>);

/// A plant runs until its discount is the exponential of minus this.
const FADING: f64 = 14.0;
const PLANT_STEPS: [f64; 2] = [1000.0, 200_000.0];

/// An expression of a BSDE at the model's own steps.
pub(super) fn in_steps(expr: &Expr, forward: &Model) -> Expr {
    let meanings = [(Bsde::time(), forward.dt() * Model::step()), (Bsde::steps(), (forward.steps as f64).into())];
    substitute(std::slice::from_ref(expr), &meanings).remove(0)
}

/// The controls are `y` and `z`. A path pays the terminal value plus the driver less the hedge `z dW`, so with the true
/// solution every path pays `Y(0)`. At an obstacle it pays that, and nothing after.
pub(super) fn of_bsde(Bsde { forward, driver, obstacle }: &Bsde) -> Model {
    let noises: Vec<_> = forward.noises.iter().map(|noise| noise.variable.clone()).collect();
    let (y, z) = (Bsde::y(), Bsde::z(&noises.iter().map(Expr::shape).collect::<Vec<_>>()));
    let hedge = Expr::concat(std::slice::from_ref(&z)).dot(Expr::concat(&noises));
    let mut model = Model {
        objective: Objective::Maximize,
        controls: vec![Control::real(&y), Control::real(&z)],
        running: driver * forward.dt() - hedge,
        ..forward.clone()
    };
    if let Some(obstacle) = obstacle {
        let over = Expr::variable("over#", Shape::Scalar);
        let touches = y.less_equal(obstacle + 1e-12 * obstacle.abs());
        model.states.push(State::new(&over, 0.0, over.or(&touches)));
        model.running = over.select(0.0, touches.select(obstacle, &model.running));
        model.terminal = over.select(0.0, model.terminal.max(obstacle));
    }
    let moves = model.states.iter_mut().flat_map(|state| {
        state.train = None;
        [&mut state.initial, &mut state.next]
    });
    for expr in moves.chain([&mut model.running, &mut model.terminal, &mut model.discount]) {
        *expr = in_steps(expr, forward);
    }
    model
}

/// A BSDE's solution as a policy and a value function.
pub(super) struct Hedge {
    surface: Surface,
    states: usize,
    steps: usize,
    dt: f64,
}

impl Hedge {
    pub fn of(surface: &Surface, forward: &Model) -> Pair {
        let states = forward.states.iter().map(|state| state.variable.shape().len()).sum();
        let hedge = Arc::new(Self { surface: surface.clone(), states, steps: forward.steps, dt: forward.dt() });
        (hedge.clone(), hedge)
    }
}

impl Policy for Hedge {
    fn decide(&self, step: usize, states: &Block) -> Block {
        let z = self.surface.z(step as f64 * self.dt, &states.part(0..self.states));
        Block::stacked(&[&self.value(step, states), &z])
    }

    fn region(&self, step: usize) -> Option<Ends> {
        let field = self.surface.field();
        field.region((step * field.steps() / self.steps).min(field.steps() - 1))
    }
}

impl ValueFunction for Hedge {
    fn value(&self, step: usize, states: &Block) -> Block {
        self.surface.value(step as f64 * self.dt, &states.part(0..self.states))
    }
}

/// Each step is a Runge-Kutta step of the closed loop, so the controls only show what the feedback does. A plant whose
/// rates are not known stands still.
pub(super) fn of_plant(file: &ModelFile, formulas: &[Expr]) -> Result<Model, Error> {
    let (plant, written) = (file.compile_plant()?, file.model());
    let feedback = &formulas[..plant.controls.len().min(formulas.len())];
    let costs: Expr = plant.agents.iter().map(|agent| agent.cost.clone()).sum();
    let payoff = -plant.objective.sign() / plant.agents.len() as f64 * costs;
    let rates = plant.rates.clone().unwrap_or_else(|| vec![0.0.into(); plant.states.len()]);
    let flow = plant.driven(&[rates, vec![payoff]].concat(), feedback);

    let horizon = FADING / plant.discount_rate;
    let steps = (10.0 * horizon * stiffness(&plant, &flow)).ceil().clamp(PLANT_STEPS[0], PLANT_STEPS[1]);
    let (dt, mut trial) = (horizon / steps, plant.states.clone());
    let mut ends = [plant.states.clone(), vec![0.0.into()]].concat();
    for (passed, weight, reach) in [(0.0, 1.0, 0.5), (0.5, 2.0, 0.5), (0.5, 2.0, 1.0), (1.0, 1.0, 0.0)] {
        let mut meanings: Vec<_> = plant.states.iter().cloned().zip(trial).collect();
        meanings.push((Model::step(), (Model::step() + passed) * dt));
        let mut rates = substitute(&flow, &meanings);
        rates[plant.states.len()] = &rates[plant.states.len()] * (-plant.discount_rate * passed * dt).exp();
        ends.iter_mut().zip(&rates).for_each(|(end, rate)| *end = &*end + weight * dt / 6.0 * rate);
        trial = plant.states.iter().zip(&rates).map(|(state, rate)| state + reach * dt * rate).collect();
    }
    let whole = components(&written.states.iter().map(|state| state.variable.clone()).collect::<Vec<_>>());
    let mut ends = substitute(&ends, &plant.states.iter().cloned().zip(whole).collect::<Vec<_>>()).into_iter();
    let state = |state: &State| {
        let own: Vec<_> = ends.by_ref().take(state.variable.shape().len()).collect();
        State { next: Expr::from_components(state.variable.shape(), &own), ..state.clone() }
    };
    Ok(Model {
        states: written.states.iter().map(state).collect(),
        running: ends.sum(),
        discount: (-plant.discount_rate * dt).exp().into(),
        horizon,
        parameters: written.parameters.clone(),
        controls: written.controls.clone(),
        ..Model::new(plant.objective, steps as usize)
    })
}

/// A bound on how fast the closed loop moves at the start, per unit of time.
fn stiffness(plant: &Plant, flow: &[Expr]) -> f64 {
    let start = plant.states.iter().zip(&plant.initial).map(|(state, &value)| (state.clone(), vec![value]));
    let start: Vec<_> = start.chain([(Model::step(), vec![0.0])]).collect();
    let size = |slope: &Expr| evaluate(slope, &start).map_or(0.0, |slope| slope[0].abs());
    flow[..plant.states.len()]
        .iter()
        .map(|rate| rate.gradient(&plant.states).iter().map(size).sum())
        .fold(0.0, f64::max)
}

/// A plant's feedback and value, which are formulas of its states.
pub(super) struct Feedback(Tape<f64>);

impl Feedback {
    pub fn of(plant: &Plant, formulas: &[Expr]) -> Result<Pair, Error> {
        let tape = Tape::compile(&[], &plant.states, formulas).map_err(|error| Error::input(error.to_string()))?;
        let feedback = Arc::new(Self(tape));
        Ok((feedback.clone(), feedback))
    }

    fn rows(&self, states: &Block) -> Block {
        let mut rows = Block::scratch(self.0.output_rows(), states.lanes());
        self.0.run(states.lanes(), &[], &[states.as_slice()], &mut [rows.as_mut_slice()]);
        rows
    }
}

impl Policy for Feedback {
    fn decide(&self, _: usize, states: &Block) -> Block {
        self.rows(states).part(0..self.0.output_rows() - 1)
    }
}

impl ValueFunction for Feedback {
    fn value(&self, _: usize, states: &Block) -> Block {
        self.rows(states).part(self.0.output_rows() - 1..self.0.output_rows())
    }
}
