//! A policy's value without simulation, where it visits finitely many states.

use std::sync::Arc;

use retrograde_core_types::{Policy, Problem, SolveError, ValueFunction, Watch};
use retrograde_tabular::{Bellman, Bracket, Iteration, Method, Table};

/// The equations are solved to this share of the value, or to rounding.
pub(crate) const PRECISION: f64 = 1e-10;

/// What `policy` earns from the initial state, over any horizon.
///
/// The states that it visits are listed afresh from the problem. That is `Unsuited` if they are endless or take more
/// than `megabytes`. A `guess` at the policy's value function saves time and does not change the result.
pub fn exact_value(
    problem: &Arc<dyn Problem>,
    policy: &dyn Policy,
    guess: Option<&dyn ValueFunction>,
    megabytes: usize,
    watch: &Watch,
) -> Result<f64, SolveError> {
    let (mut table, sign) =
        (Table::follow(problem.clone(), policy, megabytes, watch)?, problem.spec().objective.sign());
    let checked = |table: &Table, bracket: Bracket, values: &[f64]| match bracket {
        Bracket::DOOMED => Err(table.doom(values, Some(policy)).into()),
        _ if bracket.radius() > 1e-4 * bracket.middle().abs().max(1.0) => {
            Err(SolveError::Diverged("the policy's value does not settle".into()))
        }
        _ => Ok(sign * bracket.middle()),
    };
    if problem.spec().steps().is_some() {
        let (bracket, values) = table.induct(watch)?;
        return checked(&table, bracket, &values);
    }
    let values = guess.map_or_else(|| vec![0.0; table.size()], |guess| table.read(guess));
    let mut iteration = Iteration::starting_from(table, Method::PolicyIteration, values).warm();
    let mut bracket = iteration.narrow(f64::INFINITY, watch)?;
    while bracket.radius() > PRECISION * bracket.middle().abs() && !iteration.is_at_rounding() {
        let radius = (1e-3 * bracket.radius()).max(PRECISION * bracket.middle().abs());
        bracket = iteration.narrow(radius, watch)?;
        if bracket.radius() > radius {
            break;
        }
    }
    checked(&iteration.bellman, bracket, iteration.values())
}
