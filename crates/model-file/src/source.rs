//! Texts, and places in them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::Error;
use crate::table::Numbers;

/// A model file, or an argument that stands in for part of one.
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    /// What paths in the text are relative to. A text from a saved solution has nothing, and opens no file.
    pub directory: Option<PathBuf>,
    /// The numbers read so far from CSV files, by the file, the columns and the decimal mark.
    pub tables: Mutex<BTreeMap<String, Numbers>>,
}

/// Some bytes of a source.
#[derive(Clone)]
pub(crate) struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl std::fmt::Debug for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}[{:?}]", self.source.name, self.range)
    }
}

impl Span {
    /// The whole of a new source.
    pub fn whole(name: &str, text: &str, directory: &Path) -> Self {
        Self::of(Source {
            name: name.into(),
            text: text.into(),
            directory: Some(directory.into()),
            tables: Mutex::default(),
        })
    }

    pub fn of(source: Source) -> Self {
        Self { range: 0..source.text.len(), source: Arc::new(source) }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The line that it starts on, from 1.
    pub fn line(&self) -> usize {
        line_after(&self.source.text.as_bytes()[..self.range.start])
    }

    /// A part of this span, counted from its start.
    pub fn part(&self, part: Range<usize>) -> Self {
        let text = self.text();
        let (start, end) = (text.floor_char_boundary(part.start), text.ceil_char_boundary(part.end.max(part.start)));
        Self { source: self.source.clone(), range: self.range.start + start..self.range.start + end }
    }

    /// Where `part` of the string `content` is written, if this span is that string with its quotes and escapes.
    pub fn within_string(&self, content: &str, part: Range<usize>) -> Self {
        let written = self.text();
        if written == content {
            return self.part(part);
        }
        let characters = || content.char_indices().map(|(offset, _)| offset).zip(written_characters(written));
        let mut inside = characters().filter(|(offset, _)| part.contains(offset)).map(|(_, range)| range);
        match inside.next() {
            Some(first) => self.part(first.start..inside.last().map_or(first.end, |last| last.end)),
            None => self.clone(),
        }
    }
}

fn line_after(bytes: &[u8]) -> usize {
    1 + bytes.iter().filter(|&&byte| byte == b'\n').count()
}

/// The bytes of a TOML string that give each character of its content, followed by the closing quotes.
fn written_characters(written: &str) -> impl Iterator<Item = Range<usize>> {
    let has_escapes = written.starts_with('"');
    let mut rest = match written.strip_prefix("\"\"\"").or(written.strip_prefix("'''")) {
        Some(lines) => lines.strip_prefix("\r\n").or(lines.strip_prefix('\n')).unwrap_or(lines),
        None => written.get(1..).unwrap_or_default(),
    };
    std::iter::from_fn(move || {
        while has_escapes && rest.starts_with('\\') && rest[1..].starts_with([' ', '\t', '\r', '\n']) {
            rest = rest[1..].trim_start_matches([' ', '\t', '\r', '\n']);
        }
        let len = match rest.as_bytes() {
            [b'\\', b'x', ..] if has_escapes => 4,
            [b'\\', b'u', ..] if has_escapes => 6,
            [b'\\', b'U', ..] if has_escapes => 10,
            [b'\\', ..] if has_escapes => 2,
            _ => rest.chars().next()?.len_utf8(),
        };
        let start = written.len() - rest.len();
        rest = rest.get(len..)?;
        Some(start..start + len)
    })
}

/// The text of a file of at most `limit` bytes. Pipes and devices have no size, so the limit is on what is read.
pub(crate) fn read_text(path: &Path, limit: usize) -> Result<String, Error> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::new(format!("cannot read {name}: {error}")))?;
    if bytes.len() > limit {
        return Err(too_large(name, limit));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Error::new(format!("line {line} of {name} is not UTF-8 text")).help("save the file with the encoding UTF-8")
    })
}

pub(crate) fn too_large(name: impl std::fmt::Display, limit: usize) -> Error {
    Error::new(format!("{name} is larger than the limit of {} MiB", limit >> 20))
}
