//! What one strategy gives up where it decides otherwise than a better one, by the better one's reckoning.

use rayon::prelude::*;
use retrograde_core_types::rollout::{Advance, advance};
use retrograde_core_types::score::is_trouble;
use retrograde_core_types::{Laws, Purpose, SolveError, Stream, Watch, stream};

use super::strategy::Strategy;

const BATCHES: u64 = 4;
const LANES: usize = 128;

/// The mean regret on the paths of `rival`. It is infinite if one of them comes to grief.
pub(super) fn regret(rival: &Strategy, better: &Strategy, seed: u64, watch: &Watch) -> Result<f64, SolveError> {
    let batch = |batch| total(rival, better, stream(seed, Purpose::Training, u64::MAX - batch), watch);
    let totals: Vec<_> = (0..BATCHES).into_par_iter().map(batch).collect::<Result<_, _>>()?;
    Ok(totals.iter().sum::<f64>() / (BATCHES as usize * LANES) as f64)
}

fn total(rival: &Strategy, better: &Strategy, mut rng: Stream, watch: &Watch) -> Result<f64, SolveError> {
    let problem = better.frame.problem();
    let (mut states, mut discounts, mut total) = (problem.spec().initial(LANES), [1.0; LANES], 0.0);
    for step in 0..better.frame.steps {
        watch.check()?;
        let controls = rival.best(step, &states).controls;
        let (best, taken) = (better.best(step, &states).scores, better.scores_of(step, &states, &controls));
        let laws = Laws::resolve(&problem.spec().sources, &problem.law_arguments(step, &states, &controls));
        let Advance { transition, troubles } =
            advance(problem, step, &states, &controls, &Laws::draw(&laws, LANES, &mut rng));
        for (lane, discount) in discounts.iter_mut().enumerate().filter(|(_, discount)| **discount != 0.0) {
            if is_trouble(taken.row(0)[lane]) || troubles.iter().any(|trouble| trouble.0 == lane) {
                return Ok(f64::INFINITY);
            }
            total += *discount * (best.row(0)[lane] - taken.row(0)[lane]).max(0.0);
            *discount *= transition.discount.row(0)[lane];
        }
        states = transition.next;
    }
    Ok(total)
}
