//! A model with all that it needs, so that it can be read again anywhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::source::{Source, Span, too_large};
use crate::table::Numbers;
use crate::{Error, MAX_FILE_BYTES, ModelFile, Override};

/// A [`ModelFile`] as plain data: its text, its overrides, and the numbers that they took from CSV files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Archive {
    file: Text,
    overrides: Vec<Text>,
    start: usize,
    noiseless: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Text {
    name: String,
    text: String,
    tables: BTreeMap<String, Numbers>,
}

impl Text {
    fn of(span: &Span) -> Self {
        let Source { name, text, tables, .. } = &*span.source;
        // Where the file was on its writer's disk is nobody else's business.
        let name = Path::new(name).file_name().map_or(name.clone(), |name| name.to_string_lossy().into());
        Self { name, text: text.clone(), tables: tables.lock().unwrap_or_else(PoisonError::into_inner).clone() }
    }

    fn into_span(self) -> Result<Span, Error> {
        let Self { name, text, tables } = self;
        if text.len() > MAX_FILE_BYTES {
            return Err(too_large(name, MAX_FILE_BYTES));
        }
        Ok(Span::of(Source { name, text, directory: None, tables: Mutex::new(tables) }))
    }
}

impl ModelFile {
    /// The CSV files that it has read.
    pub fn tables(&self) -> Vec<PathBuf> {
        let files = |Span { source, .. }: &Span| {
            let tables = source.tables.lock().unwrap_or_else(PoisonError::into_inner);
            tables
                .keys()
                .filter_map(|key| Some(source.directory.as_ref()?.join(key.lines().next()?)))
                .collect::<Vec<_>>()
        };
        self.overrides.iter().map(Override::span).chain([&self.root.span]).flat_map(files).collect()
    }

    /// Its plain data.
    pub fn archive(&self) -> Archive {
        let overrides = self.overrides.iter().map(|each| Text::of(each.span())).collect();
        let terms = &self.model().terms;
        Archive { file: Text::of(&self.root.span), overrides, start: terms.start, noiseless: terms.noiseless }
    }
}

impl Archive {
    /// Reads the model again, without opening any file.
    pub fn open(self) -> Result<ModelFile, Error> {
        let overrides = self.overrides.into_iter().map(|text| Override::read(&text.into_span()?));
        let file = ModelFile::read(&self.file.into_span()?, &overrides.collect::<Result<Vec<_>, _>>()?)?;
        let file = if self.start > 0 { file.starting_at(self.start)? } else { file };
        if self.noiseless { file.without_noise() } else { Ok(file) }
    }
}
