//! Regression Monte Carlo: regress-now, regress-later and control randomization, and the bases that they fit.
//!
//! A [`Regression`] is a solver. Its parts are useful alone, as in Longstaff and Schwartz's example of a put at 1.10:
//!
//! ```
//! use ndarray::{Axis, array};
//! use retrograde_regression::{Design, longstaff_schwartz};
//!
//! // Three dates, eight paths.
//! let prices = array![
//!     [1.09, 1.16, 1.22, 0.93, 1.11, 0.76, 0.92, 0.88],
//!     [1.08, 1.26, 1.07, 0.97, 1.56, 0.77, 0.84, 1.22],
//!     [1.34, 1.54, 1.03, 0.92, 1.52, 0.90, 1.01, 1.34f64],
//! ];
//! let payoffs = prices.mapv(|price| (1.10 - price).max(0.0));
//! let features = prices.view().insert_axis(Axis(1));
//! let put = longstaff_schwartz(features, payoffs.view(), (-0.06f64).exp(), &Design::polynomial(2))?;
//! assert_eq!(format!("{:.4}", put.value), "0.1144");
//! assert_eq!(put.dates, [None, None, Some(2), Some(0), None, Some(0), Some(0), Some(0)]);
//! # Ok::<(), retrograde_core_types::SolveError>(())
//! ```

mod basis;
mod bsde;
mod control;
mod fitted;
mod paths;
mod settings;
mod solver;
mod stopping;

pub use basis::{Basis, Design};
pub use bsde::FIELD_READER;
pub use control::CONTROL_READER;
pub use fitted::{Fitted, Sums};
use retrograde_numerics::Block;
pub use settings::{Family, Iteration, MOST_PATHS, Regression, Scheme};
pub use stopping::{Exercised, STOPPING_READER, longstaff_schwartz};

/// The lanes of all `parts`, which have the same rows, in order.
fn side_by_side(parts: &[Block]) -> Block {
    let mut whole = Block::scratch(parts.first().map_or(0, Block::rows), parts.iter().map(Block::lanes).sum());
    let mut first = 0;
    for part in parts {
        (0..part.rows()).for_each(|row| whole.row_mut(row)[first..][..part.lanes()].copy_from_slice(part.row(row)));
        first += part.lanes();
    }
    whole
}
