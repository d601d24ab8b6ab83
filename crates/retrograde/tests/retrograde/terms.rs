//! The terms of real contracts, each against an answer worked out another way.

use std::path::Path;
use std::sync::Arc;

use retrograde::numerics::Distribution;
use retrograde::{Block, ModelFile, Settings, Silent, solve};

use crate::common::{answer, assert_solved};

fn file(text: &str) -> ModelFile {
    ModelFile::parse(text, "model.toml", Path::new(""), &[]).unwrap_or_else(|error| panic!("{error}"))
}

fn value(file: &ModelFile) -> f64 {
    solve(Arc::new(file.compile().unwrap()), &Settings::default(), &Silent).unwrap().answer.value
}

#[test]
fn a_discount_may_follow_time_and_state() {
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 3
        discount = "1/(1 + rate + 0.1*n)"
        noise.up.law = "bernoulli(0.5)"
        state.rate = { initial = 0.1, next = "rate + 0.2*up" }
        payoff = { running = 1, terminal = 10 }"#;
    fn ahead(step: i32, rate: f64) -> f64 {
        let later = |rate| ahead(step + 1, rate);
        if step == 3 {
            10.0
        } else {
            1.0 + 0.5 * (later(rate) + later(rate + 0.2)) / (1.0 + rate + 0.1 * f64::from(step))
        }
    }
    assert!((answer(text, "").value - ahead(0, 0.1)).abs() < 1e-9);
}

#[test]
fn substeps_shorten_dt_and_advance_t_inside_next_only() {
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 2
        horizon = 1
        substeps = 5
        define.growth = "1 + t*dt"
        state.x = { initial = 1, next = "x*growth" }
        payoff = { running = "growth", terminal = "x" }"#;
    let grown: f64 = (0..10).map(|substep| 1.0 + 0.01 * f64::from(substep)).product();
    assert!((answer(text, "").value - (1.0 + 1.25 + grown)).abs() < 1e-9);
}

const HELD: &str = r#"
    kind = "control"
    objective = "minimize"
    steps = 3
    substeps = 4
    noise.dW.law = "brownian"
    state.x = { initial = 2, next = "x + (push - x)*dt + dW" }
    control.push = {}
    payoff = { running = "push^2", terminal = "50*x^2" }"#;

#[test]
fn a_control_is_held_through_the_substeps() {
    let kept = 0.75f64.powi(4);
    let (gain, variance) = (1.0 - kept, (0..4).map(|substep| 0.25 * 0.75f64.powi(2 * substep)).sum::<f64>());
    let (mut weight, mut constant) = (50.0, 0.0);
    for _ in 0..3 {
        (weight, constant) = (weight * kept * kept / (1.0 + weight * gain * gain), constant + weight * variance);
    }
    assert_solved(&answer(HELD, ""), 4.0 * weight + constant);
}

#[test]
fn a_markov_chain_moves_at_each_substep() {
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 1
        substeps = 6
        noise.flip.law = "bernoulli(if(on, 1.2, 0.6)*dt)"
        state.on = { initial = 0, values = [0, 1], next = "abs(on - flip)" }
        payoff.terminal = "on""#;
    assert!((answer(text, "").value - (1.0 - 0.7f64.powi(6)) / 3.0).abs() < 1e-9);
}

#[test]
fn a_path_ends_where_until_holds_and_nothing_need_be_allowed_there() {
    // Bold play in a fair game reaches the goal with the chance wealth/goal, if there is time.
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 3
        constraints = ["wealth > 0"]
        noise.won.law = "bernoulli(0.5)"
        state.wealth = { initial = 3, integer = true, range = [0, 8], next = "wealth + stake*(2*won - 1)" }
        control.stake = { range = [1, "min(wealth, 8 - wealth)"], integer = true }
        payoff = { until = "wealth == 0 or wealth == 8", exit = "wealth == 8", terminal = 0 }"#;
    assert!((answer(text, "").value - 3.0 / 8.0).abs() < 1e-9);
}

#[test]
fn a_knock_out_takes_the_place_of_stopping() {
    let text = r#"
        kind = "stopping"
        steps = 6
        noise.up.law = "bernoulli(0.6)"
        state.x = { initial = 0, integer = true, next = "x + 2*up - 1" }
        payoff = { stop = "x", until = "x >= 3 or x <= -2", exit = "-0.5" }"#;
    fn best(step: i32, x: i32) -> f64 {
        match step {
            _ if x >= 3 || x <= -2 => -0.5,
            6 => x.into(),
            _ => (0.6 * best(step + 1, x + 1) + 0.4 * best(step + 1, x - 1)).max(x.into()),
        }
    }
    assert!((answer(text, "").value - best(0, 0)).abs() < 1e-9);
}

const OFFERS: &str = r#"
    kind = "stopping"
    steps = 4
    parameters.top = [1, 2, 1, 3, 1]
    noise.offer = { law = "uniform(0, top[n])", observed = true }
    payoff.stop = "offer""#;

#[test]
fn an_observed_noise_is_seen_from_the_first_step_to_the_last() {
    let seen = |top: f64, later: f64| if later >= top { later } else { (top * top + later * later) / (2.0 * top) };
    assert_solved(&answer(OFFERS, ""), [1.0, 3.0, 1.0, 2.0, 1.0].into_iter().fold(0.0, |later, top| seen(top, later)));
}

#[test]
fn the_law_of_an_observed_noise_uses_the_state_at_its_own_step() {
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 3
        noise.flip.law = "bernoulli(0.25)"
        noise.demand = { law = "poisson(1 + 3*busy + n)", observed = true }
        state.busy = { initial = 0, values = [0, 1], next = "abs(busy - flip)" }
        control.sold = { range = [0, "min(demand, 3)"], integer = true }
        payoff.running = "sold*(1 + busy)""#;
    let sales = |mean: f64| Distribution::Poisson { mean }.atoms(1e-14).unwrap().expect(|demand| demand.min(3.0));
    let paid = |step: i32| {
        let (busy, n) = (0.5 - 0.5 * 0.5f64.powi(step), f64::from(step));
        (1.0 - busy) * sales(1.0 + n) + 2.0 * busy * sales(4.0 + n)
    };
    assert_solved(&answer(text, ""), (0..3).map(paid).sum());
}

fn split(control: &str) -> String {
    format!(
        r#"kind = "control"
        objective = "maximize"
        steps = 1
        control.part = {{ size = 3, {control} }}
        payoff.running = "dot([1, 2, 5], log(1 + part))""#
    )
}

#[test]
fn a_sum_is_met_within_the_range_and_the_policy_gives_every_component() {
    for (control, best) in [
        ("sum = 1", [0.0, 0.0, 1.0]),
        ("sum = 13", [1.0, 3.0, 9.0]),
        ("sum = 13, range = [0, 6]", [2.0, 5.0, 6.0]),
        ("sum = 1, range = [-0.9, inf]", [-0.5, 0.0, 1.5]),
        ("sum = 7, integer = true", [0.0, 2.0, 5.0]),
        ("sum = 7, values = [1, 3]", [1.0, 3.0, 3.0]),
    ] {
        let problem = Arc::new(file(&split(control)).compile().unwrap());
        let answer = solve(problem.clone(), &Settings::default(), &Silent).unwrap().answer;
        assert_solved(&answer, [1.0, 2.0, 5.0].iter().zip(best).map(|(weight, part)| weight * f64::ln_1p(part)).sum());
        let parts = problem.decide(answer.policy.as_ref(), 0, &Block::scratch(0, 1)).unwrap().lane(0);
        assert!((parts.iter().sum::<f64>() - best.iter().sum::<f64>()).abs() < 1e-9);
        assert!(parts.iter().zip(best).all(|(part, best)| (part - best).abs() < 0.15), "{control}: {parts:?}");
    }
}

#[test]
fn a_later_start_keeps_the_tables_in_place() {
    let seen = |top: f64, later: f64| if later >= top { later } else { (top * top + later * later) / (2.0 * top) };
    let later = value(&file(OFFERS).starting_at(3).unwrap());
    assert!((later / seen(3.0, 0.5) - 1.0).abs() < 2e-3);
}

#[test]
fn without_noise_an_amount_takes_its_mean_and_a_label_a_real_outcome() {
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 2
        noise.size.law = "lognormal(0, 1)"
        noise.spike.law = "bernoulli(0.1)"
        noise.fails.law = "bernoulli(0.1)"
        noise.pick.law = "discrete([0, 1, 2], [1, 2, 7])"
        state.regime = { initial = 0, next = "pick" }
        payoff.running = "size + 100*spike + if(fails, -1000, 0) + [1, 2, 4][regime]""#;
    let intrinsic = value(&file(text).without_noise().unwrap());
    assert!((intrinsic - (2.0 * (0.5f64.exp() + 10.0) + 5.0)).abs() < 1e-9);
}

#[test]
fn misuse_is_shown_at_its_place() {
    let cases = [
        (HELD.replace("push^2", "dW"), "drawn at each substep"),
        (OFFERS.replace("top[n]", "1 + offer"), "offer"),
        (split("sum = 1").replace("size = 3", "size = 1").replace("[1, 2, 5]", "[1]"), "at least 2"),
        (HELD.replace("terminal", "exit"), "until"),
    ];
    for (text, mention) in cases {
        let error =
            ModelFile::parse(&text, "model.toml", Path::new(""), &[]).and_then(|file| file.compile()).unwrap_err();
        assert!(error.line().is_some() && error.to_string().contains(mention), "{error}");
    }
    let error =
        solve(Arc::new(file(&split("sum = 9, range = [0, 2]")).compile().unwrap()), &Settings::default(), &Silent);
    assert!(error.unwrap_err().to_string().contains("sum(part) == 9"));
}
