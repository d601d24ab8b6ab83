//! Spares work at points that come again.

use retrograde_core_types::Block;

use crate::Points;

/// Beyond this many points it stops looking, as they are evidently not the same few.
const MOST_POINTS: usize = 200_000;

/// What a costly function gave at the points met so far. A discrete problem keeps coming back to the same few.
pub struct Memory {
    points: Points,
    results: Vec<f64>,
}

impl Memory {
    /// For points with this many coordinates.
    pub fn new(dimensions: usize) -> Self {
        Self { points: Points::exact(dimensions), results: Vec::new() }
    }

    /// `function` at `points`. It gives this many `rows`, and must be the same function at every call.
    pub fn recall(&mut self, points: &Block, rows: usize, function: impl Fn(&Block) -> Block) -> Block {
        let (known, mut point) = (self.points.count(), vec![0.0; points.rows()]);
        if known > MOST_POINTS {
            return function(points);
        }
        let number = |lane: usize| {
            point.iter_mut().enumerate().for_each(|(row, out)| *out = points.row(row)[lane]);
            self.points.insert(&point)
        };
        let numbers: Vec<_> = (0..points.lanes()).map(number).collect();
        if self.points.count() > known {
            self.results.extend(function(&self.points.block(known..self.points.count())).view().t());
        }
        let mut results = Block::scratch(rows, points.lanes());
        for row in 0..rows {
            results
                .row_mut(row)
                .iter_mut()
                .zip(&numbers)
                .for_each(|(out, number)| *out = self.results[number * rows + row]);
        }
        results
    }
}
