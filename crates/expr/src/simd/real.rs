//! The two floating-point types behind one trait.

use std::cell::RefCell;
use std::fmt::{Debug, Display};
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{dispatch, double, single};
use crate::Tape;
use crate::tape::execute::{self, Buffers, Scratch};

/// `f32` or `f64`.
pub trait Real:
    Kernels
    + Copy
    + Default
    + Debug
    + Display
    + PartialOrd
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + 'static
{
    /// 0, which is also false.
    const ZERO: Self;
    /// 1, which is also true.
    const ONE: Self;
    /// Not a number.
    const NAN: Self;
    /// How far from a whole number an index may be.
    const INDEX_TOLERANCE: f64;

    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;

    /// The same value as an `f64`.
    fn to_f64(self) -> f64;
}

/// What the executor needs of a type. It cannot be named outside this crate, which seals [`Real`].
pub trait Kernels: Sized {
    fn is_nan(&self) -> bool;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn exp_kernel(self) -> Self;
    fn log_kernel(self) -> Self;
    fn tanh_kernel(self) -> Self;

    // These four give NaN for the rare arguments that they leave to the reference.
    fn sin_kernel(self) -> Self;
    fn cos_kernel(self) -> Self;
    fn pow_kernel(self, exponent: Self) -> Self;
    fn mod_kernel(self, divisor: Self) -> Self;

    // Not generic, so that the loops are compiled once, here, and not in every crate that calls them.
    fn exp_slice(values: &mut [Self]);
    fn log_slice(values: &mut [Self]);
    fn tanh_slice(values: &mut [Self]);
    fn run_tape(tape: &Tape<Self>, buffers: Buffers<Self>)
    where
        Self: Real;
}

macro_rules! forward {
    ($($name:ident($($argument:ident)?) => $function:expr,)*) => {$(
        #[inline(always)]
        fn $name(self $(, $argument: Self)?) -> Self {
            $function(self $(, $argument)?)
        }
    )*};
}

macro_rules! in_place {
    ($($name:ident => $kernel:ident,)*) => {$(
        #[inline(never)]
        fn $name(values: &mut [Self]) {
            dispatch(
                pulp::Arch::new(),
                #[inline(always)]
                || {
                    for value in values.iter_mut() {
                        *value = value.$kernel();
                    }
                },
            );
        }
    )*};
}

macro_rules! real {
    ($float:ident, $kernels:ident, $index_tolerance:expr) => {
        impl Real for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const NAN: Self = $float::NAN;
            const INDEX_TOLERANCE: f64 = $index_tolerance;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }
        }

        impl Kernels for $float {
            #[inline(always)]
            fn is_nan(&self) -> bool {
                $float::is_nan(*self)
            }

            forward! {
                abs() => $float::abs,
                sqrt() => $float::sqrt,
                floor() => $float::floor,
                ceil() => $float::ceil,
                exp_kernel() => $kernels::exp,
                log_kernel() => $kernels::log,
                tanh_kernel() => $kernels::tanh,
                sin_kernel() => $kernels::sin,
                cos_kernel() => $kernels::cos,
                pow_kernel(exponent) => $kernels::pow,
                mod_kernel(divisor) => $kernels::modulo,
            }

            in_place! {
                exp_slice => exp_kernel,
                log_slice => log_kernel,
                tanh_slice => tanh_kernel,
            }

            #[inline(never)]
            fn run_tape(tape: &Tape<Self>, buffers: Buffers<Self>) {
                thread_local!(static SCRATCH: RefCell<Scratch<$float>> = RefCell::default());
                SCRATCH.with_borrow_mut(|scratch| execute::run(tape, buffers, scratch));
            }
        }
    };
}

real!(f64, double, crate::INDEX_TOLERANCE);
real!(f32, single, 1e-4);
