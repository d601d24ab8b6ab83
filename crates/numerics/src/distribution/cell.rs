//! A law restricted to an interval.
//!
//! Differences of closed-form partial moments cancel in narrow cells and far tails, which is where a large quantizer
//! lives. So cells are integrated, by Gauss-Legendre panels in a coordinate where the density is log-concave.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use super::Distribution;
use crate::{Rule, special};

static PANEL: LazyLock<Rule> = LazyLock::new(|| Distribution::STANDARD_UNIFORM.gauss_rule(8));

/// A panel may span this change in the log of the integrand, for a relative error near 1e-13.
const PANEL_SPAN: f64 = 4.0;
/// The integration stops once the log of the integrand is this far below its peak.
const NEGLIGIBLE: f64 = 45.0;
/// Bounds the work on laws too extreme for `f64`.
const MAX_PANELS: usize = 2000;

/// The mass and conditional moments of a law on an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// The probability of the interval.
    pub mass: f64,
    /// The mean, given the interval. NaN if there is no mass.
    pub mean: f64,
    /// The variance, given the interval. NaN if there is no mass.
    pub variance: f64,
}

impl Distribution {
    /// The mass, mean and variance on `lo < x <= hi`, each accurate to its own size. The ends may be infinite.
    ///
    /// A discrete law is summed over its [`atoms`](Self::atoms), and has no mass if they cannot be listed.
    pub fn cell(&self, lo: f64, hi: f64) -> Cell {
        let (mut mass, mut first, mut second) = (0.0, 0.0, 0.0);
        let mut origin = None;
        self.visit_cell(lo, hi, 2, |x, weight| {
            let offset = x - *origin.get_or_insert(x);
            mass += weight;
            first += weight * offset;
            second += weight * offset * offset;
        });
        let shift = first / mass;
        Cell { mass, mean: origin.unwrap_or(f64::NAN) + shift, variance: (second / mass - shift * shift).abs() }
    }

    /// The Gauss rule of the law given `lo < x <= hi`, for up to 8 nodes. Empty if there is no mass there.
    pub fn cell_rule(&self, lo: f64, hi: f64, nodes: usize) -> Rule {
        let nodes = nodes.clamp(1, PANEL.len());
        let mut masses = Vec::new();
        self.visit_cell(lo, hi, 2 * nodes, |x, weight| masses.push((x, weight)));
        Rule::from_masses(masses).reduced(nodes)
    }

    /// Visits points and masses that integrate polynomials up to `degree` over the cell.
    fn visit_cell(&self, lo: f64, hi: f64, degree: usize, mut visit: impl FnMut(f64, f64)) {
        if lo.is_nan() || hi.is_nan() || lo >= hi || self.check().is_err() {
            return;
        }
        if let Some(atoms) = self.constant().map(Rule::point).or_else(|| self.atoms(0.0)) {
            return atoms.iter().filter(|&(x, _)| lo < x && x <= hi).for_each(|(x, weight)| visit(x, weight));
        }
        let gaussian = |z: f64| (-0.5 * (z * z + TAU.ln()), z.abs() + 3.0);
        let degree = degree as f64;
        match *self {
            Self::Uniform { lo: start, hi: end } => {
                let (lo, width) = (lo.max(start), hi.min(end) - lo.max(start));
                if width > 0.0 {
                    PANEL.iter().for_each(|(u, weight)| visit(lo + width * u, weight * width / (end - start)));
                }
            }
            Self::Normal { mean, sd } => {
                let ends = [lo, hi].map(|x| (x - mean) / sd);
                integrate(ends, 0.0, gaussian, |z, weight| visit(mean + sd * z, weight));
            }
            Self::LogNormal { mu, sd } => {
                let ends = [lo, hi].map(|x| (x.max(0.0).ln() - mu) / sd);
                integrate(ends, degree * sd, gaussian, |z, weight| visit((mu + sd * z).exp(), weight));
            }
            Self::Gamma { shape, scale } => {
                // A small shape spreads its mass over hundreds of decades near 0; they count as one point.
                let (mean, floor) = (shape * scale, 1e-16 * hi.min(scale));
                if lo < floor && shape < 1.0 {
                    visit(0.5 * (lo.max(0.0) + floor), self.cdf(floor) - self.cdf(lo));
                }
                let lo = if shape < 1.0 { lo.max(floor) } else { lo };
                let constant = shape.ln() - special::stirling_remainder(shape);
                let profile = |u: f64| {
                    let excess = u.exp_m1();
                    (constant + shape * (u - excess), shape * excess.abs() + 3.0 * (shape * (1.0 + excess)).sqrt())
                };
                let ends = [lo, hi].map(|x| (x.max(0.0) / mean).ln());
                integrate(ends, degree + 2.0, profile, |u, weight| visit(mean * u.exp(), weight));
            }
            _ => {}
        }
    }
}

/// Walks outwards from the heaviest point of an interval, for a log-concave density with its mode at 0.
///
/// `profile` gives the log of the density and a rate at which that changes nearby.
/// The function integrated against it may grow like `exp(growth * u)`.
fn integrate([lo, hi]: [f64; 2], growth: f64, profile: impl Fn(f64) -> (f64, f64), mut visit: impl FnMut(f64, f64)) {
    if lo >= hi {
        return;
    }
    let start = 0f64.max(lo).min(hi);
    for (direction, end) in [(1.0, hi), (-1.0, lo)] {
        let (mut at, mut peak) = (start, f64::NEG_INFINITY);
        for _ in 0..MAX_PANELS {
            if at == end {
                break;
            }
            let (log_density, rate) = profile(at);
            let height = log_density + growth * (at - start).max(0.0);
            peak = peak.max(height);
            if height < peak - NEGLIGIBLE || log_density < f64::MIN_POSITIVE.ln() {
                break;
            }
            let width = PANEL_SPAN / (rate + growth);
            let next = if width < (end - at).abs() { at + direction * width } else { end };
            for (share, weight) in PANEL.iter() {
                let u = at + (next - at) * share;
                visit(u, weight * (next - at).abs() * profile(u).0.exp());
            }
            at = next;
        }
    }
}
