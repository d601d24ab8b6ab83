//! Fluid and diffusion models, TD learning, and Q-learning in continuous time.
//!
//! ```
//! use std::sync::Arc;
//!
//! use ndarray::Array2;
//! use retrograde_expr::{Expr, Shape};
//! use retrograde_td_learning::{Criterion, LeastSquaresTd, Terms, Trajectory};
//!
//! // A recorded level decays by a fifth at each step, and is paid as a cost. Discounted by half, it is worth 5/3 of itself.
//! let levels = Array2::from_shape_fn((20, 1), |(time, _)| 0.8f64.powi(time as i32));
//! let path = Trajectory::recorded(levels.view(), &levels.as_slice().unwrap()[..19], 0.5)?;
//!
//! let level = [Expr::variable("level", Shape::Scalar)];
//! let (basis, criterion) = (Arc::new(Terms::new(&level, &level, &[])?), Criterion::Discounted);
//! let (value, _) = path.learn(basis, criterion, |size| LeastSquaresTd::new(size, criterion, 1.0))?;
//! assert!((value.coefficients[0] - 5.0 / 3.0).abs() < 1e-5);
//! # Ok::<(), retrograde_core_types::SolveError>(())
//! ```

mod fluid;
mod q;
mod td;
mod terms;

pub use fluid::{FluidValue, FromFluid};
pub use q::{Form, Observations, OnlineQ, QClass, QLearning};
pub use td::{Basis, Criterion, Learner, LeastSquaresTd, Linear, Step, TdLambda, TdPolicyIteration, Terms, Trajectory};
