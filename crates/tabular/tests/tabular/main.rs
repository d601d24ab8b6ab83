//! Tables and grids against dense linear algebra, brute force and closed forms.

mod faults;
mod grids;
mod models;
mod plain;

use std::sync::Arc;

use retrograde_core_types::{Fit, Problem, SolveError, Solver, Watch};
use retrograde_expr::{Expr, Shape};
use retrograde_tabular::{Method, Tabular};

const METHODS: [Method; 2] = [Method::ValueIteration, Method::PolicyIteration];

fn variables<const N: usize>(names: [&str; N]) -> [Expr; N] {
    names.map(|name| Expr::variable(name, Shape::Scalar))
}

/// The last fit of at most this many `levels`.
fn solve(problem: impl Problem + 'static, method: Method, levels: usize) -> Result<Fit, SolveError> {
    let watch = Watch::default();
    let mut refinement = Tabular::new(method).start(Arc::new(problem), 0, &watch)?;
    let fits = std::iter::from_fn(|| refinement.refine(&watch).transpose()).take(levels);
    Ok(fits.collect::<Result<Vec<_>, _>>()?.pop().unwrap())
}

#[track_caller]
fn assert_close(found: f64, truth: f64, share: f64) {
    assert!((found - truth).abs() <= share * truth.abs().max(1e-3), "{found} is not {truth}");
}
