//! The backward scheme on grids.

use retrograde::{Settings, Silent, solve};

use super::{assert_cosine_surface, assert_solves, cosine, open, read, try_solve};

#[test]
fn it_is_the_default_in_few_dimensions() {
    let solution = solve(open("cosine d=2"), &Settings::default(), &Silent).unwrap();
    assert_eq!(solution.method, "backward-grid");
    assert!((solution.answer.value - cosine(0.0, 2.0)).abs() <= solution.answer.value_error);
    assert_cosine_surface(&solution.answer, 2, 0.02);
}

#[test]
fn it_converges_at_second_order() {
    let levels = try_solve(open("cosine d=1"), "steps=256", 1e-9).unwrap().levels;
    let errors: Vec<_> = levels.iter().map(|level| (level - cosine(0.0, 1.0)).abs()).collect();
    assert!(errors.len() == 3 && errors[2] < errors[0] / 9.0 && errors[2] < 1e-4, "{errors:?}");
}

#[test]
fn z_goes_with_the_increments_as_the_model_names_them() {
    // The driver adds a drift of 0.5 to the first increment alone, and x[0] + 2*x[1] has variance 7.4.
    let body = r#"
        noise.dW.size = 2
        noise.dW.correlation = 0.6
        state.x = { size = 2, initial = 0, next = "x + dW" }
        payoff = { driver = "0.5*z[0]", terminal = "cos((x[0] + 2*x[1])/2)" }"#;
    for method in ["backward-grid", "multistep", "dbdp1"] {
        assert_solves(read(body).unwrap(), &format!("method={method}"), 0.005, 0.25f64.cos() * (-7.4f64 / 8.0).exp());
    }
}

#[test]
fn kinks_and_obstacles() {
    // Black and Scholes at the borrowing rate, and a binomial tree.
    assert_solves(open("borrowed-call d=2"), "", 0.002, 13.040_839);
    assert_solves(open("american-put d=1"), "", 0.002, 0.060_904);
}

#[test]
fn a_discount_and_a_table_by_step_keep_their_meaning_at_other_step_counts() {
    let body = r#"
        discount = 0.9
        parameters.drift = [1, 2, 3, 6]
        state.x = { initial = 1, next = "x + drift[n]*dt + dW" }
        payoff.terminal = "x""#;
    assert_solves(read(body).unwrap(), "", 0.001, 4.0 * 0.9f64.powi(4));
}

#[test]
fn a_stiff_model_gets_shorter_steps() {
    let body = r#"
        state.x = { initial = 1, next = "x - 40*x*dt + dW" }
        payoff = { driver = "50*(1 + x^2 - y)", terminal = 0 }"#;
    // The mean of x^2 is 1/80 + 79/80 exp(-80 t), and it is discounted at the rate 50.
    assert_solves(read(body).unwrap(), "", 0.005, 1.0 + 1.0 / 80.0 + 79.0 / 80.0 * 50.0 / 130.0);
}
