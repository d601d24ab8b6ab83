//! The accuracy of the SIMD kernels.

use retrograde_expr::{Binary, Expr, Real, Shape, Tape, Unary, simd};

/// Well-spread points of `lo..hi`.
fn spread(lo: f64, hi: f64, irrational: f64) -> Vec<f64> {
    (0..20_000).map(|k| lo + (hi - lo) * (f64::from(k) * irrational.sqrt()).fract()).collect()
}

/// Every order of magnitude, subnormal ones too, with both signs.
fn magnitudes() -> Vec<f64> {
    let powers = [spread(-1075.0, 1024.0, 2.0), spread(-150.0, 128.0, 2.0)].concat();
    powers.into_iter().flat_map(|power| [power.exp2(), -power.exp2()]).collect()
}

fn ulps<T: Real>(found: T, expected: f64) -> u64 {
    let (found, expected) = (found.to_f64(), T::from_f64(expected).to_f64());
    match size_of::<T>() {
        _ if found == expected || (found.is_nan() && expected.is_nan()) => 0,
        4 => (found as f32).to_bits().abs_diff((expected as f32).to_bits()).into(),
        _ => found.to_bits().abs_diff(expected.to_bits()),
    }
}

#[track_caller]
fn check<T: Real>(
    build: impl Fn(&Expr, &Expr) -> Expr,
    reference: impl Fn(f64, f64) -> f64,
    at: [&[f64]; 2],
    limit: u64,
) {
    let inputs = ["a", "b"].map(|name| Expr::variable(name, Shape::Scalar));
    let expr = build(&inputs[0], &inputs[1]);
    let [a, b] = at.map(|values| values.iter().map(|&value| T::from_f64(value)).collect::<Vec<T>>());
    let mut results = vec![T::ZERO; a.len()];
    let tape = Tape::<T>::compile(&[], &inputs, std::slice::from_ref(&expr)).unwrap();
    tape.run(a.len(), &[], &[&a, &b], &mut [&mut results]);
    for ((a, b), found) in a.into_iter().zip(b).zip(results) {
        let error = ulps(found, reference(a.to_f64(), b.to_f64()));
        assert!(error <= limit, "{expr} at {a:?}, {b:?} is {found:?}, off by {error} ulp");
    }
}

#[track_caller]
fn check_binary(function: Binary, at: [&[f64]; 2], limit: u64) {
    check::<f64>(|a, b| a.binary(function, b), |a, b| function.apply(a, b), at, limit);
    check::<f32>(|a, b| a.binary(function, b), |a, b| function.apply(a, b), at, limit);
}

#[test]
fn functions_of_one_argument_are_within_a_few_ulp() {
    let near_zeros = (0..2000).map(|k| f64::from(k * k * 101) * std::f64::consts::FRAC_PI_2).collect();
    let points =
        [spread(-2.0, 2.0, 2.0), spread(-30.0, 30.0, 2.0), spread(-760.0, 760.0, 2.0), magnitudes(), near_zeros];
    let points = points.concat();
    for (function, limit) in [(Unary::Exp, 1), (Unary::Log, 2), (Unary::Sin, 2), (Unary::Cos, 2), (Unary::Tanh, 4)] {
        check::<f64>(|x, _| x.unary(function), |x, _| function.apply(x), [&points, &points], limit);
        check::<f32>(|x, _| x.unary(function), |x, _| function.apply(x), [&points, &points], limit);
    }
}

#[test]
fn powers_are_within_two_ulp() {
    check_binary(Binary::Pow, [&spread(0.0, 20.0, 2.0), &spread(-10.0, 10.0, 3.0)], 1);
    check_binary(Binary::Pow, [&spread(0.6, 1.5, 2.0), &spread(-2500.0, 2500.0, 3.0)], 2);
    check_binary(Binary::Pow, [&magnitudes()[..20_000], &spread(-1.5, 1.5, 3.0)], 1);
}

#[test]
fn whole_powers_of_whole_numbers_are_exact() {
    let pairs = (-40..=40).flat_map(|base| (0..10).map(move |exponent| (f64::from(base), f64::from(exponent))));
    let (bases, exponents): (Vec<f64>, Vec<f64>) = pairs.unzip();
    check::<f64>(|a, b| a.pow(b), |a, b| (a as i64).pow(b as u32) as f64, [&bases, &exponents], 0);
}

#[test]
fn remainders_are_exact() {
    let tenths: Vec<f64> = (-10_000..10_000).map(|k| f64::from(k) * 0.1).collect();
    check_binary(Binary::Mod, [&tenths, &[0.1; 20_000]], 0);
    check_binary(Binary::Mod, [&magnitudes()[..20_000], &spread(-5.0, 5.0, 3.0)], 0);
}

#[test]
fn slices_keep_special_values() {
    let mut values = [0.0, f64::NEG_INFINITY, f64::INFINITY, f64::NAN];
    simd::exp_in_place(&mut values);
    assert!(values[..3] == [1.0, 0.0, f64::INFINITY] && values[3].is_nan());
    simd::log_in_place(&mut values);
    assert!(values[..3] == [0.0, f64::NEG_INFINITY, f64::INFINITY] && values[3].is_nan());
    simd::tanh_in_place(&mut values);
    assert!(values[..3] == [0.0, -1.0, 1.0] && values[3].is_nan());
}
