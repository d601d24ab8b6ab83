//! The driver believes a solver only as far as its levels and its policy bear it out.

use std::sync::Arc;

use retrograde_core_types::{Distribution, Fit, Problem, Refinement, SolveError, Solver, Source, Watch};
use retrograde_evaluation::{Answer, Ending, Tolerance, refine};

use crate::walk::{Guess, Push, Walk};

fn optimum(step: usize, x: f64) -> f64 {
    Walk::value(step, x, &|x| x + 1.0)
}

/// A solver whose value is off by each of `errors` in turn, and whose policy is always `push`; 1 is best.
#[derive(Clone)]
struct Scripted {
    errors: std::vec::IntoIter<f64>,
    push: f64,
}

impl Solver for Scripted {
    fn name(&self) -> &'static str {
        "scripted"
    }

    fn assess(&self, _: &Arc<dyn Problem>) -> Result<String, SolveError> {
        Ok("it knows the answer".into())
    }

    fn start(&self, _: Arc<dyn Problem>, _: u64, _: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        Ok(Box::new(self.clone()))
    }
}

impl Refinement for Scripted {
    fn refine(&mut self, _: &Watch) -> Result<Option<Fit>, SolveError> {
        Ok(self.errors.next().map(|error| Fit {
            value: optimum(0, 1.0) + error,
            policy: Arc::new(Push(self.push)),
            value_function: Some(Arc::new(Guess(optimum))),
            effort: String::new(),
        }))
    }
}

fn drive(errors: impl Iterator<Item = f64>, push: f64, tolerance: f64) -> Result<Answer, SolveError> {
    let problem: Arc<dyn Problem> = Arc::new(Walk::new(&[Source::Fixed(Distribution::STANDARD_NORMAL)]));
    let solver = Scripted { errors: errors.collect::<Vec<_>>().into_iter(), push };
    refine(&problem, &solver, Tolerance::Absolute(tolerance), 0, &Watch::default())
}

fn halving(levels: i32) -> impl Iterator<Item = f64> {
    (0..levels).map(|level| 0.5f64.powi(level))
}

fn covers(answer: &Answer) -> bool {
    (answer.value - optimum(0, 1.0)).abs() <= answer.value_error + 1e-9
}

#[test]
fn it_stops_soon_after_the_tolerance_is_met() {
    for (tolerance, levels_needed) in [(0.1, 5), (0.001, 11)] {
        let answer = drive(halving(30), 1.0, tolerance).unwrap();
        assert!(answer.ending == Ending::Met && answer.is_accurate() && covers(&answer), "{answer:?}");
        assert!(answer.levels.len() <= levels_needed + 2, "{answer:?}");
    }
}

#[test]
fn levels_that_agree_on_a_wrong_value_are_caught_by_the_policy() {
    for bias in [0.3, -0.3] {
        let answer = drive(halving(30).map(|error| bias + 0.01 * error), 1.0, 0.01).unwrap();
        assert!(!answer.is_accurate() && answer.ending != Ending::Met && covers(&answer), "{answer:?}");
    }
}

#[test]
fn a_right_value_with_a_poor_policy_is_not_accurate() {
    let answer = drive(halving(30), 0.9, 0.01).unwrap();
    assert!(!answer.is_accurate() && covers(&answer), "{answer:?}");
    assert!((answer.policy_value - Walk::value(0, 1.0, &|x| x + 0.9)).abs() < 1e-9, "{answer:?}");
}

#[test]
fn it_says_why_it_fell_short() {
    let wandering = drive((0..30).map(|level| (-1f64).powi(level)), 1.0, 0.01).unwrap();
    let cramped = drive(halving(3), 1.0, 0.01).unwrap();
    assert_eq!([wandering.ending, cramped.ending], [Ending::Stalled, Ending::NoRoom]);
    assert!(covers(&wandering) && covers(&cramped), "{wandering:?}\n{cramped:?}");
}

#[test]
fn a_tolerance_must_be_a_positive_number() {
    for tolerance in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(drive(halving(3), 1.0, tolerance), Err(SolveError::Settings(_))), "{tolerance}");
    }
}
