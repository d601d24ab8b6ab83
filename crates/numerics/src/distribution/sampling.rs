//! Exact sampling, a slice at a time.

use rand::Rng;
use rand::distr::{Distribution as Sampler, OpenClosed01, StandardUniform};
use rand_distr::{Binomial, Exp1, Gamma, Poisson, StandardNormal};

use super::Distribution;

/// Up to this many draws, scanning the weights beats building a table of their sums.
const FEW_DRAWS: usize = 4;

impl Distribution {
    /// Fills `out` with independent draws, or with NaN if the law is invalid.
    pub fn fill(&self, rng: &mut impl Rng, out: &mut [f64]) {
        if self.check().is_err() {
            return out.fill(f64::NAN);
        }
        if let Some(value) = self.constant() {
            return out.fill(value);
        }
        match *self {
            Self::Normal { mean, sd } => draw(Some(StandardNormal), rng, out, |z: f64| mean + sd * z),
            Self::Uniform { lo, hi } => draw(Some(StandardUniform), rng, out, |u: f64| lo + (hi - lo) * u),
            Self::LogNormal { mu, sd } => draw(Some(StandardNormal), rng, out, |z: f64| (mu + sd * z).exp()),
            Self::Gamma { shape, scale } => draw(Gamma::new(shape, 1.0).ok(), rng, out, |x: f64| scale * x),
            Self::Poisson { mean } => draw(Poisson::new(mean).ok(), rng, out, |k: f64| k),
            Self::Geometric { p } => {
                let scale = -1.0 / p.ln();
                draw(Some(Exp1), rng, out, |wait: f64| (scale * wait).floor());
            }
            Self::Binomial { trials: 1.0, p } => draw(Some(StandardUniform), rng, out, |u: f64| f64::from(u < p)),
            Self::Binomial { trials, p } => draw(Binomial::new(trials as u64, p).ok(), rng, out, |k| k as f64),
            Self::Categorical { ref weights } => draw_categories(weights, rng, out),
        }
    }
}

fn draw<T>(sampler: Option<impl Sampler<T>>, rng: &mut impl Rng, out: &mut [f64], value: impl Fn(T) -> f64) {
    match sampler {
        Some(sampler) => out.fill_with(|| value(sampler.sample(rng))),
        None => out.fill(f64::NAN),
    }
}

/// Inversion. The level is above 0 and at most the total, so a category without weight is never drawn.
fn draw_categories(weights: &[f64], rng: &mut impl Rng, out: &mut [f64]) {
    let total: f64 = weights.iter().sum();
    let shares = || {
        weights.iter().scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum / total)
        })
    };
    if out.len() <= FEW_DRAWS {
        draw(Some(OpenClosed01), rng, out, |level: f64| shares().take_while(|&share| share < level).count() as f64);
    } else {
        let shares: Vec<f64> = shares().collect();
        draw(Some(OpenClosed01), rng, out, |level: f64| shares.partition_point(|&share| share < level) as f64);
    }
}
