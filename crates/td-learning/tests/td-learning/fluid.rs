//! Fluid and diffusion values against their closed forms.

use std::sync::Arc;

use retrograde_core_types::{Block, Control, Law, Model, Noise, Objective, Problem, State, Watch};
use retrograde_expr::Expr;
use retrograde_td_learning::FluidValue;

use crate::{assert_close, value_at, variables};

/// A processor whose arrivals have mean 1, with this cost of speed and a rent of 2 a step.
fn speed_scaling(energy: impl Fn(&Expr) -> Expr) -> FluidValue {
    let [work, speed, arrivals] = variables(["work", "speed", "arrivals"]);
    let model = Model {
        noises: vec![Noise::new(&arrivals, Law::Exponential { rate: 1.0.into() })],
        states: vec![State::new(&work, 10.0, &work - &speed + &arrivals).within(0.0, f64::INFINITY)],
        controls: vec![Control::between(&speed, 0.0, f64::INFINITY)],
        running: 2.0 + &work + energy(&speed),
        ..Model::stationary(Objective::Minimize)
    };
    let problem: Arc<dyn Problem> = Arc::new(model.compile().unwrap());
    let fluid = FluidValue::solve(&problem, Some(2000), 0, &Watch::default()).unwrap();
    assert_close(fluid.steady_state.unwrap(), 2.0, 1e-5);
    fluid
}

fn total_cost(fluid: &FluidValue, work: f64) -> f64 {
    value_at(fluid.surface.as_ref(), work) - value_at(fluid.surface.as_ref(), 0.0)
}

#[test]
fn polynomial_energy_has_its_power_law() {
    for (beta, power) in [(0.5, 2.0f64), (0.2, 3.0)] {
        let fluid = speed_scaling(|speed| beta * (speed - 1.0).max(0.0).pow(power));
        let factor = beta * power * power / (2.0 * power - 1.0) * (beta * (power - 1.0)).powf(1.0 / power - 1.0);
        assert_close(total_cost(&fluid, 1.0), factor, 1e-2);
        assert_close(total_cost(&fluid, 10.0), factor * 10f64.powf(2.0 - 1.0 / power), 2e-3);
    }
}

#[test]
fn exponential_energy_matches_lamberts_function() {
    let fluid = speed_scaling(|speed| 0.5 * (speed.exp() - std::f64::consts::E).max(0.0));
    assert_close(total_cost(&fluid, 1.0), 2.61415974, 1e-2);
    assert_close(total_cost(&fluid, 10.0), 62.52298209, 2e-3);
}

#[test]
fn the_diffusion_model_prices_the_noise() {
    let [x, u, shock] = variables(["x", "u", "shock"]);
    let model = Model {
        noises: vec![Noise::new(&shock, Law::Normal { mean: 0.0.into(), sd: 0.5.into() })],
        states: vec![State::new(&x, 0.0, &x + &u + &shock)],
        controls: vec![Control::real(&u)],
        running: &x * &x + 100.0 * &u * &u,
        ..Model::stationary(Objective::Minimize)
    };
    let (problem, watch): (Arc<dyn Problem>, _) = (Arc::new(model.compile().unwrap()), Watch::default());
    let fluid = FluidValue::solve(&problem, Some(1001), 0, &watch).unwrap();
    // Both values are 10 x^2, so the noise costs ten times its variance.
    assert!(fluid.steady_state.unwrap().abs() < 1e-3);
    assert_close(fluid.with_diffusion(&watch).unwrap().steady_state.unwrap(), 2.5, 1e-2);
    assert_close(fluid.bellman_error(&Block::repeated(&[0.0], 1)).row(0)[0], 2.5, 3e-2);
}
