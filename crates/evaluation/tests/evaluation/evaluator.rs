//! The estimate is unbiased whatever the value function, and its standard error is honest.

use retrograde_core_types::{Distribution, Family, SolveError, Source, ValueFunction, Watch};
use retrograde_evaluation::{Estimate, Evaluator};

use crate::walk::{Guess, Push, Walk};

const NORMAL: Source = Source::Fixed(Distribution::STANDARD_NORMAL);

fn estimate(walk: &Walk, guess: Option<&Guess>, paths: usize, seed: u64) -> Estimate {
    let guess = guess.map(|guess| guess as &dyn ValueFunction);
    Evaluator::new(walk, &Push(0.5), guess, seed).run_to(paths, &Watch::default()).unwrap()
}

#[test]
fn a_poor_value_function_adds_no_bias() {
    let guesses = [
        Guess(|_, x| -3.0 * x.abs()),
        Guess(|step, x| 10.0 * (5.0 * x + step as f64).sin()),
        Guess(|_, x| if x > 2.7 { 20.0 } else { 0.0 }),
        Guess(|_, x| if x > 6.0 { f64::NEG_INFINITY } else { (x - 1.0).sqrt() }),
    ];
    let fixed = |law| vec![Source::Fixed(law)];
    let binomial = Source::Fixed(Distribution::Binomial { trials: 3.0, p: 0.5 });
    // Each has the mean of a step's draws as a constant plus a share of the state.
    for (sources, constant, share) in [
        (vec![NORMAL], 0.0, 0.0),
        (fixed(Distribution::Uniform { lo: -1.0, hi: 3.0 }), 1.0, 0.0),
        (fixed(Distribution::Gamma { shape: 0.7, scale: 2.0 }), 1.4, 0.0),
        (fixed(Distribution::Poisson { mean: 30.0 }), 30.0, 0.0),
        (fixed(Distribution::Geometric { p: 0.75 }), 3.0, 0.0),
        (vec![NORMAL, binomial, NORMAL], 1.5, 0.0),
        (vec![Source::Varying(Family::Poisson)], 0.0, 1.0),
    ] {
        let truth = Walk::value(0, 1.0, &|x| x + 0.5 + constant + share * x);
        for (seed, guess) in (0..).zip(&guesses) {
            let found = estimate(&Walk::new(&sources), Some(guess), 40_000, seed);
            assert!((found.mean - truth).abs() < 4.0 * found.stderr, "{sources:?}, guess {seed}: {found:?}, {truth}");
            assert!(found.stderr < 0.02 * truth, "{sources:?}, guess {seed}: {found:?} could hide a bias");
        }
    }
}

#[test]
fn the_true_value_function_removes_the_variance() {
    let exact = Guess(|step, x| Walk::value(step, x, &|x| x + 0.5));
    let found = estimate(&Walk::new(&[NORMAL, NORMAL]), Some(&exact), 512, 0);
    assert!((found.mean - exact.0(0, 1.0)).abs() < 1e-9 && found.stderr < 1e-9 && found.spread > 1.0, "{found:?}");
}

#[test]
fn two_standard_errors_cover_the_truth_19_times_in_20() {
    let (walk, truth) = (Walk::new(&[NORMAL]), Walk::value(0, 1.0, &|x| x + 0.5));
    for guess in [None, Some(&Guess(|_, x| x.abs()))] {
        let estimates = (0..400).map(|seed| estimate(&walk, guess, 512, seed));
        let covered = estimates.filter(|found| (found.mean - truth).abs() <= 1.96 * found.stderr).count();
        assert!((365..=393).contains(&covered), "{covered} of 400");
    }
}

#[test]
fn running_in_parts_changes_nothing_and_a_new_round_has_new_paths() {
    let (walk, watch) = (Walk::new(&[NORMAL]), Watch::default());
    let evaluator = || Evaluator::new(&walk, &Push(0.5), None, 3);
    let (whole, mut parts) = (evaluator().run_to(4096, &watch).unwrap(), evaluator());
    parts.run_to(1000, &watch).unwrap();
    assert_eq!(parts.run_to(4096, &watch).unwrap(), whole);
    assert_ne!(evaluator().in_round(1).run_to(4096, &watch).unwrap().mean, whole.mean);
}

#[test]
fn a_control_outside_its_range_is_reported() {
    for push in [1.5, f64::NAN] {
        let failure = Evaluator::new(&Walk::new(&[NORMAL]), &Push(push), None, 0).run_to(512, &Watch::default());
        assert!(
            matches!(&failure, Err(SolveError::Problem(fault)) if fault.message.contains("at step 0")),
            "{failure:?}"
        );
    }
}
