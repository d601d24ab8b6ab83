//! A BSDE compiled to run on blocks, at any step length.

use rand::Rng;
use retrograde_expr::{Expr, Tape, evaluate};

use crate::graph::continuous::{self, Continuous};
use crate::{Block, Bsde, BsdeGraph, Distribution, Fault, Place, Spec, readable};

/// A [`Bsde`] that has been checked and compiled. Every block has a row for each variable and a lane for each path.
#[derive(Clone, Debug)]
pub struct BsdeProblem {
    model: Bsde,
    graph: BsdeGraph,
    spec: Spec,
    training: Vec<Option<[f64; 2]>>,
    /// Each key of the model, in terms of the graph's variables.
    keys: Vec<(Place, Expr)>,
    mixing: Option<Block>,
    next: Tape<f64>,
    driver: Tape<f64>,
    linearised: Tape<f64>,
    terminal: Tape<f64>,
    obstacle: Option<Tape<f64>>,
}

impl BsdeProblem {
    pub(crate) fn new(model: &Bsde) -> Result<Self, Fault> {
        let Continuous { graph, spec, training, keys } = continuous::lower(model)?;
        let BsdeGraph { time, dt, state, increment, y, z, driver, .. } = &graph;
        let compile = |inputs: &[&Expr], outputs: &[Expr]| {
            let inputs: Vec<_> = inputs.iter().copied().cloned().collect();
            Tape::compile(&[time.clone(), dt.clone()], &inputs, outputs).map_err(|error| Fault::new(error.to_string()))
        };
        let slopes = driver.gradient(&[y.clone(), z.clone()]);
        let mixing = graph.mixing.as_ref().and_then(Expr::as_constant).map(|entries| {
            let mut matrix = Block::scratch(z.shape().len(), z.shape().len());
            matrix.as_mut_slice().copy_from_slice(entries);
            matrix
        });
        Ok(Self {
            next: compile(&[state, increment], std::slice::from_ref(&graph.next))?,
            driver: compile(&[state, y, z], std::slice::from_ref(driver))?,
            linearised: compile(&[state, y, z], &[vec![driver.clone()], slopes].concat())?,
            terminal: compile(&[state], std::slice::from_ref(&graph.terminal))?,
            obstacle: graph.obstacle.clone().map(|obstacle| compile(&[state], &[obstacle])).transpose()?,
            model: model.clone(),
            mixing,
            graph,
            spec,
            training,
            keys,
        })
    }

    /// The model that it was compiled from.
    pub fn model(&self) -> &Bsde {
        &self.model
    }

    /// Its expressions.
    pub fn graph(&self) -> &BsdeGraph {
        &self.graph
    }

    /// The final time.
    pub fn horizon(&self) -> f64 {
        self.model.forward.horizon
    }

    /// The number of components of the state.
    pub fn states(&self) -> usize {
        self.graph.state.shape().len()
    }

    /// The number of components of the noise, and so of `Z`.
    pub fn noises(&self) -> usize {
        self.graph.z.shape().len()
    }

    /// The initial state in each of `lanes`.
    pub fn initial(&self, lanes: usize) -> Block {
        self.spec.initial(lanes)
    }

    /// For each state, where the user wants it learned from the start.
    pub fn training_ranges(&self) -> &[Option<[f64; 2]>] {
        &self.training
    }

    /// Brownian increments over a time `dt`, correlated as the model says.
    pub fn increments(&self, dt: f64, lanes: usize, rng: &mut impl Rng) -> Block {
        let mut draws = Block::scratch(self.noises(), lanes);
        Distribution::Normal { mean: 0.0, sd: dt.sqrt() }.fill(rng, draws.as_mut_slice());
        self.correlated(draws)
    }

    /// Turns independent increments into the model's.
    pub fn correlated(&self, independent: Block) -> Block {
        match &self.mixing {
            Some(mixing) => mixing.view().dot(&independent.view()).view().into(),
            None => independent,
        }
    }

    /// The states after a step of length `dt` from `time`.
    pub fn next(&self, time: f64, dt: f64, states: &Block, increments: &Block) -> Block {
        run(&self.next, [time, dt], states, increments.as_slice())
    }

    /// One row: the driver, given `Y` in row 0 of `y_z` and `Z` below it.
    pub fn driver(&self, time: f64, states: &Block, y_z: &Block) -> Block {
        run(&self.driver, [time, self.model.forward.dt()], states, y_z.as_slice())
    }

    /// The driver in row 0, its slope in `Y` in row 1, and its slopes in `Z` below.
    pub fn linearised(&self, time: f64, states: &Block, y_z: &Block) -> Block {
        run(&self.linearised, [time, self.model.forward.dt()], states, y_z.as_slice())
    }

    /// One row: `Y` at the horizon.
    pub fn terminal(&self, states: &Block) -> Block {
        run(&self.terminal, [self.horizon(), self.model.forward.dt()], states, &[])
    }

    /// One row: the obstacle, if there is one.
    pub fn obstacle(&self, time: f64, states: &Block) -> Option<Block> {
        self.obstacle.as_ref().map(|tape| run(tape, [time, self.model.forward.dt()], states, &[]))
    }

    /// Which key of the model is not finite on a step from `state`, if any. At the horizon only the state counts.
    pub fn explain(&self, time: f64, dt: f64, state: &[f64], y_z: &[f64], increment: &[f64]) -> Option<Fault> {
        let graph = &self.graph;
        let variables = [&graph.time, &graph.dt, &graph.state, &graph.increment, &graph.y, &graph.z];
        let (y, z) = y_z.split_at(y_z.len().min(1));
        let values = [&[time][..], &[dt], state, increment, y, z];
        let given = variables.into_iter().zip(values).filter(|(_, value)| !value.is_empty());
        let bindings: Vec<_> = given.map(|(variable, value)| (variable.clone(), value.to_vec())).collect();
        let when = self.spec.describe(0, state, &[]).replace("at step 0", &format!(" at time {}", readable(time)));
        let counts = |(place, _): &&(Place, Expr)| time >= self.horizon() || place.0 != "payoff.terminal";
        self.keys.iter().filter(counts).find_map(|(place, expr)| {
            let is_finite = evaluate(expr, &bindings).ok()?.iter().all(|entry| entry.is_finite());
            let infinite = || Fault::at(place, format!("`{place}` is infinite{when}"));
            let undefined = || continuous::undefined(&self.model.forward, expr, place, &bindings, &when);
            (!is_finite).then(|| undefined().unwrap_or_else(infinite))
        })
    }
}

fn run(tape: &Tape<f64>, uniform: [f64; 2], states: &Block, more: &[f64]) -> Block {
    let mut outputs = Block::scratch(tape.output_rows(), states.lanes());
    tape.run(states.lanes(), &uniform, &[states.as_slice(), more], &mut [outputs.as_mut_slice()]);
    outputs
}
