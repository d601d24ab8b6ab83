//! The `ndarray` and `wgpu` back ends: a graph lowered to Burn's tensors, and differentiated by Burn.
//!
//! Every value is a matrix with a row for each entry, and a column for each lane or one for them all.

mod descent;
mod devices;
mod operations;
mod program;
mod tables;

use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};
use retrograde_core_types::Stream;
use retrograde_expr::Expr;

pub(crate) use devices::open;

use crate::Samples;
use crate::engine::{self, Descent, Hardware, Mapping};
use crate::inputs::Signature;
use crate::samples::Storage;
use program::Program;

type Matrix = Tensor<2>;

#[derive(Clone)]
pub(crate) struct Burn(Device, Hardware);

impl engine::Device for Burn {
    fn hardware(&self) -> Hardware {
        self.1.clone()
    }

    fn upload(&self, rows: usize, lanes: usize, values: Vec<f32>) -> Samples {
        let tensor = || Matrix::from_data(TensorData::new(values, [rows, lanes]), &self.0);
        Samples::new(rows, lanes, (rows * lanes > 0).then(tensor))
    }

    fn mapping(&self, signature: &Signature, outputs: &[Expr]) -> Box<dyn Mapping> {
        let rows = outputs.iter().map(|output| output.shape().len()).collect();
        Box::new(BurnMapping { program: Program::new(&self.0, signature, outputs), rows })
    }

    fn descent(&self, signature: &Signature, loss: &Expr) -> Box<dyn Descent> {
        Box::new(descent::BurnDescent::new(&self.0, signature, loss))
    }
}

struct BurnMapping {
    program: Program,
    rows: Vec<usize>,
}

impl Mapping for BurnMapping {
    fn run(&self, fixed: &[f64], data: &[&Samples], lanes: usize, stream: &mut Stream) -> Vec<Samples> {
        let outputs = match lanes {
            0 => vec![None; self.rows.len()],
            _ => self.program.run(None, &self.program.shared(fixed), data, 0..lanes, stream),
        };
        outputs.into_iter().zip(&self.rows).map(|(output, &rows)| Samples::new(rows, lanes, output)).collect()
    }
}

/// Not every device can hold a tensor with no entries.
impl Storage for Option<Matrix> {
    fn read(&self, into: &mut [f64]) {
        into.iter_mut().zip(self.iter().flat_map(to_host)).for_each(|(into, value)| *into = value.into());
    }

    fn part(&self, whole: &Samples, lanes: Range<usize>) -> Samples {
        Samples::new(whole.rows(), lanes.len(), self.clone().map(|rows| rows.narrow(1, lanes.start, lanes.len())))
    }
}

fn to_host(tensor: &Matrix) -> Vec<f32> {
    tensor.to_data().iter().collect()
}

fn column(values: Vec<f32>, device: &Device) -> Matrix {
    let shape = [values.len(), 1];
    Matrix::from_data(TensorData::new(values, shape), device)
}

/// Repeats a single row or column to fill `shape`.
fn spread(x: &Matrix, shape: [usize; 2]) -> Matrix {
    if x.dims() == shape { x.clone() } else { x.clone().expand(shape) }
}
