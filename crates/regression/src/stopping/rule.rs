//! When to stop: where stopping pays more than the fitted value of going on.

use std::sync::Arc;

use retrograde_core_types::saved::{Reader, Restored, Unreadable, require};
use retrograde_core_types::{
    Block, Features, Laws, Policy, Problem, Saved, SavedFeatures, SolveError, Stream, Transition, ValueFunction,
};
use retrograde_expr::substitute;
use serde::{Deserialize, Serialize};

use crate::Fitted;
use crate::fitted::PlainFit;
use crate::paths::Forward;

/// A stopping problem, in rewards: payoffs with the sign that makes more better.
pub(super) struct Contract {
    pub problem: Arc<dyn Problem>,
    pub features: Features,
    pub steps: usize,
    pub sign: f64,
    /// The payoff for stopping, compiled apart from the rest of the step.
    exit: Option<Features>,
    /// Where a path can end whatever is decided: what it is then paid, and whether it is still alive.
    pub ending: Option<Features>,
}

impl Contract {
    pub fn new(problem: Arc<dyn Problem>, features: Features) -> Result<Self, SolveError> {
        let (mut exit, mut ending) = (None, None);
        if let Some(graph) = problem.graph() {
            let [stopping, going_on] = [1.0, 0.0].map(|choice| {
                substitute(&[graph.exit.clone(), graph.alive.clone()], &[(graph.controls[0].clone(), choice.into())])
            });
            exit = Some(Features::given(graph, stopping[..1].to_vec())?);
            ending = going_on[1].as_scalar().is_none().then(|| Features::given(graph, going_on)).transpose()?;
        }
        let (steps, sign) = (problem.spec().steps().unwrap_or(0), problem.spec().objective.sign());
        Ok(Self { exit, ending, problem, features, steps, sign })
    }

    /// One row: the reward for stopping, or minus infinity where that is not allowed.
    pub fn stop(&self, step: usize, states: &Block) -> Block {
        let (spec, stop) = (self.problem.spec(), Block::filled(1, states.lanes(), 1.0));
        let mut rewards = match &self.exit {
            Some(exit) => exit.at(step, states),
            None => {
                self.problem
                    .transition(step, states, &stop, &Block::filled(spec.sources.len(), states.lanes(), 0.0))
                    .payoff
            }
        };
        rewards.as_mut_slice().iter_mut().for_each(|reward| *reward *= self.sign);
        let excess = self.problem.limits(step, states, &stop);
        for (row, limit) in spec.limits.iter().enumerate() {
            for (reward, &excess) in rewards.as_mut_slice().iter_mut().zip(excess.row(row)) {
                *reward = if excess <= limit.tolerance { *reward } else { f64::NEG_INFINITY };
            }
        }
        rewards
    }

    /// The laws of the noise for paths that go on.
    pub fn laws(&self, step: usize, states: &Block) -> Vec<Laws> {
        let arguments = self.problem.law_arguments(step, states, &Block::filled(1, states.lanes(), 0.0));
        Laws::resolve(&self.problem.spec().sources, &arguments)
    }

    /// The step of paths that go on.
    pub fn go_on(&self, step: usize, states: &Block, draws: &Block) -> Transition {
        self.problem.transition(step, states, &Block::filled(1, states.lanes(), 0.0), draws)
    }
}

impl Forward for Contract {
    fn initial(&self, lanes: usize) -> Block {
        self.problem.spec().initial(lanes)
    }

    fn next(&self, step: usize, states: &Block, rng: &mut Stream) -> Block {
        self.go_on(step, states, &Laws::draw(&self.laws(step, states), states.lanes(), rng)).next
    }
}

/// The reward for going on from one step.
pub(super) struct Continuation {
    pub fitted: Fitted,
    /// The least that stopping or going on was seen to bring. A fit that dips below it would stop for nothing.
    pub floor: f64,
}

/// The policy and the value function from some step on.
pub(super) struct Rule {
    pub contract: Arc<Contract>,
    /// From the last step back.
    pub continuations: Vec<Continuation>,
}

impl Rule {
    /// One row: the reward for going on from `states`, which have these `features`.
    pub fn go_on(&self, step: usize, states: &Block, features: &Block) -> Block {
        let Continuation { fitted, floor } = &self.continuations[self.contract.steps - 1 - step];
        let mut rewards = fitted.at(features);
        rewards.as_mut_slice().iter_mut().for_each(|reward| *reward = reward.max(*floor));
        if let Some(ending) = self.contract.ending.as_ref().map(|ending| ending.at(step, states)) {
            for ((reward, payoff), &alive) in rewards.row_mut(0).iter_mut().zip(ending.row(0)).zip(ending.row(1)) {
                *reward = if alive == 0.0 { self.contract.sign * payoff } else { *reward };
            }
        }
        rewards
    }

    /// The most basis functions at any step.
    pub fn size(&self) -> usize {
        self.continuations.iter().map(|continuation| continuation.fitted.size()).max().unwrap_or(0)
    }

    /// The reward for stopping, with each entry replaced by `choose` of it and the reward for going on.
    fn compare(&self, step: usize, states: &Block, choose: impl Fn(f64, f64) -> f64) -> Block {
        let go_on = self.go_on(step, states, &self.contract.features.at(step, states));
        let mut stop = self.contract.stop(step, states);
        stop.as_mut_slice().iter_mut().zip(go_on.as_slice()).for_each(|(stop, &go_on)| *stop = choose(*stop, go_on));
        stop
    }
}

impl Policy for Rule {
    fn decide(&self, step: usize, states: &Block) -> Block {
        self.compare(step, states, |stop, go_on| f64::from(stop > go_on))
    }

    fn save(&self) -> Option<Saved> {
        let continuations = self.continuations.iter().map(|own| (PlainFit::of(&own.fitted), own.floor)).collect();
        Saved::new(STOPPING_READER.form, &PlainRule { features: self.contract.features.save(), continuations })
    }
}

impl ValueFunction for Rule {
    fn value(&self, step: usize, states: &Block) -> Block {
        if step == self.contract.steps {
            return self.contract.problem.terminal(states);
        }
        self.compare(step, states, |stop, go_on| self.contract.sign * if go_on > stop { go_on } else { stop })
    }
}

/// Reads back the policies of regress-now for stopping.
pub const STOPPING_READER: Reader = Reader { form: "regression-stopping", restore };

#[derive(Serialize, Deserialize)]
struct PlainRule {
    features: SavedFeatures,
    /// From the last step back, each with its floor.
    continuations: Vec<(PlainFit, f64)>,
}

fn restore(saved: &Saved, problem: &Arc<dyn Problem>) -> Result<Restored, Unreadable> {
    let PlainRule { features, continuations } = saved.read()?;
    require(problem.spec().stopping && problem.spec().steps() == Some(continuations.len()), "the stopping rule")?;
    let contract = Arc::new(Contract::new(problem.clone(), features.restore(problem.as_ref())?)?);
    let continuation = |(fit, floor): (PlainFit, f64)| {
        fit.restore(contract.features.count(), 1).map(|fitted| Continuation { fitted, floor })
    };
    let continuations = continuations.into_iter().map(continuation).collect::<Result<_, _>>()?;
    Ok(Restored::both(Rule { contract, continuations }))
}
