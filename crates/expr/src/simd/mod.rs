//! Elementary functions on slices, with the widest SIMD that the processor has.
//!
//! The kernels are scalar code without branches, which the compiler vectorises. They are accurate to a few ulp, and
//! give the same bits on every instruction set.

mod double;
mod real;
mod series;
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

/// A choice between values that are both computed, which vectorises where a branch would not.
#[inline(always)]
pub(crate) fn pick<T>(condition: bool, then: T, otherwise: T) -> T {
    if condition { then } else { otherwise }
}

/// Compiles `work`, which must be `#[inline(always)]`, for each instruction set, and runs the one for `arch`.
///
/// `Arch::dispatch` would take the closure itself, but calls it as `FnOnce`, through a shim that is not inlined when
/// the closure is large. The work then silently runs without SIMD.
#[inline(always)]
pub(crate) fn dispatch(arch: pulp::Arch, work: impl FnMut()) {
    struct Inlined<F>(F);

    impl<F: FnMut()> pulp::WithSimd for Inlined<F> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: pulp::Simd>(mut self, _: S) {
            (self.0)();
        }
    }

    arch.dispatch(Inlined(work));
}
