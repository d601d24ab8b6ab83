//! The pass from the horizon to the start that the backward schemes share: a network for each step, started from the
//! one after it.

use retrograde_core_types::{Block, Purpose, SolveError, Stream, Watch, stream};
use retrograde_neural::{Engine, Feed, Function, Inputs, Network, Samples, Scaling, Schedule};
use retrograde_numerics::LeastSquares;

use super::ansatz::Ansatz;
use super::equation::Equation;
use super::field::NetworkField;
use super::paths::Paths;
use super::sizes::Sizes;

/// Scalings are measured on this many paths.
const SCALING_LANES: usize = 1024;

/// What is particular to a backward scheme.
pub(super) trait Scheme {
    /// Takes the next step's network and this step's states, and gives the features, then the mean of the next value,
    /// then whatever else the scheme needs.
    fn targets(&self) -> &Function;

    /// Trains one step's network.
    fn fit(&mut self, network: &mut Network, step: &Step, rng: &mut Stream, watch: &Watch) -> Result<(), SolveError>;

    /// One row: by how much a step's network misses its target.
    fn residuals(&self, network: &Network, step: &Step, rng: &mut Stream) -> Block;
}

/// The data of one step.
pub(super) struct Step {
    /// The time and the length of the step.
    pub clock: [f64; 2],
    pub states: Samples,
    pub targets: Vec<Samples>,
    pub schedule: Schedule,
}

pub(super) struct Pass<'a> {
    pub equation: &'a Equation,
    pub engine: &'a Engine,
    pub ansatz: &'a Ansatz,
    pub sizes: Sizes,
    pub guide: Option<&'a NetworkField>,
    pub seed: u64,
}

impl Pass<'_> {
    /// The field, and whether it misses something that the states themselves would show.
    pub fn run(&self, scheme: &mut dyn Scheme, watch: &Watch) -> Result<(NetworkField, bool), SolveError> {
        let Self { equation, engine, ansatz, sizes, .. } = *self;
        let (steps, dt) = (sizes.steps, equation.horizon / sizes.steps as f64);
        let rng = &mut stream(self.seed, Purpose::Training, 0);
        let mut paths = Paths::new(equation, engine, &equation.start(sizes.paths, rng), steps, self.guide, self.seed)?;
        let inputs =
            Inputs { settings: equation.clock(), data: vec![equation.graph.state.clone()], ..Inputs::default() };
        let features = engine.function(&inputs, std::slice::from_ref(&ansatz.features.vector))?;
        let scaling = |clock: &[f64], states: &Samples, rng: &mut Stream| {
            let feed = Feed { networks: &[], settings: clock, data: &[states] };
            ansatz.features.scaling(&features.run(&feed, SCALING_LANES.min(states.lanes()), rng)[0].to_block())
        };

        let last = scaling(&[equation.horizon, dt], &paths.at(steps, watch)?, rng);
        let mut network = ansatz.terminal_network(last, rng);
        let (mut networks, mut needs_states) = (vec![vec![network.clone()]], false);
        for index in (0..steps).rev() {
            watch.working("training a network for each step", steps - 1 - index, steps)?;
            let (clock, states) = ([index as f64 * dt, dt], paths.at(index, watch)?);
            let feed = Feed { networks: &[&network], settings: &clock, data: &[&states] };
            let targets = scheme.targets().run(&feed, sizes.paths, rng);
            ansatz.rescale(&mut network, scaling(&clock, &states, rng), &Scaling::of(&targets[1].to_block()));
            let step = Step { clock, states, targets, schedule: self.schedule(steps - 1 - index) };
            scheme.fit(&mut network, &step, rng, watch)?;
            if index == steps / 2 && ansatz.features.len() == ansatz.features.parts {
                let residuals = scheme.residuals(&network, &step, rng);
                let residuals = beyond_features(residuals, &step.targets[0].to_block());
                let over_all_steps = (steps - index) as f64 * explained_spread(&residuals, &step.states.to_block());
                needs_states = over_all_steps > 0.02 * network.output.spread[0];
            }
            networks.push(vec![network.clone()]);
        }
        networks.reverse();
        Ok((NetworkField::new(equation, &ansatz.features, &ansatz.formula(), networks)?, needs_states))
    }

    /// The solution changes fastest next to the horizon, where the networks also have the most to learn.
    fn schedule(&self, steps_done: usize) -> Schedule {
        let head_start = 1.0 + 6.0 / (1 + steps_done).pow(2) as f64;
        let rate = (0.013 / (self.sizes.steps as f64).sqrt() * head_start).min(0.015);
        let iterations = (self.sizes.iterations as f64 * head_start) as usize;
        Schedule { averaged: 0.3, batch: self.sizes.paths.min(256), ..Schedule::new(iterations, rate) }
    }
}

/// What is left of `residuals` by their best linear fit on the features.
fn beyond_features(mut residuals: Block, features: &Block) -> Block {
    let regressors = Block::stacked(&[features, &Block::filled(1, features.lanes(), 1.0)]);
    let mut sums = LeastSquares::new(regressors.rows(), 1);
    sums.add(regressors.view(), residuals.view());
    if let Ok(fit) = sums.solve() {
        residuals.view_mut().scaled_add(-1.0, &fit.coefficients.dot(&regressors.view()));
    }
    residuals
}

/// The spread of the part of `residuals` that is linear in the states, beyond what chance would give.
fn explained_spread(residuals: &Block, states: &Block) -> f64 {
    let (own, theirs, lanes) = (Scaling::of(residuals), Scaling::of(states), states.lanes() as f64);
    let explained = |state: usize| {
        let products = residuals.row(0).iter().zip(states.row(state));
        let products = products.map(|(residual, x)| (residual - own.centre[0]) * (x - theirs.centre[state]));
        (products.filter(|product| product.is_finite()).sum::<f64>() / lanes / theirs.spread[state]).powi(2)
    };
    let count = states.rows() as f64;
    let by_chance = own.spread[0].powi(2) * (count + 8.0 * count.sqrt()) / lanes;
    let total: f64 = (0..states.rows()).filter(|&state| theirs.spread[state] > 0.0).map(explained).sum();
    (total - by_chance).max(0.0).sqrt()
}
