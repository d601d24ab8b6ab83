//! Finds the few noise-free quantities through which a decision acts on the noisy part of a step.

use std::collections::{HashMap, HashSet};

use retrograde_expr::{Binary, Expr, Op, Shape, Unary, substitute, topological};

use crate::graph::dependents;

/// Sums are not taken apart beyond this many terms.
const MOST_TERMS: usize = 64;

/// Terms with their coefficients.
type Sum = Vec<(Expr, f64)>;

/// The largest scalar subexpressions of `roots` that use none of `late` and some of `early`.
pub(super) fn frontier(roots: &[Expr], late: &[Expr], early: &[Expr]) -> Vec<Expr> {
    let (late, early) = (dependents(roots, late), dependents(roots, early));
    let (mut reached, mut found): (HashSet<_>, _) = (roots.iter().cloned().collect(), Vec::new());
    for node in topological(roots).into_iter().rev() {
        if reached.contains(&node) && early.contains(&node) {
            if late.contains(&node) || node.shape() != Shape::Scalar {
                reached.extend(node.operands().iter().cloned());
            } else {
                found.push(node);
            }
        }
    }
    found.reverse();
    found
}

pub(super) fn variables(prefix: &str, count: usize) -> Vec<Expr> {
    (0..count).map(|index| Expr::variable(&format!("{prefix}#{index}"), Shape::Scalar)).collect()
}

/// `roots` with each of `parts` replaced by the variable beside it.
pub(super) fn rewritten(roots: &[Expr], parts: &[Expr], variables: &[Expr]) -> Vec<Expr> {
    let pairs = parts.iter().cloned().zip(variables.iter().cloned());
    substitute(roots, &pairs.filter(|(part, _)| !part.variables().is_empty()).collect::<Vec<_>>())
}

/// Splits a payoff into terms, as far as it takes to part those with noise from those without.
pub(super) fn terms(payoff: &Expr, noisy: &HashSet<Expr>, depth: usize) -> Vec<Expr> {
    let inner = |expr: &Expr| terms(expr, noisy, depth + 1).into_iter();
    match (payoff.op(), payoff.operands()) {
        _ if !noisy.contains(payoff) || depth > 12 => vec![payoff.clone()],
        (Op::Binary(Binary::Add), [a, b]) => inner(a).chain(inner(b)).collect(),
        (Op::Binary(Binary::Sub), [a, b]) => inner(a).chain(inner(b).map(|term| -term)).collect(),
        (Op::Unary(Unary::Neg), [a]) => inner(a).map(|term| -term).collect(),
        (Op::Binary(Binary::Mul), [a, b] | [b, a]) if b.as_scalar().is_some() => {
            inner(a).map(|term| term * b).collect()
        }
        (Op::Binary(Binary::Div), [a, b]) if b.as_scalar().is_some() => inner(a).map(|term| term / b).collect(),
        _ => vec![payoff.clone()],
    }
}

/// Chooses the coordinates of a post-decision point.
pub(super) struct Splitter {
    sources: Vec<Expr>,
    /// The controls, and the states that are not carried over as they are.
    decided: Vec<Expr>,
    pub coordinates: Vec<Expr>,
}

impl Splitter {
    /// Starts from coordinates that are needed anyway.
    pub fn new(sources: &[Expr], decided: Vec<Expr>, coordinates: Vec<Expr>) -> Self {
        Self { sources: sources.to_vec(), decided, coordinates }
    }

    /// Adds the coordinates that `roots` need, and gives `roots` in a form that shows them.
    pub fn absorb(&mut self, roots: &[Expr]) -> Vec<Expr> {
        let roots = self.regrouped(roots);
        for part in frontier(&roots, &self.sources, &self.decided) {
            let stand_ins = variables("known", self.coordinates.len());
            if rewritten(std::slice::from_ref(&part), &self.coordinates, &stand_ins)[0].depends_on(&self.decided) {
                self.coordinates.push(self.core(part));
            }
        }
        roots
    }

    /// Strips shifts and scalings, so that `2*(x + a)` and `x + a - 1` give the same coordinate.
    fn core(&self, mut part: Expr) -> Expr {
        let is_plain = |expr: &Expr| expr.variables().iter().all(|variable| *variable == crate::Model::step());
        loop {
            part = match (part.op(), part.operands()) {
                (Op::Unary(Unary::Neg), [a]) => a.clone(),
                (Op::Binary(Binary::Add | Binary::Sub | Binary::Mul), [a, b] | [b, a]) if is_plain(b) => a.clone(),
                (Op::Binary(Binary::Div), [a, b]) if is_plain(b) => a.clone(),
                _ => return part,
            };
        }
    }

    /// Brings the decided terms of each noisy sum together, so that `x - demand + a` shows `x + a`; likewise factors.
    fn regrouped(&self, roots: &[Expr]) -> Vec<Expr> {
        let (noisy, decided) = (dependents(roots, &self.sources), dependents(roots, &self.decided));
        let is_decided = |term: &Expr| decided.contains(term) && !noisy.contains(term);
        let parts = frontier(roots, &self.sources, &self.decided).into_iter().map(|part| self.core(part));
        let parts: Vec<_> = self.coordinates.iter().cloned().chain(parts).collect();
        let sums = sums(&[roots, &parts].concat());
        let mut groups: Vec<(Sum, Expr)> = parts.iter().map(|part| (sums[part].clone(), part.clone())).collect();
        let mut rebuilt: HashMap<Expr, Expr> = HashMap::new();
        for node in topological(roots).into_iter().filter(|node| noisy.contains(node)) {
            let new = |expr: &Expr| rebuilt.get(expr).unwrap_or(expr).clone();
            let (group, rest): (Sum, Sum) = sums[&node].iter().cloned().partition(|(term, _)| is_decided(term));
            let (factors, others): (Vec<_>, Vec<_>) = factors(&node, &noisy, 0).into_iter().partition(is_decided);
            let replacement = if group.len() > 1 {
                let known = groups.iter().find_map(|(terms, whole)| Some(ratio(&group, terms)? * whole));
                let whole = known.unwrap_or_else(|| {
                    let sign = group[0].1.signum();
                    let terms: Sum = group.iter().map(|(term, weight)| (term.clone(), sign * weight)).collect();
                    groups.push((terms.clone(), total(Expr::scalar(0.0), terms)));
                    sign * &groups[groups.len() - 1].1
                });
                total(whole, rest.iter().map(|(term, weight)| (new(term), *weight)))
            } else if factors.len() > 1 {
                factors
                    .into_iter()
                    .chain(others.iter().map(new))
                    .fold(Expr::scalar(1.0), |product, factor| product * factor)
            } else {
                node.with_operands(node.operands().iter().map(new).collect())
            };
            rebuilt.insert(node, replacement);
        }
        roots.iter().map(|root| rebuilt.get(root).unwrap_or(root).clone()).collect()
    }
}

/// Each node as a sum of terms that are not sums.
fn sums(roots: &[Expr]) -> HashMap<Expr, Sum> {
    let mut sums: HashMap<Expr, Sum> = HashMap::new();
    for node in topological(roots) {
        let finite = |expr: &Expr| expr.as_scalar().filter(|number| number.is_normal());
        let parts = match (node.op(), node.operands()) {
            _ if node.shape() != Shape::Scalar => vec![],
            (Op::Binary(Binary::Add), [a, b]) => vec![(a, 1.0), (b, 1.0)],
            (Op::Binary(Binary::Sub), [a, b]) => vec![(a, 1.0), (b, -1.0)],
            (Op::Unary(Unary::Neg), [a]) => vec![(a, -1.0)],
            (Op::Binary(Binary::Mul), [a, b] | [b, a]) if finite(b).is_some() => vec![(a, finite(b).unwrap_or(1.0))],
            _ => vec![],
        };
        let mut sum = Sum::new();
        for (term, weight) in
            parts.iter().flat_map(|(part, scale)| sums[*part].iter().map(move |(term, weight)| (term, scale * weight)))
        {
            match sum.iter_mut().find(|known| known.0 == *term) {
                Some(known) => known.1 += weight,
                None => sum.push((term.clone(), weight)),
            }
        }
        let sum = if (1..=MOST_TERMS).contains(&sum.len()) { sum } else { vec![(node.clone(), 1.0)] };
        sums.insert(node, sum);
    }
    sums
}

fn factors(node: &Expr, noisy: &HashSet<Expr>, depth: usize) -> Vec<Expr> {
    if *node.op() == Op::Binary(Binary::Mul) && node.shape() == Shape::Scalar && noisy.contains(node) && depth < 6 {
        node.operands().iter().flat_map(|operand| factors(operand, noisy, depth + 1)).collect()
    } else {
        vec![node.clone()]
    }
}

/// The number that `base` must be multiplied by to give `sum`, if there is one.
fn ratio(sum: &Sum, base: &Sum) -> Option<f64> {
    let of = |(term, weight): &(Expr, f64)| base.iter().find(|known| known.0 == *term).map(|known| weight / known.1);
    let first = of(&sum[0]).filter(|ratio| ratio.is_normal() && sum.len() == base.len())?;
    sum.iter().all(|term| of(term).is_some_and(|ratio| (ratio / first - 1.0).abs() < 1e-14)).then_some(first)
}

fn total(start: Expr, terms: impl IntoIterator<Item = (Expr, f64)>) -> Expr {
    terms
        .into_iter()
        .fold(start, |sum, (term, weight)| if weight < 0.0 { sum - -weight * term } else { sum + weight * term })
}
