//! The jobs of `benches/peers/book_numba.py` and `hawkes_tick.py`, timed and printed as those scripts print them.
//!
//! `race order-book` or `race hawkes`. `race lobster MESSAGES BOOK` writes a million rows to calibrate.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::time::Instant;

use ndarray::{Array2, aview1};
use retrograde_core_types::Watch;
use retrograde_lob_sim::{Hawkes, Kernel, Market, write_lobster};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (market, started) = (Market::linear(5, [4.0, 2.0], &[3.5, 2.0], &[0.1, 0.3]), Instant::now());
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["order-book"] => {
            let paths = market.simulate(10.0, 200_000, 0, &Watch::default())?;
            let (seconds, moves) = (started.elapsed().as_secs_f64(), aview1(&paths.moves));
            let (value, stderr) = (moves.mean().unwrap_or(0.0), moves.std(1.0) / (moves.len() as f64).sqrt());
            let settings = format!(r#"{{"events_per_second": {}}}"#, paths.events as f64 / seconds);
            println!(r#"{{"value": {value}, "stderr": {stderr}, "seconds": {seconds}, "settings": {settings}}}"#);
        }
        ["hawkes"] => {
            let children = Array2::from_shape_fn((10, 10), |(row, column)| match (10 + column - row) % 10 {
                0 => 0.28,
                1 => 0.18,
                _ => 0.03,
            });
            let arrivals = Hawkes { baseline: vec![0.3; 10], kernel: Kernel { children, decays: vec![2.0; 10] } }
                .simulate(1e5, 0)?;
            let simulated = started.elapsed().as_secs_f64();
            let value = Hawkes::fit(&arrivals, Some(2.0))?.0.kernel.radius();
            let seconds = started.elapsed().as_secs_f64();
            let settings = format!(r#"{{"seconds_simulate": {simulated}, "seconds_fit": {}}}"#, seconds - simulated);
            println!(r#"{{"value": {value}, "stderr": null, "seconds": {seconds}, "settings": {settings}}}"#);
        }
        ["lobster", messages, book] => {
            let (mut messages, mut book) =
                (BufWriter::new(File::create_new(messages)?), BufWriter::new(File::create_new(book)?));
            write_lobster(&market, 1_000_000, 0, &mut messages, &mut book)?;
        }
        _ => return Err("expected `order-book`, `hawkes` or `lobster MESSAGES BOOK`".into()),
    }
    Ok(())
}
