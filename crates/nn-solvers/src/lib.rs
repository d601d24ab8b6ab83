//! Neural methods for control and stopping problems with too many dimensions for a grid (Huré 2019, chapters 5 and 6).
//!
//! ```
//! use std::sync::Arc;
//!
//! use retrograde_core_types::{Control, Law, Model, Noise, Objective, Solver, State, Watch};
//! use retrograde_expr::{Expr, Shape};
//! use retrograde_nn_solvers::{Method, Neural};
//!
//! // Steer ten particles home. Each costs 1/3 for where it starts, and 3/2 for its noise.
//! let [place, push, shock] = ["place", "push", "shock"].map(|name| Expr::variable(name, Shape::Vector(10)));
//! let problem = Model {
//!     noises: vec![Noise::new(&shock, Law::Brownian)],
//!     states: vec![State::new(&place, 1.0, &place + &push + &shock)],
//!     controls: vec![Control::between(&push, -10.0, 10.0)],
//!     running: push.dot(&push),
//!     terminal: place.dot(&place),
//!     ..Model::new(Objective::Minimize, 2)
//! }
//! .compile()?;
//!
//! let watch = Watch::default();
//! let mut levels = Neural::new(Method::HybridNow).start(Arc::new(problem), 0, &watch)?;
//! levels.refine(&watch)?;
//! let fit = levels.refine(&watch)?.expect("there is a second level");
//! assert!((fit.value - 10.0 * (1.0 / 3.0 + 1.5)).abs() < 0.3);
//! # Ok::<(), retrograde_core_types::SolveError>(())
//! ```
//!
//! Every control becomes a choice among options, which a classifier scores, and continuous amounts, which a network
//! gives and a projection keeps admissible. Losses are graphs for `retrograde-neural`, so no code here knows which back
//! end trains them.

mod backward;
mod compiler;
mod effort;
mod form;
mod jump;
mod kit;
mod learning;
mod levels;
mod methods;
mod model;
mod paths;
mod policy;
mod region;
mod settings;

pub use form::Form;
pub use jump::{FittedPolicyIteration, JUMP_READER};
pub use methods::Method;
pub use policy::READER;
pub use settings::Neural;
