//! Embeddings of a state that lies on a lattice.
//!
//! A value can be jagged in such a state, as when only some stocks can be brought to a target in whole lots, and no
//! small network follows that. So each point of the lattice has its own quadratic in a few other states, and the
//! network learns what those leave.

use std::ops::Range;

use retrograde_expr::Expr;

use super::Lattice;
use crate::model::vector;

pub(crate) struct Table {
    /// The outputs of its head that it adds to.
    pub outputs: Range<usize>,
    /// By point, by output and by basis function.
    pub entries: Expr,
    /// The point, then the basis functions.
    pub place: Expr,
    pub points: usize,
    /// Whether it is part of a value, which has one output, rather than of scores.
    pub is_value: bool,
}

impl Table {
    /// A table of the scores of these options, or else of the value.
    pub fn new(lattice: &Lattice, state: &Expr, options: Option<Range<usize>>) -> Self {
        let (is_value, outputs) = (options.is_none(), options.unwrap_or(0..1));
        let name = if is_value { "value" } else { "scores" };
        let position = (state.entry(lattice.state) - lattice.origin) * lattice.spacing.recip();
        let mut place = vec![(position + 0.5).floor().clamp(0.0, (lattice.points - 1) as f64), 1.0.into()];
        for &(partner, centre, spread) in &lattice.partners {
            let scaled = ((state.entry(partner) - centre) * spread.recip()).clamp(-4.0, 4.0);
            place.extend([scaled.clone(), 0.5 * &scaled * &scaled]);
        }
        let entries =
            vector(&format!("{name}#table#{}", lattice.state), lattice.points * outputs.len() * (place.len() - 1));
        Self { outputs, entries, place: Expr::concat(&place), points: lattice.points, is_value }
    }

    pub fn basis_len(&self) -> usize {
        self.place.shape().len() - 1
    }

    /// What it adds to each of its outputs.
    pub fn read(&self) -> Vec<Expr> {
        let (size, row) = (self.basis_len(), self.basis_len() * self.outputs.len());
        let coefficients = self.entries.at(self.place.entry(0) * row as f64 + Expr::arange(row));
        let basis = self.place.slice(1, 1 + size);
        (0..self.outputs.len())
            .map(|output| coefficients.slice(output * size, (output + 1) * size).dot(&basis))
            .collect()
    }
}
