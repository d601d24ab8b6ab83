//! Least squares against the conditions that define it.

use ndarray::{Array2, Axis, array, concatenate, s};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use retrograde_numerics::{LeastSquares, LinearFit, NotFinite, multiply};

fn random(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || generator.random_range(-1.0..1.0))
}

fn fit(features: &Array2<f64>, targets: &Array2<f64>) -> LinearFit {
    let mut sums = LeastSquares::new(features.nrows(), targets.nrows());
    sums.add(features.view(), targets.view());
    sums.solve().unwrap()
}

fn largest(array: Array2<f64>) -> f64 {
    array.fold(0.0, |most, value| value.abs().max(most))
}

#[test]
fn weighted_residuals_are_orthogonal_to_the_features_however_the_samples_are_split() {
    for (seed, size) in [(1, 1), (2, 7), (3, 40), (4, 150)] {
        let (features, targets) = (random(size, 400, seed), random(3, 400, seed + 10));
        let weights = random(1, 400, seed + 20).mapv(f64::abs);
        let mut sums = LeastSquares::new(size, 3);
        for part in [0..0, 0..1, 1..130, 130..400] {
            let mut piece = LeastSquares::new(size, 3);
            let columns = s![.., part.clone()];
            piece.add_weighted(features.slice(columns), targets.slice(columns), &weights.as_slice().unwrap()[part]);
            sums.merge(&piece);
        }
        let mut fitted = Array2::zeros((3, 400));
        multiply(sums.solve().unwrap().coefficients.view(), features.view(), fitted.view_mut());
        assert_eq!(sums.samples(), 400);
        assert!(largest(((fitted - targets) * weights).dot(&features.t())) < 1e-10);
    }
}

#[test]
fn redundant_features_change_no_prediction() {
    let (features, targets) = (random(5, 300, 1), random(2, 300, 2));
    let redundant = concatenate![Axis(0), Array2::zeros((1, 300)), random(4, 5, 3).dot(&features), features];
    let found = fit(&redundant, &targets);
    assert_eq!(found.rank, 5);
    assert!(largest(found.coefficients.dot(&redundant) - fit(&features, &targets).coefficients.dot(&features)) < 1e-10);
}

#[test]
fn units_do_not_matter() {
    let features = random(3, 50, 1) * array![[1e-30], [1.0], [1e40]];
    let truth = array![[2e30, -1.0, 3e-40]];
    assert!(largest(fit(&features, &truth.dot(&features)).coefficients / truth - 1.0) < 1e-12);
}

#[test]
fn too_few_samples_are_interpolated() {
    let (features, targets) = (random(9, 4, 1), random(1, 4, 2));
    assert!(largest(fit(&features, &targets).coefficients.dot(&features) - targets) < 1e-10);
    assert_eq!(LeastSquares::new(2, 1).solve(), Ok(LinearFit { coefficients: array![[0.0, 0.0]], rank: 0 }));
}

#[test]
fn a_ridge_shrinks_a_lone_coefficient_by_its_share() {
    let mut sums = LeastSquares::new(1, 1);
    sums.add(array![[1.0, 2.0]].view(), array![[3.0, 6.0]].view());
    assert!((sums.solve_with_ridge(0.5).unwrap().coefficients[[0, 0]] - 2.0).abs() < 1e-12);
}

#[test]
fn numbers_that_are_not_finite_are_refused() {
    for (feature, target) in [(f64::NAN, 1.0), (1.0, f64::INFINITY), (1e200, 1.0)] {
        let mut sums = LeastSquares::new(1, 1);
        sums.add(array![[feature]].view(), array![[target]].view());
        assert_eq!(sums.solve(), Err(NotFinite));
    }
}
