//! Indexing and searching on tensors.

use burn::tensor::{IndexingUpdateOp, Int, Tensor};
use retrograde_expr::{Expr, Shape};

use super::{Matrix, spread};
use crate::inputs::run_start;

/// `node`, which reads `table` at `indices`. An index that is out of range gives NaN.
pub(super) fn index(node: &Expr, table: &Matrix, indices: &[Matrix], shape: [usize; 2]) -> Matrix {
    let table_shape = node.operands()[0].shape();
    if let [_, index] = node.operands()
        && let Some(start) = run_start(table_shape, index)
    {
        return table.clone().narrow(0, start, shape[0]);
    }
    let wanted = positions(table_shape, indices, shape);
    let found = inside(&wanted, table_shape);
    let entries = spread(table, [table_shape.len(), shape[1]]).gather(0, found.clone());
    entries.mask_fill(found.float().not_equal(wanted), f32::NAN)
}

/// `values` added into zeros of shape `target`.
pub(super) fn scatter(target: Shape, values: &Matrix, indices: &[Matrix]) -> Matrix {
    let found = inside(&positions(target, indices, values.dims()), target);
    let zeros = Matrix::zeros([target.len(), values.dims()[1]], &values.device());
    zeros.scatter(0, found, values.clone(), IndexingUpdateOp::Add)
}

/// The index of the last knot not above `x`, or 0.
pub(super) fn locate(x: &Matrix, knots: &Matrix) -> Matrix {
    let [x, knots] = [x, knots].map(|operand| operand.clone().without_autodiff());
    let passed = (x.unsqueeze_dim::<3>(1) - knots.unsqueeze_dim::<3>(0)).greater_equal_scalar(0.0);
    (passed.float().sum_dim(1).squeeze_dim::<2>(1) - 1.0).clamp_min(0.0)
}

/// The row-major position of each entry that `indices` name.
fn positions(table: Shape, indices: &[Matrix], shape: [usize; 2]) -> Matrix {
    let index = |slot: usize| spread(&indices[slot].clone().without_autodiff().round(), shape);
    match (table, indices) {
        (Shape::Matrix(_, width), [_, _]) => index(0) * width as f64 + index(1),
        (Shape::Matrix(_, width), _) => {
            let row = index(0);
            let columns = Tensor::<1, Int>::arange(0..width as i64, &row.device()).float().unsqueeze_dim(1);
            row * width as f64 + columns
        }
        _ => index(0),
    }
}

/// The nearest positions in the table, even for NaN.
fn inside(positions: &Matrix, table: Shape) -> Tensor<2, Int> {
    let finite = positions.clone().mask_fill(positions.clone().is_nan(), 0.0);
    finite.clamp(0.0, (table.len() - 1) as f64).int()
}
