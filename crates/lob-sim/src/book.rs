//! The book, and what one order does to it.

use std::fmt;

/// The most levels on a side.
pub const MOST_LEVELS: usize = 8;

/// The most lots in a queue.
pub const MOST_LOTS: u16 = 10_000;

/// A side of the book.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Orders to sell, which market orders to buy take.
    Ask,
    /// Orders to buy.
    Bid,
}

impl Side {
    /// Both, in the order of every list by side.
    pub const BOTH: [Self; 2] = [Self::Ask, Self::Bid];

    /// The other one.
    pub fn opposite(self) -> Self {
        Self::BOTH[1 - self as usize]
    }

    /// The way that prices go as they leave the middle.
    pub fn sign(self) -> i32 {
        1 - 2 * self as i32
    }

    /// `ask` or `bid`.
    pub fn name(self) -> &'static str {
        ["ask", "bid"][self as usize]
    }
}

/// A kind of order, of one lot, from anyone but the maker. Levels count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Takes the first lot at the best price of this side.
    Market(Side),
    /// Joins the back of a queue.
    Limit(Side, usize),
    /// Leaves a queue.
    Cancel(Side, usize),
}

impl Flow {
    /// The `4 * levels + 2` flows, in the order of every list by flow: the ask side's market orders, limit orders
    /// and cancels, then the bid side's.
    pub fn all(levels: usize) -> Vec<Self> {
        let of_side = |side| {
            let limits = (0..levels).map(move |level| Self::Limit(side, level));
            [Self::Market(side)]
                .into_iter()
                .chain(limits)
                .chain((0..levels).map(move |level| Self::Cancel(side, level)))
        };
        Side::BOTH.into_iter().flat_map(of_side).collect()
    }

    /// Its place in [`Flow::all`].
    pub fn index(self, levels: usize) -> usize {
        self.side() as usize * (2 * levels + 1)
            + match self {
                Self::Market(_) => 0,
                Self::Limit(_, level) => 1 + level,
                Self::Cancel(_, level) => 1 + levels + level,
            }
    }

    /// The side that it changes.
    pub fn side(self) -> Side {
        let (Self::Market(side) | Self::Limit(side, _) | Self::Cancel(side, _)) = self;
        side
    }
}

/// As a model file would name its rate: `ask.market`, `bid.limit[0]`.
impl fmt::Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Market(side) => write!(f, "{}.market", side.name()),
            Self::Limit(side, level) => write!(f, "{}.limit[{level}]", side.name()),
            Self::Cancel(side, level) => write!(f, "{}.cancel[{level}]", side.name()),
        }
    }
}

/// What an order did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    /// Whether it traded with the maker.
    pub filled: bool,
    /// The rise of the mid price, in half ticks.
    pub rise: i32,
}

/// Queues in a moving frame. Level `i` of a side lies `i + 1` ticks from the other side's best price, and every price
/// beyond the last level holds a fixed number of lots. What leaves the frame is forgotten.
///
/// The maker has at most one lot in a queue. It holds a best price as any other lot does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Book {
    levels: usize,
    beyond: u16,
    spread: usize,
    others: [[u16; MOST_LEVELS]; 2],
    ahead: [[Option<u16>; MOST_LEVELS]; 2],
}

impl Book {
    /// A book without the maker; `None` unless the sides have equally many levels and imply the same spread.
    pub fn new([ask, bid]: [&[u16]; 2], beyond: u16) -> Option<Self> {
        if ask.len() != bid.len() || ask.len() > MOST_LEVELS {
            return None;
        }
        let mut book = Self::empty(ask.len(), beyond, 0);
        book.others[0][..ask.len()].copy_from_slice(ask);
        book.others[1][..bid.len()].copy_from_slice(bid);
        book.spread = book.distance(Side::Ask);
        (book.spread == book.distance(Side::Bid)).then_some(book)
    }

    /// A frame to be filled by [`Book::set`], in keeping with `spread`.
    pub(crate) fn empty(levels: usize, beyond: u16, spread: usize) -> Self {
        Self { levels, beyond, spread, others: [[0; MOST_LEVELS]; 2], ahead: [[None; MOST_LEVELS]; 2] }
    }

    pub(crate) fn set(&mut self, side: Side, level: usize, others: u16, ahead: Option<u16>) {
        (self.others[side as usize][level], self.ahead[side as usize][level]) = (others, ahead);
    }

    /// The ticks between the best prices: one more than the number of levels if the frame is empty.
    pub fn spread(&self) -> usize {
        self.spread
    }

    /// The lots of everyone but the maker, by level.
    pub fn queues(&self, side: Side) -> &[u16] {
        &self.others[side as usize][..self.levels]
    }

    /// The same at any level, within the frame or beyond it.
    pub fn lots(&self, side: Side, level: usize) -> u16 {
        self.queues(side).get(level).copied().unwrap_or(self.beyond)
    }

    /// The lots ahead of the maker's, if she has one there.
    pub fn ahead(&self, side: Side, level: usize) -> Option<u16> {
        self.ahead[side as usize][..self.levels].get(level).copied().flatten()
    }

    /// Applies an order. A cancel takes the lot at `position` among the others', from the front. Market orders do not
    /// wear down the lots beyond the frame.
    ///
    /// # Panics
    /// If the level is outside the frame, or a cancel has no lot to take.
    #[inline]
    pub fn apply(&mut self, flow: Flow, position: u16) -> Effect {
        let side = flow.side();
        let (others, ahead) = (&mut self.others[side as usize][..self.levels], &mut self.ahead[side as usize]);
        let (level, position) = match flow {
            Flow::Market(_) if self.spread > self.levels => return Effect::default(),
            Flow::Market(_) if ahead[self.spread - 1] == Some(0) => {
                ahead[self.spread - 1] = None;
                return Effect { filled: true, rise: self.settle(side) };
            }
            Flow::Market(_) => (self.spread - 1, 0),
            Flow::Cancel(_, level) => (level, position),
            Flow::Limit(_, level) => {
                others[level] += 1;
                return Effect { filled: false, rise: self.settle(side) };
            }
        };
        assert!(position < others[level], "there is no lot to take");
        others[level] -= 1;
        ahead[level] = ahead[level].map(|ahead| ahead - u16::from(position < ahead));
        Effect { filled: false, rise: self.settle(side) }
    }

    /// Puts the maker's lot at the back of a queue, unless she is in it already. Returns the mid price's rise.
    pub fn place(&mut self, side: Side, level: usize) -> i32 {
        let behind = self.queues(side)[level];
        self.ahead[side as usize][level].get_or_insert(behind);
        self.settle(side)
    }

    /// Takes the maker's lot out of a queue. Returns the mid price's rise.
    pub fn withdraw(&mut self, side: Side, level: usize) -> i32 {
        self.ahead[side as usize][level] = None;
        self.settle(side)
    }

    /// What it costs, in ticks from the mid price, to trade `lots` at once against the others' lots on `side`.
    pub fn cost(&self, side: Side, lots: u32) -> f64 {
        let (mut left, mut ticks) = (lots, 0);
        for level in 0.. {
            let taken = left.min(self.lots(side, level).into());
            (left, ticks) = (left - taken, ticks + taken * (level as u32 + 1));
            if left == 0 {
                break;
            }
        }
        f64::from(ticks) - 0.5 * f64::from(lots) * self.spread as f64
    }

    fn distance(&self, side: Side) -> usize {
        let is_empty =
            |&level: &usize| self.others[side as usize][level] == 0 && self.ahead[side as usize][level].is_none();
        1 + (0..self.levels).take_while(is_empty).count()
    }

    /// Moves the other side's frame after the best price of `side`, and returns the mid price's rise in half ticks.
    #[inline]
    fn settle(&mut self, side: Side) -> i32 {
        let retreat = self.distance(side) as isize - self.spread as isize;
        if retreat != 0 {
            let (old, other) = (*self, side.opposite());
            for level in 0..self.levels {
                let from = level.checked_add_signed(-retreat);
                self.set(
                    other,
                    level,
                    from.map_or(0, |from| old.lots(other, from)),
                    from.and_then(|from| old.ahead(other, from)),
                );
            }
            self.spread = self.spread.wrapping_add_signed(retreat);
        }
        side.sign() * retreat as i32
    }
}
