//! Sparse matrices, row by row.

use std::ops::Range;

use retrograde_numerics::vectorised;

/// Rows at least this long are worth a dispatch to vector instructions.
pub(crate) const LONG: usize = 32;

/// A matrix in compressed rows.
#[derive(Clone, Debug)]
pub struct Sparse {
    pub(crate) starts: Vec<usize>,
    pub(crate) columns: Vec<u32>,
    pub(crate) entries: Vec<f64>,
}

impl Default for Sparse {
    fn default() -> Self {
        Self { starts: vec![0], columns: Vec::new(), entries: Vec::new() }
    }
}

impl Sparse {
    /// The number of finished rows.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of entries.
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        8 * self.starts.len() + 12 * self.entries.len()
    }

    #[inline]
    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// A row's columns and entries.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        (&self.columns[self.span(row)], &self.entries[self.span(row)])
    }

    /// Adds an entry to the open row.
    #[inline]
    pub fn push(&mut self, column: u32, entry: f64) {
        self.columns.push(column);
        self.entries.push(entry);
    }

    /// Closes the open row.
    #[inline]
    pub fn end_row(&mut self) {
        self.starts.push(self.entries.len());
    }

    pub(crate) fn push_row(&mut self, columns: &[u32], entries: &[f64]) {
        self.columns.extend_from_slice(columns);
        self.entries.extend_from_slice(entries);
        self.end_row();
    }

    pub(crate) fn clear(&mut self) {
        self.starts.truncate(1);
        self.columns.clear();
        self.entries.clear();
    }

    /// Adds the rows of `other` below its own.
    pub fn append(&mut self, other: &Self) {
        let offset = self.entries.len();
        self.starts.extend(other.starts[1..].iter().map(|start| start + offset));
        self.columns.extend_from_slice(&other.columns);
        self.entries.extend_from_slice(&other.entries);
    }

    /// Sorts each row by column, and sums the entries that share one.
    pub fn tidy(&mut self) {
        let (mut kept, mut pairs) = (0, Vec::new());
        for row in 0..self.rows() {
            let span = self.span(row);
            self.starts[row] = kept;
            let (columns, entries) = (&mut self.columns, &mut self.entries);
            if !columns[span.clone()].is_sorted() {
                pairs.clear();
                pairs.extend(span.clone().map(|at| (columns[at], entries[at])));
                pairs.sort_unstable_by_key(|pair| pair.0);
                span.clone().zip(&pairs).for_each(|(at, &pair)| (columns[at], entries[at]) = pair);
            }
            let mut at = span.start;
            while at < span.end {
                let (column, mut sum) = (columns[at], 0.0);
                while at < span.end && columns[at] == column {
                    sum += entries[at];
                    at += 1;
                }
                (columns[kept], entries[kept]) = (column, sum);
                kept += 1;
            }
        }
        let rows = self.rows();
        self.starts[rows] = kept;
        self.columns.truncate(kept);
        self.entries.truncate(kept);
    }

    /// A tidy row times `vector`.
    #[inline(always)]
    pub fn dot(&self, row: usize, vector: &[f64]) -> f64 {
        let (columns, entries) = self.row(row);
        if columns.len() >= LONG {
            return long_dot(columns, entries, vector);
        }
        columns.iter().zip(entries).map(|(&column, entry)| entry * vector[column as usize]).sum()
    }
}

fn long_dot(columns: &[u32], entries: &[f64], vector: &[f64]) -> f64 {
    let (first, last) = (columns[0] as usize, columns[columns.len() - 1] as usize);
    if last - first + 1 == columns.len() {
        return dense_dot(entries, &vector[first..=last]);
    }
    let mut sums = [0.0; 4];
    for (columns, entries) in columns.chunks(4).zip(entries.chunks(4)) {
        for ((sum, &column), entry) in sums.iter_mut().zip(columns).zip(entries) {
            *sum += entry * vector[column as usize];
        }
    }
    sums.iter().sum()
}

/// An inner product whose order of summation is the same on every processor.
pub(crate) fn dense_dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<16>(), right.as_chunks::<16>());
    let mut total = [0.0; 16];
    vectorised(
        #[inline(always)]
        || {
            let mut sums = [0.0; 16];
            for (left, right) in left.iter().zip(right) {
                (0..16).for_each(|lane| sums[lane] += left[lane] * right[lane]);
            }
            total = sums;
        },
    );
    total.iter().sum::<f64>() + left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum::<f64>()
}
