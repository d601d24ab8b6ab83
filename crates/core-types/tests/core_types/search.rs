//! The search over controls, against trying every point of a fine grid.

use std::sync::Arc;

use retrograde_core_types::{Block, Candidates, Control, Model, Objective, Problem, Search, Stages, State, score};
use retrograde_expr::{Expr, Shape, parse};

const STATES: usize = 41;

/// Rounding that a chosen control may show at the edge of a limit.
const EDGE: f64 = 1e-7;

/// A formula of the state `x`, the scalar controls `a` and `b`, and the vector control `v`.
fn expression(text: &str) -> Expr {
    let mut variables = Vec::from(["x", "a", "b"].map(|name| Expr::variable(name, Shape::Scalar)));
    variables.push(Expr::variable("v", Shape::Vector(4)));
    parse(text, &mut variables).unwrap()
}

fn between(name: &str, lo: &str, hi: &str) -> Control {
    Control::between(&expression(name), expression(lo), expression(hi))
}

fn evenly(lo: f64, hi: f64, count: usize) -> Vec<f64> {
    (0..count).map(|index| lo + (hi - lo) * index as f64 / (count - 1) as f64).collect()
}

fn product(axes: &[Vec<f64>]) -> Vec<Vec<f64>> {
    axes.iter().fold(vec![vec![]], |points, axis| {
        points.iter().flat_map(|point| axis.iter().map(move |&value| [&point[..], &[value]].concat())).collect()
    })
}

/// One step at states from -1 to 1, and what the search chooses at each.
fn choices(controls: Vec<Control>, running: &str, constraints: &[&str]) -> Vec<(f64, Vec<f64>, f64)> {
    let x = expression("x");
    let model = Model {
        states: vec![State::new(&x, 0.0, &x)],
        controls,
        constraints: constraints.iter().map(|text| expression(text).into()).collect(),
        running: expression(running),
        ..Model::new(Objective::Maximize, 1)
    };
    let problem = Arc::new(model.compile().unwrap());
    let search = Search { scales: vec![1.0; problem.spec().controls.len()], scan: 17, precision: 1e-10 };
    let mut states = Block::scratch(1, STATES);
    states.row_mut(0).copy_from_slice(&evenly(-1.0, 1.0, STATES));
    let reward = |candidates: &Candidates, out: &mut [f64]| out.copy_from_slice(candidates.reward());
    let choice = search.best(&Stages::new(problem).unwrap(), 0, &states, &reward);
    (0..STATES).map(|lane| (states.row(0)[lane], choice.controls.lane(lane), choice.scores.row(0)[lane])).collect()
}

/// `reward` restates the model in Rust, with `None` for a control that is not admissible. Each choice must be
/// admissible, earn its score, and do as well as every point of the grid that `axes` span.
#[track_caller]
fn assert_best(choices: Vec<(f64, Vec<f64>, f64)>, axes: &[Vec<f64>], reward: impl Fn(f64, &[f64]) -> Option<f64>) {
    let grid = product(axes);
    for (x, control, score) in choices {
        let Some(earned) = reward(x, &control) else { panic!("{control:?} is not admissible at {x}") };
        let best = grid.iter().filter_map(|point| reward(x, point)).reduce(f64::max).unwrap();
        assert!((earned - score).abs() < 1e-9, "at {x}, {control:?} earns {earned}, not {score}");
        assert!(earned >= best - 1e-5, "at {x}, {control:?} earns {earned}, but {best} can be had");
    }
}

fn within(value: f64, lo: f64, hi: f64) -> bool {
    (lo - EDGE..=hi + EDGE).contains(&value)
}

#[test]
fn listed_values() {
    let values = [3.0, -2.0, 0.5, 7.0, 1.0];
    let found = choices(vec![Control::among(&expression("a"), &values)], "sin(3*a*x + a)", &["a*x <= 2"]);
    assert_best(found, &[values.into()], |x, u| {
        (values.contains(&u[0]) && u[0] * x <= 2.0).then(|| (3.0 * u[0] * x + u[0]).sin())
    });
}

#[test]
fn a_short_range_of_whole_numbers_with_no_pattern() {
    let found = choices(vec![between("a", "-3.5", "12 + 4*x").whole()], "sin(a^2 + 9*x)", &[]);
    assert_best(found, &[evenly(-3.0, 16.0, 20)], |x, u| {
        (u[0].fract() == 0.0 && within(u[0], -3.5, 12.0 + 4.0 * x)).then(|| (u[0].powi(2) + 9.0 * x).sin())
    });
}

#[test]
fn a_long_range_of_whole_numbers_with_a_fixed_cost() {
    let found = choices(vec![between("a", "0", "5000").whole()], "-abs(a - 1234.3*(1 + x)) - 400*(a > 0)", &[]);
    assert_best(found, &[evenly(0.0, 5000.0, 5001)], |x, u| {
        (u[0].fract() == 0.0 && within(u[0], 0.0, 5000.0))
            .then(|| -(u[0] - 1234.3 * (1.0 + x)).abs() - if u[0] > 0.0 { 400.0 } else { 0.0 })
    });
}

#[test]
fn a_range_that_moves_with_the_state() {
    let found = choices(vec![between("a", "x - 1", "1 - x/2")], "(2 + 2*x)*a - exp(a)", &[]);
    assert_best(found, &[evenly(-2.0, 1.5, 3501)], |x, u| {
        within(u[0], x - 1.0, 1.0 - x / 2.0).then(|| (2.0 + 2.0 * x) * u[0] - u[0].exp())
    });
}

#[test]
fn no_range_and_a_peak_far_away() {
    let found = choices(vec![Control::real(&expression("a"))], "-sqrt(1 + (a - 300*x)^2)", &[]);
    assert_best(found, &[evenly(-300.0, 300.0, STATES)], |x, u| Some(-(u[0] - 300.0 * x).hypot(1.0)));
}

#[test]
fn several_peaks() {
    let found = choices(vec![between("a", "-3", "3")], "cos(4*a + 3*x) - 0.05*(a - 2*x)^2", &[]);
    assert_best(found, &[evenly(-3.0, 3.0, 6001)], |x, u| {
        within(u[0], -3.0, 3.0).then(|| (4.0 * u[0] + 3.0 * x).cos() - 0.05 * (u[0] - 2.0 * x).powi(2))
    });
}

#[test]
fn a_peak_at_the_edge_of_a_jump() {
    let found = choices(vec![between("a", "0", "4")], "0.7*(a >= 2.123) - 0.3*(a - 1 - x)^2", &[]);
    assert_best(found, &[evenly(0.0, 4.0, 4001)], |x, u| {
        within(u[0], 0.0, 4.0).then(|| if u[0] >= 2.123 { 0.7 } else { 0.0 } - 0.3 * (u[0] - 1.0 - x).powi(2))
    });
}

#[test]
fn off_or_within_a_range() {
    let plant = Control { values: Some(expression("[0]")), ..between("a", "2", "10") };
    assert_best(choices(vec![plant], "(5 + 5*x)*a - a^2 - 1", &[]), &[evenly(0.0, 10.0, 1001)], |x, u| {
        (u[0] == 0.0 || within(u[0], 2.0, 10.0)).then(|| (5.0 + 5.0 * x) * u[0] - u[0].powi(2) - 1.0)
    });
}

#[test]
fn a_whole_number_beside_a_real_one() {
    let controls = vec![between("a", "0", "6"), between("b", "0", "4").whole()];
    let found = choices(controls, "(2 + x)*log(1 + a) - 0.9*b", &["a <= 1.5*b"]);
    assert_best(found, &[evenly(0.0, 6.0, 601), evenly(0.0, 4.0, 5)], |x, u| {
        (u[1].fract() == 0.0 && within(u[1], 0.0, 4.0) && within(u[0], 0.0, 1.5 * u[1]))
            .then(|| (2.0 + x) * u[0].ln_1p() - 0.9 * u[1])
    });
}

#[test]
fn two_ranges_inside_a_circle() {
    let controls = vec![between("a", "-2", "2"), between("b", "-2", "2")];
    let found = choices(controls, "a*cos(3*x) + b*sin(3*x)", &["a^2 + b^2 <= 1"]);
    let best_directions: Vec<_> =
        evenly(-3.0, 3.0, STATES).iter().flat_map(|angle| [angle.cos(), angle.sin()]).collect();
    assert_best(found, &[best_directions.clone(), best_directions], |x, u| {
        within(u[0].hypot(u[1]), 0.0, 1.0).then(|| u[0] * (3.0 * x).cos() + u[1] * (3.0 * x).sin())
    });
}

#[test]
fn a_constraint_that_leaves_two_narrow_pieces() {
    let found = choices(vec![between("a", "-5", "5")], "-(a - x)^2", &["abs(abs(a) - 2.2) <= 0.05"]);
    assert_best(found, &[evenly(-5.0, 5.0, 1001)], |x, u| within(u[0].abs(), 2.15, 2.25).then(|| -(u[0] - x).powi(2)));
}

#[test]
fn a_vector_that_shares_a_budget() {
    let found = choices(vec![between("v", "0", "1")], "dot([1, 2 + x, 2, 2 - x], log(0.2 + v))", &["sum(v) <= 1"]);
    assert_best(found, &vec![evenly(0.0, 1.0, 21); 4], |x, u| {
        (u.iter().all(|&share| within(share, 0.0, 1.0)) && within(u.iter().sum(), 0.0, 1.0))
            .then(|| [1.0, 2.0 + x, 2.0, 2.0 - x].iter().zip(u).map(|(gain, share)| gain * (0.2 + share).ln()).sum())
    });
}

#[test]
fn a_state_with_no_admissible_control_scores_as_trouble() {
    for (x, _, score) in choices(vec![between("a", "0", "1")], "a", &["a <= x + 0.01"]) {
        assert_eq!(score::is_trouble(score), x < -0.01, "at {x}");
    }
}
