//! Adam, on every back end.

use retrograde_core_types::{Block, Purpose, SolveError, Watch, stream};
use retrograde_expr::{Expr, Shape};
use retrograde_neural::{Activation, Architecture, Engine, Feed, Inputs, Network, Schedule, Slot, Training};

use crate::backends::engines;

/// Minimises `loss(value, w)` in one number, for standard normal `w`.
fn train(engine: &Engine, loss: fn(Expr, Expr) -> Expr, schedule: &Schedule) -> Result<(f64, Training), SolveError> {
    let (slot, w) = (Slot::new("number", &Architecture::constant(1)), Expr::variable("w", Shape::Scalar));
    let stream = &mut stream(1, Purpose::Training, 0);
    let mut networks = [Network::new(slot.architecture(), stream)];
    let loss = loss(slot.value().sum(), w.clone());
    let mut trainer = engine.trainer(&[slot], &Inputs { normal: vec![w], ..Inputs::default() }, &loss)?;
    let training = trainer.minimise(&mut networks, &Feed::default(), schedule, stream, &Watch::default())?;
    Ok((networks[0].evaluate(&Block::scratch(0, 1)).row(0)[0], training))
}

#[test]
fn least_squares_finds_a_mean() {
    for (backend, engine) in engines() {
        let (mean, training) = train(&engine, |y, w| (y - 1.0 - w).pow(2.0), &Schedule::new(200, 0.05)).unwrap();
        assert!((mean - 1.0).abs() < 0.03 && (training.loss - 1.0).abs() < 0.1, "{backend}: {mean}, {training:?}");
    }
}

#[test]
fn a_loss_that_no_longer_falls_stops_early() {
    let schedule = Schedule { patience: Some(2), ..Schedule::new(4000, 0.05) };
    let (mean, training) = train(&Engine::default(), |y, w| (y - 1.0 - w).pow(2.0), &schedule).unwrap();
    assert!(training.iterations < 4000 && (mean - 1.0).abs() < 0.03, "{mean}, {training:?}");
}

#[test]
fn a_loss_that_is_not_a_number_has_diverged() {
    for (backend, engine) in engines() {
        let outcome = train(&engine, |y, w| (y + w).log(), &Schedule::new(100, 0.05));
        assert!(matches!(outcome, Err(SolveError::Diverged(_))), "{backend}: {outcome:?}");
    }
}

#[test]
fn a_variable_that_is_no_input_is_named() {
    let outcome = train(&Engine::default(), |y, _| y * Expr::variable("stray", Shape::Scalar), &Schedule::new(1, 0.1));
    assert!(outcome.unwrap_err().to_string().contains("`stray` is used"));
}

#[test]
fn threads_do_not_change_the_weights() {
    let slot = Slot::new("wide", &Architecture::new(40, &[64, 64], 1, Activation::Tanh));
    let x = Expr::variable("x", Shape::Vector(40));
    let loss = (slot.apply(&x).sum() - x.dot(&x)).pow(2.0);
    let inputs = Inputs { normal: vec![x], ..Inputs::default() };
    let weights = |threads| {
        let stream = &mut stream(1, Purpose::Training, 0);
        let mut networks = [Network::new(slot.architecture(), stream)];
        let mut trainer = Engine::default().trainer(std::slice::from_ref(&slot), &inputs, &loss).unwrap();
        let schedule = Schedule { batch: 2048, ..Schedule::new(10, 0.01) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| trainer.minimise(&mut networks, &Feed::default(), &schedule, stream, &Watch::default()))
            .unwrap();
        networks[0].weights().to_vec()
    };
    assert_eq!(weights(1), weights(3));
}
