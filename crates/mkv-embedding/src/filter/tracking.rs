//! Finds a state that already holds the sum of an observation, so that the score need not be a second copy of it.

use retrograde_core_types::Model;
use retrograde_expr::{Expr, Op, Shape, Unary};

use super::affine_with_averages;
use crate::parts::{is_scheduled, replaced};

/// `total` is a function of the state that starts at 0 and grows each step by the observation plus `drift`.
pub(super) struct Tracker {
    pub total: Expr,
    pub drift: Expr,
}

/// A state that adds a multiple of `observation` each step, or multiplies by the exponential of one, as a price does.
pub(super) fn tracker(observation: &Expr, model: &Model) -> Option<Tracker> {
    let [level, seen] = ["level#", "seen#"].map(|name| Expr::variable(name, Shape::Scalar));
    let follow = |state: Expr, initial: Expr, next: Expr| {
        let next = replaced(&next, &[(state.clone(), level.clone()), (observation.clone(), seen.clone())]);
        let (added, factors) = affine_with_averages(&next, std::slice::from_ref(&level))?;
        let (change, increment) = match (factors[0].op(), factors[0].operands()) {
            _ if factors[0].as_scalar() == Some(1.0) => (state - initial, added),
            (Op::Unary(Unary::Exp), [exponent])
                if added.as_scalar() == Some(0.0) && initial.as_scalar() != Some(0.0) =>
            {
                ((state / initial).max(f64::MIN_POSITIVE.sqrt()).log(), exponent.clone())
            }
            _ => return None,
        };
        let (drift, slopes) = affine_with_averages(&increment, std::slice::from_ref(&seen))?;
        let slope = slopes[0].as_scalar().filter(|slope| slope.is_normal() && is_scheduled(&drift))?;
        Some(Tracker { total: change / slope, drift: drift / slope })
    };
    model.states.iter().find_map(|state| {
        let [initial, next] =
            [&state.initial, &state.next].map(|expr| expr.broadcast(state.variable.shape()).components());
        let mut components = state.variable.components().into_iter().zip(initial).zip(next);
        components.find_map(|((state, initial), next)| follow(state, initial, next))
    })
}
