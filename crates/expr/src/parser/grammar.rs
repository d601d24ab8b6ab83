//! A Pratt parser that builds the graph as it reads.

use std::ops::Range;

use super::lexer::{Token, tokenize};
use super::precedence::{AND, COMPARISON, NEGATION, NOT, OR, POWER, PRODUCT, SUM};
use super::{Call, MAX_ENTRIES, MAX_NESTING, MAX_TOTAL_ENTRIES, ParseError, Scope, functions, nearest_name};
use crate::{Expr, Shape};

pub(super) type Spanned = (Expr, Range<usize>);
type Combine = fn(Expr, Expr) -> Expr;

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, Range<usize>)>,
    next: usize,
    pub scope: &'a mut dyn Scope,
    nesting: usize,
    entries_handled: usize,
}

fn infix(token: Token) -> Option<(u8, Combine)> {
    Some(match token {
        Token::Or => (OR, |a, b| a.or(b)),
        Token::And => (AND, |a, b| a.and(b)),
        Token::Less => (COMPARISON, |a, b| a.less(b)),
        Token::LessEqual => (COMPARISON, |a, b| a.less_equal(b)),
        Token::Greater => (COMPARISON, |a, b| a.greater(b)),
        Token::GreaterEqual => (COMPARISON, |a, b| a.greater_equal(b)),
        Token::Equal => (COMPARISON, |a, b| a.equal(b)),
        Token::NotEqual => (COMPARISON, |a, b| a.not_equal(b)),
        Token::Plus => (SUM, |a, b| a + b),
        Token::Minus => (SUM, |a, b| a - b),
        Token::Star => (PRODUCT, |a, b| a * b),
        Token::Slash => (PRODUCT, |a, b| a / b),
        Token::At => (PRODUCT, |a, b| match (a.shape(), b.shape()) {
            (Shape::Vector(left), Shape::Vector(right)) if left == right => a.dot(b),
            (Shape::Vector(_), _) => a.vecmat(b),
            _ => a.matvec(b),
        }),
        Token::Caret => (POWER, |a, b| a.pow(b)),
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, scope: &'a mut dyn Scope) -> Result<Self, ParseError> {
        Ok(Self { text, tokens: tokenize(text)?, next: 0, scope, nesting: 0, entries_handled: 0 })
    }

    pub fn whole_expression(mut self) -> Result<Expr, ParseError> {
        let (expr, _) = self.expression(0)?;
        self.expect(Token::End, "an operator")?;
        Ok(expr)
    }

    pub fn whole_call(mut self) -> Result<Call, ParseError> {
        let name_span = self.span();
        self.expect(Token::Name, "a name")?;
        let arguments = if self.eat(Token::OpenRound) { self.list(Token::CloseRound)? } else { Vec::new() };
        if self.peek() != Token::End {
            let message = format!("nothing may follow `{}` and its arguments", &self.text[name_span]);
            return Err(ParseError::new(self.span().start..self.text.len(), message));
        }
        Ok(Call { name: self.text[name_span.clone()].to_string(), name_span, arguments })
    }

    /// An expression whose operators bind at least as tightly as `weakest`.
    pub fn expression(&mut self, weakest: u8) -> Result<Spanned, ParseError> {
        if self.nesting > MAX_NESTING {
            return Err(ParseError::new(self.span(), format!("this is nested more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let start = self.span().start;
        let mut left = self.operand()?;
        let mut follows_comparison = false;
        while let Some((precedence, combine)) = infix(self.peek()).filter(|&(precedence, _)| precedence >= weakest) {
            if precedence == COMPARISON && follows_comparison {
                let error = ParseError::new(self.span(), "comparisons cannot be chained");
                return Err(error.with_help("write `a < b and b < c`"));
            }
            follows_comparison = precedence == COMPARISON;
            self.next += 1;
            let (right, _) = self.expression(if precedence == POWER { POWER } else { precedence + 1 })?;
            self.spend(left.shape().len().saturating_add(right.shape().len()), start)?;
            left = self.checked(combine(left, right), start)?;
        }
        self.nesting -= 1;
        Ok((left, self.span_from(start)))
    }

    fn operand(&mut self) -> Result<Expr, ParseError> {
        let start = self.span().start;
        let signed = if self.eat(Token::Minus) {
            -self.expression(NEGATION)?.0
        } else if self.eat(Token::Plus) {
            self.expression(NEGATION)?.0
        } else if self.eat(Token::Not) {
            self.expression(NOT)?.0.not()
        } else {
            let mut operand = self.atom()?;
            while self.eat(Token::OpenSquare) {
                let indexed = self.subscript(&operand, start)?;
                operand = self.checked(indexed, start)?;
            }
            return Ok(operand);
        };
        self.checked(signed, start)
    }

    fn atom(&mut self) -> Result<Expr, ParseError> {
        let span = self.span();
        let text = &self.text[span.clone()];
        if self.eat(Token::Number) {
            let value = text.replace('_', "").parse().ok().filter(|value: &f64| value.is_finite());
            value.map(Expr::scalar).ok_or_else(|| ParseError::new(span, "this number is too large"))
        } else if self.eat(Token::Name) {
            if !self.eat(Token::OpenRound) {
                return self.named(text, span);
            }
            let arguments = self.list(Token::CloseRound)?;
            self.spend_on(&arguments, span.start)?;
            let call = Call { name: text.to_string(), name_span: span.clone(), arguments };
            let result = functions::apply(&call, self.span_from(span.start), self.scope)?;
            self.checked(result, span.start)
        } else if self.eat(Token::OpenRound) {
            let (inner, _) = self.expression(0)?;
            self.expect(Token::CloseRound, "`)`")?;
            Ok(inner)
        } else if self.eat(Token::OpenSquare) {
            self.literal(span.start)
        } else {
            Err(self.unexpected("a value"))
        }
    }

    fn named(&mut self, name: &str, span: Range<usize>) -> Result<Expr, ParseError> {
        match (self.scope.resolve(name), name) {
            (Some(expr), _) => expr.check().map(|()| expr).map_err(|error| ParseError::new(span, error.message)),
            (None, "pi") => Ok(Expr::scalar(std::f64::consts::PI)),
            (None, "inf") => Ok(Expr::scalar(f64::INFINITY)),
            (None, _) => {
                let error = ParseError::new(span, format!("unknown name `{name}`"));
                let names = self.scope.names();
                Err(match nearest_name(name, names.iter().map(String::as_str).chain(["pi", "inf"])) {
                    None if name == "e" => error.with_help("write `exp(x)` for `e^x`"),
                    None if name == "true" || name == "false" => error.with_help("a condition is 1 or 0"),
                    None => ParseError { help: functions::usage(name), ..error },
                    nearest => error.suggesting(nearest),
                })
            }
        }
    }

    /// A vector or a matrix, after its `[`.
    fn literal(&mut self, start: usize) -> Result<Expr, ParseError> {
        let items = self.list(Token::CloseSquare)?;
        self.spend_on(&items, start)?;
        let items: Vec<Expr> = items.into_iter().map(|(item, _)| item).collect();
        match items.iter().filter(|item| item.shape() == Shape::Scalar).count() {
            _ if items.is_empty() => Err(ParseError::new(self.span_from(start), "a vector needs at least one entry")),
            0 => self.checked(Expr::rows(&items), start),
            scalars if scalars == items.len() => self.checked(Expr::concat(&items), start),
            _ => Err(ParseError::new(self.span_from(start), "this list mixes scalars with vectors")
                .with_help("join them with `concat(u, v)`")),
        }
    }

    /// Expressions between commas, up to and including `closing`.
    fn list(&mut self, closing: Token) -> Result<Vec<Spanned>, ParseError> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            items.push(self.expression(0)?);
            if self.peek() != closing {
                self.expect(Token::Comma, if closing == Token::CloseRound { "`,` or `)`" } else { "`,` or `]`" })?;
            }
        }
        Ok(items)
    }

    /// Turns a poisoned or oversized result into an error on the text from `start`.
    fn checked(&mut self, expr: Expr, start: usize) -> Result<Expr, ParseError> {
        expr.check().map_err(|error| ParseError::new(self.span_from(start), error.message))?;
        if expr.shape().len() > MAX_ENTRIES {
            return Err(functions::too_large(self.span_from(start)));
        }
        self.spend(expr.shape().len(), start)?;
        Ok(expr)
    }

    fn spend_on(&mut self, operands: &[Spanned], start: usize) -> Result<(), ParseError> {
        operands.iter().try_for_each(|(operand, _)| self.spend(operand.shape().len(), start))
    }

    fn spend(&mut self, entries: usize, start: usize) -> Result<(), ParseError> {
        self.entries_handled = self.entries_handled.saturating_add(entries);
        if self.entries_handled > MAX_TOTAL_ENTRIES {
            let message = format!("this expression works on more than {MAX_TOTAL_ENTRIES} entries in all");
            return Err(ParseError::new(self.span_from(start), message));
        }
        Ok(())
    }

    pub fn peek(&self) -> Token {
        self.tokens[self.next].0
    }

    fn span(&self) -> Range<usize> {
        self.tokens[self.next].1.clone()
    }

    /// From `start` to the end of the last token taken.
    pub fn span_from(&self, start: usize) -> Range<usize> {
        start..self.tokens[self.next - 1].1.end
    }

    pub fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, token: Token, expected: &str) -> Result<(), ParseError> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    fn unexpected(&self, expected: &str) -> ParseError {
        let found = &self.text[self.span()];
        let error = |message: String| ParseError::new(self.span(), message);
        let Some((previous, previous_span)) = self.tokens[..self.next].last() else {
            let found = if found.is_empty() { "nothing".into() } else { format!("`{found}`") };
            return error(format!("expected {expected}, found {found}"));
        };
        let before = &self.text[previous_span.clone()];
        let follows_value = matches!(previous, Token::Number | Token::Name | Token::CloseRound | Token::CloseSquare);
        let mismatch = error(format!("expected {expected}, found `{found}`"));
        match self.peek() {
            Token::End => ParseError::new(previous_span.clone(), format!("expected {expected} after `{before}`")),
            Token::Name if found == "if" && follows_value => mismatch.with_help("write `if(condition, a, b)`"),
            Token::Name | Token::Number | Token::OpenRound if follows_value => {
                mismatch.with_help(format!("to multiply, write `{before}*{found}`"))
            }
            Token::CloseRound | Token::CloseSquare if self.nesting == 0 && follows_value => {
                error(format!("this `{found}` closes nothing"))
            }
            _ => mismatch,
        }
    }
}
