//! A value function on a grid.

use retrograde_core_types::saved::{Unreadable, require};
use retrograde_core_types::{Block, Ends, Objective, Saved, ValueFunction, ends_of_grid, score};
use retrograde_numerics::Grid;
use serde::{Deserialize, Serialize};

/// A value function that is interpolated between the nodes of a grid, and flat beyond its ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Surface {
    grid: Grid,
    scores: Vec<f64>,
    sign: f64,
    is_flat_beyond: bool,
}

impl Surface {
    /// The form in which it is saved.
    pub const FORM: &str = "surface";

    /// Reads back a surface over so many `states`.
    pub fn restore(saved: &Saved, states: usize) -> Result<Self, Unreadable> {
        let surface: Self = saved.read()?;
        let fits = surface.grid.axes().len() == states && surface.grid.size() == surface.scores.len();
        require(saved.form == Self::FORM && fits, "a value function").map(|()| surface)
    }

    /// From the reward at each node, which is minus infinity where trouble cannot be avoided.
    pub fn new(grid: Grid, rewards: &[f64], objective: Objective) -> Self {
        Self {
            grid,
            scores: rewards.iter().map(|&reward| score::of_reward(reward)).collect(),
            sign: objective.sign(),
            is_flat_beyond: true,
        }
    }

    /// The same function, going on along its trend beyond the ends, which makes a better guess for a wider grid.
    pub(crate) fn extended(&self) -> Self {
        Self { is_flat_beyond: false, ..self.clone() }
    }

    /// Its grid.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }
}

/// Moves `states` onto the box that `grid` covers. What is not a number stays so.
pub(super) fn confine(grid: &Grid, states: &mut Block) {
    for (row, axis) in grid.axes().iter().enumerate() {
        let (lo, hi) = (axis.nodes()[0], axis.nodes()[axis.size() - 1]);
        states.row_mut(row).iter_mut().for_each(|state| *state = state.clamp(lo, hi));
    }
}

impl ValueFunction for Surface {
    fn value(&self, _: usize, states: &Block) -> Block {
        let (mut confined, mut values) = (states.clone(), Block::scratch(1, states.lanes()));
        if self.is_flat_beyond {
            confine(&self.grid, &mut confined);
        }
        self.grid.interpolate(&self.scores, confined.as_slice(), values.row_mut(0));
        for value in values.row_mut(0) {
            *value = self.sign * if score::is_trouble(*value) { f64::NEG_INFINITY } else { *value };
        }
        if confined.as_slice().iter().fold(false, |found, state| found | state.is_nan()) {
            let undefined = confined.as_slice().iter().enumerate().filter(|(_, state)| state.is_nan());
            undefined.for_each(|(at, _)| values.row_mut(0)[at % states.lanes()] = f64::NAN);
        }
        values
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(Self::FORM, self)
    }

    fn region(&self, _: usize) -> Option<Ends> {
        Some(ends_of_grid(&self.grid))
    }
}
