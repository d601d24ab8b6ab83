//! Temporal-difference learning of a value function over a linear class (Meyn 2007, section 11.5).

mod basis;
mod iteration;
mod learners;
mod trajectory;

pub use self::basis::{Basis, Linear, Terms};
pub use self::iteration::TdPolicyIteration;
pub use self::learners::{Criterion, Learner, LeastSquaresTd, Step, TdLambda};
pub use self::trajectory::Trajectory;
