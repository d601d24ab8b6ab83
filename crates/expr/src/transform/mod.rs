//! Walks over graphs, and graphs made from graphs.

mod components;
mod gradient;
mod traverse;

pub use components::components;
pub(crate) use components::fixed_position;
pub(crate) use traverse::rewrite;
pub use traverse::{substitute, topological};
