//! The error is not smaller than it should be.

use retrograde::core_types::{Field, Watch};
use retrograde::evaluation::BsdeEvaluator;
use retrograde::{Block, Settings, Silent, SolveError, Tolerance, solve};

use super::{assert_solves, open, read, try_solve};

/// `Y = 0` and a constant `Z`.
struct Flat(f64);

impl Field for Flat {
    fn steps(&self) -> usize {
        1
    }

    fn at(&self, _: usize, states: &Block) -> Block {
        Block::repeated(&[0.0, self.0], states.lanes())
    }
}

#[test]
fn a_wrong_field_costs_its_square_and_the_bound_covers_that() {
    // The true Z is 1, and Y(0) is -1/2.
    let body = "state.x = { initial = 0, next = \"x + dW\" }\npayoff = { driver = \"-z^2/2\", terminal = \"x\" }";
    let problem = read(body).unwrap();
    for error in [0.0, 0.3, -0.6] {
        let estimate =
            BsdeEvaluator::new(&problem, &Flat(1.0 + error), 32, 0, 0).run_to(8192, &Watch::default()).unwrap();
        let bias = error * error / 2.0;
        assert!((estimate.mean + 0.5 - bias).abs() <= 3.0 * estimate.stderr + 1e-12, "{estimate:?}");
        assert!((bias..=2.0 * bias + 1e-12).contains(&estimate.fit_error), "{estimate:?}");
    }
}

#[test]
fn the_error_covers_the_truth_about_19_times_in_20() {
    let covers = |&seed: &u64| {
        let settings = Settings { seed, tolerance: Tolerance::Relative(0.003), ..Settings::default() };
        let answer = solve(open("manufactured d=5"), &settings, &Silent).unwrap().answer;
        let phase: f64 = (0..5).map(|index| (-0.4 * f64::from(index)).exp() * 0.4 / 5f64.sqrt()).sum();
        (answer.value - 2.0 - phase.sin()).abs() <= answer.value_error
    };
    assert!((0..20).filter(covers).count() >= 18);
}

#[test]
fn a_stiff_quadratic_driver_is_solved_or_the_error_says_otherwise() {
    let (model, truth) = ("hjb-bsde strength=40", 4.013_074);
    assert_solves(open(model), "", 0.003, truth);
    let starved = try_solve(open(model), "method=deep-bsde steps=4 iterations=1", 0.003).unwrap();
    assert!(!starved.is_accurate() && (starved.value - truth).abs() <= starved.value_error, "{starved:?}");
}

#[test]
fn a_solution_that_blows_up_is_no_answer() {
    for (size, options) in [(1, ""), (5, "steps=16")] {
        let body = format!(
            "noise.dW.size = {size}\nstate.x = {{ size = {size}, initial = 0, next = \"x + dW\" }}
             payoff = {{ driver = \"y^2\", terminal = \"3 + sin(sum(x))\" }}"
        );
        match try_solve(read(&body).unwrap(), options, 0.01) {
            Ok(answer) => assert!(!answer.is_accurate(), "{answer:?}"),
            Err(error) => assert!(matches!(error, SolveError::Diverged(_)), "{error}"),
        }
    }
}
