//! Kernels for `f64`: an exact reduction of the argument, then a Taylor series.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E};

use super::pick;
use super::series::{atanh_series, factorial_series, polynomial};

/// Adding this rounds to a whole number and leaves it in the low bits.
const ROUNDER: f64 = 1.5 * TWO_TO_52;
const TWO_TO_52: f64 = (1_u64 << 52) as f64;
// What the nearest `f64` leaves out of each constant.
const LN_2_TAIL: f64 = 2.319_046_813_846_299_6e-17;
const TWO_THIRDS_TAIL: f64 = 3.700_743_415_417_188e-17;
const FRAC_PI_2_TAILS: [f64; 2] = [6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];
/// Beyond these, `exp` is 0 or infinite.
const EXP_RANGE: (f64, f64) = (-746.0, 710.0);
/// Beyond this, three terms of pi/2 may not reduce an angle accurately.
const MAX_ANGLE: f64 = 1e9;

/// The nearest whole number to `x*factor`, as a float and in two's complement.
#[inline(always)]
fn round_product(x: f64, factor: f64) -> (f64, i64) {
    let shifted = x.mul_add(factor, ROUNDER);
    (shifted - ROUNDER, shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i64)
}

#[inline(always)]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

/// `x * 2^exponent`, in two steps so that subnormal and infinite results come out right.
#[inline(always)]
fn scale(x: f64, exponent: i64) -> f64 {
    let half = exponent >> 1;
    x * power_of_two(half) * power_of_two(exponent.wrapping_sub(half))
}

/// `(exp(r) - 1 - r) / r^2` for `|r| <= ln(2)/2`.
#[inline(always)]
fn exp_remainder(r: f64) -> f64 {
    polynomial!(r, factorial_series::<12>(2, 1, 1.0), f64)
}

/// `(m, k)` with `exp(x) = (1 + m) * 2^k`.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, i64) {
    let (k, exponent) = round_product(x, LOG2_E);
    let r = k.mul_add(-LN_2_TAIL, k.mul_add(-LN_2, x));
    ((r * r).mul_add(exp_remainder(r), r), exponent)
}

#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (excess, exponent) = exp_parts(x.clamp(EXP_RANGE.0, EXP_RANGE.1));
    scale(1.0 + excess, exponent)
}

#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let (excess, exponent) = exp_parts((2.0 * x.abs()).clamp(0.0, 40.0));
    let power = power_of_two(exponent);
    let exp_minus_one = power.mul_add(excess, power - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

/// `(f, k)` with `x = (1 + f) * 2^k` and `1 + f` within a factor sqrt(2) of 1, for finite positive `x`.
#[inline(always)]
fn log_parts(x: f64) -> (f64, f64) {
    let is_subnormal = x < f64::MIN_POSITIVE;
    let bits = (x * pick(is_subnormal, TWO_TO_52, 1.0)).to_bits();
    let shifted = bits.wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let mantissa = f64::from_bits((shifted & ((1 << 52) - 1)).wrapping_add(FRAC_1_SQRT_2.to_bits()));
    let biased = f64::from_bits(TWO_TO_52.to_bits() | (shifted >> 52));
    (mantissa - 1.0, biased - pick(is_subnormal, TWO_TO_52 + 1075.0, TWO_TO_52 + 1023.0))
}

#[inline(always)]
pub fn log(x: f64) -> f64 {
    let (f, k) = log_parts(x);
    // log(1 + f) = 2 atanh(s) and 2s = f - s*f, so the leading term f is exact.
    let s = f / (2.0 + f);
    let square = s * s;
    let correction = square.mul_add(polynomial!(square, atanh_series::<10>(3), f64), -f);
    let regular = k.mul_add(LN_2, s.mul_add(correction, k * LN_2_TAIL) + f);
    let special = pick(x == 0.0, f64::NEG_INFINITY, pick(x < 0.0, f64::NAN, x));
    pick((x > 0.0) & (x < f64::INFINITY), regular, special)
}

/// A sum and its rounding error, where `large` is 0 or at least as large as `small`.
#[inline(always)]
fn exact_sum(large: f64, small: f64) -> (f64, f64) {
    let sum = large + small;
    (sum, (large - sum) + small)
}

/// A product and its rounding error.
#[inline(always)]
fn exact_product(a: f64, b: f64) -> (f64, f64) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// The logarithm as a head and a tail, to about 65 bits, as a large exponent magnifies its error.
#[inline(always)]
fn extended_log(x: f64) -> (f64, f64) {
    let (f, k) = log_parts(x);
    let (divisor, divisor_tail) = exact_sum(2.0, f);
    let reciprocal = 1.0 / divisor;
    let s = f * reciprocal;
    let s_tail = s.mul_add(-divisor_tail, s.mul_add(-divisor, f)) * reciprocal;

    let (square, square_tail) = exact_product(s, s);
    let (cube, cube_tail) = exact_product(square, s);
    let (cubic, cubic_tail) = exact_product(cube, 2.0 / 3.0);
    let cubic_tail = square_tail.mul_add(s, cube_tail).mul_add(2.0 / 3.0, cube.mul_add(TWO_THIRDS_TAIL, cubic_tail));
    let higher = cube * square * polynomial!(square, atanh_series::<12>(5), f64);
    let slope = square.mul_add(square.mul_add(2.0, 2.0), 2.0);

    let (whole, whole_tail) = exact_product(k, LN_2);
    let (head, first_tail) = exact_sum(whole, 2.0 * s);
    let (head, second_tail) = exact_sum(head, cubic);
    let tails = k.mul_add(LN_2_TAIL, whole_tail) + s_tail.mul_add(slope, cubic_tail) + (first_tail + second_tail);
    exact_sum(head, tails + higher)
}

/// `exp(head + tail)` to less than an ulp, so that powers such as `3^4` are exact.
#[inline(always)]
fn extended_exp(head: f64, tail: f64) -> f64 {
    let clamped = head.clamp(EXP_RANGE.0, EXP_RANGE.1);
    let (k, exponent) = round_product(clamped, LOG2_E);
    let (r, r_tail) = (k.mul_add(-LN_2, clamped), k.mul_add(-LN_2_TAIL, pick(clamped == head, tail, 0.0)));
    let (linear, linear_tail) = exact_sum(1.0, r);
    let higher = (r * r).mul_add(exp_remainder(r), linear_tail);
    scale(linear + r_tail.mul_add(linear + higher, higher), exponent)
}

/// NaN for an infinite base, `0^0` and `1^inf`, which are left to the reference.
#[inline(always)]
pub fn pow(base: f64, exponent: f64) -> f64 {
    let (log, log_tail) = extended_log(base.abs());
    let log = pick(base == 0.0, f64::NEG_INFINITY, pick(base.abs() < f64::INFINITY, log, f64::NAN));
    let (head, tail) = exact_product(exponent, log);
    let size = extended_exp(head, exponent.mul_add(log_tail, tail));
    let (is_whole, half) = (exponent.floor() == exponent, 0.5 * exponent);
    let signed = pick(is_whole & (half.floor() != half), size.copysign(base), size);
    pick((base < 0.0) & !is_whole, f64::NAN, signed)
}

/// `sin(x + quarter_turns * pi/2)`, or NaN beyond [`MAX_ANGLE`].
#[inline(always)]
fn shifted_sin(x: f64, quarter_turns: i64) -> f64 {
    let (k, quadrant) = round_product(x, FRAC_2_PI);
    let quadrant = quadrant.wrapping_add(quarter_turns);
    let r = k.mul_add(-FRAC_PI_2_TAILS[1], k.mul_add(-FRAC_PI_2_TAILS[0], k.mul_add(-FRAC_PI_2, x)));
    let square = r * r;
    let sin = (-r * square).mul_add(polynomial!(square, factorial_series::<8>(3, 2, -1.0), f64), r);
    let cos = (-square).mul_add(polynomial!(square, factorial_series::<8>(2, 2, -1.0), f64), 1.0);
    let size = pick(quadrant & 1 == 0, sin, cos);
    pick(x.abs() <= MAX_ANGLE, pick(quadrant & 2 == 0, size, -size), f64::NAN)
}

#[inline(always)]
pub fn sin(x: f64) -> f64 {
    shifted_sin(x, 0)
}

#[inline(always)]
pub fn cos(x: f64) -> f64 {
    shifted_sin(x, 1)
}

/// Exact, or NaN where the quotient is too large to be.
#[inline(always)]
pub fn modulo(x: f64, divisor: f64) -> f64 {
    let quotient = (x / divisor).floor();
    let remainder = quotient.mul_add(-divisor, x);
    // The division may have rounded up to a whole number.
    let overshot = (remainder != 0.0) & ((remainder < 0.0) != (divisor < 0.0));
    pick(quotient.abs() < TWO_TO_52, remainder + pick(overshot, divisor, 0.0), f64::NAN)
}
