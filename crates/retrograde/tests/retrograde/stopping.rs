//! Regression on stopping problems, with the faults that other libraries are known for.

use std::sync::Arc;

use retrograde::numerics::Distribution;
use retrograde::{Answer, ModelFile, Problem, Settings, Silent, SolveError, Tolerance, solve};

use crate::common::{self, assert_solved, settings};

const BOTH: [&str; 2] = ["method=regress-now", "method=regress-later"];

/// A built-in model with changes such as `"d=2 steps=5"`.
pub fn built_in(name: &str, changes: &str) -> Arc<dyn Problem> {
    let overrides: Vec<_> = changes.split_whitespace().map(|change| change.parse().unwrap()).collect();
    Arc::new(ModelFile::open(name, &overrides).unwrap().compile().unwrap())
}

#[track_caller]
pub fn solved(problem: Arc<dyn Problem>, options: &str, tolerance: f64) -> Answer {
    let settings = Settings { tolerance: Tolerance::Relative(tolerance), ..settings(options) };
    solve(problem, &settings, &Silent).unwrap_or_else(|error| panic!("{error} with `{options}`")).answer
}

#[track_caller]
pub fn assert_bracketed(answer: &Answer, truth: f64) {
    let bound = answer.bound.expect("a bound");
    let sign = (bound.value - answer.policy_value).signum();
    assert!(sign * (truth - bound.value) <= 4.0 * bound.stderr + 1e-9, "{bound:?} is on the wrong side of {truth}");
    assert!(sign * (answer.policy_value - truth) <= 4.0 * answer.policy_stderr + 1e-9, "{answer:?} beats {truth}");
}

#[test]
fn a_max_call_is_bracketed_and_regression_is_chosen_for_it() {
    let solution = solve(built_in("max-call", ""), &Settings::default(), &Silent).unwrap();
    assert_eq!(solution.method, "regress-now");
    assert_solved(&solution.answer, 26.155);
    assert!((solution.answer.bound.unwrap().value / 26.155 - 1.0).abs() < 0.005);
}

#[test]
fn a_put_on_forty_stocks_is_worth_the_put_on_their_product() {
    let answer = solved(built_in("geometric-put", "d=40 steps=10"), "", 0.005);
    assert_solved(&answer, 0.155112323);
    assert_bracketed(&answer, 0.155112323);
}

#[test]
fn every_basis_and_iteration_values_a_max_call() {
    for options in [
        "iteration=value",
        "basis=polynomial",
        "basis=local",
        "functions=[max(price),max(price)^2,prod(price),sum(price)]",
    ] {
        let answer = solved(built_in("max-call", "d=2"), &format!("method=regress-now paths=20000 {options}"), 0.01);
        assert_bracketed(&answer, 13.9018);
        assert!((answer.policy_value / 13.9018 - 1.0).abs() < 0.015, "{options}: {answer:?}");
    }
}

#[test]
fn no_path_in_the_money_is_worth_nothing() {
    for method in BOTH {
        let answer =
            solved(built_in("vanilla-option", "spot=322 strike=100 steps=10"), &format!("{method} paths=1024"), 0.002);
        assert!(answer.value.abs() < 1e-6 && answer.value_error < 1e-4, "{answer:?}");
    }
}

#[test]
fn a_call_is_exercised_early_at_a_negative_rate() {
    let call = "side=1 spot=100 strike=80 rate=-0.05 volatility=0.03 horizon=3 steps=10";
    BOTH.iter().for_each(|method| {
        assert!((solved(built_in("vanilla-option", call), method, 0.002).policy_value - 20.0).abs() < 1e-9)
    });
}

#[test]
fn an_american_put_is_never_below_the_european() {
    // At a negative rate early exercise gains nothing, so any exercise that noise brings about is a loss.
    let normal = |x| Distribution::STANDARD_NORMAL.cdf(x);
    let european = 40.0 * 0.02f64.exp() * normal(0.2) - 40.0 * normal(0.0);
    for method in BOTH {
        let answer = solved(built_in("vanilla-option", "rate=-0.02 spot=40 steps=10"), method, 0.002);
        assert_solved(&answer, european);
        assert!(answer.policy_value > european - 3.0 * answer.policy_stderr, "{answer:?}");
    }
}

#[test]
fn zero_volatility_gives_the_sure_value() {
    // The put is best taken at once, and the call at the end.
    for (changes, truth) in [("side=-1", 4.0), ("side=1 spot=44", 44.0 - 40.0 * (-0.06f64).exp())] {
        for method in BOTH {
            let answer = solved(built_in("vanilla-option", &format!("volatility=0 steps=10 {changes}")), method, 0.002);
            assert!(answer.is_accurate() && (answer.value - truth).abs() < 1e-9, "{method}: {answer:?}");
        }
    }
}

#[test]
fn a_live_option_is_never_stopped_for_nothing() {
    // A line through a put's values is negative far out of the money.
    for method in BOTH {
        let options = format!("{method} functions=price paths=1024 bound=false");
        let policy = solved(built_in("vanilla-option", "steps=10"), &options, 0.05).policy;
        for (step, price) in (0..10).flat_map(|step| [40.0, 45.0, 60.0, 400.0].map(|price| (step, price))) {
            assert_eq!(policy.decide(step, &retrograde::Block::repeated(&[price], 1)).lane(0), [0.0], "{step} {price}");
        }
    }
}

#[test]
fn costs_lock_outs_and_skewed_noise_agree_with_grids() {
    let model = r#"
        kind = "stopping"
        objective = "minimize"
        steps = 8
        discount = "exp(-0.02*offer)"
        noise.jump = { law = "exponential(2)" }
        state.offer = { initial = 3, next = "0.7*offer + jump" }
        payoff = { stop = "offer", running = "0.05 + 0.1*jump", allowed = "n >= 2 and offer < 2.5", terminal = 4 }
    "#;
    let by_grid = common::answer(model, "method=qknn");
    let answer = common::answer(model, "method=regress-now");
    assert_solved(&answer, by_grid.value);
    assert!(answer.bound.unwrap().value <= answer.policy_value);
}

#[test]
fn a_knock_out_with_a_rebate_agrees_with_grids() {
    let model = r#"
        kind = "stopping"
        steps = 6
        discount = 0.97
        noise.shock = { law = "normal(0, 1)" }
        state.x = { initial = 0, next = "x + shock" }
        payoff = { stop = "max(x, 0)", until = "x > 2.5", exit = 0.5 }
    "#;
    let truth = solved(common::problem(model), "method=qknn", 0.001).value;
    assert_solved(&solved(common::problem(model), "method=regress-now", 0.005), truth);
}

#[test]
fn neither_threads_nor_memory_change_the_answer() {
    let run = |threads, memory| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let options = format!("method=regress-now paths=9000 memory={memory}");
        let answer = pool.install(|| solved(built_in("max-call", "d=4"), &options, 0.02));
        (answer.levels, answer.value, answer.bound)
    };
    let first = run(1, 100);
    assert!([run(3, 100), run(2, 1), run(2, 0)].iter().all(|other| *other == first));
}

#[test]
fn bad_options_are_refused_by_name() {
    for (options, words) in [
        ("paths=3", "`paths` must be from 64"),
        ("degree=2.5", "whole number"),
        ("basis=fourier", "spline, polynomial or local"),
        ("functions=prise", "it may use n, price"),
        ("bound=maybe", "true or false"),
    ] {
        let failure =
            solve(built_in("max-call", ""), &settings(&format!("method=regress-now {options}")), &Silent).unwrap_err();
        assert!(matches!(&failure, SolveError::Settings(message) if message.contains(words)), "{failure}");
    }
}

#[test]
fn an_undefined_payoff_is_traced_to_its_key() {
    let model = r#"
        kind = "stopping"
        steps = 5
        noise.shock = { law = "normal(0, 1)" }
        state.x = { initial = 1, next = "x + shock" }
        payoff = { stop = "sqrt(x)" }
    "#;
    let failure = solve(common::problem(model), &settings("method=regress-now"), &Silent).unwrap_err();
    assert!(
        matches!(&failure, SolveError::Problem(fault) if fault.place.as_ref().unwrap().0 == "payoff.stop"),
        "{failure}"
    );
}
