//! A control variate for the curvature of the solution, which `z dW` leaves as noise.
//!
//! Curvature is usually greatest along `z`. The field is read on either side in that direction, and the variate is the
//! cubic that this gives in the increment's own component, less its mean. The mean is exact however poor the field.

use retrograde_core_types::{Block, BsdeProblem, Field};
use retrograde_numerics::vectorised;

/// The field is read this many standard deviations away, which makes the cubic nearly the best one in mean square.
const REACH: f64 = 2.2;

pub(super) struct Bends<'a> {
    problem: &'a BsdeProblem,
    field: &'a dyn Field,
    /// The correlations of the noises, unless they are independent.
    correlation: Option<Block>,
}

/// Where paths stand before a step.
pub(super) struct Position<'a> {
    pub time: f64,
    pub dt: f64,
    /// The step of the field that is in use.
    pub knot: usize,
    pub states: &'a Block,
    pub y_z: &'a Block,
}

impl<'a> Bends<'a> {
    pub fn new(problem: &'a BsdeProblem, field: &'a dyn Field) -> Self {
        let correlation = problem.graph().mixing.is_some().then(|| {
            let mut identity = Block::filled(problem.noises(), problem.noises(), 0.0);
            identity.view_mut().diag_mut().fill(1.0);
            let mixing = problem.correlated(identity);
            mixing.view().dot(&mixing.view().t()).view().into()
        });
        Self { problem, field, correlation }
    }

    /// One row: the variate, given `z dW` in each lane.
    pub fn at(&self, &Position { time, dt, knot, states, y_z }: &Position, noises: &[f64]) -> Block {
        let z = y_z.part(1..y_z.rows());
        let mut shift = match &self.correlation {
            Some(correlation) => correlation.view().dot(&z.view()).view().into(),
            None => z,
        };
        // `z dW` times this is standard normal.
        let mut scales = slopes_along(y_z, &shift);
        scales.view_mut().mapv_inplace(|variance| if variance > 0.0 { 1.0 / (variance * dt).sqrt() } else { 0.0 });
        shift.view_mut().zip_mut_with(&scales.view(), |shift, scale| *shift *= scale * dt * REACH);
        let read = |shift: &Block| self.field.at(knot, &self.problem.next(time, 1e-9 * dt, states, shift));
        let above = read(&shift);
        shift.view_mut().mapv_inplace(|shift| -shift);
        let below = read(&shift);
        let [upper, middle, lower] = [&above, y_z, &below].map(|y_z| slopes_along(y_z, &shift));
        for (lane, variate) in scales.row_mut(0).iter_mut().enumerate() {
            let second_difference =
                |a: &Block, b: &Block, c: &Block| a.row(0)[lane] - 2.0 * b.row(0)[lane] + c.row(0)[lane];
            let square = second_difference(&above, y_z, &below) / (2.0 * REACH.powi(2));
            let cube = -second_difference(&upper, &middle, &lower) / (6.0 * REACH.powi(3));
            let score = *variate * noises[lane];
            let is_usable = (square + cube).is_finite() && *variate != 0.0;
            *variate = if is_usable { square * (score * score - 1.0) + cube * score.powi(3) } else { 0.0 };
        }
        scales
    }
}

/// One row: the inner product of `z` with the last rows of `direction`.
pub(super) fn slopes_along(y_z: &Block, direction: &Block) -> Block {
    let mut slopes = Block::filled(1, y_z.lanes(), 0.0);
    let (sums, skipped) = (slopes.as_mut_slice(), direction.rows() + 1 - y_z.rows());
    vectorised(
        #[inline(always)]
        || {
            for row in 1..y_z.rows() {
                let terms = y_z.row(row).iter().zip(direction.row(skipped + row - 1));
                sums.iter_mut().zip(terms).for_each(|(sum, (z, along))| *sum += z * along);
            }
        },
    );
    slopes
}
