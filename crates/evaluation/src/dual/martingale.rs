//! The dual of a stopping problem: on each path, the best time to stop in hindsight, less a martingale.
//!
//! The martingale's step is the worth of the next state less the mean worth over some inner draws from the same state.
//! Each inner draw has the exact law, so the step has mean zero however few they are.

use rand::RngExt;
use rand::distr::Open01;
use rand::seq::SliceRandom;
use retrograde_core_types::{Block, Distribution, Laws, Purpose, SolveError, Source, Stream, Watch, stream};

use super::Dual;
use crate::variate::worth;

/// The paths in a block. They share strata, so only whole blocks are independent.
pub(super) const PATHS: usize = 16;

const FIRST_DRAWS: usize = 16;

/// Inner draws are valued about this many at a time.
const LANES: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Martingale<'a> {
    dual: Dual<'a>,
    steps: usize,
    /// The number of inner draws, a power of two.
    draws: usize,
}

impl<'a> Martingale<'a> {
    pub fn new(dual: Dual<'a>, steps: usize) -> Self {
        Self { dual, steps, draws: FIRST_DRAWS }
    }

    /// The same paths with more inner draws.
    pub fn finer(self) -> Self {
        Self { draws: 4 * self.draws, ..self }
    }

    /// The work in one block.
    pub fn work(&self) -> f64 {
        let spec = self.dual.problem.spec();
        (PATHS * self.steps) as f64 * self.draws as f64 * (10 + spec.states.len() + spec.sources.len()) as f64
    }

    /// The mean gap on one block of paths.
    pub fn block(&self, block: u64, watch: &Watch) -> Result<f64, SolveError> {
        let Dual { problem, policy, value_function, seed, .. } = self.dual;
        let (spec, sign) = (problem.spec(), problem.spec().objective.sign());
        let [mut outer, mut inner] = [0, 1].map(|side| stream(seed, Purpose::Evaluation, 1 << 63 | block << 1 | side));
        let [go_on, stop] = [0.0, 1.0].map(|choice| Block::filled(1, PATHS, choice));
        let (mut states, mut paths) = (spec.initial(PATHS), [Path::START; PATHS]);
        for step in 0..self.steps {
            watch.check()?;
            let laws = Laws::resolve(&spec.sources, &problem.law_arguments(step, &states, &go_on));
            let draws = Laws::draw(&laws, PATHS, &mut outer);
            let (stopped, moved) =
                (problem.transition(step, &states, &stop, &draws), problem.transition(step, &states, &go_on, &draws));
            let (excess, choices) = (problem.limits(step, &states, &stop), policy.decide(step, &states));
            let (actual, expected) = (worth(value_function, step, &moved), self.expected(step, &states, &mut inner));
            for (lane, path) in paths.iter_mut().enumerate() {
                if spec.limits.iter().enumerate().all(|(row, limit)| excess.row(row)[lane] <= limit.tolerance) {
                    path.offer(sign * stopped.payoff.row(0)[lane], choices.row(0)[lane] != 0.0);
                }
                let surprise = bounded(actual.row(0)[lane]) - expected[lane];
                path.advance(sign * (moved.payoff.row(0)[lane] - surprise), moved.discount.row(0)[lane]);
            }
            states = moved.next;
        }
        paths
            .iter_mut()
            .zip(problem.terminal(&states).row(0))
            .for_each(|(path, payoff)| path.offer(sign * payoff, true));
        Ok(paths.iter().map(|path| path.best - path.taken.unwrap_or(f64::NAN)).sum::<f64>() / PATHS as f64)
    }

    /// For each path, the mean worth of going on over its inner draws.
    fn expected(&self, step: usize, states: &Block, rng: &mut Stream) -> Vec<f64> {
        let (problem, sources) = (self.dual.problem.as_ref(), &self.dual.problem.spec().sources);
        let (count, mut strata, mut means) = (self.draws, None, Vec::new());
        for paths in (0..PATHS).collect::<Vec<_>>().chunks(LANES.div_ceil(count)) {
            let mut copies = Block::scratch(states.rows(), paths.len() * count);
            for row in 0..states.rows() {
                copies
                    .row_mut(row)
                    .chunks_mut(count)
                    .zip(paths)
                    .for_each(|(run, &path)| run.fill(states.row(row)[path]));
            }
            let go_on = Block::filled(1, copies.lanes(), 0.0);
            let laws = Laws::resolve(sources, &problem.law_arguments(step, &copies, &go_on));
            let draws = strata.get_or_insert_with(|| Strata::new(sources, count, rng)).draw(&laws, copies.lanes(), rng);
            let worths = worth(self.dual.value_function, step, &problem.transition(step, &copies, &go_on, &draws));
            means.extend(
                worths
                    .row(0)
                    .chunks(count)
                    .map(|run| run.iter().map(|&worth| bounded(worth)).sum::<f64>() / count as f64),
            );
        }
        means
    }
}

/// A worth that is not finite counts as zero. That is just another value function, so the bound still holds.
fn bounded(worth: f64) -> f64 {
    if worth.is_finite() { worth } else { 0.0 }
}

/// For each source with a fixed law, a draw from each of some strata of equal chance, in mirrored pairs.
///
/// Each path takes them from a random place on, which pairs the sources anew at the cost of a copy.
struct Strata {
    count: usize,
    draws: Vec<Option<Vec<f64>>>,
}

impl Strata {
    fn new(sources: &[Source], count: usize, rng: &mut Stream) -> Self {
        let draws = |source: &Source| {
            let Source::Fixed(law) = source else { return None };
            let pair = |stratum: usize| {
                let tail = (stratum as f64 + rng.sample::<f64, _>(Open01)) / count as f64;
                let low = law.quantile(tail);
                let is_normal = *law == Distribution::STANDARD_NORMAL;
                let pair = [low, if is_normal { -low } else { law.upper_quantile(tail) }];
                if rng.random() { pair } else { [pair[1], pair[0]] }
            };
            let mut pairs: Vec<_> = (0..count / 2).map(pair).collect();
            pairs.shuffle(rng);
            let halves = [0, 1, 0, 1].into_iter().flat_map(|side| pairs.iter().map(move |pair| pair[side]));
            Some(halves.collect())
        };
        Self { count, draws: sources.iter().map(draws).collect() }
    }

    fn draw(&self, laws: &[Laws], lanes: usize, rng: &mut Stream) -> Block {
        let mut draws = Block::scratch(laws.len(), lanes);
        for (source, strata) in self.draws.iter().enumerate() {
            match strata {
                Some(twice_round) => draws.row_mut(source).chunks_mut(self.count).for_each(|run| {
                    run.copy_from_slice(&twice_round[rng.random_range(0..self.count)..][..self.count]);
                }),
                None => draws.row_mut(source).copy_from_slice(Laws::draw(&laws[source..=source], lanes, rng).row(0)),
            }
        }
        draws
    }
}

/// One path's account, in discounted rewards less charges.
#[derive(Clone, Copy)]
struct Path {
    earned: f64,
    discount: f64,
    /// The most that stopping at any step so far would have brought.
    best: f64,
    /// What stopping brought the policy.
    taken: Option<f64>,
}

impl Path {
    const START: Self = Self { earned: 0.0, discount: 1.0, best: f64::NEG_INFINITY, taken: None };

    fn offer(&mut self, reward: f64, is_taken: bool) {
        let total = self.earned + if self.discount == 0.0 { 0.0 } else { self.discount * reward };
        self.best = self.best.max(total);
        self.taken = self.taken.or(is_taken.then_some(total));
    }

    fn advance(&mut self, reward: f64, discount: f64) {
        if self.discount != 0.0 {
            self.earned += self.discount * reward;
            self.discount *= discount;
        }
    }
}
