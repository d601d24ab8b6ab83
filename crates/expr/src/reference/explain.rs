//! Tracing a NaN back to where it arose.

use std::fmt;

use super::{NodeValues, evaluate_nodes, position};
use crate::{Expr, Op, Shape};

/// Where a NaN came from.
#[derive(Clone, Debug, PartialEq)]
pub enum NanCause {
    /// An index was out of range or not whole.
    Index {
        /// Its value.
        index: f64,
        /// The number of entries, rows or columns that it chose among.
        len: usize,
    },
    /// An entry of a bound variable was NaN, such as an empty cell of a table.
    MissingEntry {
        /// The variable's name.
        variable: String,
        /// The row-major position of the entry.
        position: usize,
    },
    /// A function was used where it is not defined.
    Domain {
        /// The operation with its arguments, such as `sqrt(-0.3)`.
        operation: String,
    },
}

impl fmt::Display for NanCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            NanCause::Index { index, .. } if index.is_finite() && position(index.abs(), usize::MAX).is_none() => {
                write!(f, "the index {index} is not a whole number")
            }
            NanCause::Index { index, len } => write!(f, "the index {index} is out of range for {len} entries"),
            NanCause::MissingEntry { variable, position } => write!(f, "entry {position} of `{variable}` is missing"),
            NanCause::Domain { operation } => write!(f, "{operation} is not defined"),
        }
    }
}

/// Why the first NaN entry of `expr` is NaN, following only the branches taken.
///
/// `None` if no entry is NaN, or if `expr` cannot be evaluated. Constants are folded as a graph is built,
/// so bind a table as a variable to learn which of its entries is missing.
pub fn explain_nan(expr: &Expr, bindings: &[(Expr, Vec<f64>)]) -> Option<NanCause> {
    let components = expr.components();
    let values = evaluate_nodes(&components, bindings).ok()?;
    let (mut node, mut entry) = (components.iter().find(|component| values[*component][0].is_nan())?, 0);
    loop {
        (node, entry) = match step_back(node, entry, &values) {
            Ok(source) => source,
            Err(cause) => return Some(cause),
        };
    }
}

/// The operand and its entry that passed a NaN to this entry of `node`, or else the cause.
fn step_back<'a>(node: &'a Expr, entry: usize, values: &NodeValues) -> Result<(&'a Expr, usize), NanCause> {
    let scalar = |operand: &Expr| values[operand][0];
    let first_nan = |operands: &'a [Expr]| {
        operands.iter().find_map(|operand| Some((operand, values[operand].iter().position(|x| x.is_nan())?)))
    };
    match (node.op(), node.operands()) {
        (Op::Variable(name), _) => Err(NanCause::MissingEntry { variable: name.to_string(), position: entry }),
        (Op::Constant(_), _) => Err(NanCause::Domain { operation: "a constant in the expression".into() }),
        (Op::Select, [condition, then, otherwise]) if !scalar(condition).is_nan() => {
            Ok((if scalar(condition) != 0.0 { then } else { otherwise }, 0))
        }
        // Among components, the parts of a table are all of one size.
        (Op::Concat | Op::Rows, parts) => {
            let size = parts[0].shape().len();
            Ok((&parts[entry / size], entry % size))
        }
        (Op::Index, [table, indices @ ..]) => first_nan(indices).map(Ok).unwrap_or_else(|| {
            let (rows, width) = table.shape().rows_and_width();
            let flat = indices.iter().map(scalar).zip([rows, width]).try_fold(0, |flat, (index, len)| {
                position(index, len).map(|position| flat * len + position).ok_or(NanCause::Index { index, len })
            });
            Ok((table, flat?))
        }),
        (op, operands) => first_nan(operands).ok_or_else(|| {
            let arguments = operands.iter().map(|operand| Expr::scalar(scalar(operand))).collect();
            NanCause::Domain { operation: Expr::intern(op.clone(), Shape::Scalar, arguments).to_string() }
        }),
    }
}
