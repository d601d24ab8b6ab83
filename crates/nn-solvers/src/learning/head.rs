//! One learned function: a network whose outputs are coefficients of known factors, plus tables.

use retrograde_core_types::Stream;
use retrograde_expr::Expr;
use retrograde_neural::{Architecture, Network, Scaling, Slot};
use serde::{Deserialize, Serialize};

use super::Table;
use crate::model::vector;

/// The function as a subgraph of the state and the step.
pub(crate) struct Head {
    pub slot: Slot,
    /// What the network reads.
    pub input: Expr,
    /// The factors other than one.
    pub factors: Expr,
    pub tables: Vec<Table>,
    pub output: Expr,
    centres: Expr,
}

/// The numbers of a [`Head`] at one step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Learned {
    pub network: Network,
    /// The centre of each factor, then the entries of each table.
    pub numbers: Vec<Vec<f64>>,
}

impl Head {
    /// `architecture` has the sizes of `input` and of the output; the network gets a run of outputs for each factor.
    pub fn new(name: &str, architecture: Architecture, input: Expr, factors: Expr, tables: Vec<Table>) -> Self {
        let (size, count) = (architecture.outputs, factors.shape().len());
        let slot = Slot::new(name, &Architecture { outputs: size * (1 + count), ..architecture });
        let centres = vector(&format!("{name}#centres"), count);
        let (coefficients, centred) = (slot.apply(&input), &factors - &centres);
        let run = |factor: usize| coefficients.slice(factor * size, (factor + 1) * size);
        let mut output = match size {
            1 => run(0) + coefficients.slice(1, 1 + count).dot(&centred),
            _ => (0..count).fold(run(0), |sum, factor| sum + run(1 + factor) * centred.entry(factor)),
        };
        if !tables.is_empty() {
            let mut sums = vec![Expr::scalar(0.0); size];
            for (output, term) in tables.iter().flat_map(|table| table.outputs.clone().zip(table.read())) {
                sums[output] = &sums[output] + term;
            }
            output = output + Expr::concat(&sums);
        }
        Self { slot, input, factors, tables, output, centres }
    }

    pub fn size(&self) -> usize {
        self.output.shape().len()
    }

    /// The variables of [`Learned::numbers`].
    pub fn numbers(&self) -> impl Iterator<Item = Expr> {
        [&self.centres].into_iter().chain(self.tables.iter().map(|table| &table.entries)).cloned()
    }

    /// The function that is zero, with random hidden layers that no input has been scaled for yet.
    pub fn blank(&self, stream: &mut Stream) -> Learned {
        let mut network = Network::new(self.slot.architecture(), stream);
        network.last_layer_mut().fill(0.0);
        network.input = Scaling::uniform(network.architecture().inputs, 0.0, 0.0);
        Learned { network, numbers: self.numbers().map(|variable| vec![0.0; variable.shape().len()]).collect() }
    }
}

impl Learned {
    /// Scales the network for these inputs and factors, and for outputs that vary by `spreads`.
    ///
    /// The network stays the same function. What does not vary here keeps the scale that it had.
    pub fn rescale(&mut self, mut input: Scaling, factors: Scaling, spreads: &[f64]) {
        let network = &mut self.network;
        if network.input.spread.iter().all(|&spread| spread == 0.0) {
            network.input = input.clone();
        }
        let or_old = |new: &mut f64, old: f64| *new = if new.is_normal() { *new } else { old };
        input.spread.iter_mut().zip(&network.input.spread).for_each(|(new, &old)| or_old(new, old));
        let sizes = [1.0].iter().chain(&factors.spread);
        let mut spread: Vec<f64> = sizes.flat_map(|size| spreads.iter().map(move |spread| spread / size)).collect();
        spread.iter_mut().zip(&network.output.spread).for_each(|(new, &old)| or_old(new, old));

        let mut output = Scaling { centre: network.output.centre.clone(), spread };
        for (factor, (old, new)) in self.numbers[0].iter().zip(&factors.centre).enumerate() {
            for own in 0..spreads.len() {
                output.centre[own] += (new - old) * output.centre[(1 + factor) * spreads.len() + own];
            }
        }
        // Moving a factor's centre takes from the constant term what the loop above gave back.
        network.output.centre.clone_from(&output.centre);
        network.rescale(input, output);
        self.numbers[0] = factors.centre;
    }
}
