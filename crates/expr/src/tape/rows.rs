//! Elementwise operations on rows, as loops without branches. They vectorise for the instruction set of their caller.
//!
//! The loops are macros, not functions of closures, so that a long kernel cannot be left out of line, where it
//! would be compiled without the instruction set that was dispatched on.

use super::program::Code;
use crate::simd::pick;
use crate::{Binary, Real, Unary};

/// An operand of a loop over lanes.
#[derive(Clone, Copy)]
pub enum Argument<'a, T> {
    /// A value in each lane.
    Row(&'a [T]),
    /// One value for all lanes.
    Shared(T),
}

use Argument::{Row, Shared};

impl<'a, T: Real> Argument<'a, T> {
    /// The values of what is known to be a row.
    #[inline(always)]
    pub fn row(self) -> &'a [T] {
        match self {
            Row(row) => row,
            Shared(_) => unreachable!("operations on shared values belong to the prologue"),
        }
    }

    /// The value in one lane.
    #[inline(always)]
    pub fn at(self, lane: usize) -> T {
        match self {
            Row(row) => row[lane],
            Shared(value) => value,
        }
    }
}

/// Fills `out` with `value`, in which each of the rows named stands for its entry in the lane.
#[macro_export]
macro_rules! each_lane {
    ($out:ident, [$($row:ident),*], $value:expr) => {{
        $(let $row = &$row[..$out.len()];)*
        for lane in 0..$out.len() {
            $(let $row = $row[lane];)*
            $out[lane] = $value;
        }
    }};
}

/// As `each_lane`, with a loop for each way in which two more arguments can be rows or shared.
macro_rules! each_lane_of {
    ($out:ident, $a:ident, $b:ident, $value:expr) => {
        match ($a, $b) {
            (Row($a), Row($b)) => each_lane!($out, [$a, $b], $value),
            (Row($a), Shared($b)) => each_lane!($out, [$a], $value),
            (Shared($a), $b) => {
                let $b = $b.row();
                each_lane!($out, [$b], $value)
            }
        }
    };
    ($out:ident, [$row:ident], $a:ident, $b:ident, $value:expr) => {
        match ($a, $b) {
            (Row($a), Row($b)) => each_lane!($out, [$row, $a, $b], $value),
            (Row($a), Shared($b)) => each_lane!($out, [$row, $a], $value),
            (Shared($a), Row($b)) => each_lane!($out, [$row, $b], $value),
            (Shared($a), Shared($b)) => each_lane!($out, [$row], $value),
        }
    };
}

/// `value`, unless `a` or `b` is NaN.
#[inline(always)]
fn unless_nan<T: Real>(a: T, b: T, value: T) -> T {
    pick(a.is_nan() | b.is_nan(), T::NAN, value)
}

#[inline(always)]
fn condition<T: Real>(a: T, b: T, holds: bool) -> T {
    unless_nan(a, b, pick(holds, T::ONE, T::ZERO))
}

/// Fills `out` from `source`.
#[inline(always)]
pub fn copy<T: Real>(out: &mut [T], source: Argument<T>) {
    match source {
        Row(row) => out.copy_from_slice(row),
        Shared(value) => each_lane!(out, [], value),
    }
}

/// A function of one operand, in each lane.
#[inline(always)]
pub fn unary<T: Real>(function: Unary, out: &mut [T], x: &[T]) {
    match function {
        Unary::Neg => each_lane!(out, [x], -x),
        Unary::Not => each_lane!(out, [x], condition(x, x, x == T::ZERO)),
        Unary::Exp => each_lane!(out, [x], x.exp_kernel()),
        Unary::Log => each_lane!(out, [x], x.log_kernel()),
        Unary::Sqrt => each_lane!(out, [x], x.sqrt()),
        Unary::Abs => each_lane!(out, [x], x.abs()),
        Unary::Sin => each_lane!(out, [x], x.sin_kernel()),
        Unary::Cos => each_lane!(out, [x], x.cos_kernel()),
        Unary::Tanh => each_lane!(out, [x], x.tanh_kernel()),
        Unary::Floor => each_lane!(out, [x], x.floor()),
        Unary::Ceil => each_lane!(out, [x], x.ceil()),
        Unary::NormCdf => each_lane!(out, [x], T::from_f64(Unary::NormCdf.apply(x.to_f64()))),
    }
    if matches!(function, Unary::Sin | Unary::Cos) && has_nan(out) {
        redo_nan(out, &|lane| function.apply(x[lane].to_f64()));
    }
}

/// A function of two operands, at least one of which is a row.
#[inline(always)]
pub fn binary<T: Real>(function: Binary, out: &mut [T], a: Argument<T>, b: Argument<T>) {
    let zero = T::ZERO;
    match function {
        Binary::Add => each_lane_of!(out, a, b, a + b),
        Binary::Sub => each_lane_of!(out, a, b, a - b),
        Binary::Mul => each_lane_of!(out, a, b, a * b),
        Binary::StrongMul => each_lane_of!(out, a, b, pick((a == zero) | (b == zero), zero, a * b)),
        Binary::Div => each_lane_of!(out, a, b, a / b),
        Binary::Min => each_lane_of!(out, a, b, pick(a.is_nan() | (a < b), a, b)),
        Binary::Max => each_lane_of!(out, a, b, pick(a.is_nan() | (a > b), a, b)),
        Binary::Less => each_lane_of!(out, a, b, condition(a, b, a < b)),
        Binary::LessEqual => each_lane_of!(out, a, b, condition(a, b, a <= b)),
        Binary::Equal => each_lane_of!(out, a, b, condition(a, b, a == b)),
        Binary::NotEqual => each_lane_of!(out, a, b, condition(a, b, a != b)),
        Binary::And => each_lane_of!(out, a, b, pick((a == zero) | (b == zero), zero, unless_nan(a, b, T::ONE))),
        Binary::Or => {
            each_lane_of!(out, a, b, pick((a.abs() > zero) | (b.abs() > zero), T::ONE, unless_nan(a, b, zero)))
        }
        Binary::Mod => each_lane_of!(out, a, b, a.mod_kernel(b)),
        // An exponent is often a parameter, whose value is not known when the tape is compiled.
        Binary::Pow => match (a, b) {
            (Row(a), Shared(b)) if b.to_f64() == 2.0 => return each_lane!(out, [a], a * a),
            (Row(a), Shared(b)) if b.to_f64() == 0.5 => return each_lane!(out, [a], a.sqrt()),
            _ => each_lane_of!(out, a, b, a.pow_kernel(b)),
        },
    }
    if matches!(function, Binary::Mod | Binary::Pow) && has_nan(out) {
        redo_nan(out, &move |lane| function.apply(a.at(lane).to_f64(), b.at(lane).to_f64()));
    }
}

/// `if(condition, a, b)` in each lane.
#[inline(always)]
pub fn select<T: Real>(out: &mut [T], condition: Argument<T>, a: Argument<T>, b: Argument<T>) {
    match condition {
        Row(c) => each_lane_of!(out, [c], a, b, unless_nan(c, c, pick(c == T::ZERO, b, a))),
        Shared(c) => copy(out, pick(c.is_nan(), condition, pick(c == T::ZERO, b, a))),
    }
}

#[inline(always)]
pub(super) fn product_and_sum<T: Real>(code: Code, out: &mut [T], a: &[T], b: Argument<T>, c: Argument<T>) {
    match code {
        Code::MulAdd => each_lane_of!(out, [a], b, c, a * b + c),
        Code::MulSub => each_lane_of!(out, [a], b, c, a * b - c),
        _ => each_lane_of!(out, [a], b, c, c - a * b),
    }
}

#[inline(always)]
fn has_nan<T: Real>(row: &[T]) -> bool {
    let mut found = false;
    for value in row {
        found |= value.is_nan();
    }
    found
}

/// Some kernels give NaN for the rare arguments that they leave to the reference.
#[cold]
fn redo_nan<T: Real>(out: &mut [T], reference: &dyn Fn(usize) -> f64) {
    for (lane, value) in out.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
        *value = T::from_f64(reference(lane));
    }
}
