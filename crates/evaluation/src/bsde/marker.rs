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

const STEPS_FOR_STABILITY: [usize; 2] = [256, 2048];
/// The variate for curvature is kept if it cuts the variance by this factor, as shorter steps make it cut more.
const LEAST_BEND_GAIN: f64 = 1.5;

/// While a better field would help, the first level is simulated for at most this many steps of paths, which take a few
/// times as long as its training. Each later one gets four times as many.
const FIRST_ALLOWANCE: usize = 300_000;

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
    let is_fixed = refinement.is_fixed();
    let mut marker =
        FieldMarker { problem, tolerance, seed, is_fixed, levels: vec![], fit: None, marks: vec![], best: None };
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
    /// Whether no better field will come.
    is_fixed: bool,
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
        let (value, error) = (fit.value, drift(&self.levels).filter(|_| fit.converges));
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
        let mut first = evaluator.run_to(FIRST_PATHS, &Watch::default());
        // A stiff model may need shorter steps to stay stable, or inside its domain.
        for steps in STEPS_FOR_STABILITY {
            if first.is_err() {
                evaluator = start(steps);
                first = evaluator.run_to(FIRST_PATHS, &Watch::default());
            }
        }
        let mut estimate = first?;
        while let Some((steps, paths)) = self.next_effort(&estimate).filter(|_| !fit.converges) {
            if steps != estimate.steps {
                evaluator = start(steps).with_bends(estimate.bend_gain > LEAST_BEND_GAIN);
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
        let share = if self.is_reflected() { 0.4 } else { 1.0 };
        let allowed = share * self.tolerance.amount(estimate.mean, estimate.spread);
        let real_share = self.real_share(estimate);
        let (fit_error, least_fit_error) = (real_share * estimate.fit_error, real_share * estimate.least_fit_error);
        let is_blurred = estimate.step_share > 0.8 && steps < MOST_STEPS;
        let shorter = |factor: usize| (factor * steps, FIRST_PATHS.max(paths / factor));
        let wanted = if estimate.simulation_error() + fit_error <= allowed {
            let is_doubtful = estimate.telling_paths < TELLING_PATHS && paths < PATHS_FOR_RARE_EVENTS;
            is_doubtful.then_some((steps, 4 * paths))?
        } else if least_fit_error > 0.6 * allowed {
            // Long steps add noise that is hard to tell from the field's error.
            (is_blurred || estimate.step_error > fit_error).then(|| shorter(2))?
        } else {
            let doubt = 0.5 * (fit_error - least_fit_error);
            let (room, noise) = (allowed - least_fit_error, 2.0 * estimate.stderr + 1.3 * estimate.step_stderr + doubt);
            let factor = (1.1 * (noise / room).powi(2)).max(1.3);
            let is_biased = estimate.step_error - 2.0 * estimate.step_stderr > 0.3 * room;
            if is_biased || is_blurred && factor > 4.0 {
                shorter(if is_blurred && factor > 50.0 { 4 } else { 2 })
            } else {
                (steps, (factor.min(8.0) * paths as f64) as usize)
            }
        };
        let is_field_to_blame = !self.is_fixed && (estimate.step_share < 0.5 || least_fit_error > 0.3 * allowed);
        let allowance = if is_field_to_blame { FIRST_ALLOWANCE << (2 * self.levels.len() - 2) } else { usize::MAX };
        (wanted.0 <= MOST_STEPS && wanted.0 * wanted.1 <= allowance.min(MOST_PATH_STEPS)).then_some(wanted)
    }

    /// The bound on the effect of the field's error assumes its worst direction. A worse field of an earlier level
    /// shows how much of the bound is real.
    fn real_share(&self, estimate: &BsdeEstimate) -> f64 {
        let earlier = self.marks.iter().map(|mark| mark.estimate).filter(|earlier| earlier.step_share < 0.7);
        let worse =
            earlier.filter(|earlier| !self.is_reflected() && earlier.least_fit_error > 1.5 * estimate.fit_error);
        let share = |earlier: BsdeEstimate| {
            let moved =
                (earlier.mean - estimate.mean).abs() + earlier.simulation_error().hypot(estimate.simulation_error());
            2.0 * moved / (earlier.least_fit_error - estimate.fit_error)
        };
        worse.map(share).next_back().unwrap_or(1.0).min(1.0)
    }

    /// The solver's own value, which the paths can only contradict.
    fn own_claim(&self, Mark { estimate, own, .. }: &Mark) -> (f64, f64) {
        let drift = drift(&self.levels).unwrap_or(0.05 * own.abs() + (own - estimate.mean).abs());
        // Paths that may stop at fewer dates earn less.
        let gap = if self.is_reflected() { estimate.mean - own } else { (estimate.mean - own).abs() };
        let explained = 2.0 * estimate.simulation_error() + estimate.fit_error;
        (*own, if gap > explained { drift.max(gap) } else { drift })
    }

    /// The value of the paths. With an obstacle it is extrapolated from two levels to stopping at any time.
    fn simulated_claim(&self, Mark { estimate, own, dates }: &Mark) -> (f64, f64) {
        let error = estimate.simulation_error() + self.real_share(estimate) * estimate.fit_error;
        if !self.is_reflected() {
            return (estimate.mean, error);
        }
        let extrapolated = |fewer: &Mark| {
            let reach = fewer.dates as f64 / (dates - fewer.dates) as f64;
            let correction = reach * (estimate.mean - fewer.estimate.mean);
            let (value, own) = (estimate.mean + correction, own + reach * (own - fewer.own));
            let noise = ((1.0 + reach) * error).hypot(reach * fewer.estimate.simulation_error());
            // A poor rule for stopping makes the paths' value too low and the solver's too high.
            (value, noise + 0.25 * correction.abs() + 0.5 * (own - value).abs())
        };
        let unknown = (own - estimate.mean).abs() + estimate.spread.max(estimate.mean.abs()) / *dates as f64;
        let claims = self.marks.iter().rev().take(2).filter(|mark| mark.dates < *dates).map(extrapolated);
        claims.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((estimate.mean, error + unknown))
    }
}

/// How far the last of a solver's own values may be from their limit. After a jump or at a barrier they converge only as
/// the root of the step, and unevenly, so every second level is consulted too.
fn drift(levels: &[f64]) -> Option<f64> {
    let slow = match *levels {
        [.., first, _, middle, _, last] => {
            let rate = ((last - middle) / (middle - first)).abs().min(0.56);
            (last - middle).abs() * 1.2 * rate / (1.0 - rate)
        }
        _ => 0.0,
    };
    remaining_error(levels).map(|error| error.max(slow))
}
