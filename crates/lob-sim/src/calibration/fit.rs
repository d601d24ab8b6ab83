//! How well a market fits a history.

use rayon::prelude::*;
use retrograde_core_types::Fault;

use super::history::History;
use crate::hawkes::{Excitation, Record};
use crate::market::Dynamics;
use crate::{Book, Flow, Kernel, Market, Side};

/// The orders that are simulated to see the model's own book.
const SIMULATED: usize = 300_000;

/// How well the rate of one flow fits. If it is right, its integrals between the flow's orders are independent and
/// exponential with mean 1.
#[derive(Clone, Debug, PartialEq)]
pub struct FlowFit {
    /// The flow.
    pub flow: Flow,
    /// Its orders in the files.
    pub orders: u64,
    /// Their mean size, in lots.
    pub lots: f64,
    /// The Kolmogorov-Smirnov distance of those integrals from the exponential law; `None` without orders.
    pub distance: Option<f64>,
    /// The integrals at the levels 0.05, 0.1, ..., 0.95, for a plot against the exponential's quantiles.
    pub quantiles: Vec<f64>,
}

impl FlowFit {
    /// The distance that a right model stays below 19 times in 20.
    pub fn threshold(&self) -> f64 {
        1.358 / (self.orders.max(1) as f64).sqrt()
    }
}

/// The share of the time that the spread or a queue spends at 0, 1, 2 and so on.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// `spread`, or a queue such as `ask[0]`.
    pub name: String,
    /// In the files.
    pub observed: Vec<f64>,
    /// In the model.
    pub simulated: Vec<f64>,
}

impl Shape {
    /// The observed mean and the simulated one.
    pub fn means(&self) -> [f64; 2] {
        [&self.observed, &self.simulated]
            .map(|shares| (0..).zip(shares).map(|(size, share)| f64::from(size) * share).sum())
    }

    /// The largest gap between the two distribution functions.
    pub fn distance(&self) -> f64 {
        let share = |shares: &[f64], size: usize| shares.get(size).copied().unwrap_or(0.0);
        let gaps = (0..self.observed.len().max(self.simulated.len())).scan(0.0, |gap, size| {
            *gap += share(&self.observed, size) - share(&self.simulated, size);
            Some(gap.abs())
        });
        gaps.fold(0.0, f64::max)
    }
}

pub(super) fn rescaled_times(history: &History, market: &Market) -> Result<Vec<FlowFit>, Fault> {
    let (dynamics, kinds) = (Dynamics::new(market)?, history.kinds());
    let mut kernel = market.kernel.clone().unwrap_or_else(|| Kernel::none(kinds));
    kernel.children.indexed_iter_mut().for_each(|((_, column), own)| *own *= history.size(column));
    let (mut excitation, mut earlier) = (Excitation::new(&kernel), vec![0.0; kinds]);
    let (mut integrals, mut gaps, mut entries) =
        (vec![0.0; kinds], vec![Vec::new(); kinds], history.books().peekable());
    let mut entry = 0;
    while entries.peek().is_some() {
        let (books, times): (Vec<_>, Vec<_>) = entries.by_ref().take(512).unzip();
        let rates = dynamics.rates(&books)?;
        for (lane, (book, &time)) in books.iter().zip(&times).enumerate() {
            earlier.copy_from_slice(excitation.rates());
            excitation.fade(time);
            for (kind, integral) in
                integrals.iter_mut().enumerate().filter(|&(kind, _)| dynamics.is_open(history.flows[kind], book))
            {
                *integral +=
                    rates.row(kind)[lane] * time + (earlier[kind] - excitation.rates()[kind]) / kernel.decays[kind];
            }
            if let Some(kind) = history.kind(entry) {
                gaps[kind].push(std::mem::take(&mut integrals[kind]) / history.size(kind));
                excitation.kick(kind);
            }
            entry += 1;
        }
    }
    let judge = |(kind, mut gaps): (usize, Vec<f64>)| {
        gaps.sort_unstable_by(f64::total_cmp);
        let count = gaps.len() as f64;
        let distances = gaps
            .iter()
            .enumerate()
            .map(|(rank, gap)| (1.0 - (-gap).exp() - (rank as f64 + 0.5) / count).abs() + 0.5 / count);
        let quantiles = (1..20).filter_map(|level| gaps.get(level * gaps.len() / 20).copied()).collect();
        FlowFit {
            flow: history.flows[kind],
            orders: gaps.len() as u64,
            lots: history.size(kind),
            distance: distances.reduce(f64::max),
            quantiles,
        }
    };
    Ok(gaps.into_par_iter().enumerate().map(judge).collect())
}

/// For the spread and then each queue, the share of the time at each size.
pub(super) fn shares(levels: usize, books: impl Iterator<Item = (Book, f64)>) -> Vec<Vec<f64>> {
    let (mut all, mut total) = (vec![Vec::new(); 1 + 2 * levels], 0.0);
    for (book, time) in books {
        let queues = Side::BOTH.into_iter().flat_map(|side| book.queues(side)).map(|&lots| usize::from(lots));
        for (times, size) in all.iter_mut().zip([book.spread()].into_iter().chain(queues)) {
            times.resize(times.len().max(size + 1), 0.0);
            times[size] += time;
        }
        total += time;
    }
    all.iter_mut().flatten().for_each(|time| *time /= f64::max(total, f64::MIN_POSITIVE));
    all
}

pub(super) fn shapes(history: &History, market: &Market, seed: u64) -> Result<Vec<Shape>, Fault> {
    let (path, levels, mut fault) = (market.path(seed)?, market.levels(), None);
    let mut last = (path.start(), 0.0);
    let books = path.take(SIMULATED).map_while(|event| event.map_err(|own| fault = Some(own)).ok()).map(|event| {
        let (book, time) = std::mem::replace(&mut last, (event.book, event.time));
        (book, event.time - time)
    });
    let simulated = shares(levels, books);
    let queues =
        Side::BOTH.into_iter().flat_map(|side| (0..levels).map(move |level| format!("{}[{level}]", side.name())));
    let shapes = ["spread".into()].into_iter().chain(queues).zip(shares(levels, history.books())).zip(simulated);
    fault.map_or_else(
        || Ok(shapes.map(|((name, observed), simulated)| Shape { name, observed, simulated }).collect()),
        Err,
    )
}
