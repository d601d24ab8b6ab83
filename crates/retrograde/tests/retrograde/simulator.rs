//! Problems written in plain Rust, with no expression graph.

use std::sync::Arc;

use retrograde::core_types::{ControlSpec, Distribution, Family, Horizon, LimitSpec, Objective, Source};
use retrograde::core_types::{Spec, StateKind, StateSpec, Transition};
use retrograde::{Block, Problem, Settings, Silent, solve};

use crate::common::assert_solved;

/// Steers a random walk to zero, paying for the square of each push and of the final distance.
struct Steering(Spec);

impl Problem for Steering {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn transition(&self, _: usize, x: &Block, push: &Block, shock: &Block) -> Transition {
        Transition {
            next: (&x.view() + &push.view() + shock.view()).view().into(),
            payoff: push.view().pow2().view().into(),
            discount: Block::filled(1, x.lanes(), 1.0),
        }
    }

    fn terminal(&self, x: &Block) -> Block {
        x.view().pow2().view().into()
    }
}

#[test]
fn a_continuous_one_gets_its_value_and_its_policy() {
    let steering = Steering(Spec {
        states: vec![StateSpec::new("x", 3.0)],
        controls: vec![ControlSpec::between("push", f64::NEG_INFINITY, f64::INFINITY)],
        sources: vec![Source::Fixed(Distribution::STANDARD_NORMAL)],
        ..Spec::new(Objective::Minimize, Horizon::Steps(4))
    });
    let answer = solve(Arc::new(steering), &Settings::default(), &Silent).unwrap().answer;
    // With k steps left, the value is x^2/(k + 1) plus the k-th harmonic number, and the best push is -x/(k + 1).
    assert_solved(&answer, 9.0 / 5.0 + 25.0 / 12.0);
    let at_two = Block::filled(1, 1, 2.0);
    assert!((answer.policy.decide(1, &at_two).row(0)[0] + 0.5).abs() < 0.01);
    assert!((answer.value_function.unwrap().value(1, &at_two).row(0)[0] - (1.0 + 11.0 / 6.0)).abs() < 0.01);
}

/// Fires some of its arrows each round. A round earns 1 if any of them hits.
struct Archer(Spec);

const HIT: f64 = 0.4;

impl Problem for Archer {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn transition(&self, _: usize, arrows: &Block, fired: &Block, hits: &Block) -> Transition {
        Transition {
            next: (&arrows.view() - &fired.view()).view().into(),
            payoff: hits.view().clamp(0.0, 1.0).view().into(),
            discount: Block::filled(1, arrows.lanes(), 1.0),
        }
    }

    fn law_arguments(&self, _: usize, _: &Block, fired: &Block) -> Block {
        Block::stacked(&[fired, &Block::filled(1, fired.lanes(), HIT)])
    }

    fn limits(&self, _: usize, arrows: &Block, fired: &Block) -> Block {
        (&fired.view() - &arrows.view()).view().into()
    }
}

#[test]
fn a_whole_numbered_one_keeps_its_limits() {
    let archer = Archer(Spec {
        states: vec![StateSpec { kind: StateKind::Integer, ..StateSpec::new("arrows", 7.0) }],
        controls: vec![ControlSpec { integer: true, ..ControlSpec::between("fired", 0.0, 7.0) }],
        sources: vec![Source::Varying(Family::Binomial)],
        limits: vec![LimitSpec::new("fired <= arrows", vec![0], 7.0)],
        ..Spec::new(Objective::Maximize, Horizon::Steps(3))
    });
    let answer = solve(Arc::new(archer), &Settings::default(), &Silent).unwrap().answer;
    // Each further arrow adds less to a round, so it is best to spread them evenly.
    assert_solved(&answer, [3, 2, 2].map(|fired| 1.0 - (1.0 - HIT).powi(fired)).iter().sum());
}
