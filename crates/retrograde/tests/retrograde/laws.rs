//! Every law, from the text of a model to draws and to expectations.

use retrograde::Block;
use retrograde::core_types::{Law, Laws, Purpose, stream};

use crate::common::{answer, is_solved, problem};

/// A law with its mean and variance, given that `k` is 2.
const LAWS: [(&str, f64, f64); 15] = [
    ("normal(1, k)", 1.0, 4.0),
    ("brownian", 0.0, 0.25),
    ("uniform(-1, k)", 0.5, 0.75),
    ("exponential(k)", 0.5, 0.25),
    ("lognormal(log(k) - log(1.25)/2, sqrt(log(1.25)))", 2.0, 1.0),
    ("bernoulli(k/10)", 0.2, 0.16),
    ("poisson(k)", 2.0, 2.0),
    ("poisson(200*k)", 400.0, 400.0),
    ("geometric(k/3)", 2.0, 6.0),
    ("binomial(5*k, 0.3)", 3.0, 2.1),
    ("gamma(k, 3)", 6.0, 18.0),
    ("gamma(k/5, k)", 0.8, 1.6),
    ("discrete([4, -1, k], [1, 0, 3])", 2.5, 0.75),
    ("discrete([4, -1, 0], [1, k, 1])", 0.5, 4.25),
    ("empirical([1, k, k, 7])", 3.0, 5.5),
];

/// Arguments take different routes as they are constant, or depend on the state or on the control.
const MEANINGS: [&str; 3] = ["parameters.k = 2", "state.k = { initial = 2, next = 'k' }", "control.k.values = [2]"];

/// One step, which moves `x` to a draw and pays its squared distance from `centre`.
fn model(law: &str, meaning: &str, centre: f64) -> String {
    format!(
        "
        kind = 'control'
        objective = 'minimize'
        steps = 1
        horizon = 0.25
        noise.w.law = '{law}'
        state.x = {{ initial = 0, next = 'w' }}
        {meaning}
        {idle}
        payoff.terminal = '(x - {centre})^2'
        ",
        idle = if meaning.starts_with("control") { "" } else { "control.idle.values = [2]" },
    )
}

#[test]
fn the_table_has_every_law() {
    for name in Law::SIGNATURES.map(|signature| signature.split('(').next().unwrap()) {
        assert!(LAWS.iter().any(|(law, ..)| law.starts_with(name)), "{name}");
    }
}

#[test]
fn draws_have_the_right_mean_and_variance() {
    const PATHS: usize = 100_000;
    for (law, mean, variance) in LAWS {
        for meaning in MEANINGS {
            let problem = problem(&model(law, meaning, 0.0));
            let (spec, controls) = (problem.spec(), Block::filled(1, PATHS, 2.0));
            let laws = Laws::resolve(&spec.sources, &problem.law_arguments(0, &spec.initial(PATHS), &controls));
            let draws = Laws::draw(&laws, PATHS, &mut stream(0, Purpose::Evaluation, 0));
            let next = problem.transition(0, &spec.initial(PATHS), &controls, &draws).next;
            let row = spec.states.iter().position(|state| state.name == "x").unwrap();
            let errors = &next.view().row(row) - mean;
            for deviations in [errors.pow2() - variance, errors] {
                let (off, stderr) = (deviations.mean().unwrap(), deviations.std(1.0) / (PATHS as f64).sqrt());
                assert!(off.abs() < 4.0 * stderr, "{law} with {meaning}: a moment is off by {off}");
            }
        }
    }
}

#[test]
fn expectations_have_the_right_mean_and_variance() {
    for (law, mean, variance) in LAWS {
        for meaning in MEANINGS {
            let answer = answer(&model(law, meaning, mean + 1.0), "");
            assert!(is_solved(&answer, variance + 1.0), "{law} with {meaning}: {answer:?}");
        }
    }
}
