//! The policy that looks one step ahead at a value function.

use std::cell::RefCell;
use std::sync::Arc;

use retrograde_core_types::{
    Block, Candidates, Choice, ControlSpec, Outcome, Policy, Search, SolveError, Stages, ValueFunction, score,
};

use crate::{Memory, Noise, Quadrature};

/// The Bellman step at any states: the search over controls that the finite-horizon solvers use, and a quadrature.
#[derive(Clone)]
pub struct Lookahead {
    stages: Arc<Stages>,
    search: Search,
    ahead: Noise,
    side: Option<Noise>,
}

impl Lookahead {
    /// Takes expectations with about `nodes` outcomes for each source.
    pub fn new(stages: Arc<Stages>, search: Search, quadrature: Quadrature, nodes: usize) -> Result<Self, SolveError> {
        let noise = |chance| Noise::new(chance, quadrature, nodes);
        let (ahead, side) = (noise(stages.ahead())?, stages.side().map(noise).transpose()?);
        Ok(Self { stages, search, ahead, side })
    }

    /// The problem's step.
    pub fn stages(&self) -> &Arc<Stages> {
        &self.stages
    }

    pub(crate) fn noise(&self) -> &Noise {
        &self.ahead
    }

    /// The best controls at `states` when `later` is paid from the next state on, and the rewards that they get.
    pub fn choose(&self, states: &Block, later: &dyn ValueFunction) -> Choice {
        let (stages, sign) = (self.stages.as_ref(), self.stages.problem().spec().objective.sign());
        let read = |outcome: &Outcome, out: &mut [f64]| {
            let payoffs = later.value(0, &outcome.states());
            out.iter_mut().zip(payoffs.row(0)).for_each(|(out, payoff)| *out = score::of_reward(sign * payoff));
        };
        let expect = |points: &Block| self.ahead.expect(stages.ahead(), 0, points, read);
        // Discrete controls at neighbouring states lead to the same post-decision points.
        let is_discrete = |control: &ControlSpec| control.integer || control.range.is_none();
        let repeats = stages.is_tabulable() && stages.problem().spec().controls.iter().all(is_discrete);
        let memory = RefCell::new(Memory::new(stages.post().len()));
        let worth = |candidates: &Candidates, out: &mut [f64]| {
            let points = candidates.points();
            let mut ahead = if repeats { memory.borrow_mut().recall(&points, 1, expect) } else { expect(&points) };
            if let Some((noise, side)) = self.side.as_ref().zip(stages.side()) {
                ahead.view_mut().scaled_add(1.0, &noise.expect(side, 0, &candidates.side_points(), |_, _| ()).view());
            }
            for (lane, (out, ahead)) in out.iter_mut().zip(ahead.row(0)).enumerate() {
                *out = candidates.reward()[lane] + if candidates.alive()[lane] == 0.0 { 0.0 } else { *ahead };
            }
        };
        self.search.best(stages, 0, states, &worth)
    }
}

/// The policy that is greedy for a value function, in a problem with no fixed number of steps.
#[derive(Clone)]
pub struct Greedy {
    /// How it looks ahead.
    pub lookahead: Lookahead,
    /// What it sees there.
    pub later: Arc<dyn ValueFunction>,
}

impl Greedy {
    /// The policy that minds only the present step.
    pub fn shortsighted(lookahead: Lookahead) -> Self {
        Self { lookahead, later: Arc::new(Nothing) }
    }
}

impl Policy for Greedy {
    fn decide(&self, _: usize, states: &Block) -> Block {
        self.lookahead.choose(states, self.later.as_ref()).controls
    }
}

struct Nothing;

impl ValueFunction for Nothing {
    fn value(&self, _: usize, states: &Block) -> Block {
        Block::filled(1, states.lanes(), 0.0)
    }
}
