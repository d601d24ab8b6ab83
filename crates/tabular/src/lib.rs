//! Value iteration and policy iteration: exact on finitely many states, and on grids otherwise.
//!
//! A [`Table`] lists all that a problem can reach, whether the problem is a model or plain Rust, and an [`Iteration`]
//! narrows a bracket around its value. [`Tabular`] puts the two behind the `Solver` trait.
//!
//! ```
//! use std::sync::Arc;
//!
//! use retrograde_core_types::{Control, Law, Model, Noise, Objective, State, Watch};
//! use retrograde_expr::{Expr, Shape};
//! use retrograde_tabular::{Iteration, Method, Table};
//!
//! // A machine breaks one day in ten. A day's standstill costs 5, and a repair within the day costs 2 more.
//! let [broken, repair, breaks] = ["broken", "repair", "breaks"].map(|name| Expr::variable(name, Shape::Scalar));
//! let machine = Model {
//!     noises: vec![Noise::new(&breaks, Law::Bernoulli { p: 0.1.into() })],
//!     states: vec![State::new(&broken, 0.0, broken.select(1.0 - &repair, &breaks))],
//!     controls: vec![Control::among(&repair, &[0.0, 1.0])],
//!     running: 5.0 * &broken + 2.0 * &repair,
//!     ..Model::stationary(Objective::Minimize)
//! };
//! let watch = Watch::default();
//! let table = Table::explore(Arc::new(machine.compile()?), 100, &watch)?;
//! let reward = Iteration::new(table, Method::PolicyIteration).narrow(1e-9, &watch)?;
//! assert!((reward.middle() + 7.0 / 11.0).abs() < 1e-9);
//! # Ok::<(), retrograde_core_types::SolveError>(())
//! ```
//!
//! Inside this crate values are rewards: payoffs with the sign that makes more better.

mod bellman;
mod exact;
mod greedy;
pub mod grid;
mod iteration;
mod jump;
mod linear;
mod memory;
mod noise;
mod points;
mod solver;
mod sparse;
mod table;

pub use bellman::{Bellman, Bracket, Chain};
pub use greedy::{Greedy, Lookahead};
pub use iteration::{Iteration, Method};
pub use jump::JumpValueIteration;
pub use memory::Memory;
pub use noise::{Noise, Quadrature, Spread};
use points::Points;
pub use solver::Tabular;
pub use sparse::Sparse;
pub use table::{TABLE_READER, Table, TablePolicy};
