//! A naive book that keeps every order at its own price, and the frame's book against it, event by event.

use std::collections::BTreeMap;

use proptest::prelude::*;
use retrograde::lob_sim::{Book, Flow, Side};

/// For each side, the orders at each price from the front; `true` is the maker's. Bid prices are negated, so that the
/// best of either side is its least.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Engine {
    pub sides: [BTreeMap<i32, Vec<bool>>; 2],
    levels: i32,
    beyond: usize,
}

impl Engine {
    /// The best bid is at 0, and every price holds `beyond` orders.
    pub fn new(levels: i32, beyond: usize) -> Self {
        let mut engine = Self { sides: [1, 0].map(|best| [(best, vec![false; beyond])].into()), levels, beyond };
        for side in 0..2 {
            let best = engine.best(side);
            engine.sides[side].extend((best..best + levels).map(|price| (price, vec![false; beyond])));
        }
        engine.refill();
        engine
    }

    pub fn best(&self, side: usize) -> i32 {
        *self.sides[side].iter().find(|(_, orders)| !orders.is_empty()).unwrap().0
    }

    /// The price of a level, counted from the other side's best.
    pub fn price(&self, side: usize, level: i32) -> i32 {
        level + 1 - self.best(1 - side)
    }

    pub fn is_in_frame(&self, side: usize, price: i32) -> bool {
        price < self.price(side, self.levels)
    }

    pub fn orders(&self, side: usize, price: i32) -> &[bool] {
        self.sides[side].get(&price).map_or(&[], |orders| orders)
    }

    /// Prices beyond the frame hold their fixed volume. Enough are kept for any one move and any liquidation.
    fn refill(&mut self) {
        for (side, first) in [0, 1].map(|side| (side, self.price(side, self.levels))) {
            self.sides[side].retain(|&price, orders| price < first && !orders.is_empty());
            self.sides[side].extend((first..=first + self.levels).map(|price| (price, vec![false; self.beyond])));
        }
    }

    pub fn add(&mut self, side: usize, price: i32, is_hers: bool) {
        self.sides[side].entry(price).or_default().push(is_hers);
        self.refill();
    }

    /// Removes the `nth` order at a price among hers, or among the others'.
    pub fn remove(&mut self, side: usize, price: i32, is_hers: bool, nth: usize) {
        let found = self.orders(side, price).iter().enumerate().filter(|order| *order.1 == is_hers).nth(nth);
        if let Some((index, _)) = found {
            self.sides[side].get_mut(&price).unwrap().remove(index);
            self.refill();
        }
    }

    /// A market order. Returns the price, if it trades with her.
    pub fn take(&mut self, side: usize) -> Option<i32> {
        let price = self.best(side);
        let is_hers = self.orders(side, price)[0];
        if self.is_in_frame(side, price) {
            self.remove(side, price, is_hers, 0);
        }
        is_hers.then_some(price)
    }

    /// Moves all prices so that the best bid is at 0, and returns where it was.
    pub fn centre(&mut self) -> i32 {
        let bid = -self.best(1);
        for (side, shift) in self.sides.iter_mut().zip([-bid, bid]) {
            *side = std::mem::take(side).into_iter().map(|(price, orders)| (price + shift, orders)).collect();
        }
        bid
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_book_agrees_with_an_engine_that_keeps_every_order(
        levels in 1..5usize,
        beyond in 1..4u16,
        events in prop::collection::vec((0..8, 0..2usize, 0..12usize, 0..60usize), 200),
    ) {
        let mut engine = Engine::new(levels as i32, beyond.into());
        let (mut book, mut mid) = (Book::new([&vec![beyond; levels]; 2].map(Vec::as_slice), beyond).unwrap(), 1);
        for (kind, side, level, position) in events {
            let (named, level) = (Side::BOTH[side], level % levels);
            let (price, others) = (engine.price(side, level as i32), usize::from(book.lots(named, level)));
            mid += match kind {
                0 | 1 => {
                    let effect = book.apply(Flow::Market(named), 0);
                    prop_assert_eq!(effect.filled, engine.take(side).is_some());
                    effect.rise
                }
                2 | 3 if others > 0 => {
                    engine.remove(side, price, false, position % others);
                    book.apply(Flow::Cancel(named, level), (position % others) as u16).rise
                }
                4 => {
                    engine.remove(side, price, true, 0);
                    book.withdraw(named, level)
                }
                5 | 6 if !engine.orders(side, price).contains(&true) => {
                    engine.add(side, price, true);
                    book.place(named, level)
                }
                _ => {
                    engine.add(side, price, false);
                    book.apply(Flow::Limit(named, level), 0).rise
                }
            };
            prop_assert_eq!((mid, book.spread() as i32), (engine.best(0) - engine.best(1), engine.best(0) + engine.best(1)));
            for (side, level) in (0..2).flat_map(|side| (0..=levels).map(move |level| (side, level))) {
                let (orders, named) = (engine.orders(side, engine.price(side, level as i32)), Side::BOTH[side]);
                prop_assert_eq!(orders.iter().filter(|is_hers| !**is_hers).count(), usize::from(book.lots(named, level)));
                prop_assert_eq!(orders.iter().position(|is_hers| *is_hers), book.ahead(named, level).map(usize::from));
            }
        }
    }
}
