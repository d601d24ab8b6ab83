//! Indexing, and the tables that are built from it.

use crate::{Expr, Op, Shape};

/// Indexing. An index counts from 0 and may be any expression; out of range or not whole, it gives NaN.
impl Expr {
    /// An entry of a vector (or several, for a vector of indices), or a row of a matrix.
    pub fn at(&self, index: impl Into<Expr>) -> Expr {
        Expr::apply(Op::Index, vec![self.clone(), index.into()])
    }

    /// An entry of a matrix.
    pub fn at2(&self, row: impl Into<Expr>, column: impl Into<Expr>) -> Expr {
        Expr::apply(Op::Index, vec![self.clone(), row.into(), column.into()])
    }

    /// The entry at a row-major position, whatever the shape.
    pub fn entry(&self, position: usize) -> Expr {
        match self.shape() {
            Shape::Scalar if position == 0 => self.clone(),
            Shape::Matrix(_, width @ 1..) => self.at2((position / width) as f64, (position % width) as f64),
            _ => self.at(position as f64),
        }
    }

    /// The entries `start..end` of a vector.
    pub fn slice(&self, start: usize, end: usize) -> Expr {
        match self.shape() {
            Shape::Vector(len) if start <= end && end <= len => {
                self.at(Expr::vector((start..end).map(|k| k as f64).collect()))
            }
            shape => refuse(&[self], format!("cannot take the entries {start}:{end} of {shape}")),
        }
    }

    /// Puts row-major scalars back together: the inverse of [`Expr::components`].
    pub fn from_components(shape: Shape, components: &[Expr]) -> Expr {
        match shape {
            _ if components.len() != shape.len() => {
                Expr::invalid(format!("{} entries do not make {shape}", components.len()))
            }
            _ if shape.is_empty() => Expr::constant(shape, Vec::new()),
            Shape::Scalar => components[0].clone(),
            Shape::Vector(_) => Expr::concat(components),
            Shape::Matrix(_, width) => Expr::rows(&components.chunks(width).map(Expr::concat).collect::<Vec<_>>()),
        }
    }
}

/// Tables. The knots must not decrease, and a table is flat beyond its ends.
impl Expr {
    /// The index of the last knot not above `self`, or 0 if all are.
    pub fn locate(&self, knots: impl Into<Expr>) -> Expr {
        Expr::apply(Op::Locate, vec![self.clone(), knots.into()])
    }

    /// The entry of `ys` at the last of `xs` not above `self`.
    pub fn lookup(&self, xs: impl Into<Expr>, ys: impl Into<Expr>) -> Expr {
        let (xs, ys) = (xs.into(), ys.into());
        mismatched_table(&xs, &ys).unwrap_or_else(|| ys.at(self.locate(xs)))
    }

    /// Linear interpolation. At a knot the neighbouring entry does not matter, even if it is NaN.
    pub fn interp(&self, xs: impl Into<Expr>, ys: impl Into<Expr>) -> Expr {
        let (xs, ys) = (xs.into(), ys.into());
        mismatched_table(&xs, &ys).unwrap_or_else(|| Segment::around(self, &xs).blend(|index| ys.at(index)))
    }

    /// Bilinear interpolation at (`self`, `y`), where `values[i, j]` belongs to (`xs[i]`, `ys[j]`).
    pub fn interp2(
        &self,
        y: impl Into<Expr>,
        xs: impl Into<Expr>,
        ys: impl Into<Expr>,
        values: impl Into<Expr>,
    ) -> Expr {
        let (y, xs, ys, values) = (y.into(), xs.into(), ys.into(), values.into());
        let expected = Shape::Matrix(xs.shape().len(), ys.shape().len());
        if values.shape() != expected {
            return refuse(&[&xs, &ys, &values], format!("these knots need {expected}, not {}", values.shape()));
        }
        let (across, along) = (Segment::around(self, &xs), Segment::around(&y, &ys));
        across.blend(|row| along.blend(|column| values.at2(row, column)))
    }
}

/// The two knots around a point, and the weight of the right one.
struct Segment {
    left: Expr,
    right: Expr,
    weight: Expr,
}

impl Segment {
    fn around(x: &Expr, knots: &Expr) -> Segment {
        let left = x.locate(knots);
        let right = (&left + 1.0).min(knots.shape().len() as f64 - 1.0);
        let (from, to) = (knots.at(&left), knots.at(&right));
        let inside = from.less_equal(x).and(x.less(&to));
        let weight = inside.select((x - &from) / (to - from), 0.0);
        Segment { left, right, weight }
    }

    fn blend(&self, value_at: impl Fn(&Expr) -> Expr) -> Expr {
        let start = value_at(&self.left);
        &start + self.weight.strong_mul(value_at(&self.right) - &start)
    }
}

fn mismatched_table(xs: &Expr, ys: &Expr) -> Option<Expr> {
    let (knots, values) = (xs.shape(), ys.shape());
    (knots != values)
        .then(|| refuse(&[xs, ys], format!("a table needs two vectors of one size, not {knots} and {values}")))
}

/// A poisoned expression that keeps an operand's earlier error, if there is one.
fn refuse(operands: &[&Expr], message: String) -> Expr {
    Expr::invalid(operands.iter().find_map(|operand| operand.check().err()).map_or(message, |error| error.message))
}
