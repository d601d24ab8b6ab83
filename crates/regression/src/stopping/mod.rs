//! Regress-now for stopping: Longstaff and Schwartz (2001), and Tsitsiklis and Van Roy (2001).

mod backward;
mod recorded;
mod rule;

use std::sync::Arc;

use retrograde_core_types::pilot::Pilot;
use retrograde_core_types::{Fit, Problem, Refinement, SolveError, Stages, Watch};

use self::backward::{Backward, Outcome};
pub use self::recorded::{Exercised, longstaff_schwartz};
pub use self::rule::STOPPING_READER;
use self::rule::{Contract, Rule};
use crate::paths::Paths;
use crate::{Design, Iteration, MOST_PATHS, Regression};

const FIRST_PATHS: usize = 2048;

/// Paths grow by this factor from level to level.
const GROWTH: usize = 3;

/// Fits on ever more paths and ever richer bases.
pub(crate) struct Levels {
    settings: Regression,
    contract: Arc<Contract>,
    seed: u64,
    level: u32,
    last: Option<Arc<Rule>>,
    shortfall: f64,
}

impl Levels {
    pub fn new(settings: Regression, problem: Arc<dyn Problem>, seed: u64) -> Result<Self, SolveError> {
        let features = settings.features(problem.as_ref(), &(0..problem.spec().states.len()).collect::<Vec<_>>())?;
        let contract = Arc::new(Contract::new(problem, features)?);
        Ok(Self { settings, contract, seed, level: 0, last: None, shortfall: f64::INFINITY })
    }

    /// A fixed size comes after a smaller one, against which its error is judged.
    fn paths(&self) -> Option<usize> {
        match (self.settings.paths, self.level) {
            (Some(paths), 0) => Some((paths / GROWTH).clamp(64, 1 << 16)),
            (Some(paths), level) => (level == 1).then_some(paths),
            (None, level) => Some(FIRST_PATHS * GROWTH.pow(level)).filter(|&paths| paths <= MOST_PATHS),
        }
    }

    /// As rich a basis as `paths` can pin down. A user who fixes millions of paths does not expect a huge one too.
    fn design(&self, paths: usize) -> Design {
        let features = self.contract.features.count();
        let richest = if self.is_fixed() { 2.0 } else { 6.0 };
        let level = (paths as f64 / FIRST_PATHS as f64).log(GROWTH as f64).clamp(-1.0, richest);
        // With few features, the payoff's kink stays sharp and moves with the others.
        let (knots, companions) = match features {
            0 | 1 => (16.0, 0.0),
            2..=4 => (10.0, 1.0),
            _ => (6.0, -1.0),
        };
        let spline = Design {
            degree: (4.5 + level) as usize,
            monomials: (16.0 * 1.6f64.powf(level)) as usize,
            knots: (knots * 1.3f64.powf(level)) as usize,
            companions: (companions + 1.5 * level) as usize,
            compressed: features,
            cells: 1,
        };
        self.settings.design(spline, paths, features)
    }
}

impl Refinement for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        let Some(paths) = self.paths() else { return Ok(None) };
        let backward = Backward {
            contract: &self.contract,
            design: self.design(paths),
            iteration: self.settings.iteration.unwrap_or(Iteration::Performance),
            rival: self.last.as_deref(),
        };
        let store = Paths::new(self.contract.as_ref(), paths, self.settings.memory, self.seed, self.level);
        let Outcome { rule, value, regret } = backward.run(store, watch).or_else(|failure| match failure {
            // If the model is at fault, pilot paths can say where.
            SolveError::Diverged(_) => {
                Pilot::explore(Stages::plain(self.contract.problem.clone()), self.seed, watch).and(Err(failure))
            }
            _ => Err(failure),
        })?;
        let (effort, rule) = (format!("{paths} paths, {} basis functions", rule.size()), Arc::new(rule));

        (self.level, self.last, self.shortfall) = (self.level + 1, Some(rule.clone()), regret.unwrap_or(f64::INFINITY));
        Ok(Some(Fit { value, effort, policy: rule.clone(), value_function: Some(rule) }))
    }

    fn is_fixed(&self) -> bool {
        self.settings.paths.is_some()
    }

    fn shortfall(&self) -> Option<f64> {
        Some(self.shortfall)
    }
}
