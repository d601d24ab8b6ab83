//! What depends on what, and how.

use std::collections::{HashMap, HashSet};

use retrograde_expr::{Binary, Expr, Op, Unary, topological};

use super::Graph;
use crate::Smoothness;

/// The states, controls and sources that an expression uses, by index.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Inputs {
    pub states: Vec<usize>,
    pub controls: Vec<usize>,
    pub sources: Vec<usize>,
}

/// How each component of the state moves.
#[derive(Clone, Debug, PartialEq)]
pub struct Structure {
    /// Whether no control moves it, even through other states: a price.
    pub exogenous: Vec<bool>,
    /// Whether noise enters its own step. A stock is not noisy.
    pub noisy: Vec<bool>,
}

impl Graph {
    /// What `roots` use, counting the arguments of the sources that they use.
    pub(crate) fn inputs(&self, roots: &[Expr]) -> Inputs {
        let used = |roots: &[Expr], variables: &[Expr]| -> Vec<usize> {
            let nodes: HashSet<_> = topological(roots).into_iter().filter(|node| node.name().is_some()).collect();
            (0..variables.len()).filter(|&index| nodes.contains(&variables[index])).collect()
        };
        let sources = used(roots, &self.sources);
        let roots: Vec<_> =
            roots.iter().chain(sources.iter().flat_map(|&source| &self.law_arguments[source])).cloned().collect();
        Inputs { states: used(&roots, &self.states), controls: used(&roots, &self.controls), sources }
    }

    /// Reads the structure from the expressions.
    pub fn structure(&self) -> Structure {
        let inputs: Vec<_> = self.next.iter().map(|next| self.inputs(std::slice::from_ref(next))).collect();
        let mut exogenous: Vec<_> = inputs.iter().map(|inputs| inputs.controls.is_empty()).collect();
        while let Some(state) = (0..inputs.len())
            .find(|&state| exogenous[state] && inputs[state].states.iter().any(|&other| !exogenous[other]))
        {
            exogenous[state] = false;
        }
        Structure { exogenous, noisy: inputs.iter().map(|inputs| !inputs.sources.is_empty()).collect() }
    }

    /// The worst that payoffs and dynamics do as each control moves.
    pub(super) fn smoothness(&self) -> Vec<Smoothness> {
        let roots = [self.next.clone(), self.law_arguments.concat(), vec![self.running.clone()]].concat();
        let (mut kinks, mut jumps) = (Vec::new(), Vec::new());
        for node in topological(&roots) {
            match node.op() {
                Op::Unary(Unary::Abs) | Op::Binary(Binary::Min | Binary::Max) => kinks.push(node),
                Op::Unary(Unary::Floor | Unary::Ceil) | Op::Binary(Binary::Mod) | Op::Locate => jumps.push(node),
                Op::Select => jumps.push(node.operands()[0].clone()),
                op if op.is_condition() => jumps.push(node),
                _ => {}
            }
        }
        let (kinked, jumping) = (self.inputs(&kinks).controls, self.inputs(&jumps).controls);
        let of = |control| match (jumping.contains(&control), kinked.contains(&control)) {
            (true, _) => Smoothness::Jumping,
            (false, true) => Smoothness::Kinked,
            (false, false) => Smoothness::Smooth,
        };
        (0..self.controls.len()).map(of).collect()
    }
}

/// The nodes under `roots` that depend on any of `leaves`.
pub fn dependents(roots: &[Expr], leaves: &[Expr]) -> HashSet<Expr> {
    let mut found: HashSet<_> = leaves.iter().cloned().collect();
    for node in topological(roots) {
        if node.operands().iter().any(|operand| found.contains(operand)) {
            found.insert(node);
        }
    }
    found
}

/// Whether `expr` is jointly affine in `variables`.
pub fn is_affine(expr: &Expr, variables: &[Expr]) -> bool {
    const NONLINEAR: u8 = 2;
    let mut degrees: HashMap<Expr, u8> = variables.iter().map(|variable| (variable.clone(), 1)).collect();
    for node in topological(std::slice::from_ref(expr)) {
        let of: Vec<_> = node.operands().iter().map(|operand| degrees[operand]).collect();
        let highest = of.iter().copied().max().unwrap_or(0);
        let degree = match (node.op(), of.as_slice()) {
            (Op::Unary(Unary::Neg) | Op::Binary(Binary::Add | Binary::Sub), _)
            | (Op::Binary(Binary::Mul | Binary::StrongMul), [0, _] | [_, 0])
            | (Op::Binary(Binary::Div), [_, 0])
            | (Op::Select, [0, _, _]) => highest,
            _ if highest == 0 => 0,
            _ => NONLINEAR,
        };
        degrees.entry(node).or_insert(degree);
    }
    degrees[expr] < NONLINEAR
}
