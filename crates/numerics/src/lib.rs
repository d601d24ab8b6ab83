//! Distributions, quadrature, interpolation, least squares and scalar minimisation.
//!
//! ```
//! use retrograde_numerics::Distribution;
//!
//! let demand = Distribution::Gamma { shape: 2.0, scale: 3.0 };
//! demand.check()?;
//!
//! // Two nodes integrate a cubic exactly.
//! let third_moment = demand.gauss_rule(2).expect(|x| x.powi(3));
//! assert!((third_moment - 648.0).abs() < 1e-9);
//! # Ok::<(), retrograde_numerics::DistributionError>(())
//! ```

mod axis;
mod block;
mod brent;
mod distribution;
mod grid;
mod jacobi;
mod least_squares;
mod plain;
mod rule;
mod simd;
mod special;
mod tile;

pub use axis::{Axis, Beyond, Order};
pub use block::Block;
pub use brent::{Brent, Sample};
pub use distribution::{Cell, Distribution, DistributionError};
pub use grid::{Grid, MOST_AXES};
pub use least_squares::{LeastSquares, LinearFit, NotFinite, multiply};
pub use rule::Rule;
pub use simd::vectorised;
pub use tile::WALL;
