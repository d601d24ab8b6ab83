//! The next order: how likely each is, and what it does to the maker.

use retrograde_core_types::jump::{JumpSpec, Jumps, Prospects, Switches};
use retrograde_core_types::{Block, Fault};

use super::MarketMaking;
use super::position::switch;
use crate::{Flow, Side};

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
