//! The book's simulators, Hawkes processes and calibration. The maker's problem is tested with its solvers, in the facade.

mod calibration;
mod files;
mod hawkes;
mod simulators;

use std::path::PathBuf;

use retrograde_lob_sim::{Calibration, CalibrationSettings, LobsterError, Market, calibrate, write_lobster};

fn asymmetric() -> Market {
    Market::linear(5, [4.0, 2.0], &[3.5, 2.0], &[0.1, 0.3])
}

/// The text of the message file and of the book file.
fn written(market: &Market, rows: usize) -> [String; 2] {
    let (mut messages, mut book) = (Vec::new(), Vec::new());
    write_lobster(market, rows, 7, &mut messages, &mut book).unwrap();
    [messages, book].map(|bytes| String::from_utf8(bytes).unwrap())
}

fn fitted(texts: &[String; 2], settings: &CalibrationSettings) -> Result<Calibration, LobsterError> {
    let folder = tempfile::tempdir().unwrap();
    let paths: [PathBuf; 2] = ["messages.csv", "book.csv"].map(|name| folder.path().join(name));
    paths.iter().zip(texts).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    calibrate(&paths[0], &paths[1], settings)
}

/// The mean and its standard error.
fn mean(sample: &[f64]) -> (f64, f64) {
    let count = sample.len() as f64;
    let mean = sample.iter().sum::<f64>() / count;
    (mean, sample.iter().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt() / count)
}
