//! The methods. Each file holds what is particular to one; the loop that they share is in `backward`.

mod actor;
mod actor_critic;
mod costates;
mod direct;
mod hybrid;
mod later;
mod performance;

use retrograde_core_types::{Problem, SolveError};

use crate::backward::Improve;
use crate::kit::Kit;
use crate::model::{Branch, Choices, Noise, Traits};

/// A way to train a policy, from chapters 1, 5 and 6 of Huré (2019).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// NNContPI, Algorithm 6.1: each step's amounts climb the payoff of whole paths under the later policies.
    NnContPi,
    /// ClassifPI, Algorithm 6.2: each step's options are classified by the payoff of whole paths.
    ClassifPi,
    /// Hybrid-Now, Algorithm 6.3: each step's policy climbs the reward plus a regression of the next value.
    HybridNow,
    /// Hybrid-LaterQ, Algorithm 6.4: the next value is interpolated where the policy leads, and its expectation is
    /// taken on a quantizer.
    HybridLaterQ,
    /// ClassifHybrid, Algorithm 6.6: Hybrid-Now with a classifier for the options, and an amount for each.
    ClassifHybrid,
    /// The policies of all steps climb the payoff of whole paths at once.
    DirectPolicy,
    /// Algorithm 1.4: a critic learns the worth of each control, and the actor climbs that.
    ActorCritic,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 7] = [
        Self::ClassifHybrid,
        Self::HybridNow,
        Self::DirectPolicy,
        Self::NnContPi,
        Self::ClassifPi,
        Self::HybridLaterQ,
        Self::ActorCritic,
    ];

    /// The name that `--method` takes.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NnContPi => "nn-cont-pi",
            Self::ClassifPi => "classif-pi",
            Self::HybridNow => "hybrid-now",
            Self::HybridLaterQ => "hybrid-later-q",
            Self::ClassifHybrid => "classif-hybrid",
            Self::DirectPolicy => "direct-policy",
            Self::ActorCritic => "actor-critic",
        }
    }

    /// Why the method suits `problem`, or why not.
    pub(crate) fn assess(self, problem: &dyn Problem) -> Result<String, String> {
        let spec = problem.spec();
        let graph = problem.graph().ok_or("networks train on a problem's expressions, and this one has none")?;
        spec.steps().ok_or("it needs a fixed number of steps")?;
        let choices = Choices::new(spec, graph);
        let traits = Traits::new(spec, graph, &choices);
        let (has_amounts, has_options) = (!choices.amounts.is_empty(), choices.scores > 0);
        let follows_paths = matches!(self, Self::NnContPi | Self::DirectPolicy);
        let refusals = [
            (!has_amounts && !has_options, "there is no decision to learn"),
            (
                has_options && (follows_paths || self == Self::ActorCritic),
                "it takes continuous controls only; `classif-hybrid` also takes choices",
            ),
            (
                has_amounts && self == Self::ClassifPi,
                "it takes finite controls only; `classif-hybrid` also takes amounts",
            ),
            (!has_options && self == Self::ClassifHybrid, "there is no discrete choice to classify"),
            (
                follows_paths && (traits.terminal_jumps || traits.step_jumps || traits.steers_chances),
                "the gradient of a path would miss the jumps that the controls cause; `hybrid-now` smooths them",
            ),
            (
                self != Self::ActorCritic && !Noise::is_differentiable(spec, graph, &choices),
                "a continuous control sets the law of a count, which has no gradient; `actor-critic` needs none",
            ),
        ];
        if let Some((_, reason)) = refusals.into_iter().find(|(applies, _)| *applies) {
            return Err(reason.into());
        }
        if self == Self::HybridLaterQ {
            Noise::quantizable(spec)?;
        }
        let how = match self {
            Self::NnContPi | Self::DirectPolicy => "whole paths have a gradient in the controls",
            Self::ClassifPi | Self::ClassifHybrid => "a classifier makes the discrete choices",
            Self::HybridNow | Self::HybridLaterQ => "a learned value guides each step",
            Self::ActorCritic => "a critic learns what the controls are worth",
        };
        let states = spec.states.len();
        Ok(format!("networks cover {states} state dimension{}, and {how}", if states == 1 { "" } else { "s" }))
    }

    /// Its part of the backward loop, and its rule for the expectation over one step.
    pub(crate) fn prepare(self, kit: &Kit, seed: u64) -> Result<(Box<dyn Improve>, Vec<Branch>), SolveError> {
        let sampled = kit.dynamics.noise.sampled_rule();
        let method: Box<dyn Improve> = match self {
            Self::NnContPi => Box::new(performance::ContinuousIteration::new(kit)?),
            Self::ClassifPi => Box::new(performance::FiniteIteration::new(kit)?),
            Self::HybridNow | Self::ClassifHybrid => Box::new(hybrid::Hybrid::new(kit)?),
            Self::HybridLaterQ => return Ok((Box::new(later::Later::new(kit)?), later::rule(kit, seed)?)),
            Self::DirectPolicy => Box::new(direct::Direct::new(kit)?),
            Self::ActorCritic => Box::new(actor_critic::ActorCritic::new(kit)?),
        };
        Ok((method, sampled))
    }
}
