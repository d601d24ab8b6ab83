//! The files as the model sees them: orders by flow, and queues in the frame.

use super::survey::Session;
use crate::hawkes::Record;
use crate::lobster::{Kind, Levels, LobsterError, Pair};
use crate::{Book, Flow, MOST_LOTS, Side};

/// The model's units in those of the files.
#[derive(Clone, Copy, Debug)]
pub(super) struct Units {
    pub levels: usize,
    pub tick: f64,
    pub lot: f64,
}

impl Units {
    fn level(&self, side: Side, price: i64, book: &Levels) -> usize {
        let distance = (price - book[side.opposite() as usize][0].0) * i64::from(side.sign());
        ((distance as f64 / self.tick).round() as usize).max(1) - 1
    }

    fn lots(&self, shares: f64) -> u16 {
        if shares > 0.0 { ((shares / self.lot).round() as u16).clamp(1, MOST_LOTS / 2) } else { 0 }
    }
}

/// An entry for each order within the frame, and for each other change of its queues.
pub(super) struct History {
    pub flows: Vec<Flow>,
    /// From zero, without the time that does not count.
    times: Vec<f64>,
    kinds: Vec<Option<u8>>,
    /// By side and level, the lots up to each entry.
    queues: Vec<u16>,
    /// For each flow, its orders and the lots in them all.
    pub orders: Vec<(u64, f64)>,
    /// The usual lots at the first price beyond the frame.
    pub beyond: u16,
}

impl History {
    pub fn read(mut files: Pair, units: Units) -> Result<Self, LobsterError> {
        let (levels, flows) = (units.levels, Flow::all(units.levels));
        let mut history = Self {
            orders: vec![(0, 0.0); flows.len()],
            flows,
            times: Vec::new(),
            kinds: Vec::new(),
            queues: Vec::new(),
            beyond: 0,
        };
        let (mut before, mut after, mut session) = (Levels::default(), Levels::default(), Session::default());
        let (mut clock, mut last_trade, mut outside, mut queues) = (0.0, None, [0.0; 2], Vec::new());
        while let Some(message) = files.next(&mut after)? {
            if let Some((time, _)) = session.advance(&before, &message) {
                clock += time;
                queues.clear();
                for side in Side::BOTH {
                    let mut shares = [0.0; crate::MOST_LEVELS + 2];
                    for &(price, own) in &before[side as usize] {
                        shares[units.level(side, price, &before).min(levels + 1)] += own as f64;
                    }
                    queues.extend(shares[..levels].iter().map(|&shares| units.lots(shares)));
                    outside = [outside[0] + time * shares[levels], outside[1] + time * f64::from(shares[levels] > 0.0)];
                }
                let (side, level) = (message.side, units.level(message.side, message.price, &before));
                let flow = match message.kind {
                    Kind::Execution => Some(Flow::Market(side)),
                    _ if level >= levels => None,
                    Kind::Submission => Some(Flow::Limit(side, level)),
                    Kind::Cancellation | Kind::Deletion if queues[side as usize * levels + level] > 0 => {
                        Some(Flow::Cancel(side, level))
                    }
                    _ => None,
                };
                // One market order has a row for each order that it meets, all at the same time.
                let trade = Some((message.time, side));
                let goes_on = message.kind == Kind::Execution && std::mem::replace(&mut last_trade, trade) == trade;
                let kind = flow.map(|flow| flow.index(levels));
                if let Some((orders, lots)) = kind.map(|kind| &mut history.orders[kind]) {
                    (*orders, *lots) = (*orders + u64::from(!goes_on), *lots + message.shares as f64 / units.lot);
                }
                history.push(clock, kind.filter(|_| !goes_on), &queues);
            }
            std::mem::swap(&mut before, &mut after);
        }
        history.beyond = units.lots(if outside[1] > 0.0 { outside[0] / outside[1] } else { units.lot });
        Ok(history)
    }

    fn push(&mut self, time: f64, kind: Option<usize>, queues: &[u16]) {
        if self.kinds.last() == Some(&None) && self.queues.ends_with(queues) {
            self.times.pop();
            self.kinds.pop();
        } else {
            self.queues.extend(queues);
        }
        self.times.push(time);
        self.kinds.push(kind.map(|kind| kind as u8));
    }

    pub fn levels(&self) -> usize {
        self.flows.len() / 4
    }

    /// The lots on a side up to an entry.
    pub fn queues(&self, entry: usize, side: Side) -> &[u16] {
        &self.queues[(2 * entry.min(self.times.len() - 1) + side as usize) * self.levels()..][..self.levels()]
    }

    /// For each entry, the book up to it and how long that stood.
    pub fn books(&self) -> impl Iterator<Item = (Book, f64)> {
        (0..self.times.len()).map(|entry| {
            let book = Book::new(Side::BOTH.map(|side| self.queues(entry, side)), self.beyond);
            (
                book.expect("each side's best price is a spread from the other's"),
                self.times[entry] - self.times[..entry].last().unwrap_or(&0.0),
            )
        })
    }

    pub fn longest_queue(&self) -> u16 {
        self.queues.iter().copied().max().unwrap_or(0)
    }

    /// The mean size of a flow's orders, in lots.
    pub fn size(&self, kind: usize) -> f64 {
        let (orders, lots) = self.orders[kind];
        if orders > 0 { lots / orders as f64 } else { 1.0 }
    }
}

/// Cancels come in proportion to their queue.
impl Record for History {
    fn kinds(&self) -> usize {
        self.flows.len()
    }

    fn times(&self) -> &[f64] {
        &self.times
    }

    fn horizon(&self) -> f64 {
        self.times.last().copied().unwrap_or(0.0)
    }

    fn kind(&self, entry: usize) -> Option<usize> {
        self.kinds.get(entry).copied().flatten().map(usize::from)
    }

    #[inline]
    fn exposure(&self, entry: usize, kind: usize) -> f64 {
        if let Flow::Cancel(side, level) = self.flows[kind] { self.queues(entry, side)[level].into() } else { 1.0 }
    }
}
