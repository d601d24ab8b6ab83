//! With normal priors the posterior is normal, and so is the next observation.

use retrograde_core_types::{Law, Noise};
use retrograde_expr::Expr;

use super::{Forecast, Likelihood, Observation};

/// The forecast, if all the priors are normal. It works with `(theta - mean)/sd`, so a prior may have no spread.
pub(super) fn forecast(
    unknowns: &[Noise],
    likelihood: &Likelihood,
    observations: &[Observation],
    errors: &[Expr],
) -> Option<Forecast> {
    let (mut means, mut sds) = (Vec::new(), Vec::new());
    for unknown in unknowns {
        let (Law::Normal { mean, sd }, None) = (&unknown.law, &unknown.correlation) else { return None };
        means.extend(mean.broadcast(unknown.variable.shape()).components());
        sds.extend(sd.broadcast(unknown.variable.shape()).components());
    }
    let (size, information) = (means.len(), |i: usize, j: usize| &likelihood.information[i.max(j)][i.min(j)]);
    let precision = cholesky(size, |i, j| f64::from(i == j) + (&sds[i] * &sds[j]).strong_mul(information(i, j)));
    let expected = |i: usize| (0..size).map(|j| means[j].strong_mul(information(i, j))).sum::<Expr>();
    let surprise = solve(&precision, |i| sds[i].strong_mul(&likelihood.score[i] - expected(i)));
    let gains: Vec<_> =
        observations.iter().map(|seen| solve(&precision, |i| sds[i].strong_mul(&seen.slopes[i]))).collect();
    let spread = cholesky(observations.len(), |i, j| {
        dot(&gains[i], &gains[j]) + if i == j { observations[i].sd.pow(2.0) } else { 0.0.into() }
    });
    let value = |(index, seen): (usize, &Observation)| {
        &seen.intercept + dot(&seen.slopes, &means) + dot(&gains[index], &surprise) + dot(&spread[index], errors)
    };
    Some(Forecast { values: observations.iter().enumerate().map(value).collect(), noises: Vec::new() })
}

/// Over as many entries as the shorter has.
pub(super) fn dot(left: &[Expr], right: &[Expr]) -> Expr {
    let is_zero = |factor: &Expr| factor.as_scalar() == Some(0.0);
    left.iter().zip(right).filter(|(a, b)| !is_zero(a) && !is_zero(b)).map(|(a, b)| a * b).sum()
}

/// The rows of the lower Cholesky factor of a positive definite matrix of expressions.
fn cholesky(size: usize, entry: impl Fn(usize, usize) -> Expr) -> Vec<Vec<Expr>> {
    let mut rows: Vec<Vec<Expr>> = Vec::new();
    for i in 0..size {
        let mut row = solve(&rows, |j| entry(i, j));
        row.push((entry(i, i) - dot(&row, &row)).sqrt());
        rows.push(row);
    }
    rows
}

/// Forward substitution.
fn solve(lower: &[Vec<Expr>], right: impl Fn(usize) -> Expr) -> Vec<Expr> {
    let mut solution = Vec::new();
    for (i, row) in lower.iter().enumerate() {
        let rest = right(i) - dot(row, &solution);
        solution.push(if rest.as_scalar() == Some(0.0) { rest } else { rest / &row[i] });
    }
    solution
}
