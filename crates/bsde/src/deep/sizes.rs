//! How much work each level of effort does.

use retrograde_neural::Schedule;

use super::equation::{Equation, Origin};
use super::{Deep, Method, paths};

const MOST_LEVELS: usize = 8;

/// A level is not started if its paths would take more memory than this.
const MOST_BYTES: usize = 1200 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub steps: usize,
    /// The paths that a backward scheme keeps, or those of each of Deep BSDE's batches.
    pub paths: usize,
    /// For a backward scheme, at each step.
    pub iterations: usize,
    pub width: usize,
}

impl Sizes {
    /// The sizes of `level`, counted from 0, unless there is no room for it. Each takes about four times the work.
    pub fn of(solver: &Deep, equation: &Equation, level: usize) -> Option<Self> {
        let grown = |first: f64, factor: f64| (first * factor.powi(level as i32)) as usize;
        let (steps, paths, iterations) = match (solver.method, &equation.origin) {
            (_, Origin::Stopping(_)) => (equation.steps, grown(2048.0, 2.5), grown(100.0, 2.0)),
            (Method::DeepBsde, _) => (grown(16.0, 1.5).min(128), 64 << (level / 2), grown(200.0, 2.0)),
            (Method::Multistep, _) => (grown(16.0, 1.6), grown(2048.0, 2.5), grown(120.0, 2.0)),
            (Method::Rdbdp, _) => (16 << level, grown(2048.0, 2.0), grown(100.0, 1.5)),
            _ => (32 << level, grown(2048.0, 1.5), grown(80.0, 1.3)),
        };
        let sizes = Self {
            steps: if let Origin::Stopping(_) = equation.origin { steps } else { solver.steps.unwrap_or(steps) },
            paths: solver.paths.unwrap_or(paths).next_multiple_of(Schedule::BATCH_MULTIPLE),
            iterations: solver.iterations.unwrap_or(iterations),
            width: solver.width.unwrap_or(16 + 8 * (level / 2)),
        };
        let entries = sizes.paths * (equation.initial.len() + sizes.width / 4);
        (level < MOST_LEVELS && paths::bytes(sizes.steps, entries) <= MOST_BYTES).then_some(sizes)
    }
}
