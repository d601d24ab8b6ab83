//! A network as plain data.

use std::fmt;
use std::sync::{Arc, OnceLock};

use rand::RngExt;
use retrograde_core_types::{Purpose, Stream, stream};
use retrograde_expr::{Expr, Shape};
use retrograde_numerics::Block;
use serde::{Deserialize, Serialize};

use crate::{Architecture, Engine, Feed, Function, Inputs, Scaling, Slot};

/// Weights and scalings. A clone is a warm start, and it runs on the CPU whichever back end trained it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Network {
    architecture: Architecture,
    weights: Vec<f32>,
    /// How the input is scaled before the first layer.
    pub input: Scaling,
    /// How the last layer is scaled to give the output.
    pub output: Scaling,
    #[serde(skip)]
    compiled: Arc<Compiled>,
}

/// What a network and its clones compile at first use.
#[derive(Default)]
struct Compiled {
    output: OnceLock<Function>,
    features: OnceLock<Function>,
    slope: OnceLock<Function>,
}

impl Network {
    /// A network with Glorot's uniform weights, no biases and no scaling.
    pub fn new(architecture: &Architecture, stream: &mut Stream) -> Self {
        let mut weights = Vec::new();
        for (piece, shape) in architecture.shapes().into_iter().enumerate() {
            let bound = match shape {
                Shape::Matrix(rows, columns) if piece <= 2 * architecture.hidden.len() => {
                    (6.0 / (rows + columns) as f32).sqrt()
                }
                _ => 0.0,
            };
            weights.extend((0..shape.len()).map(|_| bound * stream.random_range(-1.0..1.0)));
        }
        let [input, output] = [architecture.inputs, architecture.outputs].map(|size| Scaling::uniform(size, 0.0, 1.0));
        Self { architecture: architecture.clone(), weights, input, output, compiled: Arc::default() }
    }

    /// Whether a network that has been read back has all the weights and scalings that its architecture asks for.
    pub fn is_whole(&self) -> bool {
        let Architecture { inputs, hidden, outputs, .. } = &self.architecture;
        let has = |scaling: &Scaling, size: usize| scaling.centre.len() == size && scaling.spread.len() == size;
        has(&self.input, *inputs)
            && has(&self.output, *outputs)
            && hidden.iter().all(|width| (1..=self.weights.len()).contains(width))
            && self.architecture.weights() == self.weights.len()
    }

    /// Its form.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// For each layer a row-major matrix and a bias, then the shortcut's matrix.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// The same, to change.
    pub fn weights_mut(&mut self) -> &mut [f32] {
        &mut self.weights
    }

    /// The weights of the last layer and the shortcut. At zero, the output is its centre.
    pub fn last_layer_mut(&mut self) -> &mut [f32] {
        let len = (self.architecture.features() + 1) * self.architecture.outputs;
        let start = self.weights.len() - len;
        &mut self.weights[start..]
    }

    /// The output in each lane, for a block with a row for each input.
    pub fn evaluate(&self, inputs: &Block) -> Block {
        self.run(&self.compiled.output, inputs, Slot::apply)
    }

    /// What the last layer reads in each lane.
    pub fn features(&self, inputs: &Block) -> Block {
        self.run(&self.compiled.features, inputs, Slot::features)
    }

    /// The derivative of the first output in each input.
    pub fn slope(&self, inputs: &Block) -> Block {
        let slope = |slot: &Slot, x: &Expr| slot.outputs(x, 0..1).sum().gradient(std::slice::from_ref(x)).remove(0);
        self.run(&self.compiled.slope, inputs, slope)
    }

    fn run(&self, compiled: &OnceLock<Function>, inputs: &Block, graph: fn(&Slot, &Expr) -> Expr) -> Block {
        let engine = Engine::default();
        let function = compiled.get_or_init(|| {
            let slot = Slot::new("network", &self.architecture);
            let x = Expr::variable("input", Shape::Vector(self.architecture.inputs));
            let output = graph(&slot, &x);
            let inputs = Inputs { networks: vec![slot], data: vec![x], ..Inputs::default() };
            engine.function(&inputs, &[output]).expect("a network's graph is well formed")
        });
        let feed = Feed { networks: &[self], settings: &[], data: &[&engine.upload(inputs)] };
        function.run(&feed, inputs.lanes(), &mut stream(0, Purpose::Evaluation, 0))[0].to_block()
    }

    /// Changes the scalings, and the outer layers with them so that the network stays the same function.
    ///
    /// An input that has no spread from now on is held at its centre, and an output that has none becomes its centre.
    pub fn rescale(&mut self, input: Scaling, output: Scaling) {
        let Architecture { inputs, outputs, .. } = self.architecture;
        let shapes = self.architecture.shapes();
        let start = |piece: usize| shapes[..piece].iter().map(|shape| shape.len()).sum::<usize>();
        let last = 2 * self.architecture.hidden.len();
        let readers = [(0, 1), (last + 2, last + 1)].into_iter().filter(|&(matrix, _)| matrix < shapes.len());
        for (matrix, bias) in readers {
            let (rows, matrix, bias) = (shapes[bias].len(), start(matrix), start(bias));
            for (column, gain) in self.input.gains().enumerate() {
                let shift = ((input.centre[column] - self.input.centre[column]) * gain) as f32;
                for row in 0..rows {
                    self.weights[bias + row] += self.weights[matrix + row * inputs + column] * shift;
                    self.weights[matrix + row * inputs + column] *= (input.spread[column] * gain) as f32;
                }
            }
        }
        for (row, gain) in output.gains().enumerate() {
            for (piece, shape) in shapes.iter().enumerate().skip(last) {
                let width = shape.len() / outputs;
                let weights = &mut self.weights[start(piece) + row * width..][..width];
                weights.iter_mut().for_each(|weight| *weight *= (self.output.spread[row] * gain) as f32);
            }
            self.weights[start(last + 1) + row] += ((self.output.centre[row] - output.centre[row]) * gain) as f32;
        }
        (self.input, self.output) = (input, output);
    }

    /// The values of [`Slot::scalings`].
    pub fn scalings(&self) -> impl Iterator<Item = f64> {
        let input = self.input.centre.iter().copied().chain(self.input.gains());
        input.chain(self.output.centre.iter().chain(&self.output.spread).copied())
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("architecture", &self.architecture).finish_non_exhaustive()
    }
}
