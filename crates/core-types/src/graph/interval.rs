//! Bounds on an expression's value, which show that a limit can never bind.

use std::collections::HashMap;

use retrograde_expr::{Binary, Expr, Op, Unary, topological};

pub(super) type Interval = [f64; 2];

pub(super) const ANY: Interval = [f64::NEG_INFINITY, f64::INFINITY];

/// An interval that holds every entry of `expr`, given intervals for some of its variables.
pub(super) fn bounds(expr: &Expr, known: &HashMap<Expr, Interval>) -> Interval {
    let mut found = HashMap::new();
    for node in topological(std::slice::from_ref(expr)) {
        let of: Vec<Interval> = node.operands().iter().map(|operand| found[operand]).collect();
        let interval = match (node.op(), of.as_slice()) {
            (Op::Constant(entries), _) => hull(entries.iter().copied()),
            (Op::Variable(_), _) => known.get(&node).copied().unwrap_or(ANY),
            (op, _) if op.is_condition() => [0.0, 1.0],
            (Op::Unary(Unary::Neg), &[[lo, hi]]) => [-hi, -lo],
            (Op::Unary(Unary::Abs), &[[lo, hi]]) => [lo.max(-hi).max(0.0), hi.max(-lo)],
            (Op::Unary(Unary::Sqrt), &[[lo, hi]]) => [lo.max(0.0).sqrt(), hi.sqrt()],
            (Op::Unary(rising @ (Unary::Exp | Unary::Floor | Unary::Ceil | Unary::Tanh | Unary::NormCdf)), &[ends]) => {
                ends.map(|end| rising.apply(end))
            }
            (Op::Binary(rising @ (Binary::Add | Binary::Min | Binary::Max)), &[a, b]) => {
                [0, 1].map(|end| rising.apply(a[end], b[end]))
            }
            (Op::Binary(Binary::Sub), &[a, b]) => [a[0] - b[1], a[1] - b[0]],
            (Op::Binary(Binary::Mul), &[a, b]) => {
                hull(a.into_iter().flat_map(|a| b.map(|b| Binary::StrongMul.apply(a, b))))
            }
            (Op::Binary(Binary::Pow), &[[lo, _], _]) if lo >= 0.0 => [0.0, f64::INFINITY],
            (Op::Select, &[_, a, b]) => hull(a.into_iter().chain(b)),
            (Op::Index, &[table, ..]) => table,
            (Op::Concat | Op::Rows, _) => hull(of.iter().flatten().copied()),
            _ => ANY,
        };
        found.insert(node, if interval[0] <= interval[1] { interval } else { ANY });
    }
    found[expr]
}

pub(super) fn hull(values: impl IntoIterator<Item = f64>) -> Interval {
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[lo, hi], value| [lo.min(value), hi.max(value)])
}
