//! The reference evaluator: slow, plain, and the definition of what every other executor must compute.

mod explain;
mod semantics;

use std::borrow::Cow;
use std::collections::HashMap;

pub use explain::{NanCause, explain_nan};
pub use semantics::INDEX_TOLERANCE;
pub(crate) use semantics::{Value, apply, locate, position, select, table_position};

use crate::{Expr, Op, ShapeError, topological};

/// Why an expression could not be evaluated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvalError {
    /// The expression is poisoned.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// A variable has no binding.
    #[error("`{0}` has no value")]
    Unbound(String),
    /// A binding does not fill its variable.
    #[error("`{variable}` has {expected} entries, but was given {found}")]
    WrongLength {
        /// The variable's name.
        variable: String,
        /// Its number of entries.
        expected: usize,
        /// The number in the binding.
        found: usize,
    },
}

/// The row-major entries of `expr`, given those of its variables.
pub fn evaluate(expr: &Expr, bindings: &[(Expr, Vec<f64>)]) -> Result<Vec<f64>, EvalError> {
    Ok(evaluate_nodes(std::slice::from_ref(expr), bindings)?[expr].to_vec())
}

type NodeValues<'a> = HashMap<Expr, Cow<'a, [f64]>>;

fn evaluate_nodes<'a>(roots: &[Expr], bindings: &'a [(Expr, Vec<f64>)]) -> Result<NodeValues<'a>, EvalError> {
    let bindings: HashMap<&Expr, &[f64]> =
        bindings.iter().map(|(variable, entries)| (variable, &entries[..])).collect();
    let mut values = NodeValues::new();
    for node in topological(roots) {
        let entries = match node.op() {
            Op::Invalid(error) => return Err(error.clone().into()),
            Op::Constant(entries) => Cow::Owned(entries.to_vec()),
            Op::Variable(name) => {
                let entries = *bindings.get(&node).ok_or_else(|| EvalError::Unbound(name.to_string()))?;
                let (expected, found) = (node.shape().len(), entries.len());
                if found != expected {
                    return Err(EvalError::WrongLength { variable: name.to_string(), expected, found });
                }
                Cow::Borrowed(entries)
            }
            op => {
                let known = |operand: &Expr| Value { shape: operand.shape(), entries: &values[operand] };
                Cow::Owned(apply(op, node.shape(), &node.operands().iter().map(known).collect::<Vec<_>>()))
            }
        };
        values.insert(node, entries);
    }
    Ok(values)
}
