//! Simulated paths as LOBSTER files.

use std::io::{self, Write};

use super::Kind;
use crate::{Book, Flow, Market, Side};

/// Prices are in ten-thousandths of a dollar, and start at a thousand dollars.
const TICK: i64 = 100;
const FIRST_BID: i64 = 10_000_000;
const LOT: i64 = 100;
const OPENING: f64 = 34_200.0;

/// Writes the first `rows` orders of a path of `market`, with a tick of a cent and lots of 100 shares.
/// The book has one level more than the frame. Rates that are at fault give an error of the kind `InvalidInput`.
pub fn write_lobster(
    market: &Market,
    rows: usize,
    seed: u64,
    messages: &mut dyn Write,
    book: &mut dyn Write,
) -> io::Result<()> {
    let invalid = |fault| io::Error::new(io::ErrorKind::InvalidInput, fault);
    let path = market.path(seed).map_err(invalid)?;
    let (start, mut before) = (path.start(), (path.start(), 0));
    let price = |(book, rise): &(Book, i64), side: Side, level: usize| {
        let half_ticks =
            start.spread() as i64 + rise + i64::from(side.sign()) * (2 * (level as i64 + 1) - book.spread() as i64);
        FIRST_BID + TICK * half_ticks / 2
    };
    for (id, event) in (1..).zip(path.take(rows)) {
        let event = event.map_err(invalid)?;
        let (kind, level) = match event.flow {
            Flow::Market(_) => (Kind::Execution, before.0.spread() - 1),
            Flow::Limit(_, level) => (Kind::Submission, level),
            Flow::Cancel(_, level) => (Kind::Deletion, level),
        };
        let (time, side) = (OPENING + event.time, event.flow.side());
        writeln!(messages, "{time:.9},{},{id},{LOT},{},{}", kind as u8, price(&before, side, level), -side.sign())?;
        before = (event.book, event.rise);
        let mut occupied = Side::BOTH.map(|side| (0..).filter(move |&level| event.book.lots(side, level) > 0));
        for entry in 0..2 * (market.levels() + 1) {
            let (side, level) = (Side::BOTH[entry % 2], occupied[entry % 2].next().unwrap_or(0));
            let separator = if entry == 0 { "" } else { "," };
            write!(
                book,
                "{separator}{},{}",
                price(&before, side, level),
                LOT * i64::from(event.book.lots(side, level))
            )?;
        }
        writeln!(book)?;
    }
    messages.flush().and(book.flush())
}
