//! Qknn's options: its fast paths, its projections and its two kinds of grid.

use retrograde::{Ending, Settings, Silent, SolveError, assess, solve};

use crate::common::{answer, problem, settings};

/// A stock on a lattice beside a price that no control moves.
const STORE: &str = "
    kind = 'control'
    objective = 'maximize'
    steps = 5
    noise.w.law = 'normal(0, 0.5)'
    state.price = { initial = 5, next = '2 + 0.6*price + w' }
    state.stock = { initial = 1, range = [0, 3], next = 'stock + flow' }
    control.flow.values = [-1, 0, 1]
    payoff = { running = '-flow*price', terminal = '4.5*stock' }
";

/// Noise in the payoff and in the controlled state, with a law that the state picks.
const SHOP: &str = "
    kind = 'control'
    objective = 'minimize'
    steps = 4
    noise.demand.law = 'poisson(1 + 2*busy)'
    noise.turn.law = 'bernoulli(0.3)'
    state.busy = { initial = 0, values = [0, 1], next = 'if(turn, 1 - busy, busy)' }
    state.stock = { initial = 0, range = [0, 6], integer = true, next = 'max(stock + order - demand, 0)' }
    control.order = { range = [0, '6 - stock'], integer = true }
    payoff.running = '2*(order > 0) + 0.5*stock + 4*max(demand - stock - order, 0)'
";

/// A control that scales the noise, and a discount that the state sets.
const GAMBLE: &str = "
    kind = 'control'
    objective = 'maximize'
    steps = 3
    discount = '1/(1 + 0.05*x^2)'
    noise.w.law = 'uniform(-1, 1.4)'
    state.x = { initial = 1, next = 'x + stake*w' }
    control.stake.range = [0, 1]
    payoff.terminal = '2 - exp(-x)'
";

const PUT: &str = "
    kind = 'stopping'
    steps = 4
    discount = 0.98
    noise.w.law = 'normal(0, 0.1)'
    state.price = { initial = 36, next = 'price*exp(w)' }
    payoff = { stop = 'max(40 - price, 0)', allowed = 'n != 1' }
";

/// Steers `x` after a wandering `target`. Its controls are far inside their range, so Riccati's recursion solves it.
const TRACKER: &str = "
    kind = 'control'
    objective = 'minimize'
    steps = 3
    noise.w.law = 'normal(0, 0.5)'
    state.target = { initial = 0, next = 'target + w' }
    state.x = { initial = 1, next = 'x + push' }
    control.push.range = [-3, 3]
    payoff = { running = '(x - target)^2 + push^2', terminal = '(x - target)^2' }
";

fn tracker_value() -> f64 {
    let (curvature, constant) =
        (0..3).fold((1.0, 0.0), |(later, constant), _| (1.0 + later / (1.0 + later), constant + 0.25 * later));
    curvature + constant
}

/// The relative errors of the solver's own value and of its policy, on a grid of fixed size.
fn tracker_errors(options: &str) -> [f64; 2] {
    let answer = answer(TRACKER, &format!("method=qknn {options}"));
    assert_eq!(answer.ending, Ending::Fixed);
    assert!(answer.policy_value >= tracker_value() - 4.0 * answer.policy_stderr - 1e-9, "{options}: {answer:?}");
    [*answer.levels.last().unwrap(), answer.policy_value].map(|value| (value / tracker_value() - 1.0).abs())
}

#[test]
fn fast_paths_change_no_answer() {
    for model in [STORE, SHOP, GAMBLE, PUT, TRACKER] {
        let [fast, plain] = ["true", "false"].map(|on| answer(model, &format!("method=qknn fast-paths={on}")));
        assert!(fast.is_accurate() && plain.is_accurate(), "{model}\n{fast:?}\n{plain:?}");
        assert!((fast.value - plain.value).abs() <= fast.tolerance, "{model}\n{fast:?}\n{plain:?}");
    }
}

#[test]
fn every_projection_converges_on_a_product_grid() {
    for (projection, within) in
        [("cubic", 1e-4), ("linear", 0.02), ("semi-linear", 0.05), ("nearest", 0.05), ("neighbours", 0.05)]
    {
        let [coarse, fine] = [10, 60].map(|points| tracker_errors(&format!("projection={projection} points={points}")));
        assert!(fine[0] < within && fine[1] < within, "{projection}: {fine:?}");
        assert!(fine[0] <= (0.5 * coarse[0]).max(1e-6), "{projection}: from {coarse:?} to {fine:?}");
    }
}

#[test]
fn both_projections_converge_on_a_scattered_grid() {
    for projection in ["nearest", "neighbours"] {
        let errors = |points| tracker_errors(&format!("grid=scattered projection={projection} points={points}"));
        let (coarse, fine) = (errors(60), errors(6000));
        assert!(fine[0] < 0.05 && fine[1] < 0.05, "{projection}: {fine:?}");
        assert!(fine[1] < 0.5 * coarse[1], "{projection}: from {coarse:?} to {fine:?}");
    }
}

#[test]
fn a_model_too_large_for_grids_is_refused_before_any_work() {
    let walk = |size, steps| {
        problem(&format!(
            "
            kind = 'stopping'
            steps = {steps}
            noise.w = {{ law = 'brownian', size = {size} }}
            state.x = {{ size = {size}, initial = 0, next = 'x + w' }}
            payoff.stop = 'max(x)'
            "
        ))
    };
    // With no time at all, any work would end in another error.
    let settings = Settings { time_limit: std::time::Duration::ZERO, ..settings("method=qknn") };
    for (problem, says) in [(walk(30, 5), "30 state components"), (walk(5, 1_000_000), "MB")] {
        assert!(assess(&problem, &settings).unwrap()[0].1.is_err());
        let Err(SolveError::Unsuited(reason)) = solve(problem, &settings, &Silent) else { panic!("not refused") };
        assert!(reason.contains("too large for grids") && reason.contains(says), "{reason}");
    }
}

#[test]
fn options_that_make_no_sense_are_refused() {
    for (options, says) in [
        ("grid=scattered projection=cubic", "`nearest` or `neighbours`"),
        ("projection=quartic", "not `quartic`"),
        ("points=2", "at least 4"),
        ("points=-1", "whole number"),
        ("neighbours=0", "from 1"),
        ("pionts=10", "did you mean `points`?"),
    ] {
        let refusal = solve(problem(PUT), &settings(&format!("method=qknn {options}")), &Silent).unwrap_err();
        assert!(matches!(&refusal, SolveError::Settings(message) if message.contains(says)), "{options}: {refusal}");
    }
}
