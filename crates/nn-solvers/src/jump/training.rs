//! The rounds of policy iteration, and the levels of effort that they make.
//!
//! Rounds are small and many: errors of the critic fade by a few jumps in each, however many samples it has.

use std::sync::Arc;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use retrograde_core_types::{
    Block, Fit, Problem, Purpose, Refinement, SolveError, Stream, ValueFunction, Watch, stream,
};
use retrograde_neural::{Engine, Feed, Network, Schedule, Trainer};

use super::FittedPolicyIteration;
use super::experience::{Troop, Visit, gains, states_of};
use super::networks::{Agent, Encoder, Learned};
use super::start::start;

/// The troops in a round and the rounds, at the first level. Each level doubles their product.
const FIRST_TROOPS: usize = 2;
const FIRST_ROUNDS: usize = 32;
const MOST_LEVELS: usize = 14;

/// Adam's rate at first, and its factor from one level to the next.
const RATE: f64 = 0.007;
const COOLING: f64 = 0.7;
const BATCH: usize = 128;

/// The share of the visits at which the switches are tried. A try costs as much as a visit.
const TRIED: f64 = 0.15;

/// A switch may pay only once it has been on for long, which a young critic cannot see. So having one on gets a bonus of
/// this share of a jump's usual reward at the first level, which shrinks by the same factor at each level after it.
const OPTIMISM: f64 = 0.3;

/// The passes that the critic and the actor make over a round's samples.
const EPOCHS: [usize; 2] = [4, 5];

/// The share of a level's rounds that its policy is an average over.
const AVERAGED: f64 = 0.125;

pub(super) struct Rounds {
    agent: Agent,
    /// A moving average of the agent's weights, which has less of the noise of training.
    steady: Agent,
    engine: Engine,
    /// The critic's and the actor's, each with its own stream.
    trainers: [(Trainer, Stream); 2],
    troops: Vec<Troop>,
    seed: u64,
    blocks: u64,
    level: usize,
    rounds: usize,
    samples: usize,
}

impl Rounds {
    pub fn new(
        settings: &FittedPolicyIteration,
        problem: Arc<dyn Problem>,
        seed: u64,
        watch: &Watch,
    ) -> Result<Self, SolveError> {
        let engine = Engine::new(settings.backend)?;
        let (agent, [critic, actor]) = start(problem, settings.width, &engine, seed, watch)?;
        let trainers = [(critic, stream(seed, Purpose::Pilot, 2)), (actor, stream(seed, Purpose::Pilot, 3))];
        let (steady, troops) = (agent.clone(), Vec::new());
        Ok(Self { agent, steady, engine, trainers, troops, seed, blocks: 0, level: 0, rounds: 0, samples: 0 })
    }

    /// Fresh visits in no order.
    fn gather(&mut self) -> Result<Vec<Visit>, SolveError> {
        let (agent, seed, first) = (&self.agent, self.seed, self.blocks);
        self.blocks += self.troops.len() as u64;
        let advance = |(block, troop): (usize, &mut Troop)| {
            troop.advance(agent, stream(seed, Purpose::Training, first + block as u64))
        };
        let found: Vec<_> = self.troops.par_iter_mut().enumerate().map(advance).collect();
        let mut visits = Vec::from_iter(found.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten());
        visits.shuffle(&mut self.trainers[0].1);
        Ok(visits)
    }

    /// The actor's inputs, and what each switch is worth.
    fn decisions(&self, visits: &[Visit]) -> Result<[Block; 2], SolveError> {
        let agent = &self.agent;
        let parts: Vec<_> = visits.par_chunks(BATCH).map(|part| gains(agent, &states_of(agent, part))).collect();
        let mut worths = Block::scratch(agent.jumps().jump_spec().switches, visits.len());
        for (part, found) in parts.into_iter().enumerate() {
            let found = found?;
            (0..found.lanes()).for_each(|lane| worths.copy_lane(BATCH * part + lane, &found, lane));
        }
        let bonus = agent.learned.critic.output.spread[0] * OPTIMISM.powi(1 + self.level as i32);
        worths.as_mut_slice().iter_mut().filter(|worth| **worth != 0.0).for_each(|worth| *worth += bonus);
        Ok([agent.inputs(&states_of(agent, visits)), worths])
    }

    /// The critic's inputs, and its targets above what its outputs multiply.
    ///
    /// The trend takes half of the mean error in a unit of time, which would otherwise creep back from the end.
    fn values(&mut self, visits: &[Visit]) -> [Block; 2] {
        let (agent, excess) = (&self.agent, |visit: &Visit| visit.excess.unwrap_or(0.0));
        let (spec, states) = (agent.jumps().jump_spec(), states_of(agent, visits));
        let span: f64 = visits.iter().map(|visit| visit.span).sum();
        let change = if span > 0.0 { 0.5 * visits.iter().map(excess).sum::<f64>() / span } else { 0.0 };
        let mut values = Block::scratch(1, visits.len());
        for (rest, visit) in values.row_mut(0).iter_mut().zip(visits) {
            let own = visit.value - agent.learned.trend * (spec.duration - visit.state[0]);
            *rest = own + excess(visit) - change * visit.span;
        }
        let factors = Encoder::factors(spec).map(|row| states.part(row..row + 1));
        let rows: Vec<_> = [values, Block::filled(1, states.lanes(), 1.0)].into_iter().chain(factors).collect();
        let data = [agent.inputs(&states), Block::stacked(&Vec::from_iter(&rows))];
        self.agent.learned.trend += change;
        data
    }

    fn round(&mut self, rate: f64, watch: &Watch) -> Result<(), SolveError> {
        let mut visits = self.gather()?;
        let decisions = self.decisions(&visits[..((TRIED * visits.len() as f64) as usize).next_multiple_of(BATCH)])?;
        visits.retain(|visit| visit.excess.is_some());
        let values = self.values(&visits);
        let ([first, second], Learned { critic, actor, .. }) = (&mut self.trainers, &mut self.agent.learned);
        let train = |(trainer, rng): &mut (Trainer, Stream), network: &mut Network, data: [Block; 2], epochs: usize| {
            let schedule = Schedule { batch: BATCH, ..Schedule::new(epochs * (data[0].lanes() / BATCH), rate) };
            let [inputs, targets] = data.map(|block| self.engine.upload(&block));
            let feed = Feed { data: &[&inputs, &targets], ..Feed::default() };
            trainer.minimise(std::slice::from_mut(network), &feed, &schedule, rng, watch).map(drop)
        };
        let (valued, decided) =
            rayon::join(|| train(first, critic, values, EPOCHS[0]), || train(second, actor, decisions, EPOCHS[1]));
        (self.rounds, self.samples) = (self.rounds + 1, self.samples + visits.len());
        valued.and(decided)
    }
}

impl Refinement for Rounds {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        if self.level == MOST_LEVELS {
            return Ok(None);
        }
        let (troops, rounds) = (FIRST_TROOPS << (self.level / 2), FIRST_ROUNDS << self.level.div_ceil(2));
        self.troops.resize_with(troops, || Troop::new(&self.agent, &mut self.trainers[0].1));
        for round in 0..rounds {
            watch.working("policy iteration", round, rounds)?;
            self.round(RATE * COOLING.powf(self.level as f64 + round as f64 / rounds as f64), watch)?;
            self.steady.learned.approach(&self.agent.learned, (AVERAGED * rounds as f64).recip());
        }
        self.level += 1;
        let (agent, effort) =
            (Arc::new(self.steady.clone()), format!("{} rounds, {} samples", self.rounds, self.samples));
        let value = agent.value(0, &agent.problem.spec().initial(1)).row(0)[0];
        Ok(Some(Fit { value, policy: agent.clone(), value_function: Some(agent), effort }))
    }
}
