//! The market maker's problem.
//!
//! Wealth is counted at the mid price as it accrues, so neither cash nor the price level is a state. Joining the back
//! of a queue and leaving it are free, so having no order there is the same state as having one at the back. What is
//! left is the inventory, the spread, the queues, and how many lots are ahead of her in those that she may quote.

use retrograde_core_types::jump::{self, JumpSpec, Jumps, Outcome, Prospects, Switches, Tally, switches_of};
use retrograde_core_types::{Block, ControlSpec, Fault, Horizon, Objective, Place, Problem};
use retrograde_core_types::{Spec, StateKind, StateSpec, Transition};

use crate::market::Dynamics;
use crate::{Book, Flow, Market, Side};

/// The most prices on a side at which the maker may quote.
pub const MOST_DEPTH: usize = 3;

/// The largest limit on her inventory, in lots.
pub const MOST_INVENTORY: i32 = 100;

const INVENTORY: usize = 1;
const SPREAD: usize = 2;

/// What the maker may do, and what she is paid.
#[derive(Clone, Debug, PartialEq)]
pub struct Maker {
    /// When she sells or buys back what she holds, through the book.
    pub horizon: f64,
    /// The prices on each side at which she may have a lot: the best, and those behind it.
    pub depth: usize,
    /// Her lots at the start.
    pub inventory: i32,
    /// She has no order on a side where a trade would take her beyond this many lots, long or short.
    pub inventory_limit: i32,
    /// What she pays at the horizon, times the square of her inventory.
    pub penalty: f64,
    /// The same for each unit of time.
    pub running_penalty: f64,
    /// The money in one tick on one lot.
    pub tick_value: f64,
}

impl Maker {
    /// Quotes at the best prices and up to five lots, with no penalty and money counted in ticks.
    pub fn new(horizon: f64) -> Self {
        Self {
            horizon,
            depth: 1,
            inventory: 0,
            inventory_limit: 5,
            penalty: 0.0,
            running_penalty: 0.0,
            tick_value: 1.0,
        }
    }

    fn check(&self, levels: usize) -> Result<(), Fault> {
        let (Self { depth, inventory, inventory_limit, .. }, deepest) = (self, levels.min(MOST_DEPTH));
        let require = |holds: bool, place: &str, message: String| {
            if holds { Ok(()) } else { Err(Fault::at(&Place(place.into()), message)) }
        };
        require(
            (1..=deepest).contains(depth),
            "maker.depth",
            format!("`depth` must be from 1 to {deepest} in this book, not {depth}"),
        )?;
        let message = format!("`inventory_limit` must be from 1 to {MOST_INVENTORY}, not {inventory_limit}");
        require((1..=MOST_INVENTORY).contains(inventory_limit), "maker.inventory_limit", message)?;
        let message = format!("the inventory starts at {inventory}, beyond its limit of {inventory_limit}");
        require(inventory.saturating_abs() <= *inventory_limit, "maker.inventory", message)?;
        for (key, penalty) in [("penalty", self.penalty), ("running_penalty", self.running_penalty)] {
            require(
                (0.0..1e15).contains(&penalty),
                &format!("maker.{key}"),
                format!("`{key}` must be from 0 to 1e15"),
            )?;
        }
        require(
            (1e-15..1e15).contains(&self.tick_value),
            "book.tick",
            "a tick on a lot must be worth from 1e-15 to 1e15".into(),
        )
    }
}

/// To maximise the maker's gain in wealth by the horizon, less her penalties. She decides after each order.
///
/// The state is `time`, `inventory` and `spread`; then for the n-th price of each side, from the best, the others'
/// lots `ask_n` and `bid_n` (0 beyond the frame) and those ahead of her, `ask_ahead_n` and `bid_ahead_n` (all of them
/// if she has no order there); then `excitation_m`, what past orders add to the rate of flow m. The controls `sell_n`
/// and `buy_n` are 1 to keep or place an order at that price, and 0 to cancel it or stay out.
#[derive(Clone, Debug)]
pub struct MarketMaking {
    market: Market,
    maker: Maker,
    dynamics: Dynamics,
    spec: Spec,
    jump_spec: JumpSpec,
    /// For each outcome, its flow and whether it is a cancel ahead of her.
    outcomes: Vec<(Flow, bool)>,
}

/// The book once her orders are set.
struct Position {
    book: Book,
    inventory: i32,
    /// What withdrawing from a price that she held alone did to the mid price, in half ticks.
    rise: i32,
}

fn switch(side: Side, price: usize) -> Switches {
    1 << (2 * price + side as usize)
}

impl MarketMaking {
    /// Checks both, and makes the problem.
    pub fn new(market: &Market, maker: &Maker) -> Result<Self, Fault> {
        let (dynamics, levels, limit) = (Dynamics::new(market)?, market.levels(), maker.inventory_limit);
        dynamics.check_horizon(maker.horizon)?;
        maker.check(levels)?;
        let mut names = vec!["inventory".to_string(), "spread".into()];
        let mut controls = Vec::new();
        for price in 1..=levels {
            names.extend(["ask", "bid"].map(|side| format!("{side}_{price}")));
            if price <= maker.depth {
                names.extend(["ask", "bid"].map(|side| format!("{side}_ahead_{price}")));
                controls
                    .extend(["sell", "buy"].map(|way| ControlSpec::among(&format!("{way}_{price}"), vec![0.0, 1.0])));
            }
        }
        let mut tallies = vec![Tally::Case(-limit, limit), Tally::Case(1, levels as i32 + 1)];
        tallies.resize(names.len(), Tally::Count(market.capacity.into()));
        let excited = market.kernel.iter().flat_map(|kernel| kernel.excited().map(move |row| (kernel, row)));
        let excited: Vec<_> = excited.collect();
        let mut states = vec![StateSpec::new("time", 0.0)];
        states.extend(names.iter().map(|name| StateSpec { kind: StateKind::Integer, ..StateSpec::new(name, 0.0) }));
        states.extend(excited.iter().map(|(_, row)| StateSpec::new(&format!("excitation_{row}"), 0.0)));

        let split = |&flow: &Flow| {
            [(flow, true), (flow, false)].into_iter().skip(usize::from(!matches!(flow, Flow::Cancel(..))))
        };
        let outcomes: Vec<_> = dynamics.flows.iter().flat_map(split).collect();
        let outcome = |(flow, _): &(Flow, bool)| Outcome {
            excited_by: excited.iter().position(|&(_, row)| row == flow.index(levels)),
            kicks: excited.iter().map(|&(kernel, row)| kernel.kick(row, flow.index(levels))).collect(),
        };
        let sizes = f64::from(market.capacity) + 1.0;
        let queues =
            |prices: usize| sizes.powi(prices as i32) * (0.5 * (sizes + 1.0)).powi(prices.min(maker.depth) as i32);
        let jump_spec = JumpSpec {
            duration: maker.horizon,
            tallies,
            decays: excited.iter().map(|&(kernel, row)| kernel.decays[row]).collect(),
            outcomes: outcomes.iter().map(outcome).collect(),
            switches: controls.len(),
            naive: switch(Side::Ask, 0) | switch(Side::Bid, 0),
            configurations: f64::from(2 * limit + 1) * (0..=levels).map(|prices| queues(prices).powi(2)).sum::<f64>(),
        };
        let spec = Spec {
            states,
            controls,
            sources: JumpSpec::sources(),
            ..Spec::new(Objective::Maximize, Horizon::Absorption)
        };
        let mut problem = Self { market: market.clone(), maker: maker.clone(), dynamics, spec, jump_spec, outcomes };
        let mut initial = problem.spec.initial(1);
        problem.write(&problem.dynamics.start, maker.inventory, &mut initial, 0);
        problem.spec.states.iter_mut().zip(initial.lane(0)).for_each(|(state, value)| state.initial = value);
        Ok(problem)
    }

    /// The book and its flows.
    pub fn market(&self) -> &Market {
        &self.market
    }

    /// The maker's terms.
    pub fn maker(&self) -> &Maker {
        &self.maker
    }

    /// The row of a queue, by its price from the best. The lots ahead of her are two rows on.
    #[inline]
    fn row(&self, side: Side, price: usize) -> usize {
        SPREAD + 1 + 2 * (price + price.min(self.maker.depth)) + side as usize
    }

    fn spread(&self, states: &Block, lane: usize) -> usize {
        (states.row(SPREAD)[lane] as usize).clamp(1, self.market.levels() + 1)
    }

    fn allowed_in(&self, states: &Block, lane: usize) -> Switches {
        let in_frame = (self.market.levels() + 1 - self.spread(states, lane)).min(self.maker.depth);
        let (inventory, limit) = (states.row(INVENTORY)[lane], f64::from(self.maker.inventory_limit));
        let sides = if inventory > -limit { 0b0101_0101 } else { 0 } | if inventory < limit { 0b1010_1010 } else { 0 };
        sides & ((1 << (2 * in_frame)) - 1)
    }

    fn position(&self, states: &Block, lane: usize, switches: Switches) -> Position {
        let (spread, switches) = (self.spread(states, lane), switches & self.allowed_in(states, lane));
        let mut book = Book::empty(self.market.levels(), self.market.beyond, spread);
        for (price, level) in (spread - 1..self.market.levels()).enumerate() {
            for side in Side::BOTH {
                let others = (states.row(self.row(side, price))[lane] as u16).min(self.market.capacity);
                let is_in = price == 0 || price < self.maker.depth && switches & switch(side, price) != 0;
                book.set(
                    side,
                    level,
                    others,
                    is_in.then(|| others.min(states.row(self.row(side, price) + 2)[lane] as u16)),
                );
            }
        }
        let mut rise = 0;
        for side in Side::BOTH {
            if switches & switch(side, 0) == 0 && book.spread() <= self.market.levels() {
                rise += book.withdraw(side, book.spread() - 1);
            }
        }
        let limit = self.maker.inventory_limit;
        Position { book, inventory: (states.row(INVENTORY)[lane] as i32).clamp(-limit, limit), rise }
    }

    fn write(&self, book: &Book, inventory: i32, states: &mut Block, lane: usize) {
        states.row_mut(INVENTORY)[lane] = inventory.into();
        states.row_mut(SPREAD)[lane] = book.spread() as f64;
        for price in 0..self.market.levels() {
            for side in Side::BOTH {
                let (level, row) = (book.spread() - 1 + price, self.row(side, price));
                let others = book.queues(side).get(level).copied().unwrap_or(0);
                states.row_mut(row)[lane] = others.into();
                if price < self.maker.depth {
                    states.row_mut(row + 2)[lane] = book.ahead(side, level).unwrap_or(others).into();
                }
            }
        }
    }

    fn closing(&self, Position { book, inventory, rise }: &Position) -> f64 {
        let cost = book.cost(if *inventory < 0 { Side::Ask } else { Side::Bid }, inventory.unsigned_abs());
        self.maker.tick_value * (0.5 * f64::from(inventory * rise) - cost)
            - self.maker.penalty * f64::from(inventory.pow(2))
    }
}

impl Jumps for MarketMaking {
    fn jump_spec(&self) -> &JumpSpec {
        &self.jump_spec
    }

    fn allowed(&self, states: &Block) -> Vec<Switches> {
        (0..states.lanes()).map(|lane| self.allowed_in(states, lane)).collect()
    }

    fn prospects(&self, states: &Block, switches: &[Switches]) -> Result<Prospects, Fault> {
        let (lanes, levels) = (states.lanes(), self.market.levels());
        let positions: Vec<_> = (0..lanes).map(|lane| self.position(states, lane, switches[lane])).collect();
        let books: Vec<_> = positions.iter().map(|position| position.book).collect();
        let by_flow = self.dynamics.rates(&books)?;
        let [mut rates, mut shares] = [(); 2].map(|()| Block::scratch(self.outcomes.len(), lanes));
        for (row, &(flow, is_ahead)) in self.outcomes.iter().enumerate() {
            let outputs = rates.row_mut(row).iter_mut().zip(shares.row_mut(row));
            for ((rate, share), (book, whole)) in outputs.zip(books.iter().zip(by_flow.row(flow.index(levels)))) {
                *share = match flow {
                    _ if !self.dynamics.is_open(flow, book) => 0.0,
                    Flow::Cancel(side, level) => {
                        let (ahead, all) = (book.ahead(side, level).unwrap_or(0), book.lots(side, level));
                        f64::from(if is_ahead { ahead } else { all - ahead }) / f64::from(all)
                    }
                    _ => 1.0,
                };
                *rate = *share * whole;
            }
        }
        Ok(Prospects {
            rates,
            exposures: shares,
            running: positions
                .iter()
                .map(|own| -self.maker.running_penalty * f64::from(own.inventory.pow(2)))
                .collect(),
            closing: positions.iter().map(|position| self.closing(position)).collect(),
        })
    }

    fn after(&self, states: &Block, switches: &[Switches], jumps: &[(usize, usize)], next: &mut Block) -> Vec<f64> {
        let mut rewards = Vec::with_capacity(jumps.len());
        for jumps in jumps.chunk_by(|a, b| a.0 == b.0) {
            let before = self.position(states, jumps[0].0, switches[jumps[0].0]);
            for &(_, outcome) in jumps {
                let (mut book, (flow, is_ahead)) = (before.book, self.outcomes[outcome]);
                let position = match flow {
                    Flow::Cancel(side, level) if !is_ahead => book.lots(side, level) - 1,
                    _ => 0,
                };
                let effect = book.apply(flow, position);
                let inventory = before.inventory - flow.side().sign() * i32::from(effect.filled);
                let earned = i32::from(effect.filled) * before.book.spread() as i32;
                let half_ticks = before.inventory * before.rise + earned + inventory * effect.rise;
                self.write(&book, inventory, next, rewards.len());
                rewards.push(0.5 * self.maker.tick_value * f64::from(half_ticks));
            }
        }
        rewards
    }

    fn forget(&self, states: &mut Block, switches: &[Switches]) {
        for (side, price) in
            Side::BOTH.into_iter().flat_map(|side| (0..self.maker.depth).map(move |price| (side, price)))
        {
            let row = self.row(side, price);
            for lane in (0..states.lanes()).filter(|&lane| switches[lane] & switch(side, price) == 0) {
                states.row_mut(row + 2)[lane] = states.row(row)[lane];
            }
        }
    }
}

impl Problem for MarketMaking {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn transition(&self, _: usize, states: &Block, controls: &Block, draws: &Block) -> Transition {
        jump::transition(self, states, controls, draws)
    }

    fn state_ranges(&self, _: usize) -> Vec<[f64; 2]> {
        let tallies = self.jump_spec.tallies.iter().map(|tally| match *tally {
            Tally::Case(lo, hi) => [lo.into(), hi.into()],
            Tally::Count(most) => [0.0, most.into()],
        });
        let memory = self.jump_spec.decays.iter().map(|_| [0.0, f64::INFINITY]);
        [[0.0, self.maker.horizon]].into_iter().chain(tallies).chain(memory).collect()
    }

    fn jumps(&self) -> Option<&dyn Jumps> {
        Some(self)
    }

    fn explain(&self, _: usize, state: &[f64], control: &[f64], _: &[f64]) -> Option<Fault> {
        self.prospects(&Block::repeated(state, 1), &switches_of(&Block::repeated(control, 1))).err()
    }
}
