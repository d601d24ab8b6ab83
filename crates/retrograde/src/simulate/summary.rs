//! What simulation reports.

use std::collections::BTreeMap;

use ndarray::{Array1, Array3, ArrayView2, s};
use serde::{Deserialize, Serialize};

const QUANTILES: [f64; 7] = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99];
const TAILS: [f64; 2] = [0.01, 0.05];

/// A quantity with no more values than this gets the chance of each.
const MOST_VALUES: usize = 200;

/// The result of [`Solved::simulate`](crate::Solved::simulate).
#[derive(Clone, Debug, PartialEq)]
pub struct Simulation {
    /// The figures.
    pub summary: Summary,
    /// The discounted payoff of every path, or its average per step.
    pub payoffs: Array1<f64>,
    /// The paths that were kept.
    pub paths: Paths,
}

/// Whole paths.
#[derive(Clone, Debug, PartialEq)]
pub struct Paths {
    /// `n` and `t`; the components of the states, controls, noises and definitions; then `payoff`, which is what the
    /// step pays, and `discount`, which is what that counts for.
    pub columns: Vec<String>,
    /// By path, step and column. What has no value, such as a control at the end or anything after it, is not a number.
    pub values: Array3<f64>,
}

impl Paths {
    /// One column, by path and step.
    pub fn column(&self, name: &str) -> Option<ArrayView2<'_, f64>> {
        Some(self.values.slice(s![.., .., self.columns.iter().position(|own| own == name)?]))
    }
}

/// The figures of a simulation, under the keys of its JSON. Lists by step begin at `first_step`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The mean payoff.
    pub policy_value: f64,
    /// Its standard error; 0 for a history.
    pub policy_stderr: f64,
    /// The number of paths.
    pub paths: usize,
    /// The step at which they start.
    pub first_step: usize,
    /// The most steps that one took.
    pub steps: usize,
    /// The seed.
    pub seed: u64,
    /// The standard deviation of a path's payoff.
    pub standard_deviation: f64,
    /// Quantiles of a path's payoff, by level, such as `"0.05"`.
    pub quantiles: BTreeMap<String, f64>,
    /// The mean payoff of the worst paths, by their share.
    pub expected_shortfall: BTreeMap<String, f64>,
    /// The mean of each state by step, over the paths that have not ended.
    pub expected_states: BTreeMap<String, Vec<f64>>,
    /// The same for each control.
    pub expected_controls: BTreeMap<String, Vec<f64>>,
    /// The share of paths that reach each step.
    pub survival: Vec<f64>,
    /// For a stopping model, the share of all paths that stop at each step.
    pub exercise_probabilities: Option<Vec<f64>>,
    /// For a stationary model, the law of each state and control over the second half of the steps.
    pub long_run: Option<BTreeMap<String, Statistics>>,
    /// The share of decisions made outside the region where the policy was trained.
    pub outside_share: f64,
    /// The share of decisions that were not admissible in this world, and gave way to the nearest that was.
    pub adjusted_share: f64,
    /// What the user should know of this run.
    pub notes: Vec<String>,
}

impl Summary {
    /// The object that `--json` prints. A number that is not finite is null.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}

/// The law of a sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub standard_deviation: f64,
    /// Its quantiles, by level.
    pub quantiles: BTreeMap<String, f64>,
    /// Each value with its chance, if there are few.
    pub probabilities: Option<Vec<[f64; 2]>>,
}

impl Statistics {
    /// Sorts `sample`, which is not empty.
    pub(crate) fn of(sample: &mut [f64]) -> Self {
        sample.sort_unstable_by(f64::total_cmp);
        let (count, view) = (sample.len() as f64, ndarray::aview1(sample));
        let quantile = |level: f64| (level.to_string(), sample[((level * count).ceil() as usize).max(1) - 1]);
        let runs = sample.chunk_by(|a, b| b - a <= 1e-9 * b.abs()).take(MOST_VALUES + 1);
        let chances: Vec<_> = runs.map(|run| [run[0], run.len() as f64 / count]).collect();
        Self {
            mean: view.sum() / count,
            standard_deviation: if sample.len() > 1 { view.std(1.0) } else { 0.0 },
            quantiles: QUANTILES.map(quantile).into(),
            probabilities: (chances.len() <= MOST_VALUES.min(sample.len() / 4)).then_some(chances),
        }
    }
}

/// The mean of each tail of a sample that comes worst first. The path on the edge counts in part.
pub(super) fn shortfalls(worst_first: impl ExactSizeIterator<Item = f64> + Clone) -> BTreeMap<String, f64> {
    let mean = |share: f64| {
        let count = share * worst_first.len() as f64;
        let weighted =
            worst_first.clone().zip(0..).map(|(payoff, rank)| payoff * (count - f64::from(rank)).clamp(0.0, 1.0));
        (share.to_string(), weighted.sum::<f64>() / count)
    };
    TAILS.map(mean).into()
}
