//! The rates of greatest likelihood, as expressions. The model moves a lot at a time, so each flow's rate of orders is
//! multiplied by their mean size.

use ndarray::Array2;
use retrograde_core_types::readable;

use super::history::History;
use crate::hawkes::{Record, fit};
use crate::{Flow, Kernel};

/// Sizes of a queue share a rate until it rests on this many orders and this share of the time. A size that is seen only
/// in bursts would otherwise get the rate of a burst, and keep it for as long as the model stays there.
const LEAST_ORDERS: f64 = 50.0;
const LEAST_TIME: f64 = 0.01;

/// A kernel that is fitted closer to instability than this is scaled down to it.
pub(super) const LARGEST_RADIUS: f64 = 0.98;

/// What was seen at some sizes of a queue.
#[derive(Clone, Copy, Default)]
struct Tally {
    orders: f64,
    exposure: f64,
    /// As a share of all.
    time: f64,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.orders += other.orders;
        self.exposure += other.exposure;
        self.time += other.time;
    }

    fn is_scant(&self) -> bool {
        self.orders < LEAST_ORDERS || self.time < LEAST_TIME
    }
}

fn queue(flow: Flow) -> String {
    match flow {
        Flow::Market(side) => format!("concat({}, 0)[spread - 1]", side.name()),
        Flow::Limit(side, level) | Flow::Cancel(side, level) => format!("{}[{level}]", side.name()),
    }
}

fn times_exposure(flow: Flow, rate: String) -> String {
    if let Flow::Cancel(..) = flow { format!("{}*{rate}", queue(flow)) } else { rate }
}

/// A step function of the queue. Steps widen with the queue, and where orders are few. An empty queue has its own.
fn steps(flow: Flow, by_size: &[Tally], size: f64) -> Option<String> {
    let mut steps: Vec<(usize, Tally)> = Vec::new();
    for (lots, tally) in by_size.iter().enumerate().filter(|(_, tally)| tally.exposure > 0.0) {
        match steps.last_mut() {
            Some((first, sum)) if *first > 0 && (sum.is_scant() || 4 * lots < 5 * *first) => sum.add(*tally),
            _ => steps.push((lots, *tally)),
        }
    }
    // Orders that came with no time at their size, as tied ones can, belong to the step around it.
    for (lots, tally) in by_size.iter().enumerate().filter(|(_, tally)| tally.exposure == 0.0) {
        let step = steps.partition_point(|step| step.0 <= lots).saturating_sub(1);
        steps.get_mut(step)?.1.add(*tally);
    }
    if let [.., (1.., before), (_, last)] = &mut steps[..]
        && last.is_scant()
    {
        before.add(*last);
        steps.pop();
    }
    let (sizes, rates): (Vec<_>, Vec<_>) =
        steps.iter().map(|(lots, own)| (lots.to_string(), readable(size * own.orders / own.exposure))).unzip();
    match &rates[..] {
        [] => None,
        [rate] => Some(rate.clone()),
        _ => Some(format!("lookup({}, [{}], [{}])", queue(flow), sizes.join(", "), rates.join(", "))),
    }
}

/// Rates that depend on the flow's own queue, and on whether that is behind the best price (Huang, Lehalle and
/// Rosenbaum, 2015). Each is its orders over its exposure.
pub(super) fn queue_reactive(history: &History) -> Vec<String> {
    let sizes = usize::from(history.longest_queue()) + 1;
    let mut tallies = vec![[(); 2].map(|()| vec![Tally::default(); sizes]); history.flows.len()];
    for (entry, (book, time)) in history.books().enumerate() {
        for (kind, (&flow, tallies)) in history.flows.iter().zip(&mut tallies).enumerate() {
            let level =
                if let Flow::Limit(_, level) | Flow::Cancel(_, level) = flow { level } else { book.spread() - 1 };
            let lots = book.queues(flow.side()).get(level).copied().unwrap_or(0);
            tallies[usize::from(level >= book.spread())][usize::from(lots)].add(Tally {
                orders: f64::from(history.kind(entry) == Some(kind)),
                exposure: time * history.exposure(entry, kind),
                time: time / history.horizon(),
            });
        }
    }
    let rate = |(kind, (&flow, tallies)): (usize, (&Flow, &[Vec<Tally>; 2]))| {
        let rate = match (tallies.each_ref().map(|by_size| steps(flow, by_size, history.size(kind))), flow) {
            ([Some(front), Some(behind)], Flow::Limit(_, level) | Flow::Cancel(_, level)) => {
                format!("if(spread > {level}, {front}, {behind})")
            }
            ([front, behind], _) => front.or(behind).unwrap_or("0".into()),
        };
        times_exposure(flow, rate)
    };
    history.flows.iter().zip(&tallies).enumerate().map(rate).collect()
}

/// The baselines, the kernel in lots, and its spectral radius as it was fitted.
pub(super) fn hawkes(history: &History) -> (Vec<String>, Kernel, f64) {
    let (process, _) = fit(history, None);
    let rate = |(kind, &flow)| times_exposure(flow, readable(history.size(kind) * process.baseline[kind]));
    let (radius, rounded) = (process.kernel.radius(), |number: f64| format!("{number:.3e}").parse().unwrap_or(number));
    let entry = |(row, column)| {
        process.kernel.children[[row, column]] * history.size(row) / history.size(column)
            * (LARGEST_RADIUS / radius).min(1.0)
    };
    let children = Array2::from_shape_fn(process.kernel.children.dim(), entry)
        .mapv(|own| if own < 1e-6 { 0.0 } else { rounded(own) });
    let kernel = Kernel { children, decays: process.kernel.decays.iter().map(|&decay| rounded(decay)).collect() };
    (history.flows.iter().enumerate().map(rate).collect(), kernel, radius)
}
