//! Asks a solved model what to do. Arrays have a row for each state that is asked about.

pub(crate) mod region;
mod slopes;
mod tables;

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;
use retrograde_core_types::rollout::{inadmissible, nearest};
use retrograde_core_types::{Block, StateKind, readable};

use crate::world::Player;
use crate::{Error, Solved};

const LANES: usize = 512;

/// The decisions at some states, with what they are worth.
#[derive(Clone, Debug, PartialEq)]
pub struct Actions {
    /// A column for each of [`Solved::control_names`]. Where no control is admissible they are not numbers.
    pub controls: Array2<f64>,
    /// What is still to be paid, counted at this step.
    pub values: Array1<f64>,
    /// The slope of the value, with a column for each of [`Solved::state_names`].
    pub slopes: Array2<f64>,
    /// In the same shape, whether a component is outside the [region](Solved::region) where the policy was trained.
    pub outside: Array2<bool>,
}

impl Solved {
    /// What a decision depends on: each component of the model's states, then of its observed noises. For a mean-field
    /// model they are moments.
    pub fn state_names(&self) -> Result<&[String], Error> {
        Ok(&self.player()?.world.states)
    }

    /// Each component of the model's controls: `stop` for a stopping model, and `y` and `z` for a BSDE.
    pub fn control_names(&self) -> Result<&[String], Error> {
        Ok(&self.player()?.world.controls)
    }

    /// The steps at which something is decided; `None` if every step is alike.
    pub fn steps(&self) -> Option<std::ops::Range<usize>> {
        let model = self.file().model();
        let has_end =
            self.file().plant().is_none() && self.player().is_ok_and(|own| own.world.spec().steps().is_some());
        has_end.then_some(model.terms.start..model.steps)
    }

    /// The initial value of each of [`Solved::state_names`].
    pub fn initial_state(&self) -> Result<Vec<f64>, Error> {
        let world = &self.player()?.world;
        Ok(world.spec().states.iter().take(world.states.len()).map(|state| state.initial).collect())
    }

    /// The controls at `states`, which have a column for each of [`Solved::state_names`].
    pub fn decide(&self, step: usize, states: ArrayView2<f64>) -> Result<Array2<f64>, Error> {
        let (player, own) = (self.player()?, self.own_step(step)?);
        let is_end = Some(own) == player.world.spec().steps() && self.surface().is_none();
        if is_end && !player.world.spec().stopping {
            return Err(Error::input(format!("nothing is decided at step {step}, which is the end")));
        }
        player.in_blocks(own, states, player.world.controls.len(), |states| {
            let controls = (!is_end).then(|| player.decide(own, states));
            let mut declared = player.world.declared(own, states, controls.as_ref());
            let misses = controls.map(|controls| inadmissible(player.world.problem.as_ref(), own, states, &controls));
            misses.into_iter().flatten().for_each(|(lane, _)| declared.view_mut().column_mut(lane).fill(f64::NAN));
            declared
        })
    }

    /// The value function at `states`. It is the solver's own fit: the tolerance is not about it.
    pub fn value(&self, step: usize, states: ArrayView2<f64>) -> Result<Array1<f64>, Error> {
        let (player, own) = (self.player()?, self.own_step(step)?);
        let region = self.region(step)?;
        let value = |states: &Block| player.value_or_ahead(own, states, &region::strays(&region, states));
        Ok(player.in_blocks(own, states, 1, value)?.remove_axis(Axis(1)))
    }

    /// The controls, the values and their slopes, and which states are strange to the policy.
    pub fn act(&self, step: usize, states: ArrayView2<f64>) -> Result<Actions, Error> {
        let (controls, values, region) = (self.decide(step, states)?, self.value(step, states)?, self.region(step)?);
        let is_outside = |(row, column): (usize, usize)| {
            region::is_outside(region[column], states[[row, column]])
                || controls.row(row).iter().any(|it| it.is_nan()) && !values[row].is_finite()
        };
        let outside = Array2::from_shape_fn(states.dim(), is_outside);
        Ok(Actions { slopes: slopes::of(self, self.own_step(step)?, states)?, controls, values, outside })
    }

    /// The problem's step for one of the model's, up to and including the end.
    pub(crate) fn own_step(&self, step: usize) -> Result<usize, Error> {
        let Some(steps) = self.steps() else { return Ok(0) };
        let own = self.player()?.world.spec().clock.step_of(step.min(steps.end)).filter(|_| step <= steps.end);
        own.ok_or_else(|| {
            Error::input(format!(
                "there is no step {step}: decisions fall at steps {} to {}",
                steps.start,
                steps.end - 1
            ))
        })
    }
}

impl Player {
    pub(crate) fn value(&self, step: usize, states: &Block) -> Block {
        match &self.value_function {
            _ if Some(step) == self.world.spec().steps() => self.world.problem.terminal(states),
            Some(function) => function.value(step, states),
            None => Block::filled(1, states.lanes(), f64::NAN),
        }
    }

    /// The first row that is no state of the model, and why.
    pub(crate) fn misfit(&self, step: usize, states: ArrayView2<f64>) -> Option<(usize, String)> {
        let specs = self.world.spec().states.iter().zip(self.world.problem.state_ranges(step));
        specs.zip(states.columns()).find_map(|((spec, [lo, hi]), column)| {
            column.iter().enumerate().find_map(|(row, &value)| {
                let slack = 1e-7 * value.abs().max(spec.initial.abs()).max(1e-5);
                let problem = match &spec.kind {
                    _ if !value.is_finite() => return Some((row, format!("`{}` is not a finite number", spec.name))),
                    StateKind::Values(values) if (nearest(values, value) - value).abs() > slack => {
                        "not one of its `values`".into()
                    }
                    StateKind::Integer if (value - value.round()).abs() > slack.min(1e-6) => {
                        "not a whole number".into()
                    }
                    _ if value < lo - slack || value > hi + slack => {
                        format!("outside its range [{}, {}]", readable(lo), readable(hi))
                    }
                    _ => return None,
                };
                Some((row, format!("`{}` is {}, which is {problem}", spec.name, readable(value))))
            })
        })
    }

    /// Has `work` give `width` rows for blocks of the problem's states. The blocks do not depend on the threads.
    fn in_blocks(
        &self,
        step: usize,
        states: ArrayView2<f64>,
        width: usize,
        work: impl Fn(&Block) -> Block + Sync,
    ) -> Result<Array2<f64>, Error> {
        let (names, size) = (&self.world.states, self.world.spec().states.len());
        if states.ncols() != names.len() {
            let wanted = names.join("`, `");
            return Err(Error::input(format!(
                "the states have {} columns, but the policy needs {}: `{wanted}`",
                states.ncols(),
                names.len()
            )));
        } else if let Some((row, problem)) = self.misfit(step, states) {
            return Err(Error::input(if states.nrows() > 1 {
                format!("in row {row} of the states, {problem}")
            } else {
                problem
            }));
        }
        let fill = |(states, mut out): (ArrayView2<f64>, ArrayViewMut2<f64>)| {
            let mut block = Block::filled(size, states.nrows(), 0.0);
            block.view_mut().slice_mut(s![..names.len(), ..]).assign(&states.t());
            out.assign(&work(&block).view().t());
        };
        let mut out = Array2::zeros((states.nrows(), width));
        let blocks = states.axis_chunks_iter(Axis(0), LANES).zip(out.axis_chunks_iter_mut(Axis(0), LANES));
        if states.nrows() <= LANES {
            blocks.for_each(fill)
        } else {
            blocks.collect::<Vec<_>>().into_par_iter().for_each(fill)
        }
        Ok(out)
    }
}
