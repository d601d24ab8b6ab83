//! `retrograde calibrate`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use retrograde::core_types::readable;
use retrograde::lob_sim::{Calibration, CalibrationSettings, FlowFit, FlowKind, Shape, calibrate};
use retrograde::{Error, calibration_json, check_destination, write_atomically};

use crate::outcome::{Failure, Report, aligned};

#[derive(Args)]
pub struct CalibrateRequest {
    /// LOBSTER's message file
    messages: PathBuf,
    /// Its order book file
    book: PathBuf,
    /// Where to write the model
    #[arg(long, value_name = "MODEL")]
    output: PathBuf,
    /// The rates to fit: queue-reactive or hawkes
    #[arg(long, value_name = "NAME", default_value = "queue-reactive")]
    flows: FlowKind,
    /// The levels on each side [default: 2]
    #[arg(long, value_name = "N")]
    levels: Option<usize>,
    /// The width of a level in dollars [default: the tick, or the median spread if that is over two ticks]
    #[arg(long, value_name = "DOLLARS")]
    tick: Option<f64>,
    /// The shares in a lot [default: the mean size of an order]
    #[arg(long, value_name = "SHARES")]
    lot: Option<f64>,
}

pub fn run(request: &CalibrateRequest, seed: u64, started: Instant) -> Result<Report, Failure> {
    let CalibrateRequest { messages, book, output, flows, levels, tick, lot } = request;
    check_destination(output, &[messages, book])?;
    let settings = CalibrationSettings { flows: *flows, levels: *levels, tick: *tick, lot: *lot, seed };
    let fitted = calibrate(messages, book, &settings).map_err(Failure::wrong_input)?;
    let failed = |error| Error::input(format!("cannot write {}: {error}", output.display()));
    write_atomically(output, |file| file.write_all(fitted.model.as_bytes()).map_err(failed))?;
    Ok(Report::new(text(&fitted, output), calibration_json(&fitted, seed, started)))
}

fn text(fitted: &Calibration, output: &Path) -> String {
    let counts = (1..).zip(fitted.events).filter(|own| own.1 > 0).map(|(kind, rows)| format!("{rows} of type {kind}"));
    let (levels, [seconds, tick, lot]) =
        (fitted.market.levels(), [fitted.seconds, fitted.tick, fitted.lot].map(readable));
    let mut rows = vec![
        ("rows", format!("{} over {seconds} s", Vec::from_iter(counts).join(", "))),
        ("book", format!("{levels} levels of ${tick}, in lots of {lot} shares")),
        ("model", output.display().to_string()),
    ];
    rows.extend(
        fitted.market.kernel.as_ref().map(|kernel| ("kernel", format!("spectral radius {:.3}", kernel.radius()))),
    );
    rows.extend(fitted.notes.iter().map(|note| ("note", note.clone())));
    let flow = |own: &FlowFit| {
        let fit = own
            .distance
            .map_or("-".into(), |distance| format!("{distance:.3} (a right model stays below {:.3})", own.threshold()));
        (own.flow.to_string(), format!("{:>8}  {:>5.2}  {fit}", own.orders, own.lots))
    };
    let shape = |own: &Shape| {
        (own.name.clone(), format!("{:>8.2}  {:>9.2}  {:.3}", own.means()[0], own.means()[1], own.distance()))
    };
    let table =
        |header: (&str, &str), rows: Vec<_>| aligned(&[vec![(header.0.to_string(), header.1.into())], rows].concat());
    let flows = table(
        ("flow", "  orders   lots  distance of rescaled times from the exponential law"),
        fitted.flows.iter().map(flow).collect(),
    );
    let shapes =
        table(("mean", "observed  simulated  distance between the laws"), fitted.shapes.iter().map(shape).collect());
    [aligned(&rows), flows, shapes].join("\n")
}
