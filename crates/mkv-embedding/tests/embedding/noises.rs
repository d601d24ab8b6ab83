//! Every law of own noise, in polynomials and in other functions, against closed forms.

use retrograde_core_types::Distribution;

use crate::common::*;

/// `E(function)` of a noise `z`, both where the control `u` stands in the formulas and where its value does.
#[track_caller]
fn assert_mean(law: &str, function: &str, expected: f64, tolerance: f64) {
    for u in ["u", "0.6"] {
        let [law, function] = [law, function].map(|text| text.replace('U', u));
        let embedding = Text::new(1).own("z", &law).state("x", 0.0, &function).paying("0", "x").embed();
        let found = first_step(&embedding, &[("u", 0.6)])[0];
        assert!((found / expected - 1.0).abs() <= tolerance, "{function} of {law} is {found}, not {expected}");
    }
}

#[test]
fn powers_of_every_law_are_exact() {
    for (law, twin) in [
        ("normal(U, 2)", Distribution::Normal { mean: 0.6, sd: 2.0 }),
        ("uniform(-1, U)", Distribution::Uniform { lo: -1.0, hi: 0.6 }),
        ("lognormal(U, 0.5)", Distribution::LogNormal { mu: 0.6, sd: 0.5 }),
        ("exponential(U)", Distribution::Gamma { shape: 1.0, scale: 1.0 / 0.6 }),
        ("gamma(U, 2)", Distribution::Gamma { shape: 0.6, scale: 2.0 }),
        ("poisson(U)", Distribution::Poisson { mean: 0.6 }),
        ("geometric(U)", Distribution::Geometric { p: 0.6 }),
        ("bernoulli(U)", Distribution::Binomial { trials: 1.0, p: 0.6 }),
        ("binomial(7, U)", Distribution::Binomial { trials: 7.0, p: 0.6 }),
        ("discrete([0, 1, 2], [1, U, 2])", Distribution::Categorical { weights: [1.0, 0.6, 2.0].into() }),
    ] {
        for power in 1..=6 {
            assert_mean(law, &format!("z^{power}"), twin.gauss_rule(4).expect(|z| z.powi(power)), 1e-10);
        }
    }
}

#[test]
fn smooth_functions_are_integrated() {
    assert_mean("normal(0, 1)", "exp(U*z + U)", (0.18f64 + 0.6).exp(), 1e-12);
    assert_mean("normal(0, 1)", "z*sin(U*z)", 0.6 * (-0.18f64).exp(), 1e-12);
    assert_mean("uniform(1, 2)", "1/(z + U)", (2.6f64 / 1.6).ln(), 1e-12);
    assert_mean("gamma(5*U, 1)", "exp(-z)", 0.125, 1e-6);
    assert_mean("poisson(U)", "1.5^z", 0.3f64.exp(), 1e-12);
    assert_mean("binomial(3, U)", "2^z", 1.6f64.powi(3), 1e-12);
    assert_mean("geometric(U)", "z == 1", 0.24, 1e-12);
}

#[test]
fn kinks_and_jumps_are_integrated_piece_by_piece() {
    let normal = Distribution::STANDARD_NORMAL;
    assert_mean("normal(0, 1)", "max(z - U, 0)", normal.density(0.6) - 0.6 * normal.survival(0.6), 1e-7);
    assert_mean("normal(0, 1)", "z*(z > U)", normal.density(0.6), 1e-7);
    assert_mean("normal(0, 1)", "z > 8*U", normal.survival(4.8), 1e-7);
    assert_mean("uniform(0, 1)", "clamp(z, 0.2, U)", 0.04 + 0.16 + 0.24, 1e-12);
    assert_mean("uniform(-1, 1)", "if(z > U, log(z), 0)", (-0.4 - 0.6 * 0.6f64.ln()) / 2.0, 1e-12);
    assert_mean("exponential(2)", "max(z - U, 0)", (-1.2f64).exp() / 2.0, 1e-6);
    let edge = -0.6f64.ln() / 0.5;
    let call = 0.125f64.exp() * normal.cdf(edge + 0.5) - 0.6 * normal.cdf(edge);
    assert_mean("lognormal(0, 0.5)", "max(z - U, 0)", call, 1e-7);
}

#[test]
fn a_branch_not_taken_never_matters() {
    let text = Text::new(1).own("z", "uniform(-1, 1)").spread_state("x", "normal(2, 1)", "if(z > 0.5, x*log(z), 0)");
    let found = first_step(&text.paying("0", "x").embed(), &[])[0];
    assert_close(found, -0.5 - 0.5 * 0.5f64.ln(), 1e-12);
}

#[test]
fn correlated_noises_meet_inside_a_function() {
    let mut text = Text::new(1).vectors(&["z"], 2).own("z", "normal(0, 1)").state("x", 0.0, "max(z)").paying("0", "x");
    text.field.particle.noises[0].correlation = Some(0.5.into());
    assert_close(first_step(&text.embed(), &[])[0], (0.5 / std::f64::consts::PI).sqrt(), 1e-3);
}
