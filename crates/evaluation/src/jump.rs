//! Marks the fits of a problem that moves by jumps, and sets the naive strategy beside the answer.
//!
//! A fit with a certificate gives the value. Otherwise the best lies between what the policy earns and that plus its
//! loss, which is judged by how much its earnings still grow from level to level. The value is the middle of the two.

use std::sync::Arc;
use std::time::Instant;

use retrograde_core_types::jump::{Jumps, LANES, Naive, usual_jumps};
use retrograde_core_types::{Certificate, Fit, Problem, Refinement, SolveError, Watch};

use crate::endless::Certified;
use crate::levels::{Marker, Standing, climb};
use crate::{Answer, Ending, Estimate, Evaluator, Tolerance};

/// The jumps on all paths of one policy, at first and at the most.
const FIRST_JUMPS: f64 = 1e5;
const MOST_JUMPS: f64 = 2e7;

/// A policy's loss is taken to be at least this share of the gap between what it earns and the solver's value.
const LOSS_PER_GAP: f64 = 0.25;

pub(crate) fn refine(
    problem: &Arc<dyn Problem>,
    jumps: &dyn Jumps,
    refinement: Box<dyn Refinement>,
    (tolerance, seed): (Tolerance, u64),
    watch: &Watch,
) -> Result<Answer, SolveError> {
    let (problem, usual) = (problem.as_ref(), usual_jumps(problem.as_ref())?);
    let paths = [FIRST_JUMPS, MOST_JUMPS].map(|jumps| ((jumps / usual) as usize).max(2 * LANES));
    let mut driver = Driver { problem, tolerance, seed, paths, levels: Vec::new(), earned: Vec::new(), fit: None };
    let (answer, ending) = climb(&mut Certified(refinement), &mut driver, watch)?;
    let naive = Naive(jumps);
    let baseline = Evaluator::new(problem, &naive, answer.value_function.as_deref(), seed)
        .run_to(answer.paths, &Watch::default())?;
    Ok(Answer { ending, baseline: Some(baseline), ..answer })
}

struct Driver<'a> {
    problem: &'a dyn Problem,
    tolerance: Tolerance,
    seed: u64,
    /// The fewest and the most paths.
    paths: [usize; 2],
    levels: Vec<f64>,
    /// What the policy of each level before the latest earns.
    earned: Vec<f64>,
    fit: Option<(Fit, Option<Certificate>)>,
}

impl Driver<'_> {
    /// How far the policy may fall short of the best, sampling apart; `None` before the third level.
    ///
    /// If each level leaves at most 0.7 of the loss, what the last two gained is more than what is left.
    fn loss(&self, fit: &Fit, estimate: &Estimate) -> Option<f64> {
        let gained = self.earned.last_chunk::<2>()?.map(|earned| (estimate.mean - earned).abs());
        Some(gained[0].max(2.0 * gained[1]).max(LOSS_PER_GAP * (fit.value - estimate.mean).abs()))
    }

    /// Half of that, or a guess at it.
    fn doubt(&self, fit: &Fit, estimate: &Estimate) -> f64 {
        let guess = 0.2 * estimate.mean.abs().max(0.1 * estimate.spread) + (fit.value - estimate.mean).abs();
        self.loss(fit, estimate).map_or(guess, |loss| 0.5 * loss)
    }

    /// The value and its error, sampling apart. A large loss says more of the earlier levels than of this one, so the
    /// value never leaves what the policy earns by more than the tolerance.
    fn judged(&self, fit: &Fit, estimate: &Estimate) -> (f64, f64) {
        let Some(loss) = self.loss(fit, estimate) else { return (estimate.mean, self.doubt(fit, estimate)) };
        let added = self.tolerance.amount(estimate.mean, estimate.spread).min(0.5 * loss);
        (estimate.mean + added, loss - added)
    }
}

impl Marker for Driver<'_> {
    type Fit = (Fit, Option<Certificate>);
    type Answer = Answer;

    fn receive(&mut self, fit: Self::Fit) -> Standing {
        let (value, error) = (fit.0.value, fit.1.map(|own| own.error).filter(|error| error.is_finite()));
        let promising = fit.1.is_none() || error.is_some();
        self.fit = Some(fit);
        self.levels.push(value);
        Standing { value, error, promising }
    }

    fn judge(answer: &Answer) -> (f64, bool) {
        (answer.value_error, answer.is_accurate())
    }

    /// Simulates until the noise is small beside the error that is left or the tolerance, whichever is larger.
    fn mark(&mut self, watch: &Watch) -> Result<Answer, SolveError> {
        let (fit, certificate) =
            self.fit.clone().ok_or_else(|| SolveError::Diverged("the method gave no fit".into()))?;
        let (started, mut evaluator) = (
            Instant::now(),
            Evaluator::new(self.problem, fit.policy.as_ref(), fit.value_function.as_deref(), self.seed),
        );
        let mut estimate = evaluator.run_to(self.paths[0], &Watch::default())?;
        let own_error = certificate.map(|own| own.error).filter(|error| error.is_finite());
        loop {
            let (allowed, noise) = (self.tolerance.amount(estimate.mean, estimate.spread), 2.0 * estimate.stderr);
            let wanted = match own_error {
                Some(error) if error > allowed => noise,
                Some(_) => allowed,
                None => (0.35 * allowed).max(0.35 * self.doubt(&fit, &estimate)),
            };
            // Twice the paths take as long again, and the naive strategy as long as both.
            if noise <= wanted || estimate.paths >= self.paths[1] || watch.remaining() < 3 * started.elapsed() {
                break;
            }
            let paths = estimate.paths as f64 * (1.1 * (noise / wanted).powi(2)).min(2.0);
            estimate = match evaluator.run_to(paths as usize, watch) {
                Err(SolveError::Cancelled | SolveError::OutOfTime) => break,
                more => more?,
            };
        }
        let (value, value_error) = match own_error {
            Some(error) => (fit.value, error.max((fit.value - estimate.mean).abs() - 3.0 * estimate.stderr)),
            None => {
                let (value, error) = self.judged(&fit, &estimate);
                (value, error + 2.0 * estimate.stderr)
            }
        };
        self.earned.push(estimate.mean);
        Ok(Answer {
            value,
            value_error,
            policy_value: estimate.mean,
            policy_stderr: estimate.stderr,
            paths: estimate.paths,
            bound: None,
            baseline: None,
            tolerance: self.tolerance.amount(value, estimate.spread),
            effort: fit.effort,
            ending: Ending::Met,
            levels: self.levels.clone(),
            policy: fit.policy,
            value_function: fit.value_function,
        })
    }
}
