//! Random draws and interpolation, by the lane.

use std::hint::black_box;
use std::sync::Arc;

use criterion::Criterion;
use retrograde::core_types::{Purpose, stream};
use retrograde::numerics::{Axis, Distribution, Grid, Order};

use crate::{LANES, time, uniform};

pub fn bench(criterion: &mut Criterion) {
    let (mut rng, mut out) = (stream(0, Purpose::Pilot, 0), [0.0; LANES]);
    for (name, law) in [("normal", Distribution::STANDARD_NORMAL), ("poisson", Distribution::Poisson { mean: 4.0 })] {
        time(criterion, &format!("numerics/draw/{name}"), LANES, || law.fill(&mut rng, black_box(&mut out)));
    }
    for (name, order) in [("linear", Order::Linear), ("cubic", Order::Cubic)] {
        for (dimension, nodes) in [(1, 200), (2, 60), (4, 16)] {
            let places = (0..nodes).map(|node| f64::from(node) / f64::from(nodes - 1));
            let axis = Arc::new(Axis::new(places.collect(), order));
            let grid = Grid::new(vec![axis; dimension]);
            let (values, points) = (uniform(1, grid.size(), 0.0, 1.0), uniform(dimension, LANES, 0.0, 1.0));
            time(criterion, &format!("numerics/interpolate/{name}/{dimension}d"), LANES, || {
                grid.interpolate(values.row(0), points.as_slice(), black_box(&mut out));
            });
        }
    }
}
