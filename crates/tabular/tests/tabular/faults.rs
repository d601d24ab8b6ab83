//! Dead ends, and models that are wrong.

use std::sync::Arc;

use retrograde_core_types::{Control, Model, Objective, SolveError, State, Watch};
use retrograde_tabular::Table;

use crate::models::walk;
use crate::{METHODS, assert_close, solve, variables};

/// Speeding up pays, but a speed of 3 can only be left for 4, where nothing is allowed.
fn runaway(least_push: f64) -> Model {
    let [speed, push] = variables(["speed", "push"]);
    Model {
        states: vec![State::new(&speed, 0.0, &speed + &push)],
        controls: vec![Control::between(&push, speed.less(3.0).select(least_push, 1.0), 1.0).whole()],
        constraints: vec![speed.less(4.0).into()],
        running: speed,
        ..Model::stationary(Objective::Maximize)
    }
}

#[test]
fn a_dead_end_is_avoided_or_named() {
    for method in METHODS {
        assert_close(solve(runaway(0.0).compile().unwrap(), method, 99).unwrap().value, 2.0, 1e-9);
        let message = solve(runaway(1.0).compile().unwrap(), method, 99).err().unwrap().to_string();
        assert!(message.contains("`speed < 4`") && message.contains("speed = 4"), "{message}");
    }
}

#[test]
fn noise_that_leaves_the_range_is_named() {
    let mut model = walk(|next| next);
    model.states[0].range = Some([0.0.into(), 5.0.into()]);
    let message = solve(model.compile().unwrap(), METHODS[1], 9).err().unwrap().to_string();
    assert!(message.contains("can move to 6") && message.contains("clamp"), "{message}");
}

#[test]
fn endless_states_are_refused() {
    let problem = Arc::new(walk(|next| next).compile().unwrap());
    assert!(matches!(Table::explore(problem, 1000, &Watch::default()), Err(SolveError::Unsuited(_))));
}

#[test]
fn a_stationary_model_cannot_use_time() {
    let model = Model { running: Model::step(), ..walk(|next| next) };
    assert!(model.compile().unwrap_err().message.contains("may not use time"));
}
