//! The `cpu` back end: a graph and its derivative compiled to instructions on rows of lanes.

mod compile;
mod descent;
mod elementwise;
mod execute;
mod mapping;
mod products;
mod program;
mod random;
mod select;

use std::ops::Range;

use retrograde_expr::Expr;

use crate::Samples;
use crate::engine::{Descent, Device, Mapping};
use crate::inputs::Signature;
use crate::samples::Storage;

pub(crate) struct Cpu;

impl Device for Cpu {
    fn upload(&self, rows: usize, lanes: usize, values: Vec<f32>) -> Samples {
        Samples::new(rows, lanes, values)
    }

    fn mapping(&self, signature: &Signature, outputs: &[Expr]) -> Box<dyn Mapping> {
        Box::new(mapping::CpuMapping::new(signature, outputs))
    }

    fn descent(&self, signature: &Signature, loss: &Expr) -> Box<dyn Descent> {
        Box::new(descent::CpuDescent::new(signature, loss))
    }
}

impl Storage for Vec<f32> {
    fn read(&self, into: &mut [f64]) {
        into.iter_mut().zip(self).for_each(|(into, &value)| *into = value.into());
    }

    fn part(&self, whole: &Samples, lanes: Range<usize>) -> Samples {
        let rows: Vec<&[f32]> = self.chunks(whole.lanes()).map(|row| &row[lanes.clone()]).collect();
        Samples::new(whole.rows(), lanes.len(), rows.concat())
    }
}

/// The rows of all `data`, end to end.
fn rows_of<'a>(data: &[&'a Samples]) -> Vec<&'a [f32]> {
    data.iter().flat_map(|samples| samples.storage::<Vec<f32>>().chunks(samples.lanes().max(1))).collect()
}
