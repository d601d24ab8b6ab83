//! The greedy policy of a sequence of stored values. The backward pass makes its decisions with the same code.

use std::sync::Arc;

use retrograde_core_types::{
    Block, Candidates, Choice, Ends, Outcome, Policy, Problem, Saved, Search, Stages, ValueFunction, score,
};
use retrograde_numerics::{Axis, Grid};
use serde::{Deserialize, Serialize};

use super::effort::Effort;
use super::integrator::Integrator;
use super::store::{Store, Table};

/// The rewards from the next step on.
#[derive(Clone, Copy)]
pub(super) enum Later<'a> {
    Stored(&'a Store),
    /// The better of stopping and the stored continuation at this step. The kink between them is then exact.
    Choice(&'a GridPolicy, usize, &'a Store),
    Terminal(&'a dyn Problem),
}

impl<'a> Later<'a> {
    /// The rewards at the nodes, if they are on a product grid.
    pub fn table(self) -> Option<&'a Table> {
        match self {
            Self::Stored(Store::Table(table)) | Self::Choice(.., Store::Table(table)) => Some(table),
            _ => None,
        }
    }

    pub fn read(self, outcome: &Outcome, out: &mut [f64]) {
        match self {
            Self::Stored(store) => store.read(outcome.next(), out),
            Self::Choice(policy, step, _) => {
                let choice = policy.choose_again(step, &outcome.states());
                out.iter_mut().zip(choice.scores.row(0)).for_each(|(out, best)| *out = best.max(score::DEAD_END));
            }
            Self::Terminal(problem) => {
                let (payoffs, sign) = (problem.terminal(&outcome.states()), problem.spec().objective.sign());
                out.iter_mut().zip(payoffs.row(0)).for_each(|(out, payoff)| *out = score::of_reward(sign * payoff));
            }
        }
    }
}

/// What is stored for one step.
pub(super) struct Layer {
    pub value: Store,
    pub continuation: Option<Table>,
    /// The best controls at the nodes of `value`, kept where paths never leave the nodes.
    pub controls: Option<Block>,
    pub scan: Scan,
}

/// How closely a range of controls is sampled before its peaks are climbed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Scan {
    /// At its ends and in the middle, which is enough if it has one peak.
    Quick,
    Full,
}

pub(super) struct GridPolicy {
    stages: Arc<Stages>,
    quick: Search,
    pub full: Search,
    pub direct: Integrator,
    pub side: Option<Integrator>,
    /// The level of effort, which sizes the integrators' rule for many sources.
    pub level: i32,
    steps: usize,
    /// From the last step back.
    pub layers: Vec<Layer>,
}

impl GridPolicy {
    pub fn new(stages: Arc<Stages>, effort: Effort, scales: &[f64]) -> Self {
        let spec = stages.problem().spec();
        // With few candidates, an expectation for each costs no more than a stored one.
        let stored = spec.stopping || spec.controls.is_empty();
        let (search, direct) = (effort.search(spec, scales), Integrator::new(stages.ahead(), effort, stored));
        let side = stages.side().map(|side| Integrator::new(side, effort, stored));
        Self::from_parts(stages, search, direct, side, effort.level)
    }

    pub fn from_parts(
        stages: Arc<Stages>,
        full: Search,
        direct: Integrator,
        side: Option<Integrator>,
        level: i32,
    ) -> Self {
        let (quick, steps) = (Search { scan: 3, ..full.clone() }, stages.problem().spec().steps().unwrap_or(0));
        Self { stages, quick, full, direct, side, level, steps, layers: Vec::new() }
    }

    pub fn stages(&self) -> &Arc<Stages> {
        &self.stages
    }

    fn layer(&self, step: usize) -> &Layer {
        &self.layers[self.steps - 1 - step]
    }

    /// The rewards after `step`.
    pub fn later(&self, step: usize) -> Later<'_> {
        if step + 1 == self.steps {
            return Later::Terminal(self.stages.problem().as_ref());
        }
        let next = self.layer(step + 1);
        if self.stages.problem().spec().stopping && next.continuation.is_some() {
            Later::Choice(self, step + 1, &next.value)
        } else {
            Later::Stored(&next.value)
        }
    }

    /// The rewards at the nodes of `step`, if they are on a product grid.
    pub fn table(&self, step: usize) -> Option<&Table> {
        Later::Stored(&self.layer(step).value).table()
    }

    /// What the quick scan loses to the full one at `states`, as a multiple of what a search may lose.
    pub fn audit(&self, step: usize, states: &Block, continuation: Option<&Table>) -> f64 {
        let [quick, full] = [Scan::Quick, Scan::Full].map(|scan| self.choose(step, states, continuation, scan).scores);
        let sound = || quick.row(0).iter().zip(full.row(0)).filter(|(_, full)| !score::is_trouble(**full));
        let loss: f64 = sound().map(|(quick, full)| (full - quick).max(0.0)).sum();
        loss / (self.full.precision * sound().map(|(_, full)| full.abs()).sum::<f64>()).max(f64::MIN_POSITIVE)
    }

    fn choose_again(&self, step: usize, states: &Block) -> Choice {
        let layer = self.layer(step);
        self.choose(step, states, layer.continuation.as_ref(), layer.scan)
    }

    /// The best controls at `states`, given the step's `continuation` if it is stored.
    pub fn choose(&self, step: usize, states: &Block, continuation: Option<&Table>, scan: Scan) -> Choice {
        let stages = self.stages.as_ref();
        let pinned = continuation.map(|table| {
            let mut carried = Block::scratch(stages.carried().len(), states.lanes());
            stages
                .carried()
                .iter()
                .enumerate()
                .for_each(|(row, &state)| carried.row_mut(row).copy_from_slice(states.row(state)));
            (table, table.offsets(&carried))
        });
        let later = |outcome: &Outcome, out: &mut [f64]| self.later(step).read(outcome, out);
        let worth = |candidates: &Candidates, out: &mut [f64]| {
            if candidates.alive().iter().all(|&alive| alive == 0.0) {
                return out.copy_from_slice(candidates.reward());
            }
            match &pinned {
                Some((table, Some(offsets))) => {
                    table.read_from(|lane| offsets[candidates.lanes[lane]], candidates.moved(), out)
                }
                Some((table, None)) => table.read(candidates.points().as_slice(), out),
                None => self.direct.expect(stages.ahead(), step, &candidates.points(), Some(&later), out),
            }
            if let Some((integrator, side)) = self.side.as_ref().zip(stages.side()) {
                let mut rewards = Block::scratch(1, out.len());
                integrator.expect(side, step, &candidates.side_points(), None, rewards.row_mut(0));
                out.iter_mut().zip(rewards.row(0)).for_each(|(out, reward)| *out += reward);
            }
            for ((out, reward), &alive) in out.iter_mut().zip(candidates.reward()).zip(candidates.alive()) {
                *out = reward + if alive == 0.0 { 0.0 } else { *out };
            }
        };
        if scan == Scan::Quick { &self.quick } else { &self.full }.best(stages, step, states, &worth)
    }
}

/// The node that each lane is on, if all are on nodes to the last bit, so that the nodes' controls are admissible.
fn nodes_of(grid: &Grid, states: &Block) -> Option<Vec<usize>> {
    let nodes: Vec<_> = grid.offsets(states)?.into_iter().map(|node| node as usize).collect();
    let exactly = |(row, (axis, stride)): (usize, (&Arc<Axis>, &usize))| {
        nodes.iter().zip(states.row(row)).all(|(node, &value)| axis.nodes()[node / stride % axis.size()] == value)
    };
    grid.axes().iter().zip(grid.strides()).enumerate().all(exactly).then_some(nodes)
}

impl Policy for GridPolicy {
    fn decide(&self, step: usize, states: &Block) -> Block {
        let layer = self.layer(step);
        let known = match (&layer.controls, &layer.value) {
            (Some(controls), Store::Table(table)) => nodes_of(&table.grid, states).map(|nodes| controls.gather(&nodes)),
            _ => None,
        };
        known.unwrap_or_else(|| self.choose_again(step, states).controls)
    }

    fn save(&self) -> Option<Saved> {
        super::saved::save(self)
    }

    fn region(&self, step: usize) -> Option<Ends> {
        Some(self.layer(step).value.ends())
    }
}

impl ValueFunction for GridPolicy {
    fn value(&self, step: usize, states: &Block) -> Block {
        let problem = self.stages.problem();
        if step == self.steps {
            return problem.terminal(states);
        }
        let (mut values, sign) = (Block::scratch(1, states.lanes()), problem.spec().objective.sign());
        self.layer(step).value.read(states.as_slice(), values.row_mut(0));
        for value in values.row_mut(0) {
            *value = sign * if score::is_trouble(*value) { f64::NEG_INFINITY } else { *value };
        }
        values
    }
}
