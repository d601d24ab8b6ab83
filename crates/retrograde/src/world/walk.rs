//! Follows a block of paths under a policy, in its own world or in another, and shows each step to a visitor.

use retrograde_core_types::rollout::{Advance, advance, of_number};
use retrograde_core_types::{
    Block, Distribution, Fault, Horizon, Laws, Purpose, Search, SolveError, Stream, Transition, Watch, stream,
};
use retrograde_numerics::Rule;

use super::{Player, World};

/// A block of paths at one step of the problem.
pub(crate) struct Moment<'a> {
    pub step: usize,
    /// The path of each lane. Paths that have ended have none.
    pub paths: &'a [usize],
    pub states: &'a Block,
    /// The controls, the draws and what they lead to; none at the end.
    pub moves: Option<(&'a Block, &'a Block, &'a Transition)>,
    /// What each lane is paid now.
    pub payoffs: &'a [f64],
    /// By path, the discount up to now.
    pub weights: &'a [f64],
    /// In how many lanes the policy's own control was not admissible.
    pub adjusted: usize,
}

pub(crate) struct Walker<'a> {
    pub player: &'a Player,
    /// It has the states and the controls of the player's world.
    pub world: &'a World,
    /// The number of steps that are taken at most.
    pub steps: usize,
    /// Whether each path has the same luck in any world, whatever the laws are and whichever paths have ended.
    pub is_paired: bool,
    /// Whether paths go on where the policy would stop.
    pub never_stops: bool,
}

impl<'a> Walker<'a> {
    /// `endless` is the number of steps if the world has no last one.
    pub fn new(player: &'a Player, world: &'a World, endless: usize) -> Self {
        Self { player, world, steps: world.spec().steps().unwrap_or(endless), is_paired: false, never_stops: false }
    }

    /// About how many plain decisions a path takes as long as.
    pub fn work(&self) -> usize {
        const PATHS: usize = 8;
        let mut steps = self.steps;
        if self.world.spec().horizon == Horizon::Absorption {
            let (mut taken, rng) = (0, &mut stream(0, Purpose::Pilot, 0));
            // A fault will be met again, and reported, on the paths themselves.
            let _ = self.run(PATHS, rng, &Watch::default(), |moment| taken += moment.paths.len());
            steps = taken / PATHS;
        }
        steps.max(1) * self.player.cost
    }

    /// The policy's step for a step of this world, if something is decided then.
    pub fn policy_step(&self, step: usize) -> Option<usize> {
        let (clock, own) = (self.world.spec().clock, self.player.world.spec());
        match own.steps() {
            None => Some(0),
            Some(_) => own.clock.step_of(clock.date_of(step)).filter(|_| clock.decides_at(step)),
        }
    }

    fn decide(&self, step: usize, states: &Block) -> Result<Block, Fault> {
        let spec = self.world.spec();
        let Some(own) = self.policy_step(step).filter(|_| !self.never_stops) else {
            return Ok(Block::filled(spec.controls.len(), states.lanes(), 0.0));
        };
        let controls = self.player.decide(own, states);
        let Some(entry) = controls.as_slice().iter().position(|control| control.is_nan()) else { return Ok(controls) };
        let place = self.player.world.spec().describe(own, &states.lane(entry % states.lanes()), &[]);
        Err(Fault::new(format!("the policy has no decision {place}, a state that it was not made for")))
    }

    /// The discounted payoff of each of `lanes` paths. One that is cut short gets the value function in place of the rest.
    pub fn run(
        &self,
        lanes: usize,
        rng: &mut Stream,
        watch: &Watch,
        mut visit: impl FnMut(&Moment),
    ) -> Result<Vec<f64>, SolveError> {
        let (problem, spec, scales) = (&self.world.problem, self.world.spec(), self.world.control_scales());
        let (mut states, mut paths) = (spec.initial(lanes), Vec::from_iter(0..lanes));
        let (mut totals, mut weights) = (vec![0.0; lanes], vec![1.0; lanes]);
        for step in 0..self.steps {
            watch.check()?;
            let own = if spec.steps().is_some() { step } else { 0 };
            let mut controls = self.decide(step, &states)?;
            let adjusted = Search::repair(problem, &scales, own, &states, &mut controls).len();
            let laws = Laws::resolve(&spec.sources, &problem.law_arguments(own, &states, &controls));
            let draws =
                if self.is_paired { paired(&laws, &paths, lanes, rng) } else { Laws::draw(&laws, paths.len(), rng) };
            let Advance { transition, troubles } = advance(problem.as_ref(), own, &states, &controls, &draws);
            if let Some(&(lane, trouble)) = troubles.first() {
                let [state, control, draw] = [&states, &controls, &draws].map(|block| block.lane(lane));
                return Err(trouble.fault(problem.as_ref(), own, &state, &control, &draw).into());
            }
            let (payoffs, discounts) = (transition.payoff.row(0), transition.discount.row(0));
            let moves = Some((&controls, &draws, &transition));
            visit(&Moment { step, paths: &paths, states: &states, moves, payoffs, weights: &weights, adjusted });
            for ((&path, payoff), discount) in paths.iter().zip(payoffs).zip(discounts) {
                totals[path] += self.share(step) * weights[path] * payoff;
                weights[path] *= discount;
            }
            let going: Vec<_> = (0..paths.len()).filter(|&lane| discounts[lane] != 0.0).collect();
            if going.is_empty() {
                return Ok(totals);
            }
            (states, paths) = (transition.next.gather(&going), going.iter().map(|&lane| paths[lane]).collect());
        }
        let last = self.last_payoffs(&states)?;
        let (step, payoffs) = (self.steps, last.row(0));
        visit(&Moment { step, paths: &paths, states: &states, moves: None, payoffs, weights: &weights, adjusted: 0 });
        paths.iter().zip(payoffs).for_each(|(&path, payoff)| totals[path] += weights[path] * payoff);
        Ok(totals)
    }

    /// What a step's payoff counts for. A long-run average leaves out the first half, in which a path forgets its start.
    fn share(&self, step: usize) -> f64 {
        match self.world.spec().horizon {
            Horizon::Average => f64::from(step >= self.steps / 2) / self.steps.div_ceil(2) as f64,
            _ => 1.0,
        }
    }

    fn last_payoffs(&self, states: &Block) -> Result<Block, Fault> {
        let problem = self.world.problem.as_ref();
        if let (Horizon::Discounted | Horizon::Absorption, Some(rest)) =
            (problem.spec().horizon, &self.player.value_function)
        {
            return Ok(rest
                .value(0, states)
                .view()
                .mapv(|value| if value.is_finite() { value } else { 0.0 })
                .view()
                .into());
        }
        let payoffs = problem.terminal(states);
        match payoffs.row(0).iter().enumerate().find_map(|(lane, &payoff)| Some((lane, of_number(payoff)?))) {
            Some((lane, trouble)) => Err(trouble.fault(problem, self.steps, &states.lane(lane), &[], &[])),
            None => Ok(payoffs),
        }
    }
}

/// Draws for `paths` that take the same numbers from `rng` as all `lanes` would, and move little when the laws do.
fn paired(laws: &[Laws], paths: &[usize], lanes: usize, rng: &mut Stream) -> Block {
    let (mut draws, mut all) = (Block::scratch(laws.len(), paths.len()), vec![0.0; lanes]);
    for (row, laws) in laws.iter().enumerate() {
        let is_normal = laws.distinct() == [Some(Distribution::STANDARD_NORMAL)];
        if is_normal {
            Distribution::STANDARD_NORMAL.fill(rng, &mut all);
        } else {
            Distribution::STANDARD_UNIFORM.fill(rng, &mut all);
        }
        let ladders: Vec<_> = laws.distinct().iter().map(|law| ladder(law.as_ref()?)).collect();
        for (lane, (draw, &path)) in draws.row_mut(row).iter_mut().zip(paths).enumerate() {
            *draw = match &ladders[laws.index(lane)] {
                _ if is_normal => all[path],
                Some(Rule { nodes, weights }) => {
                    nodes[weights.partition_point(|&below| below <= all[path]).min(nodes.len() - 1)]
                }
                None => laws.of(lane).map_or(f64::NAN, |law| law.quantile(all[path].max(f64::EPSILON))),
            };
        }
    }
    draws
}

/// The outcomes of a discrete law, each with the chance of no more than it. That is far quicker to search than the law.
fn ladder(law: &Distribution) -> Option<Rule> {
    let (mut rule, mut sum) = (law.atoms(1e-12)?, 0.0);
    for weight in &mut rule.weights {
        sum += *weight;
        *weight = sum;
    }
    Some(rule)
}
