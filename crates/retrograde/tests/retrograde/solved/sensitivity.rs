//! Derivatives of the value.

use retrograde::{Sensitivity, Technique, Tolerance};

use super::*;

#[track_caller]
fn found(text: &str, names: &[&str], technique: Technique) -> Vec<Sensitivity> {
    let extras = Extras { sensitivities: names.iter().map(|&name| name.into()).collect(), ..Extras::default() };
    let rough = Settings { tolerance: Tolerance::Relative(0.005), ..settings("") };
    let solved = Solved::new(file(text, &[]), &rough, &extras, &Silent).unwrap_or_else(|error| panic!("{error}"));
    let all: Vec<_> = names.iter().map(|&name| solved.figures().sensitivities[name].clone()).collect();
    assert!(all.iter().all(|own| own.technique == technique), "{all:?}");
    all
}

/// It must be within three standard errors and a `slack` for the truth's own error, and those must be small.
#[track_caller]
fn assert_finds(found: &Sensitivity, entry: usize, truth: f64, slack: f64) {
    assert_near(found.value[entry], truth, 3.0 * found.stderr[entry] + slack);
    assert!(found.stderr[entry] <= 0.02 * truth.abs() + slack, "{found:?}");
}

fn difference(text: &str, [below, above]: [&str; 2], step: f64) -> f64 {
    let exact = Settings { tolerance: Tolerance::Relative(1e-4), ..settings("") };
    (solve(file(text, &[above]), &exact).figures().value - solve(file(text, &[below]), &exact).figures().value) / step
}

#[test]
fn the_greeks_are_those_of_black_and_scholes() {
    let [_, delta, vega, rho, by_strike, by_time] = black_scholes(100.0, 1.0);
    let greeks = found(CALL, &["spot", "volatility", "half_volatility", "rate", "strike"], Technique::Pathwise);
    for (found, truth) in greeks.iter().zip([delta, vega, 2.0 * vega, rho, by_strike]) {
        assert_finds(found, 0, truth, 0.0);
    }
    assert_finds(&found(CALL, &["horizon"], Technique::FixedPolicy)[0], 0, by_time, 0.0);
    for (found, truth) in found(CALL_BSDE, &["spot", "volatility"], Technique::ReSolved).iter().zip([delta, vega]) {
        assert_finds(found, 0, truth, 0.001 * truth);
    }
}

#[test]
fn a_jump_is_not_lost_along_paths() {
    // A digital call is minus the call's slope in its strike, and its delta is vega over the spot, the spread and the strike.
    let digital = CALL.replace("max(price - strike, 0)", "price > strike");
    let truth = black_scholes(100.0, 1.0)[2] / (100.0 * 0.2 * 105.0);
    assert_finds(&found(&digital, &["spot"], Technique::FixedPolicy)[0], 0, truth, 0.0);
}

#[test]
fn a_parameter_of_a_law_counts() {
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 2
        parameters = { mean = [2, 3], scale = [1, 2, 3] }
        noise.count.law = "poisson(mean[n])"
        noise.offer = { law = "normal(0, scale[n])", observed = true }
        state.x = { initial = 0, next = "x" }
        control.take.values = [0, 1]
        payoff.running = "count^2 + take*offer"
    "#;
    let by_mean = &found(text, &["mean"], Technique::FixedPolicy)[0];
    assert_finds(by_mean, 0, 5.0, 0.0);
    assert_finds(by_mean, 1, 7.0, 0.0);
    let (by_scale, half_mean) =
        (&found(text, &["scale"], Technique::FixedPolicy)[0], std::f64::consts::TAU.sqrt().recip());
    [half_mean, half_mean, 0.0]
        .into_iter()
        .enumerate()
        .for_each(|(entry, truth)| assert_finds(by_scale, entry, truth, 1e-3));
}

#[test]
fn a_curve_has_the_re_solved_slope_in_each_entry() {
    let deltas = &found(STORE, &["curve"], Technique::Pathwise)[0];
    assert_eq!(deltas.shape, [5]);
    for entry in 0..5 {
        let curve = |shift: f64| {
            let mut curve = [10.0, 9.0, 11.0, 13.0, 10.0];
            curve[entry] += shift;
            format!("curve={curve:?}")
        };
        assert_finds(deltas, entry, difference(STORE, [&curve(-0.1), &curve(0.1)], 0.2), 0.006);
    }
}

#[test]
fn early_exercise_has_the_re_solved_delta() {
    let put = CALL.replace("price - strike", "strike - price").replace(", allowed = \"n == steps\"", "");
    assert_finds(
        &found(&put, &["spot"], Technique::Pathwise)[0],
        0,
        difference(&put, ["spot=99", "spot=101"], 2.0),
        0.002,
    );
}

#[test]
fn a_limit_is_worth_what_it_lets_the_policy_do() {
    let by_capacity = &found(STORE, &["capacity"], Technique::ReSolved)[0];
    assert_eq!(by_capacity.step, [2.0]);
    assert_finds(by_capacity, 0, difference(STORE, ["capacity=1", "capacity=3"], 2.0), 0.001);

    // All that may be is spent, so the value is three times the root of the allowance.
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 3
        parameters.allowance = 4
        noise.shock.law = "normal(0, 1)"
        state.x = { initial = 0, next = "shock" }
        control.spend.range = [0, "allowance"]
        payoff.running = "sqrt(spend) + 0.01*x"
    "#;
    assert_finds(&found(text, &["allowance"], Technique::ReSolved)[0], 0, 0.75, 0.001);
}

#[test]
fn a_wrong_name_is_refused() {
    let extras = Extras { sensitivities: vec!["spott".into()], ..Extras::default() };
    assert_refused(Solved::new(file(CALL, &[]), &settings(""), &extras, &Silent), "did you mean `spot`?");
}

#[test]
fn a_slope_that_paths_leave_rough_is_solved_again() {
    // The bet pays for itself on average, and drowns the slope of the 0.5 that comes with it.
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 2
        parameters.chance = 0.3
        noise = { win.law = "bernoulli(chance)", shock.law = "normal(0, 1)" }
        state.x = { initial = 0, next = "shock" }
        control.take.values = [0, 1]
        payoff.running = "0.5*take*win + 100*(win - chance) + 0.01*x"
    "#;
    let extras = Extras { sensitivities: vec!["chance".into()], ..Extras::default() };
    // An option that only another method knows must not stop the solves on either side.
    let settings = Settings { tolerance: Tolerance::Relative(0.02), ..settings("degree=3") };
    let solved = Solved::new(file(text, &[]), &settings, &extras, &Silent).unwrap();
    let found = &solved.figures().sensitivities["chance"];
    assert_eq!(found.technique, Technique::ReSolved);
    assert_finds(found, 0, 1.0, 0.03);
}
