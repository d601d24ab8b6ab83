//! What the networks see of the state.
//!
//! A forecast of the terminal value comes first, so a network starts from the exact answer at the horizon. Then come the places where
//! the model folds the state into one number, such as `sum(x)`. They often hold all that matters, and the states
//! themselves are added only when they are few or turn out to be needed.

use retrograde_core_types::{Block, Distribution, SolveError, Stream};
use retrograde_expr::{Expr, Op, Shape, topological};
use retrograde_neural::{Network, Scaling};

use super::equation::{Equation, Origin, derivative, replaced};
use super::forecast::{Forecaster, quantiles};

/// So few states are always seen one by one.
const FEW_STATES: usize = 4;
const MOST_PARTS: usize = 12;

#[derive(Clone)]
pub(super) struct Features {
    /// The features, as a function of the time and the state.
    pub vector: Expr,
    /// How many come before the states, if those are there.
    pub parts: usize,
    /// A variable of the same shape.
    pub variable: Expr,
    /// Stands for a function's slope in each feature.
    slopes: Expr,
    /// That function's `Z`.
    z: Expr,
}

/// The scalar features, and whether they leave out something that the payoffs use.
pub(super) struct Parts {
    list: Vec<Expr>,
    pub are_incomplete: bool,
}

impl Parts {
    /// `ends` holds the last states of some pilot paths.
    pub fn new(equation: &Equation, ends: &Block) -> Result<Self, SolveError> {
        let (plain, are_incomplete) = match &equation.origin {
            Origin::Stopping(features) => (features.clone(), false),
            Origin::Bsde(_) => read_from_payoffs(equation),
        };
        let forecaster = Forecaster { equation, ends };
        let mut list = vec![forecaster.terminal(&plain)?];
        let first = equation.values(&plain, 0.0, &Block::repeated(&equation.initial, 1))?;
        let last = equation.values(&plain, equation.horizon, ends)?;
        for (row, part) in plain.iter().enumerate() {
            let ([least, median, most], first) = (quantiles(last.row(row), [0, 50, 99]), first.row(row)[0]);
            if let [Some(near), Some(far)] = [forecaster.soft_extreme(part, 1.0)?, forecaster.soft_extreme(part, 2.5)?]
            {
                list.extend([near, far]);
            } else if least > 0.0 && most > 3.0 * median && first > 0.01 * median {
                // A product of prices can spread over several orders of magnitude.
                list.push(part.max(1e-3 * least.min(first)).log());
            } else if *part != list[0] {
                list.push(part.clone());
            }
        }
        Ok(Self { list, are_incomplete })
    }
}

fn read_from_payoffs(equation: &Equation) -> (Vec<Expr>, bool) {
    let graph = &equation.graph;
    let payoffs: Vec<_> = [&graph.terminal, &graph.driver].into_iter().chain(&graph.obstacle).cloned().collect();
    let folds = |node: &Expr| {
        matches!(node.op(), Op::Reduce(_) | Op::Index)
            && node.shape() == Shape::Scalar
            && node.operands()[0].depends_on(std::slice::from_ref(&graph.state))
            && !node.depends_on(&[graph.y.clone(), graph.z.clone()])
    };
    let mut parts: Vec<_> = topological(&payoffs).into_iter().filter(folds).collect();
    let are_incomplete = parts.len() > MOST_PARTS || parts.is_empty();
    parts.sort_by_key(|part| *part.op() == Op::Index);
    parts.truncate(MOST_PARTS);
    match equation.initial.len() {
        1 => (graph.state.components(), false),
        ..=FEW_STATES => {
            parts.retain(|part| part.operands()[0] != graph.state || *part.op() != Op::Index);
            ([parts, graph.state.components()].concat(), false)
        }
        _ => (parts, are_incomplete),
    }
}

impl Features {
    pub fn new(equation: &Equation, parts: &Parts, with_states: bool) -> Self {
        let state = &equation.graph.state;
        let is_wanted =
            with_states && equation.initial.len() > FEW_STATES && matches!(equation.origin, Origin::Bsde(_));
        let vector = Expr::concat(&parts.list.iter().chain(is_wanted.then_some(state)).cloned().collect::<Vec<_>>());
        let [variable, slopes] = ["features#", "slopes#"].map(|name| Expr::variable(name, vector.shape()));
        let z = equation.z_of(&derivative(&slopes.dot(&vector), state));
        Self { parts: parts.list.len(), vector, variable, slopes, z }
    }

    pub fn len(&self) -> usize {
        self.vector.shape().len()
    }

    /// The `Z` of a function with these slopes in the features.
    pub fn z(&self, slopes: &Expr) -> Expr {
        replaced(&self.z, &[(&self.slopes, slopes)])
    }

    /// How far an increment moves each feature, to first order.
    pub fn moves(&self, increment: &Expr) -> Expr {
        derivative(&self.z.dot(increment), &self.slopes)
    }

    /// `expr`, which uses [`Features::variable`], as a function of the time and the state.
    pub fn of_state(&self, expr: &Expr) -> Expr {
        replaced(expr, &[(&self.variable, &self.vector)])
    }

    /// The scaling for a sample of the features. The states together weigh as much as two other features.
    pub fn scaling(&self, sample: &Block) -> Scaling {
        let (mut scaling, states) = (Scaling::of(sample), (self.len() - self.parts) as f64);
        scaling.spread[self.parts..].iter_mut().for_each(|spread| *spread *= (states / 2.0).sqrt());
        scaling
    }

    /// Draws a first layer whose units each see a spread of about one, however many states there are.
    pub fn draw_first_layer(&self, network: &mut Network, rng: &mut Stream) {
        let (inputs, width) = (network.architecture().inputs, network.architecture().hidden[0]);
        let seen = inputs - self.len() + self.len().min(self.parts + 2);
        let mut draws = vec![0.0; width * (inputs + 1)];
        Distribution::STANDARD_NORMAL.fill(rng, &mut draws);
        for (index, (weight, draw)) in network.weights_mut().iter_mut().zip(draws).enumerate() {
            let is_bias = index >= width * inputs;
            *weight = (0.7 * draw / if is_bias { 1.0 } else { (seen as f64).sqrt() }) as f32;
        }
    }
}
