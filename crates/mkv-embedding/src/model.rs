//! A mean-field problem, as the user states it.

use retrograde_core_types::{Fault, Model, Noise, readable};
use retrograde_expr::{Binary, Expr, Op, Shape, substitute, topological};

use crate::Embedding;

/// A crowd of identical particles, steered by one controller who sees only the common noise.
#[derive(Clone, Debug, PartialEq)]
pub struct MeanField {
    /// The model of one particle. Its expressions may use [`expectation`].
    pub particle: Model,
    /// The noises that all particles share. Each draws the others for itself.
    pub common: Vec<Expr>,
    /// The states whose initial value each particle draws from a law, which takes the place of `initial`.
    pub initial_laws: Vec<Noise>,
    /// Constants that the controller does not know, each with its prior. They shift the mean of a normal common noise.
    pub unknowns: Vec<Noise>,
}

impl MeanField {
    /// A model with no common noise, initial laws or unknowns.
    pub fn new(particle: Model) -> Self {
        Self { particle, common: Vec::new(), initial_laws: Vec::new(), unknowns: Vec::new() }
    }

    /// Derives the ordinary control problem that has the same value.
    pub fn embed(&self) -> Result<Embedding, Refusal> {
        Embedding::new(self)
    }
}

/// Why a model cannot be embedded.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{fault}")]
pub struct Refusal {
    /// What is wrong, and under which key.
    pub fault: Fault,
    /// The subexpression of that key which is at fault, if one is.
    pub term: Option<Expr>,
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self { fault, term: None }
    }
}

/// `E(of)`: the average over the crowd, which is the expectation given the common noise. It is elementwise.
///
/// Only a [`MeanField`] gives it this meaning. In the graph it is an operation on `of` and a reserved variable, which
/// no rule simplifies, so substitution and splitting into components carry it along.
pub fn expectation(of: &Expr) -> Expr {
    of.modulo(marker())
}

pub(crate) fn marker() -> Expr {
    Expr::variable("crowd#", Shape::Scalar)
}

/// What `node` averages, if it is an [`expectation`].
pub(crate) fn averaged(node: &Expr) -> Option<&Expr> {
    match (node.op(), node.operands()) {
        (Op::Binary(Binary::Mod), [of, marker]) if marker.name() == Some("crowd#") => Some(of),
        _ => None,
    }
}

/// `expr` with each [`expectation`] replaced by what `replacement` makes of its argument, from the inside out.
pub(crate) fn without_expectations(expr: &Expr, mut replacement: impl FnMut(Expr) -> Expr) -> Expr {
    let mut rebuilt = std::collections::HashMap::<Expr, Expr>::new();
    for node in topological(std::slice::from_ref(expr)) {
        let new = match averaged(&node) {
            Some(of) => replacement(rebuilt[of].clone()),
            None => node.with_operands(node.operands().iter().map(|operand| rebuilt[operand].clone()).collect()),
        };
        rebuilt.insert(node, new);
    }
    rebuilt[expr].clone()
}

/// A formula for people: `E(...)` for expectations, six digits for numbers, and `...` after a few lines.
pub fn legible(expr: &Expr) -> String {
    const MOST_CHARACTERS: usize = 400;
    let cut = |text: String| match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    };
    let roots = std::slice::from_ref(expr);
    let rounded = |node: Expr| {
        let entries = node.as_constant()?.iter().map(|&entry| readable(entry).parse().unwrap_or(entry)).collect();
        Some((node.clone(), Expr::constant(node.shape(), entries)))
    };
    let expr = substitute(roots, &topological(roots).into_iter().filter_map(rounded).collect::<Vec<_>>()).remove(0);
    let named = |of: Expr| Expr::variable(&format!("E({})", cut(of.to_string())), of.shape());
    cut(without_expectations(&expr, named).to_string())
}
