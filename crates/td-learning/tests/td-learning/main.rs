//! The learners against closed forms.

mod fluid;
mod q;
mod td;

use retrograde_core_types::{Block, ValueFunction};
use retrograde_expr::{Expr, Shape};

fn variables<const N: usize>(names: [&str; N]) -> [Expr; N] {
    names.map(|name| Expr::variable(name, Shape::Scalar))
}

fn value_at(function: &dyn ValueFunction, state: f64) -> f64 {
    function.value(0, &Block::repeated(&[state], 1)).row(0)[0]
}

#[track_caller]
fn assert_close(found: f64, truth: f64, share: f64) {
    assert!((found - truth).abs() <= share * truth.abs(), "{found} is not {truth}");
}
