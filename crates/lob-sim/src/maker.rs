//! The market maker's terms.

use retrograde_core_types::{Fault, Place};

/// The most prices on a side at which the maker may quote.
pub const MOST_DEPTH: usize = 3;

/// The largest limit on her inventory, in lots.
pub const MOST_INVENTORY: i32 = 100;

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

    pub(crate) fn check(&self, levels: usize) -> Result<(), Fault> {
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
