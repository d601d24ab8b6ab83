//! The market maker's problem.
//!
//! Wealth is counted at the mid price as it accrues, so neither cash nor the price level is a state. Joining the back
//! of a queue and leaving it are free, so having no order there is the same state as having one at the back. What is
//! left is the inventory, the spread, the queues, and how many lots are ahead of her in those that she may quote.

mod jumps;
mod position;

use retrograde_core_types::jump::{self, JumpSpec, Jumps, Outcome, Tally, switches_of};
use retrograde_core_types::{Block, ControlSpec, Fault, Horizon, Objective, Problem};
use retrograde_core_types::{Spec, StateKind, StateSpec, Transition};

use self::position::switch;
use crate::market::Dynamics;
use crate::{Flow, Maker, Market, Side};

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
