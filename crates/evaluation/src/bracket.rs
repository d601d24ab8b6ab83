//! Answers that stand between a policy's value and a dual bound.

use std::sync::Arc;

use retrograde_core_types::pilot::rough_payoff;
use retrograde_core_types::{Fit, Problem, Refinement, SolveError, Watch};

use crate::driver::MOST_PATH_STEPS;
use crate::levels::{Marker, Standing};
use crate::{Answer, Bound, Dual, Ending, Estimate, Evaluator, Gap, Tolerance};

/// A fit is simulated once its shortfall is within this share of the tolerance. Sooner, the paths that it takes to fit
/// the sampling error into the rest would cost more than the next level.
const WORTH_MARKING: f64 = 0.7;

/// A control policy is taken to lose at least this share of its gap. The rest is the slack of the charges, which no
/// finer fit removes.
const RELAXATION_SHARE: f64 = 0.25;

/// A standard error is trusted from this many paths on.
const LEAST_PATHS: usize = 2048;

/// Whether to bound the value from the other side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bounding {
    /// For stopping, and for control where the solver wants it, if it is cheap.
    #[default]
    WhereCheap,
    /// Wherever there is a bound to be had.
    Always,
    /// Nowhere.
    Never,
}

/// What is asked of one solve.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub problem: &'a Arc<dyn Problem>,
    pub tolerance: Tolerance,
    pub bounding: Bounding,
    pub seed: u64,
}

impl Request<'_> {
    /// The gap of an answer's policy. Running out of time costs the bound and not the answer.
    fn gap(&self, answer: &Answer, watch: &Watch) -> Result<Option<Gap>, SolveError> {
        let Some(value_function) = answer.value_function.as_deref() else { return Ok(None) };
        let dual = Dual::new(self.problem, answer.policy.as_ref(), value_function, self.seed);
        let gap = match self.bounding {
            Bounding::Never => Ok(None),
            Bounding::WhereCheap => dual.gap(answer.tolerance, watch),
            Bounding::Always => dual.patient().gap(answer.tolerance, watch),
        };
        if let Err(SolveError::Cancelled | SolveError::OutOfTime) = gap { Ok(None) } else { gap }
    }

    fn bound(&self, answer: &Answer, gap: Gap) -> Bound {
        let value = answer.policy_value + self.problem.spec().objective.sign() * gap.mean;
        Bound { value, stderr: answer.policy_stderr.hypot(gap.stderr) }
    }

    /// Adds a bound to the answer of a method whose levels converge. The truth lies in the bracket, so a value outside
    /// it is moved in, and no error need reach beyond it.
    pub fn bracket(&self, answer: Answer, watch: &Watch) -> Result<Answer, SolveError> {
        let Some(gap) = self.gap(&answer, watch)? else { return Ok(answer) };
        let (bound, sign) = (self.bound(&answer, gap), self.problem.spec().objective.sign());
        let ends = [answer.policy_value - sign * 3.0 * answer.policy_stderr, bound.value + sign * 3.0 * bound.stderr];
        let [lo, hi] = [ends[0].min(ends[1]), ends[0].max(ends[1])];
        // Paths that all earn the same have missed any rare event that the solver counted.
        let is_blind = bound.stderr == 0.0 && !self.problem.spec().sources.is_empty();
        let value = if is_blind { answer.value } else { answer.value.max(lo).min(hi) };
        let value_error =
            if is_blind { answer.value_error } else { answer.value_error.min((value - lo).max(hi - value)) };
        Ok(Answer { value, value_error, bound: Some(bound), ..answer })
    }
}

/// The fits of a solver, each with its [`Refinement::shortfall`].
pub(crate) struct WithShortfall<'a>(pub &'a mut dyn Refinement);

impl Refinement<(Fit, f64)> for WithShortfall<'_> {
    fn refine(&mut self, watch: &Watch) -> Result<Option<(Fit, f64)>, SolveError> {
        Ok(self.0.refine(watch)?.map(|fit| (fit, self.0.shortfall().unwrap_or(f64::INFINITY))))
    }

    fn is_fixed(&self) -> bool {
        self.0.is_fixed()
    }
}

/// Marks a method whose own value is too noisy to quote. The optimum lies between what its policy earns on fresh paths
/// and that plus a shortfall: the dual gap of a stopping problem, and otherwise the solver's estimate, held to any gap.
pub(crate) struct Sampled<'a> {
    request: Request<'a>,
    is_fixed: bool,
    levels: Vec<f64>,
    /// The standard deviation of a path's payoff, once it has been measured.
    spread: Option<f64>,
    latest: Option<(Fit, f64)>,
}

impl<'a> Sampled<'a> {
    pub fn new(request: Request<'a>, is_fixed: bool) -> Self {
        Self { request, is_fixed, levels: Vec::new(), spread: None, latest: None }
    }

    fn answer(&self, fit: &Fit, estimate: &Estimate, shortfall: Gap) -> Answer {
        let value = estimate.mean + self.request.problem.spec().objective.sign() * 0.5 * shortfall.mean;
        Answer {
            value,
            value_error: 0.5 * shortfall.mean + 2.0 * estimate.stderr.hypot(0.5 * shortfall.stderr),
            policy_value: estimate.mean,
            policy_stderr: estimate.stderr,
            bound: None,
            baseline: None,
            paths: estimate.paths,
            tolerance: self.request.tolerance.amount(estimate.mean, estimate.spread.max(self.spread.unwrap_or(0.0))),
            effort: fit.effort.clone(),
            ending: Ending::Met,
            levels: self.levels.clone(),
            policy: fit.policy.clone(),
            value_function: fit.value_function.clone(),
        }
    }

    /// The paths that would bring an answer within its tolerance, or as near as is worth going.
    fn paths_wanted(&self, answer: &Answer, shortfall: Gap) -> usize {
        let half_room = 0.5 * (answer.tolerance - 0.5 * shortfall.mean);
        let allowed = (half_room.max(0.0).powi(2) - 0.25 * shortfall.stderr.powi(2)).sqrt();
        let allowed = match allowed > 0.12 * answer.tolerance {
            true => allowed,
            false if self.is_fixed => 0.25 * answer.tolerance,
            false => (0.25 * shortfall.mean).max(0.25 * answer.tolerance),
        };
        let factor = (answer.policy_stderr / allowed).powi(2);
        let wanted = if factor > 1.0 { (1.05 * factor).min(16.0) * answer.paths as f64 } else { 0.0 };
        (wanted as usize).min(MOST_PATH_STEPS / self.request.problem.spec().steps().unwrap_or(1))
    }
}

impl Marker for Sampled<'_> {
    type Fit = (Fit, f64);
    type Answer = Answer;

    fn receive(&mut self, latest: (Fit, f64)) -> Standing {
        let (value, shortfall) = (latest.0.value, latest.1);
        self.levels.push(value);
        self.latest = Some(latest);
        let allowed = self.request.tolerance.amount(value, self.spread.unwrap_or(0.0));
        // Until the spread is known, so is the tolerance only in part.
        let unsure = self.spread.is_none() && self.levels.len() > 3;
        Standing { value, error: None, promising: unsure || shortfall <= WORTH_MARKING * allowed }
    }

    fn judge(answer: &Answer) -> (f64, bool) {
        (answer.value_error, answer.is_accurate())
    }

    fn mark(&mut self, watch: &Watch) -> Result<Answer, SolveError> {
        let (fit, claimed) =
            self.latest.clone().ok_or_else(|| SolveError::Diverged("the method gave no fit".into()))?;
        let Request { problem, seed, .. } = self.request;
        let mut evaluator = Evaluator::new(problem.as_ref(), fit.policy.as_ref(), fit.value_function.as_deref(), seed)
            .in_round(self.levels.len() as u64);
        // A first batch runs even if `watch` says to stop, as there is no answer without one.
        evaluator.run_to(512, &Watch::default())?;
        let mut run_to = |paths| match evaluator.run_to(paths, watch) {
            Err(SolveError::Cancelled | SolveError::OutOfTime) => Ok(evaluator.estimate()),
            estimate => estimate,
        };
        let mut estimate = run_to(LEAST_PATHS)?;
        let mut shortfall = Gap { mean: claimed.min(estimate.spread.max(estimate.mean.abs())), stderr: 0.0 };
        let gap = self.request.gap(&self.answer(&fit, &estimate, shortfall), watch)?;
        shortfall = match gap {
            Some(gap) if problem.spec().stopping || gap.mean < shortfall.mean => gap,
            Some(gap) => Gap { mean: shortfall.mean.max(RELAXATION_SHARE * gap.mean), stderr: 0.0 },
            None => shortfall,
        };
        self.spread = Some(estimate.spread);
        if estimate.spread == 0.0 && !problem.spec().sources.is_empty() {
            // No path met anything of note, so all that rare paths bring is error, and more for a better policy.
            let [mean, spread] = rough_payoff(problem, fit.policy.as_ref(), seed)?;
            self.spread = Some(spread);
            shortfall.stderr = shortfall.stderr.max(4.0 * (mean - estimate.mean).abs());
        }
        loop {
            let answer = self.answer(&fit, &estimate, shortfall);
            estimate = run_to(self.paths_wanted(&answer, shortfall))?;
            if estimate.paths == answer.paths {
                return Ok(Answer { bound: gap.map(|gap| self.request.bound(&answer, gap)), ..answer });
            }
        }
    }
}
