//! A book with the rates of its flows.

use retrograde_core_types::{Block, Fault, Place, readable};
use retrograde_expr::{Expr, Shape, Tape};

use crate::{Book, Flow, Kernel, MOST_LEVELS, MOST_LOTS, Side};

/// The most events that a path may be expected to have.
pub const MOST_EVENTS: f64 = 1e6;

/// The variables that rates may use.
#[derive(Clone, Debug)]
pub struct View {
    /// `ask` and `bid`: the lots of everyone but the maker, by level.
    pub queues: [Expr; 2],
    /// `own_ask` and `own_bid`: the maker's lots, by level.
    pub own: [Expr; 2],
    /// `spread`, in ticks.
    pub spread: Expr,
}

impl View {
    /// The names of [`View::variables`].
    pub const NAMES: [&str; 5] = ["ask", "bid", "own_ask", "own_bid", "spread"];

    /// The variables of a book with this many levels.
    pub fn new(levels: usize) -> Self {
        let vector = |index: usize| Expr::variable(Self::NAMES[index], Shape::Vector(levels));
        Self {
            queues: [0, 1].map(vector),
            own: [2, 3].map(vector),
            spread: Expr::variable(Self::NAMES[4], Shape::Scalar),
        }
    }

    /// All of them.
    pub fn variables(&self) -> Vec<Expr> {
        self.queues.iter().chain(&self.own).chain([&self.spread]).cloned().collect()
    }
}

/// A book, and the orders that arrive at it.
#[derive(Clone, Debug)]
pub struct Market {
    /// The lots at the start, by side and level.
    pub initial: [Vec<u16>; 2],
    /// The lots at each price beyond the frame.
    pub beyond: u16,
    /// The most lots in a queue. Limit orders stop while it is full, as cancels do while it is empty.
    pub capacity: u16,
    /// For each of [`Flow::all`], its orders per unit of time, in the variables of a [`View`].
    pub rates: Vec<Expr>,
    /// What past orders add to those rates.
    pub kernel: Option<Kernel>,
}

impl Market {
    /// Market orders by side and limit orders by level at constant rates, and cancels by level at a rate for each lot.
    /// Every queue starts with `beyond` lots.
    pub fn linear(beyond: u16, market: [f64; 2], limit: &[f64], cancel: &[f64]) -> Self {
        let levels = limit.len().min(cancel.len());
        let queues = View::new(levels).queues;
        let rate = |flow| match flow {
            Flow::Market(side) => Expr::scalar(market[side as usize]),
            Flow::Limit(_, level) => Expr::scalar(limit[level]),
            Flow::Cancel(side, level) => cancel[level] * queues[side as usize].at(level as f64),
        };
        let (initial, rates) =
            (Side::BOTH.map(|_| vec![beyond; levels]), Flow::all(levels).into_iter().map(rate).collect());
        Self { initial, beyond, capacity: MOST_LOTS, rates, kernel: None }
    }

    /// The levels on each side.
    pub fn levels(&self) -> usize {
        self.initial[0].len()
    }
}

/// A market that has been checked and compiled.
#[derive(Clone, Debug)]
pub(crate) struct Dynamics {
    pub start: Book,
    pub flows: Vec<Flow>,
    pub capacity: u16,
    tape: Tape<f64>,
}

fn at(keys: &[&str], message: String) -> Fault {
    Fault::at(&Place::new(keys), message)
}

impl Dynamics {
    pub fn new(market: &Market) -> Result<Self, Fault> {
        let (levels, Market { beyond, capacity, .. }) = (market.levels(), market);
        let (flows, initial) = (Flow::all(levels), [&market.initial[0][..], &market.initial[1]]);
        if !(1..=MOST_LEVELS).contains(&levels) {
            return Err(at(&["book", "levels"], format!("a side has from 1 to {MOST_LEVELS} levels, not {levels}")));
        } else if !(1..=*capacity).contains(beyond) || *capacity > MOST_LOTS {
            let message = format!("`beyond` must be from 1 to `capacity`, and that at most {MOST_LOTS}");
            return Err(at(&["book", "beyond"], format!("{message}; they are {beyond} and {capacity}")));
        } else if let Some(side) =
            Side::BOTH.iter().find(|&&side| initial[side as usize].iter().any(|lots| lots > capacity))
        {
            return Err(at(&[side.name(), "initial"], format!("a queue starts above the capacity of {capacity}")));
        } else if market.rates.len() != flows.len() || market.rates.iter().any(|rate| rate.shape() != Shape::Scalar) {
            return Err(Fault::new(format!("a book of {levels} levels needs {} scalar rates", flows.len())));
        }
        let start = Book::new(initial, *beyond).ok_or_else(|| {
            at(&["bid", "initial"], "the two sides start with different spreads".into())
                .help("levels count from the other side's best price, so both sides start with equally many empty ones")
        })?;
        market.kernel.as_ref().map_or(Ok(()), |kernel| kernel.check(flows.len()))?;
        let tape = Tape::compile(&[], &View::new(levels).variables(), &market.rates);
        let tape = tape.map_err(|error| Fault::new(format!("a rate cannot be worked out: {error}")))?;
        let dynamics = Self { start, flows, capacity: *capacity, tape };
        dynamics.rates(&[start]).map(|_| dynamics)
    }

    /// Refuses a horizon that is not a positive time, or that has too many events at the rates of the start.
    pub fn check_horizon(&self, horizon: f64) -> Result<(), Fault> {
        let events = horizon * self.rates(&[self.start])?.as_slice().iter().sum::<f64>();
        if !(horizon > 0.0 && horizon.is_finite()) {
            Err(at(&["horizon"], format!("`horizon` must be finite and above 0, not {}", readable(horizon))))
        } else if events > MOST_EVENTS {
            Err(at(
                &["horizon"],
                format!("a path would have about {events:.1e} events, and the limit is {MOST_EVENTS:e}"),
            ))
        } else {
            Ok(())
        }
    }

    /// Whether a flow has room to happen.
    #[inline]
    pub fn is_open(&self, flow: Flow, book: &Book) -> bool {
        match flow {
            Flow::Market(_) => true,
            Flow::Limit(side, level) => book.lots(side, level) < self.capacity,
            Flow::Cancel(side, level) => book.lots(side, level) > 0,
        }
    }

    /// A row for each flow: its rate at each book, without what past orders add.
    pub fn rates(&self, books: &[Book]) -> Result<Block, Fault> {
        let (levels, lanes) = (self.start.queues(Side::Ask).len(), books.len());
        let (mut view, mut rates) = (Block::scratch(4 * levels + 1, lanes), Block::scratch(self.flows.len(), lanes));
        let mut fill = |row, entry: &dyn Fn(&Book) -> f64| {
            view.row_mut(row).iter_mut().zip(books).for_each(|(out, book)| *out = entry(book))
        };
        for (row, (side, level)) in
            Side::BOTH.into_iter().flat_map(|side| (0..levels).map(move |level| (side, level))).enumerate()
        {
            fill(row, &|book| book.lots(side, level).into());
            fill(2 * levels + row, &|book| book.ahead(side, level).is_some().into());
        }
        fill(4 * levels, &|book| book.spread() as f64);
        self.tape.run(lanes, &[], &[view.as_slice()], &mut [rates.as_mut_slice()]);
        for (row, &flow) in self.flows.iter().enumerate() {
            for (rate, book) in rates.row_mut(row).iter_mut().zip(books) {
                *rate = if self.is_open(flow, book) { *rate } else { 0.0 };
                if !(0.0..f64::INFINITY).contains(rate) {
                    return Err(bad_rate(flow, *rate, book));
                }
            }
        }
        Ok(rates)
    }
}

fn bad_rate(flow: Flow, rate: f64, book: &Book) -> Fault {
    let (name, [ask, bid]) = (flow.to_string(), Side::BOTH.map(|side| book.queues(side)));
    let rate = if rate.is_nan() { "not a number".into() } else { readable(rate) };
    Fault::at(
        &Place(name.replace('[', ".").replace(']', "")),
        format!("the rate `{name}` is {rate} where ask = {ask:?} and bid = {bid:?}"),
    )
    .help("a rate must be finite and not below 0 at every book that can arise")
}
