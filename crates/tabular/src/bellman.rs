//! What an iteration needs of a problem on numbered states, and what it gives back.

use retrograde_core_types::{SolveError, Watch};

use crate::Sparse;

/// A Bellman operator on finitely many states, in rewards.
pub trait Bellman {
    /// The number of states.
    fn size(&self) -> usize;

    /// The state whose value is wanted.
    fn start(&self) -> usize;

    /// The least and the greatest factor that a step puts on later rewards; `None` if the average reward is wanted.
    fn discounts(&self) -> Option<[f64; 2]>;

    /// Writes the best that each state can get from one step followed by `values`, and keeps the choices that get it.
    /// Minus infinity marks a state from which trouble cannot be avoided, in `values` too.
    fn sweep(&mut self, values: &[f64], best: &mut [f64], watch: &Watch) -> Result<(), SolveError>;

    /// Where the choices of the last sweep lead.
    fn chain(&mut self, watch: &Watch) -> Result<Chain<'_>, SolveError>;
}

/// The discounted chances of moving between states under one policy.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a> {
    /// Tidy rows, which states may share.
    pub moves: &'a Sparse,
    /// The row of each state, unless that is its own number.
    pub rows: Option<&'a [u32]>,
}

impl Chain<'_> {
    #[inline]
    pub(crate) fn row(&self, state: usize) -> (&[u32], &[f64]) {
        self.moves.row(self.rows.map_or(state, |rows| rows[state] as usize))
    }
}

/// An interval that holds the best reward from the start. The greedy policy earns at least its low end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bracket {
    /// The low end.
    pub lo: f64,
    /// The high end.
    pub hi: f64,
    /// Whether the ends are bounds, rather than estimates.
    pub proven: bool,
}

impl Bracket {
    /// What is known before any work.
    pub const ANY: Self = Self { lo: f64::NEG_INFINITY, hi: f64::INFINITY, proven: true };

    /// What is known of a start from which trouble cannot be avoided.
    pub const DOOMED: Self = Self { lo: f64::NEG_INFINITY, hi: f64::NEG_INFINITY, proven: true };

    pub(crate) fn around(middle: f64, radius: f64, proven: bool) -> Self {
        Self { lo: middle - radius, hi: middle + radius, proven }
    }

    /// The best estimate.
    pub fn middle(&self) -> f64 {
        0.5 * (self.lo + self.hi)
    }

    /// How far the middle is from each end.
    pub fn radius(&self) -> f64 {
        0.5 * (self.hi - self.lo)
    }
}
