//! Stationary models, from the file to the answer.

use std::path::Path;
use std::sync::Arc;

use retrograde::core_types::{Search, Stages, Watch};
use retrograde::evaluation::{Evaluator, exact_value};
use retrograde::expr::{Expr, Shape};
use retrograde::model_file::BuiltIn;
use retrograde::tabular::{Greedy, Lookahead};
use retrograde::td_learning::{FluidValue, Linear, Terms};
use retrograde::{Block, ModelFile, Settings, Silent, Tolerance, solve};

use crate::common::{answer, assert_solved, problem, settings};

/// By relative value iteration on dense matrices.
const SPEED_SCALING: f64 = 1.935634651554;

fn built_in(name: &str) -> &'static str {
    BuiltIn::named(name).unwrap().text
}

#[test]
fn exact_methods_bracket_the_optimum() {
    for options in ["", "method=value-iteration", "method=value-iteration start=fluid"] {
        let asked = Settings { tolerance: Tolerance::Relative(1e-7), ..settings(options) };
        let answer = solve(problem(built_in("speed-scaling")), &asked, &Silent).unwrap().answer;
        assert!(answer.is_accurate() && (answer.value - SPEED_SCALING).abs() <= answer.value_error, "{answer:?}");
        assert!(answer.bound.unwrap().value < SPEED_SCALING + 1e-10 && answer.policy_stderr == 0.0);
        assert!((answer.policy_value - SPEED_SCALING).abs() < 1e-9);
    }
}

#[test]
fn a_given_policy_is_valued_exactly_and_by_simulation() {
    let (problem, watch) = (problem(built_in("speed-scaling")), Watch::default());
    let queue = [Expr::variable("queue", Shape::Scalar)];
    let basis = Arc::new(Terms::new(&[(&queue[0] / 12.0).pow(1.5) / 3.0], &queue, &[]).unwrap());
    let later = Arc::new(Linear { basis, coefficients: vec![1.0].into(), offset: 0.0 });
    let (stages, search) =
        (Stages::new(problem.clone()).unwrap(), Search { scales: vec![24.0], scan: 9, precision: 0.0 });
    let lookahead = Lookahead::new(Arc::new(stages), search, |law, _| law.atoms(1e-14).unwrap(), 0).unwrap();
    let myopic = Greedy { lookahead, later };
    assert!((exact_value(&problem, &myopic, None, 100, &watch).unwrap() - 1.992051).abs() < 1e-6);

    for discount in ["", "discount = 0.9\n"] {
        let problem = crate::common::problem(&format!("{discount}{}", built_in("speed-scaling")));
        let answer = solve(problem.clone(), &Settings::default(), &Silent).unwrap().answer;
        let estimate = Evaluator::new(problem.as_ref(), answer.policy.as_ref(), None, 0).run_to(1000, &watch).unwrap();
        assert!((estimate.mean - answer.policy_value).abs() < 4.0 * estimate.stderr, "{estimate:?} and {answer:?}");
    }
}

#[test]
fn the_fluid_bounds_hold_and_td_improves_on_its_policy() {
    let fluid = FluidValue::solve(&problem(built_in("speed-scaling")), None, 0, &Watch::default()).unwrap();
    // The queue rests at one unit of work, served at speed one.
    assert!((fluid.steady_state.unwrap() - 1.5).abs() < 1e-3);
    let [lo, hi] = fluid.bounds(100, &Watch::default()).unwrap();
    assert!(lo < SPEED_SCALING && SPEED_SCALING < hi);
    let learned = answer(built_in("speed-scaling"), "method=td-policy-iteration rounds=2");
    assert!(learned.policy_value < 1.0005 * SPEED_SCALING, "{learned:?}");
    assert!((learned.value - SPEED_SCALING).abs() <= learned.value_error);
}

#[test]
fn td_takes_a_basis() {
    let model = r#"
        kind = "stationary"
        objective = "minimize"
        discount = 0.9
        noise.shock.law = "normal(0, 1)"
        state.x = { initial = 1, next = "x + u + shock" }
        control.u = {}
        payoff.running = "x^2 + u^2"
    "#;
    let p = (0..100).fold(0.0, |p: f64, _| 1.0 + 0.9 * p / (1.0 + 0.9 * p));
    let learned = answer(model, "method=td-policy-iteration basis=x^2 rounds=1");
    assert!((learned.value - 10.0 * p).abs() <= learned.value_error, "{learned:?}");
    let control = learned.policy.decide(0, &Block::repeated(&[1.0], 1)).row(0)[0];
    assert!((control / (1.0 - p) - 1.0).abs() < 0.02, "{control}");
    let refusal = solve(problem(model), &settings("method=td-policy-iteration basis=y^2"), &Silent).unwrap_err();
    assert!(refusal.to_string().contains("`y`"), "{refusal}");
}

#[test]
fn an_unbounded_backlog_has_the_cost_of_its_best_reorder_levels() {
    let model = r#"
        kind = "stationary"
        objective = "minimize"
        noise.demand.law = "poisson(10)"
        state.stock = { initial = 0, next = "stock + order - demand" }
        control.order = { range = [0, 100], integer = true }
        payoff.running = "64*(order > 0) + max(stock + order - demand, 0) + 9*max(demand - stock - order, 0)"
    "#;
    let bounded = model.replace(r#""stock + order - demand" }"#, r#""clamp(stock + order - demand, -99, 199)" }"#);
    let listed = answer(&bounded, "");
    assert!(listed.bound.is_some());
    assert_solved(&answer(model, ""), listed.policy_value);
}

#[test]
fn a_wealth_that_may_grow_or_shrink_without_end_is_covered() {
    let model = r#"
        kind = "stationary"
        objective = "maximize"
        discount = 0.95
        noise.growth.law = "lognormal(0.04, 0.15)"
        state.wealth = { initial = 1e5, next = "(wealth - spent)*growth" }
        control.spent.range = [0, "wealth"]
        payoff.running = "-1/spent"
    "#;
    let share = 1.0 - (0.95 * (0.5 * 0.15f64.powi(2) - 0.04).exp()).sqrt();
    assert_solved(&answer(model, ""), -1.0 / (1e5 * share * share));
}

#[test]
fn savings_match_the_endogenous_grid_method() {
    assert_solved(&answer(built_in("savings"), ""), -18.75777);
}

#[test]
fn a_finite_horizon_is_solved_exactly() {
    let model = r#"
        kind = "stopping"
        steps = 3
        noise.throw.law = "discrete(arange(6) + 1, [1, 1, 1, 1, 1, 1])"
        state.face = { initial = 0, next = "throw" }
        payoff.stop = "face"
    "#;
    let answer = answer(model, "method=value-iteration");
    assert!((answer.value - 14.0 / 3.0).abs() < 1e-12 && answer.paths == 0, "{answer:?}");
}

#[test]
fn the_threads_do_not_change_the_answer() {
    let model = built_in("queue-network").replace("buffer = 99", "buffer = 24");
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| answer(&model, "").value)
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn what_needs_a_horizon_is_refused_where_it_stands() {
    let model = built_in("speed-scaling");
    for (wrong, underlined, says) in [
        (format!("steps = 5\n{model}"), "5", "no `steps`"),
        (format!("discount = 1.5\n{model}"), "1.5", "above 1"),
        (format!("{model}terminal = 7"), "7", "no `terminal`"),
        (model.replace("min(queue - service + arrivals, buffer)", "n"), "\"n\"", "may not use time"),
    ] {
        let error =
            ModelFile::parse(&wrong, "model.toml", Path::new(""), &[]).and_then(|file| file.compile()).unwrap_err();
        assert!(error.underlined() == Some(underlined) && error.message().contains(says), "{error}");
    }
}
