//! The expression graph and the ways to build it.

mod build;
mod display;
mod list;
mod node;
mod op;
mod operators;
mod shape;
mod simplify;
mod tables;

pub use list::Exprs;
pub use node::Expr;
pub use op::{Binary, Op, Reduction, Unary};
pub use shape::{Shape, ShapeError};
