//! The neural methods, against closed forms and against grids.

use retrograde::core_types::Watch;
use retrograde::evaluation::refine;
use retrograde::expr::{Expr, Shape};
use retrograde::nn_solvers::{Form, Method, Neural};
use retrograde::{Answer, Settings, Silent, Tolerance, assess, solve};

use crate::common::{answer, assert_solved, problem, settings};

/// Its least cost is 1/4 for the start, and (1 + 1/2 + 1/3)/4 for the noise.
const STEERING: &str = r#"
kind = "control"
objective = "minimize"
steps = 3
noise.shock.law = "normal(0, 0.5)"
state.place = { initial = 1, next = "place + push + shock" }
control.push = {}
payoff = { running = "push^2", terminal = "place^2" }
"#;
const STEERING_COST: f64 = 0.25 + 11.0 / 24.0;

const PUT: &str = r#"
kind = "stopping"
steps = 5
discount = 0.98
noise.shock.law = "normal(0, 0.1)"
state.price = { initial = 1, next = "price*exp(0.015 + shock)" }
payoff = { stop = "max(1.05 - price, 0)", allowed = "n > 0" }
"#;

const STORE: &str = r#"
kind = "control"
objective = "maximize"
steps = 6
noise.shock.law = "normal(0, 0.5)"
state.price = { initial = 4, next = "2.5 + 0.5*price + shock" }
state.stock = { initial = 0.5, range = [0, 2], next = "stock + flow" }
control.flow.values = [-0.5, 0, 0.3]
payoff = { running = "-flow*price" }
"#;

fn solved(text: &str, options: &str, tolerance: f64) -> Answer {
    let settings = Settings { tolerance: Tolerance::Relative(tolerance), ..settings(options) };
    solve(problem(text), &settings, &Silent).unwrap_or_else(|error| panic!("{error} with {options}")).answer
}

/// The evaluator fails on any control that is not admissible, so this checks that too.
#[track_caller]
fn agrees_with_a_grid(text: &str, method: &str) {
    assert_solved(&solved(text, &format!("method={method}"), 0.01), answer(text, "method=qknn").value);
}

#[test]
fn continuous_methods_find_the_riccati_cost() {
    for method in ["nn-cont-pi", "hybrid-now", "hybrid-later-q", "direct-policy", "actor-critic"] {
        assert_solved(&solved(STEERING, &format!("method={method}"), 0.01), STEERING_COST);
    }
}

#[test]
fn classifiers_stop_and_store() {
    for method in ["classif-pi", "classif-hybrid", "hybrid-later-q"] {
        agrees_with_a_grid(PUT, method);
        agrees_with_a_grid(STORE, method);
    }
}

#[test]
fn a_union_with_a_constraint() {
    let generator = r#"
        kind = "control"
        objective = "minimize"
        steps = 4
        constraints = ["power + charge >= demand"]
        noise.fresh.law = "uniform(0, 1)"
        state.demand = { initial = 0.5, next = "fresh" }
        state.charge = { initial = 0.2, range = [0, 1], next = "min(charge + power - demand, 1)" }
        control.power = { values = [0], range = [0.3, 2] }
        payoff.running = "power^2 + 0.3*(power > 0)"
    "#;
    agrees_with_a_grid(generator, "classif-hybrid");
}

#[test]
fn a_range_that_moves_with_a_payoff_that_is_infinite_at_its_end() {
    let cake = r#"
        kind = "control"
        objective = "maximize"
        steps = 3
        state.cake = { initial = 4e6, next = "cake - bite" }
        control.bite.range = [0, "cake"]
        payoff = { running = "log(bite/1e5)", terminal = "log(cake/1e5)" }
    "#;
    assert_solved(&solved(cake, "method=hybrid-now", 0.002), 4.0 * 10.0_f64.ln());
}

#[test]
fn whole_numbers_and_a_count_whose_law_varies() {
    let shelf = r#"
        kind = "control"
        objective = "maximize"
        steps = 4
        noise.demand.law = "poisson(2 + n)"
        state.stock = { initial = 0, integer = true, range = [0, 12], next = "max(stock + order - demand, 0)" }
        control.order = { range = [0, MOST], integer = true }
        payoff.running = "5*min(stock + order, demand) - 2*order - 0.2*stock"
    "#;
    // Few whole numbers are options; a range that moves is an amount, rounded.
    for most in ["8", "\"12 - stock\""] {
        agrees_with_a_grid(&shelf.replace("MOST", most), "hybrid-now");
    }
}

#[test]
fn limits_that_tie_a_vector_together() {
    let budget = r#"
        kind = "control"
        objective = "maximize"
        steps = 4
        constraints = ["sum(effort) <= 1", "dot(tilt, tilt) <= 1"]
        noise.fresh = { law = "uniform(0, 1)", size = 3 }
        state.reward = { size = 3, initial = [0.1, 0.5, 0.9], next = "fresh" }
        control.effort = { size = 3, range = [0, 1] }
        control.tilt.size = 2
        payoff.running = "dot(reward, effort) + dot([3, 4], tilt)/5"
    "#;
    // All effort goes to the best reward, whose mean is 3/4, and the tilt earns 1.
    assert_solved(&solved(budget, "method=hybrid-now", 0.005), 0.9 + 3.0 * 0.75 + 4.0);
}

#[test]
fn a_payoff_that_jumps_is_smoothed_or_refused() {
    let prize = STEERING.replace("place^2", "2*(place > 0)");
    agrees_with_a_grid(&prize, "hybrid-now");
    let verdicts = assess(&problem(&prize), &settings("method=nn-cont-pi")).unwrap();
    assert!(verdicts[0].1.as_ref().unwrap_err().contains("jumps"), "{verdicts:?}");
}

#[test]
fn a_training_law_widens_where_the_policy_is_good() {
    let trained = STEERING.replace("initial = 1,", "initial = 1, train = \"uniform(-30, 30)\",");
    let policy = solved(&trained, "method=hybrid-now iterations=400", 0.01).policy;
    let push = policy.decide(0, &retrograde::Block::repeated(&[-20.0], 1)).lane(0)[0];
    assert!((push - 5.0).abs() < 0.25, "{push}");
}

#[test]
fn a_user_can_give_the_form_of_the_networks() {
    let (problem, place) = (problem(STEERING), Expr::variable("place", Shape::Scalar));
    let polynomial = |factors| Some(Form { inputs: Vec::new(), factors });
    let mut neural = Neural {
        policy_form: polynomial(vec![place.clone()]),
        value_form: polynomial(vec![place.clone(), &place * &place]),
        ..Neural::new(Method::HybridNow)
    };
    let run = |neural: &Neural| refine(&problem, neural, Tolerance::Relative(0.01), 0, &Watch::default());
    let answer = run(&neural).unwrap();
    assert_solved(&answer, STEERING_COST);
    let push = answer.policy.decide(2, &retrograde::Block::repeated(&[1000.0], 1)).lane(0)[0];
    assert!((push + 500.0).abs() < 25.0, "an affine policy holds far from its samples: {push}");

    neural.policy_form = polynomial(vec![Expr::variable("push", Shape::Scalar)]);
    assert!(run(&neural).unwrap_err().to_string().contains("`push`"));
}

#[test]
fn many_states_go_to_networks_by_default() {
    let ring = include_str!("../../examples/models/heated-ring.toml");
    let settings = Settings { tolerance: Tolerance::Relative(0.005), ..Settings::default() };
    let solution = solve(problem(ring), &settings, &Silent).unwrap();
    assert!(solution.method == "hybrid-now" && solution.reason.contains("30 state"), "{}", solution.reason);
    assert_solved(&solution.answer, 481.086);
}

#[test]
fn a_seed_fixes_the_answer_at_any_number_of_threads() {
    let value = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| solved(STORE, "method=classif-hybrid iterations=40", 0.05).value)
    };
    assert_eq!(value(1), value(3));
}

#[test]
fn bad_options_are_named() {
    for (option, says) in [("width=0", "from 1 to 1024"), ("activation=step", "tanh, elu"), ("rate=nan", "above 0")] {
        let error = solve(problem(STEERING), &settings(&format!("method=hybrid-now {option}")), &Silent).unwrap_err();
        assert!(error.to_string().contains(says), "{error}");
    }
}
