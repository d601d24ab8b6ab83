//! Marks a solver's work on a BSDE.

mod answer;
mod curvature;
mod evaluator;
mod marker;
mod walk;

pub use answer::{BsdeAnswer, Surface};
pub use evaluator::{BsdeEstimate, BsdeEvaluator};
pub use marker::refine_bsde;
