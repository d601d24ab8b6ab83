//! Messages, limits and the lesser entry points of the parser.

use proptest::prelude::*;
use retrograde_expr::{Expr, MAX_NESTING, MAX_TEXT_LEN, Scope, evaluate, mentioned_names, parse, parse_call};

use crate::executors::{bindings, read, scope};
use crate::random::seeded;

#[test]
fn slips_are_located_and_explained() {
    for (text, at, said) in [
        ("2x", "x", "write `2*x`"),
        ("x(1 - y)", "x", "to multiply"),
        ("x = 1", "=", "write `==`"),
        ("x && y", "&&", "write `and`"),
        ("ln(x)", "ln", "did you mean `log`?"),
        ("sqr(x)", "sqr", "did you mean `sqrt`?"),
        ("1 + zreo", "zreo", "did you mean `zero`?"),
        ("0 < x <= 1", "<=", "cannot be chained"),
        ("clamp(x, 1)", "clamp(x, 1)", "takes 3 arguments, not 2"),
        ("1 + v*[1, 2]", "v*[1, 2]", "a vector of 3 with a vector of 2"),
        ("v @ M", "v @ M", "cannot multiply"),
        ("v[3]", "3", "out of range"),
        ("M[0, 0.5]", "0.5", "not a whole number"),
        ("x[0]", "x[0]", "cannot be indexed"),
        ("v[1:5]", "v[1:5]", "cannot take the entries"),
        ("arange(x)", "x", "fixed in advance"),
        ("interp(x, [2, 1], [0, 0])", "[2, 1]", "increasing order"),
        ("x if y else 0", "if", "if(condition, a, b)"),
        ("(x + 1", "1", "expected `)`"),
        ("x + 1)", ")", "closes nothing"),
        ("x − 1", "−", "write `-`"),
        ("", "", "found nothing"),
    ] {
        let error = parse(text, &mut scope()).unwrap_err();
        let whole = format!("{error}; {}", error.help.clone().unwrap_or_default());
        assert!(whole.contains(said), "{text}: {whole}");
        assert_eq!(&text[error.span], at, "{text}: {whole}");
    }
}

#[test]
fn limits_are_refused() {
    let nested = |depth| format!("{}x{}", "abs(".repeat(depth), ")".repeat(depth));
    assert!(parse(&nested(MAX_NESTING), &mut scope()).is_ok());
    assert!(parse(&format!("x{}", " + x".repeat(5000)), &mut scope()).is_ok());
    for text in [
        nested(MAX_NESTING + 1),
        "-".repeat(50_000),
        "[".repeat(50_000),
        "x^".repeat(40_000),
        " ".repeat(MAX_TEXT_LEN) + "x",
        "arange(1e12)".into(),
        "outer(arange(1e5), arange(1e5))".into(),
        format!("broadcast(x, 1e6){}", " + 1".repeat(1000)),
    ] {
        assert!(parse(&text, &mut scope()).is_err());
    }
}

#[test]
fn a_scope_gives_sizes_and_functions() {
    struct Parameters;
    impl Scope for Parameters {
        fn resolve(&mut self, name: &str) -> Option<Expr> {
            scope().resolve(name)
        }
        fn names(&self) -> Vec<String> {
            Vec::new()
        }
        fn constant(&self, expr: &Expr) -> Option<Vec<f64>> {
            evaluate(expr, &bindings()).ok()
        }
        fn call(&mut self, name: &str, arguments: &[Expr]) -> Option<Result<Expr, String>> {
            (name == "twice").then(|| Ok(2.0 * &arguments[0]))
        }
    }
    assert_eq!(parse("twice(arange(x)) + v[i:x + 1]", &mut Parameters), Ok(read("[0, 2] + v[1:3]")));
}

#[test]
fn calls_and_names() {
    let call = parse_call(" normal(0, sqrt(x))", &mut scope()).unwrap();
    assert_eq!((call.name.as_str(), call.name_span), ("normal", 1..7));
    assert_eq!(call.arguments, [(read("0"), 8..9), (read("sqrt(x)"), 11..18)]);
    assert!(parse_call("brownian", &mut scope()).unwrap().arguments.is_empty());
    assert!(parse_call("normal(0, 1) + 1", &mut scope()).is_err());
    assert_eq!(mentioned_names("max(a, 1e3) or $ order"), [("a".into(), 4..5), ("order".into(), 17..22)]);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text_is_read_or_refused(
        text in r"(x|v|M|[0-3]|\.|e|[-+*/^@<=:,()\[\]]| not | and |(min|if|interp|arange|concat|outer)\(|\PC){0,12}",
    ) {
        let errors = [parse(&text, &mut scope()).err(), parse_call(&text, &mut scope()).err()];
        for error in errors.into_iter().flatten() {
            prop_assert!(text.get(error.span).is_some());
        }
        mentioned_names(&text);
    }
}
