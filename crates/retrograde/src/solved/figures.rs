//! The figures of a solve, under the keys of its JSON.

use std::collections::BTreeMap;

use retrograde_core_types::Learned;
use retrograde_evaluation::{Answer, BsdeAnswer, Ending, PlantAnswer};
use serde::{Deserialize, Serialize};

use crate::{Sensitivity, Solution, Statistics};

/// What a solve found, and how. The optional keys after `levels` are left out where they do not apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// The best estimate of the answer.
    pub value: f64,
    /// How far the answer may be from it, counting every source of error.
    pub value_error: f64,
    /// An unbiased estimate of what the policy earns, from fresh paths.
    pub policy_value: Option<f64>,
    /// The standard error of that.
    pub policy_stderr: Option<f64>,
    /// A bound from the other side.
    pub bound: Option<f64>,
    /// The standard error of that.
    pub bound_stderr: Option<f64>,
    /// The method that ran.
    pub method: String,
    /// Where it ran.
    pub backend: String,
    /// The seed.
    pub seed: u64,
    /// How long it all took.
    pub seconds: f64,
    /// The tolerance, in the payoff's units.
    pub tolerance: f64,
    /// Whether the errors are within it.
    pub accurate: bool,
    /// The number of fresh paths; 0 if the policy's value is exact.
    pub paths: usize,
    /// Why the method suits the model.
    pub reason: String,
    /// The last level of effort, in a few words.
    pub effort: String,
    /// Why refinement ended.
    #[serde(with = "Keyword")]
    pub ending: Ending,
    /// The solver's own estimate at each level of effort, coarsest first.
    pub levels: Vec<f64>,
    /// What a naive strategy earns on the same paths, where the model has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_value: Option<f64>,
    /// The standard error of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_stderr: Option<f64>,
    /// For a market maker: the law of the policy's profit on a path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy_profit: Option<Statistics>,
    /// The same for the naive strategy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_profit: Option<Statistics>,
    /// The value with the noise switched off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intrinsic_value: Option<f64>,
    /// The error of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intrinsic_error: Option<f64>,
    /// The value less the intrinsic one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extrinsic_value: Option<f64>,
    /// For a plant: each control's gain on each thing that its agent observes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gains: Option<Vec<Vec<f64>>>,
    /// For a plant: each control as a formula.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<Vec<String>>,
    /// For a plant: what each agent has learned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agents: Option<Vec<LearnedAgent>>,
    /// The derivatives of the value, by parameter.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sensitivities: BTreeMap<String, Sensitivity>,
}

/// One agent's Q-function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LearnedAgent {
    /// Its basis functions.
    pub basis: Vec<String>,
    /// Their coefficients.
    pub coefficients: Vec<f64>,
    /// The root mean square of its Bellman error.
    pub bellman_error: f64,
}

/// A word that programs can match, whatever the phrase for people becomes.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Ending", rename_all = "kebab-case")]
enum Keyword {
    Met,
    Fixed,
    Stalled,
    NoRoom,
    OutOfTime,
    Cancelled,
}

impl Figures {
    /// The figures that do not depend on the sort of answer.
    fn blank<A>(solution: &Solution<A>, seed: u64, [value, value_error, tolerance]: [f64; 3], ending: Ending) -> Self {
        Self {
            value,
            value_error,
            policy_value: None,
            policy_stderr: None,
            bound: None,
            bound_stderr: None,
            method: solution.method.into(),
            backend: solution.backend.name().into(),
            seed,
            seconds: solution.seconds,
            tolerance,
            accurate: value_error <= tolerance,
            paths: 0,
            reason: solution.reason.clone(),
            effort: String::new(),
            ending,
            levels: Vec::new(),
            baseline_value: None,
            baseline_stderr: None,
            policy_profit: None,
            baseline_profit: None,
            intrinsic_value: None,
            intrinsic_error: None,
            extrinsic_value: None,
            gains: None,
            feedback: None,
            agents: None,
            sensitivities: BTreeMap::new(),
        }
    }

    pub(crate) fn of_decisions(solution: &Solution<Answer>, seed: u64) -> Self {
        let answer = &solution.answer;
        Self {
            policy_value: Some(answer.policy_value),
            policy_stderr: Some(answer.policy_stderr),
            bound: answer.bound.map(|bound| bound.value),
            bound_stderr: answer.bound.map(|bound| bound.stderr),
            baseline_value: answer.baseline.map(|baseline| baseline.mean),
            baseline_stderr: answer.baseline.map(|baseline| baseline.stderr),
            accurate: answer.is_accurate(),
            paths: answer.paths,
            effort: answer.effort.clone(),
            levels: answer.levels.clone(),
            ..Self::blank(solution, seed, [answer.value, answer.value_error, answer.tolerance], answer.ending)
        }
    }

    pub(crate) fn of_bsde(solution: &Solution<BsdeAnswer>, seed: u64) -> Self {
        let answer = &solution.answer;
        Self {
            paths: answer.paths,
            effort: answer.effort.clone(),
            levels: answer.levels.clone(),
            ..Self::blank(solution, seed, [answer.value, answer.value_error, answer.tolerance], answer.ending)
        }
    }

    pub(crate) fn of_plant(solution: &Solution<PlantAnswer>, seed: u64) -> Self {
        let answer = &solution.answer;
        let agent = |agent: &Learned| {
            let (basis, coefficients) = agent.terms.iter().map(|(term, own)| (term.to_string(), own)).unzip();
            LearnedAgent { basis, coefficients, bellman_error: agent.bellman_error }
        };
        Self {
            policy_value: answer.policy_value,
            policy_stderr: answer.policy_value.map(|_| 0.0),
            effort: answer.fit.effort.clone(),
            gains: Some(answer.gains.clone()),
            feedback: Some(answer.fit.feedback.iter().map(ToString::to_string).collect()),
            agents: Some(answer.fit.agents.iter().map(agent).collect()),
            ..Self::blank(solution, seed, [answer.value, answer.value_error, answer.tolerance], answer.ending)
        }
    }

    pub(crate) fn add_intrinsic(&mut self, intrinsic: &Self) {
        (self.intrinsic_value, self.intrinsic_error) = (Some(intrinsic.value), Some(intrinsic.value_error));
        self.extrinsic_value = Some(self.value - intrinsic.value);
        if self.accurate && !intrinsic.accurate {
            (self.accurate, self.ending) = (false, intrinsic.ending);
        }
    }

    /// The object that `--json` prints. A number that is not finite is null.
    pub fn to_json(&self) -> serde_json::Value {
        let mut json = serde_json::json!(self);
        for (name, found) in &self.sensitivities {
            json["sensitivities"][name] = found.to_json();
        }
        json
    }
}
