//! Marks a solver's work: a policy's value on fresh paths, and refinement to a tolerance.
//!
//! An [`Evaluator`] takes any policy, and [`refine`] drives any solver. For a BSDE they are [`BsdeEvaluator`] and
//! [`refine_bsde`].
//!
//! ```
//! use retrograde_core_types::{Block, ControlSpec, Distribution, Horizon, Objective, Policy, Problem, Source};
//! use retrograde_core_types::{Spec, StateSpec, Transition, Watch};
//! use retrograde_evaluation::Evaluator;
//!
//! /// Pays the square of a random walk at each of its steps.
//! struct Walk(Spec);
//!
//! impl Problem for Walk {
//!     fn spec(&self) -> &Spec {
//!         &self.0
//!     }
//!
//!     fn transition(&self, _: usize, x: &Block, push: &Block, shock: &Block) -> Transition {
//!         let next = &x.view() + &push.view() + shock.view();
//!         let discount = Block::filled(1, x.lanes(), 1.0);
//!         Transition { payoff: next.pow2().view().into(), next: next.view().into(), discount }
//!     }
//! }
//!
//! struct Idle;
//!
//! impl Policy for Idle {
//!     fn decide(&self, _: usize, states: &Block) -> Block {
//!         Block::filled(1, states.lanes(), 0.0)
//!     }
//! }
//!
//! let walk = Walk(Spec {
//!     states: vec![StateSpec::new("x", 0.0)],
//!     controls: vec![ControlSpec::between("push", -1.0, 1.0)],
//!     sources: vec![Source::Fixed(Distribution::STANDARD_NORMAL)],
//!     ..Spec::new(Objective::Minimize, Horizon::Steps(3))
//! });
//! let estimate = Evaluator::new(&walk, &Idle, None, 0).run_to(10_000, &Watch::default())?;
//! assert!((estimate.mean - (1.0 + 2.0 + 3.0)).abs() < 4.0 * estimate.stderr);
//! # Ok::<(), retrograde_core_types::SolveError>(())
//! ```

mod answer;
mod bracket;
mod bsde;
pub mod conformance;
mod convergence;
mod driver;
mod dual;
mod endless;
mod evaluator;
mod exact;
mod jump;
mod levels;
mod moments;
mod plant;
mod variate;

pub use answer::{Answer, Bound, Ending, Tolerance};
pub use bracket::Bounding;
pub use bsde::{BsdeAnswer, BsdeEstimate, BsdeEvaluator, Surface, refine_bsde};
pub use driver::{refine, refine_and_bound};
pub use dual::{Dual, Gap};
pub use evaluator::{Estimate, Evaluator};
pub use exact::exact_value;
pub use plant::{PlantAnswer, refine_plant};
