//! Each operation of the language on tensors.

use std::f64::consts::FRAC_1_SQRT_2;

use burn::tensor::Tensor;
use retrograde_expr::{Binary, Expr, Op, Reduction, Shape, Unary};

use super::{Matrix, spread, tables};

/// The value of `node`. `operands` leaves out those with no entries.
pub(super) fn apply(node: &Expr, operands: &[Matrix], is_conditional: bool) -> Matrix {
    let lanes = operands.iter().map(|operand| operand.dims()[1]).max().unwrap_or(1);
    let shape = [node.shape().len(), lanes];
    let in_lanes = |x: &Matrix| spread(x, [x.dims()[0], lanes]);
    let shape_of = |slot: usize| node.operands()[slot].shape();
    match (node.op(), operands) {
        (Op::Unary(_) | Op::Binary(_) | Op::Select, _) => {
            let operands: Vec<Matrix> = operands.iter().map(|operand| spread(operand, shape)).collect();
            let is_guarded = is_conditional && operands.iter().any(Matrix::is_tracked);
            elementwise(node, &if is_guarded { guarded(node, operands) } else { operands })
        }
        (Op::Reduce(Reduction::Sum), [x]) => x.clone().sum_dim(0),
        (Op::Reduce(Reduction::Min), [x]) => x.clone().min_dim(0),
        (Op::Reduce(Reduction::Max), [x]) => x.clone().max_dim(0),
        // Burn's own product has no derivative at a zero.
        (Op::Reduce(Reduction::Prod), [x]) => {
            (1..x.dims()[0]).fold(x.clone().narrow(0, 0, 1), |product, row| product * x.clone().narrow(0, row, 1))
        }
        (Op::Cumsum, [x]) => x.clone().cumsum(0),
        (Op::Concat | Op::Rows, parts) => Matrix::cat(parts.iter().map(in_lanes).collect(), 0),
        (Op::Broadcast(_), [x]) => spread(x, shape),
        (Op::Index, [table, indices @ ..]) => tables::index(node, table, indices, shape),
        (Op::Scatter(target), [values, indices @ ..]) => tables::scatter(*target, &in_lanes(values), indices),
        (Op::Locate, [x, knots]) => tables::locate(x, knots),
        (Op::MatVec, [matrix, x]) => product(matrix, shape_of(0), false, x),
        (Op::VecMat, [x, matrix]) => product(matrix, shape_of(1), true, x),
        (Op::Outer, [u, v]) => (u.clone().unsqueeze_dim::<3>(1) * v.clone().unsqueeze_dim::<3>(0)).reshape(shape),
        (op, _) => unreachable!("{op:?} passed the shape check"),
    }
}

fn product(matrix: &Matrix, shape: Shape, transposed: bool, x: &Matrix) -> Matrix {
    let Shape::Matrix(rows, columns) = shape else { unreachable!("a product passed the shape check") };
    let lanes = matrix.dims()[1];
    if lanes == 1 {
        let matrix = matrix.clone().reshape([rows, columns]);
        return if transposed { matrix.transpose() } else { matrix }.matmul(x.clone());
    }
    let (summed, kept) = if transposed { (0, 1) } else { (1, 0) };
    let terms: Tensor<3> = matrix.clone().reshape([rows, columns, lanes]) * x.clone().unsqueeze_dim::<3>(kept);
    terms.sum_dim(summed).squeeze_dim(summed)
}

/// The operands, cut off from the gradient wherever the operation has no finite slope.
///
/// Burn would multiply the zero adjoint of a branch not taken by that slope, and get NaN.
fn guarded(node: &Expr, operands: Vec<Matrix>) -> Vec<Matrix> {
    let plain: Vec<Matrix> = operands.iter().map(|operand| operand.clone().without_autodiff()).collect();
    let undefined = elementwise(node, &plain).is_finite().bool_not();
    let cut = |(slot, operand): (usize, Matrix)| {
        let singular = match (node.op(), slot) {
            _ if !operand.is_tracked() => return operand,
            (Op::Unary(Unary::Sqrt) | Op::Binary(Binary::Pow), 0) => {
                undefined.clone().bool_or(plain[0].clone().equal_scalar(0.0))
            }
            (Op::Binary(Binary::Pow), _) => undefined.clone().bool_or(plain[0].clone().lower_equal_scalar(0.0)),
            _ => undefined.clone(),
        };
        operand.mask_where(singular, plain[slot].clone())
    };
    operands.into_iter().enumerate().map(cut).collect()
}

/// The operands have one shape.
fn elementwise(node: &Expr, operands: &[Matrix]) -> Matrix {
    let operand = |slot: usize| operands[slot].clone();
    match node.op() {
        Op::Unary(function) => unary(*function, operand(0)),
        Op::Binary(function) => match (function, node.operands()[1].as_scalar()) {
            (Binary::Pow, Some(exponent)) => operand(0).powf_scalar(exponent),
            _ => binary(*function, operand(0), operand(1)),
        },
        _ => operand(1).mask_where(operand(0).equal_scalar(0.0), operand(2)),
    }
}

fn unary(function: Unary, x: Matrix) -> Matrix {
    match function {
        Unary::Neg => -x,
        Unary::Not => x.equal_scalar(0.0).float(),
        Unary::Exp => x.exp(),
        Unary::Log => x.log(),
        Unary::Sqrt => x.sqrt(),
        Unary::Abs => x.abs(),
        Unary::Sin => x.sin(),
        Unary::Cos => x.cos(),
        // Some GPUs overflow on a large argument.
        Unary::Tanh => x.clamp(-20.0, 20.0).tanh(),
        Unary::Floor => x.without_autodiff().floor(),
        Unary::Ceil => x.without_autodiff().ceil(),
        Unary::NormCdf => ((x * FRAC_1_SQRT_2).erf() + 1.0) * 0.5,
    }
}

fn binary(function: Binary, a: Matrix, b: Matrix) -> Matrix {
    let is_zero = |x: &Matrix| x.clone().equal_scalar(0.0);
    match function {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::StrongMul => {
            // Only what is not finite is replaced: a factor that is zero still has a derivative.
            let tamed = |x: &Matrix, other: &Matrix| {
                x.clone().mask_fill(is_zero(other).bool_and(x.clone().is_finite().bool_not()), 0.0)
            };
            tamed(&a, &b) * tamed(&b, &a)
        }
        Binary::Div => a / b,
        Binary::Pow => a.powf(b),
        Binary::Min => a.clone().mask_where(a.greater(b.clone()), b),
        Binary::Max => a.clone().mask_where(a.lower(b.clone()), b),
        Binary::Mod => a.clone() - (a / b.clone()).without_autodiff().floor() * b,
        Binary::Less => a.lower(b).float(),
        Binary::LessEqual => a.lower_equal(b).float(),
        Binary::Equal => a.equal(b).float(),
        Binary::NotEqual => a.not_equal(b).float(),
        Binary::And => is_zero(&a).bool_or(is_zero(&b)).bool_not().float(),
        Binary::Or => is_zero(&a).bool_and(is_zero(&b)).bool_not().float(),
    }
}
