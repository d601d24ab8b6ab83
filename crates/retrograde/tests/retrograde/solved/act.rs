//! Decisions, values and slopes.

use ndarray::{Array2, array};

use super::*;

#[test]
fn values_and_slopes_are_those_of_black_and_scholes() {
    let call = solved(CALL, &[], "method=qknn");
    for (step, spot) in [(0, 100.0), (2, 90.0), (2, 120.0)] {
        let (found, [value, delta, ..]) =
            (call.act(step, array![[spot]].view()).unwrap(), black_scholes(spot, 1.0 - step as f64 / 4.0));
        assert_near(found.values[0], value, 0.02);
        assert_near(found.slopes[[0, 0]], delta, 0.01);
        assert_eq!((found.controls[[0, 0]], found.outside[[0, 0]]), (0.0, false));
    }
    assert_eq!(call.decide(4, array![[120.0]].view()).unwrap(), array![[1.0]]);
    assert!(call.act(2, array![[5000.0]].view()).unwrap().outside[[0, 0]]);
}

#[test]
fn a_value_fitted_at_one_point_still_has_its_slope() {
    let found = solved(CALL, &[], "method=regress-now paths=20000 bound=false").act(0, array![[100.0]].view()).unwrap();
    assert_near(found.slopes[[0, 0]], black_scholes(100.0, 1.0)[1], 0.02);
}

#[test]
fn a_bsde_gives_y_and_z() {
    let call = solved(CALL_BSDE, &[], "");
    let (found, [value, delta, ..]) = (call.act(25, array![[110.0]].view()).unwrap(), black_scholes(110.0, 0.5));
    assert_eq!(call.control_names().unwrap(), ["y", "z"]);
    assert_near(found.controls[[0, 0]], value, 0.05);
    assert_near(found.controls[[0, 1]], 0.2 * 110.0 * delta, 0.2);
    assert_near(found.slopes[[0, 0]], delta, 0.01);
}

#[test]
fn the_terms_of_a_contract_are_seen_as_they_were_written() {
    // Each step, split one unit so as to match what is asked for.
    let text = r#"
        kind = "control"
        objective = "minimize"
        steps = 3
        substeps = 2
        noise.asked = { law = "uniform(0, 1)", observed = true }
        state.given = { initial = 0, next = "given + share[0]*dt" }
        control.share = { size = 2, sum = 1 }
        payoff.running = "(share[0] - asked)^2 + n"
    "#;
    let split = solved(text, &[], "");
    assert_eq!(
        (split.state_names().unwrap(), split.control_names().unwrap()),
        (&["given", "asked"].map(String::from)[..], &["share[0]", "share[1]"].map(String::from)[..])
    );
    let found = split.act(2, array![[1.0, 0.3]].view()).unwrap();
    assert_near(found.controls[[0, 0]], 0.3, 0.02);
    assert_near(found.controls.sum(), 1.0, 1e-12);
    assert_near(found.values[0], 2.0, 0.01);
}

#[test]
fn a_plant_gives_its_feedback() {
    let plant = solved("lqr", &[], "");
    let (found, gains) =
        (plant.act(0, array![[1.0, 0.0], [0.0, 2.0]].view()).unwrap(), &plant.figures().gains.as_ref().unwrap()[0]);
    assert_near(found.controls[[0, 0]], -gains[0], 1e-9);
    assert_near(found.controls[[1, 0]], -2.0 * gains[1], 1e-9);
    assert_near(found.values[0], plant.figures().value, 0.01);
    assert_near(found.slopes[[0, 0]], 2.0 * found.values[0], 1e-6);
}

#[test]
fn a_large_batch_is_decided_as_each_state_alone() {
    let store = solved(STORE, &[], "");
    let states =
        Array2::from_shape_fn(
            (1500, 2),
            |(row, column)| if column == 0 { 0.4 * (row as f64).sin() } else { (row % 3) as f64 },
        );
    let controls = store.decide(2, states.view()).unwrap();
    for row in (0..1500).step_by(37) {
        assert_eq!(store.decide(2, states.slice(ndarray::s![row..=row, ..])).unwrap()[[0, 0]], controls[[row, 0]]);
    }
    assert!([-1.0, 0.0, 1.0].iter().all(|flow| controls.iter().any(|own| own == flow)));
}

#[test]
fn states_are_named_and_checked() {
    let store = solved(STORE, &[], "");
    let named = |values: &[(&str, f64)]| {
        store.state_from(3, &Vec::from_iter(values.iter().map(|&(name, value)| (name.into(), vec![value]))))
    };
    assert_near(named(&[("stock", 1.0), ("price", 26.0)]).unwrap()[0], 2f64.ln(), 1e-12);
    assert_refused(named(&[("stock", 1.0), ("price", -1.0)]), "no value of `factor` makes `price` -1");
    assert_refused(named(&[("stok", 1.0), ("factor", 0.0)]), "did you mean `stock`?");
    assert_refused(named(&[("stock", 1.0)]), "no value for the state `factor`");
    assert_refused(named(&[("stock", 3.0), ("factor", 0.0)]), "outside its range [0, 2]");
    assert_refused(
        store.decide(0, array![[0.0, 0.0], [0.0, 0.5]].view()),
        "row 1 of the states, `stock` is 0.5, which is not a whole",
    );
    assert_refused(store.decide(0, array![[f64::NAN, 0.0]].view()), "not a finite number");
    assert_refused(store.decide(0, array![[0.0]].view()), "needs 2");
    assert_refused(store.decide(5, array![[0.0, 0.0]].view()), "the end");
    assert_refused(store.decide(usize::MAX, array![[0.0, 0.0]].view()), "steps 0 to 4");
}

#[test]
fn a_first_decision_at_another_state_is_that_of_a_solve_from_there() {
    let put = CALL.replace("price - strike", "strike - price").replace(", allowed = \"n == steps\"", "");
    for options in ["method=qknn", "method=regress-now paths=50000 bound=false"] {
        let saved = solved(&put, &[], options);
        // Stopping pays 11 at 94, which is more than the put is worth at 100, and less than it is worth there.
        for (spot, stop) in [(94.0, 0.0), (60.0, 1.0)] {
            let found = saved.act(0, array![[spot]].view()).unwrap();
            assert_near(found.values[0], solved(&put, &[&format!("spot={spot}")], "").figures().value, 0.15);
            assert_eq!((found.controls[[0, 0]], found.outside[[0, 0]]), (stop, true), "{options}");
        }
        let far = saved.act(1, array![[5.0]].view()).unwrap();
        assert_near(far.values[0], 100.0, 1e-9);
        assert_near(far.slopes[[0, 0]], -1.0, 1e-6);
    }
}

#[test]
fn listed_states_have_slopes_though_nothing_says_that_they_are_whole() {
    let slope =
        |text: &str| solved(text, &[], "method=policy-iteration").act(0, array![[2.0]].view()).unwrap().slopes[[0, 0]];
    assert!(slope(QUEUE) > 1.0);
    assert_near(slope(&QUEUE.replace("integer = true, ", "")), slope(QUEUE), 1e-9);
}
