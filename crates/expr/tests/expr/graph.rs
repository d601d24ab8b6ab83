//! Sharing, simplification, substitution and depth.

use retrograde_expr::{EvalError, Expr, Shape, Tape, evaluate, substitute, topological};

use crate::executors::{bindings, read};

#[test]
fn equal_subexpressions_are_one_node() {
    let x = read("x");
    assert_eq!(read("exp(x + 1)*exp(x + 1)"), (&x + 1.0).exp() * (&x + 1.0).exp());
    assert_eq!(topological(&[read("exp(x + 1)*exp(x + 1)")]).len(), 5);
    assert_ne!(x, Expr::variable("x", Shape::Vector(1)));
    assert_eq!(read("y*x + y").variables(), [read("y"), x]);
}

#[test]
fn only_safe_simplifications_are_made() {
    for text in ["(x + 0)*1", "if(2 > 1, x, y)", "--x", "[y, x][1]", "x^1", "min(x, inf)"] {
        assert_eq!(read(text), read("x"), "{text}");
    }
    for text in ["x*0", "x - x", "x/x", "x^0"] {
        assert!(read(text).as_constant().is_none(), "{text}");
    }
    assert_eq!(read("x + [0, 0]").shape(), Shape::Vector(2));
}

#[test]
fn a_shape_error_poisons_what_is_built_on_it() {
    let poisoned = (read("v") + read("M")).exp().dot(read("v")).slice(0, 1);
    assert_eq!(poisoned.check().unwrap_err().message, "cannot combine a vector of 3 with a 2 by 3 matrix");
    assert!(matches!(evaluate(&poisoned, &[]), Err(EvalError::Shape(_))));
    assert_eq!(evaluate(&read("x"), &[]), Err(EvalError::Unbound("x".into())));
}

#[test]
fn substitution_is_simultaneous_and_outermost_first() {
    let pairs = [("x", "y"), ("y", "x"), ("exp(x)", "2")].map(|(old, new)| (read(old), read(new)));
    assert_eq!(substitute(&[read("x - y + exp(x)*3")], &pairs), [read("y - x + 6")]);
}

#[test]
fn components_use_only_their_own_scalars() {
    let whole = read("concat(cumsum(v)[:2], [[2, 0, 0], [0, 0, 1]] @ exp(v), [v, w][0, zero])");
    let split = substitute(&[whole], &[(read("v"), read("[x, y, i]"))])[0].components();
    assert_eq!(split, ["x", "x + y", "2*exp(x)", "exp(i)", "[x, y, i][zero]"].map(read));
}

#[test]
fn deep_graphs_need_no_stack() {
    let x = read("x");
    let deep = (0..30_000).fold(x.clone(), |total, _| total + &x);
    assert_eq!(evaluate(&deep, &bindings()).unwrap(), [60_002.0]);
    assert_eq!(deep.gradient(std::slice::from_ref(&x))[0].as_scalar(), Some(30_001.0));
    assert!(deep.to_string().ends_with("..."));
    assert_eq!(Tape::<f64>::compile(&[], &[x], &[deep]).unwrap().len(), 30_000);
}
