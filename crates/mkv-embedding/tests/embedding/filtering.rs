//! Unknown constants. A crowd draws them once from the prior and knows no posterior, so it checks the filter.

use retrograde_core_types::{Block, Problem};

use crate::common::*;

fn learning(prior: &str) -> Text {
    let text = Text::new(6).unknown("theta", prior).common("y", "normal(0.3 + 0.5*theta, 0.8)");
    text.state("total", 1.0, "total + 2*y - 0.1*n").paying("u*y", "total^2/20")
}

#[test]
fn the_forecast_under_a_normal_prior_is_the_kalman_filter() {
    let embedding = learning("normal(1, 2)").embed();
    assert_eq!(states(&embedding), ["total"]);
    let problem = embedding.model().compile().unwrap();
    let (mut mean, mut variance, mut total) = (1.0, 4.0, 1.0);
    for (n, error) in [0.7, -1.2, 0.1, 2.0, -0.4, 0.9].into_iter().enumerate() {
        let spread: f64 = 0.25 * variance + 0.64;
        let seen = 0.3 + 0.5 * mean + spread.sqrt() * error;
        let one = |value| Block::repeated(&[value], 1);
        let moved = problem.transition(n, &one(total), &one(1.0), &one(error));
        assert_close(moved.payoff.row(0)[0], seen, 1e-12);
        total = moved.next.row(0)[0];
        (mean, variance) = (mean + 0.5 * variance * error / spread.sqrt(), variance * 0.64 / spread);
    }
}

#[test]
fn any_prior_gives_what_drawing_the_unknown_first_gives() {
    let policy = Rule(|_, state: &[f64]| state[0].tanh());
    for prior in ["normal(1, 2)", "discrete([-2, 3], [1, 2])", "uniform(-3, 4)", "lognormal(0, 0.5)", "poisson(2)"] {
        let embedding = learning(prior).embed();
        assert_eq!(states(&embedding), ["total"]);
        assert_agree(derived_value(&embedding, &policy, 10_000), crowd_value(&embedding, &policy, 1, 10_000), 0.02);
    }
}

#[test]
fn a_price_stands_in_for_the_score() {
    let text = Text::new(6).unknown("theta", "normal(0.05, 0.1)").common("y", "normal(theta, 0.1)");
    let embedding = text.state("price", 6.0, "price*exp(y - 0.01)").paying("0", "price").embed();
    assert_eq!(states(&embedding), ["price"]);
    let value = derived_value(&embedding, &constant(0.0), 40_000);
    assert!((value.mean - 6.0 * (0.24f64 + (0.36 + 0.06) / 2.0).exp()).abs() < 4.0 * value.stderr);
}

#[test]
fn two_unknowns_are_learnt_at_a_rate_that_the_control_sets() {
    for prior in ["normal([1, -1], [1, 0.5])", "empirical([[1, 0], [0, 2], [-1, -1]])"] {
        let text = Text::new(4).vectors(&["theta", "y"], 2).unknown("theta", prior);
        let text = text.common("y", "normal([u*theta[0] + theta[1], theta[1] + level], [1, 0.5])");
        let embedding = text.state("level", 0.0, "tanh(y[0] - y[1])").paying("y[0]*y[1] + u*y[0]", "level").embed();
        assert_eq!(states(&embedding).len(), 5, "the level, two scores and the information that the control moves");
        let policy = Rule(|_, state: &[f64]| 1.0 + (state[1] - state[2]).tanh());
        assert_agree(derived_value(&embedding, &policy, 30_000), crowd_value(&embedding, &policy, 1, 30_000), 0.03);
    }
}

#[test]
fn a_crowd_may_move_with_an_unknown_drift() {
    let text = Text::new(4).unknown("theta", "discrete([0, 1], [1, 1])").own("z", "normal(0, 0.3)");
    let text = text.common("y", "normal(theta*E(x), 1)").state("x", 1.0, "x + z + 0.2*x*y - u");
    let (embedding, policy) = (text.paying("u^2", "x^2").embed(), Rule(|_, state: &[f64]| 0.2 * state[0]));
    assert_agree(derived_value(&embedding, &policy, 20_000), crowd_value(&embedding, &policy, 500, 4000), 0.03);
}
