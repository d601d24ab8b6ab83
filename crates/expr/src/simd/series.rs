//! Taylor coefficients, worked out at compile time, and their evaluation.

/// `sign^k / (first + step*k)!` for `k` in `0..N`.
pub const fn factorial_series<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let (mut k, mut factor, mut denominator) = (0, 1, 1.0);
    while k < N {
        while factor <= first + step * k {
            denominator *= factor as f64;
            factor += 1;
        }
        coefficients[k] = 1.0 / denominator;
        denominator *= sign;
        k += 1;
    }
    coefficients
}

/// `2 / (first + 2k)` for `k` in `0..N`: the series of `2 atanh` from the power `first` on.
pub const fn atanh_series<const N: usize>(first: usize) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let mut k = 0;
    while k < N {
        coefficients[k] = 2.0 / (first + 2 * k) as f64;
        k += 1;
    }
    coefficients
}

/// The polynomial with these coefficients, lowest first. Even and odd powers are summed apart, to halve the latency.
///
/// The steps are spelled out, as a loop that the compiler did not unroll would stop the kernel from vectorising.
macro_rules! polynomial {
    ($x:ident, $coefficients:expr, $float:ty) => {
        polynomial!($x, $coefficients, $float, [(8, 9), (6, 7), (4, 5), (2, 3), (0, 1)])
    };
    ($x:ident, $coefficients:expr, $float:ty, [$(($even:literal, $odd:literal)),*]) => {{
        const COEFFICIENTS: &[f64] = &$coefficients;
        const LEN: usize = COEFFICIENTS.len();
        const { assert!(LEN % 2 == 0 && LEN <= 12) };
        let square = $x * $x;
        let (mut even, mut odd) = const { (COEFFICIENTS[LEN - 2] as $float, COEFFICIENTS[LEN - 1] as $float) };
        $(if const { $odd + 2 < LEN } {
            even = even.mul_add(square, const { COEFFICIENTS[$even % LEN] as $float });
            odd = odd.mul_add(square, const { COEFFICIENTS[$odd % LEN] as $float });
        })*
        odd.mul_add($x, even)
    }};
}

pub(super) use polynomial;
