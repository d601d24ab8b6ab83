//! Training paths that no decision moves, read from the last step back within a budget of memory.
//!
//! Each batch keeps as many of its steps as fit, and simulates the others again from the latest one kept.

use ndarray::Array2;
use rayon::prelude::*;
use retrograde_core_types::{Block, Purpose, SolveError, Stream, Watch, stream};

use crate::{Design, Fitted, Sums, side_by_side};

/// The paths in a batch.
const LANES: usize = 256;

/// The batches are shared out in at most this many runs, whatever the number of threads.
const MOST_TASKS: usize = 32;

/// How paths move.
pub(crate) trait Forward: Sync {
    fn initial(&self, lanes: usize) -> Block;

    fn next(&self, step: usize, states: &Block, rng: &mut Stream) -> Block;
}

/// All the paths of one fit.
pub(crate) struct Paths<T = ()> {
    pub batches: Vec<Batch<T>>,
}

/// Some paths.
pub(crate) struct Batch<T = ()> {
    pub lanes: usize,
    /// What the backward pass carries along them.
    pub carried: T,
    seed: u64,
    key: u64,
    /// The states at some steps, in order, and how many there is room for.
    kept: Vec<(usize, Array2<f64>)>,
    room: usize,
}

impl<T: Default + Send> Paths<T> {
    /// `memory` is in megabytes. Each `level` has its own paths.
    pub fn new(forward: &dyn Forward, count: usize, memory: usize, seed: u64, level: u32) -> Self {
        let room = memory.saturating_mul(1_000_000) / (size_of::<f64>() * count * forward.initial(1).rows().max(1));
        let batch = |first: usize| {
            let key = u64::from(level) << 56 | ((first / LANES) as u64) << 28;
            Batch { lanes: LANES.min(count - first), carried: T::default(), seed, key, kept: Vec::new(), room }
        };
        Self { batches: (0..count).step_by(LANES).map(batch).collect() }
    }

    /// The `features` of enough paths to lay out a basis.
    pub fn sample(&mut self, design: &Design, features: impl Fn(&mut Batch<T>) -> Block + Send + Sync) -> Block {
        let wanted = (self.batches.len() / 8).clamp(8, 64).max(32 * design.cells / LANES).min(self.batches.len());
        side_by_side(&self.batches[..wanted].par_iter_mut().map(features).collect::<Vec<_>>())
    }

    /// Lets `add` put each batch into sums like `empty`, and fits them all.
    pub fn regress(
        &mut self,
        step: usize,
        empty: &Sums,
        watch: &Watch,
        add: impl Fn(&mut Batch<T>, &mut Sums) + Sync,
    ) -> Result<Fitted, SolveError> {
        let task = |batches: &mut [Batch<T>]| {
            let mut sums = empty.clone();
            batches.iter_mut().try_for_each(|batch| watch.check().map(|()| add(batch, &mut sums))).map(|()| sums)
        };
        let (run, mut sums) = (self.batches.len().div_ceil(MOST_TASKS).max(2), empty.clone());
        self.batches
            .par_chunks_mut(run)
            .map(task)
            .collect::<Result<Vec<_>, _>>()?
            .iter()
            .for_each(|part| sums.merge(part));
        sums.solve_step(step)
    }
}

impl<T> Batch<T> {
    /// The states at `step`, which is no later than the one last asked for.
    pub fn states(&mut self, forward: &dyn Forward, step: usize) -> Block {
        self.kept.truncate(self.kept.partition_point(|kept| kept.0 <= step));
        let (mut reached, mut states) = match self.kept.last() {
            Some((reached, states)) => (*reached, states.view().into()),
            None => (0, forward.initial(self.lanes)),
        };
        while reached < step {
            // Even strides simulate each step twice; halving needs room for only the logarithm of the steps.
            let (left, free) = (step - reached, self.room - self.kept.len());
            let stride = match free {
                0 => left,
                _ if left <= free => 1,
                _ if left <= free * free / 2 => left.div_ceil(free).max(free / 2).min(left),
                _ => left.div_ceil(2),
            };
            for from in reached..reached + stride {
                states = forward.next(from, &states, &mut self.stream(from, false));
            }
            reached += stride;
            if free > 0 {
                self.kept.push((reached, states.view().to_owned()));
            }
        }
        states
    }

    /// The draws that move the paths from `step`, or those `aside` from them.
    pub fn stream(&self, step: usize, aside: bool) -> Stream {
        stream(self.seed, Purpose::Training, self.key | (step as u64) << 1 | u64::from(aside))
    }
}
