//! A first reading of the files, for the units of the model.

use std::collections::BTreeMap;

use crate::lobster::{Kind, Levels, LobsterError, Message, Pair};

/// Counts time only while the market trades and has a price on each side.
#[derive(Default)]
pub(super) struct Session {
    last: Option<f64>,
    is_halted: bool,
}

impl Session {
    /// The time that `book` stood before `message`, and its spread; `None` if that time does not count.
    pub fn advance(&mut self, book: &Levels, message: &Message) -> Option<(f64, i64)> {
        let (last, was_halted) = (self.last.replace(message.time), self.is_halted);
        // A halt's price is -1, then 0 when quoting resumes and 1 when trading does.
        self.is_halted = match message.kind {
            Kind::Halt => message.price != 1,
            Kind::Execution => false,
            _ => was_halted,
        };
        let spread = book[0].first()?.0 - book[1].first()?.0;
        (spread > 0 && !was_halted).then_some((message.time - last?, spread))
    }
}

pub(super) struct Survey {
    /// The rows of each type.
    pub events: [u64; 7],
    /// The largest step that all quoted prices differ by.
    pub tick: i64,
    /// The median over time.
    pub spread: i64,
    /// The mean size of a visible order.
    pub shares: f64,
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

pub(super) fn survey(mut files: Pair) -> Result<Survey, LobsterError> {
    let (mut before, mut after, mut session) = (Levels::default(), Levels::default(), Session::default());
    let (mut events, mut tick, mut spreads, mut shares) = ([0; 7], 0, BTreeMap::<i64, f64>::new(), 0.0);
    while let Some(message) = files.next(&mut after)? {
        events[message.kind as usize - 1] += 1;
        shares += message.shares as f64;
        if let Some((time, spread)) = session.advance(&before, &message) {
            *spreads.entry(spread).or_default() += time;
            let gaps = before.iter().flat_map(|levels| levels.windows(2)).map(|pair| pair[1].0 - pair[0].0);
            tick = gaps.chain([spread]).fold(tick, |tick, gap| gcd(gap, tick));
        }
        std::mem::swap(&mut before, &mut after);
    }
    let mut left = 0.5 * spreads.values().sum::<f64>();
    let median = spreads.iter().filter(|(_, time)| **time > 0.0).find(|(_, time)| {
        left -= *time;
        left <= 0.0
    });
    let (&spread, _) = median
        .ok_or_else(|| LobsterError("no time passes while the book has an ask above a bid and is not halted".into()))?;
    Ok(Survey { events, tick, spread, shares: shares / events[..4].iter().sum::<u64>().max(1) as f64 })
}
