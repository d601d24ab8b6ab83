//! Models whose states are found by search.

use std::sync::Arc;

use retrograde_core_types::{Control, Law, Model, Noise, Objective, State, Watch};
use retrograde_tabular::{Bellman, Method, Table};

use crate::{METHODS, assert_close, solve, variables};

/// A queue that gains a job with chance 0.3 and otherwise loses one.
pub fn walk(next: impl Fn(retrograde_expr::Expr) -> retrograde_expr::Expr) -> Model {
    let [queue, arrival] = variables(["queue", "arrival"]);
    Model {
        noises: vec![Noise::new(&arrival, Law::Bernoulli { p: 0.3.into() })],
        states: vec![State::new(&queue, 0.0, next((&queue + 2.0 * &arrival - 1.0).max(0.0)))],
        running: queue,
        ..Model::stationary(Objective::Minimize)
    }
}

#[test]
fn a_long_queue_has_its_geometric_mean() {
    for method in METHODS {
        assert_close(solve(walk(|next| next.min(500.0)).compile().unwrap(), method, 99).unwrap().value, 0.75, 1e-7);
    }
}

#[test]
fn a_cycle_has_its_average() {
    let [phase] = variables(["phase"]);
    let next = phase.less(11.0).select(&phase + 1.0, 0.0);
    let model =
        Model { states: vec![State::new(&phase, 0.0, next)], running: phase, ..Model::stationary(Objective::Maximize) };
    for method in METHODS {
        assert_close(solve(model.compile().unwrap(), method, 99).unwrap().value, 5.5, 1e-10);
    }
}

#[test]
fn states_that_differ_by_rounding_are_one() {
    let [level, flow] = variables(["level", "flow"]);
    let model = Model {
        states: vec![State::new(&level, 0.0, &level + &flow).within(0.0, 3.0)],
        controls: vec![Control::among(&flow, &[-0.7, 0.1, 0.3])],
        ..Model::stationary(Objective::Maximize)
    };
    assert_eq!(Table::explore(Arc::new(model.compile().unwrap()), 10, &Watch::default()).unwrap().size(), 31);
}

#[test]
fn choices_share_their_post_decision_points() {
    let [stock, order, demand] = variables(["stock", "order", "demand"]);
    let model = Model {
        noises: vec![Noise::new(&demand, Law::Poisson { mean: 20.0.into() })],
        states: vec![State::new(&stock, 0.0, (&stock + &order - &demand).max(0.0))],
        controls: vec![Control::between(&order, 0.0, 100.0 - &stock).whole()],
        running: (&stock + &order - &demand).abs(),
        ..Model::stationary(Objective::Minimize)
    };
    let table = Table::explore(Arc::new(model.compile().unwrap()), 10, &Watch::default()).unwrap();
    assert!(table.entries() < 101 * 102);
    // Ordering up to the median leaves the mean absolute deviation, which is twice the mean times its own chance.
    let truth = 40.0 * (1..=20).map(|k| 20.0 / f64::from(k)).product::<f64>() * (-20f64).exp();
    assert_close(solve(model.compile().unwrap(), Method::PolicyIteration, 99).unwrap().value, truth, 1e-10);
}
