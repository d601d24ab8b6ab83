//! A moment that only adds to the payoff, at a price that no decision changes, need not be a state.
//!
//! If the payoffs and the recursion are linear in some moments, with factors that depend on the step and the noise
//! alone, then so is the value function. Its slopes, the prices, follow a backward recursion of their own. Whatever
//! adds to such a moment is charged at once at its price, which leaves every policy's expected payoff as it was.
//! A linear-quadratic problem loses all its covariances this way.

use std::collections::{HashMap, HashSet};

use retrograde_core_types::{Draws, Fault, Model, Noise};
use retrograde_expr::{Binary, Expr, Op, Shape, Unary, topological};

use super::{by_step, has_room, iterate};
use crate::algebra::{Algebra, affine};
use crate::parts::{Freedom, is_scheduled, parts, replaced};

/// Folds all that it can of `candidates` into the payoff, and says which.
pub(crate) fn fold(model: &mut Model, candidates: &[Expr]) -> Result<Vec<Expr>, Fault> {
    let is_given = |noise: &&Noise| noise.law.arguments().into_iter().all(is_scheduled);
    let noises: Vec<_> = model.noises.iter().filter(is_given).cloned().collect();
    let folded = foldable(model, candidates, &noises);
    if !has_room(model, folded.len()) || !is_scheduled(&model.discount) {
        return Ok(Vec::new());
    }
    let states: Vec<_> = model.states.iter().filter(|state| folded.contains(&state.variable)).collect();
    let prices: Vec<_> =
        folded.iter().map(|moment| Expr::variable(&format!("{moment}#price"), Shape::Scalar)).collect();
    let worth: Expr = states.iter().zip(&prices).map(|(state, price)| price * &state.next).sum();
    let terminal = replaced(&model.terminal, &[(Model::step(), (model.steps as f64).into())]);
    let (Some((running, slopes)), Some((terminal, last))) =
        (affine(&(&model.running + &model.discount * worth), &folded), affine(&terminal, &folded))
    else {
        return Ok(Vec::new());
    };
    let draws = Draws::new(&noises, model.dt(), &slopes)?;
    let algebra = &mut Algebra::new(&[], &draws)?;
    let Ok(earlier) = draws.outputs.iter().map(|slope| algebra.expected(slope)).collect::<Result<Vec<_>, _>>() else {
        return Ok(Vec::new());
    };
    let last = last.iter().map(|price| price.as_scalar().unwrap_or(f64::NAN)).collect();
    let mut columns = iterate(&prices, &earlier, last, (0..model.steps).rev())?;
    columns.iter_mut().for_each(|column| column.reverse());

    let endowment: Expr = states.iter().zip(&columns).map(|(state, column)| column[0] * &state.initial).sum();
    let next_prices: Vec<_> = prices.into_iter().zip(columns.iter().map(|column| by_step(&column[1..]))).collect();
    model.running = replaced(&running, &next_prices) + Model::step().equal(0.0).strong_mul(endowment);
    model.terminal = terminal;
    model.states.retain(|state| !folded.contains(&state.variable));
    Ok(folded)
}

/// The largest set of `candidates` that only the payoffs and the set itself use, and only linearly.
fn foldable(model: &Model, candidates: &[Expr], noises: &[Noise]) -> Vec<Expr> {
    let next: HashMap<_, _> = model.states.iter().map(|state| (&state.variable, &state.next)).collect();
    let (ours, theirs): (Vec<_>, Vec<_>) = model.states.iter().partition(|state| candidates.contains(&state.variable));
    let linear = ours.iter().map(|state| &state.next).chain([&model.running, &model.terminal]);
    let mut pending = nonlinear_parts(&linear.cloned().collect::<Vec<_>>(), noises);
    pending.extend(theirs.iter().map(|state| state.next.clone()));
    let mut model = model.clone();
    pending.extend(
        parts(&mut model).into_iter().filter(|part| part.freedom == Freedom::Common).map(|part| part.expr.clone()),
    );
    let mut needed = HashSet::new();
    while let Some(node) = pending.pop() {
        if needed.insert(node.clone()) {
            pending.extend(node.operands().iter().chain(next.get(&node).copied()).cloned());
        }
    }
    ours.iter().map(|state| state.variable.clone()).filter(|variable| !needed.contains(variable)).collect()
}

/// The nodes under `roots` that are not sums, or multiples by something that depends only on the step and `noises`.
fn nonlinear_parts(roots: &[Expr], noises: &[Noise]) -> Vec<Expr> {
    let mut given: HashSet<_> = noises.iter().map(|noise| noise.variable.clone()).chain([Model::step()]).collect();
    let mut found = Vec::new();
    for node in topological(roots).into_iter().filter(|node| node.name().is_none()) {
        let is_given: Vec<_> = node.operands().iter().map(|operand| given.contains(operand)).collect();
        match (node.op(), &is_given[..]) {
            _ if !is_given.contains(&false) => drop(given.insert(node)),
            (Op::Unary(Unary::Neg) | Op::Binary(Binary::Add | Binary::Sub), _)
            | (Op::Binary(Binary::Mul), [true, _] | [_, true])
            | (Op::Binary(Binary::Div), [_, true])
            | (Op::Select, [true, ..]) => {}
            _ => found.push(node),
        }
    }
    found
}
