//! When an iteration on a grid is done.

use retrograde_core_types::{SolveError, Watch};

use crate::{Bellman, Bracket, Iteration, Method};

/// Steps until each residual is small beside its own value, and says whether that came about.
///
/// Remote nodes can have values so large that one bracket for all would never close.
pub fn converge(iteration: &mut Iteration<impl Bellman>, accuracy: f64, watch: &Watch) -> Result<bool, SolveError> {
    let patience = if iteration.method() == Method::PolicyIteration { 12 } else { 2000 };
    let (mut least, mut idle, mut floor) = (f64::INFINITY, 0, 0.0);
    while idle < patience {
        let sweeps = iteration.sweeps();
        watch.working(&format!("solving on {} points", iteration.bellman.size()), sweeps, sweeps + 1)?;
        match iteration.step(watch)? {
            Bracket::DOOMED => return Ok(true),
            Bracket::ANY => continue,
            _ => (),
        }
        let (values, residual, start) = (iteration.values(), iteration.residual(), iteration.bellman.start());
        let (gain, fading) = match iteration.bellman.discounts() {
            Some([_, greatest]) => (0.0, if greatest < 1.0 - 1e-10 { 1.0 - greatest } else { 1e-2 }),
            None => (residual[start], 1e-2),
        };
        let usual = gain.abs() + fading * values[start].abs();
        if floor == 0.0 {
            let sizes = values.iter().chain(residual).filter(|value| value.is_finite()).map(|value| value.abs());
            floor = 1e-6 * fading * sizes.fold(0.0, f64::max);
        }
        let miss =
            |(value, residual): (&f64, &f64)| (residual - gain).abs() / (usual + fading * value.abs()).max(floor);
        let worst = values.iter().zip(residual).map(miss).fold(0.0, f64::max);
        if worst <= accuracy || iteration.is_at_rounding() {
            return Ok(worst <= 100.0 * accuracy);
        }
        (least, idle) = if worst < 0.9 * least { (worst, 0) } else { (least, idle + 1) };
    }
    Ok(least <= 100.0 * accuracy)
}
