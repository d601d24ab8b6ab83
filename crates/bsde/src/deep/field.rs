//! Trained networks as a [`Field`].

use retrograde_core_types::{Block, Field, Purpose, SolveError, stream};
use retrograde_expr::{Expr, Shape, substitute};
use retrograde_neural::{Engine, Feed, Function, Inputs, Network, Slot};

use super::equation::Equation;
use super::features::Features;

/// The field has this many steps for each of the scheme's, unless those are the dates at which an obstacle is felt.
const SUBSTEPS: usize = 32;

/// `Y` and its slopes in the features, as functions of some networks, the time and [`Features::variable`].
pub(super) struct Formula {
    pub slots: Vec<Slot>,
    pub y: Expr,
    pub slopes: Expr,
}

impl Formula {
    /// `Y` and `Z` as functions of the time and the state.
    pub fn y_z(&self, features: &Features) -> [Expr; 2] {
        [self.y.clone(), features.z(&self.slopes)].map(|expr| features.of_state(&expr))
    }

    /// This formula mixed with the `share` of a twin that has networks of its own.
    fn blended(&self, share: &Expr) -> Self {
        let twin = |(index, slot): (usize, &Slot)| Slot::new(&format!("twin{index}"), slot.architecture());
        let twins: Vec<_> = self.slots.iter().enumerate().map(twin).collect();
        let variables = |slots: &[Slot]| -> Vec<Expr> {
            slots.iter().flat_map(|slot| slot.weights().iter().chain(slot.scalings())).cloned().collect()
        };
        let renaming: Vec<_> = variables(&self.slots).into_iter().zip(variables(&twins)).collect();
        let mixed = |own: &Expr| own + share * (substitute(std::slice::from_ref(own), &renaming).remove(0) - own);
        Self { slots: [self.slots.clone(), twins].concat(), y: mixed(&self.y), slopes: mixed(&self.slopes) }
    }
}

/// Between the scheme's steps it mixes the networks on either side. It runs on the CPU, whichever back end trained it.
pub(super) struct NetworkField {
    pub slots: Vec<Slot>,
    /// `Y` and `Z` as functions of the time and the state.
    pub y_z: [Expr; 2],
    /// For the start of each step and for the horizon, a network for each slot.
    networks: Vec<Vec<Network>>,
    dt: f64,
    substeps: usize,
    y_on_step: Function,
    on_step: Function,
    between_steps: Function,
}

impl NetworkField {
    pub fn new(
        equation: &Equation,
        features: &Features,
        formula: &Formula,
        networks: Vec<Vec<Network>>,
    ) -> Result<Self, SolveError> {
        let share = Expr::variable("share#", Shape::Scalar);
        let compile = |formula: &Formula, rows: usize| {
            let (settings, data) =
                (vec![equation.graph.time.clone(), share.clone()], vec![equation.graph.state.clone()]);
            let inputs = Inputs { networks: formula.slots.clone(), settings, data, ..Inputs::default() };
            Engine::default().function(&inputs, &[Expr::concat(&formula.y_z(features)[..rows])])
        };
        Ok(Self {
            slots: formula.slots.clone(),
            y_z: formula.y_z(features),
            dt: equation.horizon / (networks.len() - 1) as f64,
            substeps: if equation.graph.obstacle.is_some() { 1 } else { SUBSTEPS },
            y_on_step: compile(formula, 1)?,
            on_step: compile(formula, 2)?,
            between_steps: compile(&formula.blended(&share), 2)?,
            networks,
        })
    }

    /// The networks of the step nearest to `time`.
    pub fn networks_near(&self, time: f64) -> Vec<&Network> {
        self.networks[((time / self.dt).round() as usize).min(self.networks.len() - 1)].iter().collect()
    }

    /// One row: `Y` before any obstacle, at one of the scheme's steps.
    pub fn y(&self, step: usize, states: &Block) -> Block {
        self.run(&self.y_on_step, step, 0.0, states)
    }

    fn run(&self, function: &Function, step: usize, share: f64, states: &Block) -> Block {
        let networks: Vec<_> = self.networks[step..=step + usize::from(share > 0.0)].iter().flatten().collect();
        let (time, samples) = ((step as f64 + share) * self.dt, Engine::default().upload(states));
        let feed = Feed { networks: &networks, settings: &[time, share], data: &[&samples] };
        function.run(&feed, states.lanes(), &mut stream(0, Purpose::Evaluation, 0))[0].to_block()
    }
}

impl Field for NetworkField {
    fn steps(&self) -> usize {
        (self.networks.len() - 1) * self.substeps
    }

    fn at(&self, step: usize, states: &Block) -> Block {
        let share = (step % self.substeps) as f64 / self.substeps as f64;
        self.run(if share > 0.0 { &self.between_steps } else { &self.on_step }, step / self.substeps, share, states)
    }
}
