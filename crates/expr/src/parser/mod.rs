//! Text to expressions.

mod functions;
mod grammar;
mod indexing;
mod lexer;

use std::collections::HashMap;
use std::ops::Range;

use grammar::Parser;
pub use lexer::{is_valid_name, mentioned_names};

use crate::Expr;

/// The longest text that is parsed, in bytes.
pub const MAX_TEXT_LEN: usize = 100_000;
/// How deep brackets, calls, signs and powers may nest. Chains such as `a + b + c` do not nest.
pub const MAX_NESTING: usize = 100;
/// The most entries in one value that a text computes.
pub const MAX_ENTRIES: usize = 1_000_000;
/// The most entries that all the operations of one text may read and write.
pub const MAX_TOTAL_ENTRIES: usize = 32 * MAX_ENTRIES;

/// How tightly each kind of operator binds.
pub(crate) mod precedence {
    pub const OR: u8 = 1;
    pub const AND: u8 = 2;
    pub const NOT: u8 = 3;
    pub const COMPARISON: u8 = 4;
    pub const SUM: u8 = 5;
    pub const PRODUCT: u8 = 6;
    pub const NEGATION: u8 = 7;
    pub const POWER: u8 = 8;
    pub const ATOM: u8 = 9;
}

/// What the names in a text stand for.
pub trait Scope {
    /// The meaning of a name. It takes precedence over the built-in `pi` and `inf`.
    fn resolve(&mut self, name: &str) -> Option<Expr>;

    /// The names to suggest in place of an unknown one.
    fn names(&self) -> Vec<String>;

    /// The entries of an expression that is fixed before any run, as sizes and the ends of slices must be.
    fn constant(&self, expr: &Expr) -> Option<Vec<f64>> {
        expr.as_constant().map(<[f64]>::to_vec)
    }

    /// The result of a function that the language does not have, or a message that says why the call is wrong.
    fn call(&mut self, _name: &str, _arguments: &[Expr]) -> Option<Result<Expr, String>> {
        None
    }
}

impl Scope for HashMap<String, Expr> {
    fn resolve(&mut self, name: &str) -> Option<Expr> {
        self.get(name).cloned()
    }

    fn names(&self) -> Vec<String> {
        self.keys().cloned().collect()
    }
}

/// Variables, each under its own name.
impl Scope for Vec<Expr> {
    fn resolve(&mut self, name: &str) -> Option<Expr> {
        self.iter().find(|variable| variable.name() == Some(name)).cloned()
    }

    fn names(&self) -> Vec<String> {
        self.iter().filter_map(Expr::name).map(String::from).collect()
    }
}

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    /// The bytes at fault.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: String,
    /// How to put it right.
    pub help: Option<String>,
}

impl ParseError {
    fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn suggesting(self, name: Option<&str>) -> Self {
        Self { help: name.map(|name| format!("did you mean `{name}`?")), ..self }
    }
}

/// A name applied to arguments, such as the law `normal(0, 1)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The name, which may be anything.
    pub name: String,
    /// Where the name is in the text.
    pub name_span: Range<usize>,
    /// Each argument and where it is. A bare name has none.
    pub arguments: Vec<(Expr, Range<usize>)>,
}

/// Reads an expression. The result has passed [`Expr::check`].
pub fn parse(text: &str, scope: &mut dyn Scope) -> Result<Expr, ParseError> {
    Parser::new(text, scope)?.whole_expression()
}

/// Reads `name(arguments)` or a bare `name`, and leaves the meaning of the name to the caller.
pub fn parse_call(text: &str, scope: &mut dyn Scope) -> Result<Call, ParseError> {
    Parser::new(text, scope)?.whole_call()
}

/// The candidate that `name` is most likely a slip for, if any is close. Their order does not matter.
pub fn nearest_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let len = name.chars().count();
    let closeness = |candidate: &'a str| {
        let other = candidate.to_lowercase();
        let other_len = other.chars().count();
        if len.abs_diff(other_len) > 16 || len > 256 {
            return None;
        }
        let distance = strsim::osa_distance(&name, &other);
        let is_slip = distance <= len.max(other_len).div_ceil(3) && distance < len.max(other_len);
        let is_abbreviation = len.min(other_len) >= 3 && (other.starts_with(&name) || name.starts_with(&other));
        (is_slip || is_abbreviation).then_some((distance, candidate))
    };
    candidates.into_iter().filter_map(closeness).min().map(|(_, candidate)| candidate)
}
