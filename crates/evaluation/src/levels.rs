//! The one loop over a solver's levels of effort, whatever is being solved.

use std::time::{Duration, Instant};

use retrograde_core_types::{Progress, Refinement, Silent, SolveError, Watch};

use crate::{Ending, Tolerance};

/// Refining has stopped helping when this many levels in a row fail to cut the error by a fifth.
const PATIENCE: usize = 4;

/// A fit that fails on a simulated path gets this many finer levels before the failure is reported.
const RETRIES: usize = 2;

/// What is known of a fit before it is simulated.
pub(crate) struct Standing {
    pub value: f64,
    pub error: Option<f64>,
    /// Whether it may be good enough, and so is worth simulating.
    pub promising: bool,
}

/// Marks the fits of one kind of problem.
pub(crate) trait Marker {
    type Fit;
    type Answer;

    /// Takes the fit of the next level.
    fn receive(&mut self, fit: Self::Fit) -> Standing;

    /// Simulates the latest fit.
    fn mark(&mut self, watch: &Watch) -> Result<Self::Answer, SolveError>;

    /// An answer's error, and whether it meets the tolerance.
    fn judge(answer: &Self::Answer) -> (f64, bool);
}

pub(crate) fn check_tolerance(tolerance: Tolerance) -> Result<(), SolveError> {
    let (Tolerance::Relative(asked) | Tolerance::Absolute(asked)) = tolerance;
    if asked > 0.0 && asked.is_finite() {
        return Ok(());
    }
    Err(SolveError::Settings(format!("the tolerance must be a number above 0, not {asked}")))
}

/// Refines until an answer is accurate or there is a reason to stop, and says which.
pub(crate) fn climb<M: Marker>(
    refinement: &mut dyn Refinement<M::Fit>,
    marker: &mut M,
    watch: &Watch,
) -> Result<(M::Answer, Ending), SolveError> {
    let mut climber = Climber { marker, levels: 0, answer: None };
    let ending = match climber.run(refinement, watch) {
        Err(SolveError::Cancelled) if climber.levels > 0 => Ending::Cancelled,
        Err(SolveError::OutOfTime) if climber.levels > 0 => Ending::OutOfTime,
        ending => ending?,
    };
    let answer = match climber.answer {
        Some(answer) => answer,
        None if matches!(ending, Ending::Cancelled | Ending::OutOfTime) => {
            marker.mark(&Watch::new(&Silent, Duration::ZERO))?
        }
        None => marker.mark(watch)?,
    };
    let is_met = M::judge(&answer).1 && ending != Ending::Fixed;
    Ok((answer, if is_met { Ending::Met } else { ending }))
}

struct Climber<'a, M: Marker> {
    marker: &'a mut M,
    levels: usize,
    /// The mark of the latest fit, if it has one.
    answer: Option<M::Answer>,
}

impl<M: Marker> Climber<'_, M> {
    fn run(&mut self, refinement: &mut dyn Refinement<M::Fit>, watch: &Watch) -> Result<Ending, SolveError> {
        let (mut errors, mut failures) = (Vec::new(), 0);
        loop {
            let started = Instant::now();
            let Some(fit) = refinement.refine(watch)? else {
                return Ok(if refinement.is_fixed() { Ending::Fixed } else { Ending::NoRoom });
            };
            let took = started.elapsed();
            let Standing { value, mut error, promising } = self.marker.receive(fit);
            (self.levels, self.answer) = (self.levels + 1, None);
            watch.report(Progress::Estimate { value, error });
            if promising && !refinement.is_fixed() {
                match self.marker.mark(watch) {
                    Ok(answer) => match M::judge(self.answer.insert(answer)) {
                        (_, true) => return Ok(Ending::Met),
                        (marked, false) => error = Some(marked),
                    },
                    Err(SolveError::Problem(_) | SolveError::Diverged(_)) if failures < RETRIES => failures += 1,
                    Err(failure) => return Err(failure),
                }
            }
            errors.extend(error);
            if has_stalled(&errors) {
                return Ok(Ending::Stalled);
            }
            if self.levels > 1 && watch.remaining() < 2 * took {
                return Ok(Ending::OutOfTime);
            }
        }
    }
}

fn has_stalled(errors: &[f64]) -> bool {
    let least = |errors: &[f64]| errors.iter().copied().fold(f64::INFINITY, f64::min);
    errors.len().checked_sub(PATIENCE).is_some_and(|split| least(&errors[split..]) > 0.8 * least(&errors[..split]))
}
