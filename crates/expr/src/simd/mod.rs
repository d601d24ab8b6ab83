//! Elementary functions on slices, with the widest SIMD that the processor has.
//!
//! The kernels are scalar code without branches, which the compiler vectorises. They are accurate to a few ulp, and
//! give the same bits on every instruction set.

mod double;
mod real;
mod single;

pub use real::Real;

/// Replaces each value by its exponential.
pub fn exp_in_place<T: Real>(values: &mut [T]) {
    T::exp_slice(values);
}

/// Replaces each value by its natural logarithm.
pub fn log_in_place<T: Real>(values: &mut [T]) {
    T::log_slice(values);
}

/// Replaces each value by its hyperbolic tangent.
pub fn tanh_in_place<T: Real>(values: &mut [T]) {
    T::tanh_slice(values);
}
