//! Dual bounds hold whatever the value function, and are tight with a good one.

use std::sync::Arc;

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
fn bound(problem: &Arc<dyn Problem>, guess: &Guess) -> (f64, f64) {
    let (idle, watch) = (Steady(0.0), Watch::default());
    let earned = Evaluator::new(problem.as_ref(), &idle, None, 1).run_to(20_000, &watch).unwrap();
    let gap = Dual::new(problem, &idle, guess, 1).gap(1.0, &watch).unwrap().unwrap();
    (earned.mean + gap.mean, earned.stderr.hypot(gap.stderr))
}

#[test]
fn a_poor_value_function_gives_a_valid_bound() {
    for problem in [built_in("vanilla-option", "steps=6"), built_in("gas-storage", "a_in=0.25 steps=6")] {
        let truth = solved(problem.clone(), "method=qknn bound=false", 0.001).value;
        for guess in &POOR {
            let (bound, stderr) = bound(&problem, guess);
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
        let (bound, stderr) = bound(&common::problem(model), &POOR[0]);
        assert!((bound - truth).abs() < 4.0 * stderr && stderr < 0.02 * truth, "{bound} ± {stderr}");
    }
    // With the true value function, foresight is worth nothing.
    assert!(bound(&common::problem(bets), &Guess(|wealth| wealth)).0.abs() < 1e-9);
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

/// Sells a stock of one at a rate of at most 0.7, at two uniform prices.
const SELLER: &str = "
    kind = 'control'
    objective = 'maximize'
    steps = 3
    noise.draw.law = 'uniform(0, 1)'
    state.price = { initial = 0, next = 'draw' }
    state.stock = { initial = 1, range = [0, 1], next = 'stock - sale' }
    control.sale.range = [0, 0.7]
    payoff.running = 'sale*price'
";

#[test]
fn a_continuous_stock_has_a_bound() {
    // With foresight, 0.7 goes at the higher price and 0.3 at the lower. Without, the first price is held against 1/2.
    let (foresight, truth) = (0.7 * 2.0 / 3.0 + 0.3 / 3.0, 0.3 + 0.4 * 5.0 / 8.0);
    let uncharged = bound(&common::problem(SELLER), &POOR[0]);
    assert!((uncharged.0 - foresight).abs() < 4.0 * uncharged.1 && uncharged.1 < 0.02, "{uncharged:?}");
    for guess in &POOR[1..] {
        let (bound, stderr) = bound(&common::problem(SELLER), guess);
        assert!(bound > truth - 3.0 * stderr, "{bound} ± {stderr}");
    }
    let answer = solved(common::problem(SELLER), "method=qknn bound=true", 0.002);
    assert_bracketed(&answer, truth);
    assert!(answer.bound.unwrap().value < 1.01 * truth, "{:?}", answer.bound);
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
