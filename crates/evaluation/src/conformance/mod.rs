//! A kit that holds any solver to what the driver and its users rely on.
//!
//! It draws small problems whose answers come from recursions of its own: an inventory, two choices of when to stop, a
//! kinked state, one regulator and two, a machine that runs for ever, and a simulator with no expressions. A solver may
//! decline all but one.

mod cases;

use std::time::Duration;

use retrograde_core_types::{Silent, SolveError, Solver, Watch};

use self::cases::Case;
use crate::{Answer, Tolerance, refine};

/// A tolerance holds 19 times in 20, so a single run is judged at this multiple of it.
const LUCK: f64 = 1.5;

/// What to ask of a solver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kit {
    /// The accuracy to ask for, relative to the answer.
    pub tolerance: f64,
    /// Draws the problems, and seeds the solver.
    pub seed: u64,
    /// The time for each solve.
    pub time_limit: Duration,
}

impl Default for Kit {
    fn default() -> Self {
        Self { tolerance: 0.01, seed: 0, time_limit: Duration::from_secs(120) }
    }
}

/// How a solver did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// The problems that it took.
    pub taken: Vec<&'static str>,
    /// Each rule that it broke, with the problem and the figures.
    pub breaches: Vec<String>,
}

impl Kit {
    /// Runs `solver` on each problem that it says it takes. It must meet the tolerance with the true value and a policy
    /// that earns it, give the same answer again on one thread, and stop when its time is up.
    pub fn check(&self, solver: &dyn Solver) -> Verdict {
        let mut verdict = Verdict::default();
        for case in cases::all(self.seed) {
            let outcome = match solver.assess(&case.problem) {
                Err(SolveError::Unsuited(reason)) if !reason.is_empty() => continue,
                Err(error) => Err(format!("to decline, `assess` must give `Unsuited` and a reason, not {error:?}")),
                Ok(_) => self.solves(solver, &case).and_then(|answer| match verdict.taken.is_empty() {
                    true => self.behaves(solver, &case, &answer),
                    false => Ok(()),
                }),
            };
            verdict.taken.push(case.name);
            verdict
                .breaches
                .extend(outcome.err().map(|breach| format!("{} (seed {}): {breach}", case.name, self.seed)));
        }
        if verdict.taken.is_empty() {
            verdict.breaches.push("it takes none of the problems".into());
        }
        verdict
    }

    fn answer(&self, solver: &dyn Solver, case: &Case, time_limit: Duration) -> Result<Answer, SolveError> {
        refine(&case.problem, solver, Tolerance::Relative(self.tolerance), self.seed, &Watch::new(&Silent, time_limit))
    }

    fn solves(&self, solver: &dyn Solver, case: &Case) -> Result<Answer, String> {
        let answer = self.answer(solver, case, self.time_limit).map_err(|error| format!("it failed: {error}"))?;
        let lead = case.problem.spec().objective.sign() * (answer.policy_value - case.truth);
        let (allowed, noise) = (LUCK * answer.tolerance, 4.0 * answer.policy_stderr + 1e-6 * case.truth.abs());
        let rules = [
            (answer.is_accurate(), "it did not meet the tolerance"),
            ((answer.value - case.truth).abs() <= allowed, "its value is wrong"),
            (-lead <= 2.0 * answer.tolerance + noise, "its policy falls short"),
            (lead <= noise, "its policy beats the optimum"),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, breach)) => Err(format!("{breach}: the answer is {}, and it gave {answer:?}", case.truth)),
            None => Ok(answer),
        }
    }

    fn behaves(&self, solver: &dyn Solver, case: &Case, first: &Answer) -> Result<(), String> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(|error| error.to_string())?;
        let again = pool.install(|| self.solves(solver, case))?;
        if (again.value, again.policy_value) != (first.value, first.policy_value) {
            return Err(format!("the seed does not fix the answer: {first:?}, then {again:?} on one thread"));
        }
        match self.answer(solver, case, Duration::ZERO) {
            Err(SolveError::OutOfTime) => Ok(()),
            Ok(answer) if answer.levels.len() <= 1 => Ok(()),
            other => Err(format!("with no time it must stop at its first level, but it gave {other:?}")),
        }
    }
}

/// Panics, naming each breach, unless `solver` passes the default [`Kit`].
#[track_caller]
pub fn assert_conforms(solver: &dyn Solver) {
    let breaches = Kit::default().check(solver).breaches;
    assert!(breaches.is_empty(), "`{}` does not conform:\n{}", solver.name(), breaches.join("\n"));
}
