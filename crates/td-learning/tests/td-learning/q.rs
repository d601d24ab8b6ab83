//! Q-learning on scalar linear plants, whose Riccati equation is a quadratic.

use retrograde_core_types::{Control, Model, Objective, Plant, PlantModel, Record, State};
use retrograde_td_learning::{Form, QClass, QLearning};

use crate::{assert_close, variables};

const RATE: f64 = 0.1;

/// `dx/dt = a x + u`, probed around a feedback that holds it.
fn plant(a: f64) -> (Plant, QClass) {
    let ([x, u], time) = (variables(["x", "u"]), Model::step());
    let model = Model {
        states: vec![State::new(&x, 1.0, a * &x + &u)],
        controls: vec![Control::real(&u)],
        running: 0.5 * (&x * &x + &u * &u),
        ..Model::new(Objective::Minimize, 1)
    };
    let probes = vec![Some(time.sin() + (std::f64::consts::PI * &time).sin() - (a + 1.0) * &x)];
    let (observes, basis) = (Vec::new(), vec![&x * &x, &x * &u]);
    let written = PlantModel {
        model,
        has_rates: true,
        discount_rate: RATE,
        probes,
        duration: 60.0,
        observes,
        basis,
        record: None,
    };
    let plant = written.compile().unwrap();
    let class = QClass::new(&plant, &plant.agents[0], plant.agents[0].basis.clone()).unwrap();
    (plant, class)
}

fn riccati(a: f64) -> f64 {
    a - RATE / 2.0 + (a - RATE / 2.0).hypot(1.0)
}

fn gain(form: Form, class: &QClass, record: &Record) -> f64 {
    QLearning { form, degree: None }.learn(class, record, RATE).unwrap().0[1]
}

#[test]
fn every_form_finds_the_riccati_gain() {
    let (plant, class) = plant(-0.5);
    let record = plant.observe(&plant.probes, 2048).unwrap();
    for form in [Form::Batch, Form::Online, Form::Convex] {
        assert_close(gain(form, &class, &record), riccati(-0.5), 1e-3);
    }
}

#[test]
fn an_unstable_plant_gets_the_root_that_stabilises() {
    for a in [0.0, 0.3, 2.0] {
        let (plant, class) = plant(a);
        assert_close(gain(Form::Batch, &class, &plant.observe(&plant.probes, 2048).unwrap()), riccati(a), 1e-4);
    }
}

#[test]
fn noisy_observations_at_uneven_times_will_do() {
    let (plant, class) = plant(-0.5);
    let Record { times, states, controls } = plant.observe(&plant.probes, 8192).unwrap();
    let kept = Vec::from_iter((0..times.len()).filter(|time| time % 7 != 3 && time % 5 != 0));
    let mut record = Record {
        times: kept.iter().map(|&at| times[at]).collect(),
        states: states.gather(&kept),
        controls: controls.gather(&kept),
    };
    // Differences of these readings would be wrong by a fifth of the rate itself.
    record.states.row_mut(0).iter_mut().enumerate().for_each(|(at, x)| *x += 2e-3 * ((at * at) as f64).sin());
    assert_close(gain(Form::Batch, &class, &record), riccati(-0.5), 5e-3);
}
