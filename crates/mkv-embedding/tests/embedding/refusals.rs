//! Models outside the class, and past the limits.

use retrograde_mkv_embedding::legible;

use crate::common::*;

fn particle(next: &str, terminal: &str) -> Text {
    Text::new(2).own("z", "normal(0, 1)").state("x", 1.0, next).paying("0", terminal)
}

#[track_caller]
fn assert_refused(text: Text, place: &str, term: Option<&str>, words: &str) {
    let refusal = text.field.embed().unwrap_err();
    assert_eq!(refusal.fault.place.unwrap().0, place);
    assert_eq!(refusal.term.as_ref().map(legible).as_deref(), term);
    assert!(refusal.fault.message.contains(words), "{}", refusal.fault.message);
}

#[test]
fn the_offending_term_is_named() {
    assert_refused(particle("x + 2*x*(x + z) + 1", "x"), "state.x.next", Some("2*x*(x + z)"), "must be affine");
    assert_refused(
        particle("x + z", "1 + abs(x - E(x))"),
        "payoff.terminal",
        Some("abs(x - E(x))"),
        "not a polynomial",
    );
    assert_refused(particle("x + z*E(sqrt(x))", "x"), "state.x.next", Some("sqrt(x)"), "not a polynomial");
    assert_refused(particle("x + z", "x^2.5"), "payoff.terminal", Some("x^2.5"), "not a polynomial");
    assert_refused(particle("x + z", "u"), "payoff.terminal", None, "may not use the control");
    assert_refused(particle("x + z", "x").own("y", "poisson(2*x)"), "noise.y.law", Some("x"), "the whole crowd");
    let vector = Text::new(2).vectors(&["x", "z"], 2).own("z", "normal(0, 1)").state("x", 1.0, "x + z");
    assert_refused(vector.paying("0", "2*sum(exp(x))"), "payoff.terminal", Some("exp(x)"), "not a polynomial");
}

#[test]
fn a_particles_own_state_has_no_range() {
    let mut text = particle("x + z", "x");
    text.field.particle.states[0].range = Some([0.0.into(), 2.0.into()]);
    assert_refused(text, "state.x.range", None, "differs between particles");
}

#[test]
fn an_unknown_must_shift_a_normal_observation() {
    let observed = |law| particle("x + y", "x").unknown("theta", "uniform(1, 2)").common("y", law);
    assert_refused(observed("normal(0, theta)"), "noise.y.law", None, "only in the mean");
    assert_refused(observed("poisson(theta)"), "noise.y.law", None, "only in the mean");
    assert_refused(observed("normal(theta^2, 1)"), "noise.y.law", None, "must be affine");
    assert_refused(observed("normal(theta, 1e-6)"), "unknown.theta.prior", None, "too wide");
    assert_refused(observed("normal(theta, 1)").paying("theta", "0"), "payoff.running", Some("theta"), "common noise");
}

#[test]
fn millions_of_moments_are_refused() {
    let crowd = |next, terminal| {
        Text::new(2).vectors(&["x", "z"], 40).own("z", "normal(0, 1)").state("x", 1.0, next).paying("0", terminal)
    };
    for (next, terminal) in [("x + z", "sum(x)^10"), ("x + z", "prod(x)"), ("x + z + u*sum(x)", "x[0]^8")] {
        assert_refused(crowd(next, terminal), "payoff.terminal", None, "more than 1000 moments");
    }
    assert_refused(particle("x + z", "x^1e7"), "payoff.terminal", Some("x^10000000"), "above the limit");
}

#[test]
fn degree_four_in_three_dimensions_is_within_the_limits() {
    let next = "x + u*[[1, 2, 3], [4, 5, 6], [7, 8, 10]] @ (x - E(x)) + (1 + x)*z + x*w";
    let text = Text::new(2).vectors(&["x", "z"], 3).own("z", "normal(0, 1)").common("w", "normal(0, 1)");
    assert_eq!(text.state("x", 1.0, next).paying("0", "sum(x)^4").embed().system().len(), 34);
}
