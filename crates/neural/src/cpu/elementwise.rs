//! Elementwise kernels: those of the tape, and a few fused ones that networks lean on.

use retrograde_expr::each_lane;
use retrograde_expr::rows::{self, Argument};
use retrograde_numerics::vectorised;

use super::execute::Sources;
use super::program::{Elementwise, Span};

use Argument::{Row, Shared};

#[inline(never)]
pub(super) fn run(function: Elementwise, operands: &[Span], sources: &Sources, target: &mut [f32]) {
    let lanes = sources.lanes;
    // Rows lie end to end, so operands that are alike need only one loop.
    let is_whole = |span: &Span| if span.shared { span.len == 1 } else { span.len * lanes == target.len() };
    let whole = operands.iter().all(is_whole);
    let width = if whole { target.len().max(1) } else { lanes };
    vectorised(
        #[inline(always)]
        || {
            for (row, out) in target.chunks_exact_mut(width).enumerate() {
                let mut arguments = [Shared(0.0); 3];
                for (argument, &span) in arguments.iter_mut().zip(operands) {
                    *argument = sources.argument(if whole || span.len == 1 { span } else { span.part(row, 1) });
                }
                apply(function, out, arguments);
            }
        },
    );
}

/// A loop for each way in which three arguments can be rows or shared.
macro_rules! each_lane_of_three {
    ($out:ident, $a:ident, $b:ident, $c:ident, $value:expr) => {
        match ($a, $b, $c) {
            (Row($a), Row($b), Row($c)) => each_lane!($out, [$a, $b, $c], $value),
            (Row($a), Row($b), Shared($c)) => each_lane!($out, [$a, $b], $value),
            (Row($a), Shared($b), Row($c)) => each_lane!($out, [$a, $c], $value),
            (Row($a), Shared($b), Shared($c)) => each_lane!($out, [$a], $value),
            (Shared($a), Row($b), Row($c)) => each_lane!($out, [$b, $c], $value),
            (Shared($a), Row($b), Shared($c)) => each_lane!($out, [$b], $value),
            (Shared($a), Shared($b), Row($c)) => each_lane!($out, [$c], $value),
            (Shared($a), Shared($b), Shared($c)) => each_lane!($out, [], $value),
        }
    };
}

#[inline(always)]
fn apply(function: Elementwise, out: &mut [f32], [a, b, c]: [Argument<f32>; 3]) {
    match function {
        Elementwise::Copy => rows::copy(out, a),
        Elementwise::Unary(function) => rows::unary(function, out, a.row()),
        Elementwise::Binary(function) => rows::binary(function, out, a, b),
        Elementwise::Select => rows::select(out, a, b, c),
        Elementwise::MulAdd => each_lane_of_three!(out, a, b, c, a.mul_add(b, c)),
        Elementwise::SubMul => each_lane_of_three!(out, a, b, c, (a - b) * c),
        Elementwise::TanhSlope => {
            each_lane_of_three!(out, a, b, c, if a == 0.0 { c } else { a * b.mul_add(-b, 1.0) })
        }
    }
}

/// The sum of the rows of `terms`, each times that of `factors` if there are any.
#[inline(never)]
pub(super) fn sum(terms: &[f32], factors: Option<&[f32]>, target: &mut [f32]) {
    const WIDTH: usize = crate::Schedule::BATCH_MULTIPLE;
    let pieces = target.len() / WIDTH;
    let (terms, factors) = (terms.as_chunks::<WIDTH>().0, factors.map(|factors| factors.as_chunks::<WIDTH>().0));
    vectorised(
        #[inline(always)]
        || {
            for (piece, out) in target.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
                let mut total = [0.0; WIDTH];
                for at in (piece..terms.len()).step_by(pieces) {
                    let (term, factor) = (&terms[at], factors.map_or(&[1.0; WIDTH], |factors| &factors[at]));
                    for lane in 0..WIDTH {
                        total[lane] = term[lane].mul_add(factor[lane], total[lane]);
                    }
                }
                *out = total;
            }
        },
    );
}
