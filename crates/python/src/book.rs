//! The order book: its simulator, and its calibration.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use retrograde::core_types::Watch;
use retrograde::lob_sim::{self, CalibrationSettings, Maker, Market};
use retrograde::{Error, check_destination, write_atomically};

use crate::background::run;
use crate::errors::{raised, wrong_input};
use crate::model::ModelFile;
use crate::solved::interruptible;

fn market(file: &ModelFile) -> PyResult<&(Market, Maker)> {
    file.0.market().ok_or_else(|| wrong_input("only a model of the kind `market-making` has an order book"))
}

/// The moves of the mid price, the last queues by side and level, and the count of orders.
type Ends<'py> = (Bound<'py, PyArray1<f64>>, Bound<'py, PyArray2<u16>>, u64);

#[pyfunction]
pub fn simulate_book<'py>(
    py: Python<'py>,
    file: &ModelFile,
    paths: usize,
    horizon: Option<f64>,
    seed: u64,
) -> PyResult<Ends<'py>> {
    let (market, maker) = market(file)?;
    let found = interruptible(py, |relay| {
        let found = market.simulate(horizon.unwrap_or(maker.horizon), paths, seed, &Watch::new(relay, Duration::MAX));
        found.map_err(|error| Error::of_solve(error, &file.0))
    })?;
    Ok((found.moves.into_pyarray(py), PyArray2::from_vec2(py, &found.queues)?, found.events))
}

#[pyfunction]
pub fn write_lobster(
    py: Python,
    file: &ModelFile,
    messages: PathBuf,
    book: PathBuf,
    rows: usize,
    seed: u64,
) -> PyResult<()> {
    let (market, _) = market(file)?;
    let failed = |error: std::io::Error| Error::input(format!("cannot write the orders: {error}"));
    if std::path::absolute(&messages)? == std::path::absolute(&book)? {
        return Err(wrong_input("the messages and the book need a file each"));
    }
    let write = || {
        check_destination(&messages, &[&book])?;
        write_atomically(&messages, |messages| {
            write_atomically(&book, |book| lob_sim::write_lobster(market, rows, seed, messages, book).map_err(failed))
        })
    };
    run(py, write)?.map_err(raised)
}

/// The keywords of Python's `calibrate`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    flows: String,
    levels: Option<usize>,
    tick: Option<f64>,
    lot: Option<f64>,
    seed: u64,
}

/// The figures as JSON, and the text of the model.
#[pyfunction]
pub fn calibrate(py: Python, messages: PathBuf, book: PathBuf, request: Request) -> PyResult<(String, String)> {
    let (Request { flows, levels, tick, lot, seed }, started) = (request, Instant::now());
    let settings = CalibrationSettings { flows: flows.parse().map_err(wrong_input)?, levels, tick, lot, seed };
    let fitted = run(py, || lob_sim::calibrate(&messages, &book, &settings))?.map_err(wrong_input)?;
    Ok((retrograde::calibration_json(&fitted, seed, started).to_string(), fitted.model))
}
