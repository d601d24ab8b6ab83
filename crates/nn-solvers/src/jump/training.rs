//! The rounds of policy iteration, and the levels of effort that they make.

use std::ops::Range;
use std::sync::Arc;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use retrograde_core_types::jump::{Walk, jumps_of, usual_jumps};
use retrograde_core_types::{
    Block, Fit, Problem, Purpose, Refinement, SolveError, Stream, ValueFunction, Watch, stream,
};
use retrograde_expr::{Expr, Shape};
use retrograde_neural::{Activation, Architecture, Engine, Feed, Inputs, Network, Scaling, Schedule, Slot, Trainer};

use super::FittedPolicyIteration;
use super::experience::{Plan, gains, returns};
use super::networks::{Agent, Encoder, Learned};

const FIRST_SAMPLES: usize = 1 << 14;
const MOST_SAMPLES: usize = 1 << 18;
const MOST_LEVELS: usize = 14;

/// The states that a pilot keeps, at the least and about at the most.
const PILOT_SAMPLES: usize = 20_000;

pub(super) struct Rounds {
    agent: Agent,
    engine: Engine,
    /// The critic's and the actor's, each with its own stream.
    trainers: [(Trainer, Stream); 2],
    seed: u64,
    blocks: u64,
    level: usize,
    rounds: usize,
    /// The mean number of jumps on a path.
    jumps: f64,
    /// The size of what a jump earns.
    unit: f64,
    samples: usize,
}

/// States under a policy with every switch on, the mean number of jumps on a path, and the size of a jump's reward.
fn pilot(problem: &dyn Problem, seed: u64, watch: &Watch) -> Result<(Block, f64, f64), SolveError> {
    let (jumps, usual) = (jumps_of(problem)?, usual_jumps(problem)?);
    let paths = ((PILOT_SAMPLES as f64 / usual) as usize).clamp(8, 4096);
    let mut walk = Walk::new(jumps, problem.spec().initial(paths), stream(seed, Purpose::Pilot, 0));
    let (mut kept, mut count, mut squares) = (Vec::new(), 0, 0.0);
    for step in 0.. {
        watch.check()?;
        if step % (1 + paths * usual as usize / (2 * PILOT_SAMPLES)) == 0 {
            kept.extend((0..walk.paths.len()).map(|lane| walk.states.lane(lane)));
        }
        count += walk.paths.len();
        squares += walk.advance(&jumps.allowed(&walk.states), None)?.rewards.iter().map(|own| own * own).sum::<f64>();
        if walk.is_over() {
            break;
        }
    }
    let unit = if squares > 0.0 { (squares / count as f64).sqrt() } else { 1.0 };
    Ok((
        transposed(&Vec::from_iter(kept.iter().map(Vec::as_slice)), 0..kept[0].len()),
        count as f64 / paths as f64,
        unit,
    ))
}

/// A lane for each sample, with some of its entries as the rows.
fn transposed(samples: &[&[f64]], entries: Range<usize>) -> Block {
    let mut block = Block::scratch(entries.len(), samples.len());
    for (lane, sample) in samples.iter().enumerate() {
        sample[entries.clone()].iter().enumerate().for_each(|(row, &entry)| block.row_mut(row)[lane] = entry);
    }
    block
}

impl Rounds {
    pub fn new(
        settings: &FittedPolicyIteration,
        problem: Arc<dyn Problem>,
        seed: u64,
        watch: &Watch,
    ) -> Result<Self, SolveError> {
        let (spec, (states, jumps, unit)) =
            (jumps_of(problem.as_ref())?.jump_spec(), pilot(problem.as_ref(), seed, watch)?);
        let sizes = Scaling::of(&states).centre.iter().map(|mean| mean.abs().max(1e-30)).collect();
        let encoder = Encoder { wait: spec.duration / jumps, sizes };
        let mut scaling = Scaling::of(&encoder.encode(spec, &states));
        // A flag that the pilot seldom raised would otherwise be a huge input when it is.
        scaling.spread.iter_mut().for_each(|spread| *spread = spread.max(0.1));
        let (size, factors, mut rng) =
            (Encoder::inputs(spec), Encoder::factors(spec).count(), stream(seed, Purpose::Pilot, 1));
        let mut network = |outputs: usize, centre, spread| {
            let activation = Activation::Tanh;
            let architecture = Architecture::new(size, &[settings.width; 2], outputs, activation);
            let mut network = Network::new(&architecture, &mut rng);
            network.last_layer_mut().fill(0.0);
            (network.input, network.output) = (scaling.clone(), Scaling::uniform(outputs, centre, spread));
            network
        };
        let (mut critic, actor) = (network(1 + factors, 0.0, unit), network(spec.switches, 1.0, 4.0));
        critic.output.spread[1..].iter_mut().for_each(|spread| *spread *= 0.3);

        let engine = Engine::new(settings.backend)?;
        let vector = |name, size| Expr::variable(name, Shape::Vector(size));
        let (input, target, gain) =
            (vector("input", size), vector("target", 2 + factors), vector("gain", spec.switches));
        let slots = [Slot::new("critic", critic.architecture()), Slot::new("actor", actor.architecture())];
        // The target's first entry is the value, and the others are what the critic's outputs multiply.
        let value = (slots[0].apply(&input) * target.at(Expr::arange(1 + factors) + 1.0)).sum();
        let margin = gain.less(0.0).select(-1.0, 1.0) * slots[1].apply(&input);
        let mistake = (-&margin).max(0.0) + (1.0 + (-margin.abs()).exp()).log();
        let losses = [((value - target.at(0.0)) / unit).pow(2.0), (gain.abs() * mistake).sum() / unit];
        let trainer = |own: usize, target: Expr| {
            let inputs = Inputs { data: vec![input.clone(), target], ..Inputs::default() };
            engine
                .trainer(&slots[own..=own], &inputs, &losses[own])
                .map(|trainer| (trainer, stream(seed, Purpose::Pilot, 2 + own as u64)))
        };
        let trainers = [trainer(0, target)?, trainer(1, gain)?];
        let agent = Agent { problem: problem.clone(), learned: Learned { encoder, trend: 0.0, critic, actor } };
        Ok(Self { agent, engine, trainers, seed, blocks: 0, level: 0, rounds: 0, jumps, unit, samples: 0 })
    }

    /// Fresh samples in no order, each a state and then its value.
    fn gather(&mut self, samples: usize, watch: &Watch) -> Result<Vec<Vec<f64>>, SolveError> {
        let all = ((samples as f64 / self.jumps) as usize).max(32);
        let (blocks, kept) = (all.div_ceil(48).next_multiple_of(2), samples as f64 / (all as f64 * self.jumps));
        let plan = Plan { seed: self.seed, paths: all.div_ceil(blocks), trace: 0.97, kept };
        let blocks = self.blocks..self.blocks + blocks as u64;
        self.blocks = blocks.end;
        let found: Vec<_> = blocks.into_par_iter().map(|block| returns(&self.agent, plan, block, watch)).collect();
        found.into_iter().collect()
    }

    fn round(&mut self, samples: usize, rate: f64, watch: &Watch) -> Result<(), SolveError> {
        let (found, rows) = (self.gather(samples, watch)?, self.agent.problem.spec().states.len());
        let mut all: Vec<_> = found.iter().flat_map(|block| block.chunks(rows + 1)).collect();
        all.shuffle(&mut self.trainers[0].1);
        let asked = &all[..((all.len() as f64 * 0.25) as usize).max(all.len().min(1024))];
        let parts: Vec<_> = asked
            .par_chunks(256)
            .map(|part| watch.check().and_then(|()| gains(&self.agent, &transposed(part, 0..rows))))
            .collect();
        let mut worths = Block::scratch(self.agent.jumps().jump_spec().switches, asked.len());
        for (part, found) in parts.into_iter().enumerate() {
            let found = found?;
            (0..found.lanes()).for_each(|lane| worths.copy_lane(256 * part + lane, &found, lane));
        }
        let decisions = [self.agent.inputs(&transposed(asked, 0..rows)), worths];
        all.retain(|sample| sample[rows].is_finite());
        let states = transposed(&all, 0..rows);
        let values = [self.agent.inputs(&states), self.targets(&states, transposed(&all, rows..rows + 1))];

        let ([first, second], Learned { critic, actor, .. }, engine) =
            (&mut self.trainers, &mut self.agent.learned, &self.engine);
        let train = |(trainer, rng): &mut (Trainer, Stream),
                     network: &mut Network,
                     data: [Block; 2],
                     epochs: f64,
                     rate: f64| {
            let lanes = data[0].lanes();
            let schedule = Schedule::new((epochs * samples as f64) as usize / 256, rate);
            if lanes < schedule.batch {
                return Ok(());
            }
            let [inputs, targets] = data.map(|block| engine.upload(&block));
            let feed = Feed { data: &[&inputs, &targets], ..Feed::default() };
            trainer.minimise(std::slice::from_mut(network), &feed, &schedule, rng, watch).map(drop)
        };
        let (valued, decided) =
            rayon::join(|| train(first, critic, values, 4.0, rate), || train(second, actor, decisions, 3.0, rate));
        (self.rounds, self.samples) = (self.rounds + 1, self.samples + all.len());
        valued.and(decided)
    }

    /// Fits the trend anew, and returns the rest of the values above what the critic's outputs multiply.
    fn targets(&mut self, states: &Block, mut values: Block) -> Block {
        let problem = self.agent.problem.clone();
        let spec = jumps_of(problem.as_ref()).expect("the problem has jumps").jump_spec();
        let left = || states.row(0).iter().map(|time| spec.duration - time);
        if self.level == 0 {
            let along: f64 = left().zip(values.row(0)).map(|(left, value)| left * value).sum();
            self.agent.learned.trend = along / left().map(|left| left * left).sum::<f64>().max(f64::MIN_POSITIVE);
        }
        values.row_mut(0).iter_mut().zip(left()).for_each(|(value, left)| *value -= self.agent.learned.trend * left);
        let factors = Encoder::factors(spec).map(|row| states.part(row..row + 1));
        let rows: Vec<_> = [values, Block::filled(1, states.lanes(), 1.0)].into_iter().chain(factors).collect();
        Block::stacked(&Vec::from_iter(&rows))
    }
}

impl Refinement for Rounds {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        if self.level == MOST_LEVELS {
            return Ok(None);
        }
        let samples = (FIRST_SAMPLES << self.level).min(MOST_SAMPLES);
        let rounds = 6 * (FIRST_SAMPLES << self.level) / samples * if self.level == 0 { 2 } else { 1 };
        for round in 0..rounds {
            watch.working("policy iteration", round, rounds)?;
            let rate = 0.01 * 0.75f64.powf(self.level as f64 + round as f64 / rounds as f64);
            self.round(samples, rate, watch)?;
        }
        self.level += 1;
        let (agent, effort) =
            (Arc::new(self.agent.clone()), format!("{} rounds, {} samples", self.rounds, self.samples));
        let value = agent.value(0, &agent.problem.spec().initial(1)).row(0)[0];
        Ok(Some(Fit { value, policy: agent.clone(), value_function: Some(agent), effort }))
    }
}
