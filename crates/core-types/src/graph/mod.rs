//! A model checked and lowered to scalar expressions.

mod bind;
mod compiled;
pub(crate) mod continuous;
mod draws;
mod explain;
mod interval;
mod limits;
mod lower;
mod noise;
mod parts;
mod plant;
mod problem;
mod structure;
mod thresholds;

use retrograde_expr::{Expr, Tape};

pub use draws::Draws;
pub(crate) use noise::Guard;
pub use parts::Part;
pub(crate) use plant::lower_plant;
pub use problem::{ModelProblem, Readout};
pub(crate) use structure::Inputs;
pub use structure::{Structure, dependents, is_affine};

use crate::{Block, Fault, Model};

/// The most steps that a model may have.
pub const MOST_STEPS: usize = 1_000_000;

/// The most components that a model's states may have in all; likewise its controls and its noises.
pub const MOST_COMPONENTS: usize = 1_000;

/// A problem as scalar expressions of the step, the states, the controls and the sources, with parameters filled in.
#[derive(Clone, Debug)]
pub struct Graph {
    /// A variable for each component of the state.
    pub states: Vec<Expr>,
    /// A variable for each component of the control.
    pub controls: Vec<Expr>,
    /// A variable for each source.
    pub sources: Vec<Expr>,
    /// The arguments of each source.
    pub law_arguments: Vec<Vec<Expr>>,
    /// The rows of [`Problem::control_domain`](crate::Problem::control_domain).
    pub domain: Vec<Expr>,
    /// The rows of [`Problem::limits`](crate::Problem::limits).
    pub limits: Vec<Expr>,
    /// The next value of each state.
    pub next: Vec<Expr>,
    /// Whether the path goes on. It does not depend on noise.
    pub alive: Expr,
    /// What is paid if it does.
    pub running: Expr,
    /// What is paid if it does not.
    pub exit: Expr,
    /// The factor on later payoffs if it does.
    pub discount: Expr,
    /// What is paid after the last step.
    pub terminal: Expr,
    /// Each state's range.
    pub ranges: Vec<[Expr; 2]>,
    /// The ends of each state's training law, or not a number.
    pub(crate) training: Vec<[Expr; 2]>,
    /// The extreme outcomes of each source.
    pub(crate) guards: Vec<Vec<Guard>>,
}

/// Expressions compiled to run on blocks, with the step as an input.
#[derive(Debug)]
pub(crate) struct Program(Tape<f64>);

impl Program {
    pub fn new(inputs: &[&[Expr]], outputs: &[Expr]) -> Result<Self, Fault> {
        Self::with_settings(&[], inputs, outputs)
    }

    /// `settings` are further inputs that all lanes share.
    pub fn with_settings(settings: &[Expr], inputs: &[&[Expr]], outputs: &[Expr]) -> Result<Self, Fault> {
        let uniform = [&[Model::step()], settings].concat();
        Tape::compile(&uniform, &inputs.concat(), outputs).map(Self).map_err(|error| Fault::new(error.to_string()))
    }

    /// `uniform` is the step, then the settings.
    pub fn run(&self, uniform: &[f64], lanes: usize, inputs: &[&[f64]]) -> Block {
        let mut outputs = Block::scratch(self.0.output_rows(), lanes);
        if outputs.rows() > 0 {
            self.0.run(lanes, uniform, inputs, &mut [outputs.as_mut_slice()]);
        }
        outputs
    }
}
