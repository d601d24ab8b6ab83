//! What needs no solved model.

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use retrograde::model_file::{built_in, parse_law};

use crate::background::run;
use crate::errors::raised;

#[pyfunction]
pub fn models() -> Vec<(&'static str, &'static str)> {
    built_in().iter().map(|model| (model.name, model.text)).collect()
}

/// The points, their weights and the distortion.
type Quantizer<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<f64>>, f64);

#[pyfunction]
pub fn quantize<'py>(
    py: Python<'py>,
    law: &str,
    points: usize,
    size: Option<usize>,
    seed: u64,
) -> PyResult<Quantizer<'py>> {
    let found = run(py, || retrograde::quantize(&parse_law(law)?, points, size, seed))?.map_err(raised)?;
    let distortion = found.distortion();
    Ok((found.points.into_pyarray(py), found.weights.into_pyarray(py), distortion))
}
