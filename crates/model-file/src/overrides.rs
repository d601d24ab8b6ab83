//! New values for a model's parameters, given outside its file.

use std::path::Path;
use std::str::FromStr;

use crate::document::{Entry, Item, Value};
use crate::source::Span;
use crate::{Error, ModelFile};

const TOP_LEVEL: [&str; 2] = ["steps", "horizon"];

/// A new value for a parameter, `steps` or `horizon`, parsed from `NAME=VALUE`.
///
/// The value is any TOML that could stand in the file, or an expression without its quotes.
/// The path of a CSV table is relative to the working directory.
#[derive(Clone, Debug)]
pub struct Override(Entry);

impl FromStr for Override {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::read(&Span::whole("--set", text, Path::new("")))
    }
}

impl Override {
    /// The name that it sets.
    pub fn name(&self) -> &str {
        &self.0.key
    }

    pub(crate) fn span(&self) -> &Span {
        &self.0.key_span
    }

    pub(crate) fn read(whole: &Span) -> Result<Self, Error> {
        let text = whole.text();
        let malformed = || Error::new("expected NAME=VALUE").help("write it as in `steps=50`").at(whole);
        let equals = text.find('=').ok_or_else(malformed)?;
        let [name, value] = [0..equals, equals + 1..text.len()].map(|part| trimmed(&whole.part(part)));
        if name.range.is_empty() || value.range.is_empty() {
            return Err(malformed());
        }
        let item = match Item::value(&value) {
            Ok(item) => item?,
            Err(error) if value.text().starts_with(['{', '"', '\'']) => return Err(error),
            Err(_) => Item::bare(value),
        };
        Ok(Self(Entry { key: name.text().into(), key_span: name, item }))
    }

    pub(crate) fn apply(&self, root: &mut Item) -> Result<(), Error> {
        let Self(new) = self;
        let is_top_level = TOP_LEVEL.contains(&new.key.as_str());
        let parameters = root.section("parameters")?;
        if !is_top_level && parameters.iter().all(|entry| entry.key != new.key) {
            let known = parameters.iter().map(|entry| entry.key.as_str()).chain(TOP_LEVEL);
            return Err(Error::unknown("parameter", &new.key, known).at(&new.key_span));
        }
        let mut table = entries(root);
        if !is_top_level {
            table = table.and_then(|top| entries(&mut top.iter_mut().find(|entry| entry.key == "parameters")?.item));
        }
        if let Some(table) = table {
            match table.iter_mut().find(|entry| entry.key == new.key) {
                Some(old) => old.item = new.item.clone(),
                None => table.push(new.clone()),
            }
        }
        Ok(())
    }
}

fn trimmed(span: &Span) -> Span {
    let text = span.text();
    span.part(text.len() - text.trim_start().len()..text.trim_end().len())
}

fn entries(item: &mut Item) -> Option<&mut Vec<Entry>> {
    if let Value::Table(entries) = &mut item.value { Some(entries) } else { None }
}

impl ModelFile {
    /// The overrides that were applied to its text, in order.
    pub fn overrides(&self) -> &[Override] {
        &self.overrides
    }

    /// The names in `[parameters]`, in the order of the file.
    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.root.section("parameters").into_iter().flatten().map(|entry| entry.key.as_str())
    }
}
