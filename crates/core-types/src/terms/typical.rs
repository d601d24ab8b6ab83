//! Single values that stand in for laws.

use retrograde_expr::{Binary, Expr, Op, Shape, topological};

use super::replace;
use crate::{Law, Model};

/// Whether a law gives whole numbers only.
pub(super) fn is_count(law: &Law) -> bool {
    matches!(law, Law::Bernoulli { .. } | Law::Poisson { .. } | Law::Geometric { .. } | Law::Binomial { .. })
}

fn mean(law: &Law) -> Expr {
    match law {
        Law::Brownian => 0.0.into(),
        Law::Normal { mean, .. } | Law::Poisson { mean } | Law::Bernoulli { p: mean } => mean.clone(),
        Law::Uniform { lo, hi } => 0.5 * (lo + hi),
        Law::Exponential { rate } => 1.0 / rate,
        Law::LogNormal { mu, sd } => (mu + 0.5 * sd * sd).exp(),
        Law::Geometric { p } => p / (1.0 - p),
        Law::Binomial { trials: a, p: b } | Law::Gamma { shape: a, scale: b } => a * b,
        Law::Discrete { values, weights } => values.dot(weights) / weights.sum(),
        Law::Empirical { rows } => match rows.shape() {
            Shape::Matrix(count, _) => Expr::vector(vec![1.0 / count as f64; count]).vecmat(rows),
            _ => rows.mean(),
        },
    }
}

/// A value that the law can give: the likeliest of a list, the middle of a record, or the nearest to the mean.
pub(super) fn outcome(law: &Law) -> Expr {
    let first_least = |misses: &Expr| {
        let places = Expr::arange(misses.shape().len());
        misses.equal(misses.min_entry()).select(places, f64::INFINITY).min_entry()
    };
    match law {
        Law::Discrete { values, weights } => values.at(first_least(&-weights)),
        Law::Empirical { rows } => match rows.shape() {
            Shape::Matrix(..) => rows.at(first_least(&(rows.matvec(mean(law)) - mean(law).dot(mean(law))).abs())),
            _ => rows.at(first_least(&(rows - mean(law)).abs())),
        },
        _ if is_count(law) => (mean(law) + 0.5).floor(),
        _ => mean(law),
    }
}

/// Puts each noise at its mean or, where the model needs one of its real outcomes, at a typical one.
pub(super) fn switch_off_noise(model: &mut Model) {
    let exacting = exacting_variables(model);
    while let Some(noise) = model.noises.pop() {
        let value = if exacting.contains(&noise.variable) { outcome(&noise.law) } else { mean(&noise.law) };
        replace(model.expressions(), &[(noise.variable.clone(), value.broadcast(noise.variable.shape()))]);
    }
    model.terms.observed.clear();
}

/// The variables that are tested, or that end up in an index, an equality or a discrete state.
fn exacting_variables(model: &mut Model) -> Vec<Expr> {
    let discrete = model.states.iter().filter(|state| state.integer || state.values.is_some());
    let (mut labels, mut tests): (Vec<_>, _) = (discrete.map(|state| state.next.clone()).collect(), Vec::new());
    for node in topological(&model.expressions().into_iter().map(|expr| expr.clone()).collect::<Vec<_>>()) {
        match node.op() {
            Op::Index => labels.extend_from_slice(&node.operands()[1..]),
            Op::Binary(Binary::Equal | Binary::NotEqual) => labels.push(node),
            Op::Select => tests.extend(node.operands()[0].variables()),
            op if op.is_condition() => tests.extend(node.variables()),
            _ => {}
        }
    }
    let (mut found, mut states): (Vec<_>, _) =
        (labels.iter().flat_map(Expr::variables).collect(), model.states.clone());
    while let Some(index) = states.iter().position(|state| found.contains(&state.variable)) {
        found.extend(states.swap_remove(index).next.variables());
    }
    [found, tests].concat()
}
