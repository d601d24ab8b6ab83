//! Exact changes that make the system of moments smaller and better conditioned.

mod fold;
mod scale;
mod tabulate;

use retrograde_core_types::{Fault, Model};
use retrograde_expr::{Expr, Tape};

pub(crate) use fold::fold;
pub(crate) use scale::scale;
pub(crate) use tabulate::tabulate;

/// Quantities stay states if their tables would have more entries than this.
const MOST_ENTRIES: usize = 10_000_000;

fn has_room(model: &Model, quantities: usize) -> bool {
    quantities > 0 && quantities * (model.steps + 1) <= MOST_ENTRIES
}

/// Iterates `variables -> next` from `start` over `steps`, and gives each variable's values, the first included.
fn iterate(
    variables: &[Expr],
    next: &[Expr],
    start: Vec<f64>,
    steps: impl Iterator<Item = usize>,
) -> Result<Vec<Vec<f64>>, Fault> {
    let tape = Tape::<f64>::compile(&[&[Model::step()], variables].concat(), &[], next);
    let tape = tape.map_err(|error| Fault::new(error.to_string()))?;
    let (mut columns, mut values): (Vec<_>, _) = (start.iter().map(|&value| vec![value]).collect(), start);
    for step in steps {
        tape.run(1, &[&[step as f64], &values[..]].concat(), &[], &mut [&mut values]);
        columns.iter_mut().zip(&values).for_each(|(column, &value)| column.push(value));
    }
    Ok(columns)
}

/// The entry of `column` for the present step.
fn by_step(column: &[f64]) -> Expr {
    let is_flat = column.iter().all(|entry| *entry == column[0]);
    if is_flat { column[0].into() } else { Expr::vector(column.to_vec()).at(Model::step()) }
}
