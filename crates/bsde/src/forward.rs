//! Forward paths that cover where a solution must be learned.

use retrograde_core_types::{Block, BsdeProblem, Distribution, Field, Stream};

/// States about the initial one: as if it had diffused for the share `blur` of the horizon, and across the ranges of
/// any `train` laws in half of the lanes.
pub(crate) fn scattered_start(problem: &BsdeProblem, blur: f64, lanes: usize, rng: &mut Stream) -> Block {
    const STEPS: usize = 8;
    let mut states = problem.initial(lanes);
    for _ in 0..STEPS {
        let increments = problem.increments(blur * problem.horizon() / STEPS as f64, lanes, rng);
        states = keep_finite(problem.next(0.0, 1e-9 * problem.horizon(), &states, &increments), &states);
    }
    for (state, range) in problem.training_ranges().iter().enumerate() {
        if let &Some([lo, hi]) = range {
            Distribution::Uniform { lo, hi }.fill(rng, &mut states.row_mut(state)[..lanes / 2]);
        }
    }
    states
}

/// The drift that the driver's slope in `z` adds to the noise. The answer depends on where this takes the state,
/// which may be far from where it goes unaided.
pub(crate) fn steering(problem: &BsdeProblem, field: &dyn Field, time: f64, states: &Block) -> Block {
    let step = (time / problem.horizon() * field.steps() as f64).round() as usize;
    let y_z = field.at(step.min(field.steps() - 1), states);
    let mut slopes = problem.linearised(time, states, &y_z).part(2..2 + problem.noises());
    slopes.as_mut_slice().iter_mut().filter(|slope| !slope.is_finite()).for_each(|slope| *slope = 0.0);
    slopes
}

/// Exploring may leave the model's domain. Such a component stays where it was; faults that real paths meet are
/// reported when those are simulated.
pub(crate) fn keep_finite(mut next: Block, states: &Block) -> Block {
    for (next, &state) in next.as_mut_slice().iter_mut().zip(states.as_slice()) {
        *next = if next.is_finite() { *next } else { state };
    }
    next
}
