//! Tells whether an expression is in the polynomial class, and if not, which term is to blame.

use std::collections::HashMap;

use retrograde_expr::{Binary, Expr, Op, Unary, topological};

use crate::MOST_DEGREE;
use crate::model::averaged;

/// A term that is outside the class.
#[derive(Clone, Debug)]
pub(crate) enum Offence {
    NotPolynomial(Expr),
    /// The first term whose degree is above what is allowed there, and that limit.
    Degree(Expr, u32),
}

/// Checks that the scalar `expr` is a polynomial of at most `degree` in `variables`. Within `E(...)`, which counts as a
/// constant, any degree up to [`MOST_DEGREE`] will do.
pub(crate) fn check(expr: &Expr, variables: &[Expr], degree: u32) -> Result<(), Offence> {
    let mut degrees: HashMap<Expr, u32> = variables.iter().map(|variable| (variable.clone(), 1)).collect();
    for node in topological(std::slice::from_ref(expr)) {
        let of: Vec<_> = node.operands().iter().map(|operand| degrees[operand]).collect();
        let found = degree_of(&node, &of).ok_or_else(|| Offence::NotPolynomial(node.clone()))?;
        if found > MOST_DEGREE {
            return Err(Offence::Degree(node, MOST_DEGREE));
        }
        degrees.entry(node).or_insert(found);
    }
    let too_high = |node: &&Expr| degrees[*node] > degree;
    let innermost = std::iter::successors(Some(expr).filter(too_high), |node| node.operands().iter().find(too_high));
    innermost.last().map_or(Ok(()), |term| Err(Offence::Degree(term.clone(), degree)))
}

/// The degree of `node`, given those of its operands.
fn degree_of(node: &Expr, of: &[u32]) -> Option<u32> {
    let highest = of.iter().copied().max().unwrap_or(0);
    match (node.op(), of) {
        _ if highest == 0 || averaged(node).is_some() => Some(0),
        (Op::Unary(Unary::Neg) | Op::Binary(Binary::Add | Binary::Sub) | Op::Concat, _)
        | (Op::Binary(Binary::Div) | Op::Index, [_, 0])
        | (Op::Select, [0, _, _]) => Some(highest),
        (Op::Binary(Binary::Mul | Binary::StrongMul), [left, right]) => Some(left + right),
        (Op::Binary(Binary::Pow), [base, 0]) => Some(base.saturating_mul(whole_power(&node.operands()[1])?)),
        _ => None,
    }
}

/// The exponent, if it is one of 0, 1, 2, ...
pub(crate) fn whole_power(exponent: &Expr) -> Option<u32> {
    exponent.as_scalar().filter(|power| *power >= 0.0 && power.fract() == 0.0).map(|power| power as u32)
}
