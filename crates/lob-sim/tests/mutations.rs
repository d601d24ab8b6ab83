//! LOBSTER files with random damage. Calibration refuses each pair, or gives a problem that is sound.
//!
//! It is a program of its own, so that the memory that it measures is calibration's. `MUTATIONS=100000` tries more.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;
use retrograde_core_types::{Purpose, Stream, stream};
use retrograde_lob_sim::{CalibrationSettings, FlowKind, Market, MarketMaking, calibrate, write_lobster};

const CELLS: [&str; 16] = [
    "",
    "0",
    "1",
    "-1",
    "4",
    "7",
    "1e14",
    "-1e14",
    "1e-320",
    "NaN",
    "inf",
    "9999999999",
    "8999999999",
    "-99999999999999",
    "99999999999999999999",
    "34200.000000001",
];
const MARKS: [&[u8]; 10] =
    [b"\n", b"\r", b",", b";", b"\"", b".", b"-", b"\0", b"\xff", b"\nTime,Type,Size,Price,Side\n"];

fn damage(bytes: &mut Vec<u8>, rng: &mut Stream) {
    let [at, other] = [(); 2].map(|()| rng.random_range(0..=bytes.len()));
    let is_edge = |byte: &u8| b",\n".contains(byte);
    let start = bytes[..at].iter().rposition(is_edge).map_or(0, |edge| edge + 1);
    let cell = start..at + bytes[at..].iter().take_while(|byte| !is_edge(byte)).count();
    let (range, new) = match rng.random_range(0..10) {
        0..5 => (cell, CELLS.choose(rng).unwrap().as_bytes().to_vec()),
        5 => (at..(at + 1).min(bytes.len()), vec![rng.random_range(b'0'..=b'9')]),
        6 => (at..at, MARKS.choose(rng).unwrap().to_vec()),
        7 => (at..at, MARKS.choose(rng).unwrap().repeat(200_000)),
        8 => (at.min(other)..at.max(other), Vec::new()),
        _ => (at..at, bytes[at.min(other)..at.max(other)].to_vec()),
    };
    bytes.splice(range, new);
}

/// Whether the files of this round gave a model.
fn exercise(round: u64) -> bool {
    let (rng, folder) = (&mut stream(0, Purpose::Pilot, round), tempfile::tempdir().unwrap());
    let (market, [mut messages, mut book]) =
        (Market::linear(2, [4.0, 2.0], &[3.5, 2.0], &[0.1, 0.3]), [vec![], vec![]]);
    write_lobster(&market, rng.random_range(2..60), round, &mut messages, &mut book).unwrap();
    (0..=round % 3).for_each(|_| damage(if rng.random() { &mut messages } else { &mut book }, rng));
    let paths = ["messages.csv", "book.csv"].map(|name| folder.path().join(name));
    paths.iter().zip([messages, book]).for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
    let flows = if rng.random() { FlowKind::Hawkes } else { FlowKind::QueueReactive };
    let fitted = calibrate(&paths[0], &paths[1], &CalibrationSettings { flows, ..Default::default() });
    fitted
        .map(|own| MarketMaking::new(&own.market, &own.maker).unwrap_or_else(|fault| panic!("{fault}\n{}", own.model)))
        .is_ok()
}

#[test]
fn no_damage_makes_calibration_panic_hang_or_hoard() {
    let rounds = std::env::var("MUTATIONS").map_or(400, |rounds| rounds.parse().unwrap());
    let ((sender, receiver), mut outcomes) = (channel(), [0; 2]);
    std::thread::spawn(move || (0..rounds).try_for_each(|round| sender.send(exercise(round))));
    for round in 0..rounds {
        match receiver.recv_timeout(Duration::from_secs(120)) {
            Ok(is_fitted) => outcomes[usize::from(is_fitted)] += 1,
            Err(RecvTimeoutError::Timeout) => panic!("round {round} hangs"),
            Err(RecvTimeoutError::Disconnected) => panic!("round {round} panics"),
        }
    }
    assert!(outcomes.iter().all(|&count| count > rounds / 10), "refused and fitted: {outcomes:?}");

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<usize>().ok());
    assert!(peak.is_none_or(|kilobytes| kilobytes < 100_000), "{peak:?} kB");
}
