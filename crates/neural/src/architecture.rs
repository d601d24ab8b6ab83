//! The form of a network, and the layout of its weights.

use retrograde_expr::{Expr, Shape};
use serde::{Deserialize, Serialize};

/// What a hidden unit does to its weighted sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    /// The hyperbolic tangent.
    #[default]
    Tanh,
    /// `x` above zero and `exp(x) - 1` below.
    Elu,
    /// `max(x, 0)`.
    Relu,
    /// The sine, for solutions that oscillate.
    Sine,
}

impl Activation {
    /// The activation of each entry of `x`.
    pub fn apply(self, x: &Expr) -> Expr {
        match self {
            Self::Tanh => x.tanh(),
            Self::Elu => x.less(0.0).select(x.exp() - 1.0, x),
            Self::Relu => x.max(0.0),
            Self::Sine => x.sin(),
        }
    }
}

impl std::str::FromStr for Activation {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

/// The sizes and the activation of a multilayer network. Its last layer is affine.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Architecture {
    /// The size of the input.
    pub inputs: usize,
    /// The width of each hidden layer.
    pub hidden: Vec<usize>,
    /// The size of the output.
    pub outputs: usize,
    /// The activation of every hidden unit.
    pub activation: Activation,
    /// Whether the last layer also reads the input, so that an affine function is exact.
    pub shortcut: bool,
}

impl Architecture {
    /// A network without a shortcut.
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize, activation: Activation) -> Self {
        Self { inputs, hidden: hidden.to_vec(), outputs, activation, shortcut: false }
    }

    /// Numbers to be trained: a network with no input. See [`Slot::value`](crate::Slot::value).
    pub fn constant(outputs: usize) -> Self {
        Self::new(0, &[], outputs, Activation::default())
    }

    /// The number of weights, biases included.
    pub fn weights(&self) -> usize {
        self.shapes().iter().map(|shape| shape.len()).sum()
    }

    /// The size of what the last layer reads: the last hidden layer, then the input if there is a shortcut.
    pub fn features(&self) -> usize {
        self.last_width() + if self.has_shortcut() { self.inputs } else { 0 }
    }

    pub(crate) fn last_width(&self) -> usize {
        self.hidden.last().copied().unwrap_or(self.inputs)
    }

    pub(crate) fn has_shortcut(&self) -> bool {
        self.shortcut && !self.hidden.is_empty()
    }

    /// The pieces of the weights in order: a matrix and a bias for each layer, then the shortcut's matrix.
    pub(crate) fn shapes(&self) -> Vec<Shape> {
        let sizes = [&[self.inputs][..], &self.hidden, &[self.outputs]].concat();
        let layers = sizes.windows(2).flat_map(|pair| [Shape::Matrix(pair[1], pair[0]), Shape::Vector(pair[1])]);
        layers.chain(self.has_shortcut().then_some(Shape::Matrix(self.outputs, self.inputs))).collect()
    }
}
