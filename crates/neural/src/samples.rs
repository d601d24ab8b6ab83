//! Data that lives where the back end works.

use std::any::Any;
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

    pub(crate) fn storage<S: Storage>(&self) -> &S {
        let storage: &dyn Any = &*self.storage;
        storage.downcast_ref().expect("samples are used by the back end that made them")
    }
}
