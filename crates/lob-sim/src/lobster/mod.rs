//! LOBSTER's pairs of files: a message in each row of one, and the book after it in the same row of the other.

mod rows;
mod write;

use std::path::Path;

use self::rows::Rows;
pub use self::write::write_lobster;
use crate::Side;

/// LOBSTER fills an empty level with a price of about this size.
const DUMMY_PRICE: i64 = 9_000_000_000;

/// Why files cannot be read, or hold nothing to fit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct LobsterError(pub(crate) String);

/// LOBSTER's types of event, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Submission = 1,
    Cancellation,
    Deletion,
    Execution,
    Hidden,
    Cross,
    Halt,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    pub time: f64,
    pub kind: Kind,
    pub shares: i64,
    pub price: i64,
    /// Where the order rests.
    pub side: Side,
}

/// By side, the price and the shares of each level that is not empty, from the best.
pub(crate) type Levels = [Vec<(i64, i64)>; 2];

/// The two files, read together a row at a time.
pub(crate) struct Pair {
    messages: Rows,
    book: Rows,
    /// Where the time, the type, the size, the price and the direction are.
    fields: [usize; 5],
    /// For each level, where the ask's price and size are, then the bid's.
    columns: Vec<[usize; 4]>,
    time: f64,
    rows: u64,
}

fn column(header: &[String], has: impl Fn(&str) -> bool) -> Option<usize> {
    header.iter().position(|name| has(name))
}

fn is_size(name: &str) -> bool {
    ["size", "vol", "quantity", "qty", "shares"].iter().any(|word| name.contains(word))
}

fn message_columns(header: &[String]) -> Option<[usize; 5]> {
    let any = |words: &[&str]| words.iter().find_map(|word| column(header, |name| name.contains(word)));
    Some([
        any(&["time"])?,
        any(&["type", "event"])?,
        column(header, is_size)?,
        any(&["price"])?,
        any(&["dir", "side", "sign"])?,
    ])
}

fn level_columns(header: &[String], level: usize) -> Option<[usize; 4]> {
    let is_level = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>().parse() == Ok(level);
    let of =
        |side: &str, is: fn(&str) -> bool| column(header, |name| name.contains(side) && is(name) && is_level(name));
    let is_price = |name: &str| name.contains("price");
    Some([of("ask", is_price)?, of("ask", is_size)?, of("bid", is_price)?, of("bid", is_size)?])
}

impl Pair {
    /// Opens both, and will read at most `levels` of each side. A header, which LOBSTER does not write, names columns.
    pub fn open(messages: &Path, book: &Path, levels: usize) -> Result<Self, LobsterError> {
        let (messages, book) = (Rows::open(messages)?, Rows::open(book)?);
        let (named, width) = (message_columns(messages.header()), book.width());
        if named.is_none() && !(6..=7).contains(&messages.width()) {
            let columns =
                "time, type, order id, size, price and direction; the message file comes before the book file";
            return Err(messages.error(&format!("this has {} columns, but messages have {columns}", messages.width())));
        }
        let mut columns: Vec<_> = (1..).map_while(|level| level_columns(book.header(), level)).collect();
        if columns.is_empty() && !width.is_multiple_of(4) {
            return Err(book.error(&format!("this has {width} columns, but a book has an ask price, an ask size, a bid price and a bid size for each level")));
        } else if columns.is_empty() {
            columns.extend((0..width).step_by(4).map(|first| [first, first + 1, first + 2, first + 3]));
        }
        columns.truncate(levels);
        Ok(Self { fields: named.unwrap_or([0, 1, 3, 4, 5]), messages, book, columns, time: f64::NEG_INFINITY, rows: 0 })
    }

    /// The levels of each side that are read.
    pub fn levels(&self) -> usize {
        self.columns.len()
    }

    /// The next message, with the book after it in `levels`.
    pub fn next(&mut self, levels: &mut Levels) -> Result<Option<Message>, LobsterError> {
        match (self.messages.advance()?, self.book.advance()?) {
            (true, true) => self.rows += 1,
            (false, false) => return Ok(None),
            (has_message, _) => {
                let (short, long) =
                    if has_message { (&self.book, &self.messages) } else { (&self.messages, &self.book) };
                let ends = format!("`{}` ends after {} rows", short.name(), self.rows);
                return Err(long.error(&format!("{ends}, but this goes on; the two must have a row for each event")));
            }
        }
        let message = self.message()?;
        for (side, levels) in Side::BOTH.into_iter().zip(levels) {
            levels.clear();
            for columns in &self.columns {
                let [price, shares] = [0, 1].map(|own| columns[2 * side as usize + own]);
                let (price, shares) = (self.book.whole(price, "a price")?, self.book.whole(shares, "a size")?);
                if !(0..=DUMMY_PRICE).contains(&shares) {
                    return Err(self.book.error(&format!("a level cannot hold {shares} shares")));
                } else if shares == 0 || price.abs() >= DUMMY_PRICE {
                    continue;
                } else if levels.last().is_some_and(|last| (price - last.0) * i64::from(side.sign()) <= 0) {
                    return Err(self.book.error(&format!("the {} prices are not in order from the best", side.name())));
                }
                levels.push((price, shares));
            }
        }
        Ok(Some(message))
    }

    fn message(&mut self) -> Result<Message, LobsterError> {
        use Kind::{Cancellation, Cross, Deletion, Execution, Halt, Hidden, Submission};
        let (row, [time, kind, shares, price, direction]) = (&self.messages, self.fields);
        let (time, number) = (row.real(time, "the time")?, row.whole(kind, "the type")?);
        let kind = [Submission, Cancellation, Deletion, Execution, Hidden, Cross, Halt]
            .into_iter()
            .find(|&kind| kind as i64 == number);
        let kind = kind.ok_or_else(|| row.error(&format!("the type of event is from 1 to 7, not {number}")))?;
        if time < self.time {
            return Err(row.error(&format!("the time goes back from {} to {time}; give one day, in order", self.time)));
        }
        self.time = time;
        // Other types leave the visible queues alone, so odd sizes and prices do no harm there.
        if matches!(kind, Hidden | Cross | Halt) {
            let price = if kind == Halt { row.whole(price, "the price")? } else { 0 };
            return Ok(Message { time, kind, shares: 0, price, side: Side::Ask });
        }
        let side = match row.whole(direction, "the direction")? {
            -1 => Side::Ask,
            1 => Side::Bid,
            other => return Err(row.error(&format!("the direction is 1 or -1, not {other}"))),
        };
        match row.whole(shares, "the size")? {
            shares @ 1..=DUMMY_PRICE => Ok(Message { time, kind, shares, price: row.whole(price, "the price")?, side }),
            shares => Err(row.error(&format!("an order cannot be for {shares} shares"))),
        }
    }
}
