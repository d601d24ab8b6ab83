//! Refines a solver of decision problems until its error is within a tolerance.
//!
//! The error is the larger of two independent measures. One is how much the solver's value still moves from level to
//! level. The other is the gap between that value and what its policy earns on the model as written, which shows
//! whatever all the levels get wrong alike.
//!
//! Over a long horizon a policy is good well before the solver's value is, as small errors of interpolation add up in
//! the value alone. If what the policies of successive levels earn has settled, the answer is built on that.

use std::sync::Arc;

use retrograde_core_types::pilot::payoff_spread;
use retrograde_core_types::{Fit, Problem, SolveError, Solver, Watch};

use crate::bracket::{Bounding, Request, Sampled, WithShortfall};
use crate::convergence::{remaining_error, remaining_grid_error};
use crate::levels::{Marker, Standing, check_tolerance, climb};
use crate::{Answer, Ending, Estimate, Evaluator, Tolerance};

/// No evaluation takes more steps of paths than this.
pub(crate) const MOST_PATH_STEPS: usize = 2_000_000_000;

/// A policy's loss is taken to be at least this share of the gap between what it earns and the solver's value.
const LOSS_PER_GAP: f64 = 0.25;

/// The paths on which the policies of successive levels are compared.
const FIRST_PATHS: usize = 512;

/// Solves `problem` to `tolerance`. If `watch` stops it, it returns the best answer so far, if there is one.
pub fn refine(
    problem: &Arc<dyn Problem>,
    solver: &dyn Solver,
    tolerance: Tolerance,
    seed: u64,
    watch: &Watch,
) -> Result<Answer, SolveError> {
    refine_and_bound(problem, solver, tolerance, Bounding::default(), seed, watch)
}

/// As [`refine`], with a say in whether there is a dual bound.
pub fn refine_and_bound(
    problem: &Arc<dyn Problem>,
    solver: &dyn Solver,
    tolerance: Tolerance,
    bounding: Bounding,
    seed: u64,
    watch: &Watch,
) -> Result<Answer, SolveError> {
    check_tolerance(tolerance)?;
    let mut refinement = solver.start(problem.clone(), seed, watch)?;
    if let Some(jumps) = problem.jumps() {
        return crate::jump::refine(problem, jumps, refinement, (tolerance, seed), watch);
    } else if problem.spec().steps().is_none() || refinement.certificate().is_some() {
        return crate::endless::refine(problem, refinement, tolerance, seed, watch);
    }
    let is_wanted = bounding == Bounding::Always || problem.spec().stopping || refinement.wants_bound();
    let request = Request { problem, tolerance, bounding: if is_wanted { bounding } else { Bounding::Never }, seed };
    if refinement.shortfall().is_some() {
        let mut marker = Sampled::new(request, refinement.is_fixed());
        let (answer, ending) = climb(&mut WithShortfall(refinement.as_mut()), &mut marker, watch)?;
        return Ok(Answer { ending, ..answer });
    }
    let mut driver = Driver {
        problem,
        is_sampled: refinement.is_sampled(),
        tolerance,
        seed,
        levels: Vec::new(),
        spread: None,
        fit: None,
        passed_over: Vec::new(),
        earned: Vec::new(),
    };
    let (answer, ending) = climb(refinement.as_mut(), &mut driver, watch)?;
    request.bracket(Answer { ending, ..answer }, watch)
}

struct Driver<'a> {
    problem: &'a Arc<dyn Problem>,
    tolerance: Tolerance,
    seed: u64,
    is_sampled: bool,
    levels: Vec<f64>,
    /// The standard deviation of a path's payoff, once it has been measured.
    spread: Option<f64>,
    fit: Option<Fit>,
    /// The fits before the first that is simulated.
    passed_over: Vec<Fit>,
    /// What each level's policy earns, for as long as the first paths tell that to well within the tolerance.
    earned: Vec<f64>,
}

impl<'a> Driver<'a> {
    fn evaluator<'b>(&self, fit: &'b Fit, round: usize) -> Evaluator<'b>
    where
        'a: 'b,
    {
        Evaluator::new(self.problem.as_ref(), fit.policy.as_ref(), fit.value_function.as_deref(), self.seed)
            .in_round(round as u64)
    }

    /// The error of taking what the latest policy earns for the answer, if that is known well enough to tell.
    fn settled_error(&mut self, estimate: &Estimate, value: f64, tolerance: f64, watch: &Watch) -> Option<f64> {
        let (passed_over, mut earned) = (std::mem::take(&mut self.passed_over), std::mem::take(&mut self.earned));
        if 8.0 * estimate.stderr > tolerance || estimate.spread == 0.0 {
            return None;
        }
        for (level, fit) in passed_over.iter().enumerate() {
            earned.push(self.evaluator(fit, 1 + level).run_to(FIRST_PATHS, watch).ok()?.mean);
        }
        earned.push(estimate.mean);
        self.earned = earned;
        let loss = remaining_error(&self.earned).filter(|_| self.earned.len() > 2)?;
        Some(loss.max(LOSS_PER_GAP * (estimate.mean - value).abs()) + 2.0 * estimate.stderr)
    }
}

impl Marker for Driver<'_> {
    type Fit = Fit;
    type Answer = Answer;

    fn receive(&mut self, fit: Fit) -> Standing {
        let (value, previous) = (fit.value, self.fit.replace(fit));
        self.passed_over.extend(previous.filter(|_| self.levels.len() <= 2));
        self.levels.push(value);
        let error = remaining_grid_error(&self.levels);
        // Until the spread is known, so is the tolerance only in part; and only a simulation shows a settled policy.
        let unsure = self.spread.is_none() || !self.earned.is_empty();
        let promising =
            error.is_some_and(|error| unsure || error <= self.tolerance.amount(value, self.spread.unwrap_or(0.0)));
        Standing { value, error, promising }
    }

    fn judge(answer: &Answer) -> (f64, bool) {
        (answer.value_error, answer.is_accurate())
    }

    /// Simulates the latest policy for as long as that can decide the matter. A first batch runs even if `watch` says
    /// to stop, as there is no answer without one.
    fn mark(&mut self, watch: &Watch) -> Result<Answer, SolveError> {
        let fit = self.fit.clone().ok_or_else(|| SolveError::Diverged("the method gave no fit".into()))?;
        let (problem, value) = (self.problem, fit.value);
        let spec = problem.spec();
        let steps = spec.steps().unwrap_or(1);
        let mut evaluator = self.evaluator(&fit, self.levels.len());
        let mut estimate = evaluator.run_to(FIRST_PATHS, &Watch::default())?;
        if estimate.spread == 0.0 && estimate.mean != value && !spec.sources.is_empty() {
            self.spread = Some(payoff_spread(self.problem, fit.policy.as_ref(), self.seed)?);
        }
        let rare = self.spread.filter(|_| estimate.spread == 0.0).unwrap_or(0.0);
        let drift = remaining_grid_error(&self.levels).unwrap_or_else(|| first_guess(&self.levels, &estimate));
        let allowed = |estimate: &Estimate| self.tolerance.amount(value, estimate.spread.max(rare));
        while drift <= allowed(&estimate) || estimate.paths < 4096 && self.spread.is_some() {
            let wanted = paths_wanted(&estimate, value, allowed(&estimate), steps)
                .min(if drift <= allowed(&estimate) { MOST_PATH_STEPS / steps } else { 4096 });
            if wanted <= estimate.paths || spec.sources.is_empty() {
                break;
            }
            match evaluator.run_to(wanted, watch) {
                Ok(more) => estimate = more,
                Err(SolveError::Cancelled | SolveError::OutOfTime) => {
                    estimate = evaluator.estimate();
                    break;
                }
                Err(failure) => return Err(failure),
            }
        }
        let (tolerance, gap) = (allowed(&estimate), estimate.mean - value);
        self.spread = Some(estimate.spread.max(rare));
        // No policy beats the optimum, so one that clearly beats the solver's value is the better estimate.
        let beaten = spec.objective.sign() * gap > 4.0 * estimate.stderr && estimate.spread >= rare;
        // A sampled value is known no better than the simulation that checks it.
        let error = drift.max(gap.abs()).max(if self.is_sampled { 2.0 * estimate.stderr } else { 0.0 });
        let settled = (error > tolerance).then(|| self.settled_error(&estimate, value, tolerance, watch)).flatten();
        let settled = settled.filter(|&settled| settled <= tolerance);
        // A settled policy can only fall short, so the answer is half its loss beyond what it earns.
        let lead = settled.map(|error| 0.5 * spec.objective.sign() * (error - 2.0 * estimate.stderr));
        Ok(Answer {
            value: lead.map_or(if beaten { estimate.mean } else { value }, |lead| estimate.mean + lead),
            value_error: settled.unwrap_or(error),
            policy_value: estimate.mean,
            policy_stderr: estimate.stderr,
            paths: estimate.paths,
            bound: None,
            baseline: None,
            tolerance,
            effort: fit.effort,
            ending: Ending::Met,
            levels: self.levels.clone(),
            policy: fit.policy.clone(),
            value_function: fit.value_function.clone(),
        })
    }
}

/// The error to claim when there are too few levels to see them converge.
fn first_guess(levels: &[f64], estimate: &Estimate) -> f64 {
    let value = levels[levels.len() - 1];
    let change = if levels.len() > 1 { 3.0 * (value - levels[0]).abs() } else { 0.05 * value.abs() };
    change.max(2.0 * (estimate.mean - value).abs()).max(2.0 * estimate.stderr)
}

/// Enough paths for the standard error to meet the tolerance, and to tell a gap from noise.
fn paths_wanted(estimate: &Estimate, value: f64, tolerance: f64, steps: usize) -> usize {
    let (gap, least) = ((estimate.mean - value).abs(), (30_000 / steps).clamp(512, 4096));
    let for_precision = estimate.paths as f64 * (2.0 * estimate.stderr / tolerance).powi(2);
    let wanted = if gap > tolerance + 4.0 * estimate.stderr {
        0
    } else if for_precision > estimate.paths as f64 {
        (1.3 * for_precision).min(16.0 * estimate.paths as f64) as usize
    } else if gap > tolerance && gap < 4.0 * estimate.stderr {
        2 * estimate.paths
    } else {
        0
    };
    wanted.max(least)
}
