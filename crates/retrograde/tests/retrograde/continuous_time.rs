//! Q-learning on continuous-time models, from the file to the answer.

use std::path::Path;

use retrograde::expr::evaluate;
use retrograde::model_file::{BuiltIn, Error};
use retrograde::{ModelFile, Plant, PlantAnswer, Silent, solve};

use crate::common::settings;

/// From the Riccati equation of `lqr`: its gains, and its value at the start.
const GAINS: [f64; 2] = [0.36842039, 0.63503436];
const VALUE: f64 = 1.27425639 / 2.0;

fn plant(name: &str, changes: &[&str]) -> Plant {
    let changes: Vec<_> = changes.iter().map(|change| change.parse().unwrap()).collect();
    ModelFile::open(name, &changes).unwrap().compile_plant().unwrap()
}

fn parsed(text: &str, directory: &Path) -> Result<Plant, Error> {
    ModelFile::parse(text, "model.toml", directory, &[])?.compile_plant()
}

fn learned(plant: Plant, options: &str) -> PlantAnswer {
    solve(plant, &settings(options), &Silent).unwrap().answer
}

#[track_caller]
fn assert_gains(found: &[f64], truth: [f64; 2]) {
    assert!(found.len() == 2 && found.iter().zip(truth).all(|(a, b)| (a / b - 1.0).abs() < 1e-3), "{found:?}");
}

#[test]
fn every_form_recovers_the_riccati_solution() {
    for form in ["form=batch", "form=online", "form=convex"] {
        let answer = learned(plant("lqr", &[]), form);
        assert_gains(&answer.gains[0], GAINS);
        assert!(answer.is_accurate() && (answer.value - VALUE).abs() <= answer.value_error);
    }
}

#[test]
fn equal_agents_learn_the_nash_gains() {
    let answer = learned(plant("agents", &[]), "");
    assert!(answer.is_accurate() && answer.gains.len() == 5);
    answer.gains.iter().for_each(|gains| assert_gains(gains, [0.43816467, -0.43816467]));
}

#[test]
fn the_cubic_plant_is_solved_as_the_basis_grows() {
    for (options, is_accurate) in [("", true), ("degree=0", false)] {
        let answer = learned(plant("cubic", &[]), options);
        assert!(answer.is_accurate() == is_accurate && (answer.value - 0.30664469).abs() <= answer.value_error);
    }
}

#[test]
fn a_fixed_basis_is_best_where_the_probe_went() {
    let misses = |amplitude: &str| {
        let plant = plant("cubic", &["start=0", amplitude]);
        let (state, feedback) = (plant.states[0].clone(), learned(plant, "degree=3").fit.feedback.remove(0));
        let miss =
            |(x, best): (f64, f64)| (evaluate(&feedback, &[(state.clone(), vec![x])]).unwrap()[0] / best - 1.0).abs();
        [(1e-3, -0.95124922e-3), (2.0, -0.23873928)].map(miss)
    };
    let (gentle, strong) = (misses("amplitude=0.02"), misses("amplitude=3"));
    assert!(gentle[0] < 0.01 && gentle[0] < strong[0] && strong[1] < gentle[1], "{gentle:?} {strong:?}");
}

#[test]
fn a_csv_of_states_and_inputs_is_enough() {
    let (source, directory) = (plant("lqr", &[]), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let record = source.observe(&source.probes, 1000).unwrap();
    let row = |(lane, time)| {
        format!(
            "{time},{},{},{}\n",
            record.states.row(0)[lane],
            record.states.row(1)[lane],
            record.controls.row(0)[lane]
        )
    };
    let rows: String = record.times.iter().enumerate().map(row).collect();
    std::fs::write(directory.join("run.csv"), format!("time,place,speed,force\n{rows}")).unwrap();
    let model = r#"
        kind = "continuous-time"
        objective = "maximize"
        discount_rate = 0.1
        state.x = { initial = [1, 0], record = { csv = "run.csv", columns = ["place", "speed"] } }
        control.u.record = { csv = "run.csv", column = "force" }
        payoff.running = "-(dot(x, x) + u^2)/2"
        learning.times = { csv = "run.csv", column = "time" }
    "#;
    let answer = learned(parsed(model, directory).unwrap(), "");
    assert_gains(&answer.gains[0], GAINS);
    assert!(answer.policy_value.is_none() && (answer.value + VALUE).abs() <= answer.value_error.min(1e-4));

    let error = parsed(&model.replace("column = \"time\"", "column = \"force\""), directory).unwrap_err();
    assert!(error.message().contains("times must increase"), "{error}");
}

#[test]
fn what_cannot_be_learned_is_refused_with_its_cause() {
    let model = BuiltIn::named("cubic").unwrap().text;
    for (from, to, says) in [
        ("u - x^3", "u - t", "may not use time"),
        ("discount_rate = 0.1", "discount_rate = 0", "above 0"),
        ("discount_rate = 0.1", "steps = 3", "does not belong"),
        ("rate = \"u - x^3\"", "", "nothing to learn from"),
        ("u^2)/2", "u^4)/2", "quadratic in the controls"),
        (" + u^2)/2", ")/2", "costs nothing"),
        ("\"x^2\",", "\"u^2\",", "not affine"),
        ("rate = \"u - x^3\"", "rate = \"u + x^3\"", "keeps the plant stable"),
    ] {
        let solved = |plant| solve(plant, &settings(""), &Silent).map(drop).map_err(|error| error.to_string());
        let message = parsed(&model.replace(from, to), Path::new(""))
            .map_err(|error| error.to_string())
            .and_then(solved)
            .unwrap_err();
        assert!(message.contains(says), "{message}");
    }
}
