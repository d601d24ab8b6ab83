//! Regression on control problems and BSDEs, against closed forms and grids.

use retrograde::{ModelFile, Settings, Silent, SolveError, Tolerance, solve};

use crate::common::{self, assert_solved, settings};
use crate::stopping::{assert_bracketed, built_in, solved};

const SCHEMES: [&str; 3] = ["regress-now", "regress-later", "control-randomization"];

/// Riccati's recursion gives its value.
const REGULATOR: &str = r#"
    kind = "control"
    objective = "minimize"
    steps = 4
    noise.shock = { law = "normal(0, 0.5)" }
    state.x = { initial = 2, next = "x + push + shock" }
    control.push = {}
    payoff = { running = "x^2 + push^2", terminal = "x^2" }
"#;

fn regulator_value() -> f64 {
    let (weight, constant) =
        (0..4).fold((1.0, 0.0), |(weight, constant), _| (1.0 + weight / (1.0 + weight), constant + 0.25 * weight));
    4.0 * weight + constant
}

#[test]
fn every_scheme_and_iteration_solves_a_regulator() {
    for (scheme, iteration) in SCHEMES.into_iter().flat_map(|scheme| [(scheme, "value"), (scheme, "performance")]) {
        let answer = solved(common::problem(REGULATOR), &format!("method={scheme} iteration={iteration}"), 0.01);
        assert_solved(&answer, regulator_value());
        assert!(answer.bound.is_none(), "a continuum of controls cannot be tried path by path");
    }
}

#[test]
fn storage_is_bracketed() {
    let truth = solved(built_in("gas-storage", "a_in=0.2 steps=10"), "method=qknn", 0.001).value;
    for options in ["method=regress-now", "method=regress-later", "method=regress-later basis=local"] {
        let answer = solved(built_in("gas-storage", "a_in=0.2 steps=10"), options, 0.02);
        assert_solved(&answer, truth);
        assert_bracketed(&answer, truth);
    }
}

#[test]
fn regress_later_solves_portfolio_selection() {
    let problem = || built_in("portfolio-selection", "steps=8 gamma0=0.4");
    // The value is -exp(-wealth - a*m^2 - c), where m is the mean drift; the recursion is a Gaussian integral.
    let (dt, noise) = (0.125, 0.16);
    let (a, c) = (0..8).rev().fold((0.0, 0.0), |(a, c): (f64, f64), step| {
        let variance = noise / (1.0 + f64::from(step) * dt);
        let (spread, gain) = (noise * dt + variance * dt * dt, variance / (noise + variance * dt));
        let bend = 1.0 + 2.0 * a * gain * gain * spread;
        (a * (1.0 - gain * dt).powi(2) + dt * dt / (2.0 * spread), c + 0.5 * bend.ln())
    });
    assert_solved(&solved(problem(), "method=regress-later", 0.002), -(-a * 0.01 - c).exp());
    let refusal = solve(problem(), &settings("method=regress-now"), &Silent).unwrap_err();
    assert!(matches!(&refusal, SolveError::Unsuited(reason) if reason.contains("regress-later")), "{refusal}");
}

#[test]
fn a_quota_that_must_be_met_is_met() {
    let swing = r#"
        kind = "control"
        objective = "maximize"
        steps = 6
        constraints = ["taken + take + 2*(steps - 1 - n) >= 7"]
        noise.shock = { law = "normal(0, 1)" }
        state.price = { initial = 0, next = "0.6*price + shock" }
        state.taken = { initial = 0, range = [0, 9], integer = true, next = "taken + take" }
        control.take = { range = [0, 2], integer = true }
        payoff = { running = "take*price" }
    "#;
    let truth = common::answer(swing, "method=qknn").value;
    for scheme in &SCHEMES[..2] {
        let answer = solved(common::problem(swing), &format!("method={scheme}"), 0.01);
        assert_solved(&answer, truth);
        assert_bracketed(&answer, truth);
    }
}

fn bsde_value(model: &str, truth: f64, options: &str) {
    let problem = ModelFile::parse(model, "model.toml", "".as_ref(), &[]).unwrap().compile_bsde().unwrap();
    let settings = Settings { tolerance: Tolerance::Relative(0.02), ..settings(options) };
    let answer = solve(problem, &settings, &Silent).unwrap().answer;
    assert!((answer.value - truth).abs() <= answer.value_error.min(answer.tolerance), "{answer:?}");
    let own = answer.levels[answer.levels.len() - 1];
    assert!((own / truth - 1.0).abs() < 0.03, "the scheme's own value is {own}");
}

#[test]
fn regress_now_solves_a_bsde_with_correlated_noise() {
    // The term in z is a drift of 0.5 in the first component, and the sum has variance 3.
    let model = r#"
        kind = "bsde"
        steps = 20
        horizon = 1
        noise.dW = { law = "brownian", size = 2, correlation = 0.5 }
        state.x = { size = 2, initial = 0, next = "x + dW" }
        payoff = { driver = "0.5*z[0] - 0.1*y", terminal = "(x[0] + x[1])^2 + x[0]" }
    "#;
    bsde_value(model, (3.0 + 0.25 + 0.5) * (-0.1f64).exp(), "method=regress-now");
}

#[test]
fn regress_now_solves_a_reflected_bsde() {
    let model = r#"
        kind = "bsde"
        steps = 16
        horizon = 1
        noise.dW = { law = "brownian" }
        state.price = { initial = 36, next = "price*exp(0.04*dt + 0.2*dW)" }
        payoff = { driver = "-0.06*y", terminal = "max(40 - price, 0)", obstacle = "max(40 - price, 0)" }
    "#;
    bsde_value(model, 4.4867, "method=regress-now paths=8000");
}
