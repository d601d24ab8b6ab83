//! The shapes of values.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The shape of a value. Matrices are row-major.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// One number.
    Scalar,
    /// A list of this many numbers.
    Vector(usize),
    /// This many rows and columns.
    Matrix(usize, usize),
}

impl Shape {
    /// The number of entries.
    pub fn len(self) -> usize {
        match self {
            Shape::Scalar => 1,
            Shape::Vector(len) => len,
            Shape::Matrix(rows, columns) => rows.saturating_mul(columns),
        }
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The shape of an elementwise result: a scalar goes with anything, other shapes only with themselves.
    pub fn elementwise(self, other: Shape) -> Option<Shape> {
        match (self, other) {
            (Shape::Scalar, shape) | (shape, Shape::Scalar) => Some(shape),
            _ => (self == other).then_some(self),
        }
    }

    /// The number of rows and the entries in each, a vector being a column.
    pub(crate) fn rows_and_width(self) -> (usize, usize) {
        match self {
            Shape::Matrix(rows, columns) => (rows, columns),
            _ => (self.len(), 1),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Shape::Scalar => write!(f, "a scalar"),
            Shape::Vector(len) => write!(f, "a vector of {len}"),
            Shape::Matrix(rows, columns) => write!(f, "a {rows} by {columns} matrix"),
        }
    }
}

/// An operation was given operands whose shapes do not fit it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message}")]
pub struct ShapeError {
    /// What was expected and what was found.
    pub message: String,
}

impl ShapeError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into() }
    }
}
