//! The dense kernels and the processor's peak, by the floating-point operation. A name ends with its precision.

use std::hint::black_box;

use criterion::Criterion;
use pulp::{Arch, Simd, WithSimd};
use retrograde::Block;
use retrograde::neural::{Engine, Workload};
use retrograde::numerics::{LeastSquares, multiply};

use crate::{LANES, time, uniform};

/// Enough independent sums to hide the latency of a fused multiply-add.
const CHAINS: usize = 12;
const ROUNDS: usize = 10_000;
const STEPS: usize = 100;

/// Nothing but fused multiply-adds in registers. It gives the number of operations.
struct Peak;

impl WithSimd for Peak {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let (factor, mut sums) = (simd.splat_f32s(black_box(0.5)), black_box([simd.splat_f32s(1.0); CHAINS]));
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(*sum, factor, factor);
            }
        }
        black_box(sums);
        2 * S::F32_LANES * CHAINS * ROUNDS
    }
}

pub fn bench(criterion: &mut Criterion) {
    let peak = || Arch::new().dispatch(Peak);
    time(criterion, "flops/peak/f32", peak(), peak);
    // The same instructions take half as many lanes.
    time(criterion, "flops/peak/f64", peak() / 2, peak);

    for dimension in [1, 10, 50, 100] {
        let mut workload = Workload::new(&Engine::default(), dimension, LANES).unwrap();
        let operations = STEPS * Workload::operations(dimension, LANES);
        time(criterion, &format!("flops/training/{dimension}d/f32"), operations, || workload.run(STEPS).unwrap());
    }

    let size = 64;
    let (matrix, features, mut product) =
        (uniform(size, size, 0.0, 1.0), uniform(size, LANES, 0.0, 1.0), Block::scratch(size, LANES));
    time(criterion, "flops/product/f64", 2 * size * size * LANES, || {
        multiply(matrix.view(), features.view(), product.view_mut());
    });
    let (mut fit, targets) = (LeastSquares::new(size, 1), uniform(1, LANES, 0.0, 1.0));
    time(criterion, "flops/least-squares/f64", size * (size + 3) * LANES, || fit.add(features.view(), targets.view()));
}
