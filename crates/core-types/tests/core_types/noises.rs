//! Correlated noises, and laws that are not valid.

use retrograde_core_types::{Block, Fault, Law, Laws, Model, Noise, Objective, Problem, Purpose, State, stream};
use retrograde_expr::{Expr, Shape, parse};

const PATHS: usize = 100_000;

fn expression(text: &str) -> Expr {
    parse(text, &mut vec![Expr::variable("x", Shape::Vector(3))]).unwrap()
}

/// Draws of a vector of three, whose law may use a state `x` that is `[1, 2, -1]`.
fn draws(law: &str, arguments: &[&str], correlation: Option<&str>) -> Result<Block, Fault> {
    let law = Law::named(law, &arguments.iter().map(|text| expression(text)).collect::<Vec<_>>())?;
    let w = Expr::variable("w", Shape::Vector(3));
    let problem = Model {
        noises: vec![Noise { correlation: correlation.map(expression), ..Noise::new(&w, law) }],
        states: vec![State::new(&expression("x"), expression("[1, 2, -1]"), &w)],
        horizon: 0.25,
        ..Model::new(Objective::Minimize, 1)
    }
    .compile()?;
    let (states, controls) = (problem.spec().initial(PATHS), Block::scratch(0, PATHS));
    let laws = Laws::resolve(&problem.spec().sources, &problem.law_arguments(0, &states, &controls));
    let draws = Laws::draw(&laws, PATHS, &mut stream(1, Purpose::Evaluation, 0));
    Ok(problem.transition(0, &states, &controls, &draws).next)
}

#[track_caller]
fn assert_covariance(draws: &Block, sd: [f64; 3], correlation: [[f64; 3]; 3]) {
    let draws = draws.view();
    let centred = [0, 1, 2].map(|row| (&draws.row(row) - draws.row(row).mean().unwrap()) / sd[row]);
    for (i, j) in (0..9).map(|entry| (entry / 3, entry % 3)) {
        let found = centred[i].dot(&centred[j]) / PATHS as f64;
        assert!((found - correlation[i][j]).abs() < 0.02, "entry ({i}, {j}) is {found}");
    }
}

#[test]
fn a_correlation_matrix_is_reproduced() {
    let matrix = [[1.0, 0.3, -0.6], [0.3, 1.0, 0.1], [-0.6, 0.1, 1.0]];
    let draws = draws("normal", &["x", "[1, 20, 0.01]"], Some(&format!("{matrix:?}"))).unwrap();
    assert_covariance(&draws, [1.0, 20.0, 0.01], matrix);
}

#[test]
fn one_number_correlates_every_pair_even_if_that_is_singular() {
    for r in [0.4, 1.0, -0.5] {
        let draws = draws("brownian", &[], Some(&r.to_string())).unwrap();
        assert_covariance(&draws, [0.5; 3], [[1.0, r, r], [r, 1.0, r], [r, r, 1.0]]);
    }
}

#[test]
fn components_are_otherwise_independent() {
    let identity = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    assert_covariance(&draws("poisson", &["[4, 9, 16]"], None).unwrap(), [2.0, 3.0, 4.0], identity);
    assert_covariance(&draws("discrete", &["[-1, 1]", "[1, 1]"], None).unwrap(), [1.0; 3], identity);
}

#[test]
fn correlation_is_refused_for_every_other_law() {
    for signature in Law::SIGNATURES.into_iter().filter(|law| !law.starts_with("normal") && *law != "brownian") {
        let name = signature.split('(').next().unwrap();
        let arguments: &[_] = match name {
            "discrete" => &["[0, 1]", "[1, 1]"],
            "empirical" => &["[[1, 2, 3], [4, 5, 6]]"],
            "uniform" => &["0", "1"],
            _ => &["3", "0.5"][1 - signature.matches(',').count()..],
        };
        assert!(draws(name, arguments, None).is_ok(), "{signature}");
        let fault = draws(name, arguments, Some("0.5")).unwrap_err();
        assert!(fault.message.contains("`normal` or `brownian`"), "{signature}: {fault}");
        assert_eq!(fault.place.unwrap().to_string(), "noise.w.correlation");
    }
}

#[test]
fn an_impossible_correlation_is_refused() {
    for (correlation, says) in [
        ("-0.6", "positive semidefinite"),
        ("1.1", "positive semidefinite"),
        ("[[1, 0.5, 0], [0.4, 1, 0], [0, 0, 1]]", "symmetric"),
        ("[[1, 0], [0, 1]]", "one number or"),
    ] {
        let fault = draws("brownian", &[], Some(correlation)).unwrap_err();
        assert!(fault.message.contains(says), "{correlation}: {fault}");
    }
}

#[test]
fn an_argument_that_the_state_makes_invalid_gives_no_number() {
    let laws: [(_, &[_]); 9] = [
        ("normal", &["0", "x"]),
        ("lognormal", &["0", "x"]),
        ("uniform", &["0", "x"]),
        ("exponential", &["x"]),
        ("gamma", &["x", "1"]),
        ("gamma", &["1", "x"]),
        ("poisson", &["x"]),
        ("geometric", &["x/4"]),
        ("binomial", &["x", "0.5"]),
    ];
    for (law, arguments) in laws {
        let drawn = draws(law, arguments, None).unwrap().lane(0);
        assert!(drawn[0].is_finite() && drawn[1].is_finite() && drawn[2].is_nan(), "{law}: {drawn:?}");
    }
}
