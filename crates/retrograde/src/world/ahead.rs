//! Decisions and values where a policy was not trained, from one step of the model and the values of the next.
//!
//! All paths start at one point, so at the first step that is every other state.

use std::sync::Arc;

use retrograde_core_types::{Block, Search, Stages, ValueFunction, score};
use retrograde_quantization::quadrature;
use retrograde_tabular::Lookahead;

use super::Player;

/// The most outcomes of one source, and of all together. With fewer than three for each there is no looking ahead.
const NODES: usize = 16;
const OUTCOMES: usize = 256;

/// The search grows quickly with the controls, so past this many there is no looking ahead either.
const MOST_CONTROLS: usize = 3;

/// The values of one step, whichever step they are asked for.
struct Later<'a>(&'a Player, usize);

impl ValueFunction for Later<'_> {
    fn value(&self, _: usize, states: &Block) -> Block {
        self.0.value(self.1, states)
    }
}

impl Player {
    fn lookahead(&self) -> Option<&Lookahead> {
        let build = || {
            let (problem, spec) = (&self.world.problem, self.world.spec());
            (self.can_look_ahead && spec.controls.len() <= MOST_CONTROLS).then_some(())?;
            let fits = |nodes: &usize| nodes.checked_pow(spec.sources.len() as u32).is_some_and(|all| all <= OUTCOMES);
            let search = Search { scales: self.world.control_scales(), scan: 9, precision: 1e-9 };
            let nodes = (3..=NODES).rfind(fits)?;
            Lookahead::new(Arc::new(Stages::new(problem.clone()).ok()?), search, quadrature, nodes).ok()
        };
        self.lookahead.get_or_init(build).as_ref()
    }

    /// Each of `lanes` for which looking ahead finds a way on, with its controls and then its value.
    fn look_ahead(&self, step: usize, states: &Block, lanes: &[usize]) -> Vec<(usize, Vec<f64>)> {
        let spec = self.world.spec();
        let is_wanted = !lanes.is_empty() && spec.steps().is_some_and(|steps| step < steps);
        let Some(lookahead) = is_wanted.then(|| self.lookahead()).flatten() else { return Vec::new() };
        let choice = lookahead.choose_at(step, &states.gather(lanes), &Later(self, step + 1));
        let sound = choice.scores.row(0).iter().enumerate().filter(|(_, best)| !score::is_trouble(**best));
        sound
            .map(|(at, best)| (lanes[at], [choice.controls.lane(at), vec![spec.objective.sign() * best]].concat()))
            .collect()
    }

    /// The policy's controls. At the first step, a state that it has never seen is decided by looking ahead.
    pub(crate) fn decide(&self, step: usize, states: &Block) -> Block {
        let mut controls = self.policy.decide(step, states);
        if step == self.world.spec().clock.lead && self.can_look_ahead {
            let strays = |&lane: &usize| {
                self.start().iter().any(|&(row, at)| (states.row(row)[lane] - at).abs() > 1e-9 * at.abs())
            };
            for (lane, found) in self.look_ahead(step, states, &Vec::from_iter((0..states.lanes()).filter(strays))) {
                controls
                    .view_mut()
                    .column_mut(lane)
                    .iter_mut()
                    .zip(found)
                    .for_each(|(control, found)| *control = found);
            }
        }
        controls
    }

    /// The states in which the first decision was trained at one value, with that value.
    fn start(&self) -> &[(usize, f64)] {
        self.start.get_or_init(|| {
            let (spec, step) = (self.world.spec(), self.world.spec().clock.lead);
            let asked = spec.states.iter().zip(self.world.problem.training_ranges(step));
            let asked = || asked.map(|(state, range)| range.unwrap_or([state.initial; 2])).collect();
            let ends = self.policy.region(step).or_else(|| (step == 0).then(asked)).unwrap_or_default();
            let points = ends.into_iter().enumerate().filter(|(_, [lo, hi])| hi - lo <= 1e-9 * lo.abs());
            points.map(|(row, _)| (row, spec.states[row].initial)).collect()
        })
    }

    /// The value function, but in `lanes` what looking ahead finds.
    pub(crate) fn value_or_ahead(&self, step: usize, states: &Block, lanes: &[usize]) -> Block {
        let mut values = self.value(step, states);
        for (lane, found) in self.look_ahead(step, states, lanes) {
            values.row_mut(0)[lane] = found[found.len() - 1];
        }
        values
    }
}
