//! A random walk whose every policy of constant pushes has a known value.

use retrograde_core_types::{Block, ControlSpec, Horizon, Objective, Policy, Problem, Source};
use retrograde_core_types::{Spec, StateSpec, Transition, ValueFunction};

pub const STEPS: usize = 4;
const DISCOUNT: f64 = 0.9;

/// From 1, it moves by the push and the sum of the draws, and pays where it lands. A varying source takes the state
/// as its argument.
pub struct Walk(Spec);

impl Walk {
    pub fn new(sources: &[Source]) -> Self {
        Self(Spec {
            states: vec![StateSpec::new("x", 1.0)],
            controls: vec![ControlSpec::between("push", 0.0, 1.0)],
            sources: sources.into(),
            ..Spec::new(Objective::Maximize, Horizon::Steps(STEPS))
        })
    }

    /// What is earned from `x` at `step`, if one step takes the mean from `m` to `moved(m)`.
    pub fn value(step: usize, x: f64, moved: &impl Fn(f64) -> f64) -> f64 {
        if step == STEPS { 0.0 } else { moved(x) + DISCOUNT * Self::value(step + 1, moved(x), moved) }
    }
}

impl Problem for Walk {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn transition(&self, _: usize, states: &Block, pushes: &Block, draws: &Block) -> Transition {
        let next = draws.view().rows().into_iter().fold(&states.view() + &pushes.view(), |sum, draw| sum + draw);
        let next = Block::from(next.view());
        Transition { payoff: next.clone(), next, discount: Block::filled(1, states.lanes(), DISCOUNT) }
    }

    fn law_arguments(&self, _: usize, states: &Block, _: &Block) -> Block {
        if self.0.sources.iter().any(|source| source.arguments() > 0) {
            states.clone()
        } else {
            Block::scratch(0, states.lanes())
        }
    }
}

pub struct Push(pub f64);

impl Policy for Push {
    fn decide(&self, _: usize, states: &Block) -> Block {
        Block::filled(1, states.lanes(), self.0)
    }
}

/// A value function from a formula of the step and the state.
pub struct Guess(pub fn(usize, f64) -> f64);

impl ValueFunction for Guess {
    fn value(&self, step: usize, states: &Block) -> Block {
        states.view().mapv(|x| self.0(step, x)).view().into()
    }
}
