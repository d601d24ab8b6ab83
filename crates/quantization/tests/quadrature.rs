//! Quadrature against closed-form expectations.

use retrograde_numerics::Distribution::{self, *};
use retrograde_quantization::quadrature;

const NORMAL: Distribution = Distribution::STANDARD_NORMAL;

#[test]
fn continuous_rules_keep_three_moments() {
    let gammas = [0.05, 1.0, 1e4].map(|shape| Gamma { shape, scale: 2.0 });
    for law in gammas.into_iter().chain([Normal { mean: 1.0, sd: 2.0 }, Uniform { lo: 1.0, hi: 4.0 }]) {
        assert_eq!(quadrature(&law, 16), law.gauss_rule(16));
        for nodes in [17, 64, 2000] {
            let rule = quadrature(&law, nodes);
            assert!(rule.nodes.is_sorted_by(|a, b| a < b) && (nodes - 1..nodes + 30).contains(&rule.len()));
            for degree in 0..=3 {
                let exact = law.gauss_rule(2).expect(|x| x.powi(degree));
                assert!((rule.expect(|x| x.powi(degree)) / exact - 1.0).abs() < 1e-11, "{law}: {nodes}");
            }
        }
    }
}

#[test]
fn kinks_are_integrated_better_than_by_a_gauss_rule() {
    let worst_error = |rule: retrograde_numerics::Rule| {
        let error = |k: f64| rule.expect(|z| (z - k).max(0.0)) - (NORMAL.density(k) - k * NORMAL.survival(k));
        (-300..300).map(|k| error(0.01 * f64::from(k)).abs()).fold(0.0, f64::max)
    };
    let rule = quadrature(&NORMAL, 128);
    assert!(50.0 * worst_error(rule.clone()) < worst_error(NORMAL.gauss_rule(rule.len())));
}

#[test]
fn fast_growth_in_the_tails_is_followed() {
    for (nodes, tolerance) in [(16, 1e-7), (17, 1e-5), (32, 2e-6), (64, 2e-6), (128, 1e-6), (512, 1e-6)] {
        let error = quadrature(&NORMAL, nodes).expect(|z| (3.0 * z - 4.5).exp()) - 1.0;
        assert!(error.abs() < tolerance, "{nodes}: {error}");
    }
}

#[test]
fn a_lognormal_rule_converges_for_more_than_polynomials() {
    let law = LogNormal { mu: 0.3, sd: 1.5 };
    for nodes in [12, 64] {
        let rule = quadrature(&law, nodes);
        assert!((rule.mean() / law.mean() - 1.0).abs() < 1e-13);
        assert!((rule.expect(f64::ln) - 0.3).abs() < 1e-5);
    }
}

#[test]
fn counts_stay_whole_and_keep_their_moments() {
    let poissons = [30.0, 1e4, 1e14].map(|mean| Poisson { mean });
    let geometrics = [0.7, 0.99, 1.0 - 1e-9].map(|p| Geometric { p });
    for law in poissons.into_iter().chain(geometrics).chain([Binomial { trials: 1000.0, p: 0.3 }]) {
        for (nodes, tolerance) in [(1, 0.2), (8, 1e-2), (16, 1e-3), (32, 1e-4)] {
            let rule = quadrature(&law, nodes);
            assert!(rule.len() <= nodes.max(4) && rule.nodes.iter().all(|&k| law.density(k) > 0.0), "{law}");
            assert!((rule.mean() / law.mean() - 1.0).abs() < 1e-10, "{law}: {nodes}");
            assert!((rule.variance() / law.variance() - 1.0).abs() < tolerance, "{law}: {nodes}");
        }
    }
}

#[test]
fn rare_outcomes_are_kept() {
    for law in [Poisson { mean: 2.0 }, Categorical { weights: (0..200).map(|k| 0.5f64.powi(k)).collect() }] {
        assert_eq!(Some(quadrature(&law, 2)), law.atoms(1e-12));
    }
}

#[test]
fn extreme_requests_do_not_panic() {
    assert_eq!(quadrature(&NORMAL, 0).nodes, [0.0]);
    assert_eq!(quadrature(&Normal { mean: 2.0, sd: 0.0 }, 40).nodes, [2.0]);
    let values = [f64::NAN, -1.0, 0.0, 1e-300, 1e-9, 1.0, 50.0, 1e15, 1e300];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        for law in [LogNormal { mu: a, sd: b }, Gamma { shape: a, scale: b }, Binomial { trials: a, p: b }] {
            assert!(!quadrature(&law, 40).is_empty(), "{law}");
        }
    }
}
