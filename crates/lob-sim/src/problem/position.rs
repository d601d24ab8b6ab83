//! From a state to the book that it stands for, and back.

use retrograde_core_types::Block;
use retrograde_core_types::jump::Switches;

use super::MarketMaking;
use crate::{Book, Side};

const INVENTORY: usize = 1;
const SPREAD: usize = 2;

/// The book once her orders are set.
pub(super) struct Position {
    pub book: Book,
    pub inventory: i32,
    /// What withdrawing from a price that she held alone did to the mid price, in half ticks.
    pub rise: i32,
}

pub(super) fn switch(side: Side, price: usize) -> Switches {
    1 << (2 * price + side as usize)
}

impl MarketMaking {
    /// The row of a queue, by its price from the best. The lots ahead of her are two rows on.
    #[inline]
    pub(super) fn row(&self, side: Side, price: usize) -> usize {
        SPREAD + 1 + 2 * (price + price.min(self.maker.depth)) + side as usize
    }

    fn spread(&self, states: &Block, lane: usize) -> usize {
        (states.row(SPREAD)[lane] as usize).clamp(1, self.market.levels() + 1)
    }

    pub(super) fn allowed_in(&self, states: &Block, lane: usize) -> Switches {
        let in_frame = (self.market.levels() + 1 - self.spread(states, lane)).min(self.maker.depth);
        let (inventory, limit) = (states.row(INVENTORY)[lane], f64::from(self.maker.inventory_limit));
        let sides = if inventory > -limit { 0b0101_0101 } else { 0 } | if inventory < limit { 0b1010_1010 } else { 0 };
        sides & ((1 << (2 * in_frame)) - 1)
    }

    pub(super) fn position(&self, states: &Block, lane: usize, switches: Switches) -> Position {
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

    pub(super) fn write(&self, book: &Book, inventory: i32, states: &mut Block, lane: usize) {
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

    pub(super) fn closing(&self, Position { book, inventory, rise }: &Position) -> f64 {
        let cost = book.cost(if *inventory < 0 { Side::Ask } else { Side::Bid }, inventory.unsigned_abs());
        self.maker.tick_value * (0.5 * f64::from(inventory * rise) - cost)
            - self.maker.penalty * f64::from(inventory.pow(2))
    }
}
