//! Backward stochastic differential equations: the model, its compiled form, and what a solver gives for it.

mod field;
mod model;
mod problem;

pub use field::{BsdeFit, BsdeSolver, Field};
pub use model::{Bsde, BsdeGraph};
pub use problem::BsdeProblem;
