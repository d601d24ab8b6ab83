//! A training step of DBDP1, by the step, and normal draws, by the draw.

use criterion::Criterion;
use retrograde::core_types::{Purpose, Watch, stream};
use retrograde::expr::{Expr, Shape};
use retrograde::neural::{Activation, Architecture, Engine, Feed, Inputs, Network, Schedule, Slot};

use crate::{LANES, time, uniform};

const STEPS: usize = 100;

pub fn bench(criterion: &mut Criterion) {
    let (engine, stream) = (Engine::default(), &mut stream(0, Purpose::Training, 0));
    for size in [1, 10, 50, 100] {
        let slot = Slot::new("both", &Architecture::new(size, &[size + 10; 2], 1 + size, Activation::Tanh));
        let [x, dw] = ["x", "dw"].map(|name| Expr::variable(name, Shape::Vector(size)));
        let (output, target) = (slot.apply(&x), Expr::variable("target", Shape::Scalar));
        let loss = (output.entry(0) + output.slice(1, 1 + size).dot(&dw) - &target).pow(2.0);
        let mut networks = [Network::new(slot.architecture(), stream)];
        let inputs = Inputs { data: vec![x, dw, target], ..Inputs::default() };
        let mut trainer = engine.trainer(&[slot], &inputs, &loss).unwrap();
        let feed = Feed { data: &[&engine.upload(&uniform(2 * size + 1, LANES, -1.0, 1.0))], ..Feed::default() };
        time(criterion, &format!("neural/dbdp-step/{size}d"), STEPS, || {
            trainer.minimise(&mut networks, &feed, &Schedule::new(STEPS, 1e-3), stream, &Watch::default()).unwrap()
        });
    }
    let draws = Expr::variable("draws", Shape::Vector(100));
    let inputs = Inputs { normal: vec![draws.clone()], ..Inputs::default() };
    let total = engine.function(&inputs, &[draws.sum()]).unwrap();
    time(criterion, "neural/normal", 100 * 16 * LANES, || total.run(&Feed::default(), 16 * LANES, stream));
}
