//! Derivatives where finite differences cannot tell: untaken branches, zeros and ties.

use crate::executors::{assert_everywhere, read};

#[track_caller]
fn check(text: &str, wrt: &str, expected: &[f64]) {
    assert_everywhere(&read(text).gradient(&[read(wrt)])[0], expected);
}

#[test]
fn the_branch_not_taken_never_leaks() {
    for untaken in
        ["sqrt(y)", "log(y)*y", "y/zero", "v[y]*y", "(v*y)[y]", "if(sqrt(y) > 1, y, y^2)", "(M @ (gap*y))[0]"]
    {
        let first = read(&format!("if(y < 0, y^3, {untaken})")).gradient(&[read("y")]).remove(0);
        assert_everywhere(&first, &[27.0]);
        assert_everywhere(&first.gradient(&[read("y")])[0], &[-18.0]);
    }
    check("(gap*x)[i]", "x", &[6.0]);
}

#[test]
fn zeros_and_ties() {
    check("prod(v - 2)", "v", &[0.0, -2.0, 0.0]);
    check("max([x, x, y])", "x", &[1.0]);
    check("clamp(x, 2, 3)", "x", &[1.0]);
    check("zero^x", "x", &[0.0]);
    check("abs(zero) + floor(zero) + (zero > 0)", "zero", &[0.0]);
    check("interp(x, v, w)", "x", &[-5.0]);
}

#[test]
fn shapes_follow_the_inputs() {
    check("x", "M", &[0.0; 6]);
    check("sum(M @ v)", "M", &[1.0, 2.0, 4.0, 1.0, 2.0, 4.0]);
    check("dot(M[i], w)", "M", &[0.0, 0.0, 0.0, 10.0, 30.0, 20.0]);
    check("sum(cumsum(v))", "v", &[3.0, 2.0, 1.0]);
    check("(x*y)^2", "x*y", &[-12.0]);
    assert!(read("v").gradient(&[read("v")])[0].check().is_err());
}
