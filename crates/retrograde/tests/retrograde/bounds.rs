//! Dual bounds hold whatever the value function, and are tight with a good one.

use retrograde::evaluation::{Dual, Evaluator};
use retrograde::{Block, Policy, Problem, ValueFunction, core_types::Watch};

use crate::common;
use crate::stopping::{assert_bracketed, built_in, solved};

/// Always the same control.
struct Steady(f64);

impl Policy for Steady {
    fn decide(&self, _: usize, states: &Block) -> Block {
        Block::filled(1, states.lanes(), self.0)
    }
}

/// A formula of the first state.
struct Guess(fn(f64) -> f64);

impl ValueFunction for Guess {
    fn value(&self, _: usize, states: &Block) -> Block {
        states.part(0..1).view().mapv(self.0).view().into()
    }
}

const POOR: [Guess; 3] =
    [Guess(|_| 0.0), Guess(|x| 3.0 * (5.0 * x).sin()), Guess(|x| if x.fract() > 0.9 { f64::NAN } else { -x })];

/// The bound from an idle policy and a value function, and its standard error.
fn bound(problem: &dyn Problem, guess: &Guess) -> (f64, f64) {
    let (idle, watch) = (Steady(0.0), Watch::default());
    let earned = Evaluator::new(problem, &idle, None, 1).run_to(20_000, &watch).unwrap();
    let gap = Dual::new(problem, &idle, guess, 1).gap(1.0, &watch).unwrap().unwrap();
    (earned.mean + gap.mean, earned.stderr.hypot(gap.stderr))
}

#[test]
fn a_poor_value_function_gives_a_valid_bound() {
    for problem in [built_in("vanilla-option", "steps=6"), built_in("gas-storage", "a_in=0.25 steps=6")] {
        let truth = solved(problem.clone(), "method=qknn bound=false", 0.001).value;
        for guess in &POOR {
            let (bound, stderr) = bound(problem.as_ref(), guess);
            assert!(
                bound > truth - 3.0 * stderr && stderr < 0.2 * bound.abs().max(1.0),
                "{bound} ± {stderr} for {truth}"
            );
        }
    }
}

#[test]
fn with_no_charge_the_bound_is_the_value_of_foresight() {
    // The best of five uniform offers has mean 5/6.
    let offers = r#"
        kind = "stopping"
        steps = 5
        noise.draw = { law = "uniform(0, 1)" }
        state.offer = { initial = 0, next = "draw" }
        payoff = { stop = "offer" }
    "#;
    // Knowing each toss, one wins every bet.
    let bets = r#"
        kind = "control"
        objective = "maximize"
        steps = 4
        noise.toss = { law = "bernoulli(0.5)" }
        state.wealth = { initial = 0, next = "wealth + bet*(2*toss - 1)" }
        control.bet = { range = [-1, 2], integer = true }
        payoff = { terminal = "wealth" }
    "#;
    for (model, truth) in [(offers, 5.0 / 6.0), (bets, 6.0)] {
        let (bound, stderr) = bound(common::problem(model).as_ref(), &POOR[0]);
        assert!((bound - truth).abs() < 4.0 * stderr && stderr < 0.02 * truth, "{bound} ± {stderr}");
    }
    // With the true value function, foresight is worth nothing.
    assert!(bound(common::problem(bets).as_ref(), &Guess(|wealth| wealth)).0.abs() < 1e-9);
}

#[test]
fn grids_get_a_tight_bound_too() {
    let put = solved(built_in("vanilla-option", ""), "method=qknn", 0.002);
    let storage = solved(built_in("gas-storage", "a_in=0.25 steps=10"), "method=qknn bound=true", 0.002);
    assert_bracketed(&put, 4.4778111);
    assert!(put.bound.unwrap().value - put.policy_value < 0.002 * put.value);
    assert!(storage.bound.unwrap().value - storage.policy_value < 0.01);
    assert!(solved(built_in("vanilla-option", ""), "method=qknn bound=false", 0.002).bound.is_none());
}

#[test]
fn mirrored_draws_add_no_bias() {
    let problem = built_in("max-call", "d=8 steps=3");
    let earned =
        |guess| Evaluator::new(problem.as_ref(), &Steady(0.0), guess, 2).run_to(40_000, &Watch::default()).unwrap();
    let plain = earned(None);
    for guess in [&Guess(|x| 0.01 * x * x), &POOR[2]] {
        let corrected = earned(Some(guess));
        assert!(corrected.mean != plain.mean && (corrected.mean - plain.mean).abs() < 4.0 * corrected.stderr);
    }
}
