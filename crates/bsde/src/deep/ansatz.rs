//! How one step's network stands for `Y` and `Z`.

use retrograde_core_types::Stream;
use retrograde_expr::Expr;
use retrograde_neural::{Activation, Architecture, Network, Scaling, Slot};

use super::equation::derivative;
use super::features::Features;
use super::field::Formula;

/// A spread falls by no more than this factor in a step, so that a network stays usable where paths start together.
const FASTEST_SHRINKING: f64 = 0.6;

/// Where the slopes of `Y` in the features, and so `Z`, come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slopes {
    /// They are further outputs.
    Outputs,
    /// They are the network's derivatives.
    Derivatives,
}

pub(super) struct Ansatz {
    pub features: Features,
    pub slot: Slot,
    /// `Y`, as a function of [`Features::variable`].
    pub y: Expr,
    /// Its slopes, likewise.
    pub slopes: Expr,
}

impl Ansatz {
    pub fn new(features: Features, slopes: Slopes, width: usize) -> Self {
        let outputs = if slopes == Slopes::Outputs { 1 + features.len() } else { 1 };
        let plain = Architecture::new(features.len(), &[width; 2], outputs, Activation::Tanh);
        let slot = Slot::new("solution", &Architecture { shortcut: true, ..plain });
        let output = slot.apply(&features.variable);
        let y = output.entry(0);
        let slopes =
            if slopes == Slopes::Outputs { output.slice(1, outputs) } else { derivative(&y, &features.variable) };
        Self { features, slot, y, slopes }
    }

    pub fn formula(&self) -> Formula {
        Formula { slots: vec![self.slot.clone()], y: self.y.clone(), slopes: self.slopes.clone() }
    }

    /// `Y` and `Z` as functions of the time and the state.
    pub fn y_z(&self) -> [Expr; 2] {
        self.formula().y_z(&self.features)
    }

    /// The spread of the network's `Y`, by which a loss is freed of the user's units.
    pub fn unit(&self) -> Expr {
        self.slot.scalings()[3].entry(0)
    }

    /// A network that gives the first feature, the terminal value, exactly.
    pub fn terminal_network(&self, mut input: Scaling, rng: &mut Stream) -> Network {
        let architecture = self.slot.architecture();
        let mut network = Network::new(architecture, rng);
        self.features.draw_first_layer(&mut network, rng);
        let last = network.last_layer_mut();
        last.fill(0.0);
        let shortcut = last.len() - architecture.outputs * architecture.inputs;
        last[shortcut] = 1.0;
        if input.spread[0] == 0.0 {
            input.spread[0] = if input.centre[0] == 0.0 { 1.0 } else { input.centre[0].abs() };
        }
        network.output = self.output_scaling(&input, input.centre[0], input.spread[0]);
        network.input = input;
        network
    }

    /// Fits the scalings to a step's features and targets, leaving the function as it is.
    pub fn rescale(&self, network: &mut Network, mut input: Scaling, target: &Scaling) {
        let floors = network.input.spread.iter().map(|later| FASTEST_SHRINKING * later);
        input.spread.iter_mut().zip(floors).for_each(|(spread, floor)| *spread = spread.max(floor));
        let spread = target.spread[0].max(FASTEST_SHRINKING * network.output.spread[0]);
        let least = 1e-4 * target.centre[0].abs();
        let output = self.output_scaling(&input, target.centre[0], spread.max(least).max(1e-15));
        network.rescale(input, output);
    }

    fn output_scaling(&self, input: &Scaling, centre: f64, spread: f64) -> Scaling {
        let mut scaling = Scaling { centre: vec![centre], spread: vec![spread] };
        for (feature, &own) in input.spread.iter().enumerate().take(self.slot.architecture().outputs - 1) {
            scaling.centre.push(f64::from(feature == 0));
            scaling.spread.push(if own > 0.0 { spread / own } else { 0.0 });
        }
        scaling
    }
}
