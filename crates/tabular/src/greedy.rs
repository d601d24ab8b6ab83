//! The policy that looks one step ahead at a value function.

use std::cell::RefCell;
use std::sync::Arc;

use retrograde_core_types::saved::{Restored, Unreadable, require};
use retrograde_core_types::{
    Block, Candidates, Choice, ControlSpec, Ends, Outcome, Policy, Problem, Saved, SavedStages, Search, SolveError,
    Stages, ValueFunction, score,
};
use serde::{Deserialize, Serialize};

use crate::grid::Surface;
use crate::{Memory, Noise, Quadrature};

/// The Bellman step at any states: the search over controls that the finite-horizon solvers use, and a quadrature.
#[derive(Clone)]
pub struct Lookahead {
    stages: Arc<Stages>,
    search: Search,
    nodes: usize,
    ahead: Noise,
    side: Option<Noise>,
}

impl Lookahead {
    /// Takes expectations with about `nodes` outcomes for each source.
    pub fn new(stages: Arc<Stages>, search: Search, quadrature: Quadrature, nodes: usize) -> Result<Self, SolveError> {
        let noise = |chance| Noise::new(chance, quadrature, nodes);
        let (ahead, side) = (noise(stages.ahead())?, stages.side().map(noise).transpose()?);
        Ok(Self { stages, search, nodes, ahead, side })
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
        self.choose_at(0, states, later)
    }

    /// The same at `step` of a problem whose steps differ. `later` is still read at its step 0.
    pub fn choose_at(&self, step: usize, states: &Block, later: &dyn ValueFunction) -> Choice {
        let (stages, sign) = (self.stages.as_ref(), self.stages.problem().spec().objective.sign());
        let read = |outcome: &Outcome, out: &mut [f64]| {
            let payoffs = later.value(0, &outcome.states());
            out.iter_mut().zip(payoffs.row(0)).for_each(|(out, payoff)| *out = score::of_reward(sign * payoff));
        };
        let expect = |points: &Block| self.ahead.expect(stages.ahead(), step, points, read);
        // Discrete controls at neighbouring states lead to the same post-decision points.
        let is_discrete = |control: &ControlSpec| control.integer || control.range.is_none();
        let repeats = stages.is_tabulable() && stages.problem().spec().controls.iter().all(is_discrete);
        let memory = RefCell::new(Memory::new(stages.post().len()));
        let worth = |candidates: &Candidates, out: &mut [f64]| {
            let points = candidates.points();
            let mut ahead = if repeats { memory.borrow_mut().recall(&points, 1, expect) } else { expect(&points) };
            if let Some((noise, side)) = self.side.as_ref().zip(stages.side()) {
                ahead
                    .view_mut()
                    .scaled_add(1.0, &noise.expect(side, step, &candidates.side_points(), |_, _| ()).view());
            }
            for (lane, (out, ahead)) in out.iter_mut().zip(ahead.row(0)).enumerate() {
                *out = candidates.reward()[lane] + if candidates.alive()[lane] == 0.0 { 0.0 } else { *ahead };
            }
        };
        self.search.best(stages, step, states, &worth)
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

#[derive(Serialize, Deserialize)]
struct Plain {
    stages: SavedStages,
    search: Search,
    nodes: usize,
    later: Saved,
}

/// Reads back a value function of a form that this crate does not know.
type Other = fn(&Saved, &dyn Problem) -> Result<Arc<dyn ValueFunction>, Unreadable>;

impl Greedy {
    /// The form in which it is saved.
    pub const FORM: &str = "greedy-policy";

    /// Reads one back, given the `quadrature` that it was made with.
    pub fn restore(
        saved: &Saved,
        problem: &Arc<dyn Problem>,
        quadrature: Quadrature,
        other: Other,
    ) -> Result<Restored, Unreadable> {
        let Plain { stages, search, nodes, later } = saved.read()?;
        require(problem.spec().steps().is_none() && (1..=4096).contains(&nodes), "the look ahead")?;
        search.check(problem.spec())?;
        let later: Arc<dyn ValueFunction> = match later.form.as_str() {
            Nothing::FORM => Arc::new(Nothing),
            Surface::FORM => Arc::new(Surface::restore(&later, problem.spec().states.len())?),
            _ => other(&later, problem.as_ref())?,
        };
        let lookahead = Lookahead::new(stages.restore(problem)?, search, quadrature, nodes)?;
        Ok(Restored { value_function: Some(later.clone()), policy: Arc::new(Self { lookahead, later }) })
    }

    /// The policy that minds only the present step.
    pub fn shortsighted(lookahead: Lookahead) -> Self {
        Self { lookahead, later: Arc::new(Nothing) }
    }
}

impl Policy for Greedy {
    fn decide(&self, _: usize, states: &Block) -> Block {
        self.lookahead.choose(states, self.later.as_ref()).controls
    }

    fn save(&self) -> Option<Saved> {
        let Lookahead { stages, search, nodes, .. } = &self.lookahead;
        Saved::new(
            Self::FORM,
            &Plain { stages: stages.save(), search: search.clone(), nodes: *nodes, later: self.later.save()? },
        )
    }

    fn region(&self, step: usize) -> Option<Ends> {
        self.later.region(step)
    }
}

struct Nothing;

impl Nothing {
    const FORM: &str = "zero";
}

impl ValueFunction for Nothing {
    fn value(&self, _: usize, states: &Block) -> Block {
        Block::filled(1, states.lanes(), 0.0)
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(Self::FORM, &())
    }
}
