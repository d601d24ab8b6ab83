//! Each law against `statrs`, closed forms, and its own definition.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use retrograde_numerics::Distribution::{self, *};
use statrs::distribution::{self as reference, Continuous, ContinuousCDF, Discrete, DiscreteCDF};

fn laws() -> Vec<Distribution> {
    let mut laws = vec![
        Normal { mean: 1.0, sd: 2.0 },
        Uniform { lo: -1.0, hi: 3.0 },
        LogNormal { mu: 0.2, sd: 0.4 },
        Geometric { p: 0.8 },
        Binomial { trials: 1.0, p: 0.01 },
        Binomial { trials: 40.0, p: 0.3 },
        Binomial { trials: 1e6, p: 0.9 },
        Categorical { weights: [0.0, 2.0, 0.0, 1.0, 5.0, 0.1, 3.0, 0.0].into() },
    ];
    laws.extend([0.05, 1.0, 7.5, 1e4].map(|shape| Gamma { shape, scale: 2.0 }));
    laws.extend([0.01, 3.0, 500.0].map(|mean| Poisson { mean }));
    laws
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, tolerance: f64, law: &Distribution) {
    assert!((actual - expected).abs() <= tolerance * expected.abs(), "{law}: {actual:e} is not {expected:e}");
}

#[test]
fn densities_and_distribution_functions_match_statrs() {
    for law in laws() {
        for x in [0.001, 0.3, 0.5, 0.99].map(|p| law.quantile(p)) {
            let (density, cdf) = match law {
                Normal { mean, sd } => reference::Normal::new(mean, sd).map(|d| (d.pdf(x), d.cdf(x))).unwrap(),
                LogNormal { mu, sd } => reference::LogNormal::new(mu, sd).map(|d| (d.pdf(x), d.cdf(x))).unwrap(),
                Gamma { shape, scale } => {
                    reference::Gamma::new(shape, 1.0 / scale).map(|d| (d.ln_pdf(x).exp(), d.cdf(x))).unwrap()
                }
                Poisson { mean } => reference::Poisson::new(mean).map(|d| (d.pmf(x as u64), d.cdf(x as u64))).unwrap(),
                Binomial { trials, p } if trials < 1e3 => {
                    reference::Binomial::new(p, trials as u64).map(|d| (d.pmf(x as u64), d.cdf(x as u64))).unwrap()
                }
                _ => continue,
            };
            assert_close(law.density(x), density, 1e-9, &law);
            assert_close(law.cdf(x), cdf, 1e-9, &law);
        }
    }
}

#[test]
fn quantiles_invert_both_tails() {
    for law in laws() {
        for p in [1e-14, 1e-8, 0.02, 0.49, 0.7] {
            let (low, high) = (law.quantile(p), law.upper_quantile(p));
            if law.is_discrete() {
                assert!(law.cdf(low) >= p && law.cdf(low - 1.0) < p, "{law} at {p}");
                assert!(law.survival(high) <= p && law.survival(high - 1.0) > p, "{law} at {p}");
            } else if !matches!(law, Uniform { .. }) {
                assert_close(law.cdf(low), p, 1e-9, &law);
                assert_close(law.survival(high), p, 1e-9, &law);
            }
        }
        assert_eq!((law.quantile(0.0), law.quantile(1.0)), law.support());
    }
}

#[test]
fn draws_follow_the_distribution_function() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut draws = vec![0.0; 100_000];
    for law in laws() {
        for batch in [1, draws.len()] {
            draws.chunks_mut(batch).for_each(|chunk| law.fill(&mut rng, chunk));
            assert!(draws.iter().all(|&x| law.density(x) > 0.0), "{law}");
            for x in [0.05, 0.3, 0.6, 0.95].map(|p| law.quantile(p)) {
                let share = draws.iter().filter(|&&draw| draw <= x).count() as f64 / draws.len() as f64;
                assert!((share - law.cdf(x)).abs() < 0.007, "{law} at {x}");
            }
        }
    }
}

#[test]
fn atoms_drop_no_more_than_the_tail() {
    for law in laws().into_iter().filter(Distribution::is_discrete) {
        let atoms = law.atoms(1e-12).unwrap();
        assert!(law.cdf(atoms.nodes[0] - 1.0) + law.survival(atoms.nodes[atoms.len() - 1]) <= 1e-12, "{law}");
        atoms.iter().for_each(|(k, weight)| assert_close(weight, law.density(k), 1e-10, &law));
        assert_close(atoms.mean(), law.mean(), 1e-9, &law);
        assert_close(atoms.variance(), law.variance(), 1e-8, &law);
    }
    assert_eq!(Distribution::STANDARD_NORMAL.atoms(0.0), None);
    assert_eq!(Poisson { mean: 1e15 }.atoms(1e-12), None);
}

fn raw_moment(law: &Distribution, degree: i32) -> f64 {
    let k = f64::from(degree);
    match *law {
        Normal { mean, sd } => {
            (0..degree).fold((0.0, 1.0), |(before, last), j| (last, mean * last + f64::from(j) * sd * sd * before)).1
        }
        Uniform { lo, hi } => (hi.powi(degree + 1) - lo.powi(degree + 1)) / ((k + 1.0) * (hi - lo)),
        LogNormal { mu, sd } => (k * mu + 0.5 * (k * sd).powi(2)).exp(),
        Gamma { shape, scale } => (0..degree).map(|j| scale * (shape + f64::from(j))).product(),
        _ => law.atoms(0.0).unwrap().expect(|x| x.powi(degree)),
    }
}

#[test]
fn gauss_rules_are_exact_to_their_degree() {
    for law in laws() {
        for nodes in [1, 2, 3, 8, 16] {
            let rule = law.gauss_rule(nodes);
            assert!(rule.len() <= nodes && rule.nodes.is_sorted_by(|a, b| a < b), "{law}");
            for degree in 0..2 * nodes as i32 {
                assert_close(rule.expect(|x| x.powi(degree)), raw_moment(&law, degree), 1e-10, &law);
            }
        }
    }
    let law = Distribution::STANDARD_NORMAL;
    assert_close(law.gauss_rule(200).expect(|z| (10.0 * z).exp()), 50f64.exp(), 1e-10, &law);
    assert_eq!(Binomial { trials: 3.0, p: 0.4 }.gauss_rule(9).nodes, [0.0, 1.0, 2.0, 3.0]);
}

#[test]
fn random_cells_add_up_to_the_law() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    for law in laws().into_iter().chain([LogNormal { mu: 0.0, sd: 3.0 }]) {
        let mut edges: Vec<f64> = (0..6).map(|_| law.quantile(rng.random())).collect();
        edges.extend([f64::NEG_INFINITY, law.upper_quantile(1e-14), f64::INFINITY]);
        edges.sort_by(f64::total_cmp);
        let (mut mean, mut variance) = (0.0, 0.0);
        for ends in edges.windows(2) {
            let cell = law.cell(ends[0], ends[1]);
            assert_close(cell.mass, law.survival(ends[0]) - law.survival(ends[1]), 1e-7, &law);
            if cell.mass > 0.0 {
                mean += cell.mass * cell.mean;
                variance += cell.mass * (cell.variance + (cell.mean - law.mean()).powi(2));
                assert_close(law.cell_rule(ends[0], ends[1], 2).mean(), cell.mean, 1e-9, &law);
            }
        }
        assert_close(mean, law.mean(), 1e-11, &law);
        assert_close(variance, law.variance(), 1e-11, &law);
    }
}

#[test]
fn a_far_exponential_tail_has_no_memory() {
    let law = Gamma { shape: 1.0, scale: 1.0 };
    let cell = law.cell(300.0, f64::INFINITY);
    assert_close(cell.mass, (-300f64).exp(), 1e-11, &law);
    assert_close(cell.mean - 300.0, 1.0, 1e-11, &law);
    assert_close(cell.variance, 1.0, 1e-10, &law);
}

#[test]
fn laws_with_one_outcome_are_valid() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    for (law, value) in [
        (Normal { mean: 2.0, sd: 0.0 }, 2.0),
        (Uniform { lo: 3.0, hi: 3.0 }, 3.0),
        (LogNormal { mu: 0.0, sd: 0.0 }, 1.0),
        (Gamma { shape: 0.0, scale: 1.0 }, 0.0),
        (Poisson { mean: 0.0 }, 0.0),
        (Geometric { p: 0.0 }, 0.0),
        (Binomial { trials: 4.0, p: 1.0 }, 4.0),
        (Binomial { trials: 0.0, p: 0.5 }, 0.0),
        (Categorical { weights: [0.0, 3.0].into() }, 1.0),
    ] {
        let mut draw = [f64::NAN];
        law.fill(&mut rng, &mut draw);
        assert_eq!((law.check(), law.variance(), law.cdf(value)), (Ok(()), 0.0, 1.0));
        assert_eq!([draw[0], law.quantile(0.3), law.gauss_rule(5).mean()], [value; 3]);
    }
}

#[test]
fn errors_name_the_argument() {
    let message = |law: Distribution| law.check().unwrap_err().to_string();
    assert_eq!(message(Normal { mean: 0.0, sd: -1.0 }), "normal: sd must be finite and at least 0, but is -1.0");
    assert!(message(Binomial { trials: 2.5, p: 0.5 }).contains("trials"));
    assert!(message(Geometric { p: 1.0 }).contains("less than 1"));
    assert!(message(Categorical { weights: [1.0, f64::NAN].into() }).contains("weights[1]"));
    assert!(message(Categorical { weights: [].into() }).contains("sum"));
}

#[test]
fn extreme_arguments_neither_panic_nor_hang() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(4);
    let values = [f64::NAN, f64::INFINITY, -1.0, 0.0, 1e-300, 1e-9, 1.0 - 1e-16, 1.0, 1e15, 1e300];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        for law in [
            Normal { mean: a, sd: b },
            Uniform { lo: a, hi: b },
            LogNormal { mu: a, sd: b },
            Gamma { shape: a, scale: b },
            Poisson { mean: a },
            Geometric { p: a },
            Binomial { trials: a, p: b },
            Categorical { weights: [a, b].into() },
        ] {
            law.fill(&mut rng, &mut [0.0; 8]);
            std::hint::black_box((law.density(b), law.cdf(b), law.quantile(b), law.upper_quantile(1e-14)));
            std::hint::black_box((law.gauss_rule(5), law.atoms(1e-12), law.cell(0.0, b), law.cell_rule(-1.0, b, 3)));
        }
    }
}
