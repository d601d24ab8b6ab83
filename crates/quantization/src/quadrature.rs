//! Rules for integrands that may have kinks or jumps.
//!
//! A large Gauss rule spends most of its nodes where there is no mass, and a quantizer alone is only of second order.
//! A small Gauss rule in each cell of a quantizer is dense where the mass is, and of fourth order between the kinks.

use std::sync::OnceLock;

use retrograde_numerics::{Distribution, Rule};

use crate::clustering::{asymptotic_cuts, runs, summarise};
use crate::newton::{Grid, standardised};
use crate::quantizer::{Quantizer, outcomes};

const MAX_GAUSS_NODES: usize = 16;
/// A discrete law with this few outcomes is always summed exactly.
const FEW_ATOMS: usize = 64;
/// Nodes in the outermost cells of an unbounded side, which are too wide for two when the integrand grows fast.
const TAIL_NODES: [usize; 6] = [8, 4, 3, 3, 3, 3];
/// Rules of the standard normal are kept up to this many nodes.
const MAX_KEPT_NODES: usize = 1024;

/// A rule of about `nodes` nodes for expectations under `law`.
///
/// - A continuous law: its Gauss rule up to 16 nodes. Above that, a two-node Gauss rule in each cell of the optimal
///   quantizer of `nodes / 2` points, and up to 12 more nodes in each unbounded tail.
/// - A lognormal law: the exponential of the normal's rule, scaled to the exact mean. Its own Gauss rules do not
///   converge, as its moments do not determine it.
/// - A discrete law: its outcomes (less 1e-12 of mass) if it is categorical or they are at most `max(nodes, 64)`.
///   Otherwise whole numbers that keep the mean, and nearly the variance.
///
/// `nodes` is clamped to between 1 and [`Quantizer::MAX_POINTS`]. An invalid law gives the single node NaN.
pub fn quadrature(law: &Distribution, nodes: usize) -> Rule {
    if law.check().is_err() {
        return Rule::point(f64::NAN);
    }
    let nodes = nodes.clamp(1, Quantizer::MAX_POINTS);
    let pairs = (nodes / 2).max(1);
    match (outcomes(law), law) {
        (Some(atoms), Distribution::Categorical { .. }) => atoms,
        (Some(atoms), _) if atoms.len() <= nodes.max(FEW_ATOMS) => atoms,
        (Some(atoms), _) => thinned(&atoms, pairs),
        (None, _) if law.is_discrete() => wide_count(law, pairs),
        (None, &Distribution::Normal { mean, sd }) => standard_normal(nodes, |z| mean + sd * z),
        (None, &Distribution::LogNormal { sd, .. }) => {
            let rule = standard_normal(nodes, |z| (sd * z).exp());
            let scale = law.mean() / rule.mean();
            rule.map(|x| scale * x)
        }
        (None, _) => continuous(law, nodes),
    }
}

/// The standard normal's rule, with `f` applied to its nodes.
fn standard_normal(nodes: usize, f: impl Fn(f64) -> f64) -> Rule {
    static KEPT: [OnceLock<Rule>; MAX_KEPT_NODES + 1] = [const { OnceLock::new() }; MAX_KEPT_NODES + 1];
    let build = || continuous(&Distribution::STANDARD_NORMAL, nodes);
    match KEPT.get(nodes) {
        Some(kept) => kept.get_or_init(build).map(f),
        None => build().map(f),
    }
}

fn continuous(law: &Distribution, nodes: usize) -> Rule {
    if nodes <= MAX_GAUSS_NODES {
        return law.gauss_rule(nodes);
    }
    let (standard, shift, scale) = standardised(law);
    let cells = nodes / 2;
    let Some(grid) = Grid::optimal(&standard, cells) else {
        return law.gauss_rule(MAX_GAUSS_NODES);
    };
    let (lo, hi) = standard.support();
    let nodes_near = |end: f64, depth: usize| TAIL_NODES.get(depth).filter(|_| end.is_infinite()).map_or(2, |&n| n);
    let mut masses = Vec::new();
    for (k, ends) in grid.edges.windows(2).enumerate() {
        let rule = standard.cell_rule(ends[0], ends[1], nodes_near(lo, k).max(nodes_near(hi, cells - 1 - k)));
        masses.extend(rule.iter().map(|(x, weight)| (shift + scale * x, grid.cells[k].mass * weight)));
    }
    Rule::from_masses(masses)
}

/// Replaces each of `pairs` runs of atoms by two whole numbers with the run's mass and mean.
fn thinned(atoms: &Rule, pairs: usize) -> Rule {
    let mut masses = Vec::new();
    let mut cells: Vec<_> =
        runs(&asymptotic_cuts(atoms, pairs)).map(|run| (summarise(atoms, run.clone()), run)).collect();
    // Whole numbers cannot match a run's variance. Heavy runs go first, so that lighter ones make up the difference.
    cells.sort_by(|a, b| b.0.weight.total_cmp(&a.0.weight));
    let mut variance_owed = 0.0;
    for (cell, run) in cells {
        let (first, last, mean) = (atoms.nodes[run.start], atoms.nodes[run.end - 1], cell.point);
        let gauss = Rule::from_masses(run.map(|k| (atoms.nodes[k], atoms.weights[k]))).reduced(2);
        let (left, right) = (gauss.nodes[0], gauss.nodes[gauss.len() - 1]);
        variance_owed += cell.l2;
        let variance_of = |(a, b): (f64, f64)| cell.weight * (mean - a) * (b - mean);
        let miss = |pair| (variance_of(pair) - variance_owed).abs();
        let (a, b) = [left.floor(), left.ceil()]
            .into_iter()
            .flat_map(|a| [right.floor(), right.ceil()].map(|b| (a, b)))
            .filter(|&(a, b)| first <= a && a <= mean && mean <= b && b <= last)
            .min_by(|&p, &q| miss(p).total_cmp(&miss(q)))
            .unwrap_or((first, last));
        variance_owed -= variance_of((a, b));
        masses.extend(split(mean, cell.weight, a, b));
    }
    Rule::from_masses(masses)
}

/// A count with too many outcomes to list is as good as continuous.
fn wide_count(law: &Distribution, pairs: usize) -> Rule {
    let stand_in = match law {
        Distribution::Geometric { .. } => Distribution::Gamma { shape: 1.0, scale: law.mean() },
        _ => Distribution::Normal { mean: law.mean(), sd: law.variance().sqrt() },
    };
    let rule = quadrature(&stand_in, pairs.max(2));
    Rule::from_masses(rule.iter().flat_map(|(x, weight)| split(x, weight, x.floor(), x.ceil())))
}

/// Shares `mass` between `a` and `b` so that its mean is `mean`.
fn split(mean: f64, mass: f64, a: f64, b: f64) -> [(f64, f64); 2] {
    let share = if a < b { (mean - a) / (b - a) } else { 0.0 };
    [(a, mass * (1.0 - share)), (b, mass * share)]
}
