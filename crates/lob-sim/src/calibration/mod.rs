//! Fits a market to LOBSTER files.

mod fit;
mod history;
mod rates;
mod survey;
mod text;

use std::path::Path;
use std::str::FromStr;

use retrograde_core_types::{Fault, readable};
use retrograde_expr::parse;

pub use self::fit::{FlowFit, Shape};
use self::history::{History, Units};
use crate::hawkes::Record;
use crate::lobster::{LobsterError, Pair};
use crate::{MOST_LEVELS, Maker, Market, Side, View};

/// LOBSTER's prices are in this many parts of a dollar.
const PER_DOLLAR: f64 = 10_000.0;

/// The fitted model's horizon holds about this many orders.
const ORDERS_IN_HORIZON: f64 = 200.0;

/// The fitted model's penalty on inventory, in ticks.
const PENALTY: f64 = 0.05;

/// The family of rates to fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlowKind {
    /// Each is a step function of its own queue.
    #[default]
    QueueReactive,
    /// Each is constant, or for cancels linear in its queue, plus what past orders add.
    Hawkes,
}

impl FromStr for FlowKind {
    type Err = LobsterError;

    fn from_str(name: &str) -> Result<Self, LobsterError> {
        match name {
            "queue-reactive" => Ok(Self::QueueReactive),
            "hawkes" => Ok(Self::Hawkes),
            _ => Err(LobsterError(format!("the flows are `queue-reactive` or `hawkes`, not `{name}`"))),
        }
    }
}

/// What to fit. Whatever is left out is read from the files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CalibrationSettings {
    /// The family of rates.
    pub flows: FlowKind,
    /// The levels on each side; by default 2, if the files have as many.
    pub levels: Option<usize>,
    /// The width of a level in dollars; by default the files' tick, or their median spread if that is over two ticks.
    pub tick: Option<f64>,
    /// The shares in a lot; by default the mean size of an order.
    pub lot: Option<f64>,
    /// Fixes the simulation that the files are compared with.
    pub seed: u64,
}

/// A fitted model, and how well it fits.
#[derive(Clone, Debug)]
pub struct Calibration {
    /// The book and its flows, with time in seconds.
    pub market: Market,
    /// Terms for a maker to start from, with money in dollars.
    pub maker: Maker,
    /// Both as a model file.
    pub model: String,
    /// The rows of each of LOBSTER's types of event, from 1 to 7.
    pub events: [u64; 7],
    /// The time that the fit rests on, without halts.
    pub seconds: f64,
    /// The width of a level, in dollars.
    pub tick: f64,
    /// The shares in a lot.
    pub lot: f64,
    /// The fit of each flow's rate.
    pub flows: Vec<FlowFit>,
    /// The spread and the queues, observed and simulated.
    pub shapes: Vec<Shape>,
    /// What a user of the model should know.
    pub notes: Vec<String>,
}

impl From<Fault> for LobsterError {
    fn from(fault: Fault) -> Self {
        Self(format!("the files give no sound model: {fault}"))
    }
}

/// Fits rates by maximum likelihood. The files are streamed, and about 20 bytes are kept of each row.
pub fn calibrate(messages: &Path, book: &Path, settings: &CalibrationSettings) -> Result<Calibration, LobsterError> {
    let is_size = |size: &Option<f64>| size.is_none_or(|size| (1e-4..=1e9).contains(&size));
    if !is_size(&settings.tick) || !is_size(&settings.lot) {
        return Err(LobsterError("the tick and the lot must be from 0.0001 to 1e9".into()));
    }
    let (files, mut notes) = (Pair::open(messages, book, usize::MAX)?, Vec::new());
    let (most, levels) = (files.levels().min(MOST_LEVELS), settings.levels.unwrap_or(files.levels().min(2)));
    if !(1..=most).contains(&levels) {
        return Err(LobsterError(format!("these files can give from 1 to {most} levels, not {levels}")));
    }
    let survey = survey::survey(Pair::open(messages, book, 2)?)?;
    let is_wide = settings.tick.is_none() && survey.spread > 2 * survey.tick;
    if is_wide {
        let ticks = survey.spread / survey.tick;
        notes.push(format!("the median spread is {ticks} ticks, so a level is that wide; queues matter little in such a book, and the model overstates what a quote earns"));
    }
    let tick = settings.tick.map_or(if is_wide { survey.spread } else { survey.tick } as f64, |tick| tick * PER_DOLLAR);
    let units = Units { levels, tick, lot: settings.lot.unwrap_or(survey.shares.round().max(1.0)) };
    let history = History::read(files, units)?;
    let lots: f64 = history.orders.iter().map(|own| own.1).sum();
    if lots == 0.0 {
        return Err(LobsterError("the files have no order, cancel or trade near the best prices".into()));
    }
    let (texts, kernel) = match settings.flows {
        FlowKind::QueueReactive => (rates::queue_reactive(&history), None),
        FlowKind::Hawkes => {
            let (texts, kernel, radius) = rates::hawkes(&history);
            if radius > rates::LARGEST_RADIUS {
                notes.push(format!(
                    "the fitted kernel's spectral radius is {}, so it was scaled to {}",
                    readable(radius),
                    rates::LARGEST_RADIUS
                ));
            }
            (texts, Some(kernel))
        }
    };
    let rate =
        |text: &String| parse(text, &mut View::new(levels).variables()).map_err(|error| Fault::new(error.message));
    let market = Market {
        initial: usual_book(&history),
        beyond: history.beyond,
        capacity: 2 * history.longest_queue().max(history.beyond),
        rates: texts.iter().map(rate).collect::<Result<_, _>>()?,
        kernel,
    };
    let (seconds, tick, two_digits) =
        (history.horizon(), tick / PER_DOLLAR, |number: f64| format!("{number:.1e}").parse().unwrap_or(number));
    let tick_value = tick * units.lot;
    let maker = Maker {
        tick_value,
        penalty: two_digits(PENALTY * tick_value),
        ..Maker::new(two_digits(ORDERS_IN_HORIZON * seconds / lots))
    };
    let (flows, shapes) =
        rayon::join(|| fit::rescaled_times(&history, &market), || fit::shapes(&history, &market, settings.seed));
    let (model, events, lot) = (String::new(), survey.events, units.lot);
    let fitted =
        Calibration { market, maker, model, events, seconds, tick, lot, flows: flows?, shapes: shapes?, notes };
    Ok(Calibration { model: text::model(&fitted, &texts), ..fitted })
}

/// The commonest spread, with each queue's median at that spread.
fn usual_book(history: &History) -> [Vec<u16>; 2] {
    let (levels, spreads) = (history.levels(), fit::shares(history.levels(), history.books()).swap_remove(0));
    let spread = (0..spreads.len()).max_by(|&a, &b| spreads[a].total_cmp(&spreads[b])).unwrap_or(1);
    let shares = fit::shares(levels, history.books().filter(|(book, _)| book.spread() == spread));
    let median = |shares: &Vec<f64>| {
        shares
            .iter()
            .scan(0.0, |sum, share| Some(std::mem::replace(sum, *sum + share) + share))
            .take_while(|&sum| sum < 0.5)
            .count() as u16
    };
    Side::BOTH.map(|side| shares[1 + side as usize * levels..][..levels].iter().map(median).collect())
}
