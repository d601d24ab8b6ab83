//! Deterministic plants in continuous time, with a discounted payoff and no horizon.

use retrograde_expr::{Expr, substitute};

use crate::graph::{Program, lower_plant};
use crate::{Block, Fault, Model, Objective, Place, readable};

/// A continuous-time model, as it is written.
#[derive(Clone, Debug)]
pub struct PlantModel {
    /// Its parameters, states, controls and payoff per unit of time. A state's `next` is its rate of change, and
    /// [`Model::step`] is the time. A vector payoff makes a game, with an agent for each entry.
    pub model: Model,
    /// Whether the rates are known. If not, there must be a record.
    pub has_rates: bool,
    /// What is paid at time `t` counts `exp(-discount_rate * t)`.
    pub discount_rate: f64,
    /// For each control, the input that excites the plant; by default a sum of sinusoids.
    pub probes: Vec<Option<Expr>>,
    /// How long the plant is probed.
    pub duration: f64,
    /// What an agent sees; by default the states.
    pub observes: Vec<Expr>,
    /// Functions of states and controls that span the Q-function less the cost; by default polynomials.
    pub basis: Vec<Expr>,
    /// A trajectory to learn from, in place of probing.
    pub record: Option<Record>,
}

impl PlantModel {
    /// Checks the model and makes it ready to solve.
    pub fn compile(&self) -> Result<Plant, Fault> {
        lower_plant(self)
    }
}

/// Observations of a plant: a lane for each time.
#[derive(Clone, Debug)]
pub struct Record {
    /// The times, increasing.
    pub times: Vec<f64>,
    /// The states.
    pub states: Block,
    /// The controls.
    pub controls: Block,
}

/// One decision maker.
#[derive(Clone, Debug)]
pub struct Agent {
    /// The controls that it sets.
    pub controls: Vec<usize>,
    /// What it minimises, per unit of time.
    pub cost: Expr,
    /// What it sees.
    pub observes: Vec<Expr>,
    /// The basis that was given for it, if any.
    pub basis: Vec<Expr>,
}

/// A checked [`PlantModel`], in scalar expressions with parameters filled in.
#[derive(Clone, Debug)]
pub struct Plant {
    /// Whether the payoff was a cost or a reward. Agents hold it as a cost.
    pub objective: Objective,
    /// A variable for each component of the state.
    pub states: Vec<Expr>,
    /// A variable for each component of the control.
    pub controls: Vec<Expr>,
    /// The state at time 0.
    pub initial: Vec<f64>,
    /// Each state's rate of change, if that is known.
    pub rates: Option<Vec<Expr>>,
    /// The rate at which payoffs fade.
    pub discount_rate: f64,
    /// Each control's probe, from time and state.
    pub probes: Vec<Expr>,
    /// How long it is probed.
    pub duration: f64,
    /// Who decides.
    pub agents: Vec<Agent>,
    /// A trajectory to learn from.
    pub record: Option<Record>,
}

/// What one agent has learned.
#[derive(Clone, Debug)]
pub struct Learned {
    /// Its least discounted cost, from the state.
    pub cost_to_go: Expr,
    /// Its basis functions and their coefficients.
    pub terms: Vec<(Expr, f64)>,
    /// The root mean square of its Bellman error along the trajectory.
    pub bellman_error: f64,
}

/// A solver's answer for a plant, at one level of effort.
#[derive(Clone, Debug)]
pub struct PlantFit {
    /// Each control, from the state.
    pub feedback: Vec<Expr>,
    /// What each agent has learned.
    pub agents: Vec<Learned>,
    /// The level of effort, in a few words.
    pub effort: String,
}

/// A plant with its controls set to given inputs, and further outputs.
pub struct Flow {
    program: Program,
    states: usize,
}

impl Plant {
    /// `exprs` with each control replaced by its input.
    pub fn driven(&self, exprs: &[Expr], inputs: &[Expr]) -> Vec<Expr> {
        substitute(exprs, &self.controls.iter().cloned().zip(inputs.iter().cloned()).collect::<Vec<_>>())
    }

    /// The flow under `inputs`. Both they and `outputs` may use time and the states, and `outputs` the controls too.
    pub fn flow(&self, inputs: &[Expr], outputs: &[Expr]) -> Result<Flow, Fault> {
        let rates = self.rates.as_ref().ok_or_else(|| Fault::new("the plant's rates are not known"))?;
        let program = Program::new(&[&self.states], &self.driven(&[rates, outputs].concat(), inputs))?;
        Ok(Flow { program, states: self.states.len() })
    }

    /// The trajectory under `inputs`, in this many steps.
    pub fn observe(&self, inputs: &[Expr], steps: usize) -> Result<Record, Fault> {
        let (flow, dt, size) = (self.flow(inputs, &self.controls)?, self.duration / steps as f64, self.states.len());
        let (mut now, mut rows) =
            (Block::repeated(&self.initial, 1), Block::scratch(size + self.controls.len(), steps + 1));
        let times: Vec<_> = (0..=steps).map(|step| step as f64 * dt).collect();
        for (step, &time) in times.iter().enumerate() {
            let seen = Block::stacked(&[&now, &flow.at(time, &now).part(size..rows.rows())]);
            if !seen.as_slice().iter().all(|entry| entry.abs() < 1e12) {
                let place = Place::new(&[
                    "control",
                    self.controls[0].to_string().split('[').next().unwrap_or_default(),
                    "probe",
                ]);
                let fault = Fault::at(
                    &place,
                    format!("under the probe the plant is unbounded or undefined by time {}", readable(time)),
                );
                return Err(fault.help("add to `probe` a feedback that keeps the plant stable"));
            }
            rows.copy_lane(step, &seen, 0);
            flow.advance(time, dt, &mut now);
        }
        Ok(Record { times, states: rows.part(0..size), controls: rows.part(size..rows.rows()) })
    }
}

impl Flow {
    /// The rates, and then the outputs. Rows of `states` beyond the plant's are ignored.
    pub fn at(&self, time: f64, states: &Block) -> Block {
        self.program.run(&[time], states.lanes(), &[states.row_range(0..self.states)])
    }

    /// Takes one classical Runge-Kutta step. Rows of `states` beyond the plant's gather the integrals of the outputs.
    pub fn advance(&self, time: f64, dt: f64, states: &mut Block) {
        let (start, mut trial) = (states.clone(), states.clone());
        for (passed, weight, reach) in [(0.0, 1.0, 0.5), (0.5, 2.0, 0.5), (0.5, 2.0, 1.0), (1.0, 1.0, 0.0)] {
            let rates = self.at(time + passed * dt, &trial);
            let entries = states.as_mut_slice().iter_mut().zip(trial.as_mut_slice()).zip(start.as_slice());
            for (((state, trial), start), rate) in entries.zip(rates.as_slice()) {
                *state += weight * dt / 6.0 * rate;
                *trial = start + reach * dt * rate;
            }
        }
    }
}
