//! `retrograde backends`.

use std::time::Duration;

use retrograde::neural::{Engine, Workload};
use retrograde::{Backend, SolveError};
use serde_json::json;

use crate::outcome::{Failure, Report, aligned};

/// The dimensions and batches that are timed: those that the methods use, then batches that can fill a GPU.
const SIZES: [(usize, usize); 6] = [(1, 256), (10, 256), (50, 256), (100, 256), (100, 4096), (100, 65536)];
const LEAST_TIMED: Duration = Duration::from_millis(250);

pub fn run(timed: bool) -> Result<Report, Failure> {
    let (mut rows, mut backends) = (Vec::new(), Vec::new());
    for backend in Backend::ALL {
        let engine = match Engine::new(backend) {
            Ok(engine) => engine,
            Err(error) => {
                rows.push((backend.name(), error.to_string()));
                backends.push(json!({ "name": backend.name(), "missing": error.to_string() }));
                continue;
            }
        };
        let hardware = engine.hardware();
        rows.push((backend.name(), hardware.to_string()));
        let mut steps = Vec::new();
        for (dimension, batch) in SIZES.into_iter().filter(|_| timed) {
            let seconds = step(&engine, dimension, batch).map_err(Failure::no_answer)?;
            rows.push(("", format!("{:10.0} µs a step at d = {dimension}, batch {batch}", 1e6 * seconds)));
            steps.push(json!({ "dimension": dimension, "batch": batch, "seconds": seconds }));
        }
        let (device, gpu) = (hardware.to_string(), hardware.is_gpu());
        backends.push(json!({ "name": backend.name(), "device": device, "gpu": gpu, "steps": steps }));
    }
    Ok(Report::new(aligned(&rows), json!({ "backends": backends })))
}

fn step(engine: &Engine, dimension: usize, batch: usize) -> Result<f64, SolveError> {
    rayon::scope(|_| Ok(Workload::new(engine, dimension, batch)?.time(LEAST_TIMED)?.as_secs_f64()))
}
