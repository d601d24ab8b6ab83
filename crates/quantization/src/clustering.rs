//! Quantizers of a law with finitely many outcomes. On the line, the cells are runs of neighbouring atoms.

use std::ops::Range;

use retrograde_numerics::Rule;

use crate::quantizer::{LineCell, Quantizer};

/// The most entries (atoms times clusters) in the table of the exact method.
const MAX_TABLE: usize = 20_000_000;
const LLOYD_ROUNDS: usize = 200;

pub(crate) fn quantize(atoms: &Rule, points: usize) -> Quantizer {
    let cuts = if atoms.len() <= points {
        (0..=atoms.len()).collect()
    } else if atoms.len().saturating_mul(points) <= MAX_TABLE {
        RunningMoments::new(atoms).optimal_cuts(points)
    } else {
        lloyd_cuts(atoms, points)
    };
    Quantizer::on_line(&runs(&cuts).map(|run| summarise(atoms, run)).collect::<Vec<_>>())
}

/// The runs of atoms between consecutive cuts.
pub(crate) fn runs(cuts: &[usize]) -> impl Iterator<Item = Range<usize>> + '_ {
    cuts.windows(2).map(|ends| ends[0]..ends[1])
}

pub(crate) fn summarise(atoms: &Rule, run: Range<usize>) -> LineCell {
    let (nodes, weights) = (&atoms.nodes[run.clone()], &atoms.weights[run]);
    let total = |f: &dyn Fn(f64) -> f64| nodes.iter().zip(weights).map(|(&x, weight)| weight * f(x)).sum::<f64>();
    let weight = total(&|_| 1.0);
    let point = nodes[0] + total(&|x| x - nodes[0]) / weight;
    LineCell { point, weight, l2: total(&|x| (x - point).powi(2)), l1: total(&|x| (x - point).abs()) }
}

/// Cuts into `count` runs, at most one an atom, with equal shares of the cube root of the mass (Zador's limit).
pub(crate) fn asymptotic_cuts(atoms: &Rule, count: usize) -> Vec<usize> {
    let mut remaining: f64 = atoms.weights.iter().map(|weight| weight.cbrt()).sum();
    let (mut cuts, mut next) = (vec![0], 0);
    for later_runs in (1..count).rev() {
        let target = remaining * later_runs as f64 / (later_runs + 1) as f64;
        loop {
            remaining -= atoms.weights[next].cbrt();
            next += 1;
            if next + later_runs == atoms.len() || remaining - 0.5 * atoms.weights[next].cbrt() <= target {
                break;
            }
        }
        cuts.push(next);
    }
    cuts.push(atoms.len());
    cuts
}

fn lloyd_cuts(atoms: &Rule, count: usize) -> Vec<usize> {
    let mut cuts = asymptotic_cuts(atoms, count);
    for _ in 0..LLOYD_ROUNDS {
        let points: Vec<f64> = runs(&cuts).map(|run| summarise(atoms, run).point).collect();
        let mut next = vec![0];
        next.extend(points.windows(2).map(|pair| atoms.nodes.partition_point(|&x| x <= 0.5 * (pair[0] + pair[1]))));
        next.push(atoms.len());
        next.dedup();
        if next == cuts {
            break;
        }
        cuts = next;
    }
    cuts
}

/// Sums of the mass and the first two moments over the first `k` atoms.
struct RunningMoments(Vec<[f64; 3]>);

impl RunningMoments {
    fn new(atoms: &Rule) -> Self {
        let mean = atoms.mean();
        let mut sums = vec![[0.0; 3]];
        for (node, weight) in atoms.iter() {
            let ([mass, first, second], x) = (sums[sums.len() - 1], node - mean);
            sums.push([mass + weight, first + weight * x, second + weight * x * x]);
        }
        Self(sums)
    }

    fn squared_error(&self, start: usize, end: usize) -> f64 {
        let [mass, first, second] = std::array::from_fn(|moment| self.0[end][moment] - self.0[start][moment]);
        if mass > 0.0 { (second - first * first / mass).max(0.0) } else { 0.0 }
    }

    /// Dynamic programming on the number of runs.
    fn optimal_cuts(&self, count: usize) -> Vec<usize> {
        let atoms = self.0.len() - 1;
        let mut errors: Vec<f64> = (0..=atoms).map(|end| self.squared_error(0, end)).collect();
        let mut last_cuts = Vec::new();
        for earlier_runs in 1..count {
            let mut layer = Layer { errors: vec![f64::INFINITY; atoms + 1], last_cut: vec![0; atoms + 1] };
            self.extend(&errors, earlier_runs + 1..atoms + 1, earlier_runs..atoms, &mut layer);
            errors = layer.errors;
            last_cuts.push(layer.last_cut);
        }
        let mut cuts = vec![atoms];
        for last_cut in last_cuts.iter().rev() {
            cuts.push(last_cut[cuts[cuts.len() - 1]] as usize);
        }
        cuts.push(0);
        cuts.reverse();
        cuts
    }

    /// Adds one run. The best last cut never moves left as the end moves right, so each end halves the search.
    fn extend(&self, errors: &[f64], ends: Range<usize>, candidates: Range<usize>, layer: &mut Layer) {
        if ends.is_empty() {
            return;
        }
        let end = ends.start.midpoint(ends.end);
        let mut best = candidates.start;
        for (cut, earlier) in errors[..candidates.end.min(end)].iter().enumerate().skip(candidates.start) {
            let error = earlier + self.squared_error(cut, end);
            if error < layer.errors[end] {
                (layer.errors[end], best) = (error, cut);
            }
        }
        layer.last_cut[end] = best as u32;
        self.extend(errors, ends.start..end, candidates.start..best + 1, layer);
        self.extend(errors, end + 1..ends.end, best..candidates.end, layer);
    }
}

/// For each number of leading atoms, the best split into a given number of runs.
struct Layer {
    errors: Vec<f64>,
    last_cut: Vec<u32>,
}
