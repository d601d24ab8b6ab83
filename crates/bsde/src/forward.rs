//! Forward paths that cover where a solution must be learned.

use retrograde_core_types::{Block, BsdeProblem, Distribution, Field, Stream};

/// Over the whole horizon, steering moves a noise by at most this many of its standard deviations.
const FURTHEST_STEERING: f64 = 3.0;

/// States about the initial one: as if it had diffused for the share `blur` of the horizon on average, and across the
/// ranges of any `train` laws in half of the lanes.
pub(crate) fn scattered_start(problem: &BsdeProblem, blur: f64, lanes: usize, rng: &mut Stream) -> Block {
    const STEPS: usize = 3;
    // In many dimensions, states that have all diffused for as long lie on a sphere, far from the initial one.
    let mut reaches = Block::scratch(1, lanes);
    Distribution::Uniform { lo: 0.0, hi: 3f64.sqrt() }.fill(rng, reaches.as_mut_slice());
    let mut states = problem.initial(lanes);
    for _ in 0..STEPS {
        let mut increments = problem.increments(blur * problem.horizon() / STEPS as f64, lanes, rng);
        increments.view_mut().zip_mut_with(&reaches.view(), |increment, reach| *increment *= reach);
        states = keep_finite(problem.next(0.0, 1e-9 * problem.horizon(), &states, &increments), &states);
    }
    for (state, range) in problem.training_ranges().iter().enumerate() {
        if let &Some([lo, hi]) = range {
            let mut draws = vec![0.0; lanes];
            Distribution::Uniform { lo, hi }.fill(rng, &mut draws);
            states.row_mut(state).iter_mut().zip(draws).step_by(2).for_each(|(own, draw)| *own = draw);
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
    // Beyond its grid a field is a line, which a driver can turn into a drift that feeds on itself.
    let limit = FURTHEST_STEERING / problem.horizon().sqrt();
    slopes.view_mut().mapv_inplace(|slope| if slope.is_finite() { slope.clamp(-limit, limit) } else { 0.0 });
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
