//! Marks a solver's work on a BSDE.

mod answer;
mod bends;
mod curvature;
mod evaluator;
mod figures;
mod marker;
mod walk;

pub use answer::{BsdeAnswer, Surface};
pub use evaluator::{BsdeEstimate, BsdeEvaluator};
pub use marker::refine_bsde;
