//! The primitive operations, and the shape that each gives.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Shape, ShapeError};

/// What a node of the graph does with its operands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    /// Known entries, row-major.
    Constant(Arc<[f64]>),
    /// A named input.
    Variable(Arc<str>),
    /// The result of a shape error. Whatever is built from it is the same node.
    #[serde(skip)]
    Invalid(ShapeError),
    /// An elementwise function of one operand.
    Unary(Unary),
    /// An elementwise function of two operands.
    Binary(Binary),
    /// `[condition, then, otherwise]`, elementwise. NaN where the condition is.
    Select,
    /// All entries folded from first to last.
    Reduce(Reduction),
    /// Running sums of a vector.
    Cumsum,
    /// Scalars and vectors, end to end.
    Concat,
    /// Vectors as the rows of a matrix.
    Rows,
    /// A scalar repeated to fill a shape.
    Broadcast(Shape),
    /// `[vector, i]` and `[matrix, i, j]`, elementwise in the indices, or `[matrix, i]` for one row.
    /// NaN where an index is out of range or not whole.
    Index,
    /// The adjoint of [`Op::Index`]: `[values, indices..]` added into zeros of this shape.
    Scatter(Shape),
    /// `[x, knots]`: the index of the last knot not above `x`, or 0. Elementwise in `x`.
    Locate,
    /// `[matrix, vector]`. Like the next two, it multiplies with [`Binary::StrongMul`], so zeros are structural.
    MatVec,
    /// `[vector, matrix]`: the product with the transposed matrix.
    VecMat,
    /// `[u, v]`: the matrix of `u[i] v[j]`.
    Outer,
}

/// Elementwise functions of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Unary {
    Neg,
    Not,
    Exp,
    Log,
    Sqrt,
    Abs,
    Sin,
    Cos,
    Tanh,
    Floor,
    Ceil,
    NormCdf,
}

/// Elementwise functions of two operands. NaN propagates unless said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// A product that is 0 if either factor is, even when the other is NaN or infinite.
    StrongMul,
    Div,
    Pow,
    Min,
    Max,
    /// Floored: the result has the sign of the divisor.
    Mod,
    Less,
    LessEqual,
    Equal,
    NotEqual,
    /// False if either operand is, even when the other is NaN.
    And,
    /// True if either operand is, even when the other is NaN.
    Or,
}

/// Ways to fold all entries into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Reduction {
    Sum,
    Prod,
    Min,
    Max,
}

impl Reduction {
    /// The step of the fold, and the result for no entries.
    pub fn step_and_identity(self) -> (Binary, f64) {
        match self {
            Reduction::Sum => (Binary::Add, 0.0),
            Reduction::Prod => (Binary::Mul, 1.0),
            Reduction::Min => (Binary::Min, f64::INFINITY),
            Reduction::Max => (Binary::Max, f64::NEG_INFINITY),
        }
    }
}

impl Op {
    /// Whether each entry of the result depends only on the same entry of each operand.
    pub fn is_elementwise(&self) -> bool {
        matches!(self, Op::Unary(_) | Op::Binary(_) | Op::Select)
    }

    /// Whether every entry of the result is 0, 1 or NaN by the nature of the operation.
    pub fn is_condition(&self) -> bool {
        use Binary::{And, Equal, Less, LessEqual, NotEqual, Or};
        matches!(self, Op::Unary(Unary::Not) | Op::Binary(Less | LessEqual | Equal | NotEqual | And | Or))
    }

    pub(crate) fn result_shape(&self, operands: &[Shape]) -> Result<Shape, ShapeError> {
        use Shape::{Matrix, Scalar, Vector};
        let refuse = |message: String| Err(ShapeError::new(message));
        match (self, operands) {
            (Op::Unary(_), [_]) | (Op::Binary(_), [_, _]) | (Op::Select, [_, _, _]) => elementwise(operands),
            (Op::Reduce(_), [_]) => Ok(Scalar),
            (Op::Cumsum, [Matrix(..)]) => refuse(format!("`cumsum` needs a vector, not {}", operands[0])),
            (Op::Cumsum, &[shape]) => Ok(shape),
            (Op::Concat, _) => match operands.iter().find(|shape| matches!(shape, Matrix(..))) {
                Some(matrix) => refuse(format!("only scalars and vectors can be joined, not {matrix}")),
                None => Ok(Vector(operands.iter().map(|shape| shape.len()).sum())),
            },
            (Op::Rows, []) => Ok(Matrix(0, 0)),
            (Op::Rows, &[Vector(width), ..]) => match operands.iter().find(|&&shape| shape != Vector(width)) {
                Some(other) => refuse(format!("the rows of a matrix must be alike, not {} and {other}", operands[0])),
                None => Ok(Matrix(operands.len(), width)),
            },
            (Op::Rows, [first, ..]) => refuse(format!("the rows of a matrix must be vectors, not {first}")),
            (&Op::Broadcast(target), &[shape]) if shape == Scalar || shape == target => Ok(target),
            (Op::Broadcast(target), [shape]) => refuse(format!("expected {target}, found {shape}")),
            (Op::Index, [table, indices @ ..]) => indexed(*table, indices),
            (&Op::Scatter(target), [values, indices @ ..]) if indexed(target, indices)? == *values => Ok(target),
            (Op::Locate, &[x, Vector(1..)]) => Ok(x),
            (Op::Locate, [_, knots]) => refuse(format!("the knots of a table must be a vector, not {knots}")),
            (Op::MatVec, &[Matrix(rows, columns), Vector(len)]) if columns == len => Ok(Vector(rows)),
            (Op::VecMat, &[Vector(len), Matrix(rows, columns)]) if rows == len => Ok(Vector(columns)),
            (Op::MatVec | Op::VecMat, [left, right]) => refuse(format!("`@` cannot multiply {left} by {right}")),
            (Op::Outer, &[Vector(rows), Vector(columns)]) => Ok(Matrix(rows, columns)),
            (Op::Outer, [left, right]) => refuse(format!("`outer` needs two vectors, not {left} and {right}")),
            _ => refuse(format!("{self:?} cannot take operands of shapes {operands:?}")),
        }
    }
}

fn elementwise(operands: &[Shape]) -> Result<Shape, ShapeError> {
    operands.iter().try_fold(Shape::Scalar, |left, &right| {
        left.elementwise(right).ok_or_else(|| ShapeError::new(format!("cannot combine {left} with {right}")))
    })
}

fn indexed(table: Shape, indices: &[Shape]) -> Result<Shape, ShapeError> {
    match (table, indices) {
        (Shape::Vector(_), [_]) | (Shape::Matrix(..), [_, _]) => elementwise(indices),
        (Shape::Matrix(_, columns), [Shape::Scalar]) => Ok(Shape::Vector(columns)),
        (Shape::Matrix(..), [index]) => Err(ShapeError::new(format!("a row is chosen by a scalar, not {index}"))),
        (Shape::Scalar, _) => Err(ShapeError::new("a scalar cannot be indexed")),
        _ => Err(ShapeError::new(format!("{table} cannot take {} indices", indices.len()))),
    }
}
