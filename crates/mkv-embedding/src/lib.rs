//! Mean-field control by Markovian embedding (Huré 2019, chapter 4).
//!
//! A [`MeanField`] model gives the dynamics of one particle, with [`expectation`] for the crowd. Its [`Embedding`] is
//! an ordinary control problem in the few moments that the payoff needs. A [`Crowd`] runs a policy for that problem on
//! finitely many particles.
//!
//! ```
//! use retrograde_core_types::{Control, Law, Model, Noise, Objective, State};
//! use retrograde_expr::{Expr, Shape};
//! use retrograde_mkv_embedding::{MeanField, expectation};
//!
//! let [x, pull, own, shared] = ["x", "pull", "own", "shared"].map(|name| Expr::variable(name, Shape::Scalar));
//! let gap = &x - expectation(&x);
//! let particle = Model {
//!     noises: vec![Noise::new(&own, Law::Brownian), Noise::new(&shared, Law::Brownian)],
//!     states: vec![State::new(&x, 0.0, &x - &pull * &gap + &own + &shared)],
//!     controls: vec![Control::between(&pull, 0.0, 1.0)],
//!     running: pull.pow(2.0) + gap.pow(2.0),
//!     ..Model::new(Objective::Minimize, 10)
//! };
//! let embedding = MeanField { common: vec![shared], ..MeanField::new(particle) }.embed()?;
//!
//! // Nothing depends on the mean, so the variance is all that is kept.
//! let [variance] = embedding.system() else { unreachable!() };
//! assert_eq!(format!("{} -> {}", variance.name, variance.next), "var(x) -> 1 + (1 - pull)^2*var(x)");
//! let problem = embedding.model().compile()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algebra;
mod class;
mod crowd;
mod embedding;
mod filter;
mod model;
mod moments;
mod particle;
mod parts;
mod reduce;

pub use crowd::{Crowd, CrowdValue};
pub use embedding::{Embedding, Quantity, Treatment};
pub use model::{MeanField, Refusal, expectation, legible};

/// The most moments that a model may need.
pub const MOST_MOMENTS: usize = retrograde_core_types::MOST_COMPONENTS;

/// The highest degree of a polynomial in the particle's state.
pub const MOST_DEGREE: u32 = 100;

/// The most particles in a crowd, counting each component of the state.
pub const MOST_PARTICLES: usize = 10_000_000;
