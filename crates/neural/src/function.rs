//! Graphs that are run, not minimised.

use retrograde_core_types::Stream;

use crate::engine::Mapping;
use crate::inputs::Signature;
use crate::{Feed, Samples};

/// Expressions compiled by [`Engine::function`](crate::Engine::function).
pub struct Function {
    mapping: Box<dyn Mapping>,
    signature: Signature,
}

impl Function {
    pub(crate) fn new(mapping: Box<dyn Mapping>, signature: Signature) -> Self {
        Self { mapping, signature }
    }

    /// Each output in `lanes` lanes, with a row for each of its entries. It reads the first `lanes` of the data.
    ///
    /// # Panics
    /// If `feed` does not fit the inputs, or its data has fewer lanes.
    pub fn run(&self, feed: &Feed, lanes: usize, stream: &mut Stream) -> Vec<Samples> {
        assert!(feed.data.iter().all(|samples| samples.lanes() >= lanes), "the data has fewer than {lanes} lanes");
        self.mapping.run(&self.signature.fixed_values(&[], feed), feed.data, lanes, stream)
    }
}
