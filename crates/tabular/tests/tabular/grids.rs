//! States that cannot be listed, against closed forms.

use retrograde_core_types::{Block, Control, Law, Model, Noise, Objective, State};
use retrograde_tabular::Method;

use crate::models::walk;
use crate::{METHODS, assert_close, solve, variables};

#[test]
fn linear_quadratic_control_matches_riccati_in_any_units() {
    for (discount, unit) in [(1.0, 1.0), (0.9, 1e6), (0.9, 1e-5)] {
        let [x, u, shock] = variables(["x", "u", "shock"]);
        let model = Model {
            noises: vec![Noise::new(&shock, Law::Normal { mean: 0.0.into(), sd: unit.into() })],
            states: vec![State::new(&x, 0.0, 1.1 * &x + &u + &shock)],
            controls: vec![Control::real(&u)],
            running: (&x * &x + &u * &u) / (unit * unit),
            discount: discount.into(),
            ..Model::stationary(Objective::Minimize)
        };
        let p = (0..200).fold(0.0, |p: f64, _| 1.0 + 1.21 * discount * p / (1.0 + discount * p));
        for method in METHODS {
            let fit = solve(model.compile().unwrap(), method, 2).unwrap();
            assert_close(fit.value, if discount < 1.0 { p * discount / (1.0 - discount) } else { p }, 1e-4);
            let control = fit.policy.decide(0, &Block::repeated(&[unit], 1)).row(0)[0];
            assert_close(control / unit, -1.1 * discount * p / (1.0 + discount * p), 1e-3);
        }
    }
}

#[test]
fn logarithmic_savings_consume_a_fixed_share() {
    let ([wealth, spent, growth], beta) = (variables(["wealth", "spent", "growth"]), 0.9f64);
    let model = Model {
        noises: vec![Noise::new(&growth, Law::Normal { mean: 0.02.into(), sd: 0.2.into() })],
        states: vec![State::new(&wealth, 1.0, (&wealth - &spent) * growth.exp()).within(0.0, f64::INFINITY)],
        controls: vec![Control::between(&spent, 0.0, &wealth)],
        running: spent.log(),
        discount: beta.into(),
        ..Model::stationary(Objective::Maximize)
    };
    let fit = solve(model.compile().unwrap(), Method::PolicyIteration, 3).unwrap();
    assert_close(fit.value, (1.0 - beta).ln() / (1.0 - beta) + beta * (beta.ln() + 0.02) / (1.0 - beta).powi(2), 1e-4);
    assert_close(fit.policy.decide(0, &Block::repeated(&[2.0], 1)).row(0)[0], 0.2, 2e-3);
}

#[test]
fn a_queue_with_no_limit_has_its_geometric_mean() {
    assert_close(solve(walk(|next| next).compile().unwrap(), Method::PolicyIteration, 2).unwrap().value, 0.75, 1e-6);
}

#[test]
fn an_unstable_plant_without_noise_settles_at_its_best_steady_state() {
    let [x, u] = variables(["x", "u"]);
    let model = Model {
        states: vec![State::new(&x, 5.0, 1.05 * &x + &u)],
        controls: vec![Control::real(&u)],
        running: (&x - 1.0).pow(2.0) + &u * &u,
        ..Model::stationary(Objective::Minimize)
    };
    assert_close(solve(model.compile().unwrap(), Method::PolicyIteration, 3).unwrap().value, 0.0025 / 1.0025, 1e-3);
}
