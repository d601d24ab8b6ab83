//! TOML values that know where they were written, with tables in the order of the file.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::Error;
use crate::source::Span;

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Number(f64),
    Text(String),
    Flag(bool),
    List(Vec<Item>),
    Table(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub value: Value,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub key_span: Span,
    pub item: Item,
}

impl Item {
    /// Reads a whole file.
    pub fn document(text: &Span) -> Result<Self, Error> {
        let table = DeTable::parse(text.text()).map_err(|error| syntax_error(&error, text))?;
        Ok(Self { value: convert_table(table.get_ref(), text)?, span: text.part(0..0) })
    }

    /// Reads what may follow `key =`. The outer error is for text that is not TOML at all.
    pub fn value(text: &Span) -> Result<Result<Self, Error>, Error> {
        DeValue::parse(text.text()).map(|value| convert(&value, text)).map_err(|error| syntax_error(&error, text))
    }

    /// A text that is written without quotes.
    pub fn bare(span: Span) -> Self {
        Self { value: Value::Text(span.text().into()), span }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.span)
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.value {
            Value::Number(_) => "a number",
            Value::Text(_) => "text",
            Value::Flag(_) => self.span.text(),
            Value::List(_) => "a list",
            Value::Table(_) => "a table",
        };
        self.error(format!("expected {what}, found {found}"))
    }

    pub fn text(&self) -> Result<&str, Error> {
        if let Value::Text(text) = &self.value { Ok(text) } else { Err(self.expected("text in quotes")) }
    }

    pub fn flag(&self) -> Result<bool, Error> {
        if let Value::Flag(flag) = self.value { Ok(flag) } else { Err(self.expected("true or false")) }
    }

    pub fn table(&self) -> Result<&[Entry], Error> {
        if let Value::Table(entries) = &self.value { Ok(entries) } else { Err(self.expected("a table")) }
    }

    /// The items of a list. Anything else counts as a list of one.
    pub fn items(&self) -> &[Item] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    pub fn get(&self, key: &str) -> Option<&Item> {
        let Value::Table(entries) = &self.value else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.item)
    }

    /// The entries of the table under `key`, which may be absent.
    pub fn section(&self, key: &str) -> Result<&[Entry], Error> {
        self.get(key).map_or(Ok(&[]), Item::table)
    }

    pub fn require(&self, key: &str, example: &str) -> Result<&Item, Error> {
        self.get(key).ok_or_else(|| self.missing(key, example))
    }

    /// The error for a table without `key`, with an `example` of its value.
    pub fn missing(&self, key: &str, example: &str) -> Error {
        let place = if self.span.range.is_empty() { "above the first table" } else { "to this table" };
        self.error(format!("`{key}` is missing")).help(format!("add a line such as `{key} = {example}` {place}"))
    }

    /// Where `part` of this item's text is written.
    pub fn span_of(&self, part: Range<usize>) -> Span {
        match &self.value {
            Value::Text(text) => self.span.within_string(text, part),
            _ => self.span.clone(),
        }
    }
}

fn convert(value: &Spanned<DeValue>, text: &Span) -> Result<Item, Error> {
    let span = text.part(value.span());
    let fail = |message: &str| Error::new(message).at(&span);
    let too_large = || fail("this number is too large");
    let value = match value.get_ref() {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Boolean(flag) => Value::Flag(*flag),
        DeValue::Integer(whole) => {
            Value::Number(i128::from_str_radix(whole.as_str(), whole.radix()).map_err(|_| too_large())? as f64)
        }
        DeValue::Float(real) => match real.as_str().parse().unwrap_or(f64::NAN) {
            number if number.is_nan() => return Err(fail("`nan` is not a number that a model can use")),
            number if number.is_infinite() && !real.as_str().ends_with("inf") => return Err(too_large()),
            number => Value::Number(number),
        },
        DeValue::Datetime(_) => return Err(fail("a model has no dates or times").help("give time as a number")),
        DeValue::Array(items) => Value::List(items.iter().map(|item| convert(item, text)).collect::<Result<_, _>>()?),
        DeValue::Table(table) => convert_table(table, text)?,
    };
    Ok(Item { value, span })
}

fn convert_table(table: &DeTable, text: &Span) -> Result<Value, Error> {
    let mut pairs: Vec<_> = table.iter().collect();
    pairs.sort_by_key(|(key, _)| key.span().start);
    let entries = pairs.into_iter().map(|(key, value)| {
        Ok(Entry { key: key.get_ref().to_string(), key_span: text.part(key.span()), item: convert(value, text)? })
    });
    entries.collect::<Result<_, _>>().map(Value::Table)
}

fn syntax_error(error: &toml::de::Error, text: &Span) -> Error {
    let span = text.part(error.span().unwrap_or_default());
    let line = text.source.text.lines().nth(span.line() - 1).unwrap_or_default();
    Error::new(format!("this is not valid TOML: {}", error.message())).with_help(syntax_advice(line)).at(&span)
}

/// The slips that people make in a line of TOML.
fn syntax_advice(line: &str) -> Option<String> {
    let (key, value) = line.split('#').next()?.split_once('=')?;
    let (key, value) = (key.trim(), value.trim());
    let is_one_of = |allowed: &str| value.chars().all(|c| c.is_ascii_digit() || allowed.contains(c));
    if line.contains(['\u{a0}', '\u{200b}']) {
        Some("this line has a character that only looks like a space, or is invisible: type it again".into())
    } else if value.contains(['“', '”', '‘', '’']) {
        Some("use straight quotes: \"".into())
    } else if value.is_empty() || value.len() > 200 || value.contains(['"', '\'', '{']) || DeValue::parse(value).is_ok()
    {
        None
    } else if is_one_of("+-,.") {
        Some("write a number as 0.5 or 1250.5, and a list as [1, 2]".into())
    } else if value.starts_with('[') {
        Some("separate entries with commas, and put expressions in quotes: [0, \"capacity\"]".into())
    } else if value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false") {
        Some(format!("write `{key} = {}`", value.to_lowercase()))
    } else {
        Some(format!("words and expressions go in quotes: {key} = \"{value}\""))
    }
}
