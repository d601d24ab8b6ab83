//! Problems whose states cannot be listed, solved on product grids that follow the policy.

mod convergence;
mod layout;
mod levels;
mod operator;
mod surface;
mod survey;

use retrograde_core_types::{SolveError, Spec, StateKind};
use retrograde_numerics::MOST_AXES;

pub use self::convergence::converge;
pub use self::layout::Layout;
pub(crate) use self::levels::Levels;
pub use self::operator::{over_nodes, rewards_at_nodes};
pub use self::surface::Surface;

/// The most states without listed values that a grid takes.
pub const MOST_SPANNED_STATES: usize = 5;

/// Refuses a problem with more states than a grid can cover.
pub fn check_size(spec: &Spec) -> Result<(), SolveError> {
    let (states, spanned) =
        (spec.states.len(), spec.states.iter().filter(|state| !matches!(state.kind, StateKind::Values(_))));
    if (1..=MOST_AXES).contains(&states) && spanned.count() <= MOST_SPANNED_STATES {
        return Ok(());
    }
    Err(SolveError::Unsuited(format!(
        "a grid takes from 1 to {MOST_SPANNED_STATES} state components ({MOST_AXES} counting those with listed `values`), \
         and the model has {states}"
    )))
}
