//! What each operation means, written as plainly as possible. Constant folding uses this too.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::{Binary, Op, Shape, Unary};

/// How far from a whole number an `f64` index may be.
pub const INDEX_TOLERANCE: f64 = 1e-9;

impl Unary {
    /// The function on one number.
    #[inline]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Unary::Neg => -x,
            Unary::Not => Binary::Equal.apply(x, 0.0),
            Unary::Exp => libm::exp(x),
            Unary::Log => libm::log(x),
            Unary::Sqrt => x.sqrt(),
            Unary::Abs => x.abs(),
            Unary::Sin => libm::sin(x),
            Unary::Cos => libm::cos(x),
            Unary::Tanh => libm::tanh(x),
            Unary::Floor => x.floor(),
            Unary::Ceil => x.ceil(),
            Unary::NormCdf => 0.5 * libm::erfc(-x * FRAC_1_SQRT_2),
        }
    }
}

impl Binary {
    /// The function on two numbers.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::StrongMul | Binary::And if a == 0.0 || b == 0.0 => 0.0,
            Binary::StrongMul => a * b,
            Binary::Or if a.abs() > 0.0 || b.abs() > 0.0 => 1.0,
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Binary::And => 1.0,
            Binary::Or => 0.0,
            // IEEE 754 exempts a base of -inf, which would make `x^0.5` differ from `sqrt(x)`.
            Binary::Pow if a < 0.0 && b != b.floor() => f64::NAN,
            Binary::Pow => libm::pow(a, b),
            Binary::Min => std::cmp::min_by(a, b, f64::total_cmp),
            Binary::Max => std::cmp::max_by(a, b, f64::total_cmp),
            Binary::Mod => match a % b {
                0.0 => 0.0,
                remainder if (remainder < 0.0) != (b < 0.0) => remainder + b,
                remainder => remainder,
            },
            Binary::Less => f64::from(a < b),
            Binary::LessEqual => f64::from(a <= b),
            Binary::Equal => f64::from(a == b),
            Binary::NotEqual => f64::from(a != b),
        }
    }
}

pub(crate) fn select(condition: f64, then: f64, otherwise: f64) -> f64 {
    match condition {
        0.0 => otherwise,
        _ if condition.is_nan() => f64::NAN,
        _ => then,
    }
}

/// The position that `index` names among `len`, if it is whole and in range.
pub(crate) fn position(index: f64, len: usize) -> Option<usize> {
    let whole = index.round();
    ((index - whole).abs() <= INDEX_TOLERANCE && whole >= 0.0 && whole < len as f64).then_some(whole as usize)
}

/// The index of the last knot not above `x`, or 0. NaN if the search ends next to a knot that is NaN.
#[inline(always)]
pub(crate) fn locate(x: f64, len: usize, knot: impl Fn(usize) -> f64) -> f64 {
    let (mut found, mut remaining) = (0, len);
    while remaining > 1 {
        let half = remaining / 2;
        found = std::hint::select_unpredictable(knot(found + half) <= x, found + half, found);
        remaining -= half;
    }
    let next = knot((found + 1).min(len - 1));
    let is_unknown = x.is_nan() || knot(found).is_nan() || (next.is_nan() && x > knot(found));
    if is_unknown { f64::NAN } else { found as f64 }
}

/// An operand whose entries are known.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    pub shape: Shape,
    pub entries: &'a [f64],
}

impl Value<'_> {
    /// An entry, a scalar standing for all.
    fn get(&self, k: usize) -> f64 {
        self.entries[if self.shape == Shape::Scalar { 0 } else { k }]
    }
}

/// The row-major position in `table` of entry `k` of `table[indices]`.
pub(crate) fn table_position(table: Shape, indices: &[Value], k: usize) -> Option<usize> {
    let (rows, width) = table.rows_and_width();
    let column = match indices.get(1) {
        Some(column) => position(column.get(k), width)?,
        None => k % width,
    };
    Some(position(indices[0].get(k), rows)? * width + column)
}

/// The entries that `op` gives, for operands whose shapes have been checked.
pub(crate) fn apply(op: &Op, shape: Shape, operands: &[Value]) -> Vec<f64> {
    let each = |entry: &dyn Fn(usize) -> f64| (0..shape.len()).map(entry).collect();
    let times = |a, b| Binary::StrongMul.apply(a, b);
    match (op, operands) {
        (Op::Unary(function), [x]) => each(&|k| function.apply(x.get(k))),
        (Op::Binary(function), [a, b]) => each(&|k| function.apply(a.get(k), b.get(k))),
        (Op::Select, [condition, a, b]) => each(&|k| select(condition.get(k), a.get(k), b.get(k))),
        (Op::Reduce(reduction), [x]) => {
            let (step, identity) = reduction.step_and_identity();
            vec![x.entries.iter().fold(identity, |total, &entry| step.apply(total, entry))]
        }
        (Op::Cumsum, [x]) => {
            let mut totals = x.entries.to_vec();
            (1..totals.len()).for_each(|k| totals[k] += totals[k - 1]);
            totals
        }
        (Op::Concat | Op::Rows, parts) => parts.iter().flat_map(|part| part.entries).copied().collect(),
        (Op::Broadcast(_), [x]) => each(&|k| x.get(k)),
        (Op::Index, [table, indices @ ..]) => {
            each(&|k| table_position(table.shape, indices, k).map_or(f64::NAN, |position| table.entries[position]))
        }
        (Op::Scatter(_), [values, indices @ ..]) => scatter(shape, values.entries, indices),
        (Op::Locate, [x, knots]) => each(&|k| locate(x.get(k), knots.entries.len(), |knot| knots.entries[knot])),
        (Op::MatVec, [m, v]) => {
            let width = v.entries.len();
            each(&|i| (0..width).map(|j| times(m.get(i * width + j), v.get(j))).sum())
        }
        (Op::VecMat, [v, m]) => {
            each(&|j| (0..v.entries.len()).map(|i| times(v.get(i), m.get(i * shape.len() + j))).sum())
        }
        (Op::Outer, [u, v]) => each(&|k| times(u.get(k / v.entries.len()), v.get(k % v.entries.len()))),
        _ => unreachable!("{op:?} passed the shape check"),
    }
}

fn scatter(shape: Shape, values: &[f64], indices: &[Value]) -> Vec<f64> {
    let mut totals = vec![0.0; shape.len()];
    for (k, &value) in values.iter().enumerate() {
        match table_position(shape, indices, k) {
            Some(position) => totals[position] += value,
            // A zero comes from a branch not taken, where a bad index must not matter.
            None if value == 0.0 => {}
            None => totals.fill(f64::NAN),
        }
    }
    totals
}
