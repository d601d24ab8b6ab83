//! Text to tokens.

use std::ops::Range;

use logos::Logos;

use super::{MAX_TEXT_LEN, ParseError};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"\s+")]
pub(super) enum Token {
    #[regex(r"([0-9]+(_[0-9]+)*(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    Number,
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Name,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("@")]
    At,
    #[token("^")]
    #[token("**")]
    Caret,
    #[token("<")]
    Less,
    #[token("<=")]
    LessEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterEqual,
    #[token("==")]
    Equal,
    #[token("!=")]
    NotEqual,
    #[token("and")]
    And,
    #[token("or")]
    Or,
    #[token("not")]
    Not,
    #[token("(")]
    OpenRound,
    #[token(")")]
    CloseRound,
    #[token("[")]
    OpenSquare,
    #[token("]")]
    CloseSquare,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    /// Operators of other languages, kept whole so that the message can name them.
    #[regex(r"&&|\|\||//|<>|=<|=>|~=")]
    Foreign,
    End,
}

/// The tokens of `text`, ending in [`Token::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<(Token, Range<usize>)>, ParseError> {
    if text.len() > MAX_TEXT_LEN {
        let message = format!("this expression is {} bytes long, and the limit is {MAX_TEXT_LEN}", text.len());
        return Err(ParseError::new(0..text.ceil_char_boundary(1), message).with_help("put long tables in parameters"));
    }
    let mut tokens = Vec::new();
    for (token, span) in Token::lexer(text).spanned() {
        match token {
            Ok(Token::Foreign) | Err(()) => return Err(foreign_symbol(text, span)),
            Ok(token) => tokens.push((token, span)),
        }
    }
    tokens.push((Token::End, text.len()..text.len()));
    Ok(tokens)
}

fn foreign_symbol(text: &str, span: Range<usize>) -> ParseError {
    let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    let symbol = &text[span.clone()];
    let help = match symbol {
        "=" => Some("write `==` to compare"),
        "&&" | "&" => Some("write `and`"),
        "||" | "|" => Some("write `or`, or `abs(x)` for an absolute value"),
        "!" | "~" => Some("write `not`"),
        "<>" | "~=" | "≠" => Some("write `!=`"),
        "=<" | "≤" => Some("write `<=`"),
        "=>" | "≥" => Some("write `>=`"),
        "%" => Some("write `mod(a, b)` for a remainder, or 0.05 for 5%"),
        "//" => Some("write `floor(a/b)`"),
        "?" => Some("write `if(condition, a, b)`"),
        "{" | "}" => Some("group with `(` and `)`"),
        "−" | "–" => Some("write `-`"),
        "×" | "·" => Some("write `*`"),
        "²" => Some("write `^2`"),
        _ => None,
    };
    let message = format!("`{}` has no meaning in an expression", symbol.escape_debug());
    ParseError { span, message, help: help.map(String::from) }
}

/// Every name in `text` that is not called as a function, in order and with repeats. The text need not parse.
pub fn mentioned_names(text: &str) -> Vec<(String, Range<usize>)> {
    let mut names = Vec::new();
    let mut tokens = Token::lexer(text).spanned().peekable();
    while let Some((token, span)) = tokens.next() {
        if token == Ok(Token::Name) && !matches!(tokens.peek(), Some((Ok(Token::OpenRound), _))) {
            names.push((text[span.clone()].to_string(), span));
        }
    }
    names
}

/// Whether an expression could refer to something of this name.
pub fn is_valid_name(name: &str) -> bool {
    let mut lexer = Token::lexer(name);
    lexer.next() == Some(Ok(Token::Name)) && lexer.span() == (0..name.len())
}
