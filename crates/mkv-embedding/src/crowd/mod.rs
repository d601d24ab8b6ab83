//! A finite crowd, simulated particle by particle from the model as written. It uses nothing of the moments' recursion.

mod averaging;

use rayon::prelude::*;
use retrograde_core_types::{
    Block, Draws, Fault, Laws, Model, Noise, Policy, Purpose, SolveError, Source, State, Stream, Watch, stream,
};
use retrograde_expr::Expr;

use crate::MOST_PARTICLES;
use crate::particle::Particle;
use averaging::{Averaging, mean};

/// The most crowds, and the most numbers of state, that go through the policy together.
const BATCH: [usize; 2] = [128, 1 << 15];

/// Keeps these streams apart from the evaluator's.
const FIRST_STREAM: u64 = 1 << 63;

/// What a policy earns for each particle of a finite crowd.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CrowdValue {
    /// An unbiased estimate of the mean payoff.
    pub mean: f64,
    /// Its standard error.
    pub stderr: f64,
    /// The number of independent crowds.
    pub paths: usize,
}

/// Finitely many particles, for whom `E(...)` is their own average. The policy sees their empirical moments.
#[derive(Debug)]
pub struct Crowd {
    particles: usize,
    steps: usize,
    controls: usize,
    /// The unknowns, which each crowd draws once.
    truth: Sampled,
    start: Sampled,
    common_noise: Sampled,
    /// The next states, the running payoff and the discount.
    step: Sampled,
    observations: Averaging,
    terminal: Averaging,
}

/// Expressions, with the noises that they draw.
#[derive(Debug)]
struct Sampled {
    sources: Vec<Source>,
    arguments: Averaging,
    outputs: Averaging,
}

impl Sampled {
    fn new(shared: &[Expr], states: &[Expr], noises: &[Noise], dt: f64, outputs: &[Expr]) -> Result<Self, Fault> {
        let draws = Draws::new(noises, dt, outputs)?;
        Ok(Self {
            arguments: Averaging::new(shared, states, &draws.arguments.concat())?,
            outputs: Averaging::new(shared, &[states, &draws.variables].concat(), &draws.outputs)?,
            sources: draws.sources,
        })
    }

    fn draw(&self, shared: &[f64], states: &Block, lanes: usize, rng: &mut Stream) -> Block {
        let arguments = Block::repeated(&self.arguments.common(shared, states), 1);
        Laws::draw(&Laws::resolve(&self.sources, &arguments), lanes, rng)
    }

    /// With a draw for each particle.
    fn each(&self, shared: &[f64], states: &Block, rng: &mut Stream) -> Block {
        self.outputs.each(shared, &[states, &self.draw(shared, states, states.lanes(), rng)])
    }

    /// With one draw for all.
    fn common(&self, shared: &[f64], states: &Block, rng: &mut Stream) -> Vec<f64> {
        let draws = Block::repeated(self.draw(shared, states, 1, rng).as_slice(), states.lanes());
        self.outputs.common(shared, &Block::stacked(&[states, &draws]))
    }
}

/// One crowd on its way.
struct Path {
    /// Every state, common ones too, with a lane for each particle.
    states: Block,
    unknowns: Vec<f64>,
    common_rng: Stream,
    own_rng: Stream,
    payoff: f64,
    discount: f64,
}

impl Crowd {
    pub(crate) fn new(particle: &Particle, observations: &[Expr], particles: usize) -> Result<Self, SolveError> {
        let (model, dt, step) = (&particle.common, particle.common.dt(), [Model::step()]);
        let column = |of: fn(&State) -> &Expr| -> Vec<_> {
            particle
                .states
                .iter()
                .chain(&model.states)
                .map(|state| of(state).broadcast(state.variable.shape()))
                .collect()
        };
        let states = column(|state| &state.variable);
        let most = MOST_PARTICLES / entries(&states).max(1);
        if !(1..=most).contains(&particles) {
            return Err(SolveError::Settings(format!("a crowd of this model has from 1 to {most} particles")));
        }
        let variables = |noises: &[Noise]| noises.iter().map(|noise| noise.variable.clone()).collect::<Vec<_>>();
        let (unknowns, noises) = (variables(&particle.unknowns), variables(&model.noises));
        let controls: Vec<_> = model.controls.iter().map(|control| control.variable.clone()).collect();
        let decided = [&step[..], &controls, &unknowns].concat();
        let moved = [column(|state| &state.next), vec![model.running.clone(), model.discount.clone()]].concat();
        Ok(Self {
            particles,
            steps: model.steps,
            controls: entries(&controls),
            truth: Sampled::new(&[], &[], &particle.unknowns, dt, &unknowns)?,
            start: Sampled::new(&[], &[], &particle.origins, dt, &column(|state| &state.initial))?,
            common_noise: Sampled::new(&decided, &states, &model.noises, dt, &noises)?,
            step: Sampled::new(&[decided, noises].concat(), &states, &particle.noises, dt, &moved)?,
            observations: Averaging::new(&step, &states, observations)?,
            terminal: Averaging::new(&step, &states, std::slice::from_ref(&model.terminal))?,
        })
    }

    /// Runs `policy` on `paths` independent crowds. With one seed, crowds of any size meet the same common noise.
    pub fn simulate(
        &self,
        policy: &dyn Policy,
        paths: usize,
        seed: u64,
        watch: &Watch,
    ) -> Result<CrowdValue, SolveError> {
        const BATCHES_IN_A_ROUND: usize = 64;
        if paths < 2 {
            return Err(SolveError::Settings("a standard error needs at least 2 paths".into()));
        }
        let (batch, mut payoffs) = ((BATCH[1] / self.particles).clamp(1, BATCH[0]), Vec::new());
        while payoffs.len() < paths {
            watch.working("simulating crowds", payoffs.len(), paths)?;
            let round = (payoffs.len()..paths.min(payoffs.len() + BATCHES_IN_A_ROUND * batch)).into_par_iter();
            let results: Vec<_> = round.chunks(batch).map(|paths| self.run(policy, &paths, seed, watch)).collect();
            for result in results {
                payoffs.extend(result?);
            }
        }
        let stderr = ndarray::aview1(&payoffs).std(1.0) / (paths as f64).sqrt();
        Ok(CrowdValue { mean: mean(&payoffs), stderr, paths })
    }

    fn run(&self, policy: &dyn Policy, numbers: &[usize], seed: u64, watch: &Watch) -> Result<Vec<f64>, SolveError> {
        let mut paths: Vec<_> = numbers.iter().map(|&number| self.begin(number as u64, seed)).collect();
        for step in 0..self.steps {
            watch.check()?;
            let seen: Vec<_> =
                paths.iter().map(|path| self.observations.common(&[step as f64], &path.states)).collect();
            let seen = ndarray::Array2::from_shape_fn((seen[0].len(), seen.len()), |(row, path)| seen[path][row]);
            let controls = policy.decide(step, &seen.view().into());
            if controls.rows() != self.controls {
                return Err(SolveError::Settings("this policy is for another model".into()));
            }
            for (lane, path) in paths.iter_mut().enumerate() {
                self.advance(path, step, &controls.lane(lane));
                self.check(path, step)?;
            }
        }
        let finish = |mut path: Path| {
            path.payoff += path.discount * mean(self.terminal.each(&[self.steps as f64], &[&path.states]).row(0));
            self.check(&path, self.steps).map(|()| path.payoff)
        };
        paths.into_iter().map(finish).collect()
    }

    fn begin(&self, number: u64, seed: u64) -> Path {
        let [mut common_rng, mut own_rng] =
            [0, 1].map(|which| stream(seed, Purpose::Evaluation, FIRST_STREAM + 2 * number + which));
        let unknowns = self.truth.common(&[], &Block::scratch(0, 1), &mut common_rng);
        let states = self.start.each(&[], &Block::scratch(0, self.particles), &mut own_rng);
        Path { states, unknowns, common_rng, own_rng, payoff: 0.0, discount: 1.0 }
    }

    fn advance(&self, path: &mut Path, step: usize, control: &[f64]) {
        let mut shared = [&[step as f64], control, &path.unknowns].concat();
        shared.extend(self.common_noise.common(&shared, &path.states, &mut path.common_rng));
        let (moved, size) = (self.step.each(&shared, &path.states, &mut path.own_rng), path.states.rows());
        path.states.as_mut_slice().copy_from_slice(moved.row_range(0..size));
        path.payoff += path.discount * mean(moved.row(size));
        path.discount *= moved.row(size + 1)[0];
    }

    fn check(&self, path: &Path, step: usize) -> Result<(), SolveError> {
        if path.payoff.is_finite() {
            return Ok(());
        }
        let message = format!("in a crowd of {}, the payoff at step {step} is not a finite number", self.particles);
        Err(Fault::new(message).help("a small crowd can have moments that an infinite one never has").into())
    }
}

fn entries(exprs: &[Expr]) -> usize {
    exprs.iter().map(|expr| expr.shape().len()).sum()
}
