//! The instructions that read tables.

use super::execute::Sources;
use super::program::{Code, Entries, Operation, Table};
use crate::Real;
use crate::reference::locate;

#[inline(always)]
pub(super) fn run<T: Real>(tables: &[Table], operation: &Operation, sources: &Sources<T>, out: &mut [T]) {
    let table = &tables[operation.code.table().expect("only table instructions come here")];
    match &table.entries {
        &Entries::Shared(bank, start) => {
            let entries = &sources.banks[bank as usize][start..][..table.shape.len()];
            read(
                table,
                operation,
                sources,
                out,
                #[inline(always)]
                |position, _| entries[position],
            );
        }
        Entries::Listed(entries) => read(
            table,
            operation,
            sources,
            out,
            #[inline(always)]
            |position, lane| sources.get(entries[position]).at(lane),
        ),
    }
}

/// `entry` takes a position in the table and a lane.
#[inline(always)]
fn read<T: Real>(
    table: &Table,
    operation: &Operation,
    sources: &Sources<T>,
    out: &mut [T],
    entry: impl Fn(usize, usize) -> T,
) {
    let (rows, width) = table.shape.rows_and_width();
    let (a, b) = (sources.get(operation.operands[0]), sources.get(operation.operands[1]));
    if let Code::Locate(_) = operation.code {
        for (lane, out) in out.iter_mut().enumerate() {
            *out = T::from_f64(locate(a.at(lane).to_f64(), rows, |knot| entry(knot, lane).to_f64()));
        }
        return;
    }
    // For a vector the unused second operand is 0, its only column.
    for (lane, out) in out.iter_mut().enumerate() {
        *out = match (position(a.at(lane), rows), position(b.at(lane), width)) {
            (Some(row), Some(column)) => entry(row * width + column, lane),
            _ => T::NAN,
        };
    }
}

#[inline(always)]
fn position<T: Real>(index: T, len: usize) -> Option<usize> {
    let index = index.to_f64();
    let whole = (index + 0.5) as i64;
    ((index - whole as f64).abs() <= T::INDEX_TOLERANCE && (whole as u64) < len as u64).then_some(whole as usize)
}
