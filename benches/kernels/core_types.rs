//! The search over controls, by the state.

use std::sync::Arc;

use criterion::Criterion;
use retrograde::core_types::{Candidates, Control, Model, Objective, Search, Stages, State};
use retrograde::expr::{Expr, Shape};

use crate::{LANES, time, uniform};

pub fn bench(criterion: &mut Criterion) {
    let [x, a, b] = ["x", "a", "b"].map(|name| Expr::variable(name, Shape::Scalar));
    let one = &x * &a - a.exp();
    let two = &one + &a * &b - b.exp();
    let range = |control| Control::between(control, -2.0, 2.0);
    let states = uniform(1, LANES, 0.5, 3.0);
    for (name, controls, running) in [
        ("three-values", vec![Control::among(&a, &[-1.0, 0.0, 1.0])], one.clone()),
        ("one-range", vec![range(&a)], one),
        ("two-ranges", vec![range(&a), range(&b)], two),
    ] {
        let search = Search { scales: vec![1.0; controls.len()], scan: 9, precision: 1e-7 };
        let model =
            Model { states: vec![State::new(&x, 1.0, &x)], controls, running, ..Model::new(Objective::Maximize, 1) };
        let stages = Stages::new(Arc::new(model.compile().unwrap())).unwrap();
        let reward = |candidates: &Candidates, out: &mut [f64]| out.copy_from_slice(candidates.reward());
        time(criterion, &format!("core-types/search/{name}"), LANES, || search.best(&stages, 0, &states, &reward));
    }
}
