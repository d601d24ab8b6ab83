//! Integrates own noise out of a function that is not a polynomial in it.
//!
//! The result is an expression, as the integrand may use controls, moments and common noise. Where it uses none, the
//! sum folds to a number and costs the solver nothing, so it gets more nodes.

use retrograde_core_types::{Distribution, Fault};
use retrograde_expr::{Binary, Expr, Op, Unary, topological};

use super::OwnSource;
use crate::parts::replaced;

/// The nodes for each continuous source, by their number, where the integral is a number and where it is a formula.
const NODES: [[usize; 5]; 2] = [[128, 48, 20, 10, 6], [24, 12, 7, 5, 4]];

/// The most operations in one integral.
const MOST_WORK: usize = 3_000_000;

/// The expectation of `integrand` over `sources`.
pub(super) fn integrate(integrand: &Expr, sources: &[&OwnSource]) -> Result<Expr, Fault> {
    let is_number = integrand.variables().len() == sources.len() && sources.iter().all(|each| each.fixed().is_some());
    let continuous = sources.iter().filter(|source| source.outcomes().is_none()).count();
    let nodes = NODES[usize::from(!is_number)][continuous.clamp(1, 5) - 1];
    iterated(integrand, sources, nodes, MOST_WORK).ok_or_else(|| {
        Fault::new("too many of the particle's own noises, or their outcomes, meet inside one function")
            .help("noises that enter `next` and the payoffs as polynomials have no such limit")
    })
}

fn iterated(integrand: &Expr, sources: &[&OwnSource], nodes: usize, work: usize) -> Option<Expr> {
    let Some((source, inner)) = sources.split_first() else {
        return Some(integrand.clone());
    };
    let rule = source.outcomes().unwrap_or_else(|| continuous_rule(integrand, source, inner, nodes));
    let work = work / rule.len();
    if work < topological(std::slice::from_ref(integrand)).len() {
        return None;
    }
    let mut total = Expr::scalar(0.0);
    for (node, weight) in &rule {
        let slice = replaced(integrand, &[(source.variable.clone(), node.clone())]);
        total = total + weight.strong_mul(iterated(&slice, inner, nodes, work)?);
    }
    Some(total / rule.into_iter().map(|(_, weight)| weight).sum::<Expr>())
}

/// A Gauss rule if the integrand is smooth, and otherwise one for each piece between its kinks and jumps.
fn continuous_rule(integrand: &Expr, source: &OwnSource, inner: &[&OwnSource], nodes: usize) -> Vec<(Expr, Expr)> {
    let breaks = breaks(integrand, &source.variable, inner);
    if let (Some([]), Some(law)) = (breaks.as_deref(), source.fixed()) {
        return law.gauss_rule(nodes).iter().map(|(node, weight)| (node.into(), weight.into())).collect();
    }
    let (chart, mut rule) = (source.chart(), Vec::new());
    let [lo, hi] = &chart.ends;
    let (pieces, nodes) = if breaks.is_some() { (2, nodes.min(32) * 2 / 3 + 2) } else { (nodes * nodes / 16 + 2, 4) };
    let mut edges: Vec<_> = (0..=pieces).map(|k| lo + (hi - lo) * (k as f64 / pieces as f64)).collect();
    for point in breaks.unwrap_or_default() {
        let point = if chart.power.as_scalar() == Some(1.0) { point } else { point.max(0.0).pow(1.0 / &chart.power) };
        // Each new edge goes between two neighbours, in the one gap that holds it.
        let between = edges.windows(2).map(|gap| point.clamp(&gap[0], &gap[1]));
        edges = std::iter::once(lo.clone()).chain(between).chain([hi.clone()]).collect();
    }
    let legendre = Distribution::STANDARD_UNIFORM.gauss_rule(nodes);
    for gap in edges.windows(2) {
        let width = &gap[1] - &gap[0];
        for (node, weight) in legendre.iter() {
            let value = (&gap[0] + node * &width).pow(&chart.power);
            rule.push((value.clone(), weight * width.strong_mul(source.density(&chart, &value))));
        }
    }
    rule
}

/// The values of `source` at which `integrand` is not smooth; `None` if they cannot all be found.
/// A kink that moves with an `inner` source is left to that one, whose integral smooths it.
fn breaks(integrand: &Expr, source: &Expr, inner: &[&OwnSource]) -> Option<Vec<Expr>> {
    const MOST_BREAKS: usize = 8;
    let smoothing: Vec<_> =
        inner.iter().filter(|each| each.outcomes().is_none()).map(|each| each.variable.clone()).collect();
    let inner: Vec<_> = inner.iter().map(|each| each.variable.clone()).collect();
    let mut points = Vec::new();
    for node in topological(std::slice::from_ref(integrand)) {
        let gap = match (node.op(), node.operands()) {
            (Op::Unary(Unary::Abs), [x]) => x.clone(),
            (Op::Binary(Binary::Min | Binary::Max | Binary::Less | Binary::LessEqual), [a, b]) => a - b,
            (Op::Unary(Unary::Floor | Unary::Ceil) | Op::Binary(Binary::Mod) | Op::Locate, _) => node.clone(),
            _ => continue,
        };
        if gap.depends_on(std::slice::from_ref(source)) && !gap.depends_on(&smoothing) {
            let point = root(gap, source).filter(|point| !point.depends_on(&inner))?;
            points.extend(Some(point).filter(|point| !points.contains(point)));
        }
    }
    (points.len() <= MOST_BREAKS).then_some(points)
}

/// Where `expr` is zero, if `source` occurs once in it, under operations that can be undone. Minus infinity if nowhere.
fn root(mut expr: Expr, source: &Expr) -> Option<Expr> {
    let mut target = Expr::scalar(0.0);
    while expr != *source {
        let uses: Vec<_> = expr.operands().iter().map(|each| each.depends_on(std::slice::from_ref(source))).collect();
        let (operand, inverse) =
            match (expr.op(), expr.operands(), &uses[..]) {
                (Op::Unary(Unary::Neg), [x], _) => (x, -target),
                (Op::Unary(Unary::Exp), [x], _) => (x, target.max(0.0).log()),
                (Op::Unary(Unary::Log), [x], _) => (x, target.exp()),
                (Op::Binary(Binary::Add), [x, by], [true, false])
                | (Op::Binary(Binary::Add), [by, x], [false, true]) => (x, target - by),
                (Op::Binary(Binary::Mul), [x, by], [true, false])
                | (Op::Binary(Binary::Mul), [by, x], [false, true]) => (x, by.equal(0.0).select(0.0, target / by)),
                (Op::Binary(Binary::Sub), [x, by], [true, false]) => (x, target + by),
                (Op::Binary(Binary::Sub), [from, x], [false, true]) => (x, from - target),
                (Op::Binary(Binary::Div), [x, by], [true, false]) => (x, target * by),
                // A clamp: beyond its other operand it is flat, and an edge too many does no harm.
                (Op::Binary(Binary::Min | Binary::Max), [x, _], [true, false])
                | (Op::Binary(Binary::Min | Binary::Max), [_, x], [false, true]) => (x, target),
                _ => return None,
            };
        (expr, target) = (operand.clone(), inverse);
    }
    Some(target)
}
