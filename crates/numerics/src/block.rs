//! The unit of batched work.

use std::cell::RefCell;

use ndarray::{ArrayView2, ArrayViewMut2};

/// Storage larger than this goes back to the allocator, so that a thread's spare buffers stay small.
const LARGEST_SPARE: usize = 1 << 16;
const MOST_SPARES: usize = 64;

thread_local! {
    static SPARE: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
}

/// A batch of points: one row for each variable, one lane (column) for each path or grid node.
///
/// Storage is recycled within a thread, so making a block in a hot loop does not allocate.
#[derive(Debug)]
pub struct Block {
    storage: Vec<f64>,
    rows: usize,
    lanes: usize,
}

impl Block {
    /// A block to be written before it is read: it starts with whatever its storage last held.
    pub fn scratch(rows: usize, lanes: usize) -> Self {
        let mut storage = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        if storage.len() < rows * lanes {
            storage.resize(rows * lanes, 0.0);
        }
        Self { storage, rows, lanes }
    }

    /// A block with `value` everywhere.
    pub fn filled(rows: usize, lanes: usize, value: f64) -> Self {
        let mut block = Self::scratch(rows, lanes);
        block.as_mut_slice().fill(value);
        block
    }

    /// A block with the same point in every lane.
    pub fn repeated(point: &[f64], lanes: usize) -> Self {
        let mut block = Self::scratch(point.len(), lanes);
        for (row, &value) in point.iter().enumerate() {
            block.row_mut(row).fill(value);
        }
        block
    }

    /// The number of variables.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of points.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// One variable at every point.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        self.row_range(row..row + 1)
    }

    /// One variable at every point, to write.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        let lanes = self.lanes;
        &mut self.as_mut_slice()[row * lanes..(row + 1) * lanes]
    }

    /// Neighbouring rows, end to end.
    #[inline]
    pub fn row_range(&self, rows: std::ops::Range<usize>) -> &[f64] {
        &self.as_slice()[rows.start * self.lanes..rows.end * self.lanes]
    }

    /// Every variable at one point.
    pub fn lane(&self, lane: usize) -> Vec<f64> {
        (0..self.rows).map(|row| self.row(row)[lane]).collect()
    }

    /// All rows, end to end.
    #[inline]
    pub fn as_slice(&self) -> &[f64] {
        &self.storage[..self.rows * self.lanes]
    }

    /// All rows, end to end, to write.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        &mut self.storage[..self.rows * self.lanes]
    }

    /// The block as an array of rows by lanes.
    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.rows, self.lanes), self.as_slice()).expect("the slice has this shape")
    }

    /// The block as an array of rows by lanes, to write.
    pub fn view_mut(&mut self) -> ArrayViewMut2<'_, f64> {
        ArrayViewMut2::from_shape((self.rows, self.lanes), self.as_mut_slice()).expect("the slice has this shape")
    }

    /// The given lanes, in the given order.
    pub fn gather(&self, lanes: &[usize]) -> Self {
        self.gather_rows(0..self.rows, lanes)
    }

    /// The given lanes of some neighbouring rows.
    pub fn gather_rows(&self, rows: std::ops::Range<usize>, lanes: &[usize]) -> Self {
        let mut block = Self::scratch(rows.len(), lanes.len());
        for (target, row) in rows.enumerate() {
            let source = self.row(row);
            for (value, &lane) in block.row_mut(target).iter_mut().zip(lanes) {
                *value = source[lane];
            }
        }
        block
    }

    /// Overwrites one lane with a lane of another block.
    #[inline]
    pub fn copy_lane(&mut self, lane: usize, from: &Self, from_lane: usize) {
        for row in 0..self.rows {
            self.storage[row * self.lanes + lane] = from.storage[row * from.lanes + from_lane];
        }
    }

    /// The rows of all `parts`, which have the same lanes, one under another.
    pub fn stacked(parts: &[&Self]) -> Self {
        let lanes = parts.first().map_or(0, |part| part.lanes);
        let mut block = Self::scratch(parts.iter().map(|part| part.rows).sum(), lanes);
        let mut start = 0;
        for part in parts {
            block.as_mut_slice()[start..start + part.rows * lanes].copy_from_slice(part.as_slice());
            start += part.rows * lanes;
        }
        block
    }

    /// A copy of some neighbouring rows.
    pub fn part(&self, rows: std::ops::Range<usize>) -> Self {
        let mut block = Self::scratch(rows.len(), self.lanes);
        block.as_mut_slice().copy_from_slice(self.row_range(rows));
        block
    }
}

impl From<ArrayView2<'_, f64>> for Block {
    fn from(array: ArrayView2<'_, f64>) -> Self {
        let mut block = Self::scratch(array.nrows(), array.ncols());
        block.view_mut().assign(&array);
        block
    }
}

impl Clone for Block {
    fn clone(&self) -> Self {
        self.part(0..self.rows)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let storage = std::mem::take(&mut self.storage);
        if storage.len() <= LARGEST_SPARE {
            // A block may outlive the pool while its thread shuts down; its storage is then simply freed.
            let _ = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                if spare.len() < MOST_SPARES {
                    spare.push(storage);
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn gathers_and_stacks_like_an_array() {
        let block = Block::from(array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]].view());
        assert_eq!(block.gather(&[2, 0]).view(), array![[3.0, 1.0], [6.0, 4.0]]);
        assert_eq!(Block::stacked(&[&block.part(1..2), &Block::repeated(&[7.0], 3)]).lane(1), [5.0, 7.0]);
    }

    #[test]
    fn recycled_storage_takes_the_new_shape() {
        drop(Block::filled(4, 8, 1.0));
        assert_eq!(Block::filled(1, 3, 2.0).as_slice(), [2.0; 3]);
    }
}
