//! What each basis can fit, and how fast its error falls.

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use retrograde_core_types::{Block, Stream};
use retrograde_regression::{Basis, Design, Fitted, Sums};

fn uniform(features: usize, points: usize, seed: u64) -> Block {
    let mut rng = Stream::seed_from_u64(seed);
    Array2::from_shape_simple_fn((features, points), || rng.random::<f64>()).view().into()
}

fn values(features: &Block, function: impl Fn(&[f64]) -> f64) -> Block {
    Array2::from_shape_fn((1, features.lanes()), |(_, lane)| function(&features.lane(lane))).view().into()
}

fn fit(design: &Design, sample: &Block, function: impl Fn(&[f64]) -> f64) -> Fitted {
    let mut sums = Sums::new(Basis::new(design, sample), 1);
    sums.add(sample, &values(sample, function), None);
    sums.solve().unwrap()
}

/// The root mean square error on fresh points.
fn error(design: &Design, features: usize, function: impl Fn(&[f64]) -> f64 + Copy) -> f64 {
    let fresh = uniform(features, 333, 2);
    let missed =
        &fit(design, &uniform(features, 8000, 1), function).at(&fresh).view() - &values(&fresh, function).view();
    missed.pow2().mean().unwrap().sqrt()
}

fn spline(knots: usize) -> Design {
    Design { knots, compressed: 9, ..Design::polynomial(2) }
}

#[test]
fn polynomials_have_every_monomial() {
    for (features, degree, size) in [(1, 5, 6), (3, 3, 20), (6, 2, 28)] {
        assert_eq!(Basis::new(&Design::polynomial(degree), &uniform(features, 99, 0)).size(), size);
    }
    assert!(error(&Design::polynomial(3), 3, |x| x[0] * x[1] * x[2] - 2.0 * x[2].powi(3) + x[1]) < 1e-6);
}

#[test]
fn errors_fall_at_the_order_of_the_basis() {
    let wave = |x: &[f64]| (3.0 * x.iter().sum::<f64>()).sin();
    assert!((3.3..4.7).contains(&(error(&Design::local(16), 2, wave) / error(&Design::local(64), 2, wave))));
    assert!((6.0..16.0).contains(&(error(&spline(16), 1, wave) / error(&spline(32), 1, wave))));
}

#[test]
fn cells_have_equal_mass() {
    let sample = Block::from(uniform(2, 1200, 3).view().mapv(|x| (9.0 * x).exp()).view());
    let (basis, mut counts) = (Basis::new(&Design::local(12), &sample), [0; 12]);
    basis.locate(&sample).into_iter().for_each(|cell| counts[cell] += 1);
    assert!(counts.iter().all(|count| (97..=103).contains(count)), "{counts:?}");
}

#[test]
fn fits_go_on_as_lines_far_from_the_sample() {
    // Compression once left a second copy of the feature, whose huge coefficient showed only outside the sample.
    let sample = Block::from((1000.0 + &uniform(1, 2000, 4).view()).view());
    for design in [spline(12), Design::polynomial(6)] {
        let fitted = fit(&design, &sample, |x| (x[0] - 1000.0).powi(2));
        let at = |x| fitted.at(&Block::repeated(&[x], 1)).row(0)[0];
        assert!((at(1011.0) - 21.0).abs() < 0.3 && at(990.0).abs() < 0.3, "{design:?}");
    }
}

#[test]
fn constant_repeated_and_two_valued_features_do_no_harm() {
    let x = uniform(2, 500, 5);
    let flag = Block::from(x.part(1..2).view().mapv(f64::round).view());
    let sample = Block::stacked(&[&Block::filled(1, 500, 7.0), &flag, &x.part(0..1), &x.part(0..1)]);
    for design in [spline(8), Design::local(16), Design::polynomial(4)] {
        let line = |x: &[f64]| x[2] - 3.0 * x[1];
        let missed = &fit(&design, &sample, line).at(&sample).view() - &values(&sample, line).view();
        assert!(missed.iter().all(|miss| miss.abs() < 1e-5), "{design:?}");
    }
}
