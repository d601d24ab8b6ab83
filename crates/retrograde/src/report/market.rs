//! What is particular to a market maker, who decides at each order and not in steps.

use std::time::Duration;

use ndarray::{Array3, ArrayView3, ArrayViewMut2, s};
use retrograde_core_types::{Observer, Watch};
use retrograde_report::{Chart, Ink, Layer, Mark, Panel};

use super::Sample;
use crate::{Error, Solved};

/// The states that plots may run along. Moving one of the others alone would leave a book that cannot be.
pub(super) const TRACKS: [&str; 3] = ["inventory", "ask_1", "bid_1"];

const TIMES: usize = 51;

/// Paths by order become paths by time, with the state that holds at each time and what is paid until the next.
pub(super) fn on_the_clock(paths: ArrayView3<f64>, horizon: f64) -> (Vec<f64>, Array3<f64>) {
    let times: Vec<_> = (0..TIMES).map(|index| horizon * index as f64 / (TIMES - 1) as f64).collect();
    let (count, _, columns) = paths.dim();
    let (mut timed, payoff) = (Array3::zeros((count, TIMES, columns)), columns - 2);
    for (path, mut timed) in paths.outer_iter().zip(timed.outer_iter_mut()) {
        let clock: Vec<_> =
            path.column(Sample::FIRST_STATE).iter().copied().take_while(|time| !time.is_nan()).collect();
        let mut paid_from = 0;
        for (&time, mut row) in times.iter().zip(timed.outer_iter_mut()) {
            let order = clock.partition_point(|&own| own <= time).max(1) - 1;
            // What a step pays comes with the next order, or at the horizon.
            let paid_to = if time < times[TIMES - 1] { order } else { clock.len() };
            row.assign(&path.row(order));
            row[payoff] = path.slice(s![paid_from..paid_to, payoff]).sum();
            paid_from = paid_to;
        }
    }
    (times, timed)
}

/// Puts the maker at `time`, first in both best queues. An order further back can be withdrawn in time, so only here
/// does she have to choose.
pub(super) fn stand_first(names: &[String], time: f64, mut states: ArrayViewMut2<f64>) {
    states.column_mut(0).fill(time);
    for (column, _) in names.iter().enumerate().filter(|(_, name)| name.ends_with("_ahead_1")) {
        states.column_mut(column).fill(0.0);
    }
}

pub(super) fn against_naive(
    solved: &Solved,
    paths: usize,
    seed: u64,
    observer: &dyn Observer,
) -> Result<Vec<Panel>, Error> {
    let (problem, watch) = (solved.file().compile_market()?, Watch::new(observer, Duration::MAX));
    let profits = problem
        .profits(solved.policy()?.as_ref(), paths, seed, &watch)
        .map_err(|error| Error::of_solve(error, solved.file()))?;
    let mean = |name, ink, sample: &[f64]| Layer::new(name, ink, Mark::Post(sample.iter().sum::<f64>() / paths as f64));

    let mut both = Layer::histograms(&[("policy", &profits.policy), ("naive", &profits.naive)]);
    both.extend([mean("", Ink::Main, &profits.policy), mean("", Ink::Contrast, &profits.naive)]);
    let caption = format!(
        "On {paths} paths, after penalties, with the means dashed. The naive strategy always quotes both best prices."
    );
    let first = Panel::new("P&L against the naive strategy", caption, Chart::new("P&L", "share of paths, %", both));

    let gains: Vec<_> = profits.policy.iter().zip(&profits.naive).map(|(policy, naive)| policy - naive).collect();
    let mut layers = Layer::histograms(&[("", &gains)]);
    layers.push(mean("mean", Ink::Guide, &gains));
    let wins = 100.0 * gains.iter().filter(|&&gain| gain > 0.0).count() as f64 / paths as f64;
    let caption = format!("With the same random draws for both. The policy does better on {wins:.0}% of paths.");
    Ok(vec![
        first,
        Panel::new("The gain on each path", caption, Chart::new("policy less naive", "share of paths, %", layers)),
    ])
}
