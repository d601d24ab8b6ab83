//! A network as a subgraph.

use retrograde_expr::{Expr, Shape};

use crate::Architecture;

/// The variables that stand for a network's weights and scalings in a graph.
///
/// What it gives is an ordinary expression: the slope of a value network is
/// `slot.apply(&x).entry(0).gradient(&[x])`, and a loss may use that.
#[derive(Clone, Debug)]
pub struct Slot {
    architecture: Architecture,
    weights: Vec<Expr>,
    /// The input's centres and gains, then the output's centres and spreads.
    scalings: [Expr; 4],
}

impl Slot {
    /// A place for networks of `architecture`. The slots of one graph need different names.
    pub fn new(name: &str, architecture: &Architecture) -> Self {
        let variable = |part: &str, shape| Expr::variable(&format!("{name}#{part}"), shape);
        let (input, output) = (Shape::Vector(architecture.inputs), Shape::Vector(architecture.outputs));
        let shapes = architecture.shapes().into_iter().enumerate();
        Self {
            architecture: architecture.clone(),
            weights: shapes.map(|(piece, shape)| variable(&piece.to_string(), shape)).collect(),
            scalings: [("from", input), ("gain", input), ("centre", output), ("spread", output)]
                .map(|(part, shape)| variable(part, shape)),
        }
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        self.scalings[0].name().and_then(|name| name.rsplit_once('#')).map_or("", |(name, _)| name)
    }

    /// The architecture of the networks that fit.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The output, a vector, for the vector `input`. Both are in the user's units.
    pub fn apply(&self, input: &Expr) -> Expr {
        self.outputs(input, 0..self.architecture.outputs)
    }

    /// Some entries of the output of a frozen network, which does not pay for the others.
    pub fn outputs(&self, input: &Expr, range: std::ops::Range<usize>) -> Expr {
        let rows = |all: &Expr| match all.shape() {
            _ if range.len() == self.architecture.outputs => all.clone(),
            Shape::Matrix(..) => Expr::rows(&range.clone().map(|row| all.at(row as f64)).collect::<Vec<_>>()),
            _ => all.slice(range.start, range.end),
        };
        let last: Vec<Expr> = self.weights[2 * self.architecture.hidden.len()..].iter().map(rows).collect();
        let (scaled, hidden) = self.layers(input);
        let mut output = last[1].clone();
        if !hidden.shape().is_empty() {
            output = last[0].matvec(hidden) + output;
        }
        if let Some(shortcut) = last.get(2) {
            output = shortcut.matvec(scaled) + output;
        }
        output * rows(&self.scalings[3]) + rows(&self.scalings[2])
    }

    /// The output of an [`Architecture::constant`].
    pub fn value(&self) -> Expr {
        self.apply(&Expr::vector(Vec::new()))
    }

    /// What the last layer reads. See [`Architecture::features`].
    pub fn features(&self, input: &Expr) -> Expr {
        let (scaled, hidden) = self.layers(input);
        if self.architecture.has_shortcut() { Expr::concat(&[hidden, scaled]) } else { hidden }
    }

    /// The scaled input and the last hidden layer.
    fn layers(&self, input: &Expr) -> (Expr, Expr) {
        let [centre, gain, ..] = &self.scalings;
        let scaled = (input - centre) * gain;
        let layers = self.weights.chunks(2).take(self.architecture.hidden.len());
        let activation = self.architecture.activation;
        let hidden = layers.fold(scaled.clone(), |x, layer| activation.apply(&(layer[0].matvec(x) + &layer[1])));
        (scaled, hidden)
    }

    /// The variables of the weights, in the order of [`Network::weights`](crate::Network::weights).
    pub fn weights(&self) -> &[Expr] {
        &self.weights
    }

    /// The variables of the scalings.
    pub fn scalings(&self) -> &[Expr] {
        &self.scalings
    }
}
