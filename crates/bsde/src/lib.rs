//! Solvers for backward stochastic differential equations, and so for semilinear PDEs.
//!
//! ```
//! use std::sync::Arc;
//!
//! use retrograde_bsde::BackwardGrid;
//! use retrograde_core_types::{Bsde, Law, Model, Noise, Objective, Solver, State, Watch};
//! use retrograde_expr::{Expr, Shape};
//!
//! let [x, dw] = ["x", "dW"].map(|name| Expr::variable(name, Shape::Scalar));
//! let forward = Model {
//!     horizon: 1.0,
//!     noises: vec![Noise::new(&dw, Law::Brownian)],
//!     states: vec![State::new(&x, 0.0, &x + &dw)],
//!     terminal: x.cos(),
//!     ..Model::new(Objective::Maximize, 20)
//! };
//! let problem = Arc::new(Bsde { forward, driver: 0.5 * Bsde::y(), obstacle: None }.compile()?);
//!
//! // The driver's growth undoes the diffusion's damping, so the solution is cos(x) at all times.
//! let watch = Watch::default();
//! let fit = BackwardGrid::default().start(problem, 0, &watch)?.refine(&watch)?.unwrap();
//! assert!((fit.value - 1.0).abs() < 0.005);
//! # Ok::<(), retrograde_core_types::SolveError>(())
//! ```
//!
//! `retrograde::solve` refines any of these to a tolerance, and measures its error.

mod deep;
mod forward;
mod grid;
mod options;

pub use deep::{Deep, Method, NETWORK_READER, Rdbdp, STOPPING_READER};
pub use grid::{BackwardGrid, GRID_READER};
