//! Marks fits that have no last step, or that know their own error: exactly where the states are finitely many, and
//! otherwise by simulation.

pub(crate) mod paths;

use std::sync::Arc;

use retrograde_core_types::{Certificate, Fit, Problem, Refinement, SolveError, Watch};

use crate::convergence::remaining_error;
use crate::exact::PRECISION;
use crate::levels::{Marker, Standing, climb};
use crate::{Answer, Bound, Ending, Estimate, Evaluator, Tolerance, exact_value};

/// The most that is spent on listing a policy's states, unless a proof shows that the solver has listed them all.
const TRIAL_MEGABYTES: usize = 800;
const FIRST_PATHS: usize = 128;
const MOST_PATHS: usize = 1 << 22;

pub(crate) fn refine(
    problem: &Arc<dyn Problem>,
    refinement: Box<dyn Refinement>,
    tolerance: Tolerance,
    seed: u64,
    watch: &Watch,
) -> Result<Answer, SolveError> {
    let mut driver = Driver { problem, tolerance, seed, levels: Vec::new(), spread: None, fit: None, finite: true };
    let (answer, ending) = climb(&mut Certified(refinement), &mut driver, watch)?;
    Ok(Answer { ending, ..answer })
}

/// Gives each fit with its certificate.
pub(crate) struct Certified(pub Box<dyn Refinement>);

impl Refinement<(Fit, Option<Certificate>)> for Certified {
    fn refine(&mut self, watch: &Watch) -> Result<Option<(Fit, Option<Certificate>)>, SolveError> {
        Ok(self.0.refine(watch)?.map(|fit| (fit, self.0.certificate())))
    }

    fn is_fixed(&self) -> bool {
        self.0.is_fixed()
    }
}

struct Driver<'a> {
    problem: &'a Arc<dyn Problem>,
    tolerance: Tolerance,
    seed: u64,
    levels: Vec<f64>,
    /// The standard deviation of a path's payoff, once it has been measured.
    spread: Option<f64>,
    fit: Option<(Fit, Option<Certificate>)>,
    /// Whether policies may visit finitely many states.
    finite: bool,
}

impl Marker for Driver<'_> {
    type Fit = (Fit, Option<Certificate>);
    type Answer = Answer;

    fn receive(&mut self, fit: Self::Fit) -> Standing {
        let (value, certificate) = (fit.0.value, fit.1);
        self.fit = Some(fit);
        self.levels.push(value);
        let error = certificate.map(|own| own.error).or_else(|| remaining_error(&self.levels));
        let unsure = certificate.is_none() && self.spread.is_none() && matches!(self.tolerance, Tolerance::Relative(_));
        Standing { value, error, promising: error.is_some_and(|error| unsure || error <= self.allowed(value)) }
    }

    fn judge(answer: &Answer) -> (f64, bool) {
        (answer.value_error, answer.is_accurate())
    }

    fn mark(&mut self, watch: &Watch) -> Result<Answer, SolveError> {
        let (fit, certificate) =
            self.fit.clone().ok_or_else(|| SolveError::Diverged("the method gave no fit".into()))?;
        let own_error = certificate.map(|own| own.error).or_else(|| remaining_error(&self.levels));
        let own_error = own_error.unwrap_or((3.0 * (fit.value - self.levels[0]).abs()).max(0.05 * fit.value.abs()));
        let estimate = match self.exactly(&fit, certificate.is_some_and(|own| own.proven))? {
            Some(mean) => Estimate { mean, stderr: 0.0, spread: 0.0, paths: 0 },
            None => self.simulated(&fit, own_error, watch)?,
        };
        let sign = self.problem.spec().objective.sign();
        let bound = certificate.filter(|own| own.proven).map(|own| fit.value + sign * own.error);
        // No policy beats the optimum, so one that clearly beats the solver's value is the better estimate.
        let is_better = estimate.paths == 0 || sign * (estimate.mean - fit.value) > 4.0 * estimate.stderr;
        let (value, value_error) = match bound {
            // The optimum lies between what the policy earns and the bound. While they are far apart, it is nearer the first.
            Some(bound) if (bound - estimate.mean).abs() > 0.1 * estimate.mean.abs() => {
                (estimate.mean, (bound - estimate.mean).abs())
            }
            Some(bound) => {
                (0.5 * (bound + estimate.mean), 0.5 * (bound - estimate.mean).abs() + PRECISION * bound.abs())
            }
            None => {
                (if is_better { estimate.mean } else { fit.value }, own_error.max((estimate.mean - fit.value).abs()))
            }
        };
        if self.spread.is_none() && value_error > self.allowed(value) {
            self.spread = Some(self.evaluator(&fit).run_to(FIRST_PATHS, &Watch::default())?.spread);
        }
        Ok(Answer {
            value,
            value_error,
            policy_value: estimate.mean,
            policy_stderr: estimate.stderr,
            bound: bound.map(|value| Bound { value, stderr: 0.0 }),
            baseline: None,
            paths: estimate.paths,
            tolerance: self.allowed(value),
            effort: fit.effort,
            ending: Ending::Met,
            levels: self.levels.clone(),
            policy: fit.policy,
            value_function: fit.value_function,
        })
    }
}

impl<'a> Driver<'a> {
    fn allowed(&self, value: f64) -> f64 {
        self.tolerance.amount(value, self.spread.unwrap_or(0.0))
    }

    /// It runs to the end whatever the time, as there is no answer without it.
    fn exactly(&mut self, fit: &Fit, listed: bool) -> Result<Option<f64>, SolveError> {
        if !self.finite {
            return Ok(None);
        }
        let (guess, megabytes) = (fit.value_function.as_deref(), if listed { usize::MAX } else { TRIAL_MEGABYTES });
        let value = exact_value(self.problem, fit.policy.as_ref(), guess, megabytes, &Watch::default());
        self.finite = !matches!(value, Err(SolveError::Unsuited(_)));
        self.finite.then_some(value).transpose()
    }

    fn evaluator<'b>(&self, fit: &'b Fit) -> Evaluator<'b>
    where
        'a: 'b,
    {
        Evaluator::new(self.problem.as_ref(), fit.policy.as_ref(), fit.value_function.as_deref(), self.seed)
            .in_round(self.levels.len() as u64)
    }

    /// Simulates for as long as that can decide whether the fit is good enough.
    fn simulated(&mut self, fit: &Fit, own_error: f64, watch: &Watch) -> Result<Estimate, SolveError> {
        let mut evaluator = self.evaluator(fit);
        let mut estimate = evaluator.run_to(FIRST_PATHS, &Watch::default())?;
        loop {
            self.spread = Some(estimate.spread);
            let (allowed, gap, noise) =
                (self.allowed(fit.value), (estimate.mean - fit.value).abs(), 2.0 * estimate.stderr);
            let undecided = (noise > allowed || gap > allowed) && gap < allowed + 2.0 * noise;
            if own_error > allowed || !undecided || 4.0 * noise < allowed || estimate.paths >= MOST_PATHS {
                return Ok(estimate);
            }
            estimate = match evaluator.run_to(2 * estimate.paths, watch) {
                Err(SolveError::Cancelled | SolveError::OutOfTime) => return Ok(evaluator.estimate()),
                more => more?,
            };
        }
    }
}
