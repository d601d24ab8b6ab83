//! A control and a value for each listed state.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::saved::{Reader, Restored, Unreadable, require};
use retrograde_core_types::{Block, Ends, Policy, Problem, Saved, ValueFunction, ends_of};
use serde::{Deserialize, Serialize};

use super::menu::Menu;
use super::{Layer, Table};
use crate::points::{MISSING, PlainPoints};

/// A policy and its value function as a look-up table. At a state that no policy reaches, both give NaN.
#[derive(Clone, Debug)]
pub struct TablePolicy {
    layers: Arc<Vec<Layer>>,
    /// The controls of each state in turn, each with this many components.
    controls: Vec<f64>,
    components: usize,
    payoffs: Vec<f64>,
}

impl Table {
    /// The choices of the last sweep, with `rewards` as their value function.
    pub fn policy(&self, rewards: impl Iterator<Item = f64>) -> TablePolicy {
        let (problem, spec) = (self.problem().as_ref(), self.problem().spec());
        let controls = |(step, first, states): (usize, usize, Block)| {
            if Some(step) == spec.steps() {
                return Vec::new();
            }
            let ordinal = |lane: usize| {
                let choice = self.choices.span(first + lane).nth(self.chosen[first + lane] as usize);
                choice.map_or(0, |choice| self.ordinals[choice])
            };
            Menu::new(problem, step, &states).pick(ordinal).view().t().iter().copied().collect()
        };
        TablePolicy {
            layers: self.layers.clone(),
            controls: self.blocks().flat_map_iter(controls).collect(),
            components: spec.controls.len(),
            payoffs: rewards.map(|reward| spec.objective.sign() * reward).collect(),
        }
    }
}

impl TablePolicy {
    /// The `width` entries that `table` has for each of `states`.
    fn look_up(&self, table: &[f64], width: usize, step: usize, states: &Block) -> Block {
        let layer = &self.layers[step.min(self.layers.len() - 1)];
        let mut found = Block::filled(width, states.lanes(), f64::NAN);
        for (lane, number) in layer.points.find_all(states.as_slice(), states.lanes()).into_iter().enumerate() {
            let first = (layer.first_state + number as usize) * width;
            let entries = table.get(first..first + width).filter(|_| number != MISSING).unwrap_or_default();
            entries.iter().enumerate().for_each(|(row, &entry)| found.row_mut(row)[lane] = entry);
        }
        found
    }
}

impl Policy for TablePolicy {
    fn decide(&self, step: usize, states: &Block) -> Block {
        self.look_up(&self.controls, self.components, step, states)
    }

    fn save(&self) -> Option<Saved> {
        let layers = self.layers.iter().map(|layer| layer.points.save()).collect();
        Saved::new(
            TABLE_READER.form,
            &Plain { layers, controls: (&self.controls).into(), payoffs: (&self.payoffs).into() },
        )
    }

    fn region(&self, step: usize) -> Option<Ends> {
        let points = &self.layers[step.min(self.layers.len() - 1)].points;
        Some(ends_of(&points.block(0..points.count())))
    }
}

impl ValueFunction for TablePolicy {
    fn value(&self, step: usize, states: &Block) -> Block {
        self.look_up(&self.payoffs, 1, step, states)
    }
}

/// Reads a [`TablePolicy`] back.
pub const TABLE_READER: Reader = Reader { form: "table-policy", restore };

/// The controls and the payoffs are those of each layer's states in turn.
#[derive(Serialize, Deserialize)]
struct Plain<'a> {
    layers: Vec<PlainPoints>,
    controls: Cow<'a, [f64]>,
    payoffs: Cow<'a, [f64]>,
}

fn restore(saved: &Saved, problem: &Arc<dyn Problem>) -> Result<Restored, Unreadable> {
    let (Plain { layers: lists, controls, payoffs }, spec) = (saved.read()?, problem.spec());
    let (mut layers, mut first_state) = (Vec::new(), 0);
    for list in lists {
        let layer = Layer { points: list.restore(spec.states.len())?, first_state, posts: 0..0 };
        first_state += layer.points.count();
        layers.push(layer);
    }
    require(!layers.is_empty() && payoffs.len() == first_state, "the table")?;
    let (layers, components) = (Arc::new(layers), spec.controls.len());
    Ok(Restored::both(TablePolicy { layers, controls: controls.into(), components, payoffs: payoffs.into() }))
}
