//! Expressions as formulas.

use std::fmt;

use crate::parser::precedence::{AND, ATOM, COMPARISON, NEGATION, NOT, OR, POWER, PRODUCT, SUM};
use crate::{Binary, Expr, Op, Reduction, Shape, Unary};

/// A shared subexpression is written out at each use, which can take exponential space, so formulas are cut off.
const MAX_PIECES: usize = 20_000;

enum Piece<'a> {
    Text(&'a str),
    Number(f64),
    /// An operand, in brackets unless it binds at least this tightly.
    Operand(&'a Expr, u8),
}

use Piece::{Number, Operand, Text};

/// A formula that [`parse`](crate::parse) reads back, unless it is long enough to end in `...`, or holds an empty
/// value or the `scatter` of a derivative.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pending = vec![Operand(self, 0)];
        for _ in 0..MAX_PIECES {
            match pending.pop() {
                None => return Ok(()),
                Some(Text(text)) => f.write_str(text)?,
                Some(Number(value)) => f.write_str(&number(value))?,
                Some(Operand(expr, needed)) => {
                    let (precedence, pieces) = layout(expr);
                    if precedence < needed {
                        f.write_str("(")?;
                        pending.push(Text(")"));
                    }
                    pending.extend(pieces.into_iter().rev());
                }
            }
        }
        f.write_str(if pending.is_empty() { "" } else { "..." })
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({self})")
    }
}

fn number(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => "(0/0)".into(),
        0.0 | 1e-5..1e16 => format!("{value}"),
        _ => format!("{value:e}"),
    }
}

fn layout(expr: &Expr) -> (u8, Vec<Piece<'_>>) {
    let operands = expr.operands();
    let arguments = || operands.iter().map(|operand| vec![Operand(operand, 0)]);
    let call = |name| (ATOM, list(vec![Text(name), Text("(")], arguments(), ")"));
    let infix = |symbol, precedence, left, right| {
        (precedence, vec![Operand(&operands[0], left), Text(symbol), Operand(&operands[1], right)])
    };
    let chain = |symbol, precedence| infix(symbol, precedence, precedence, precedence + 1);
    let comparison = |symbol| infix(symbol, COMPARISON, SUM, SUM);
    match expr.op() {
        Op::Constant(entries) => constant(expr.shape(), entries),
        Op::Variable(name) => (ATOM, vec![Text(name)]),
        Op::Invalid(error) => (ATOM, vec![Text("<"), Text(&error.message), Text(">")]),
        Op::Unary(function) => match function {
            Unary::Neg => (NEGATION, vec![Text("-"), Operand(&operands[0], NEGATION)]),
            Unary::Not => (NOT, vec![Text("not "), Operand(&operands[0], NOT)]),
            Unary::Exp => call("exp"),
            Unary::Log => call("log"),
            Unary::Sqrt => call("sqrt"),
            Unary::Abs => call("abs"),
            Unary::Sin => call("sin"),
            Unary::Cos => call("cos"),
            Unary::Tanh => call("tanh"),
            Unary::Floor => call("floor"),
            Unary::Ceil => call("ceil"),
            Unary::NormCdf => call("normcdf"),
        },
        Op::Binary(function) => match function {
            Binary::Add => chain(" + ", SUM),
            Binary::Sub => chain(" - ", SUM),
            Binary::Mul => chain("*", PRODUCT),
            Binary::Div => chain("/", PRODUCT),
            Binary::Pow => infix("^", POWER, ATOM, POWER),
            Binary::StrongMul => call("strong_mul"),
            Binary::Min => call("min"),
            Binary::Max => call("max"),
            Binary::Mod => call("mod"),
            Binary::Less => comparison(" < "),
            Binary::LessEqual => comparison(" <= "),
            Binary::Equal => comparison(" == "),
            Binary::NotEqual => comparison(" != "),
            Binary::And => chain(" and ", AND),
            Binary::Or => chain(" or ", OR),
        },
        Op::Select => call("if"),
        Op::Reduce(Reduction::Sum) => call("sum"),
        Op::Reduce(Reduction::Prod) => call("prod"),
        Op::Reduce(Reduction::Min) => call("min"),
        Op::Reduce(Reduction::Max) => call("max"),
        Op::Cumsum => call("cumsum"),
        Op::Concat if operands.iter().any(|part| part.shape() != Shape::Scalar) => call("concat"),
        Op::Concat | Op::Rows => (ATOM, list(vec![Text("[")], arguments(), "]")),
        Op::Broadcast(shape) => {
            let sizes = match *shape {
                Shape::Matrix(rows, columns) => vec![rows, columns],
                _ => vec![shape.len()],
            };
            let sizes = sizes.into_iter().map(|size| vec![Number(size as f64)]);
            (ATOM, list(vec![Text("broadcast(")], arguments().chain(sizes), ")"))
        }
        Op::Index => {
            let opening = vec![Operand(&operands[0], ATOM), Text("[")];
            match as_slice(expr) {
                Some((start, end)) => (ATOM, list(opening, [vec![Number(start), Text(":"), Number(end)]], "]")),
                None => (ATOM, list(opening, arguments().skip(1), "]")),
            }
        }
        Op::Scatter(_) => call("scatter"),
        Op::Locate => call("locate"),
        Op::MatVec | Op::VecMat => chain(" @ ", PRODUCT),
        Op::Outer => call("outer"),
    }
}

fn constant(shape: Shape, entries: &[f64]) -> (u8, Vec<Piece<'static>>) {
    let vector = |entries: &[f64]| list(vec![Text("[")], entries.iter().map(|&entry| vec![Number(entry)]), "]");
    let shown = &entries[..entries.len().min(MAX_PIECES)];
    match shape {
        Shape::Scalar => (if shown[0].is_sign_negative() { NEGATION } else { ATOM }, vec![Number(shown[0])]),
        Shape::Vector(_) => (ATOM, vector(shown)),
        Shape::Matrix(_, width) => (ATOM, list(vec![Text("[")], shown.chunks(width.max(1)).map(vector), "]")),
    }
}

fn as_slice(indexed: &Expr) -> Option<(f64, f64)> {
    let [_, index] = indexed.operands() else { return None };
    let indices = index.as_constant().filter(|_| matches!(index.shape(), Shape::Vector(1..)))?;
    let is_run = indices.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    is_run.then(|| (indices[0], indices[0] + indices.len() as f64))
}

fn list<'a>(
    mut pieces: Vec<Piece<'a>>,
    items: impl IntoIterator<Item = Vec<Piece<'a>>>,
    closing: &'a str,
) -> Vec<Piece<'a>> {
    for (k, item) in items.into_iter().enumerate() {
        pieces.extend((k > 0).then_some(Text(", ")));
        pieces.extend(item);
    }
    pieces.push(Text(closing));
    pieces
}
