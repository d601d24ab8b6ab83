//! Compiled expressions, by the lane.

use std::hint::black_box;

use criterion::Criterion;
use retrograde::expr::{Expr, Real, Shape, Tape, parse};

use crate::{LANES, time, uniform};

const FORMULAS: [(&str, &str); 7] = [
    ("payoff", "-y*x - 0.01*x + 2*x*max(4 - y, 0) + if(x > 3, (x - y)^2, 3*y)"),
    ("exp", "exp(x)"),
    ("log", "log(x)"),
    ("sin", "sin(x)"),
    ("tanh", "tanh(x)"),
    ("power", "x^y"),
    ("interp", "interp(x, arange(9), sqrt(arange(9)))"),
];

fn tapes<T: Real>(criterion: &mut Criterion, narrowed: fn(f64) -> T) {
    let mut variables = Vec::from(["x", "y"].map(|name| Expr::variable(name, Shape::Scalar)));
    let inputs: Vec<_> = uniform(2, LANES, 0.1, 8.0).as_slice().iter().copied().map(narrowed).collect();
    let mut outputs = vec![narrowed(0.0); LANES];
    for (name, formula) in FORMULAS {
        let output = parse(formula, &mut variables).unwrap();
        let tape = Tape::<T>::compile(&[], &variables, &[output]).unwrap();
        time(criterion, &format!("expr/{name}/{}", std::any::type_name::<T>()), LANES, || {
            tape.run(LANES, &[], &[black_box(&inputs)], &mut [black_box(&mut outputs)]);
        });
    }
}

pub fn bench(criterion: &mut Criterion) {
    tapes(criterion, |number| number as f32);
    tapes(criterion, |number| number);
}
