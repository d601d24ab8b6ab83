//! Special functions, in forms that keep their relative accuracy in the tails and at large arguments.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::{erf, gamma};

/// Past this variance the exact sums are long, and a normal law corrected for skew is within 1e-8 of them.
const NEARLY_NORMAL: f64 = 1e7;

/// The probabilities on the two sides of a point. Whichever is small is accurate to its own size.
#[derive(Clone, Copy)]
pub(crate) struct Tails {
    /// `P(X <= x)`.
    pub below: f64,
    /// `P(X > x)`.
    pub above: f64,
}

impl Tails {
    pub fn from_below(below: f64) -> Self {
        Self { below, above: 1.0 - below }
    }

    pub fn from_above(above: f64) -> Self {
        Self { below: 1.0 - above, above }
    }

    pub fn swapped(self) -> Self {
        Self { below: self.above, above: self.below }
    }
}

pub(crate) fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / TAU.sqrt()
}

pub(crate) fn normal_tails(z: f64) -> Tails {
    let smaller = 0.5 * libm::erfc(z.abs() / SQRT_2);
    if z < 0.0 { Tails::from_below(smaller) } else { Tails::from_above(smaller) }
}

pub(crate) fn normal_quantile(level: Tails) -> f64 {
    let distance = SQRT_2 * erf::erfc_inv(2.0 * level.below.min(level.above));
    if level.below < level.above { -distance } else { distance }
}

/// Tails of a law with a small skew, at `z` standard deviations from its mean (Wilson and Hilferty, 1931).
fn skewed_normal_tails(z: f64, skew: f64) -> Tails {
    if skew == 0.0 {
        return normal_tails(z);
    }
    normal_tails(6.0 / skew * ((0.5 * skew * z).max(-1.0).ln_1p() / 3.0).exp_m1() + skew / 6.0)
}

/// Tails of the gamma law of scale 1.
pub(crate) fn gamma_tails(shape: f64, x: f64) -> Tails {
    if x <= 0.0 || x == f64::INFINITY {
        Tails::from_below(f64::from(x > 0.0))
    } else if shape > NEARLY_NORMAL {
        skewed_normal_tails((x - shape) / shape.sqrt(), 2.0 / shape.sqrt())
    } else if x <= shape.max(1.0) {
        Tails::from_below(gamma::checked_gamma_lr(shape, x).map_or(f64::NAN, |below| below.min(1.0)))
    } else if x > 1e3 * shape.max(1.0) {
        // The tail has underflowed.
        Tails::from_above(0.0)
    } else {
        Tails::from_above(gamma::checked_gamma_ur(shape, x).unwrap_or(f64::NAN))
    }
}

/// The quantile of the gamma law of scale 1, by Newton's method on the log of the smaller tail against `ln x`.
/// That function is concave, so the iteration overshoots at most once.
pub(crate) fn gamma_quantile(shape: f64, level: Tails) -> f64 {
    let cube_root = 1.0 - 1.0 / (9.0 * shape) + normal_quantile(level) / (3.0 * shape.sqrt());
    let lower_bound = ((level.below.ln() + libm::lgamma(shape + 1.0)) / shape).exp();
    let mut x = (shape * cube_root.powi(3)).max(lower_bound);
    if shape > NEARLY_NORMAL {
        return shape * cube_root.powi(3);
    }
    for _ in 0..100 {
        let tails = gamma_tails(shape, x);
        let slope = shape * poisson_mass(shape, x);
        let step = if level.below < level.above {
            (level.below / tails.below).ln() * tails.below / slope
        } else {
            (tails.above / level.above).ln() * tails.above / slope
        };
        if !step.is_finite() {
            break;
        }
        x *= step.clamp(-1.0, 1.0).exp();
        if step.abs() < 1e-12 {
            break;
        }
    }
    x
}

/// `ln(k!) - k ln k + k`, without the cancellation of forming it so.
pub(crate) fn stirling_remainder(k: f64) -> f64 {
    if k < 30.0 {
        return libm::lgamma(k + 1.0) - k * k.ln() + k;
    }
    let r = 1.0 / (k * k);
    0.5 * (TAU * k).ln() + (1.0 / 12.0 - r * (1.0 / 360.0 - r * (1.0 / 1260.0 - r / 1680.0))) / k
}

/// `mean^k exp(-mean) / k!` for any real `k >= 0`.
pub(crate) fn poisson_mass(k: f64, mean: f64) -> f64 {
    if k == 0.0 {
        return (-mean).exp();
    }
    let excess = mean - k;
    let log_ratio = if excess.abs() < 0.5 * k { (excess / k).ln_1p() } else { mean.ln() - k.ln() };
    (k * log_ratio - excess - stirling_remainder(k)).exp()
}

pub(crate) fn binomial_mass(k: f64, trials: f64, p: f64) -> f64 {
    // Two Poisson counts, given their sum.
    poisson_mass(k, trials * p) * poisson_mass(trials - k, trials * (1.0 - p)) / poisson_mass(trials, trials)
}

/// Tails at a whole `k` in `0..trials`. The smaller is summed outwards from `k`.
pub(crate) fn binomial_tails(k: f64, trials: f64, p: f64) -> Tails {
    let (mean, q) = (trials * p, 1.0 - p);
    if mean * q > NEARLY_NORMAL {
        let sd = (mean * q).sqrt();
        return skewed_normal_tails((k + 0.5 - mean) / sd, (q - p) / sd);
    }
    let sum_from = |mut k: f64, p: f64, q: f64, mut term: f64| {
        let mut sum = 0.0;
        while term > 1e-17 * sum {
            sum += term;
            term *= (trials - k) * p / ((k + 1.0) * q);
            k += 1.0;
        }
        sum
    };
    if k + 0.5 < mean {
        Tails::from_below(sum_from(trials - k, q, p, binomial_mass(k, trials, p)))
    } else {
        Tails::from_above(sum_from(k + 1.0, p, q, binomial_mass(k + 1.0, trials, p)))
    }
}
