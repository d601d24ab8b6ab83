//! Data that lives where the back end works.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use retrograde_numerics::Block;

/// A row for each variable and a lane for each sample, in `f32` on the device. Cloning does not copy.
#[derive(Clone)]
pub struct Samples {
    rows: usize,
    lanes: usize,
    storage: Arc<dyn Storage>,
}

/// How a back end holds samples.
pub(crate) trait Storage: Any + Send + Sync {
    /// Copies the rows, end to end, to the host.
    fn read(&self, into: &mut [f64]);

    /// Some of the lanes of `whole`, which holds this.
    fn part(&self, whole: &Samples, lanes: Range<usize>) -> Samples;
}

impl Samples {
    pub(crate) fn new(rows: usize, lanes: usize, storage: impl Storage) -> Self {
        Self { rows, lanes, storage: Arc::new(storage) }
    }

    /// The number of variables.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of samples.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// A copy on the host.
    pub fn to_block(&self) -> Block {
        let mut block = Block::scratch(self.rows, self.lanes);
        self.storage.read(block.as_mut_slice());
        block
    }

    /// A run of the lanes, which stays on the device.
    pub fn part(&self, lanes: Range<usize>) -> Self {
        assert!(lanes.start < lanes.end && lanes.end <= self.lanes, "there are no lanes {lanes:?} in {}", self.lanes);
        if lanes.len() == self.lanes { self.clone() } else { self.storage.part(self, lanes) }
    }

    pub(crate) fn storage<S: Storage>(&self) -> &S {
        let storage: &dyn Any = &*self.storage;
        storage.downcast_ref().expect("samples are used by the back end that made them")
    }
}
