//! A quantity that no control and no noise moves is a table by step, not a state.

use retrograde_core_types::{Fault, Model};
use retrograde_expr::Expr;

use super::{by_step, has_room, iterate};
use crate::parts::replace;

/// Replaces each such state among `candidates` by its table, and gives those replacements.
pub(crate) fn tabulate(model: &mut Model, candidates: &[Expr]) -> Result<Vec<(Expr, Expr)>, Fault> {
    let states = model.states.iter().filter(|state| candidates.contains(&state.variable));
    let mut known: Vec<_> = states.map(|state| (state, state.next.variables())).collect();
    let variables = loop {
        let variables: Vec<_> = known.iter().map(|(state, _)| state.variable.clone()).collect();
        let allowed: std::collections::HashSet<_> = variables.iter().cloned().chain([Model::step()]).collect();
        known.retain(|(_, inputs)| inputs.iter().all(|input| allowed.contains(input)));
        if known.len() == variables.len() {
            break variables;
        }
    };
    if !has_room(model, known.len()) {
        return Ok(Vec::new());
    }
    let (start, next): (Vec<_>, Vec<_>) =
        known.iter().map(|(state, _)| (state.initial.as_scalar().unwrap_or(f64::NAN), state.next.clone())).unzip();
    let columns = iterate(&variables, &next, start, 0..model.steps)?;
    model.states.retain(|state| !variables.contains(&state.variable));
    let tables: Vec<_> = variables.into_iter().zip(columns.iter().map(|column| by_step(column))).collect();
    replace(model, &tables);
    Ok(tables)
}
