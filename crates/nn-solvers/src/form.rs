//! What the networks read, and what their outputs multiply.

use std::collections::HashSet;

use retrograde_core_types::{Features, Graph, Model, SolveError};
use retrograde_expr::{Expr, Shape, Tape, topological};
use retrograde_numerics::Block;

use crate::model::Dynamics;

/// The form of a learned function: `c[0] + c[1]*factors[0] + c[2]*factors[1] + ...`, where a network gives the
/// coefficients `c` from the inputs.
///
/// Each expression is a scalar in [`Graph::states`] and [`Model::step`]. A policy that is affine in wealth has the
/// other states as its inputs and wealth as its one factor.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Form {
    /// What the network reads.
    pub inputs: Vec<Expr>,
    /// What its outputs multiply, besides one.
    pub factors: Vec<Expr>,
}

impl Form {
    pub(crate) fn check(&self, graph: &Graph) -> Result<(), SolveError> {
        for expr in self.inputs.iter().chain(&self.factors) {
            let is_known = |variable: &Expr| graph.states.contains(variable) || *variable == Model::step();
            if expr.check().is_err() || expr.shape() != Shape::Scalar || !expr.variables().iter().all(is_known) {
                let message = format!("a form takes scalars of the graph's states and the step, which `{expr}` is not");
                return Err(SolveError::Settings(message));
            }
        }
        Ok(())
    }

    /// The forms of the policy and of the value. Both read the states and the payoff's features, and the value has the
    /// terminal payoff as a factor, which gives it the right shape where there are few samples.
    ///
    /// `states` holds samples from each step, on which whatever is used must be finite.
    pub(crate) fn automatic(dynamics: &Dynamics, states: &[Block]) -> Result<[Self; 2], SolveError> {
        let (graph, features) = (dynamics.graph(), Features::new(dynamics.problem.as_ref())?);
        let is_finite = |expr: &&Expr| {
            let tape = Tape::<f64>::compile(&[Model::step()], &graph.states, std::slice::from_ref(expr));
            let at = |(states, step): (&Block, u32)| {
                tape.as_ref()
                    .is_ok_and(|tape| tape.run_array(&[step.into()], states.view()).iter().all(|x| x.abs() < 1e15))
            };
            states.iter().zip(0..).all(at)
        };
        let mut inputs = if features.are_sufficient() { Vec::new() } else { graph.states.clone() };
        // Sorting many states would cost more than the network does.
        let (mut paid_for, budget) = (HashSet::new(), 200 + 8 * graph.states.len());
        for feature in features.expressions().unwrap_or_default() {
            paid_for.extend(topological(std::slice::from_ref(feature)));
            if paid_for.len() > budget && !features.are_sufficient() {
                break;
            }
            if !inputs.contains(feature) && (features.are_sufficient() || is_finite(&feature)) {
                inputs.push(feature.clone());
            }
        }
        let is_useful = |terminal: &&Expr| terminal.as_scalar().is_none() && !dynamics.traits.terminal_jumps;
        let factors = [&graph.terminal].into_iter().filter(is_useful).filter(is_finite).cloned().collect();
        Ok([Self { inputs: inputs.clone(), factors: Vec::new() }, Self { inputs, factors }])
    }
}
