//! Ever narrower brackets on a table.

use std::sync::Arc;

use retrograde_core_types::{Certificate, Fit, Refinement, SolveError, ValueFunction, Watch};

use crate::{Bellman, Bracket, Iteration, Method, Table};

/// Each fit's bracket is at most this share of the last one's.
const NARROWING: f64 = 0.3;

/// A table with fewer entries than this is solved to rounding at once, which takes no time to speak of.
const SMALL: usize = 50_000;

pub(crate) struct Narrowing {
    iteration: Iteration<Table>,
    bracket: Bracket,
    finished: bool,
}

impl Narrowing {
    pub fn new(table: Table, method: Method, start: Option<&dyn ValueFunction>) -> Self {
        let guess = start.map_or_else(|| vec![0.0; table.size()], |start| table.read(start));
        Self { iteration: Iteration::starting_from(table, method, guess), bracket: Bracket::ANY, finished: false }
    }

    /// Narrows the bracket, and gives the reward of each state and the work that it has taken.
    fn advance(&mut self, watch: &Watch) -> Result<(Vec<f64>, String), SolveError> {
        let iteration = &mut self.iteration;
        if iteration.bellman.problem().spec().steps().is_some() {
            let (bracket, values) = iteration.bellman.induct(watch)?;
            (self.bracket, self.finished) = (bracket, true);
            return Ok((values, "one backward pass".into()));
        }
        let at_once = iteration.method() == Method::PolicyIteration && iteration.bellman.entries() < SMALL;
        let radius = if at_once { 0.0 } else { NARROWING * self.bracket.radius() };
        self.bracket = iteration.narrow(radius, watch)?;
        self.finished = self.bracket.radius() > radius || iteration.is_at_rounding();
        Ok((iteration.values().to_vec(), format!("{} sweeps", iteration.sweeps())))
    }
}

impl Refinement for Narrowing {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        if self.finished {
            return Ok(None);
        }
        let (values, work) = self.advance(watch)?;
        let table = &self.iteration.bellman;
        if self.bracket == Bracket::DOOMED {
            return Err(table.doom(&values, None).into());
        } else if !self.bracket.proven
            && self.finished
            && self.bracket.radius() > 0.1 * self.bracket.middle().abs().max(1.0)
        {
            return Err(SolveError::Diverged("the value does not settle, so it may be unbounded".into()));
        }
        // The bracket's middle is nearer the truth than the values are, and they mostly err alike.
        let shift = if table.discounts().is_some() { self.bracket.middle() - values[0] } else { 0.0 };
        let policy = Arc::new(table.policy(values.iter().map(|value| value + shift)));
        Ok(Some(Fit {
            value: table.problem().spec().objective.sign() * self.bracket.middle(),
            policy: policy.clone(),
            value_function: Some(policy),
            effort: format!("{} states, {work}", table.size()),
        }))
    }

    fn certificate(&self) -> Option<Certificate> {
        Some(Certificate { error: self.bracket.radius(), proven: self.bracket.proven })
    }
}
