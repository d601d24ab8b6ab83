//! Trained networks as a [`Field`].

use std::sync::Arc;

use retrograde_core_types::saved::{FieldReader, Unreadable, require};
use retrograde_core_types::{Block, BsdeProblem, Field, Purpose, Saved, SolveError, stream};
use retrograde_expr::{Expr, Exprs, Shape, substitute};
use retrograde_neural::{Engine, Feed, Function, Inputs, Network, Slot};
use serde::{Deserialize, Serialize};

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

/// Reads back the fields of the neural schemes.
pub const NETWORK_READER: FieldReader = FieldReader { form: "network-field", restore };

/// All that a [`NetworkField`] is made from.
#[derive(Serialize, Deserialize)]
pub(super) struct Plain {
    /// The names of the slots, and then of their twins.
    slots: Vec<String>,
    /// `Y` and `Z` on a step, and then between steps.
    formulas: Exprs,
    /// For the start of each step and for the horizon, a network for each slot.
    networks: Vec<Vec<Network>>,
}

fn share() -> Expr {
    Expr::variable("share#", Shape::Scalar)
}

fn restore(saved: &Saved, problem: &Arc<BsdeProblem>) -> Result<Arc<dyn Field>, Unreadable> {
    Ok(Arc::new(NetworkField::compile(&Equation::of_bsde(problem.clone()), saved.read()?)?))
}

/// Between the scheme's steps it mixes the networks on either side. It runs on the CPU, whichever back end trained it.
pub(super) struct NetworkField {
    pub slots: Vec<Slot>,
    /// `Y` and `Z` as functions of the time and the state.
    pub y_z: [Expr; 2],
    pub plain: Plain,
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
        let blended = formula.blended(&share());
        let slots = blended.slots.iter().map(|slot| slot.name().into()).collect();
        let formulas = Exprs([formula.y_z(features), blended.y_z(features)].concat());
        Self::compile(equation, Plain { slots, formulas, networks })
            .map_err(|error| SolveError::Settings(error.to_string()))
    }

    pub fn compile(equation: &Equation, plain: Plain) -> Result<Self, Unreadable> {
        let (graph, Plain { slots, formulas: Exprs(formulas), networks }) = (&equation.graph, &plain);
        let shapes = [Shape::Scalar, graph.z.shape()].repeat(2);
        let is_alike = |own: &Vec<Network>| {
            own.iter().all(Network::is_whole)
                && own.iter().map(Network::architecture).eq(networks[0].iter().map(Network::architecture))
        };
        require(
            networks.len() > 1 && networks.iter().all(is_alike) && slots.len() == 2 * networks[0].len(),
            "a network",
        )?;
        require(formulas.iter().map(|own| own.shape().len()).eq(shapes.iter().map(|shape| shape.len())), "a formula")?;
        let slot = |(name, network): (&String, &Network)| Slot::new(name, network.architecture());
        let slots: Vec<_> = slots.iter().zip(networks[0].iter().cycle()).map(slot).collect();
        let compile = |slots: &[Slot], rows: &[Expr]| {
            let (settings, data) = (vec![graph.time.clone(), share()], vec![graph.state.clone()]);
            let inputs = Inputs { networks: slots.to_vec(), settings, data, ..Inputs::default() };
            Engine::default().function(&inputs, &[Expr::concat(rows)])
        };
        let own = &slots[..networks[0].len()];
        Ok(Self {
            slots: own.to_vec(),
            y_z: [formulas[0].clone(), formulas[1].clone()],
            dt: equation.horizon / (networks.len() - 1) as f64,
            substeps: if graph.obstacle.is_some() { 1 } else { SUBSTEPS },
            y_on_step: compile(own, &formulas[..1])?,
            on_step: compile(own, &formulas[..2])?,
            between_steps: compile(&slots, &formulas[2..])?,
            plain,
        })
    }

    /// The networks of the step nearest to `time`.
    pub fn networks_near(&self, time: f64) -> Vec<&Network> {
        let networks = &self.plain.networks;
        networks[((time / self.dt).round() as usize).min(networks.len() - 1)].iter().collect()
    }

    /// One row: `Y` before any obstacle, at one of the scheme's steps.
    pub fn y(&self, step: usize, states: &Block) -> Block {
        self.run(&self.y_on_step, step, 0.0, states)
    }

    fn run(&self, function: &Function, step: usize, share: f64, states: &Block) -> Block {
        let networks: Vec<_> = self.plain.networks[step..=step + usize::from(share > 0.0)].iter().flatten().collect();
        let (time, samples) = ((step as f64 + share) * self.dt, Engine::default().upload(states));
        let feed = Feed { networks: &networks, settings: &[time, share], data: &[&samples] };
        function.run(&feed, states.lanes(), &mut stream(0, Purpose::Evaluation, 0))[0].to_block()
    }
}

impl Field for NetworkField {
    fn steps(&self) -> usize {
        (self.plain.networks.len() - 1) * self.substeps
    }

    fn at(&self, step: usize, states: &Block) -> Block {
        let share = (step % self.substeps) as f64 / self.substeps as f64;
        self.run(if share > 0.0 { &self.between_steps } else { &self.on_step }, step / self.substeps, share, states)
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(NETWORK_READER.form, &self.plain)
    }
}
