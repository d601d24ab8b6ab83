//! What each operation means, on every executor.

use retrograde_expr::{Binary, Expr, NanCause, Shape, Unary, explain_nan};

use crate::executors::{EXECUTORS, all_close, assert_everywhere, bind, bindings, read};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

pub const UNARY: [Unary; 12] = {
    use Unary::*;
    [Neg, Not, Exp, Log, Sqrt, Abs, Sin, Cos, Tanh, Floor, Ceil, NormCdf]
};
pub const BINARY: [Binary; 15] = {
    use Binary::*;
    [Add, Sub, Mul, StrongMul, Div, Pow, Min, Max, Mod, Less, LessEqual, Equal, NotEqual, And, Or]
};

#[track_caller]
fn check(cases: &[(&str, &[f64])]) {
    for (text, expected) in cases {
        assert_everywhere(&read(text), expected);
    }
}

#[test]
fn arithmetic() {
    check(&[
        ("[x + y, x - y, x*y, y/x, -x^2, x^y, x**x**y]", &[-1.0, 5.0, -6.0, -1.5, -4.0, 0.125, 2_f64.powf(0.125)]),
        ("[y^3, y^-2, (x*8)^0.5, (x*8)^-1.5, y^0.5, y^0]", &[-27.0, 1.0 / 9.0, 4.0, 1.0 / 64.0, NAN, 1.0]),
        ("[x*y + i, i - x*x, y*y - i, y/4]", &[-5.0, -3.0, 8.0, -0.75]),
        ("[mod(y, x), mod(-y, -x), mod(x, x), mod(x, zero)]", &[1.0, -1.0, 0.0, NAN]),
        ("[floor(y/x), ceil(y/x), abs(y), clamp(y, -1, 1)]", &[-2.0, -1.0, 3.0, -1.0]),
        ("[exp(zero), log(zero), log(y), normcdf(zero), normcdf(x)]", &[1.0, -INF, NAN, 0.5, 0.977_249_868_051_820_8]),
    ]);
}

#[test]
fn conditions() {
    check(&[
        ("[x < y, x <= x, x > y, y >= x, x == 2, x != 2, not y]", &[0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 0.0]),
        ("[x and y, x and zero, zero or y, not x < y and x, 1 and y]", &[1.0, 0.0, 1.0, 1.0, 1.0]),
        ("[zero and nan, nan and zero, x or nan, nan or x]", &[0.0, 0.0, 1.0, 1.0]),
        ("[x and nan, zero or nan, nan < x, nan != x, not nan, min(x, nan), max(nan, x), nan^0, 0*nan]", &[NAN; 9]),
        ("[if(x, y, nan), if(zero, nan, y), if(nan, x, x)]", &[-3.0, -3.0, NAN]),
        ("if(v > 1, w, y)", &[-3.0, 30.0, 20.0]),
    ]);
}

#[test]
fn vectors_and_matrices() {
    check(&[
        ("[sum(v), prod(v), mean(w), min(w), max(w), dot(v, w), max(gap)]", &[7.0, 8.0, 20.0, 10.0, 30.0, 150.0, NAN]),
        ("cumsum(v*x)", &[2.0, 6.0, 14.0]),
        ("concat(v[1:], x, arange(2), w[:1])", &[2.0, 4.0, 2.0, 0.0, 1.0, 10.0]),
        ("M @ v", &[17.0, 38.0]),
        ("[x, y] @ M", &[-10.0, -11.0, -12.0]),
        ("[[1, 0, 0], [0, x, zero]] @ gap", &[5.0, 12.0]),
        ("outer([x, y], v)", &[2.0, 4.0, 8.0, -3.0, -6.0, -12.0]),
    ]);
}

#[test]
fn indices() {
    check(&[
        ("[v[i], (v*w)[x], M[i, x], M[i][0], (M*x)[0, i], [7, 8][i], v[i + 1e-12]]", &[2., 80., 6., 4., 4., 8., 2.]),
        ("M[i]", &[4.0, 5.0, 6.0]),
        ("w[[x, zero]]", &[20.0, 10.0]),
        ("[v[y], v[-i], v[x + 1], v[i/2], v[nan], v[i/zero], M[zero, x + 1], M[x, zero]]", &[NAN; 8]),
        ("if(y < 0, 1, v[y])", &[1.0]),
    ]);
}

#[test]
fn tables() {
    check(&[
        ("interp([y, i, 1.5, x, -y, 4, x/zero, nan], v, w)", &[10.0, 10.0, 20.0, 30.0, 25.0, 20.0, 20.0, NAN]),
        ("lookup([y, i, 1.5, x, -y, 4, 9, nan], v, w)", &[10.0, 10.0, 10.0, 30.0, 30.0, 20.0, 20.0, NAN]),
        ("interp([x, -y], v, gap)", &[6.0, NAN]),
        ("[interp(x, [1], [7]), interp(x, [1, 2, 2, 3], [0, 1, 5, 6])]", &[7.0, 5.0]),
        ("interp2([i, y, 9], [-y, y, 9], [0, 2], v, M)", &[4.0, 1.0, 6.0]),
    ]);
}

#[test]
fn special_values_agree_with_the_reference() {
    let values = [0.0, 1.0, -1.0, 0.5, 2.0, -3.0, -2.5, 2_f64.powi(70), INF, -INF, NAN];
    let (a, b) = (Expr::variable("a", Shape::Scalar), Expr::variable("b", Shape::Scalar));
    for (x, y) in values.iter().flat_map(|&x| values.map(|y| (x, y))) {
        let unary = UNARY.map(|function| (a.unary(function), function.apply(x)));
        let binary = BINARY.map(|function| (a.binary(function, &b), function.apply(x, y)));
        let left_known = BINARY.map(|function| (Expr::scalar(x).binary(function, &b), function.apply(x, y)));
        let right_known = BINARY.map(|function| (a.binary(function, y), function.apply(x, y)));
        let (cases, expected): (Vec<_>, Vec<_>) =
            unary.into_iter().chain([binary, left_known, right_known].concat()).unzip();
        let bindings = [bind("a", Shape::Scalar, &[x]), bind("b", Shape::Scalar, &[y])];
        for executor in EXECUTORS {
            let found = (executor.run)(&Expr::concat(&cases), &bindings);
            for ((case, found), &expected) in cases.iter().zip(found).zip(&expected) {
                let expected = if executor.epsilon > 1e-10 { f64::from(expected as f32) } else { expected };
                let agrees = all_close(&[found], &[expected], 4.0 * executor.epsilon);
                assert!(agrees, "{}: {case} at {x}, {y} is {found}, not {expected}", executor.name);
            }
        }
    }
}

#[test]
fn a_nan_is_traced_along_the_branches_taken() {
    let cause = |text| explain_nan(&read(text), &bindings());
    let domain = |operation: &str| Some(NanCause::Domain { operation: operation.into() });
    let missing = Some(NanCause::MissingEntry { variable: "gap".into(), position: 2 });
    assert_eq!(cause("if(x > 0, x, sqrt(y))"), None);
    assert_eq!(cause("1 + if(x < 0, log(y), sqrt(y/10))"), domain("sqrt(-0.3)"));
    assert_eq!(cause("[x, zero/zero]"), domain("0/0"));
    assert_eq!(cause("(v*w)[x + 1]"), Some(NanCause::Index { index: 3.0, len: 3 }));
    assert_eq!(cause("M[x][0]"), Some(NanCause::Index { index: 2.0, len: 2 }));
    for text in ["gap[x]", "sum(2*gap)", "(gap + v)[x]", "interp(-y, v, gap)", "lookup(9, gap, v)"] {
        assert_eq!(cause(text), missing, "{text}");
    }
}
