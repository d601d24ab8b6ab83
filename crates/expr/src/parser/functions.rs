//! The functions that a text may call.

use std::ops::{Range, RangeInclusive};

use super::grammar::Spanned;
use super::indexing::fixed_count;
use super::{Call, MAX_ENTRIES, ParseError, Scope, nearest_name};
use crate::{Expr, Shape};

struct Function {
    name: &'static str,
    parameters: &'static str,
    arity: RangeInclusive<usize>,
    build: Build,
}

enum Build {
    /// From the arguments alone.
    Plain(fn(&[Expr]) -> Expr),
    /// With the arguments at these positions as knots.
    Table(&'static [usize], fn(&[Expr]) -> Expr),
    /// In the shape that the arguments from this position on give.
    Sized(usize, fn(&[Expr], Shape) -> Expr),
}

use Build::{Plain, Sized, Table};

const fn function(
    name: &'static str,
    parameters: &'static str,
    arity: RangeInclusive<usize>,
    build: Build,
) -> Function {
    Function { name, parameters, arity, build }
}

const FUNCTIONS: &[Function] = &[
    function("exp", "x", 1..=1, Plain(|a| a[0].exp())),
    function("log", "x", 1..=1, Plain(|a| a[0].log())),
    function("sqrt", "x", 1..=1, Plain(|a| a[0].sqrt())),
    function("abs", "x", 1..=1, Plain(|a| a[0].abs())),
    function("sin", "x", 1..=1, Plain(|a| a[0].sin())),
    function("cos", "x", 1..=1, Plain(|a| a[0].cos())),
    function("tanh", "x", 1..=1, Plain(|a| a[0].tanh())),
    function("floor", "x", 1..=1, Plain(|a| a[0].floor())),
    function("ceil", "x", 1..=1, Plain(|a| a[0].ceil())),
    function("normcdf", "x", 1..=1, Plain(|a| a[0].normcdf())),
    function("min", "a, b", 1..=usize::MAX, Plain(|a| extreme(a, Expr::min_entry, |x, y| x.min(y)))),
    function("max", "a, b", 1..=usize::MAX, Plain(|a| extreme(a, Expr::max_entry, |x, y| x.max(y)))),
    function("mod", "a, b", 2..=2, Plain(|a| a[0].modulo(&a[1]))),
    function("strong_mul", "a, b", 2..=2, Plain(|a| a[0].strong_mul(&a[1]))),
    function("clamp", "x, lo, hi", 3..=3, Plain(|a| a[0].clamp(&a[1], &a[2]))),
    function("if", "condition, a, b", 3..=3, Plain(|a| a[0].select(&a[1], &a[2]))),
    function("concat", "u, v", 1..=usize::MAX, Plain(Expr::concat)),
    function("sum", "v", 1..=1, Plain(|a| a[0].sum())),
    function("prod", "v", 1..=1, Plain(|a| a[0].prod())),
    function("mean", "v", 1..=1, Plain(|a| a[0].mean())),
    function("cumsum", "v", 1..=1, Plain(|a| a[0].cumsum())),
    function("dot", "u, v", 2..=2, Plain(|a| a[0].dot(&a[1]))),
    function("outer", "u, v", 2..=2, Plain(outer)),
    function("arange", "k", 1..=1, Sized(0, |_, shape| Expr::arange(shape.len()))),
    function("broadcast", "x, size", 2..=3, Sized(1, |a, shape| a[0].broadcast(shape))),
    function("locate", "x, xs", 2..=2, Table(&[1], |a| a[0].locate(&a[1]))),
    function("interp", "x, xs, ys", 3..=3, Table(&[1], |a| a[0].interp(&a[1], &a[2]))),
    function("lookup", "x, xs, ys", 3..=3, Table(&[1], |a| a[0].lookup(&a[1], &a[2]))),
    function("interp2", "x, y, xs, ys, M", 5..=5, Table(&[2, 3], |a| a[0].interp2(&a[1], &a[2], &a[3], &a[4]))),
];

fn extreme(arguments: &[Expr], of_entries: fn(&Expr) -> Expr, of_two: fn(Expr, &Expr) -> Expr) -> Expr {
    match arguments {
        [vector] => of_entries(vector),
        _ => arguments[1..].iter().fold(arguments[0].clone(), of_two),
    }
}

/// Checks the size first, as folding two constants would build the whole matrix.
fn outer(factors: &[Expr]) -> Expr {
    if Shape::Matrix(factors[0].shape().len(), factors[1].shape().len()).len() > MAX_ENTRIES {
        return Expr::invalid(too_large(0..0).message);
    }
    factors[0].outer(&factors[1])
}

fn find(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

/// How to call `name`, if it is a function.
pub(super) fn usage(name: &str) -> Option<String> {
    find(name).map(|function| format!("write `{name}({})`", function.parameters))
}

pub(super) fn too_large(span: Range<usize>) -> ParseError {
    ParseError::new(span, format!("this value has more than {MAX_ENTRIES} entries"))
}

/// The result of `call`, whose text is at `span`. It may be poisoned.
pub(super) fn apply(call: &Call, span: Range<usize>, scope: &mut dyn Scope) -> Result<Expr, ParseError> {
    let arguments: Vec<Expr> = call.arguments.iter().map(|(argument, _)| argument.clone()).collect();
    let Some(function) = find(&call.name) else {
        return match scope.call(&call.name, &arguments) {
            Some(result) => result.map_err(|message| ParseError::new(span, message)),
            None => Err(unknown_function(call, scope)),
        };
    };
    if !function.arity.contains(&arguments.len()) {
        let expected = match (*function.arity.start(), *function.arity.end()) {
            (1, 1) => "1 argument".to_string(),
            (_, usize::MAX) => "at least 1 argument".to_string(),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} or {most} arguments"),
        };
        let message = format!("`{}` takes {expected}, not {}", call.name, arguments.len());
        return Err(ParseError { span, message, help: usage(&call.name) });
    }
    match function.build {
        Plain(build) => Ok(build(&arguments)),
        Table(knots, build) => {
            knots.iter().try_for_each(|&position| check_knots(&call.arguments[position], scope))?;
            Ok(build(&arguments))
        }
        Sized(first, build) => {
            let sizes = call.arguments[first..].iter().map(|size| fixed_count(size, "a size", scope));
            let shape = match sizes.collect::<Result<Vec<_>, _>>()?[..] {
                [rows, columns] => Shape::Matrix(rows, columns),
                ref sizes => Shape::Vector(sizes[0]),
            };
            match shape.len() {
                0 => Err(ParseError::new(span, "a size must be at least 1")),
                1..=MAX_ENTRIES => Ok(build(&arguments, shape)),
                _ => Err(too_large(span)),
            }
        }
    }
}

fn check_knots((knots, span): &Spanned, scope: &dyn Scope) -> Result<(), ParseError> {
    let known = scope.constant(knots).filter(|_| matches!(knots.shape(), Shape::Vector(_))).unwrap_or_default();
    match known.windows(2).find(|pair| pair[0] > pair[1]) {
        Some(pair) => {
            let message =
                format!("the knots of a table must be in increasing order, but {} follows {}", pair[1], pair[0]);
            Err(ParseError::new(span.clone(), message))
        }
        None => Ok(()),
    }
}

fn unknown_function(call: &Call, scope: &dyn Scope) -> ParseError {
    let name = call.name.as_str();
    let error = ParseError::new(call.name_span.clone(), format!("unknown function `{name}`"));
    if scope.names().iter().any(|known| known == name) {
        return ParseError::new(error.span, format!("`{name}` is not a function"))
            .with_help(format!("write `{name}*(...)` to multiply, or `{name}[...]` to index"));
    }
    match name {
        "ln" => error.suggesting(Some("log")),
        "where" | "ifelse" | "select" | "iif" => error.suggesting(Some("if")),
        "clip" => error.suggesting(Some("clamp")),
        "avg" | "average" => error.suggesting(Some("mean")),
        "range" => error.suggesting(Some("arange")),
        "Phi" | "pnorm" | "cdf" => error.suggesting(Some("normcdf")),
        "pow" | "power" => error.with_help("write `a^b`"),
        "log10" | "log2" => error.with_help(format!("write `log(x)/log({})`", &name[3..])),
        "tan" => error.with_help("write `sin(x)/cos(x)`"),
        "round" => error.with_help("write `floor(x + 0.5)`"),
        "sign" => error.with_help("write `(x > 0) - (x < 0)`"),
        "norm" => error.with_help("write `sqrt(dot(v, v))`"),
        _ => error.suggesting(nearest_name(name, FUNCTIONS.iter().map(|function| function.name))),
    }
}
