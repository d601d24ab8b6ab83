//! Fresh paths.

use ndarray::Axis;
use retrograde::{Scenario, Simulation};

use super::*;

fn scenario(paths: usize, overrides: &[&str]) -> Scenario {
    Scenario {
        paths: Some(paths),
        overrides: overrides.iter().map(|text| text.parse().unwrap()).collect(),
        ..Scenario::default()
    }
}

fn simulated(solved: &Solved, scenario: &Scenario) -> Simulation {
    solved.simulate(scenario, &Silent).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn the_law_of_the_payoff_and_of_the_stop_are_the_known_ones() {
    // The first offer is taken above 5/8, and the second above 1/2.
    let text = r#"
        kind = "stopping"
        steps = 3
        noise.draw.law = "uniform(0, 1)"
        state.offer = { initial = 0, next = "draw" }
        payoff.stop = "offer"
    "#;
    let summary = simulated(&solved(text, &[], ""), &scenario(100_000, &[])).summary;
    assert_near(summary.policy_value, 89.0 / 128.0, 3.0 * summary.policy_stderr);
    for (found, chance) in summary.exercise_probabilities.unwrap().into_iter().zip([0.0, 6.0, 5.0, 5.0]) {
        assert_near(found, chance / 16.0, 0.01);
    }
    // Low payoffs come from the last offer alone, with a density of 5/16.
    assert_near(summary.quantiles["0.05"], 0.16, 0.01);
    assert_near(summary.expected_shortfall["0.05"], 0.08, 0.005);
    assert_near(summary.survival[2], 5.0 / 8.0, 0.01);
}

#[test]
fn the_worst_costs_are_the_high_ones() {
    let text = r#"
        kind = "control"
        objective = "minimize"
        steps = 1
        noise.cost.law = "uniform(0, 1)"
        state.x = { initial = 0, next = "x" }
        control.idle.values = [0]
        payoff.running = "cost"
    "#;
    assert_near(
        simulated(&solved(text, &[], ""), &scenario(20_000, &[])).summary.expected_shortfall["0.05"],
        0.975,
        0.003,
    );
}

#[test]
fn paths_add_up_and_do_not_depend_on_the_threads() {
    let (store, scenario) = (solved(STORE, &[], ""), Scenario { keep: 700, ..scenario(700, &[]) });
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| simulated(&store, &scenario))
    };
    let Simulation { summary, payoffs, paths } = on(1);
    assert_eq!(summary, on(3).summary);
    assert_eq!(paths.columns, ["n", "t", "factor", "stock", "flow", "shock", "price", "payoff", "discount"]);
    let column = |name| paths.column(name).unwrap();
    let own = (-&column("flow") * column("price") - 0.1 * column("flow").abs())
        .slice_move(ndarray::s![.., ..5])
        .sum_axis(Axis(1));
    assert!((own - payoffs).iter().all(|miss| miss.abs() < 1e-12));
    assert_near(column("factor")[[9, 3]], 0.6 * column("factor")[[9, 2]] + column("shock")[[9, 2]], 1e-15);
    assert_near(summary.expected_controls["flow"][1], column("flow").column(1).mean().unwrap(), 1e-12);
    assert_near(summary.policy_value, store.figures().value, 3.0 * summary.policy_stderr);
}

#[test]
fn the_world_changes_and_the_policy_does_not() {
    let call = solved(CALL, &[], "");
    let summary = simulated(&call, &scenario(100_000, &["spot=120"])).summary;
    assert_near(summary.policy_value, black_scholes(120.0, 1.0)[0], 3.0 * summary.policy_stderr);
    assert_refused(call.simulate(&scenario(10, &["steps=5"]), &Silent), "the number of steps");

    let store = solved(STORE, &[], "");
    let [usual, dear] = [&[][..], &["fee=100"]].map(|overrides| simulated(&store, &scenario(500, overrides)).summary);
    assert_eq!(usual.expected_controls, dear.expected_controls);
    assert!(dear.policy_value < -100.0);

    let small = simulated(&store, &Scenario { keep: 500, ..scenario(500, &["capacity=1"]) });
    assert!(small.paths.column("stock").unwrap().iter().all(|stock| *stock <= 1.0));
    assert!(usual.adjusted_share == 0.0 && small.summary.adjusted_share > 0.05 && !small.summary.notes.is_empty());
}

#[test]
fn a_stationary_model_has_its_long_run_law() {
    let chance = |queue: f64| (3.0f64 / 7.0).powf(queue) * (4.0 / 7.0) / (1.0 - (3.0f64 / 7.0).powi(5));
    for overrides in [&[][..], &["discount_factor=0.9"]] {
        let queue = solved(QUEUE, overrides, "");
        let summary = simulated(&queue, &scenario(512, &[])).summary;
        assert_near(summary.policy_value, queue.figures().value, 3.0 * summary.policy_stderr);
        let found = summary.long_run.unwrap()["queue"].probabilities.clone().unwrap();
        assert_eq!(found.len(), 5);
        found.into_iter().for_each(|[queue, found]| assert_near(found, chance(queue), 0.012));
    }
}

#[test]
fn every_kind_earns_its_value() {
    let obstacle =
        CALL_BSDE.replace("max(price - strike, 0)\",", "max(strike - price, 0)\", obstacle = \"strike - price\",");
    // A hedge at fifty dates leaves an error of first order in the step.
    for (model, overrides, bias) in [
        ("lqr", &[][..], 1e-4),
        ("systemic-risk", &["steps=10"], 0.002),
        (CALL_BSDE, &[], 0.003),
        (&obstacle, &[], 0.01),
    ] {
        let solved = solved(model, overrides, "");
        let (summary, value) = (simulated(&solved, &scenario(4000, &[])).summary, solved.figures().value);
        assert_near(summary.policy_value, value, 3.0 * summary.policy_stderr + bias * value);
        assert!(summary.policy_stderr < 0.01 * value && summary.outside_share < 0.01, "{summary:?}");
    }
}
