//! Steps to learn from, recorded or simulated.

use std::sync::Arc;

use ndarray::{Array1, ArrayView2, Axis, s};
use rand::RngExt;
use rayon::prelude::*;
use retrograde_core_types::rollout::advance;
use retrograde_core_types::{Block, Fault, Laws, Policy, Problem, Purpose, SolveError, Watch, stream};
use retrograde_tabular::Memory;

use super::{Basis, Criterion, Learner, Linear, Step};

/// A simulation runs this many blocks of this many paths.
const BLOCKS: usize = 4;
const LANES: usize = 16;
const PATHS: usize = BLOCKS * LANES;

const DETOURS: usize = 256;
const DETOUR_STEPS: usize = 2;

/// Features are worked out for this many steps at a time.
const CHUNK: usize = 2048;

/// Steps in the order they were taken, in one path or in several end to end.
#[derive(Clone, Debug, Default)]
pub struct Trajectory {
    dimensions: usize,
    /// The states before and after each step, one after another.
    states: Vec<f64>,
    next: Vec<f64>,
    payoffs: Vec<f64>,
    discounts: Vec<f64>,
    continues: Vec<bool>,
}

impl Trajectory {
    /// One recorded path: a row of `states` for each time, and one payoff fewer. For average costs `discount` is 1.
    pub fn recorded(states: ArrayView2<f64>, payoffs: &[f64], discount: f64) -> Result<Self, Fault> {
        let (times, steps) = (states.nrows(), payoffs.len());
        if times != steps + 1 || steps == 0 || states.ncols() == 0 {
            return Err(Fault::new(format!(
                "a path has one more state than payoffs, but this has {times} and {steps}"
            )));
        } else if !(0.0..=1.0).contains(&discount) {
            return Err(Fault::new(format!("the discount must be from 0 to 1, not {discount}")));
        }
        let is_sound =
            |time: &usize| states.row(*time).iter().chain(payoffs.get(*time)).all(|number| number.is_finite());
        if let Some(time) = (0..times).find(|time| !is_sound(time)) {
            return Err(Fault::new(format!("the state or the payoff at time {time} is not finite")));
        }
        Ok(Self {
            dimensions: states.ncols(),
            states: states.slice(s![..steps, ..]).iter().copied().collect(),
            next: states.slice(s![1.., ..]).iter().copied().collect(),
            payoffs: payoffs.to_vec(),
            discounts: vec![discount; steps],
            continues: (0..steps).map(|step| step > 0).collect(),
        })
    }

    /// About `steps` steps of `policy`, in 64 paths. Under a discount, a path starts afresh as often as it would fade,
    /// so that states are met in proportion to how much they count.
    pub fn simulate(
        problem: &dyn Problem,
        policy: &dyn Policy,
        steps: usize,
        seed: u64,
        watch: &Watch,
    ) -> Result<Self, SolveError> {
        let start = problem.spec().initial(LANES);
        let block =
            |block: usize| simulate_from(&start, problem, policy, steps.div_ceil(PATHS), (seed, block as u64), watch);
        let blocks =
            (0..BLOCKS).into_par_iter().map(block).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut all = Self { dimensions: problem.spec().states.len(), ..Self::default() };
        blocks.into_iter().flatten().for_each(|path| all.append(path));
        Ok(all)
    }

    /// Short paths of `policy`, from where one step of `other` leads from some of these states.
    pub(super) fn detours(
        &self,
        problem: &dyn Problem,
        [other, policy]: [&dyn Policy; 2],
        seed: u64,
        watch: &Watch,
    ) -> Result<Vec<Self>, SolveError> {
        let origins = self.states().slice_move(s![..;self.steps().div_ceil(DETOURS), ..]).t().into();
        let mut turns = Self { dimensions: self.dimensions, ..Self::default() };
        simulate_from(&origins, problem, other, 1, (seed, BLOCKS as u64), watch)?
            .into_iter()
            .for_each(|turn| turns.append(turn));
        simulate_from(
            &turns.rows(&turns.next).t().into(),
            problem,
            policy,
            DETOUR_STEPS,
            (seed, BLOCKS as u64 + 1),
            watch,
        )
    }

    pub(super) fn append(&mut self, path: Self) {
        self.states.extend(path.states);
        self.next.extend(path.next);
        self.payoffs.extend(path.payoffs);
        self.discounts.extend(path.discounts);
        self.continues.extend(path.continues);
    }

    /// The number of steps.
    pub fn steps(&self) -> usize {
        self.payoffs.len()
    }

    /// The state before each step: a row for each step.
    pub fn states(&self) -> ArrayView2<'_, f64> {
        self.rows(&self.states)
    }

    pub(super) fn payoffs(&self) -> &[f64] {
        &self.payoffs
    }

    pub(super) fn discounts(&self) -> &[f64] {
        &self.discounts
    }

    fn rows<'a>(&self, states: &'a [f64]) -> ArrayView2<'a, f64> {
        ArrayView2::from_shape((self.steps(), self.dimensions), states).expect("each step has a state")
    }

    /// Shows every step to the learner that `learner` makes for a number of features, and gives the value function that
    /// it learned and, for Poisson's equation, the average payoff.
    ///
    /// The learner sees each feature centred and scaled, and a constant one too under a discount.
    pub fn learn<L: Learner>(
        &self,
        basis: Arc<dyn Basis>,
        criterion: Criterion,
        learner: impl FnOnce(usize) -> L,
    ) -> Result<(Linear, Option<f64>), SolveError> {
        let sample = basis.features(&self.states().slice(s![..;self.steps().div_ceil(4 * CHUNK), ..]).t().into());
        let (size, centres) = (sample.rows(), sample.view().sum_axis(Axis(1)) / sample.lanes() as f64);
        let spreads = sample.view().std_axis(Axis(1), 0.0);
        let scale = |(spread, centre): (&f64, &f64)| if *spread > 1e-10 * centre.abs() { 1.0 / spread } else { 0.0 };
        let scales = Array1::from_iter(spreads.iter().zip(&centres).map(scale));
        let width = size + usize::from(criterion == Criterion::Discounted);
        let mut learner = learner(width);
        for first in (0..self.steps()).step_by(CHUNK) {
            let steps = first..self.steps().min(first + CHUNK);
            let [now, next] = [&self.states, &self.next].map(|states| {
                let own = basis.features(&self.rows(states).slice(s![steps.clone(), ..]).t().into());
                let mut features = ndarray::Array2::ones((steps.len(), width));
                features.slice_mut(s![.., ..size]).assign(&((&own.view().t() - &centres) * &scales));
                features
            });
            for (step, (features, next)) in steps.zip(now.rows().into_iter().zip(next.rows())) {
                let (payoff, discount, continues) = (self.payoffs[step], self.discounts[step], self.continues[step]);
                learner.observe(Step { features, payoff, discount, next, continues });
            }
        }
        let estimate = learner.estimate();
        if !estimate.iter().all(|number| number.is_finite()) {
            return Err(SolveError::Diverged("TD learning met a feature that is not finite".into()));
        }
        let (coefficients, last) = (&estimate.slice(s![..size]) * &scales, estimate[size]);
        let average = (criterion == Criterion::Average).then_some(last);
        let offset = last - average.unwrap_or(0.0) - coefficients.dot(&centres);
        Ok((Linear { basis, coefficients, offset }, average))
    }
}

/// A path from each lane of `start`.
fn simulate_from(
    start: &Block,
    problem: &dyn Problem,
    policy: &dyn Policy,
    length: usize,
    (seed, block): (u64, u64),
    watch: &Watch,
) -> Result<Vec<Trajectory>, SolveError> {
    let (spec, mut rng) = (problem.spec(), stream(seed, Purpose::Training, block));
    let (lanes, mut memory) = (start.lanes(), Memory::new(spec.states.len()));
    let (mut states, mut paths, mut continues) =
        (start.clone(), vec![Trajectory::default(); lanes], vec![false; lanes]);
    for _ in 0..length {
        watch.check()?;
        let controls = memory.recall(&states, spec.controls.len(), |states| policy.decide(0, states));
        let laws = Laws::resolve(&spec.sources, &problem.law_arguments(0, &states, &controls));
        let draws = Laws::draw(&laws, lanes, &mut rng);
        let step = advance(problem, 0, &states, &controls, &draws);
        if let Some(&(lane, trouble)) = step.troubles.first() {
            return Err(trouble.fault(problem, 0, &states.lane(lane), &controls.lane(lane), &draws.lane(lane)).into());
        }
        let mut next = step.transition.next;
        for (lane, path) in paths.iter_mut().enumerate() {
            let discount = step.transition.discount.row(0)[lane];
            path.states.extend(states.view().column(lane));
            path.next.extend(next.view().column(lane));
            path.payoffs.push(step.transition.payoff.row(0)[lane]);
            path.discounts.push(discount);
            path.continues.push(continues[lane]);
            continues[lane] = discount >= 1.0 || rng.random::<f64>() < discount;
            if !continues[lane] {
                next.copy_lane(lane, start, lane);
            }
        }
        states = next;
    }
    Ok(paths)
}
