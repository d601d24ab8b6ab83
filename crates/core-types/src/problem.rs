//! The trait that every solver and the evaluator work through.

use crate::jump::Jumps;
use crate::{Block, Clock, Fault, Graph, Place, Source, readable};

/// Whether payoffs are costs or rewards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// Payoffs are costs.
    Minimize,
    /// Payoffs are rewards.
    Maximize,
}

impl Objective {
    /// The factor that turns a payoff into a reward.
    pub fn sign(self) -> f64 {
        match self {
            Self::Minimize => -1.0,
            Self::Maximize => 1.0,
        }
    }
}

/// How long a problem runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Horizon {
    /// This many decisions, then the terminal payoff.
    Steps(usize),
    /// Until a step's discount is zero.
    Absorption,
    /// For ever, with discounts below one.
    Discounted,
    /// For ever, judged by the long-run average per step.
    Average,
}

/// The values that a state can take, within its range.
#[derive(Clone, Debug, PartialEq)]
pub enum StateKind {
    /// Any number.
    Real,
    /// Whole numbers.
    Integer,
    /// These, in increasing order.
    Values(Vec<f64>),
}

/// One component of the state.
#[derive(Clone, Debug, PartialEq)]
pub struct StateSpec {
    /// Its name.
    pub name: String,
    /// Its value at step 0.
    pub initial: f64,
    /// The values that it can take.
    pub kind: StateKind,
}

impl StateSpec {
    /// A real state.
    pub fn new(name: &str, initial: f64) -> Self {
        Self { name: name.into(), initial, kind: StateKind::Real }
    }
}

/// The worst that payoffs and next states do as a control moves through its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Smoothness {
    /// They have derivatives.
    Smooth,
    /// They are continuous.
    Kinked,
    /// They may jump, as with a fixed cost.
    Jumping,
}

/// One component of the control. It takes the union of its range and its values.
#[derive(Clone, Debug, PartialEq)]
pub struct ControlSpec {
    /// Its name.
    pub name: String,
    /// Its range at the start; [`Problem::control_domain`] gives it elsewhere.
    pub range: Option<[f64; 2]>,
    /// Its listed values at the start.
    pub values: Vec<f64>,
    /// Whether only the whole numbers of the range count.
    pub integer: bool,
    /// How careful the search must be.
    pub smoothness: Smoothness,
}

impl ControlSpec {
    /// Any number from `lo` to `hi`, which may be infinite.
    pub fn between(name: &str, lo: f64, hi: f64) -> Self {
        Self { range: Some([lo, hi]), ..Self::among(name, Vec::new()) }
    }

    /// One of `values`.
    pub fn among(name: &str, values: Vec<f64>) -> Self {
        Self { name: name.into(), range: None, values, integer: false, smoothness: Smoothness::Jumping }
    }

    /// The rows that it takes in [`Problem::control_domain`].
    pub fn domain_rows(&self) -> usize {
        2 + self.values.len()
    }
}

/// One row of [`Problem::limits`].
#[derive(Clone, Debug, PartialEq)]
pub struct LimitSpec {
    /// What to tell the user if no control meets it.
    pub breach: Fault,
    /// The excess that counts as rounding.
    pub tolerance: f64,
    /// The controls that it depends on.
    pub controls: Vec<usize>,
    /// Whether it is affine in them, which lets the search solve for its edge.
    pub affine: bool,
    /// The state whose range it keeps, if that is its job.
    pub state: Option<usize>,
}

impl LimitSpec {
    /// A limit on `controls` that compares quantities of about `size`.
    pub fn new(description: &str, controls: Vec<usize>, size: f64) -> Self {
        let breach = Fault::new(format!("no control meets `{description}`"));
        Self { breach, tolerance: 1e-9 * size, controls, affine: false, state: None }
    }
}

/// The parts of a problem that are the same at every step.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// Costs or rewards.
    pub objective: Objective,
    /// How long it runs.
    pub horizon: Horizon,
    /// The rows of a block of states.
    pub states: Vec<StateSpec>,
    /// The rows of a block of controls.
    pub controls: Vec<ControlSpec>,
    /// The rows of a block of draws. They are independent given the state and the control.
    pub sources: Vec<Source>,
    /// The rows of [`Problem::limits`].
    pub limits: Vec<LimitSpec>,
    /// Whether the only control is the choice to stop (1) or go on (0).
    pub stopping: bool,
    /// How its steps line up with those that the user counts.
    pub clock: Clock,
}

impl Spec {
    /// A problem with no states, controls, noise or limits yet.
    pub fn new(objective: Objective, horizon: Horizon) -> Self {
        let (states, controls, sources, limits) = Default::default();
        Self { objective, horizon, states, controls, sources, limits, stopping: false, clock: Clock::default() }
    }

    /// The number of steps, if it is fixed.
    pub fn steps(&self) -> Option<usize> {
        if let Horizon::Steps(steps) = self.horizon { Some(steps) } else { None }
    }

    /// The initial state in each of `lanes`.
    pub fn initial(&self, lanes: usize) -> Block {
        Block::repeated(&self.states.iter().map(|state| state.initial).collect::<Vec<_>>(), lanes)
    }

    /// The first of a control's rows in [`Problem::control_domain`].
    pub fn domain_row(&self, control: usize) -> usize {
        self.controls[..control].iter().map(ControlSpec::domain_rows).sum()
    }

    /// Whether every control has finite ends.
    pub fn controls_are_bounded(&self) -> bool {
        self.controls.iter().filter_map(|control| control.range).flatten().all(f64::is_finite)
    }

    /// A step, a state and perhaps a control in words, for messages.
    pub fn describe(&self, step: usize, state: &[f64], control: &[f64]) -> String {
        const MOST_SHOWN: usize = 8;
        let step = self.clock.date_of(step);
        let states = self.states.iter().map(|state| &state.name).zip(state);
        let controls = self.controls.iter().map(|control| &control.name).zip(control).filter(|_| !self.stopping);
        let shown = states.take(MOST_SHOWN).chain(controls.take(MOST_SHOWN));
        let values: Vec<_> = shown.map(|(name, &value)| format!("{name} = {}", readable(value))).collect();
        if values.is_empty() { format!("at step {step}") } else { format!("at step {step} with {}", values.join(", ")) }
    }

    /// The place of one of a state's keys in a model.
    pub fn state_place(&self, state: usize, key: &str) -> Place {
        let name = &self.states[state].name;
        Place::new(&["state", name.split('[').next().unwrap_or(name), key])
    }
}

/// What one step does to a block of paths.
#[derive(Clone, Debug)]
pub struct Transition {
    /// The next states.
    pub next: Block,
    /// One row: what is paid now.
    pub payoff: Block,
    /// One row: the factor on all that is paid later. Zero ends the path.
    pub discount: Block,
}

/// A sequential decision problem. Every block has a row for each variable and a lane for each path.
///
/// Only [`Problem::spec`] and [`Problem::transition`] are required.
pub trait Problem: Send + Sync {
    /// Its fixed parts.
    fn spec(&self) -> &Spec;

    /// Takes one step, given a draw from each of the sources.
    fn transition(&self, step: usize, states: &Block, controls: &Block, draws: &Block) -> Transition;

    /// One row: what is paid after the last step.
    fn terminal(&self, states: &Block) -> Block {
        Block::filled(1, states.lanes(), 0.0)
    }

    /// For each control in turn: the low and high ends of its range (ignored if it has none), then its values.
    fn control_domain(&self, _step: usize, states: &Block) -> Block {
        let rows = |control: &ControlSpec| control.range.unwrap_or_default().into_iter().chain(control.values.clone());
        Block::repeated(&self.spec().controls.iter().flat_map(rows).collect::<Vec<_>>(), states.lanes())
    }

    /// By how much each limit is exceeded. A control is admissible where no row is above its tolerance.
    fn limits(&self, _step: usize, states: &Block, _controls: &Block) -> Block {
        Block::scratch(0, states.lanes())
    }

    /// The arguments of each [`Source::Varying`] in turn.
    fn law_arguments(&self, _step: usize, states: &Block, _controls: &Block) -> Block {
        Block::scratch(0, states.lanes())
    }

    /// The range of each state at a step. [`Problem::limits`] must keep the state inside it.
    fn state_ranges(&self, _step: usize) -> Vec<[f64; 2]> {
        vec![[f64::NEG_INFINITY, f64::INFINITY]; self.spec().states.len()]
    }

    /// For each state, where the user wants it learned at a step, beyond where pilot paths go.
    fn training_ranges(&self, _step: usize) -> Vec<Option<[f64; 2]>> {
        vec![None; self.spec().states.len()]
    }

    /// Its expressions, from which solvers read its structure.
    fn graph(&self) -> Option<&Graph> {
        None
    }

    /// Its jumps, if it runs in continuous time and moves by them.
    fn jumps(&self) -> Option<&dyn Jumps> {
        None
    }

    /// Why a step gives something that is not a number. `control` and `draws` are empty if they are not yet known.
    fn explain(&self, _step: usize, _state: &[f64], _control: &[f64], _draws: &[f64]) -> Option<Fault> {
        None
    }
}
