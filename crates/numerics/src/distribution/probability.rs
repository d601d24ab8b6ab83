//! Densities, distribution functions and quantiles.

use super::Distribution;
use crate::special::{self, Tails};

impl Distribution {
    /// The density at `x`; for a discrete law, the probability of `x`.
    /// A continuous law with a single outcome has infinite density there.
    pub fn density(&self, x: f64) -> f64 {
        let (lo, hi) = self.support();
        if x.is_nan() {
            return f64::NAN;
        }
        if x < lo || x > hi || x.is_infinite() || (self.is_discrete() && x.fract() != 0.0) {
            return 0.0;
        }
        match *self {
            _ if lo == hi && self.is_discrete() => 1.0,
            _ if lo == hi => f64::INFINITY,
            Self::Normal { mean, sd } => special::normal_density((x - mean) / sd) / sd,
            Self::Uniform { .. } => 1.0 / (hi - lo),
            Self::LogNormal { .. } if x == 0.0 => 0.0,
            Self::LogNormal { mu, sd } => special::normal_density((x.ln() - mu) / sd) / (sd * x),
            Self::Gamma { shape, scale } if x == 0.0 => 0f64.powf(shape - 1.0) / scale,
            Self::Gamma { shape, scale } => shape * special::poisson_mass(shape, x / scale) / x,
            Self::Poisson { mean } => special::poisson_mass(x, mean),
            Self::Geometric { p } => (1.0 - p) * p.powf(x),
            Self::Binomial { trials, p } => special::binomial_mass(x, trials, p),
            Self::Categorical { ref weights } => {
                weights.get(x as usize).map_or(0.0, |weight| weight / weights.iter().sum::<f64>())
            }
        }
    }

    /// `P(X <= x)`.
    pub fn cdf(&self, x: f64) -> f64 {
        self.tails(x).below
    }

    /// `P(X > x)`, accurate where `1 - cdf(x)` would round to 0.
    pub fn survival(&self, x: f64) -> f64 {
        self.tails(x).above
    }

    /// The smallest `x` with `P(X <= x) >= p`. Gives the ends of the support at 0 and 1, and NaN beyond.
    pub fn quantile(&self, p: f64) -> f64 {
        self.inverse(Tails::from_below(p))
    }

    /// The smallest `x` with `P(X > x) <= q`: `quantile(1 - q)` without the rounding.
    pub fn upper_quantile(&self, q: f64) -> f64 {
        self.inverse(Tails::from_above(q))
    }

    fn tails(&self, x: f64) -> Tails {
        if x.is_nan() || self.check().is_err() {
            return Tails::from_below(f64::NAN);
        }
        let (lo, hi) = self.support();
        let count = x.floor() + 1.0;
        match *self {
            _ if x >= hi => Tails::from_below(1.0),
            _ if x < lo => Tails::from_below(0.0),
            Self::Normal { mean, sd } => special::normal_tails((x - mean) / sd),
            Self::Uniform { .. } => Tails { below: (x - lo) / (hi - lo), above: (hi - x) / (hi - lo) },
            Self::LogNormal { mu, sd } => special::normal_tails((x.ln() - mu) / sd),
            Self::Gamma { shape, scale } => special::gamma_tails(shape, x / scale),
            Self::Poisson { mean } if count == 1.0 => Tails { below: (-mean).exp(), above: -(-mean).exp_m1() },
            Self::Poisson { mean } => special::gamma_tails(count, mean).swapped(),
            Self::Geometric { p } => Tails { below: -(count * p.ln()).exp_m1(), above: p.powf(count) },
            Self::Binomial { trials, p } => special::binomial_tails(x.floor(), trials, p),
            Self::Categorical { ref weights } => {
                let (left, right) = weights.split_at(count as usize);
                let (below, above) = (left.iter().sum::<f64>(), right.iter().sum::<f64>());
                Tails { below: below / (below + above), above: above / (below + above) }
            }
        }
    }

    fn inverse(&self, level: Tails) -> f64 {
        if !(level.below >= 0.0 && level.above >= 0.0) || self.check().is_err() {
            return f64::NAN;
        }
        let (lo, hi) = self.support();
        match *self {
            _ if level.below == 0.0 || lo == hi => lo,
            _ if level.above == 0.0 => hi,
            Self::Normal { mean, sd } => mean + sd * special::normal_quantile(level),
            Self::Uniform { .. } if level.below < level.above => lo + (hi - lo) * level.below,
            Self::Uniform { .. } => hi - (hi - lo) * level.above,
            Self::LogNormal { mu, sd } => (mu + sd * special::normal_quantile(level)).exp(),
            Self::Gamma { shape, scale } => scale * special::gamma_quantile(shape, level),
            _ => self.whole_inverse(level, lo, hi),
        }
    }

    /// Bisection over the whole numbers, comparing the tail that is small.
    fn whole_inverse(&self, level: Tails, lo: f64, hi: f64) -> f64 {
        let reached = |k: f64| {
            let tails = self.tails(k);
            if level.below < level.above { tails.below >= level.below } else { tails.above <= level.above }
        };
        let (mut short, mut enough) = (lo - 1.0, self.mean().ceil().max(lo));
        let mut stride = self.variance().sqrt().ceil().max(1.0);
        while enough < hi && !reached(enough) {
            (short, enough) = (enough, (enough + stride).min(hi));
            stride *= 2.0;
        }
        loop {
            let middle = (0.5 * (short + enough)).floor();
            if !(short < middle && middle < enough) {
                return enough;
            }
            *(if reached(middle) { &mut enough } else { &mut short }) = middle;
        }
    }
}
