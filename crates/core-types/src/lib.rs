//! What a decision problem is: laws, models, their structure, rollouts and the search over controls.
//!
//! A [`Model`] states a problem in expressions and compiles to a [`Problem`], which can also be written by hand.
//! A [`Solver`] turns a problem into a [`Policy`]. A [`Bsde`] has no decisions, and is solved for a [`Field`].
//!
//! ```
//! use retrograde_core_types::{Block, Control, Law, Model, Noise, Objective, Problem, State};
//! use retrograde_expr::{Expr, Shape};
//!
//! let [stock, order, demand] = ["stock", "order", "demand"].map(|name| Expr::variable(name, Shape::Scalar));
//! let left = (&stock + &order - &demand).max(0.0);
//! let problem = Model {
//!     noises: vec![Noise::new(&demand, Law::Poisson { mean: 4.0.into() })],
//!     states: vec![State::new(&stock, 0.0, &left)],
//!     controls: vec![Control::between(&order, 0.0, 10.0).whole()],
//!     running: 2.0 * &order + 0.5 * &left,
//!     ..Model::new(Objective::Minimize, 12)
//! }
//! .compile()?;
//!
//! let one = |value| Block::repeated(&[value], 1);
//! let step = problem.transition(0, &one(1.0), &one(5.0), &one(4.0));
//! assert_eq!((step.next.lane(0), step.payoff.lane(0)), (vec![2.0], vec![11.0]));
//! # Ok::<(), retrograde_core_types::Fault>(())
//! ```

mod backend;
mod bsde;
mod fault;
mod features;
mod graph;
pub mod jump;
mod law;
mod mirror;
mod model;
pub mod pilot;
mod plant;
mod problem;
pub mod rollout;
pub mod saved;
mod search;
mod solver;
mod source;
mod stages;
mod streams;
mod terms;
mod watch;

pub use backend::Backend;
pub use bsde::{Bsde, BsdeFit, BsdeGraph, BsdeProblem, BsdeSolver, Field};
pub use fault::{Fault, Place, SolveError, readable};
pub use features::{Features, SavedFeatures};
pub use graph::{
    Draws, Graph, MOST_COMPONENTS, MOST_STEPS, ModelProblem, Part, Readout, Structure, dependents, is_affine,
};
pub use law::Law;
pub use model::{Constraint, Control, Model, Noise, Parameter, State, Stopping};
pub use plant::{Agent, Flow, Learned, Plant, PlantFit, PlantModel, Record};
pub use problem::{
    ControlSpec, Horizon, LimitSpec, Objective, Problem, Smoothness, Spec, StateKind, StateSpec, Transition,
};
pub use retrograde_numerics::{Block, Distribution};
pub use saved::Saved;
pub use search::{Choice, Search, score};
pub use solver::{Certificate, Ends, Fit, Policy, Refinement, Solver, ValueFunction, ends_of, ends_of_grid};
pub use source::{Family, Laws, Source};
pub use stages::{Candidates, Chance, Coordinate, Outcome, SavedStages, Stages};
pub use streams::{Purpose, Stream, stream};
pub use terms::{Clock, Exit, MOST_SUBSTEPS, Terms};
pub use watch::{Observer, Progress, Silent, Watch};
