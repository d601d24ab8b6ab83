//! The one constructor behind all others: it checks shapes, folds constants and drops what does nothing.
//!
//! No rule changes a value, other than the sign of a zero. So `x*0` and `x - x` stay, as `x` may be NaN.

use crate::reference::{Value, apply, position};
use crate::{Binary, Expr, Op, Shape, ShapeError, Unary};

impl Expr {
    /// The same operation on other operands, checked and simplified afresh.
    pub fn with_operands(&self, operands: Vec<Expr>) -> Expr {
        if operands == self.operands() { self.clone() } else { Expr::apply(self.op().clone(), operands) }
    }

    /// Applies a primitive operation other than a constant or a variable.
    pub fn apply(op: Op, operands: Vec<Expr>) -> Expr {
        if let Some(poisoned) = operands.iter().find(|operand| matches!(operand.op(), Op::Invalid(_))) {
            return poisoned.clone();
        }
        let shapes: Vec<Shape> = operands.iter().map(Expr::shape).collect();
        let shape = match op.result_shape(&shapes) {
            Ok(shape) => shape,
            Err(error) => return Expr::invalid(error.message),
        };
        let constants: Option<Vec<Value>> = operands
            .iter()
            .map(|operand| Some(Value { shape: operand.shape(), entries: operand.as_constant()? }))
            .collect();
        if let Some(constants) = constants {
            return Expr::constant(shape, apply(&op, shape, &constants));
        }
        match simpler(&op, shape, &operands) {
            Some(simpler) if simpler.shape() == shape => simpler,
            Some(scalar) => scalar.broadcast(shape),
            None => Expr::intern(op, shape, operands),
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Expr {
        Expr::intern(Op::Invalid(ShapeError::new(message)), Shape::Scalar, Vec::new())
    }

    /// The number that every entry is, if this is such a constant.
    pub(crate) fn as_filled(&self) -> Option<f64> {
        let (first, rest) = self.as_constant()?.split_first()?;
        rest.iter().all(|entry| entry == first).then_some(*first)
    }
}

/// An equivalent expression, or a scalar that fills it.
fn simpler(op: &Op, shape: Shape, operands: &[Expr]) -> Option<Expr> {
    match (op, operands) {
        _ if shape.is_empty() => Some(Expr::constant(shape, Vec::new())),
        (Op::Unary(Unary::Neg), [x]) if x.op() == op => Some(x.operands()[0].clone()),
        (Op::Binary(function), [a, b]) => simpler_binary(*function, a, b),
        (Op::Select, [condition, then, otherwise]) => Some(match condition.as_filled()? {
            0.0 => otherwise.clone(),
            value if value.is_nan() => Expr::scalar(value),
            _ => then.clone(),
        }),
        (Op::Reduce(_) | Op::Cumsum, [x]) if x.shape() == Shape::Scalar => Some(x.clone()),
        (Op::Concat | Op::Broadcast(_), [x]) if x.shape() == shape => Some(x.clone()),
        (Op::Index, [table, index]) => simpler_index(table, index),
        (Op::Index, [table, row, column]) if table.op() == &Op::Rows && column.as_scalar().is_some() => {
            Some(table.operands()[position(row.as_scalar()?, table.operands().len())?].at(column))
        }
        _ => None,
    }
}

fn simpler_binary(function: Binary, a: &Expr, b: &Expr) -> Option<Expr> {
    use Binary::{Add, And, Div, Max, Min, Mul, Or, Pow, StrongMul, Sub};
    let commutes = matches!(function, Add | Mul | StrongMul | Min | Max | And | Or);
    let (other, constant) = match (a.as_filled(), b.as_filled()) {
        (_, Some(constant)) => (a, constant),
        (Some(constant), _) if commutes => (b, constant),
        (Some(0.0), _) if function == Sub => return Some(-b),
        _ if matches!(function, Min | Max) && a == b => return Some(a.clone()),
        _ => return None,
    };
    let is_true = constant != 0.0 && !constant.is_nan();
    match (function, constant) {
        (Add | Sub, 0.0) | (Mul | StrongMul | Div | Pow, 1.0) => Some(other.clone()),
        (Min, f64::INFINITY) | (Max, f64::NEG_INFINITY) => Some(other.clone()),
        (Mul | StrongMul | Div, -1.0) => Some(-other),
        (StrongMul | And, 0.0) => Some(Expr::scalar(0.0)),
        (StrongMul, _) if constant.is_finite() => Some(constant * other),
        (Or, _) if is_true => Some(Expr::scalar(1.0)),
        (Or, 0.0) => Some(other.truth()),
        (And, _) if is_true => Some(other.truth()),
        _ => None,
    }
}

fn simpler_index(table: &Expr, index: &Expr) -> Option<Expr> {
    let (len, _) = table.shape().rows_and_width();
    let indices = index.as_constant()?;
    if index.shape() != Shape::Scalar {
        let is_identity = index.shape() == table.shape() && indices.iter().enumerate().all(|(k, &i)| i == k as f64);
        return is_identity.then(|| table.clone());
    }
    let mut offset = position(indices[0], len)?;
    match table.op() {
        Op::Broadcast(_) => Some(table.operands()[0].clone()),
        Op::Rows => Some(table.operands()[offset].clone()),
        Op::Concat => {
            for part in table.operands() {
                if offset < part.shape().len() {
                    // Descending into nested joins would recurse as deep as the graph is.
                    return (part.op() != &Op::Concat).then(|| part.entry(offset));
                }
                offset -= part.shape().len();
            }
            None
        }
        _ => None,
    }
}
