//! Laws on the real line: their arguments, moments and support.

mod cell;
mod probability;
mod rules;
mod sampling;

use std::fmt;
use std::sync::Arc;

pub use cell::Cell;

/// The largest mean or number of trials of a count: above it, `f64` soon skips whole numbers.
const MAX_COUNT: f64 = 1e15;

/// A law on the real line.
///
/// [`check`](Self::check) says whether the arguments are valid. If they are not, the other methods
/// give meaningless numbers, usually NaN, but do not panic.
#[derive(Clone, Debug, PartialEq)]
pub enum Distribution {
    /// The Gaussian law.
    Normal {
        /// The mean.
        mean: f64,
        /// The standard deviation.
        sd: f64,
    },
    /// The uniform law on an interval.
    Uniform {
        /// The lower end.
        lo: f64,
        /// The upper end.
        hi: f64,
    },
    /// The exponential of a Gaussian.
    LogNormal {
        /// The mean of the logarithm.
        mu: f64,
        /// The standard deviation of the logarithm.
        sd: f64,
    },
    /// Density proportional to `x^(shape - 1) exp(-x / scale)`.
    Gamma {
        /// The shape; 1 gives the exponential law.
        shape: f64,
        /// The mean divided by the shape.
        scale: f64,
    },
    /// The number of events of a Poisson process.
    Poisson {
        /// The mean.
        mean: f64,
    },
    /// `P(k) = (1 - p) p^k` for `k = 0, 1, ...`
    Geometric {
        /// The probability of going on.
        p: f64,
    },
    /// The number of successes in independent trials.
    Binomial {
        /// A whole number.
        trials: f64,
        /// The probability of each success.
        p: f64,
    },
    /// The values `0, 1, ...`, one for each weight.
    Categorical {
        /// Proportional to the probabilities.
        weights: Arc<[f64]>,
    },
}

/// An argument of a law is outside its range.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{law}: {argument} must be {requirement}, but is {value:?}")]
pub struct DistributionError {
    /// The name of the law.
    pub law: &'static str,
    /// The argument at fault.
    pub argument: String,
    /// What it must be.
    pub requirement: &'static str,
    /// What it is.
    pub value: f64,
}

impl Distribution {
    /// Mean 0 and standard deviation 1.
    pub const STANDARD_NORMAL: Self = Self::Normal { mean: 0.0, sd: 1.0 };
    /// Uniform between 0 and 1.
    pub const STANDARD_UNIFORM: Self = Self::Uniform { lo: 0.0, hi: 1.0 };

    /// The name of the law, without its arguments.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Normal { .. } => "normal",
            Self::Uniform { .. } => "uniform",
            Self::LogNormal { .. } => "lognormal",
            Self::Gamma { .. } => "gamma",
            Self::Poisson { .. } => "poisson",
            Self::Geometric { .. } => "geometric",
            Self::Binomial { .. } => "binomial",
            Self::Categorical { .. } => "discrete",
        }
    }

    /// Checks the arguments. A law with a single outcome, such as a normal with `sd` 0, is valid.
    pub fn check(&self) -> Result<(), DistributionError> {
        let require = |holds: bool, argument: &dyn fmt::Display, requirement, value| {
            if holds {
                return Ok(());
            }
            Err(DistributionError { law: self.name(), argument: argument.to_string(), requirement, value })
        };
        let finite = |argument: &str, value: f64| require(value.is_finite(), &argument, "finite", value);
        let non_negative = |argument: &dyn fmt::Display, value: f64| {
            require(value.is_finite() && value >= 0.0, argument, "finite and at least 0", value)
        };
        let is_count = |value: f64| (0.0..=MAX_COUNT).contains(&value);
        match *self {
            Self::Normal { mean, sd } => finite("mean", mean).and(non_negative(&"sd", sd)),
            Self::LogNormal { mu, sd } => finite("mu", mu).and(non_negative(&"sd", sd)),
            Self::Gamma { shape, scale } => non_negative(&"shape", shape).and(non_negative(&"scale", scale)),
            Self::Uniform { lo, hi } => {
                finite("lo", lo)?;
                finite("hi", hi)?;
                require(hi >= lo, &"hi", "at least lo", hi)?;
                finite("hi - lo", hi - lo)
            }
            Self::Poisson { mean } => require(is_count(mean), &"mean", "between 0 and 1e15", mean),
            Self::Geometric { p } => require((0.0..1.0).contains(&p), &"p", "at least 0 and less than 1", p),
            Self::Binomial { trials, p } => {
                require(is_count(trials) && trials.fract() == 0.0, &"trials", "a whole number from 0 to 1e15", trials)?;
                require((0.0..=1.0).contains(&p), &"p", "between 0 and 1", p)
            }
            Self::Categorical { ref weights } => {
                for (index, &weight) in weights.iter().enumerate() {
                    non_negative(&format_args!("weights[{index}]"), weight)?;
                }
                let total = weights.iter().fold(0.0, |total, weight| total + weight);
                require(total > 0.0 && total.is_finite(), &"the sum of the weights", "positive and finite", total)
            }
        }
    }

    /// Whether the law is one of those on the whole numbers.
    pub fn is_discrete(&self) -> bool {
        matches!(self, Self::Poisson { .. } | Self::Geometric { .. } | Self::Binomial { .. } | Self::Categorical { .. })
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        match *self {
            Self::Normal { mean, .. } | Self::Poisson { mean } => mean,
            Self::Uniform { lo, hi } => lo + 0.5 * (hi - lo),
            Self::LogNormal { mu, sd } => (mu + 0.5 * sd * sd).exp(),
            Self::Gamma { shape, scale } => shape * scale,
            Self::Geometric { p } => p / (1.0 - p),
            Self::Binomial { trials, p } => trials * p,
            Self::Categorical { ref weights } => categorical_mean(weights, |k| k),
        }
    }

    /// The variance.
    pub fn variance(&self) -> f64 {
        let mean = self.mean();
        match *self {
            Self::Normal { sd, .. } => sd * sd,
            Self::Uniform { lo, hi } => (hi - lo).powi(2) / 12.0,
            Self::LogNormal { sd, .. } => (sd * sd).exp_m1() * mean * mean,
            Self::Gamma { scale, .. } => mean * scale,
            Self::Poisson { .. } => mean,
            Self::Geometric { p } => mean / (1.0 - p),
            Self::Binomial { p, .. } => mean * (1.0 - p),
            Self::Categorical { ref weights } => categorical_mean(weights, |k| (k - mean).powi(2)),
        }
    }

    /// The ends of the smallest closed interval that holds all the mass.
    pub fn support(&self) -> (f64, f64) {
        match *self {
            Self::Normal { sd: 0.0, .. }
            | Self::LogNormal { sd: 0.0, .. }
            | Self::Gamma { shape: 0.0, .. }
            | Self::Gamma { scale: 0.0, .. }
            | Self::Poisson { mean: 0.0 }
            | Self::Geometric { p: 0.0 }
            | Self::Binomial { p: 0.0 | 1.0, .. } => (self.mean(), self.mean()),
            Self::Normal { .. } => (f64::NEG_INFINITY, f64::INFINITY),
            Self::Uniform { lo, hi } => (lo, hi),
            Self::LogNormal { .. } | Self::Gamma { .. } | Self::Poisson { .. } | Self::Geometric { .. } => {
                (0.0, f64::INFINITY)
            }
            Self::Binomial { trials, .. } => (0.0, trials),
            Self::Categorical { ref weights } => {
                let value = |index: Option<usize>| index.map_or(f64::NAN, |index| index as f64);
                (value(weights.iter().position(|&w| w > 0.0)), value(weights.iter().rposition(|&w| w > 0.0)))
            }
        }
    }

    /// The only outcome, if there is just one.
    pub fn constant(&self) -> Option<f64> {
        let (lo, hi) = self.support();
        (lo == hi).then_some(lo)
    }
}

fn categorical_mean(weights: &[f64], f: impl Fn(f64) -> f64) -> f64 {
    let total: f64 = weights.iter().sum();
    weights.iter().enumerate().map(|(k, weight)| weight / total * f(k as f64)).sum()
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name();
        match self {
            Self::Normal { mean: a, sd: b }
            | Self::Uniform { lo: a, hi: b }
            | Self::LogNormal { mu: a, sd: b }
            | Self::Gamma { shape: a, scale: b }
            | Self::Binomial { trials: a, p: b } => write!(f, "{name}({a}, {b})"),
            Self::Poisson { mean: a } | Self::Geometric { p: a } => write!(f, "{name}({a})"),
            Self::Categorical { weights } if weights.len() <= 8 => write!(f, "{name}({weights:?})"),
            Self::Categorical { weights } => write!(f, "{name}({} weights)", weights.len()),
        }
    }
}
