//! Says in the model's own terms why a table has no answer.

use std::sync::Arc;

use retrograde_core_types::rollout::{advance, inadmissible, of_number};
use retrograde_core_types::{Block, Fault, Policy, Problem, Stages};

use super::menu::Menu;
use super::{Layer, Table};
use crate::Noise;

impl Table {
    /// Why trouble cannot be avoided from the start, given the reward of each state. `policy` is the one followed.
    pub fn doom(&self, values: &[f64], policy: Option<&dyn Policy>) -> Fault {
        // The search goes only through doomed states, so the dead end that it finds is one that matters.
        let (mut queue, mut seen, mut done) = (vec![0], vec![false; values.len()], 0);
        while let Some(&state) = queue.get(done) {
            done += 1;
            let span = self.choices.span(state);
            let ruinous = |choice: usize| !self.rewards[self.choices.columns[choice] as usize].is_finite();
            if span.clone().all(ruinous) {
                return self.fault_at(&self.layers, state, span.map(|choice| self.ordinals[choice]).next(), policy);
            }
            for &next in self.choices.row(state).0.iter().flat_map(|&post| self.moves.row(post as usize).0) {
                if !values[next as usize].is_finite() && !std::mem::replace(&mut seen[next as usize], true) {
                    queue.push(next as usize);
                }
            }
        }
        Fault::new("every policy can reach a state with no admissible control or no finite payoff")
    }

    /// Why a post-decision point leads out of the states' ranges.
    pub(super) fn escape(&self, layers: &[Layer], post: u32, policy: Option<&dyn Policy>) -> Fault {
        let choice = self.choices.columns.iter().position(|&own| own == post).unwrap_or(0);
        let state = self.choices.starts.partition_point(|&start| start <= choice) - 1;
        self.fault_at(layers, state, Some(self.ordinals[choice]), policy)
    }

    fn fault_at(&self, layers: &[Layer], state: usize, ordinal: Option<u32>, policy: Option<&dyn Policy>) -> Fault {
        let (problem, step) = (self.problem(), layers.partition_point(|layer| layer.first_state <= state) - 1);
        let state = Block::repeated(layers[step].points.point(state - layers[step].first_state), 1);
        let fault = if Some(step) == problem.spec().steps() {
            let trouble = of_number(problem.terminal(&state).row(0)[0]);
            trouble.map(|trouble| trouble.fault(problem.as_ref(), step, &state.lane(0), &[], &[]))
        } else {
            let listed = || Menu::new(problem.as_ref(), step, &state).pick(|_| ordinal.unwrap_or(0));
            replay(problem, step, &state, &policy.map_or_else(listed, |policy| policy.decide(step, &state)))
        };
        fault.unwrap_or_else(|| {
            Fault::new(format!("no step can be taken {}", problem.spec().describe(step, &state.lane(0), &[])))
        })
    }
}

/// The first trouble that any outcome of one checked step meets.
fn replay(problem: &Arc<dyn Problem>, step: usize, state: &Block, control: &Block) -> Option<Fault> {
    let (stages, problem, mut fault) = (Stages::plain(problem.clone()), problem.as_ref(), None);
    if let Some(&(_, trouble)) = inadmissible(problem, step, state, control).first() {
        return Some(trouble.fault(problem, step, &state.lane(0), &control.lane(0), &[]));
    }
    Noise::exact(stages.ahead()).ok()?.visit(stages.ahead(), step, &Block::stacked(&[state, control]), |spread| {
        let [states, controls] = [state, control].map(|one| one.gather(&vec![0; spread.chances.len()]));
        let mut draws = spread.draws.clone();
        if spread.chances[0].is_nan() {
            draws.as_mut_slice().fill(f64::NAN);
        }
        let first = advance(problem, step, &states, &controls, &draws).troubles.first().copied();
        fault = first.map(|(lane, own)| own.fault(problem, step, &state.lane(0), &control.lane(0), &draws.lane(lane)));
    });
    fault
}
