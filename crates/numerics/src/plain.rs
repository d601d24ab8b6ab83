//! Grids and blocks as plain data. Reading checks all that the types rely on.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Axis, Block, Grid, MOST_AXES, Order};

#[derive(Serialize, Deserialize)]
struct PlainAxis<'a> {
    nodes: Cow<'a, [f64]>,
    order: Order,
}

impl Serialize for Grid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_seq(self.axes().iter().map(|axis| PlainAxis { nodes: axis.nodes().into(), order: axis.order() }))
    }
}

impl<'de> Deserialize<'de> for Grid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let axes = Vec::<PlainAxis>::deserialize(deserializer)?;
        let rises = |nodes: &[f64]| nodes.iter().all(|node| node.abs() < 1e300) && nodes.is_sorted_by(|a, b| a < b);
        let size = axes.iter().try_fold(1u32, |size, axis| size.checked_mul(axis.nodes.len().try_into().ok()?));
        if axes.len() > MOST_AXES || size.is_none_or(|size| size == 0) || !axes.iter().all(|axis| rises(&axis.nodes)) {
            return Err(D::Error::custom("a grid is malformed"));
        }
        Ok(Self::new(axes.into_iter().map(|axis| Arc::new(Axis::new(axis.nodes.into(), axis.order))).collect()))
    }
}

#[derive(Serialize, Deserialize)]
struct PlainBlock<'a> {
    rows: usize,
    lanes: usize,
    entries: Cow<'a, [f64]>,
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        PlainBlock { rows: self.rows(), lanes: self.lanes(), entries: self.as_slice().into() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let PlainBlock { rows, lanes, entries } = PlainBlock::deserialize(deserializer)?;
        if rows.checked_mul(lanes) != Some(entries.len()) || rows.max(lanes) > u32::MAX as usize {
            return Err(D::Error::custom("a block is malformed"));
        }
        let mut block = Self::scratch(rows, lanes);
        block.as_mut_slice().copy_from_slice(&entries);
        Ok(block)
    }
}
