//! Optimal quantizers, neighbour search and Qknn.
//!
//! A quantizer replaces a law by a few weighted points, placed to minimise the mean squared distance from a draw to
//! the nearest of them.
//!
//! ```
//! use retrograde_numerics::Distribution;
//! use retrograde_quantization::{Quantizer, quadrature};
//!
//! let normal = Distribution::STANDARD_NORMAL;
//! let quantizer = Quantizer::optimal(&normal, 10)?;
//! assert!((quantizer.distortion() - 0.0229370529).abs() < 1e-10);
//!
//! // A rule built on the quantizer's cells copes with a kink.
//! let call = quadrature(&normal, 128).expect(|z| (z - 1.0).max(0.0));
//! assert!((call - 0.083315).abs() < 1e-4);
//! # Ok::<(), retrograde_quantization::QuantizerError>(())
//! ```

mod clustering;
mod grid_format;
mod jump;
mod neighbours;
mod newton;
pub mod qknn;
mod quadrature;
mod quantizer;
mod seeding;
mod training;

pub use grid_format::GridError;
pub use jump::JumpQknn;
pub use neighbours::NeighbourIndex;
pub use qknn::Qknn;
pub use quadrature::quadrature;
pub use quantizer::{Quantizer, QuantizerError};
pub use training::Sampler;
