//! Moving amounts to nearby ones that meet their limits, as part of the graph.

use retrograde_core_types::{Graph, Spec};
use retrograde_expr::{Expr, substitute};

use super::limits::Limit;
use super::structure::has_singularities;
use super::{Choices, at};

/// The share of its range that an amount keeps from the ends, if the payoff may be infinite there.
const MARGIN: f64 = 1e-4;
/// Rounds of projection on limits that tie several amounts together, in a loss and in a policy.
const SWEEPS: [usize; 2] = [3, 10];

/// An amount of an option, on its way into its limits.
pub(super) struct Amount {
    pub control: usize,
    pub value: Expr,
    pub lo: Expr,
    pub hi: Expr,
}

pub(super) struct Projection<'a> {
    spec: &'a Spec,
    graph: &'a Graph,
    choices: &'a Choices,
    margin: f64,
    /// Whether it is for a policy, rather than for a gradient.
    exact: bool,
}

impl<'a> Projection<'a> {
    pub fn new(spec: &'a Spec, graph: &'a Graph, choices: &'a Choices, exact: bool) -> Self {
        Self { spec, graph, choices, margin: if has_singularities(graph) { MARGIN } else { 0.0 }, exact }
    }

    /// Each amount's control and value.
    pub fn bindings(&self, amounts: &[Amount]) -> Vec<(Expr, Expr)> {
        amounts.iter().map(|amount| (self.graph.controls[amount.control].clone(), amount.value.clone())).collect()
    }

    /// An affine limit on one amount is an end of its range. The others take steps of Newton's method.
    pub fn apply(&self, amounts: &mut [Amount], limits: &[Limit]) {
        let mut coupled = Vec::new();
        for limit in limits {
            let moved: Vec<usize> =
                (0..amounts.len()).filter(|&k| limit.controls.contains(&amounts[k].control)).collect();
            let variables: Vec<Expr> = moved.iter().map(|&k| self.graph.controls[amounts[k].control].clone()).collect();
            let slopes = limit.excess.gradient(&variables);
            match moved[..] {
                [] => {}
                [only] if limit.affine => {
                    let (amount, slope) = (&mut amounts[only], &slopes[0]);
                    let edge = -at(&limit.excess, &variables[0], &0.0.into()) / slope;
                    let [lo, hi] = &self.choices.ranges[amount.control];
                    amount.lo = slope.less(0.0).select(amount.lo.max(edge.min(hi)), &amount.lo);
                    amount.hi = slope.greater(0.0).select(amount.hi.min(edge.max(lo)), &amount.hi);
                }
                _ => coupled.push((moved, [vec![limit.excess.clone()], slopes].concat())),
            }
        }
        for amount in amounts.iter_mut() {
            if self.spec.controls[amount.control].integer {
                (amount.lo, amount.hi) = ((&amount.lo - 1e-5).ceil(), (&amount.hi + 1e-5).floor());
            } else if self.margin > 0.0 {
                let width = &amount.hi - &amount.lo;
                let margin = self.margin * width.less(f64::INFINITY).select(width.max(0.0), 1e-3);
                (amount.lo, amount.hi) = (&amount.lo + &margin, &amount.hi - &margin);
            }
            amount.value = amount.value.clamp(&amount.lo, &amount.hi);
        }
        for (moved, parts) in (0..SWEEPS[usize::from(self.exact)]).flat_map(|_| &coupled) {
            let parts = substitute(parts, &self.bindings(amounts));
            let free = |(&k, slope): (&usize, &Expr)| {
                let Amount { value, lo, hi, .. } = &amounts[k];
                slope.strong_mul(slope.greater(0.0).select(value.greater(lo), value.less(hi)))
            };
            let slopes: Vec<Expr> = moved.iter().zip(&parts[1..]).map(free).collect();
            let length = parts[0].max(0.0) / slopes.iter().map(|slope| slope * slope).sum::<Expr>().max(1e-18);
            for (&k, slope) in moved.iter().zip(slopes) {
                amounts[k].value = (&amounts[k].value - length.strong_mul(slope)).clamp(&amounts[k].lo, &amounts[k].hi);
            }
        }
        for amount in amounts.iter_mut().filter(|amount| self.exact && self.spec.controls[amount.control].integer) {
            amount.value = (&amount.value + 0.5).floor();
        }
    }
}
