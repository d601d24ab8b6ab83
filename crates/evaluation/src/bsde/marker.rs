//! Decides how much to simulate each fit of a BSDE, and what may be claimed from it.

use std::sync::Arc;

use retrograde_core_types::{BsdeFit, BsdeProblem, BsdeSolver, SolveError, Watch};

use super::{BsdeAnswer, BsdeEstimate, BsdeEvaluator, Surface};
use crate::convergence::remaining_error;
use crate::levels::{Marker, Standing, check_tolerance, climb};
use crate::{Ending, Tolerance};

const FIRST_PATHS: usize = 512;

/// A variance that rests on fewer paths than this is not trusted, until there are [`PATHS_FOR_RARE_EVENTS`].
const TELLING_PATHS: f64 = 20.0;
const PATHS_FOR_RARE_EVENTS: usize = 1 << 16;

const MOST_STEPS: usize = 1 << 16;
const MOST_PATH_STEPS: usize = 2_000_000_000;

/// Solves `problem` to `tolerance`. If `watch` stops it, it returns the best answer so far, if there is one.
pub fn refine_bsde(
    problem: &Arc<BsdeProblem>,
    solver: &BsdeSolver,
    tolerance: Tolerance,
    seed: u64,
    watch: &Watch,
) -> Result<BsdeAnswer, SolveError> {
    check_tolerance(tolerance)?;
    let mut refinement = solver.start(problem.clone(), seed, watch)?;
    let mut marker = FieldMarker { problem, tolerance, seed, levels: vec![], fit: None, marks: vec![], best: None };
    let (answer, ending) = climb(refinement.as_mut(), &mut marker, watch)?;
    Ok(BsdeAnswer { ending, levels: marker.levels, ..answer })
}

/// One level, simulated.
#[derive(Clone, Copy)]
struct Mark {
    estimate: BsdeEstimate,
    /// The solver's own value.
    own: f64,
    /// The steps of its field.
    dates: usize,
}

struct FieldMarker<'a> {
    problem: &'a Arc<BsdeProblem>,
    tolerance: Tolerance,
    seed: u64,
    levels: Vec<f64>,
    fit: Option<BsdeFit>,
    marks: Vec<Mark>,
    /// Training is noisy, so a later level may be the worse one.
    best: Option<BsdeAnswer>,
}

impl Marker for FieldMarker<'_> {
    type Fit = BsdeFit;
    type Answer = BsdeAnswer;

    fn receive(&mut self, fit: BsdeFit) -> Standing {
        self.levels.push(fit.value);
        let (value, error) = (fit.value, remaining_error(&self.levels).filter(|_| fit.converges));
        let spread = self.marks.last().map(|mark| mark.estimate.spread);
        let is_near = |error| spread.is_none_or(|spread| error <= self.tolerance.amount(value, spread));
        let promising = !fit.converges || error.is_some_and(is_near);
        self.fit = Some(fit);
        Standing { value, error, promising }
    }

    fn mark(&mut self, watch: &Watch) -> Result<BsdeAnswer, SolveError> {
        let fit = self.fit.clone().ok_or_else(|| SolveError::Diverged("the method gave no fit".into()))?;
        let estimate = self.simulate(&fit, watch)?;
        let mark = Mark { estimate, own: fit.value, dates: fit.field.steps() };
        let (value, value_error) = if fit.converges { self.own_claim(&mark) } else { self.simulated_claim(&mark) };
        self.marks.push(mark);
        let answer = BsdeAnswer {
            value,
            value_error,
            paths: estimate.paths,
            tolerance: self.tolerance.amount(value, estimate.spread),
            effort: fit.effort,
            ending: Ending::Met,
            levels: Vec::new(),
            surface: Surface::new(self.problem.clone(), fit.field),
        };
        let better = self.best.take().filter(|best| !fit.converges && best.value_error < answer.value_error);
        Ok(self.best.insert(better.unwrap_or(answer)).clone())
    }

    fn judge(answer: &BsdeAnswer) -> (f64, bool) {
        (answer.value_error, answer.is_accurate())
    }
}

impl FieldMarker<'_> {
    fn is_reflected(&self) -> bool {
        self.problem.graph().obstacle.is_some()
    }

    /// Takes shorter steps or more paths for as long as that can bring the error within the tolerance. A first batch
    /// runs even if `watch` says to stop, as there is no answer without one.
    fn simulate(&self, fit: &BsdeFit, watch: &Watch) -> Result<BsdeEstimate, SolveError> {
        let round = |steps: usize| (self.levels.len() * MOST_STEPS + steps) as u64;
        let start = |steps| BsdeEvaluator::new(self.problem, fit.field.as_ref(), steps, self.seed, round(steps));
        let mut evaluator = start(if fit.converges { 4 * fit.field.steps().min(64) } else { 0 });
        let mut estimate = evaluator.run_to(FIRST_PATHS, &Watch::default())?;
        while let Some((steps, paths)) = self.next_effort(&estimate).filter(|_| !fit.converges) {
            if steps != estimate.steps {
                evaluator = start(steps);
            }
            match evaluator.run_to(paths, watch) {
                Ok(better) => estimate = better,
                Err(SolveError::Cancelled | SolveError::OutOfTime) if steps != estimate.steps => break,
                Err(SolveError::Cancelled | SolveError::OutOfTime) => return Ok(evaluator.estimate()),
                Err(failure) => return Err(failure),
            }
        }
        Ok(estimate)
    }

    /// The steps and paths to simulate next, unless there are enough or the field must be better first.
    fn next_effort(&self, estimate: &BsdeEstimate) -> Option<(usize, usize)> {
        let BsdeEstimate { steps, paths, .. } = *estimate;
        // Extrapolating over two levels magnifies their errors.
        let share = if self.is_reflected() { 0.5 } else { 1.0 };
        let allowed = share * self.tolerance.amount(estimate.mean, estimate.spread);
        let fit_error = self.fit_error(estimate);
        let is_blurred = estimate.step_share > 0.6 && steps < MOST_STEPS;
        let shorter = (4 * steps, FIRST_PATHS.max(paths / 4));
        let wanted = if fit_error > 0.7 * allowed {
            // Long steps add noise that is hard to tell from the field's error.
            (is_blurred && estimate.step_share > 0.85 || estimate.step_error > fit_error).then_some(shorter)?
        } else if estimate.simulation_error() + fit_error <= allowed {
            let is_doubtful = estimate.telling_paths < TELLING_PATHS && paths < PATHS_FOR_RARE_EVENTS;
            is_doubtful.then_some((steps, 4 * paths))?
        } else {
            let (room, noise) = (allowed - fit_error, 2.0 * estimate.stderr + estimate.step_stderr);
            let factor = (1.1 * (noise / room).powi(2)).max(1.3);
            let is_biased = estimate.step_error - 2.0 * estimate.step_stderr > 0.3 * room;
            if is_biased || is_blurred && factor > 8.0 {
                shorter
            } else {
                (steps, (factor.min(16.0) * paths as f64) as usize)
            }
        };
        (wanted.0 <= MOST_STEPS && wanted.0 * wanted.1 <= MOST_PATH_STEPS).then_some(wanted)
    }

    /// The bound on the effect of the field's error assumes its worst direction. A worse field of an earlier level
    /// shows how much of the bound is real.
    fn fit_error(&self, estimate: &BsdeEstimate) -> f64 {
        let earlier = self.marks.iter().map(|mark| mark.estimate);
        let worse = earlier.filter(|earlier| !self.is_reflected() && earlier.fit_error > 1.5 * estimate.fit_error);
        let real_share = |earlier: BsdeEstimate| {
            let moved =
                (earlier.mean - estimate.mean).abs() + earlier.simulation_error().hypot(estimate.simulation_error());
            2.0 * moved / (earlier.fit_error - estimate.fit_error)
        };
        estimate.fit_error * worse.map(real_share).next_back().unwrap_or(1.0).min(1.0)
    }

    /// The solver's own value, which the paths can only contradict.
    fn own_claim(&self, Mark { estimate, own, .. }: &Mark) -> (f64, f64) {
        let drift = remaining_error(&self.levels).unwrap_or(0.05 * own.abs() + (own - estimate.mean).abs());
        // Paths that may stop at fewer dates earn less.
        let gap = if self.is_reflected() { estimate.mean - own } else { (estimate.mean - own).abs() };
        let explained = 2.0 * estimate.simulation_error() + estimate.fit_error;
        (*own, if gap > explained { drift.max(gap) } else { drift })
    }

    /// The value of the paths. With an obstacle it is extrapolated from two levels to stopping at any time.
    fn simulated_claim(&self, Mark { estimate, own, dates }: &Mark) -> (f64, f64) {
        let error = estimate.simulation_error() + self.fit_error(estimate);
        if !self.is_reflected() {
            return (estimate.mean, error);
        }
        let Some(fewer) = self.marks.iter().rfind(|mark| mark.dates < *dates) else {
            let unknown = (own - estimate.mean).abs() + estimate.spread.max(estimate.mean.abs()) / *dates as f64;
            return (estimate.mean, error + unknown);
        };
        let reach = fewer.dates as f64 / (dates - fewer.dates) as f64;
        let correction = reach * (estimate.mean - fewer.estimate.mean);
        let (value, own) = (estimate.mean + correction, own + reach * (own - fewer.own));
        // A poor rule for stopping makes the paths' value too low and the solver's too high.
        let noise = ((1.0 + reach) * error).hypot(reach * fewer.estimate.simulation_error());
        (value, noise + 0.25 * correction.abs() + 0.5 * (own - value).abs())
    }
}
