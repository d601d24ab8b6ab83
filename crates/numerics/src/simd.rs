//! Vector instructions chosen at run time.

/// Runs `work`, which must be an `#[inline(always)]` closure, compiled for the best instructions of this processor.
#[inline(always)]
pub fn vectorised(work: impl FnMut()) {
    // `pulp` would call a bare closure through a shim that is compiled without them.
    struct Work<F>(F);

    impl<F: FnMut()> pulp::WithSimd for Work<F> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: pulp::Simd>(mut self, _: S) {
            (self.0)();
        }
    }

    pulp::Arch::new().dispatch(Work(work));
}
