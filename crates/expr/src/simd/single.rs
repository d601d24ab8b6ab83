//! Kernels for `f32`. Those that networks use mirror the `f64` ones with shorter series; the rest go through `f64`.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E};

use super::series::{atanh_series, factorial_series, polynomial};
use super::{double, pick};

const TWO_TO_23: f32 = (1 << 23) as f32;
/// Adding this rounds to a whole number and leaves it in the low bits.
const ROUNDER: f32 = 1.5 * TWO_TO_23;
const LN_2_TAIL: f32 = (std::f64::consts::LN_2 - LN_2 as f64) as f32;
/// What the nearest `f32` leaves out of pi/2, and what the nearest to that leaves out.
const FRAC_PI_2_TAILS: [f32; 2] = [-4.371_139e-8, -1.715_124_5e-15];
/// Beyond this, three terms of pi/2 may not reduce an angle accurately.
const MAX_ANGLE: f32 = 1e5;

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

/// `(m, k)` with `exp(x) = (1 + m) * 2^k`.
#[inline(always)]
fn exp_parts(x: f32) -> (f32, i32) {
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let k = shifted - ROUNDER;
    let r = k.mul_add(-LN_2_TAIL, k.mul_add(-LN_2, x));
    let excess = (r * r).mul_add(polynomial!(r, factorial_series::<6>(2, 1, 1.0), f32), r);
    (excess, shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32)
}

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let (excess, exponent) = exp_parts(x.clamp(-105.0, 89.0));
    let half = exponent >> 1;
    (1.0 + excess) * power_of_two(half) * power_of_two(exponent.wrapping_sub(half))
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let (excess, exponent) = exp_parts((2.0 * x.abs()).clamp(0.0, 20.0));
    let power = power_of_two(exponent);
    let exp_minus_one = power.mul_add(excess, power - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

#[inline(always)]
pub fn log(x: f32) -> f32 {
    let is_subnormal = x < f32::MIN_POSITIVE;
    let bits = (x * pick(is_subnormal, TWO_TO_23, 1.0)).to_bits();
    let shifted = bits.wrapping_add(1.0_f32.to_bits() - FRAC_1_SQRT_2.to_bits());
    let f = f32::from_bits((shifted & ((1 << 23) - 1)).wrapping_add(FRAC_1_SQRT_2.to_bits())) - 1.0;
    let k = (shifted >> 23) as f32 - pick(is_subnormal, 150.0, 127.0);
    let s = f / (2.0 + f);
    let square = s * s;
    let correction = square.mul_add(polynomial!(square, atanh_series::<4>(3), f32), -f);
    let regular = k.mul_add(LN_2, s.mul_add(correction, k * LN_2_TAIL) + f);
    let special = pick(x == 0.0, f32::NEG_INFINITY, pick(x < 0.0, f32::NAN, x));
    pick((x > 0.0) & (x < f32::INFINITY), regular, special)
}

/// `sin(x + quarter_turns * pi/2)`, or NaN beyond [`MAX_ANGLE`].
#[inline(always)]
fn shifted_sin(x: f32, quarter_turns: u32) -> f32 {
    let shifted = x.mul_add(FRAC_2_PI, ROUNDER);
    let (k, quadrant) = (shifted - ROUNDER, shifted.to_bits().wrapping_add(quarter_turns));
    let r = k.mul_add(-FRAC_PI_2_TAILS[1], k.mul_add(-FRAC_PI_2_TAILS[0], k.mul_add(-FRAC_PI_2, x)));
    let square = r * r;
    let sin = (-r * square).mul_add(polynomial!(square, factorial_series::<4>(3, 2, -1.0), f32), r);
    let cos = (-square).mul_add(polynomial!(square, factorial_series::<4>(2, 2, -1.0), f32), 1.0);
    let size = pick(quadrant & 1 == 0, sin, cos);
    pick(x.abs() <= MAX_ANGLE, pick(quadrant & 2 == 0, size, -size), f32::NAN)
}

#[inline(always)]
pub fn sin(x: f32) -> f32 {
    shifted_sin(x, 0)
}

#[inline(always)]
pub fn cos(x: f32) -> f32 {
    shifted_sin(x, 1)
}

#[inline(always)]
pub fn pow(base: f32, exponent: f32) -> f32 {
    double::pow(base.into(), exponent.into()) as f32
}

#[inline(always)]
pub fn modulo(x: f32, divisor: f32) -> f32 {
    double::modulo(x.into(), divisor.into()) as f32
}
