//! Subscripts: `v[i]`, `M[i, j]` and `v[a:b]`.

use super::grammar::{Parser, Spanned};
use super::lexer::Token;
use super::{MAX_ENTRIES, ParseError, Scope};
use crate::reference::position;
use crate::{Expr, NanCause, Shape};

impl Parser<'_> {
    /// The subscript after the `[` of `table`, whose text begins at `start`.
    pub(super) fn subscript(&mut self, table: &Expr, start: usize) -> Result<Expr, ParseError> {
        if self.eat(Token::Colon) {
            return self.slice(table, 0, start);
        }
        let first = self.expression(0)?;
        if self.eat(Token::Colon) {
            let from = fixed_count(&first, "the start of a slice", self.scope)?;
            return self.slice(table, from, start);
        }
        let second = if self.eat(Token::Comma) { Some(self.expression(0)?) } else { None };
        self.expect(Token::CloseSquare, "`]`")?;
        let (rows, width) = table.shape().rows_and_width();
        let indexed = match &second {
            Some((column, _)) => table.at2(&first.0, column),
            None => table.at(&first.0),
        };
        if indexed.check().is_ok() {
            check_literal(&first, rows)?;
            second.map_or(Ok(()), |column| check_literal(&column, width))?;
        }
        Ok(indexed)
    }

    fn slice(&mut self, table: &Expr, from: usize, start: usize) -> Result<Expr, ParseError> {
        let to = match self.peek() {
            Token::CloseSquare => table.shape().len(),
            _ => fixed_count(&self.expression(0)?, "the end of a slice", self.scope)?,
        };
        self.expect(Token::CloseSquare, "`]`")?;
        if from == to {
            let error = ParseError::new(self.span_from(start), format!("the slice {from}:{to} is empty"));
            return Err(error.with_help("`v[a:b]` includes `a` but not `b`"));
        }
        Ok(table.slice(from, to))
    }
}

fn check_literal((index, span): &Spanned, len: usize) -> Result<(), ParseError> {
    match index.as_constant().unwrap_or_default().iter().find(|&&index| position(index, len).is_none()) {
        Some(&index) => Err(ParseError::new(span.clone(), NanCause::Index { index, len }.to_string())
            .with_help(format!("indices run from 0 to {}", len.saturating_sub(1)))),
        None => Ok(()),
    }
}

/// A whole number that decides a shape, and so must be known now.
pub(super) fn fixed_count((expr, span): &Spanned, role: &str, scope: &dyn Scope) -> Result<usize, ParseError> {
    let error = |problem: String| ParseError::new(span.clone(), format!("{role} must be {problem}"));
    if expr.shape() != Shape::Scalar {
        return Err(error(format!("a scalar, not {}", expr.shape())));
    }
    let Some(&[value]) = scope.constant(expr).as_deref() else {
        return Err(error("fixed in advance".into()).with_help("it may use only numbers and parameters"));
    };
    position(value, MAX_ENTRIES + 1)
        .ok_or_else(|| error(format!("a whole number from 0 to {MAX_ENTRIES}, not {value}")))
}
