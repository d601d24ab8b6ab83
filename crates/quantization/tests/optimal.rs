//! Quantizers on the line, against published values, closed forms and exhaustive search.

use std::f64::consts::PI;

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use retrograde_numerics::Distribution::{self, *};
use retrograde_quantization::{Quantizer, QuantizerError};

fn optimal(law: &Distribution, points: usize) -> Quantizer {
    Quantizer::optimal(law, points).unwrap()
}

#[test]
fn the_normal_has_its_published_distortions() {
    for (points, expected) in [(1, 1.0), (2, 0.3633802276), (5, 0.0799411271), (10, 0.0229370529), (16, 0.0095010080)] {
        assert!((optimal(&Distribution::STANDARD_NORMAL, points).distortion() - expected).abs() < 1e-10);
    }
    assert!((optimal(&Normal { mean: 5.0, sd: 3.0 }, 1).mean_distance() - 3.0 * (2.0 / PI).sqrt()).abs() < 1e-12);
}

#[test]
fn the_uniform_gives_midpoints() {
    let quantizer = optimal(&Uniform { lo: -1.0, hi: 3.0 }, 8);
    for (k, point) in quantizer.points.iter().enumerate() {
        assert!((point - (-0.75 + 0.5 * k as f64)).abs() < 1e-13);
        assert!((quantizer.weights[k] - 0.125).abs() < 1e-13);
    }
    assert!((quantizer.distortion() - 0.25 / 12.0).abs() < 1e-14);
    assert!((quantizer.mean_distance() - 0.125).abs() < 1e-14);
}

/// Checks by closed-form partial moments: `x f(x)` is the density of another law of the family, times the mean.
#[test]
fn each_point_is_the_mean_of_its_cell() {
    let gammas = [0.05, 1.0, 30.0, 1e4].map(|a| [a, a + 1.0].map(|shape| Gamma { shape, scale: 2.0 }));
    let lognormals = [0.01, 1.0, 3.0].map(|sd| [0.5, 0.5 + sd * sd].map(|mu| LogNormal { mu, sd }));
    for [law, size_biased] in gammas.into_iter().chain(lognormals) {
        for count in [1, 2, 3, 17, 200, 10_000] {
            let quantizer = optimal(&law, count);
            let points = quantizer.points.column(0);
            let edge = |k: usize| match k {
                0 => 0.0,
                _ if k == count => f64::INFINITY,
                _ => 0.5 * (points[k - 1] + points[k]),
            };
            for k in (0..count).step_by(count.div_ceil(50)).chain([count - 1]) {
                let mass = |law: &Distribution| match edge(k) < law.quantile(0.5) {
                    true => law.cdf(edge(k + 1)) - law.cdf(edge(k)),
                    false => law.survival(edge(k)) - law.survival(edge(k + 1)),
                };
                assert!((quantizer.weights[k] / mass(&law) - 1.0).abs() < 1e-6, "{law}: {k} of {count}");
                let mean = law.mean() * mass(&size_biased) / mass(&law);
                assert!((points[k] / mean - 1.0).abs() < 1e-6, "{law}: {k} of {count}");
            }
            let explained = quantizer.expect(|x| (x[0] - law.mean()).powi(2));
            assert!(((explained + quantizer.distortion()) / law.variance() - 1.0).abs() < 1e-9, "{law}: {count}");
        }
    }
}

#[test]
fn distortion_falls_at_zadors_rate() {
    for (law, constant) in [
        (Distribution::STANDARD_NORMAL, PI * 3f64.sqrt() / 2.0),
        (Gamma { shape: 1.0, scale: 1.0 }, 2.25),
        (LogNormal { mu: 0.0, sd: 3.0 }, PI * 3f64.sqrt() / 2.0 * 9.0 * 18f64.exp()),
    ] {
        let ratio = optimal(&law, 10_000).distortion() * 1e8 / constant;
        assert!(0.99 < ratio && ratio < 1.0, "{law}: {ratio}");
    }
}

#[test]
fn random_laws_converge() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..300 {
        let points = 10f64.powf(rng.random_range(0.0..2.5)) as usize;
        let gamma = Gamma { shape: 10f64.powf(rng.random_range(-2.0..5.0)), scale: 3.0 };
        for law in [gamma, LogNormal { mu: -1.0, sd: rng.random_range(0.0..3.0) }] {
            let quantizer = optimal(&law, points);
            assert!((quantizer.expect(|x| x[0]) / law.mean() - 1.0).abs() < 1e-9, "{law}: {points}");
            assert!(optimal(&law, points + 1).distortion() < quantizer.distortion(), "{law}: {points}");
        }
    }
}

#[test]
fn clustering_matches_exhaustive_search() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    for _ in 0..30 {
        let law = Categorical { weights: (0..9).map(|_| rng.random::<f64>().powi(4)).collect() };
        let error_of = |cuts: u32| {
            let inner = (0..8).filter(|k| cuts >> k & 1 == 1).map(f64::from);
            let edges: Vec<f64> = [-1.0].into_iter().chain(inner).chain([8.0]).collect();
            edges.windows(2).map(|ends| law.cell(ends[0], ends[1])).map(|cell| cell.mass * cell.variance).sum::<f64>()
        };
        for points in 1..=9 {
            let splits = (0..256u32).filter(|cuts| cuts.count_ones() + 1 == points);
            let best = splits.map(error_of).fold(f64::INFINITY, f64::min);
            assert!((optimal(&law, points as usize).distortion() - best).abs() < 1e-12, "{law}: {points}");
        }
    }
}

#[test]
fn a_wide_count_is_clustered_like_a_normal() {
    for (mean, points) in [(1e5, 16), (1e9, 100)] {
        let expected = mean * optimal(&Distribution::STANDARD_NORMAL, points).distortion();
        assert!((optimal(&Poisson { mean }, points).distortion() / expected - 1.0).abs() < 0.01);
    }
}

#[test]
fn few_outcomes_are_their_own_quantizer() {
    let quantizer = optimal(&Categorical { weights: [0.99, 0.0, 0.01].into() }, 50);
    assert_eq!((quantizer.points.column(0).to_vec(), quantizer.distortion()), (vec![0.0, 2.0], 0.0));
    assert_eq!(optimal(&Normal { mean: 4.0, sd: 0.0 }, 50).points.column(0).to_vec(), [4.0]);
}

#[test]
fn impossible_requests_are_refused() {
    let refusal = |law, points| Quantizer::optimal(&law, points).unwrap_err();
    assert!(matches!(refusal(Distribution::STANDARD_NORMAL, 0), QuantizerError::Points { .. }));
    assert!(matches!(refusal(Distribution::STANDARD_NORMAL, usize::MAX), QuantizerError::Points { .. }));
    assert!(matches!(refusal(Normal { mean: 0.0, sd: -1.0 }, 5), QuantizerError::Law(_)));
    assert!(matches!(refusal(Poisson { mean: 1e15 }, 5), QuantizerError::TooManyOutcomes(_)));
    assert!(matches!(refusal(LogNormal { mu: 0.0, sd: 50.0 }, 5), QuantizerError::BeyondPrecision(_)));
    assert!(matches!(refusal(Normal { mean: 1e20, sd: 1.0 }, 5), QuantizerError::BeyondPrecision(_)));
}
