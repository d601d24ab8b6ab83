//! Runs expressions on the particles of one crowd, with each `E(...)` as the plain average over them.

use std::collections::HashMap;

use ndarray::aview1;
use retrograde_core_types::{Block, Fault};
use retrograde_expr::{Expr, Shape, Tape, components, substitute, topological};

use crate::model::averaged;

/// Averages nest, so there is a tape for the arguments of each depth, and one for the outputs.
#[derive(Debug)]
pub(super) struct Averaging {
    rounds: Vec<Tape<f64>>,
    outputs: Tape<f64>,
}

impl Averaging {
    /// `outputs` as functions of `shared` variables, and of those that are each particle's `own`.
    pub fn new(shared: &[Expr], own: &[Expr], outputs: &[Expr]) -> Result<Self, Fault> {
        let outputs = components(outputs);
        let (mut depths, mut averages) = (HashMap::<Expr, usize>::new(), Vec::<Vec<Expr>>::new());
        for node in topological(&outputs) {
            let mut depth = node.operands().iter().map(|operand| depths[operand]).max().unwrap_or(0);
            if averaged(&node).is_some() {
                averages.resize(averages.len().max(depth + 1), Vec::new());
                averages[depth].push(node.clone());
                depth += 1;
            }
            depths.insert(node, depth);
        }
        let (mut shared, mut known, mut rounds) = (shared.to_vec(), Vec::new(), Vec::new());
        let compile = |shared: &[Expr], known: &[(Expr, Expr)], outputs: &[Expr]| {
            Tape::compile(shared, own, &substitute(outputs, known)).map_err(|error| Fault::new(error.to_string()))
        };
        for round in averages {
            rounds.push(compile(&shared, &known, &round.iter().filter_map(averaged).cloned().collect::<Vec<_>>())?);
            for average in round {
                shared.push(Expr::variable(&format!("average#{}", known.len()), Shape::Scalar));
                known.push((average, shared[shared.len() - 1].clone()));
            }
        }
        Ok(Self { outputs: compile(&shared, &known, &outputs)?, rounds })
    }

    /// The outputs for each particle. `own` has a lane for each.
    pub fn each(&self, shared: &[f64], own: &[&Block]) -> Block {
        run(&self.outputs, &self.with_averages(shared, own), own)
    }

    /// Outputs that are the same for all particles.
    pub fn common(&self, shared: &[f64], own: &Block) -> Vec<f64> {
        if self.outputs.output_rows() == 0 {
            return Vec::new();
        }
        run(&self.outputs, &self.with_averages(shared, &[own]), &[&own.gather(&[0])]).lane(0)
    }

    fn with_averages(&self, shared: &[f64], own: &[&Block]) -> Vec<f64> {
        let mut shared = shared.to_vec();
        for round in &self.rounds {
            let arguments = run(round, &shared, own);
            shared.extend((0..arguments.rows()).map(|row| mean(arguments.row(row))));
        }
        shared
    }
}

fn run(tape: &Tape<f64>, shared: &[f64], own: &[&Block]) -> Block {
    let mut outputs = Block::scratch(tape.output_rows(), own[0].lanes());
    let own: Vec<_> = own.iter().map(|block| block.as_slice()).collect();
    tape.run(outputs.lanes(), shared, &own, &mut [outputs.as_mut_slice()]);
    outputs
}

pub(super) fn mean(values: &[f64]) -> f64 {
    aview1(values).mean().unwrap_or(f64::NAN)
}
