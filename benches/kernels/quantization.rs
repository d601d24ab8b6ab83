//! Quantizers, by the point, and neighbour search, by the query.

use criterion::Criterion;
use retrograde::numerics::Distribution;
use retrograde::quantization::{NeighbourIndex, Quantizer};

use crate::{LANES, time, uniform};

pub fn bench(criterion: &mut Criterion) {
    let normal = Distribution::STANDARD_NORMAL;
    time(criterion, "quantization/normal/1d", 1000, || Quantizer::optimal(&normal, 1000).unwrap());
    time(criterion, "quantization/normal/2d", 20, || Quantizer::of_copies(&normal, 2, 20, 0).unwrap());
    for dimension in [2, 6] {
        let index = NeighbourIndex::new(uniform(dimension, 10_000, 0.0, 1.0).view().t());
        let queries = uniform(dimension, LANES, 0.0, 1.0);
        time(criterion, &format!("quantization/nearest/{dimension}d"), LANES, || {
            queries.as_slice().chunks(dimension).map(|query| index.nearest(query)).sum::<usize>()
        });
    }
}
