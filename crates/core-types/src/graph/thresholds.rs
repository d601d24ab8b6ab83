//! Turns a continuous source that is only compared with thresholds, as in `u < 0.01`, into a categorical one.
//! Sums over its outcomes are then exact, where quadrature would step over a rare event.

use retrograde_expr::{Binary, Expr, Op, substitute, topological};

use super::is_affine;
use super::noise::{Sources, source_of};
use crate::{Distribution, Family, Source};

const MOST_THRESHOLDS: usize = 12;

/// Beyond this, a standard normal has no mass in double precision.
const NORMAL_END: f64 = 40.0;

/// Changes such sources, and gives what to put in the place of each in `uses`.
pub(super) fn make_categorical(sources: &mut Sources, uses: &[Expr]) -> Vec<(Expr, Expr)> {
    let is_comparison = |node: &Expr| matches!(node.op(), Op::Binary(Binary::Less | Binary::LessEqual));
    let comparisons: Vec<_> = topological(uses).into_iter().filter(is_comparison).collect();
    let mut replacements = Vec::new();
    for index in 0..sources.variables.len() {
        let normal = sources.kinds[index] == Source::Fixed(Distribution::STANDARD_NORMAL);
        if !normal && sources.kinds[index] != Source::Fixed(Distribution::STANDARD_UNIFORM) {
            continue;
        }
        let variable = &sources.variables[index];
        let Some(thresholds) = thresholds(variable, &sources.variables, &comparisons, uses) else { continue };
        let (lo, hi) = if normal { (-NORMAL_END, NORMAL_END) } else { (0.0, 1.0) };
        let inner = sorted(thresholds.iter().map(|threshold| threshold.clamp(lo, hi)).collect());
        let edges = [vec![lo.into()], inner, vec![hi.into()]].concat();
        let mass = |edge: &Expr| if normal { edge.normcdf() } else { edge.clone() };
        let weights: Vec<_> = edges.windows(2).map(|cell| mass(&cell[1]) - mass(&cell[0])).collect();
        let middles: Vec<_> = edges.windows(2).map(|cell| 0.5 * (&cell[0] + &cell[1])).collect();
        replacements.push((variable.clone(), Expr::concat(&middles).at(variable)));
        (sources.kinds[index], sources.arguments[index]) = source_of(Family::Categorical(weights.len()), weights);
    }
    replacements
}

/// The values of `source` at which comparisons flip, if nothing else uses it.
fn thresholds(source: &Expr, sources: &[Expr], comparisons: &[Expr], uses: &[Expr]) -> Option<Vec<Expr>> {
    let own = std::slice::from_ref(source);
    let (mut thresholds, mut masks) = (Vec::new(), Vec::new());
    for comparison in comparisons.iter().filter(|comparison| comparison.depends_on(own)) {
        let gap = &comparison.operands()[0] - &comparison.operands()[1];
        let [at_zero, at_one] =
            [0.0, 1.0].map(|value| substitute(std::slice::from_ref(&gap), &[(source.clone(), value.into())]).remove(0));
        if is_affine(&gap, own) && !at_zero.depends_on(sources) && !at_one.depends_on(sources) {
            let threshold = at_zero.equal(&at_one).select(0.0, &at_zero / (&at_zero - at_one));
            if !thresholds.contains(&threshold) {
                thresholds.push(threshold);
            }
            masks.push((comparison.clone(), Expr::variable("mask#", comparison.shape())));
        }
    }
    let only_compared = || !substitute(uses, &masks).iter().any(|masked| masked.depends_on(own));
    ((1..=MOST_THRESHOLDS).contains(&thresholds.len()) && only_compared()).then_some(thresholds)
}

/// A sorting network, as the order may depend on the state.
fn sorted(mut values: Vec<Expr>) -> Vec<Expr> {
    for end in 1..values.len() {
        for at in (0..end).rev() {
            (values[at], values[at + 1]) = (values[at].min(&values[at + 1]), values[at].max(&values[at + 1]));
        }
    }
    values
}
