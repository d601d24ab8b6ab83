//! One path of a market without the maker, order by order.

use rand::RngExt;
use rand_distr::Exp1;
use retrograde_core_types::{Fault, Purpose, Stream, stream};

use crate::hawkes::{Excitation, pick};
use crate::market::Dynamics;
use crate::{Book, Flow, Kernel, Market};

/// An order, and the book that it leaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// When it came.
    pub time: f64,
    /// What it was.
    pub flow: Flow,
    /// The book after it.
    pub book: Book,
    /// The rise of the mid price since the start, in half ticks.
    pub rise: i64,
}

/// The orders of one path, for as long as any can come. A rate that is at fault ends it.
#[derive(Clone, Debug)]
pub struct Path {
    dynamics: Dynamics,
    excitation: Excitation,
    stream: Stream,
    time: f64,
    rise: i64,
    book: Option<Book>,
}

impl Market {
    /// Starts a path.
    pub fn path(&self, seed: u64) -> Result<Path, Fault> {
        let dynamics = Dynamics::new(self)?;
        let excitation = Excitation::new(&self.kernel.clone().unwrap_or_else(|| Kernel::none(dynamics.flows.len())));
        let (stream, book) = (stream(seed, Purpose::Evaluation, 0), Some(dynamics.start));
        Ok(Path { dynamics, excitation, stream, time: 0.0, rise: 0, book })
    }
}

impl Path {
    /// The book before the first order.
    pub fn start(&self) -> Book {
        self.dynamics.start
    }
}

impl Iterator for Path {
    type Item = Result<Event, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut book = self.book.take()?;
        let bases = match self.dynamics.rates(&[book]) {
            Ok(bases) => bases,
            Err(fault) => return Some(Err(fault)),
        };
        let (dynamics, before) = (&self.dynamics, book);
        let rate = |((&flow, base), extra): ((&Flow, &f64), &f64)| {
            if dynamics.is_open(flow, &before) { base + extra } else { 0.0 }
        };
        let bases = || dynamics.flows.iter().zip(bases.as_slice());
        loop {
            let total: f64 = bases().zip(self.excitation.rates()).map(rate).sum();
            let wait = self.stream.sample::<f64, _>(Exp1) / total;
            self.time = Some(self.time + wait).filter(|time| time.is_finite())?;
            self.excitation.fade(wait);
            if let Some(index) =
                pick(bases().zip(self.excitation.rates()).map(rate), total * self.stream.random::<f64>())
            {
                let flow = dynamics.flows[index];
                self.excitation.kick(index);
                self.rise += i64::from(book.apply(flow, 0).rise);
                self.book = Some(book);
                return Some(Ok(Event { time: self.time, flow, book, rise: self.rise }));
            }
        }
    }
}
