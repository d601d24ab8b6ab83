//! Normal draws, by the draw.

use criterion::Criterion;
use retrograde::core_types::{Purpose, stream};
use retrograde::expr::{Expr, Shape};
use retrograde::neural::{Engine, Feed, Inputs};

use crate::{LANES, time};

pub fn bench(criterion: &mut Criterion) {
    let (engine, stream) = (Engine::default(), &mut stream(0, Purpose::Training, 0));
    let draws = Expr::variable("draws", Shape::Vector(100));
    let inputs = Inputs { normal: vec![draws.clone()], ..Inputs::default() };
    let total = engine.function(&inputs, &[draws.sum()]).unwrap();
    time(criterion, "neural/normal", 100 * 16 * LANES, || total.run(&Feed::default(), 16 * LANES, stream));
}
