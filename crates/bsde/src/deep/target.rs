//! What a step's network is fitted to: the next step's value, averaged over the increment with little noise.
//!
//! Mirrored increments cancel the noise of first order. That of second order is largest along `Z`, and there a
//! randomised rule (Genz and Monahan, 1998) cancels it too: with `r` of the chi law with three degrees of freedom,
//! `f(0) + (f(r) + f(-r) - 2 f(0)) / 2r²` has the mean of `f` at a standard normal, and no variance if `f` is a cubic.

use retrograde_core_types::SolveError;
use retrograde_expr::{Expr, Shape};
use retrograde_neural::{Engine, Function, Inputs};

use super::ansatz::Ansatz;
use super::equation::Equation;

/// The radius is below this once in 100 000 draws, and would then magnify rounding.
const LEAST_RADIUS: f64 = 0.03;

/// Takes the next step's network and this step's states. It gives the features, the mean of `value` one step on, and
/// if `with_moves`, half the difference between mirrored increments and how far those move the features.
pub(super) fn targets(
    equation: &Equation,
    ansatz: &Ansatz,
    value: &Expr,
    with_moves: bool,
    engine: &Engine,
) -> Result<Function, SolveError> {
    let graph = &equation.graph;
    let (noise, spare) = (equation.noise("step"), Expr::variable("noise#radius", Shape::Vector(2)));
    let z = equation.later(&ansatz.y_z()[1], &graph.state);
    let steepest = graph.mixing.as_ref().map_or(z.clone(), |mixing| z.vecmat(mixing));
    let square = steepest.dot(&steepest);
    let direction = steepest * square.greater(1e-30).select(1.0 / square.sqrt(), 0.0);
    let along = direction.dot(&noise);
    let radius = (&along * &along + spare.dot(&spare)).sqrt().max(LEAST_RADIUS);
    let inner = equation.increment(&(&noise - &along * &direction));
    let outer = equation.increment(&(&noise + (&radius - &along) * &direction));

    let worth = &equation.running + &equation.discount * equation.later(value, &graph.next);
    let [up, down, left, right] = [&outer, &-&outer, &inner, &-&inner].map(|step| equation.driven_by(&worth, step));
    let (far, near) = (0.5 * (&up + &down), 0.5 * (left + right));
    let mut outputs = vec![ansatz.features.vector.clone(), &near + (far - &near) / (&radius * &radius)];
    if with_moves {
        // With this weight the far points count as normal ones would.
        let weight = 1.0 / radius.max(0.7);
        outputs.extend([0.5 * (up - down) * &weight, ansatz.features.moves(&outer) * weight]);
    }
    let inputs = Inputs {
        networks: vec![ansatz.slot.clone()],
        settings: equation.clock(),
        data: vec![graph.state.clone()],
        normal: vec![noise, spare],
        ..Inputs::default()
    };
    engine.function(&inputs, &outputs)
}
