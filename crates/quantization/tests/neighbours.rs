//! The neighbour index against brute force.

use ndarray::{Array1, Array2, array};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use retrograde_quantization::NeighbourIndex;

#[test]
fn searches_match_brute_force_with_and_without_ties() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut found = Vec::new();
    for dimension in 1..=11 {
        // The coarse lattice is full of ties. Powers of two keep every distance exact.
        for (count, levels) in [(1, 4), (7, 4), (300, 4), (300, 1 << 16)] {
            let mut coordinate = || f64::from(rng.random_range(0..levels)) / f64::from(levels);
            let points = Array2::from_shape_simple_fn((dimension, count), &mut coordinate).reversed_axes();
            let index = NeighbourIndex::new(points.view());
            for k in [0, 1, 2, 5, 20, usize::MAX].repeat(8) {
                let query = Array1::from_shape_simple_fn(dimension, &mut coordinate);
                let distance = |row: usize| (&points.row(row) - &query).pow2().sum();
                let mut expected: Vec<f64> = (0..count).map(distance).collect();
                expected.sort_by(f64::total_cmp);
                assert_eq!(distance(index.nearest(&query.to_vec())), expected[0]);

                index.nearest_k(&query.to_vec(), k, &mut found);
                assert!(found.iter().all(|&(row, squared)| squared == distance(row)));
                assert_eq!(found.iter().map(|pair| pair.1).collect::<Vec<_>>(), expected[..k.min(count)]);
                found.sort_by_key(|pair| pair.0);
                assert!(found.is_sorted_by(|a, b| a.0 < b.0));
            }
        }
    }
}

#[test]
fn odd_input_does_not_panic() {
    fn shareable(index: NeighbourIndex) -> impl Send + Sync + std::ops::Deref<Target = NeighbourIndex> {
        Box::new(index)
    }
    let mut found = Vec::new();
    for points in [Array2::zeros((0, 2)), Array2::zeros((0, 12)), Array2::zeros((3, 0)), array![[f64::NAN], [1.0]]] {
        let index = shareable(NeighbourIndex::new(points.view()));
        for query in [&[][..], &[f64::NAN], &[0.0; 20]] {
            assert!(index.nearest(query) < points.nrows().max(1));
            index.nearest_k(query, 2, &mut found);
            assert_eq!(found.len(), points.nrows().min(2));
        }
    }
}
