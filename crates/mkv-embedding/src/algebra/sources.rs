//! The laws of a particle's own sources, with arguments that may be expressions.

use retrograde_core_types::{Distribution, Family, Source};
use retrograde_expr::Expr;

/// The outcomes from 0 that are summed for a count whose law varies.
const LISTED_COUNTS: usize = 64;

/// The mass that a sum over outcomes may leave out.
const TAIL: f64 = 1e-12;

/// A standard normal is integrated to this far on each side.
const REACH: f64 = 8.5;

pub(super) struct OwnSource {
    pub variable: Expr,
    fixed: Option<Distribution>,
    law: Law,
}

enum Law {
    Normal,
    Uniform,
    Gamma { shape: Expr },
    Poisson { mean: Expr },
    Geometric { p: Expr },
    Binomial { trials: Expr, p: Expr },
    Categorical { weights: Vec<Expr> },
}

/// A continuous law as `coordinate^power`, where the coordinate has a smooth density between two ends.
pub(super) struct Chart {
    pub ends: [Expr; 2],
    pub power: Expr,
}

impl OwnSource {
    /// `source` is one of a [`Draws`](retrograde_core_types::Draws), so a fixed continuous law is the standard one.
    pub fn new(variable: &Expr, source: &Source, arguments: Vec<Expr>) -> Self {
        let argument = |index: usize| arguments[index].clone();
        let law = match source {
            Source::Fixed(Distribution::Normal { .. } | Distribution::LogNormal { .. }) => Law::Normal,
            Source::Fixed(Distribution::Uniform { .. }) => Law::Uniform,
            &Source::Fixed(Distribution::Gamma { shape, .. }) => Law::Gamma { shape: shape.into() },
            &Source::Fixed(Distribution::Poisson { mean }) => Law::Poisson { mean: mean.into() },
            &Source::Fixed(Distribution::Geometric { p }) => Law::Geometric { p: p.into() },
            &Source::Fixed(Distribution::Binomial { trials, p }) => {
                Law::Binomial { trials: trials.into(), p: p.into() }
            }
            Source::Fixed(Distribution::Categorical { weights }) => {
                Law::Categorical { weights: weights.iter().map(|&weight| weight.into()).collect() }
            }
            Source::Varying(Family::Gamma) => Law::Gamma { shape: argument(0) },
            Source::Varying(Family::Poisson) => Law::Poisson { mean: argument(0) },
            Source::Varying(Family::Geometric) => Law::Geometric { p: argument(0) },
            Source::Varying(Family::Binomial) => Law::Binomial { trials: argument(0), p: argument(1) },
            Source::Varying(Family::Categorical(_)) => Law::Categorical { weights: arguments.clone() },
        };
        let fixed = if let Source::Fixed(distribution) = source { Some(distribution.clone()) } else { None };
        Self { variable: variable.clone(), fixed, law }
    }

    pub fn fixed(&self) -> Option<&Distribution> {
        self.fixed.as_ref()
    }

    /// Not a number where the law's arguments are not valid.
    pub fn mean(&self) -> Expr {
        let given = |valid: Expr, mean: Expr| valid.select(mean, f64::NAN);
        match &self.law {
            Law::Normal => 0.0.into(),
            Law::Uniform => 0.5.into(),
            Law::Gamma { shape: mean } | Law::Poisson { mean } => given(mean.greater_equal(0.0), mean.clone()),
            Law::Geometric { p } => given(p.greater_equal(0.0).and(p.less(1.0)), p / (1.0 - p)),
            Law::Binomial { trials, p } => given(p.greater_equal(0.0).and(p.less_equal(1.0)), trials * p),
            Law::Categorical { weights } => {
                let total: Expr = weights.iter().enumerate().map(|(index, weight)| index as f64 * weight).sum();
                total / weights.iter().cloned().sum::<Expr>()
            }
        }
    }

    /// The terms `alpha_k - mean` and `beta_k` of the recurrence of the law's orthogonal polynomials.
    fn recurrence(&self, k: f64) -> Option<[Expr; 2]> {
        Some(match &self.law {
            Law::Normal => [0.0.into(), k.into()],
            Law::Uniform => [0.0.into(), (k * k / (16.0 * k * k - 4.0)).into()],
            Law::Gamma { shape } => [(2.0 * k).into(), k * (shape + (k - 1.0))],
            Law::Poisson { mean } => [k.into(), k * mean],
            Law::Geometric { p } => [k * (1.0 + p) / (1.0 - p), k * k * p / (1.0 - p).pow(2.0)],
            Law::Binomial { trials, p } => [k * (1.0 - 2.0 * p), k * (trials - (k - 1.0)) * p * (1.0 - p)],
            Law::Categorical { .. } => return None,
        })
    }

    /// In closed form: the corner of a power of the law's Jacobi matrix.
    pub fn central_moment(&self, power: u32) -> Option<Expr> {
        let levels = power as usize / 2 + 1;
        let terms = (0..=levels).map(|k| self.recurrence(k as f64)).collect::<Option<Vec<_>>>()?;
        let mut column: Vec<Expr> = (0..=levels).map(|level| f64::from(level == 0).into()).collect();
        for _ in 0..power {
            let entry = |k: usize| match k {
                0 => terms[1][1].strong_mul(&column[1]),
                _ if k == levels => 0.0.into(),
                _ => &column[k - 1] + terms[k][0].strong_mul(&column[k]) + terms[k + 1][1].strong_mul(&column[k + 1]),
            };
            column = (0..=levels).map(entry).collect();
        }
        Some(column.swap_remove(0))
    }

    /// The outcomes of a discrete law, with weights in proportion to their chances.
    pub fn outcomes(&self) -> Option<Vec<(Expr, Expr)>> {
        if let Some(atoms) = self.fixed().and_then(|law| law.atoms(TAIL * TAIL)) {
            return Some(atoms.iter().map(|(outcome, chance)| (outcome.into(), chance.into())).collect());
        }
        let factorial = |k: f64| (1..=k as u32).map(f64::from).product::<f64>();
        let counts = |most: usize, chance: &dyn Fn(f64) -> Expr| {
            let mut chances: Vec<_> = (0..most).map(|k| chance(k as f64)).collect();
            // A law that reaches beyond the list must not pass for one that does not.
            let covered = chances.iter().cloned().sum::<Expr>().greater(1.0 - 1e3 * TAIL);
            chances[0] = covered.select(&chances[0], f64::NAN);
            chances
        };
        let weights = match &self.law {
            Law::Normal | Law::Uniform | Law::Gamma { .. } => return None,
            Law::Categorical { weights } => weights.clone(),
            Law::Poisson { mean } => counts(LISTED_COUNTS, &|k| (-mean).exp() * mean.pow(k) / factorial(k)),
            Law::Geometric { p } => counts(LISTED_COUNTS, &|k| (1.0 - p) * p.pow(k)),
            Law::Binomial { trials, p } => {
                let ways = |k: f64| (0..k as u32).fold(Expr::scalar(1.0), |ways, j| ways * (trials - f64::from(j)));
                let most = trials.as_scalar().map_or(LISTED_COUNTS, |trials| LISTED_COUNTS.min(trials as usize + 1));
                counts(most, &|k| ways(k) / factorial(k) * p.pow(k) * (1.0 - p).pow((trials - k).max(0.0)))
            }
        };
        Some(weights.into_iter().enumerate().map(|(k, weight)| ((k as f64).into(), weight)).collect())
    }

    /// For a continuous law.
    pub fn chart(&self) -> Chart {
        match &self.law {
            // The cube root of a gamma variable is nearly normal (Wilson and Hilferty 1931).
            Law::Gamma { shape } => {
                let (middle, power) = (shape.max(1.0), 3.0 / shape.min(1.0));
                let end = |side: f64| &middle * (1.0 + side * REACH / (3.0 * middle.sqrt())).max(0.0).pow(3.0);
                Chart { ends: [-1.0, 1.0].map(|side| end(side).pow(1.0 / &power)), power }
            }
            Law::Uniform => Chart { ends: [0.0.into(), 1.0.into()], power: 1.0.into() },
            _ => Chart { ends: [(-REACH).into(), REACH.into()], power: 1.0.into() },
        }
    }

    /// The density of the chart's coordinate where the source is `value`, up to a factor.
    pub fn density(&self, chart: &Chart, value: &Expr) -> Expr {
        match &self.law {
            Law::Gamma { shape } => ((shape - 1.0 / &chart.power) * (value / shape).log() + shape - value).exp(),
            Law::Uniform => 1.0.into(),
            _ => (-0.5 * value.pow(2.0)).exp(),
        }
    }
}
