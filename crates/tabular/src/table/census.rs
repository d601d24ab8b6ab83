//! Tells early that a problem's states have no end, so that memory need not run out first.

use std::collections::HashSet;

use retrograde_core_types::{Problem, SolveError, Spec, StateKind};

/// With no last step, a state whose range is open is taken to be unbounded once it has this many values.
const MOST_OPEN_VALUES: usize = 5000;

/// Any other state is taken to be continuous once it has this many between whole numbers.
const MOST_FRACTIONS: usize = 50_000;

/// For each state: whether its range is open, and the values that count towards its limit.
pub(super) struct Census(Vec<(bool, HashSet<u64>)>);

impl Census {
    pub fn new(problem: &dyn Problem) -> Self {
        let (spec, ranges) = (problem.spec(), problem.state_ranges(0));
        let is_open = |state: usize| {
            let is_listed = matches!(spec.states[state].kind, StateKind::Values(_));
            spec.steps().is_none() && !is_listed && ranges[state].iter().any(|end| end.is_infinite())
        };
        Self((0..ranges.len()).map(|state| (is_open(state), HashSet::new())).collect())
    }

    pub fn add(&mut self, point: &[f64]) {
        for ((is_open, values), value) in self.0.iter_mut().zip(point) {
            if *is_open || value.fract() != 0.0 {
                values.insert(value.to_bits());
            }
        }
    }

    pub fn check(&self, spec: &Spec) -> Result<(), SolveError> {
        for ((is_open, values), state) in self.0.iter().zip(&spec.states) {
            let most = if *is_open { MOST_OPEN_VALUES } else { MOST_FRACTIONS };
            if values.len() > most {
                let advice = if *is_open { "; if they end, give it a range" } else { "" };
                return Err(SolveError::Unsuited(format!("`{}` takes more than {most} values{advice}", state.name)));
            }
        }
        Ok(())
    }
}
