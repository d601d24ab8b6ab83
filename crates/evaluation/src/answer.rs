//! What is asked for, and what comes back.

use std::fmt;
use std::sync::Arc;

use retrograde_core_types::{Policy, ValueFunction};

use crate::Estimate;

/// How accurate an answer must be. It bounds the value's error and twice the policy's standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// A share of the value, or of a tenth of the standard deviation of a path's payoff if that is larger.
    Relative(f64),
    /// An amount in the payoff's own units.
    Absolute(f64),
}

impl Default for Tolerance {
    fn default() -> Self {
        Self::Relative(0.002)
    }
}

impl Tolerance {
    /// The amount that is allowed.
    pub fn amount(self, value: f64, spread: f64) -> f64 {
        match self {
            Self::Relative(share) => share * value.abs().max(0.1 * spread),
            Self::Absolute(amount) => amount,
        }
    }
}

/// Why refinement ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The tolerance was met.
    Met,
    /// An option fixed the size.
    Fixed,
    /// Finer levels stopped helping.
    Stalled,
    /// The method has no finer level within its limits.
    NoRoom,
    /// The time limit passed, or the next level would pass it.
    OutOfTime,
    /// The observer asked to stop.
    Cancelled,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Met => "the tolerance was met",
            Self::Fixed => "an option fixed the size",
            Self::Stalled => "refining stopped helping",
            Self::NoRoom => "there was no room to refine further",
            Self::OutOfTime => "the time limit left no time to refine further",
            Self::Cancelled => "it was interrupted",
        })
    }
}

/// A dual bound: above a maximum, or below a minimum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    /// An unbiased estimate of it.
    pub value: f64,
    /// The standard error of that.
    pub stderr: f64,
}

/// A value, a policy and their errors.
#[derive(Clone)]
pub struct Answer {
    /// The best estimate of the optimal value.
    pub value: f64,
    /// How far the optimal value may be from it, counting every source of error.
    pub value_error: f64,
    /// An unbiased estimate of what the policy earns, from fresh paths.
    pub policy_value: f64,
    /// The standard error of that.
    pub policy_stderr: f64,
    /// The number of paths behind it.
    pub paths: usize,
    /// A bound on the optimal value from the other side, if one was found.
    pub bound: Option<Bound>,
    /// What a naive strategy earns on the same paths, if the problem has one.
    pub baseline: Option<Estimate>,
    /// The tolerance, in the payoff's units.
    pub tolerance: f64,
    /// The solver's last level of effort, in a few words.
    pub effort: String,
    /// Why refinement ended.
    pub ending: Ending,
    /// The solver's own estimate at each level, coarsest first.
    pub levels: Vec<f64>,
    /// The policy.
    pub policy: Arc<dyn Policy>,
    /// The value function, if the method has one.
    pub value_function: Option<Arc<dyn ValueFunction>>,
}

impl Answer {
    /// Whether the errors are within the tolerance.
    pub fn is_accurate(&self) -> bool {
        self.value_error <= self.tolerance && 2.0 * self.policy_stderr <= self.tolerance
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { value, value_error, policy_value, policy_stderr, paths, ending, levels, .. } = self;
        write!(
            f,
            "{value} ± {value_error:e}; policy {policy_value} ± {policy_stderr:e} on {paths} paths; {ending}; levels {levels:?}"
        )
    }
}
