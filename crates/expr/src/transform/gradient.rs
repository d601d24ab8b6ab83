//! Reverse-mode differentiation. A derivative is again a graph, so it can be differentiated in turn.
//!
//! Every adjoint is multiplied with [`Expr::strong_mul`]. A branch not taken has the adjoint 0, which then stays 0
//! whatever NaN or infinity it meets.

use std::collections::{HashMap, HashSet};
use std::f64::consts::TAU;

use super::fixed_position;
use super::traverse::post_order;
use crate::{Binary, Expr, Op, Reduction, Shape, Unary};

impl Expr {
    /// The derivatives of this scalar with respect to each of `wrt`, in their shapes.
    ///
    /// `wrt` may hold any subexpressions. Conditions, `floor`, `ceil` and indices have the derivative 0. At a tie,
    /// `min(a, b)` and `max(a, b)` follow `a`, while the least and greatest entry of a vector share equally.
    pub fn gradient(&self, wrt: &[Expr]) -> Vec<Expr> {
        if let Err(error) = self.check() {
            return vec![Expr::invalid(error.message); wrt.len()];
        }
        if self.shape() != Shape::Scalar {
            return vec![Expr::invalid(format!("only a scalar has a gradient, not {}", self.shape())); wrt.len()];
        }
        let order = post_order(std::slice::from_ref(self), |_| false);
        let mut active: HashSet<&Expr> = wrt.iter().collect();
        for &node in &order {
            if node.operands().iter().any(|operand| active.contains(operand)) {
                active.insert(node);
            }
        }
        let mut adjoints = HashMap::from([(self, Expr::scalar(1.0))]);
        // The adjoints of a vector's entries are joined once: scattering each would take time in its size squared.
        let mut by_entry: HashMap<&Expr, Vec<Expr>> = HashMap::new();
        for &node in order.iter().rev() {
            if let Some(entries) = by_entry.remove(node) {
                add_share(&mut adjoints, node, Expr::concat(&entries));
            }
            let Some(adjoint) = adjoints.get(node).cloned() else { continue };
            if let Some((vector, position)) = as_entry(node).filter(|(vector, _)| active.contains(vector)) {
                let entries = by_entry.entry(vector).or_insert_with(|| vec![Expr::scalar(0.0); vector.shape().len()]);
                entries[position] = &entries[position] + adjoint;
                continue;
            }
            for (slot, operand) in node.operands().iter().enumerate().filter(|(_, operand)| active.contains(operand)) {
                let Some(share) = pull_back(node, slot, &adjoint) else { continue };
                // A scalar that went with every entry collects from them all.
                let share = if operand.shape() == Shape::Scalar { share.sum() } else { share };
                add_share(&mut adjoints, operand, share);
            }
        }
        let zero = |input: &Expr| Expr::scalar(0.0).broadcast(input.shape());
        wrt.iter().map(|input| adjoints.get(input).cloned().unwrap_or_else(|| zero(input))).collect()
    }
}

fn add_share<'a>(adjoints: &mut HashMap<&'a Expr, Expr>, node: &'a Expr, share: Expr) {
    adjoints.entry(node).and_modify(|total| *total = &*total + &share).or_insert(share);
}

/// The vector and the position, if `node` is a known entry of one.
fn as_entry(node: &Expr) -> Option<(&Expr, usize)> {
    match (node.op(), node.operands(), node.shape()) {
        (Op::Index, [vector, index], Shape::Scalar) => {
            Some((vector, fixed_position(vector.shape(), std::slice::from_ref(index))?))
        }
        _ => None,
    }
}

/// What the `adjoint` of `node` adds to that of its operand in `slot`, if anything.
fn pull_back(node: &Expr, slot: usize, adjoint: &Expr) -> Option<Expr> {
    Some(match (node.op(), node.operands(), slot) {
        (Op::Unary(function), [x], _) => adjoint.strong_mul(unary_slope(*function, x, node)?),
        (Op::Binary(function), [a, b], _) => adjoint.strong_mul(binary_slope(*function, slot, a, b, node)?),
        (Op::Select, [condition, ..], 1) => adjoint.strong_mul(condition.truth()),
        (Op::Select, [condition, ..], 2) => adjoint.strong_mul(condition.not()),
        (Op::Reduce(Reduction::Sum), [x], _) => adjoint.broadcast(x.shape()),
        (Op::Reduce(Reduction::Prod), [x], _) => adjoint.strong_mul(products_of_others(x)),
        (Op::Reduce(Reduction::Min | Reduction::Max), [x], _) => {
            let is_extreme = x.equal(node);
            adjoint.strong_mul(&is_extreme / is_extreme.sum())
        }
        (Op::Cumsum, [x], _) => {
            let backwards = (x.shape().len() as f64 - 1.0) - Expr::arange(x.shape().len());
            adjoint.at(&backwards).cumsum().at(&backwards)
        }
        (Op::Concat, parts, _) => {
            let start = parts[..slot].iter().map(|part| part.shape().len()).sum();
            match parts[slot].shape() {
                Shape::Scalar => adjoint.entry(start),
                shape => adjoint.slice(start, start + shape.len()),
            }
        }
        (Op::Rows, ..) => adjoint.at(slot as f64),
        (Op::Broadcast(_), ..) => adjoint.clone(),
        (Op::Index, [table, indices @ ..], 0) => with_indices(Op::Scatter(table.shape()), adjoint, indices),
        (Op::Scatter(_), [_, indices @ ..], 0) => with_indices(Op::Index, adjoint, indices),
        (Op::MatVec, [_, v], 0) => adjoint.outer(v),
        (Op::MatVec, [m, _], _) => adjoint.vecmat(m),
        (Op::VecMat, [_, m], 0) => m.matvec(adjoint),
        (Op::VecMat, [v, _], _) => v.outer(adjoint),
        (Op::Outer, [_, v], 0) => adjoint.matvec(v),
        (Op::Outer, [u, _], _) => u.vecmat(adjoint),
        _ => return None,
    })
}

fn with_indices(op: Op, first: &Expr, indices: &[Expr]) -> Expr {
    Expr::apply(op, [std::slice::from_ref(first), indices].concat())
}

fn unary_slope(function: Unary, x: &Expr, result: &Expr) -> Option<Expr> {
    Some(match function {
        Unary::Neg => Expr::scalar(-1.0),
        Unary::Exp => result.clone(),
        Unary::Log => 1.0 / x,
        Unary::Sqrt => 0.5 / result,
        Unary::Abs => x.greater(0.0) - x.less(0.0),
        Unary::Sin => x.cos(),
        Unary::Cos => -x.sin(),
        Unary::Tanh => 1.0 - result * result,
        Unary::NormCdf => (-0.5 * x * x).exp() * TAU.sqrt().recip(),
        Unary::Not | Unary::Floor | Unary::Ceil => return None,
    })
}

fn binary_slope(function: Binary, slot: usize, a: &Expr, b: &Expr, result: &Expr) -> Option<Expr> {
    Some(match (function, slot) {
        (Binary::Add, _) | (Binary::Sub | Binary::Mod, 0) => Expr::scalar(1.0),
        (Binary::Sub, _) => Expr::scalar(-1.0),
        (Binary::Mul | Binary::StrongMul, 0) => b.clone(),
        (Binary::Mul | Binary::StrongMul, _) => a.clone(),
        (Binary::Div, 0) => 1.0 / b,
        (Binary::Div, _) => -(result / b),
        (Binary::Pow, 0) => b.strong_mul(a.pow(b - 1.0)),
        (Binary::Pow, _) => result.strong_mul(a.log()),
        (Binary::Min, 0) => a.less_equal(b),
        (Binary::Min, _) => a.greater(b),
        (Binary::Max, 0) => a.greater_equal(b),
        (Binary::Max, _) => a.less(b),
        (Binary::Mod, _) => -(a / b).floor(),
        (Binary::Less | Binary::LessEqual | Binary::Equal | Binary::NotEqual | Binary::And | Binary::Or, _) => {
            return None;
        }
    })
}

/// For each entry, the product of all the others. Dividing the whole product would fail at a zero.
fn products_of_others(x: &Expr) -> Expr {
    let entries: Vec<Expr> = (0..x.shape().len()).map(|k| x.entry(k)).collect();
    let mut products = vec![Expr::scalar(1.0); entries.len()];
    for k in 1..entries.len() {
        products[k] = &products[k - 1] * &entries[k - 1];
    }
    let mut later = Expr::scalar(1.0);
    for (product, entry) in products.iter_mut().zip(&entries).rev() {
        *product = &*product * &later;
        later = later * entry;
    }
    Expr::from_components(x.shape(), &products)
}
