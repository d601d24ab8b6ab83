//! The neural schemes.

use std::sync::Arc;

use retrograde::{Block, ModelFile, Settings, Silent, Tolerance, solve};

use super::{assert_cosine_surface, assert_solves, cosine, open, read, try_solve};
use crate::common::{answer, assert_solved, problem, settings};

#[test]
fn each_scheme_finds_the_value_and_the_surface() {
    for (method, within) in [("multistep", 0.01), ("dbdp1", 0.04), ("dbdp2", 0.04), ("deep-bsde", 0.1)] {
        let answer = assert_solves(open("cosine d=6"), &format!("method={method}"), 0.005, cosine(0.0, 6.0));
        assert_cosine_surface(&answer, 6, within);
    }
}

#[test]
fn the_examples_solve_to_the_values_on_their_first_lines() {
    let examples = ["allen-cahn", "borrowed-call", "manufactured"].map(|name| (name, 0.002));
    for (name, tolerance) in examples.into_iter().chain([("entropic", 0.005), ("american-put", 0.005)]) {
        let text =
            std::fs::read_to_string(format!("{}/examples/bsde/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert_solves(open(name), "", tolerance, text.split_whitespace().nth(2).unwrap().parse().unwrap());
    }
}

#[test]
fn the_multistep_scheme_is_of_higher_order_than_dbdp() {
    let own_error = |method: &str, steps: usize| {
        let options = format!("method={method} steps={steps} iterations=200");
        (try_solve(open("cosine d=5"), &options, 0.5).unwrap().levels[0] - cosine(0.0, 5.0)).abs()
    };
    let (coarse, fine) = (own_error("dbdp1", 20), own_error("dbdp1", 40));
    assert!((1.5..3.0).contains(&(coarse / fine)) && own_error("multistep", 20) < fine / 4.0, "{coarse} {fine}");
}

#[test]
fn units_do_not_matter() {
    let body = r#"
        noise.dW.size = 5
        state.x = { size = 5, initial = 1e7, next = "x + 1e6*dW" }
        payoff = { driver = "-2e5*dot(z, z)/2", terminal = "1e-12*sum(x)" }"#;
    assert_solves(read(body).unwrap(), "", 0.0005, 5e-5 - 5e-7);
}

#[test]
fn a_train_law_widens_the_surface() {
    let body = r#"
        noise.dW.size = 3
        state.x = { size = 3, initial = 0, next = "x + 0.5*dW", train = "uniform(-2, 2)" }
        payoff = { driver = "-y", terminal = "1 + tanh(sum(x))" }"#;
    let surface = try_solve(read(body).unwrap(), "steps=16 iterations=300", 0.01).unwrap().surface;
    assert!((surface.value(0.0, &Block::repeated(&[1.5; 3], 1)).row(0)[0] - 2.0 / std::f64::consts::E).abs() < 0.01);
}

#[test]
fn the_seed_fixes_the_answer_at_any_number_of_threads() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let answer = pool.install(|| try_solve(open("manufactured"), "", 0.005).unwrap());
        (answer.value, answer.value_error)
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn rdbdp_prices_a_bermudan_put_and_says_when_to_stop() {
    let put = ModelFile::open("geometric-put", &["steps=10".parse().unwrap()]).unwrap().compile().unwrap();
    let settings = Settings { tolerance: Tolerance::Relative(0.004), ..settings("method=rdbdp") };
    let answer = solve(Arc::new(put), &settings, &Silent).unwrap().answer;
    assert_solved(&answer, 0.105_178_7);
    let stops = |price| answer.policy.decide(5, &Block::repeated(&[price; 5], 1)).row(0)[0];
    assert_eq!([stops(0.9), stops(1.0)], [1.0, 0.0]);
}

#[test]
fn rdbdp_agrees_with_grids_on_costs_with_dates_and_a_running_payoff() {
    let text = r#"
        kind = "stopping"
        objective = "minimize"
        steps = 8
        discount = 0.97
        noise.shock.law = "normal(0, 0.3)"
        state.wear = { initial = 1, next = "0.9*wear + 0.15 + shock" }
        payoff = { stop = "2 + wear", allowed = "mod(n, 3) == 1", running = "0.1*wear^2", terminal = 4 }"#;
    let settings = Settings { tolerance: Tolerance::Relative(0.003), ..settings("method=rdbdp") };
    assert_solved(&solve(problem(text), &settings, &Silent).unwrap().answer, answer(text, "method=qknn").value);
}
