//! The embedding against crowds of particles, and crowds against what is known of them.

use rand::RngExt;
use retrograde_core_types::{Purpose, Stream, Watch, stream};

use crate::common::*;

/// A random affine form in the `size` components of `x`.
fn form(size: usize, scale: f64, rng: &mut Stream) -> String {
    let mut number = || format!("{:.3}", scale * rng.random_range(-1.0..1.0));
    format!("({}{})", number(), (0..size).map(|i| format!(" + {}*x[{i}]", number())).collect::<String>())
}

/// The common noise is fixed along a path that differs from step to step, so that the derived value has no error.
fn random_model(seed: u64) -> Text {
    let rng = &mut stream(seed, Purpose::Pilot, 0);
    let (size, degree) = (rng.random_range(1..=3), rng.random_range(2..=4));
    let laws =
        ["normal(0, 1)", "uniform(-1, 2)", "poisson(u)", "bernoulli(0.3)", "gamma(2, 0.3*u)", "lognormal(0, 0.3)"];
    let [first, second] = [0; 2].map(|_| laws[rng.random_range(0..laws.len())]);
    let mut next = Vec::new();
    for i in 0..size {
        let [a, b, c, d, e, f] = [0.3, 0.2, 0.2, 0.2, 0.3, 0.5].map(|scale| form(size, scale, rng));
        next.push(format!("0.7*x[{i}] + u*{a} + {b}*y + {c}*cos(z + u) + {d}*w*z + {e}*tanh(E({f}^2))"));
    }
    let product = (0..degree).map(|_| format!("(1 + {})", form(size, 0.5, rng))).collect::<Vec<_>>().join("*");
    Text::new(3)
        .vectors(&["x"], size)
        .own("y", first)
        .own("z", second)
        .common("w", "normal(cos(n), 0)")
        .spread_state("x", "uniform(-1, 1.5)", &format!("[{}]", next.join(", ")))
        .paying(&format!("{}^2*(1 + y^2)", form(size, 1.0, rng)), &format!("{product} + E({product})^2"))
}

#[test]
fn random_polynomial_models_match_their_crowds() {
    for seed in 0..16 {
        let (embedding, policy) = (random_model(seed).embed(), Rule(|n, _: &[f64]| 0.5 + 0.2 * n as f64));
        assert_agree(derived_value(&embedding, &policy, 1), crowd_value(&embedding, &policy, 4000, 40), 0.005);
    }
}

#[test]
fn feedback_on_skewness_under_common_noise_matches_the_crowd() {
    let embedding = Text::new(5)
        .own("z", "exponential(4)")
        .common("w", "normal(0, 0.2*sqrt(E(x^2)))")
        .spread_state("x", "gamma(4, 0.25)", "x - u*(x - E(x)) + z + 0.5*w*(x - E(x)) - 0.25 + w")
        .paying("u^2 + (x - E(x))^3", "10*(x - E(x))^4")
        .embed();
    assert_eq!(states(&embedding), ["mean(x)", "sd(x)", "standardised(x^3)", "standardised(x^4)"]);
    let policy = Rule(|_, state: &[f64]| 0.1 * state[0] + 0.3 * state[1] + 0.1 * state[2]);
    assert_agree(derived_value(&embedding, &policy, 20_000), crowd_value(&embedding, &policy, 4000, 400), 0.02);
}

/// The spread about the crowd's own mean is short by one particle's share.
#[test]
fn a_small_crowd_has_less_spread() {
    let text = Text::new(2).own("z", "normal(0, 1)").state("x", 0.0, "x + z");
    let embedding = text.paying("0", "(x - E(x))^2").embed();
    for particles in [2, 10] {
        let value = crowd_value(&embedding, &constant(0.0), particles, 20_000);
        assert!((value.mean - 2.0 * (1.0 - 1.0 / particles as f64)).abs() < 4.0 * value.stderr && value.stderr < 0.011);
    }
    assert_eq!(crowd_value(&embedding, &constant(0.0), 1, 10).mean, 0.0);
}

#[test]
fn a_seed_fixes_the_answer_at_any_thread_count() {
    let crowd = random_model(3).embed().crowd(300).unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| crowd.simulate(&constant(0.5), 400, 7, &Watch::default()).unwrap())
    });
    assert_eq!(one, three);
}

#[test]
fn impossible_crowds_are_refused() {
    let text = Text::new(2).own("z", "normal(0, 1)").spread_state("x", "normal(0, 1)", "x + z");
    let embedding = text.paying("0", "log(E((x - E(x))^2))").embed();
    assert!(embedding.crowd(0).is_err() && embedding.crowd(usize::MAX).is_err());
    let error = embedding.crowd(1).unwrap().simulate(&constant(0.0), 10, 0, &Watch::default()).unwrap_err();
    assert!(error.to_string().starts_with("in a crowd of 1, the payoff at step 2 is not a finite number"));
}
