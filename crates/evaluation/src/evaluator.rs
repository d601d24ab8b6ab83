//! The one evaluator of policies.

use rayon::prelude::*;
use retrograde_core_types::rollout::{Advance, advance, of_number};
use retrograde_core_types::{Laws, Policy, Problem, Purpose, SolveError, ValueFunction, Watch, jump, stream};

use crate::moments::Moments;
use crate::variate::Variate;

const LANES: usize = 256;

/// Paths with no last step are long, so fewer go in a block.
const ENDLESS_LANES: usize = jump::LANES;

/// Blocks run in rounds of at most this many, between which progress is reported.
const ROUND: usize = 64;

/// What a policy earns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// An unbiased estimate of the mean payoff.
    pub mean: f64,
    /// Its standard error.
    pub stderr: f64,
    /// The standard deviation of one path's payoff, without the control variate.
    pub spread: f64,
    /// The number of paths.
    pub paths: usize,
}

/// Runs a policy on the problem as written, on paths that no solver sees, and checks that it is admissible.
pub struct Evaluator<'a> {
    problem: &'a dyn Problem,
    policy: &'a dyn Policy,
    variate: Option<Variate<'a>>,
    seed: u64,
    first_block: u64,
    plain: Moments,
    corrected: Moments,
}

impl<'a> Evaluator<'a> {
    /// A `value_function` cuts the variance. A poor one cuts it less, and never adds bias.
    pub fn new(
        problem: &'a dyn Problem,
        policy: &'a dyn Policy,
        value_function: Option<&'a dyn ValueFunction>,
        seed: u64,
    ) -> Self {
        let variate = value_function.map(|value_function| Variate::new(problem, value_function));
        Self {
            problem,
            policy,
            variate,
            seed,
            first_block: 0,
            plain: Moments::default(),
            corrected: Moments::default(),
        }
    }

    /// Uses paths of its own for each `round`.
    pub fn in_round(self, round: u64) -> Self {
        Self { first_block: round << 32, ..self }
    }

    /// The estimate from the paths so far.
    pub fn estimate(&self) -> Estimate {
        let (mean, paths) = (self.corrected.mean, self.corrected.count);
        Estimate {
            mean,
            stderr: self.corrected.deviation() / (paths as f64).sqrt(),
            spread: self.plain.deviation(),
            paths,
        }
    }

    /// Simulates until there are at least `paths` in all; one is enough where there is no noise.
    /// If it is stopped, the rounds that it finished still count.
    pub fn run_to(&mut self, paths: usize, watch: &Watch) -> Result<Estimate, SolveError> {
        let lanes = if self.problem.spec().steps().is_some() { LANES } else { ENDLESS_LANES };
        let (lanes, blocks) =
            if self.problem.spec().sources.is_empty() { (1, 1) } else { (lanes, paths.div_ceil(lanes)) };
        while self.plain.count < blocks * lanes {
            let done = self.plain.count / lanes;
            watch.working("simulating the policy", done * lanes, blocks * lanes)?;
            let round = (done..blocks.min(done + ROUND.min(done.max(2)))).into_par_iter();
            let results: Vec<_> = round.map(|block| self.simulate(block as u64, lanes, watch)).collect();
            for result in results {
                let [plain, corrected] = result?;
                self.plain.merge(plain);
                self.corrected.merge(corrected);
            }
        }
        Ok(self.estimate())
    }

    /// One block's payoffs, without and with the control variate.
    fn simulate(&self, block: u64, lanes: usize, watch: &Watch) -> Result<[Moments; 2], SolveError> {
        let (problem, spec) = (self.problem, self.problem.spec());
        let mut rng = stream(self.seed, Purpose::Evaluation, self.first_block + block);
        if let Some(jumps) = problem.jumps() {
            let (function, start) = (self.variate.as_ref().map(Variate::value_function), (spec.initial(lanes), rng));
            return Ok(jump::payoffs(jumps, self.policy, function, start, watch)?.map(|payoffs| Moments::of(&payoffs)));
        }
        let Some(steps) = spec.steps() else {
            return crate::endless::paths::simulate(
                problem,
                self.policy,
                self.variate.as_ref(),
                lanes,
                &mut rng,
                watch,
            );
        };
        let mut aside = stream(self.seed, Purpose::Evaluation, 1 << 62 | (self.first_block + block));
        let (mut states, mut paths, mut discounts) =
            (spec.initial(lanes), (0..lanes).collect::<Vec<_>>(), vec![1.0; lanes]);
        let (mut payoffs, mut variates) = (vec![0.0; lanes], vec![0.0; lanes]);
        for step in 0..steps {
            watch.check()?;
            let controls = self.policy.decide(step, &states);
            let laws = Laws::resolve(&spec.sources, &problem.law_arguments(step, &states, &controls));
            let draws = Laws::draw(&laws, paths.len(), &mut rng);
            let Advance { transition, troubles } = advance(problem, step, &states, &controls, &draws);
            if let Some(&(lane, trouble)) = troubles.first() {
                return Err(trouble
                    .fault(problem, step, &states.lane(lane), &controls.lane(lane), &draws.lane(lane))
                    .into());
            }
            let variate =
                self.variate.as_ref().map(|variate| variate.at(step, &states, &controls, &laws, &draws, &mut aside));
            for (lane, &path) in paths.iter().enumerate() {
                payoffs[path] += discounts[path] * transition.payoff.row(0)[lane];
                variates[path] += variate.as_ref().map_or(0.0, |variate| discounts[path] * variate.row(0)[lane]);
                discounts[path] *= transition.discount.row(0)[lane];
            }
            states = transition.next;
            if transition.discount.row(0).contains(&0.0) {
                let going: Vec<_> = (0..paths.len()).filter(|&lane| transition.discount.row(0)[lane] != 0.0).collect();
                (states, paths) = (states.gather(&going), going.iter().map(|&lane| paths[lane]).collect());
            }
            if paths.is_empty() {
                break;
            }
        }
        for (lane, (&path, &payoff)) in paths.iter().zip(problem.terminal(&states).row(0)).enumerate() {
            if let Some(trouble) = of_number(payoff) {
                return Err(trouble.fault(problem, steps, &states.lane(lane), &[], &[]).into());
            }
            payoffs[path] += discounts[path] * payoff;
        }
        let corrected: Vec<_> = payoffs.iter().zip(&variates).map(|(payoff, variate)| payoff - variate).collect();
        Ok([Moments::of(&payoffs), Moments::of(&corrected)])
    }
}
