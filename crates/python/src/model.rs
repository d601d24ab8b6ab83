//! A model that has been read.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use retrograde::Override;
use retrograde::model_file::{Archive, Error};

use crate::errors::{raised, wrong_input};

/// A model with its overrides and its CSV data. A pickle holds them all.
#[pyclass(frozen, module = "retrograde._native")]
pub struct ModelFile(pub retrograde::ModelFile);

/// Reads texts of the form `NAME=VALUE`.
pub fn overrides(texts: &[String]) -> Result<Vec<Override>, Error> {
    texts.iter().map(|text| text.parse()).collect()
}

fn read(py: Python, work: impl FnOnce() -> Result<retrograde::ModelFile, Error> + Send) -> PyResult<ModelFile> {
    py.detach(work).map(ModelFile).map_err(raised)
}

#[pymethods]
impl ModelFile {
    #[new]
    fn new(py: Python, archive: &[u8]) -> PyResult<Self> {
        let archive: Archive = rmp_serde::from_slice(archive).map_err(wrong_input)?;
        read(py, || archive.open())
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        Ok((rmp_serde::to_vec_named(&self.0.archive()).map_err(wrong_input)?,))
    }

    #[staticmethod]
    fn _open(py: Python, path: PathBuf, set: Vec<String>) -> PyResult<Self> {
        read(py, || retrograde::ModelFile::open(path, &overrides(&set)?))
    }

    #[staticmethod]
    fn _parse(py: Python, text: &str, name: &str, set: Vec<String>) -> PyResult<Self> {
        read(py, || retrograde::ModelFile::parse(text, name, Path::new(""), &overrides(&set)?))
    }

    fn _with(&self, py: Python, set: Vec<String>) -> PyResult<Self> {
        read(py, || self.0.with(&overrides(&set)?))
    }

    fn _starting_at(&self, py: Python, step: usize) -> PyResult<Self> {
        read(py, || self.0.clone().starting_at(step))
    }

    /// What messages call it.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Its text as it was written, without the overrides.
    #[getter]
    fn text(&self) -> &str {
        self.0.text()
    }

    fn __repr__(&self) -> String {
        format!("<retrograde.ModelFile {}>", self.0.name())
    }
}
