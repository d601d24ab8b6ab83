//! Standard deviations in place of variances, and standardised moments in place of the others.
//!
//! A variance is then a square, wherever a solver looks. A box of these coordinates also fits the moments that a law
//! can have far better than a box of central moments does, since those grow together by orders of magnitude.

use std::collections::HashSet;

use retrograde_core_types::Model;
use retrograde_expr::{Binary, Expr, Op, Shape, Unary, topological};

use crate::algebra::Monomial;
use crate::moments::Moment;
use crate::parts::{replace, replaced};

/// Added to each variance, so that a crowd with no spread divides by no zero. It is a normal number in `f32` too.
const LEAST_VARIANCE: f64 = 1e-36;

/// Rescales each of `moments` whose states all have their variances among them. Gives the new states, each with its
/// formula in the old ones.
pub(crate) fn scale(model: &mut Model, moments: &[&Moment]) -> Vec<(Expr, Expr)> {
    let variance = |state: usize| moments.iter().find(|moment| moment.powers == Monomial(vec![(state, 2)]));
    let is_scalable = |moment: &&&Moment| {
        moment.powers.degree() > 1 && moment.powers.0.iter().all(|&(state, _)| variance(state).is_some())
    };
    let scalable: Vec<_> = moments.iter().filter(is_scalable).collect();
    let variance = |state: usize| variance(state).map_or(f64::NAN.into(), |moment| moment.variable.clone());
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for Moment { variable, powers, .. } in &scalable {
        let standardised = powers.0.iter().fold(variable.clone(), |moment, &(state, power)| {
            (0..power).fold(moment, |moment, _| moment / deviation(&variance(state)))
        });
        let scaled = renamed(variable, powers);
        let restored = powers.expr(scaled.clone(), |state| renamed(&variance(state), &Monomial(vec![(state, 2)])));
        let (forth, back) = match powers.0[..] {
            [(_, 2)] => (deviation(variable), scaled.pow(2.0)),
            _ => (standardised, restored),
        };
        old.push((variable.clone(), back));
        new.push((scaled, forth));
    }
    replace(model, &old);
    let initial: Vec<_> = model.states.iter().map(|state| (state.variable.clone(), state.initial.clone())).collect();
    let mut next: Vec<_> = model.states.iter().map(|state| (state.variable.clone(), state.next.clone())).collect();
    for (index, (variable, value)) in next.iter_mut().enumerate() {
        let is_variance = |moment: &&&Moment| moment.variable == *variable && matches!(moment.powers.0[..], [(_, 2)]);
        if scalable.iter().any(is_variance) && !is_square(value) {
            *value = model.states[index].next.max(0.0);
        }
    }
    for ((variable, _), (scaled, formula)) in old.iter().zip(&new) {
        for state in model.states.iter_mut().filter(|state| state.variable == *variable) {
            (state.variable, state.initial, state.next) =
                (scaled.clone(), replaced(formula, &initial), replaced(formula, &next));
        }
    }
    new
}

fn deviation(variance: &Expr) -> Expr {
    (variance + LEAST_VARIANCE).sqrt()
}

fn renamed(moment: &Expr, powers: &Monomial) -> Expr {
    let name = moment.to_string();
    let arguments = &name[name.find('(').unwrap_or(0)..];
    let function = match powers.0[..] {
        [(_, 2)] => "sd",
        [(_, 1), (_, 1)] => "corr",
        _ => "standardised",
    };
    Expr::variable(&format!("{function}{arguments}"), Shape::Scalar)
}

/// Whether `expr` is built from squares so that it cannot be negative. It then needs no clamp, and so has no kink.
fn is_square(expr: &Expr) -> bool {
    let mut squares = HashSet::new();
    for node in topological(std::slice::from_ref(expr)) {
        let holds = match (node.op(), node.operands()) {
            (Op::Constant(entries), _) => entries.iter().all(|entry| *entry >= 0.0),
            (Op::Binary(Binary::Pow), [_, power]) => power.as_scalar().is_some_and(|power| power % 2.0 == 0.0),
            (Op::Binary(Binary::Add | Binary::Mul), [a, b]) => squares.contains(a) && squares.contains(b),
            (Op::Unary(Unary::Exp), _) => true,
            _ => false,
        };
        squares.extend(holds.then_some(node));
    }
    squares.contains(expr)
}
