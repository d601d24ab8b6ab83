//! A solver to start from: it searches the whole tree of controls and outcomes, so it is exact and suits tiny problems.
//!
//! Put your method in place of [`Tree`], and keep `cargo test` passing: it runs the conformance kit.

use std::sync::Arc;

use retrograde_core_types::rollout::advance;
use retrograde_core_types::{
    Block, Certificate, Fit, Policy, Problem, Refinement, SolveError, Solver, Source, ValueFunction, Watch,
};

/// The most leaves that a tree may have.
const MOST_LEAVES: f64 = 1e5;

/// The method, with its options as fields.
#[derive(Clone, Debug, Default)]
pub struct SolverTemplate {}

impl SolverTemplate {
    /// The names that `--option` takes.
    pub const OPTIONS: [&str; 0] = [];

    /// Makes the solver from names in [`Self::OPTIONS`] and their values.
    pub fn from_options(_options: &[(&str, &str)]) -> Result<Self, SolveError> {
        Ok(Self {})
    }
}

impl Solver for SolverTemplate {
    fn name(&self) -> &'static str {
        "solver-template"
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        Tree::new(problem.clone()).map(|_| "its tree of controls and outcomes is small".into())
    }

    fn start(&self, problem: Arc<dyn Problem>, _seed: u64, _watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        Ok(Box::new(Levels(Some(Arc::new(Tree::new(problem)?)))))
    }
}

/// An exact method has one level. An approximate one gives a finer fit at each call, and no certificate.
struct Levels(Option<Arc<Tree>>);

impl Refinement for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        watch.check()?;
        Ok(self.0.take().map(|tree| Fit {
            value: tree.value(0, &tree.problem.spec().initial(1)).row(0)[0],
            policy: tree.clone(),
            value_function: Some(tree),
            effort: "the whole tree".into(),
        }))
    }

    fn certificate(&self) -> Option<Certificate> {
        Some(Certificate { error: if self.0.is_some() { f64::INFINITY } else { 0.0 }, proven: true })
    }
}

/// A problem with one listed control and one discrete source.
pub struct Tree {
    problem: Arc<dyn Problem>,
    steps: usize,
    /// Each outcome of the source, with its chance.
    outcomes: Vec<(f64, f64)>,
}

impl Tree {
    fn new(problem: Arc<dyn Problem>) -> Result<Self, SolveError> {
        let unsuited = |reason: &str| SolveError::Unsuited(reason.into());
        let spec = problem.spec();
        let (Some(steps), [control], [Source::Fixed(law)]) = (spec.steps(), &spec.controls[..], &spec.sources[..])
        else {
            return Err(unsuited("it needs a number of steps, one control and one noise with a fixed law"));
        };
        let atoms = law.atoms(1e-15).filter(|_| control.range.is_none());
        let outcomes: Vec<_> = atoms.ok_or_else(|| unsuited("it needs a listed control and noise"))?.iter().collect();
        if ((control.values.len() * outcomes.len()) as f64).powf(steps as f64) > MOST_LEAVES {
            return Err(unsuited("its tree of controls and outcomes is too large"));
        }
        Ok(Self { problem, steps, outcomes })
    }

    /// The best control in each lane, and the value of following it.
    fn best(&self, step: usize, states: &Block) -> [Block; 2] {
        let (problem, lanes) = (self.problem.as_ref(), states.lanes());
        let (sign, domain) = (problem.spec().objective.sign(), problem.control_domain(step, states));
        let (mut best, mut values) = (domain.part(2..3), Block::filled(1, lanes, -sign * f64::INFINITY));
        for controls in (2..domain.rows()).map(|row| domain.part(row..row + 1)) {
            let mut worths = vec![0.0; lanes];
            for &(outcome, chance) in &self.outcomes {
                let moved = advance(problem, step, states, &controls, &Block::filled(1, lanes, outcome));
                let later = self.value(step + 1, &moved.transition.next);
                for (lane, worth) in worths.iter_mut().enumerate() {
                    let (payoff, discount) =
                        (moved.transition.payoff.row(0)[lane], moved.transition.discount.row(0)[lane]);
                    *worth += chance * (payoff + if discount > 0.0 { discount * later.row(0)[lane] } else { 0.0 });
                }
                moved.troubles.iter().for_each(|&(lane, _)| worths[lane] = f64::NAN);
            }
            for (lane, worth) in worths.into_iter().enumerate() {
                if sign * worth > sign * values.row(0)[lane] {
                    (best.row_mut(0)[lane], values.row_mut(0)[lane]) = (controls.row(0)[lane], worth);
                }
            }
        }
        [best, values]
    }
}

impl Policy for Tree {
    fn decide(&self, step: usize, states: &Block) -> Block {
        let [controls, _] = self.best(step, states);
        controls
    }
}

impl ValueFunction for Tree {
    fn value(&self, step: usize, states: &Block) -> Block {
        if step >= self.steps {
            return self.problem.terminal(states);
        }
        let [_, values] = self.best(step, states);
        values
    }
}
