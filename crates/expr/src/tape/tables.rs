//! The instructions that read tables.

use super::execute::Sources;
use super::program::{Code, Entries, Operand, Operation, Table};
use super::rows::Argument;
use crate::reference::locate;
use crate::simd::pick;
use crate::{Real, Shape};

#[inline(always)]
pub(super) fn run<T: Real>(tables: &[Table], operation: &Operation, sources: &Sources<T>, out: &mut [T]) {
    let table = &tables[operation.code.table().expect("only table instructions come here")];
    let (a, b) = (sources.get(operation.operands[0]), sources.get(operation.operands[1]));
    let is_search = matches!(operation.code, Code::Locate(_));
    match &table.entries {
        _ if table.shape.is_empty() => out.fill(T::NAN),
        &Entries::Shared(bank, start) => {
            let entries = &sources.banks[bank as usize][start..][..table.shape.len()];
            match a {
                Argument::Row(x) if is_search => search(out, x, entries),
                Argument::Shared(x) if is_search => search(out, &[x], entries),
                Argument::Row(indices) if matches!(table.shape, Shape::Vector(_)) => gather(out, indices, entries),
                _ => {
                    for (lane, out) in out.iter_mut().enumerate() {
                        *out = position(table.shape, a.at(lane), b.at(lane)).map_or(T::NAN, |at| entries[at]);
                    }
                }
            }
        }
        Entries::Listed(entries) => run_listed(table.shape, entries, is_search, [a, b], sources, out),
    }
}

/// The general case, lane by lane, where each entry may itself vary.
#[inline(always)]
fn run_listed<T: Real>(
    shape: Shape,
    entries: &[Operand],
    is_search: bool,
    [a, b]: [Argument<T>; 2],
    sources: &Sources<T>,
    out: &mut [T],
) {
    for (lane, out) in out.iter_mut().enumerate() {
        let entry = |position: usize| sources.get(entries[position]).at(lane);
        *out = if is_search {
            T::from_f64(locate(a.at(lane).to_f64(), entries.len(), |knot| entry(knot).to_f64()))
        } else {
            position(shape, a.at(lane), b.at(lane)).map_or(T::NAN, entry)
        };
    }
}

#[inline(always)]
fn gather<T: Real>(out: &mut [T], indices: &[T], entries: &[T]) {
    let (indices, last) = (&indices[..out.len()], entries.len().checked_sub(1).expect("the table has entries"));
    for lane in 0..out.len() {
        let (position, is_whole) = nearest_whole(indices[lane]);
        out[lane] = pick(is_whole & (position <= last), entries[position.min(last)], T::NAN);
    }
}

/// The reference's bisection, taking each step in all lanes together.
#[inline(always)]
fn search<T: Real>(out: &mut [T], x: &[T], knots: &[T]) {
    let (x, last) = (&x[..out.len()], knots.len().checked_sub(1).expect("the table has knots"));
    out.fill(T::ZERO);
    let mut remaining = knots.len();
    while remaining > 1 {
        let half = T::from_f64((remaining / 2) as f64);
        for lane in 0..out.len() {
            let knot = knots[nearest_whole(out[lane] + half).0.min(last)];
            out[lane] = out[lane] + pick(knot <= x[lane], half, T::ZERO);
        }
        remaining -= remaining / 2;
    }
    for lane in 0..out.len() {
        let (found, x) = (nearest_whole(out[lane]).0, x[lane]);
        let (knot, next) = (knots[found.min(last)], knots[found.wrapping_add(1).min(last)]);
        out[lane] = pick(x.is_nan() | knot.is_nan() | (next.is_nan() & (x > knot)), T::NAN, out[lane]);
    }
}

/// For a vector, the column is the unused operand, 0.
#[inline(always)]
fn position<T: Real>(shape: Shape, row: T, column: T) -> Option<usize> {
    let (rows, width) = shape.rows_and_width();
    let ((row, row_is_whole), (column, column_is_whole)) = (nearest_whole(row), nearest_whole(column));
    (row_is_whole && column_is_whole && row < rows && column < width).then(|| row * width + column)
}

/// The nearest whole number, which wraps to a huge one if negative, and whether `index` counts as that number.
#[inline(always)]
fn nearest_whole<T: Real>(index: T) -> (usize, bool) {
    // Adding this rounds and leaves the result in the low bits, which vectorises where a cast does not.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let (index, shifted) = (index.to_f64(), index.to_f64() + ROUNDER);
    let whole = usize::try_from(shifted.to_bits().wrapping_sub(ROUNDER.to_bits())).unwrap_or(usize::MAX);
    (whole, (index - (shifted - ROUNDER)).abs() <= T::INDEX_TOLERANCE)
}
