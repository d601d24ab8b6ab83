//! The inner loops, each on one thread. A crate's benchmarks are in the module of its name.

mod core_types;
mod evaluation;
mod expr;
mod flops;
mod neural;
mod numerics;
mod quantization;

use std::time::Duration;

use criterion::{Criterion, Throughput};
use retrograde::Block;
use retrograde::core_types::{Distribution, Purpose, stream};

/// The lanes in a block, as solvers use them.
const LANES: usize = 256;

/// Times `routine`, which handles `elements` things, under the name `kernels/{name}`.
fn time<T>(criterion: &mut Criterion, name: &str, elements: usize, mut routine: impl FnMut() -> T) {
    let mut group = criterion.benchmark_group("kernels");
    group.throughput(Throughput::Elements(elements as u64)).bench_function(name, |bencher| bencher.iter(&mut routine));
    group.finish();
}

/// A block of uniform draws, which are the same in every run.
fn uniform(rows: usize, lanes: usize, lo: f64, hi: f64) -> Block {
    let mut block = Block::scratch(rows, lanes);
    Distribution::Uniform { lo, hi }.fill(&mut stream(0, Purpose::Pilot, lanes as u64), block.as_mut_slice());
    block
}

fn main() -> Result<(), rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20)
        .nresamples(2000)
        .configure_from_args();
    for bench in [
        expr::bench,
        numerics::bench,
        core_types::bench,
        quantization::bench,
        neural::bench,
        evaluation::bench,
        flops::bench,
    ] {
        bench(&mut criterion);
    }
    Ok(())
}
