//! What a solver gives for a BSDE.

use std::sync::Arc;

use crate::{Block, BsdeProblem, Ends, Saved, Solver};

/// A method for BSDEs.
pub type BsdeSolver = dyn Solver<BsdeProblem, BsdeFit>;

/// An estimate of `Y` and `Z` as functions of the state, at the start of each of some equal steps.
pub trait Field: Send + Sync {
    /// The number of steps up to the horizon.
    fn steps(&self) -> usize;

    /// `Y` in row 0 and `Z` below it, for a step below [`Field::steps`]. Where there is an obstacle this `Y` is the
    /// value of going on, which may be below it.
    fn at(&self, step: usize, states: &Block) -> Block;

    /// Its plain data; `None` if it cannot be [saved](crate::saved).
    fn save(&self) -> Option<Saved> {
        None
    }

    /// The box in which it was fitted for `step`. Without one, that is taken to be where paths go.
    fn region(&self, _step: usize) -> Option<Ends> {
        None
    }
}

/// A solver's answer to a BSDE at one level of effort.
#[derive(Clone)]
pub struct BsdeFit {
    /// The solver's own estimate of `Y(0)`.
    pub value: f64,
    /// Whether that estimate is free of sampling error and tends to the continuous answer from level to level.
    /// If not, the answer comes from fresh paths along the field, which also removes the time-step error. An obstacle
    /// is felt at the field's steps only, so with one each level needs more steps than the last.
    pub converges: bool,
    /// `Y` and `Z`.
    pub field: Arc<dyn Field>,
    /// The level of effort, in a few words.
    pub effort: String,
}
