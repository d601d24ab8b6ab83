//! A graph in the order in which it runs.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use burn::tensor::{Device, Distribution};
use rand::Rng;
use retrograde_core_types::Stream;
use retrograde_expr::{Binary, Expr, Op, topological};

use super::{Matrix, column, operations, spread};
use crate::Samples;
use crate::hoist::Hoisted;
use crate::inputs::{Signature, entries, starts};

/// The flat tensors that variables are cut from.
#[derive(Clone, Copy)]
enum Bank {
    Weights,
    Fixed,
    Data,
    Normal,
    Uniform,
}

enum Step {
    /// A value with no entries.
    Empty,
    Constant(Box<Matrix>),
    /// Rows of a bank, from this one on.
    Variable(Bank, usize),
    /// The positions of the operands, and whether the result may lie in a branch not taken.
    Operation(Vec<usize>, bool),
}

pub(super) struct Program {
    device: Device,
    hoisted: Hoisted,
    steps: Vec<(Expr, Step)>,
    outputs: Vec<usize>,
    /// The rows of normal and of uniform draws.
    draws: [usize; 2],
}

impl Program {
    pub fn new(device: &Device, signature: &Signature, outputs: &[Expr]) -> Self {
        let (hoisted, outputs) = Hoisted::from(outputs, &signature.fixed);
        let inputs = &signature.inputs;
        let banks = [
            (Bank::Weights, &signature.trained),
            (Bank::Fixed, &hoisted.variables),
            (Bank::Data, &inputs.data),
            (Bank::Normal, &inputs.normal),
            (Bank::Uniform, &inputs.uniform),
        ];
        let places: HashMap<&Expr, (Bank, usize)> = (banks.into_iter())
            .flat_map(|(bank, variables)| starts(variables).map(move |(variable, start)| (variable, (bank, start))))
            .collect();
        let order = topological(&outputs);
        let position: HashMap<&Expr, usize> = order.iter().zip(0..).collect();
        let conditional = conditional_nodes(&order);
        let step = |node: &Expr| match node.op() {
            _ if node.shape().is_empty() => Step::Empty,
            Op::Constant(entries) => Step::Constant(column(entries.iter().map(|&x| x as f32).collect(), device).into()),
            Op::Variable(_) => Step::Variable(places[node].0, places[node].1),
            _ => Step::Operation(node.operands().iter().map(|x| position[x]).collect(), conditional.contains(node)),
        };
        Self {
            device: device.clone(),
            steps: order.iter().map(|node| (node.clone(), step(node))).collect(),
            outputs: outputs.iter().map(|output| position[output]).collect(),
            draws: [entries(&inputs.normal), entries(&inputs.uniform)],
            hoisted,
        }
    }

    /// The numbers that stay the same between runs, on the device.
    pub fn shared(&self, fixed: &[f64]) -> Option<Matrix> {
        let values = self.hoisted.values(fixed);
        (!values.is_empty()).then(|| column(values, &self.device))
    }

    /// The outputs in `lanes` of the data. Nothing crosses to or from the host.
    pub fn run(
        &self,
        weights: Option<&Matrix>,
        shared: &Option<Matrix>,
        data: &[&Samples],
        lanes: Range<usize>,
        stream: &mut Stream,
    ) -> Vec<Option<Matrix>> {
        let batch = data.iter().filter_map(|samples| samples.storage::<Option<Matrix>>().clone());
        let batch: Vec<Matrix> = batch.map(|rows| rows.narrow(1, lanes.start, lanes.len())).collect();
        let batch = (!batch.is_empty()).then(|| Matrix::cat(batch, 0));
        let normal = self.draw(Distribution::Normal(0.0, 1.0), [self.draws[0], lanes.len()], stream);
        let uniform = self.draw(Distribution::Uniform(f32::EPSILON.into(), 1.0), [self.draws[1], lanes.len()], stream);
        let banks = [weights, shared.as_ref(), batch.as_ref(), normal.as_ref(), uniform.as_ref()];

        let mut values: Vec<Option<Matrix>> = Vec::with_capacity(self.steps.len());
        for (node, step) in &self.steps {
            values.push(match step {
                Step::Empty => None,
                Step::Constant(value) => Some(Matrix::clone(value)),
                Step::Variable(bank, start) => {
                    banks[*bank as usize].map(|bank| bank.clone().narrow(0, *start, node.shape().len()))
                }
                Step::Operation(operands, is_conditional) => {
                    let operands: Vec<Matrix> = operands.iter().filter_map(|&at| values[at].clone()).collect();
                    Some(operations::apply(node, &operands, *is_conditional))
                }
            });
        }
        let output = |&at: &usize| values[at].as_ref().map(|value| spread(value, [value.dims()[0], lanes.len()]));
        self.outputs.iter().map(output).collect()
    }

    fn draw(&self, law: Distribution, shape: [usize; 2], stream: &mut Stream) -> Option<Matrix> {
        // Burn has one generator for the whole process, so a seed holds only until another thread draws.
        static GENERATOR: Mutex<()> = Mutex::new(());
        (shape[0] > 0).then(|| {
            let _held = GENERATOR.lock().unwrap_or_else(PoisonError::into_inner);
            self.device.seed(stream.next_u64());
            Matrix::random(shape, law, &self.device)
        })
    }
}

/// The nodes under a branch of an `if`, or under a product whose other factor may be a structural zero.
fn conditional_nodes(order: &[Expr]) -> HashSet<&Expr> {
    let mut conditional = HashSet::new();
    for node in order.iter().rev() {
        if conditional.contains(node) || matches!(node.op(), Op::Select | Op::Binary(Binary::StrongMul)) {
            conditional.extend(node.operands());
        }
    }
    conditional
}
