//! The recursion itself, and which moments it keeps.

use retrograde_mkv_embedding::Treatment;

use crate::common::*;

#[test]
fn systemic_risk_matches_the_derivation_by_hand() {
    let embedding = Text::new(5)
        .own("z", "normal(0, 0.1)")
        .common("w", "normal(0, 0.1)")
        .spread_state("x", "normal(10, 2)", "x - (0.5 + u)*(x - E(x))*0.01 + x*(0.8*z + 0.6*w)")
        .paying("u^2", "(x - E(x))^2")
        .embed();
    assert_eq!(names(&embedding), ["mean(x)", "var(x)"]);
    assert_eq!(states(&embedding), ["mean(x)", "sd(x)"]);
    let next = first_step(&embedding, &[("u", 3.0), ("w", 0.2)]);
    assert_close(next[0], 10.0 * 1.12, 1e-14);
    assert_close(next[1], 4.0 * (1.12f64 - 0.035).powi(2) + 0.0064 * 104.0, 1e-14);
}

/// A particle with two components, and noises with so few outcomes that the whole crowd can be listed.
#[test]
fn degree_five_matches_enumeration() {
    let next = "[x[0] + u*z*x[1] - 0.2*E(x[0]*x[1]) + exp(u*z), \
                0.5*x[1] + if(z > 0, x[0], -0.3) + tanh(E(x[1]^3))*(z^2 + 0.1*n)]";
    let embedding = Text::new(4)
        .vectors(&["x"], 2)
        .own("z", "discrete([-1, 0.5, 2], [3, 2, 1])")
        .spread_state("x", "empirical([[1, 0], [-1, 0.5], [0.2, 2]])", next)
        .paying("z*x[0]^2*x[1]", "x[0]^3*x[1]^2 + sqrt(E(x[1]^4))")
        .embed();

    let (u, outcomes) = (0.3, [(-1.0, 0.5), (0.5, 1.0 / 3.0), (2.0f64, 1.0 / 6.0)]);
    let (mut crowd, mut payoff) = ([[1.0, 0.0], [-1.0, 0.5], [0.2, 2.0]].map(|x| (x, 1.0 / 3.0)).to_vec(), 0.0);
    let mean = |crowd: &[([f64; 2], f64)], powers: [i32; 2]| -> f64 {
        crowd.iter().map(|(x, share)| share * x[0].powi(powers[0]) * x[1].powi(powers[1])).sum()
    };
    for n in 0..4 {
        payoff += outcomes.iter().map(|(z, chance)| z * chance).sum::<f64>() * mean(&crowd, [2, 1]);
        let (cross, cube) = (mean(&crowd, [1, 1]), mean(&crowd, [0, 3]));
        let moved = |x: [f64; 2], z: f64| {
            let kick = if z > 0.0 { x[0] } else { -0.3 };
            let second = 0.5 * x[1] + kick + cube.tanh() * (z * z + 0.1 * f64::from(n));
            [x[0] + u * z * x[1] - 0.2 * cross + (u * z).exp(), second]
        };
        crowd =
            crowd.iter().flat_map(|&(x, share)| outcomes.map(|(z, chance)| (moved(x, z), share * chance))).collect();
    }
    payoff += mean(&crowd, [3, 2]) + mean(&crowd, [0, 4]).sqrt();
    assert_eq!(embedding.system().len(), 20);
    assert_close(derived_value(&embedding, &constant(u), 1).mean, payoff, 1e-12);
}

/// The errors of the drift and of the loading on the common noise of `E(x^k)`, against equation (4.2.1) of Huré (2019).
fn errors_against_the_thesis(k: i32, dt: f64) -> [f64; 2] {
    let ([b0, b1], [theta0, theta1], [gamma0, gamma1]) = ([0.3, -0.7], [0.2, 0.4], [-0.1, 0.5]);
    let next = format!("x + ({b0} + {b1}*x)*{dt} + ({theta0} + {theta1}*x)*z + ({gamma0} + {gamma1}*x)*w");
    let embedding = Text::new(1)
        .own("z", &format!("normal(0, sqrt({dt}))"))
        .common("w", "normal(u, 0)")
        .spread_state("x", "uniform(0, 2)", &next)
        .paying("0", &format!("x^{k}"))
        .embed();
    let y = |k: i32| if k < 0 { 0.0 } else { 2f64.powi(k) / f64::from(k + 1) };
    let [up, down] = [1.0, -1.0].map(|sign| derived_value(&embedding, &constant(sign * dt.sqrt()), 1).mean);
    let (order, pairs) = (f64::from(k), f64::from(k * (k - 1)) / 2.0);
    let square = |a: f64, b: f64| a * a * y(k - 2) + 2.0 * a * b * y(k - 1) + b * b * y(k);
    let drift = order * (b0 * y(k - 1) + b1 * y(k)) + pairs * (square(theta0, theta1) + square(gamma0, gamma1));
    let loading = order * (gamma0 * y(k - 1) + gamma1 * y(k));
    [((up + down) / 2.0 - y(k)) / dt - drift, (up - down) / (2.0 * dt.sqrt()) - loading]
}

#[test]
fn it_tends_to_the_continuous_equation_at_first_order() {
    for k in 2..=5 {
        let [coarse, fine] = [1e-3, 1e-4].map(|dt| errors_against_the_thesis(k, dt));
        assert_close(coarse[0] / fine[0], 10.0, 0.02);
        assert_close(coarse[1] / fine[1], 10.0, 0.02);
    }
}

#[test]
fn only_the_moments_that_the_payoff_needs_are_kept() {
    let kept = |terminal| {
        let text = Text::new(3).vectors(&["x", "z"], 3).own("z", "normal(0, 1)");
        names(&text.state("x", 1.0, "x + u*(E(x) - x) + z + [0, 0, x[0]]").paying("0", terminal).embed())
    };
    assert_eq!(kept("exp(E(x[1]))"), ["mean(x[1])"]);
    assert_eq!(kept("E(x[1]^2) - E(x[1])^2"), ["var(x[1])"]);
    assert_eq!(kept("(x[0] - E(x[0]))^3"), ["central(x[0]^3)"]);
    assert_eq!(kept("(x[0] - E(x[0]))^4"), ["var(x[0])", "central(x[0]^4)"]);
    assert_eq!(kept("(x[2] - E(x[2]))^2"), ["cov(x[0], x[2])", "var(x[0])", "var(x[2])"]);
}

#[test]
fn a_tiny_spread_about_a_huge_mean_keeps_its_digits() {
    let text = Text::new(4).own("z", "normal(0, 1e-4)").state("x", 1e7, "x + u*(E(x) - x) + z");
    let embedding = text.paying("0", "E(x^2) - E(x)^2 + (x - 1e7)^2").embed();
    assert_close(derived_value(&embedding, &constant(0.5), 1).mean, 2e-8 * (1.0 + 0.25 + 0.0625 + 0.015625), 1e-13);
}

#[test]
fn moments_that_need_no_state_have_none() {
    let treatments = |next, terminal| -> Vec<_> {
        let text = Text::new(3).own("z", "normal(0, 1)").common("w", "normal(0, 1)").state("x", 1.0, next);
        text.paying("u^2", terminal).embed().system().iter().map(|quantity| quantity.treatment).collect()
    };
    assert_eq!(treatments("x + u + z + w", "sqrt(E(x^2))"), [Treatment::State, Treatment::Tabulated]);
    assert_eq!(treatments("x + u*z + x*w", "x^2"), [Treatment::State, Treatment::Folded]);
    assert_eq!(treatments("x + u*z + x*w", "sqrt(E(x^2))"), [Treatment::State, Treatment::State]);
    assert_eq!(treatments("u*x + z + w", "x^2"), [Treatment::State, Treatment::State]);
}

/// With `x' = (1 + w) x + u z`, the raw second moment grows by `1 + E w^2` and gains `u^2`.
#[test]
fn folding_keeps_the_expected_payoff() {
    let text = Text::new(6).own("z", "normal(0, 1)").common("w", "normal(0, 0.5)");
    let mut text = text.spread_state("x", "normal(0, 2)", "(1 + w)*x + u*z").paying("(1 + n)*x^2", "3*x^2");
    text.field.particle.discount = text.expr("0.9 - 0.1*n");
    let (mut square, mut discount, mut payoff) = (4.0, 1.0, 0.0);
    for n in (0..6).map(f64::from) {
        payoff += discount * (1.0 + n) * square;
        (square, discount) = (1.25 * square + n * n, discount * (0.9 - 0.1 * n));
    }
    let value = derived_value(&text.embed(), &Rule(|n, _: &[f64]| n as f64), 1).mean;
    assert_close(value, payoff + discount * 3.0 * square, 1e-13);
}

#[test]
fn a_state_that_only_common_noise_drives_may_enter_in_any_way() {
    let text =
        Text::new(2).vectors(&["x"], 2).own("z", "normal(0, 1)").state("x", 1.0, "[x[0]*sin(x[1]) + z, x[1]^3 + u]");
    let embedding = text.paying("0", "x[0]^2*exp(x[1])").embed();
    assert_eq!(names(&embedding), ["mean(x[0])", "var(x[0])", "x[1]"]);
    let square = (1f64.sin().powi(2) + 1.0) * 1.5f64.sin().powi(2) + 1.0;
    assert_close(derived_value(&embedding, &constant(0.5), 1).mean, square * (1.5f64.powi(3) + 0.5).exp(), 1e-13);
}

#[test]
fn a_large_linear_quadratic_model_keeps_only_its_means() {
    let text = Text::new(2).vectors(&["x", "z"], 16).own("z", "normal(0, 1)").common("w", "normal(0, 1)");
    let embedding = text.state("x", 0.0, "u + 0.1*sum(x) + (1 + x)*z + x*w").paying("0", "sum(x)^2").embed();
    assert_eq!((embedding.system().len(), states(&embedding).len()), (16 + 136, 16));
    // After one step the components are independent standard normals.
    assert_close(derived_value(&embedding, &constant(0.0), 1).mean, 16.0 * (1.6 * 1.6 + 2.0 + 1.0), 1e-12);
}
