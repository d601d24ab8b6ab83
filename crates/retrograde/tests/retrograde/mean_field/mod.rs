//! Mean-field model files, solved with no options.

use std::path::Path;
use std::sync::Arc;

use retrograde::core_types::{Distribution, Watch};
use retrograde::model_file::{BuiltIn, Error};
use retrograde::{Answer, ModelFile, Settings, Silent};

use crate::common::assert_solved;

fn read(text: &str, overrides: &[&str]) -> Result<ModelFile, Error> {
    let overrides: Vec<_> = overrides.iter().map(|text| text.parse().unwrap()).collect();
    ModelFile::parse(text, "model.toml", Path::new(""), &overrides)
}

fn solved(file: &ModelFile) -> Answer {
    retrograde::solve(Arc::new(file.compile().unwrap()), &Settings::default(), &Silent).unwrap().answer
}

fn built_in(name: &str) -> &'static str {
    BuiltIn::named(name).unwrap().text
}

/// A quadratic form in the mean's two components, the constant 1 and the control.
type Form = [[f64; 4]; 4];

/// Adds `weights` of the vector that `rows` give, to `form`.
fn add_square(form: &mut Form, rows: &[[f64; 4]], weights: &Form) {
    for (i, j) in (0..16).map(|k| (k / 4, k % 4)) {
        for (a, b) in (0..rows.len()).flat_map(|a| (0..rows.len()).map(move |b| (a, b))) {
            form[i][j] += rows[a][i] * weights[a][b] * rows[b][j];
        }
    }
}

fn diagonal(entries: [f64; 4]) -> Form {
    std::array::from_fn(|i| std::array::from_fn(|j| if i == j { entries[i] } else { 0.0 }))
}

/// The Riccati recursion of `fleet.toml`: the value is `of_mean` of the mean, plus `of_gap` of the gap to it on average.
#[test]
fn a_linear_quadratic_fleet_matches_its_riccati_solution() {
    let (mut of_mean, mut of_gap) = (diagonal([2.0, 2.0, 0.0, 0.0]), diagonal([2.0, 2.0, 0.0, 0.0]));
    for _ in 0..8 {
        let mut mean = diagonal([1.5, 1.5, 0.09 * (of_gap[0][0] + of_gap[1][1]), 1.0]);
        add_square(&mut mean, &[[1.0, 0.3, 0.0, 0.2], [-0.1, 0.9, 0.0, 0.5], [0.0, 0.0, 1.0, 0.0]], &of_mean);
        add_square(&mut mean, &[[0.1, 0.0, 0.1, 0.0], [0.0, 0.1, 0.2, 0.0]], &of_mean);
        add_square(&mut mean, &[[0.2, 0.0, 0.0, 0.2], [0.0, 0.2, 0.0, 0.2]], &of_gap);
        let mut gap = diagonal([1.0, 1.0, 0.0, 0.0]);
        add_square(&mut gap, &[[0.9, 0.3, 0.0, 0.0], [-0.2, 0.8, 0.0, 0.0]], &of_gap);
        add_square(&mut gap, &diagonal([0.05f64.sqrt(); 4])[..2], &of_gap);
        of_mean = std::array::from_fn(|i| std::array::from_fn(|j| mean[i][j] - mean[i][3] * mean[3][j] / mean[3][3]));
        of_gap = gap;
    }
    let mut start = Form::default();
    add_square(&mut start, &[1.0, -0.5, 1.0].map(|entry| [entry, 0.0, 0.0, 0.0]), &of_mean);
    let truth = start[0][0] + 0.25 * of_gap[0][0] + 0.04 * of_gap[1][1];

    let answer = solved(&read(include_str!("fleet.toml"), &[]).unwrap());
    assert_solved(&answer, truth);
    assert!((answer.value / truth - 1.0).abs() < 0.002, "{truth} is not {answer:?}");
}

#[test]
fn third_and_fourth_moments_match_a_crowd() {
    let file = read(include_str!("tails.toml"), &[]).unwrap();
    let (answer, crowd) = (solved(&file), file.embedding().unwrap().crowd(10_000).unwrap());
    let simulated = crowd.simulate(&*answer.policy, 1500, 0, &Watch::default()).unwrap();
    assert!(answer.is_accurate() && simulated.stderr < 0.01 * answer.value, "{answer:?} {simulated:?}");
    assert!((simulated.mean - answer.value).abs() < 4.0 * simulated.stderr, "{answer:?} {simulated:?}");
}

#[test]
fn systemic_risk_matches_a_crowd() {
    let file = read(built_in("systemic-risk"), &["steps=20"]).unwrap();
    let (answer, crowd) = (solved(&file), file.embedding().unwrap().crowd(2000).unwrap());
    let simulated = crowd.simulate(&*answer.policy, 1000, 0, &Watch::default()).unwrap();
    assert!(answer.is_accurate() && simulated.stderr < 0.004 * answer.value, "{answer:?} {simulated:?}");
    assert!((simulated.mean - answer.value).abs() < 4.0 * simulated.stderr, "{answer:?} {simulated:?}");
}

#[test]
fn a_normal_prior_agrees_with_the_filtered_models() {
    for pair in [["unknown-drift-liquidation", "liquidation"], ["unknown-drift-selection", "portfolio-selection"]] {
        let [derived, by_hand] = pair.map(|name| solved(&read(built_in(name), &["steps=8"]).unwrap()));
        assert_solved(&derived, by_hand.value);
    }
}

/// The best guess at the next observation is its posterior mean, `tanh` of the sum of the earlier ones.
#[test]
fn a_two_point_prior_matches_its_closed_form() {
    let text = r#"
        kind = "mean-field"
        objective = "minimize"
        steps = 5
        unknown.side.prior = "discrete([-1, 1], [1, 1])"
        noise.seen = { law = "normal(side, 1)", common = true }
        control.guess.range = [-2, 2]
        payoff.running = "(guess - seen)^2"
    "#;
    let sum = |n: f64| Distribution::Normal { mean: n, sd: n.sqrt() }.gauss_rule(100);
    let truth = (0..5).map(|n| 2.0 - sum(f64::from(n)).expect(|sum| sum.tanh().powi(2))).sum();
    assert_solved(&solved(&read(text, &[]).unwrap()), truth);
}

#[test]
fn a_term_outside_the_class_is_underlined() {
    for (written, instead, underlined) in [
        ("sigma*reserve*(", "sigma*sqrt(reserve)*(", "sqrt(reserve)"),
        ("\"c/2*gap^2\"", "\"c/2*max(gap, 0) + 1\"", "max(gap, 0)"),
        ("\"reserve - E(reserve)\"", "\"reserve - E(log(reserve))\"", "log(reserve)"),
        ("range = [0, 50]", "range = [0, \"50 - reserve\"]", "reserve"),
        ("E(reserve)", "E(reserve, 2)", "E(reserve, 2)"),
        ("initial = 10", "initial = \"normal(10, -1)\"", "\"normal(10, -1)\""),
    ] {
        let error = read(&built_in("systemic-risk").replace(written, instead), &[]).unwrap_err();
        assert_eq!(error.underlined(), Some(underlined), "{error}");
    }
}

#[test]
fn other_kinds_have_no_crowd() {
    let text = built_in("systemic-risk").replace("mean-field", "control").replace("common = true", "");
    assert_eq!(read(&text, &[]).unwrap_err().message(), "`E(...)` is for the kind `mean-field`");
}
