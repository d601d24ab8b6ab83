//! Typed expression graphs: build them from text or from Rust, differentiate them, and run them on blocks.
//!
//! ```
//! use retrograde_expr::{Expr, Shape, Tape, parse};
//!
//! let price = Expr::variable("price", Shape::Scalar);
//! let strike = Expr::variable("strike", Shape::Scalar);
//! let payoff = parse("max(price - strike, 0)^2", &mut vec![price.clone(), strike.clone()])?;
//! assert_eq!(payoff, (&price - &strike).max(0.0).pow(2.0));
//! let slope = payoff.gradient(&[price.clone()]).remove(0);
//!
//! // One strike for all lanes, and a price in each.
//! let tape = Tape::<f64>::compile(&[strike], &[price], &[payoff, slope])?;
//! let (mut payoffs, mut slopes) = ([0.0; 3], [0.0; 3]);
//! tape.run(3, &[100.0], &[&[90.0, 101.0, 110.0]], &mut [&mut payoffs, &mut slopes]);
//! assert_eq!(payoffs, [0.0, 1.0, 100.0]);
//! assert_eq!(slopes, [0.0, 2.0, 20.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Expr`] is a scalar, a vector or a matrix. [`evaluate`] defines its value, and a [`Tape`] computes it fast.
//!
//! NaN marks a value that is not defined. It propagates through arithmetic, comparisons, `min`, `max` and the
//! condition of `if`, and [`explain_nan`] traces it to its source. It does not escape from the branch not taken, from
//! an `and` or `or` that the other side decides, or from a term of a matrix product whose other factor is 0.
//! The sign of a zero is not specified.

mod graph;
mod parser;
mod reference;
pub mod simd;
mod tape;
mod transform;

pub use graph::{Binary, Expr, Exprs, Op, Reduction, Shape, ShapeError, Unary};
pub use parser::{
    Call, MAX_ENTRIES, MAX_NESTING, MAX_TEXT_LEN, MAX_TOTAL_ENTRIES, ParseError, Scope, is_valid_name, mentioned_names,
    nearest_name, parse, parse_call,
};
pub use reference::{EvalError, INDEX_TOLERANCE, NanCause, evaluate, explain_nan};
pub use simd::Real;
pub use tape::{Tape, TapeError, rows};
pub use transform::{components, substitute, topological};
