//! Finite rules that stand for a law: its atoms and its Gauss rules.

use super::Distribution;
use crate::Rule;
use crate::jacobi::Jacobi;

impl Distribution {
    /// The most outcomes of a count that [`atoms`](Self::atoms) will list.
    pub const MAX_ATOMS: usize = 1 << 22;

    /// The outcomes of a discrete law, less at most `tail` of mass in the far tails, renormalised.
    /// A categorical law drops nothing.
    ///
    /// `None` if the law is continuous or invalid, or is a count with more than [`MAX_ATOMS`](Self::MAX_ATOMS) of them.
    pub fn atoms(&self, tail: f64) -> Option<Rule> {
        if !self.is_discrete() || self.check().is_err() {
            return None;
        }
        if let Some(value) = self.constant() {
            return Some(Rule::point(value));
        }
        match *self {
            Self::Poisson { mean } => self.walk_from_mode(mean.floor(), tail, |k| mean / (k + 1.0)),
            Self::Geometric { p } => self.walk_from_mode(0.0, tail, |_| p),
            Self::Binomial { trials, p } => {
                let mode = ((trials + 1.0) * p).floor().min(trials);
                self.walk_from_mode(mode, tail, |k| (trials - k) * p / ((k + 1.0) * (1.0 - p)))
            }
            Self::Categorical { ref weights } => {
                Some(Rule::from_masses(weights.iter().enumerate().map(|(k, &weight)| (k as f64, weight))))
            }
            _ => None,
        }
    }

    /// Lists outcomes on both sides of the mode, given `ratio(k) = P(k + 1) / P(k)`.
    fn walk_from_mode(&self, mode: f64, tail: f64, ratio: impl Fn(f64) -> f64) -> Option<Rule> {
        let peak = self.density(mode);
        if peak * (Self::MAX_ATOMS as f64) < 1.0 {
            return None;
        }
        let (lo, hi) = self.support();
        let allowance = (0.5 * tail).max(f64::MIN_POSITIVE);
        let mut masses = vec![(mode, peak)];
        for (step, end) in [(-1.0, lo), (1.0, hi)] {
            masses.reverse();
            let (mut k, mut mass) = (mode, peak);
            while k != end {
                let decay = if step > 0.0 { ratio(k) } else { 1.0 / ratio(k - 1.0) };
                (k, mass) = (k + step, mass * decay);
                // These laws are log-concave, so a geometric series bounds all that is left.
                if mass <= allowance * (1.0 - decay) {
                    break;
                }
                if masses.len() == Self::MAX_ATOMS {
                    return None;
                }
                masses.push((k, mass));
            }
        }
        Some(Rule::from_masses(masses))
    }

    /// The Gauss rule of the law, exact for polynomials up to degree `2 * nodes - 1`. It has at least one node.
    ///
    /// It has fewer than `nodes` if the law has fewer outcomes, or if the far weights underflow.
    /// The nodes of a discrete law are not whole numbers.
    pub fn gauss_rule(&self, nodes: usize) -> Rule {
        if self.check().is_err() {
            return Rule::point(f64::NAN);
        }
        if let Some(value) = self.constant() {
            return Rule::point(value);
        }
        let solve = |alpha: &dyn Fn(f64) -> f64, beta: &dyn Fn(f64) -> f64| {
            Jacobi::of_recurrence(nodes, alpha, beta).gauss_rule()
        };
        match *self {
            // Hermite
            Self::Normal { mean, sd } => symmetrised(solve(&|_| 0.0, &|k| k)).map(|z| mean + sd * z),
            // Legendre
            Self::Uniform { lo, hi } => symmetrised(solve(&|_| 0.0, &|k| k * k / (4.0 * k * k - 1.0)))
                .map(|u| self.mean() + 0.5 * (hi - lo) * u),
            // Stieltjes-Wigert
            Self::LogNormal { mu, sd } => {
                let power = |k: f64| (k * sd * sd).exp();
                let alpha = |k: f64| power(2.0 * k + 0.5) + power(k - 0.5) * (k * sd * sd).exp_m1();
                solve(&alpha, &|k| power(3.0 * k - 2.0) * (k * sd * sd).exp_m1()).map(|x| mu.exp() * x)
            }
            // Laguerre
            Self::Gamma { shape, scale } => solve(&|k| 2.0 * k + shape, &|k| k * (k - 1.0 + shape)).map(|x| scale * x),
            // Charlier
            Self::Poisson { mean } => solve(&|k| k + mean, &|k| k * mean).map(|x| x.max(0.0)),
            // Meixner
            Self::Geometric { p } => {
                solve(&|k| (k + (k + 1.0) * p) / (1.0 - p), &|k| p * (k / (1.0 - p)).powi(2)).map(|x| x.max(0.0))
            }
            // Krawtchouk
            Self::Binomial { trials, p } => {
                let rule = solve(&|k| p * (trials - k) + k * (1.0 - p), &|k| k * p * (1.0 - p) * (trials - k + 1.0));
                let every_outcome = nodes as f64 > trials;
                rule.map(|x| if every_outcome { x.round().abs() } else { x.clamp(0.0, trials) })
            }
            Self::Categorical { .. } => self.atoms(0.0).map_or(Rule::point(f64::NAN), |atoms| atoms.reduced(nodes)),
        }
    }
}

/// Removes the rounding that breaks the symmetry of a rule about 0, so that a middle node is exactly 0.
fn symmetrised(rule: Rule) -> Rule {
    let mirror = rule.nodes.iter().zip(&rule.weights).rev();
    Rule::from_masses(rule.iter().zip(mirror).map(|((x, w), (y, v))| (0.5 * (x - y), w + v)))
}
