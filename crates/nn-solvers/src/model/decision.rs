//! From the outputs of networks to controls that are admissible by construction.
//!
//! Amounts are projected on their limits, and each group takes its best-scored option that meets them.

use std::sync::Arc;

use retrograde_core_types::{Graph, Problem, Spec};
use retrograde_expr::{Expr, substitute};

use super::choices::{Choices, Group, Pick};
use super::limits::Limit;
use super::projection::{Amount, Projection};
use super::{Gatherer, at, scalar, vector};

/// Inadmissible options score below minus this, the less so the nearer they come.
const INADMISSIBLE: f64 = 1e20;

#[derive(Clone, Debug)]
pub(crate) struct Decision {
    pub controls: Expr,
    /// Whether each scored option meets the limits.
    pub admissible: Expr,
    /// How far the controls miss the limits, which is zero unless no option meets them.
    pub violation: Expr,
    /// How far the projection moved each amount.
    pub overshoot: Expr,
}

/// A decision in terms of the state, the amounts and the scores.
pub(crate) struct Rule {
    pub amounts: Expr,
    pub scores: Expr,
    /// For each control whose range moves with the state: whether its amount is a share of that range.
    pub as_share: Vec<bool>,
    relaxed: Decision,
    exact: Decision,
}

impl Rule {
    pub(super) fn new(problem: &Arc<dyn Problem>, choices: &Choices, limits: &[Limit], gather: &mut Gatherer) -> Self {
        let (spec, graph) = (problem.spec(), problem.graph().expect("the problem was assessed"));
        let is_share = |(control, [lo, hi]): (usize, &[Expr; 2])| {
            spec.controls[control].range.is_some_and(|[start, end]| (end - start).is_finite())
                && (hi - lo).as_scalar().is_none()
        };
        let as_share: Vec<bool> = choices.ranges.iter().enumerate().map(is_share).collect();
        let (amounts, scores) = (vector("amounts", choices.amounts.len()), vector("scores", choices.scores));
        let [relaxed, exact] = [false, true].map(|exact| {
            let (amounts, scores) = (amounts.components(), scores.components());
            let projection = Projection::new(spec, graph, choices, exact);
            Builder { spec, graph, choices, limits, as_share: &as_share, amounts, scores, projection }.build(gather)
        });
        Self { amounts, scores, as_share, relaxed, exact }
    }

    /// The decision on the device. If it is `relaxed`, whole amounts are not rounded, so that they have a gradient.
    pub fn decide(&self, amounts: &Expr, scores: &Expr, relaxed: bool) -> Decision {
        let Decision { controls, admissible, violation, overshoot } =
            if relaxed { self.relaxed.clone() } else { self.exact.clone() };
        // A limit's tolerance is for `f64`.
        let bindings = [(&self.amounts, amounts), (&self.scores, scores), (&scalar("slack"), &1e4.into())]
            .map(|(variable, value)| (variable.clone(), value.clone()));
        let parts = substitute(&[controls, admissible, violation, overshoot], &bindings);
        let [controls, admissible, violation, overshoot] = parts.try_into().expect("four parts");
        Decision { controls, admissible, violation, overshoot }
    }

    /// The controls of a policy, to be worked out in `f64`.
    pub fn controls(&self) -> Expr {
        at(&self.exact.controls, &scalar("slack"), &0.9.into())
    }
}

struct Builder<'a> {
    spec: &'a Spec,
    graph: &'a Graph,
    choices: &'a Choices,
    limits: &'a [Limit],
    as_share: &'a [bool],
    amounts: Vec<Expr>,
    scores: Vec<Expr>,
    projection: Projection<'a>,
}

impl Builder<'_> {
    fn build(&self, gather: &mut Gatherer) -> Decision {
        let mut decided: Vec<Option<Expr>> = vec![None; self.graph.controls.len()];
        let (mut admissible, mut overshoot, mut violation) = (Vec::new(), Vec::new(), Expr::scalar(0.0));
        for group in &self.choices.groups {
            let limits = self.limits_on(group, &decided);
            // The values of the best option so far, then its miss, then its score.
            let mut best: Option<Vec<Expr>> = None;
            for (index, option) in group.options.iter().enumerate() {
                let (mut values, miss) = self.settle(group, option, &limits, &mut overshoot);
                let fits = miss.less_equal(0.0);
                let score = group.scores.clone().nth(index).map_or(0.0.into(), |score| self.scores[score].clone());
                values.extend([miss.clone(), fits.select(score, -INADMISSIBLE * (1.0 + miss.min(1e9)))]);
                admissible.extend((!group.scores.is_empty()).then_some(fits));
                if let Some(best) = best {
                    let wins = values[values.len() - 1].greater(&best[best.len() - 1]);
                    values = values.iter().zip(best).map(|(new, old)| wins.select(new, old)).collect();
                }
                best = Some(values);
            }
            let best = best.expect("a group has an option");
            violation = violation + &best[group.controls.len()];
            group.controls.iter().zip(best).for_each(|(&control, value)| decided[control] = Some(value));
        }
        Decision {
            controls: gather.vector(&decided.into_iter().flatten().collect::<Vec<_>>()),
            admissible: gather.vector(&admissible),
            violation: gather.scalar(&violation),
            overshoot: gather.vector(&overshoot),
        }
    }

    /// The limits on `group` in terms of its own controls. Later controls are taken to help as much as they can.
    fn limits_on(&self, group: &Group, decided: &[Option<Expr>]) -> Vec<Limit> {
        let own = |control: &usize| group.controls.binary_search(control).is_ok();
        let restrict = |limit: &Limit| {
            let other = |&control: &usize| {
                let variable = self.graph.controls[control].clone();
                let value = decided[control].clone().unwrap_or_else(|| {
                    let [lo, hi] = self.hull(control);
                    let slope = limit.excess.gradient(std::slice::from_ref(&variable)).remove(0);
                    if limit.affine { slope.greater(0.0).select(lo, hi) } else { Expr::scalar(0.0).clamp(lo, hi) }
                });
                (variable, value)
            };
            let others: Vec<_> = limit.controls.iter().filter(|control| !own(control)).map(other).collect();
            Limit { excess: substitute(std::slice::from_ref(&limit.excess), &others).remove(0), ..limit.clone() }
        };
        let is_first = std::ptr::eq(group, &self.choices.groups[0]);
        let applies = |limit: &&Limit| limit.controls.iter().any(own) || (is_first && limit.controls.is_empty());
        self.limits.iter().filter(applies).map(restrict).collect()
    }

    /// The least and the greatest value of a control, made finite.
    fn hull(&self, control: usize) -> [Expr; 2] {
        let own = &self.spec.controls[control];
        let rows = &self.graph.domain[self.spec.domain_row(control)..][..own.domain_rows()];
        let points = rows[if own.range.is_some() { 0 } else { 2 }..].iter().cloned();
        let ends = [points.clone().reduce(|a, b| a.min(b)), points.reduce(|a, b| a.max(b))];
        ends.map(|end| end.expect("a control has a domain").clamp(-1e15, 1e15))
    }

    /// The value of each control under `option`, and how far they miss the limits.
    fn settle(&self, group: &Group, option: &[Pick], limits: &[Limit], overshoot: &mut Vec<Expr>) -> (Vec<Expr>, Expr) {
        let (mut fixed, mut amounts, mut misses) = (Vec::new(), Vec::new(), Vec::new());
        for (pick, &control) in option.iter().zip(&group.controls) {
            let [lo, hi] = self.choices.ranges[control].clone();
            match pick {
                Pick::Listed(value) | Pick::Point(value) => {
                    fixed.push((self.graph.controls[control].clone(), value.clone()))
                }
                Pick::Amount(output) => {
                    let raw = &self.amounts[*output];
                    let value = if self.as_share[control] { &lo + (&hi - &lo) * raw } else { raw.clone() };
                    amounts.push(Amount { control, value, lo: lo.clone(), hi: hi.clone() });
                }
            }
            match pick {
                Pick::Listed(_) => {}
                Pick::Point(value) => misses.push(value.less(lo).or(value.greater(hi))),
                Pick::Amount(_) => misses.push(lo.greater(hi + 1e-6 * lo.abs().min(1e30))),
            }
        }
        let excesses = substitute(&limits.iter().map(|limit| limit.excess.clone()).collect::<Vec<_>>(), &fixed);
        let limits: Vec<Limit> =
            limits.iter().zip(excesses).map(|(limit, excess)| Limit { excess, ..limit.clone() }).collect();
        let wishes: Vec<Expr> = amounts.iter().map(|amount| amount.value.clone()).collect();
        self.projection.apply(&mut amounts, &limits);
        for (amount, wish) in amounts.iter().zip(wishes) {
            let [lo, hi] = &self.choices.ranges[amount.control];
            let moved = if wish == amount.value { 0.0.into() } else { wish - &amount.value };
            overshoot.push(if self.as_share[amount.control] {
                moved.strong_mul(1.0 / (hi - lo).max(1e-30))
            } else {
                moved
            });
        }
        let values = [fixed, self.projection.bindings(&amounts)].concat();
        let excesses = substitute(&limits.iter().map(|limit| limit.excess.clone()).collect::<Vec<_>>(), &values);
        let miss =
            |(limit, excess): (&Limit, Expr)| (excess - scalar("slack") * limit.tolerance).max(0.0) / limit.size();
        misses.extend(limits.iter().zip(excesses).map(miss));
        let variables: Vec<Expr> = group.controls.iter().map(|&control| self.graph.controls[control].clone()).collect();
        (substitute(&variables, &values), misses.into_iter().sum())
    }
}
