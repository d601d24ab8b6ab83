//! The Deep BSDE method (Han, Jentzen and E, 2018), of first order in the step.
//!
//! It guesses `Y(0)`, runs `Y` forward with a network for `Z`, and minimises `E|g - Y(T)|²`. One network serves all
//! steps, with the time as an input. A second one then learns `Y` from the paths, so that it can be queried.

use retrograde_core_types::{Block, Purpose, SolveError, Stream, Watch, stream};
use retrograde_expr::Expr;
use retrograde_neural::{Activation, Architecture, Engine, Feed, Inputs, Network, Scaling, Schedule, Slot};

use super::equation::{Equation, replaced};
use super::features::Features;
use super::field::{Formula, NetworkField};
use super::sizes::Sizes;

/// The second network sees each path at about this many times.
const TIMES_FOR_Y: usize = 8;

/// The field, and the trained `Y(0)`. `ends` holds the last states of some pilot paths.
pub(super) fn train(
    equation: &Equation,
    features: &Features,
    ends: &Block,
    sizes: Sizes,
    (engine, seed): (&Engine, u64),
    watch: &Watch,
) -> Result<(NetworkField, f64), SolveError> {
    let graph = &equation.graph;
    let architecture = |outputs| Architecture {
        shortcut: true,
        ..Architecture::new(features.len() + 1, &[sizes.width; 2], outputs, Activation::Tanh)
    };
    let slots =
        [("start", Architecture::constant(1)), ("slopes", architecture(features.len())), ("y", architecture(1))]
            .map(|(name, architecture)| Slot::new(name, &architecture));
    let input = Expr::concat(&[features.variable.clone(), graph.time.clone()]);
    let y = features.variable.entry(0) + slots[2].apply(&input).entry(0);
    let formula = Formula { slots: slots[1..].to_vec(), y, slopes: slots[1].apply(&input) };
    let [y, z] = formula.y_z(features);

    let rng = &mut stream(seed, Purpose::Training, 0);
    let mut networks = slots.each_ref().map(|slot| Network::new(slot.architecture(), rng));
    let unit = prepare(&mut networks, equation, features, ends, rng)?;
    let rollout = Rollout::new(equation, sizes.steps, slots[0].value().entry(0), &z);
    let inputs = Inputs { data: vec![graph.state.clone()], normal: rollout.noises.clone(), ..Inputs::default() };
    let schedule = Schedule { batch: sizes.paths, ..Schedule::new(sizes.iterations, 0.02) };
    let start =
        engine.upload(&Block::repeated(&equation.initial, sizes.paths.next_multiple_of(Schedule::BATCH_MULTIPLE)));

    watch.working("training the network for Z", 0, 2)?;
    let (trained, rest) = networks.split_at_mut(2);
    let mut trainer = engine.trainer(&slots[..2], &inputs, &(&rollout.shortfall / unit).pow(2.0))?;
    trainer.minimise(trained, &Feed { data: &[&start], ..Feed::default() }, &schedule, rng, watch)?;

    watch.working("training the network for Y", 1, 2)?;
    let mut trainer = engine.trainer(
        &slots[2..],
        &Inputs { networks: slots[..2].to_vec(), ..inputs },
        &(rollout.misfit(equation, &y) / (unit * unit)),
    )?;
    let feed = Feed { networks: &[&trained[0], &trained[1]], settings: &[], data: &[&start] };
    trainer.minimise(rest, &feed, &Schedule { iterations: sizes.iterations.div_ceil(2), ..schedule }, rng, watch)?;

    let value = networks[0].evaluate(&Block::scratch(0, 1)).row(0)[0];
    Ok((NetworkField::new(equation, features, &formula, vec![networks[1..].to_vec(); sizes.steps + 1])?, value))
}

/// Scales the networks, and starts `Y` and `Z` at those of the terminal value. Gives the usual size of `Y`'s moves.
fn prepare(
    [start, slopes, y]: &mut [Network; 3],
    equation: &Equation,
    features: &Features,
    ends: &Block,
    rng: &mut Stream,
) -> Result<f64, SolveError> {
    let (graph, horizon, vector) = (&equation.graph, equation.horizon, std::slice::from_ref(&features.vector));
    let first = equation.values(vector, 0.0, &Block::repeated(&equation.initial, 1))?;
    let mut input = features.scaling(&equation.values(vector, horizon, ends)?);
    let income = horizon * equation.given(&graph.driver, &graph.terminal, &0.0.into());
    let income = Scaling::of(&equation.values(&[income], horizon, ends)?).centre[0];
    let unit = [input.spread[0].max(income.abs()), input.centre[0].abs()].into_iter().find(|size| *size > 0.0);
    let unit = unit.unwrap_or(1.0);
    start.output = Scaling::uniform(1, input.centre[0] + income, unit);
    y.output = Scaling::uniform(1, 0.0, unit.max((input.centre[0] + income - first.row(0)[0]).abs()));
    slopes.output = Scaling {
        centre: (0..features.len()).map(|feature| f64::from(feature == 0)).collect(),
        spread: input.spread.iter().map(|&spread| if spread > 0.0 { unit / spread } else { 0.0 }).collect(),
    };
    for ((centre, spread), first) in input.centre.iter_mut().zip(&mut input.spread).zip(first.as_slice()) {
        (*centre, *spread) = (0.5 * (*centre + first), spread.max(0.5 * (*centre - first).abs()));
    }
    input.centre.push(0.5 * horizon);
    input.spread.push(0.3 * horizon);
    start.last_layer_mut().fill(0.0);
    for network in [slopes, y] {
        features.draw_first_layer(network, rng);
        network.last_layer_mut().fill(0.0);
        network.input = input.clone();
    }
    Ok(unit)
}

/// Whole paths as one graph.
struct Rollout {
    noises: Vec<Expr>,
    /// The time, the state and `Y` before each step.
    visits: Vec<[Expr; 3]>,
    /// The terminal value less `Y` at the horizon.
    shortfall: Expr,
}

impl Rollout {
    fn new(equation: &Equation, steps: usize, mut y: Expr, z: &Expr) -> Self {
        let (graph, dt) = (&equation.graph, equation.horizon / steps as f64);
        let y_next = equation.given(&(&graph.y - &graph.driver * dt + graph.z.dot(&graph.increment)), &graph.y, z);
        let (mut state, mut noises, mut visits) = (graph.state.clone(), Vec::new(), Vec::new());
        for step in 0..steps {
            let (time, noise, dt) =
                (Expr::scalar(step as f64 * dt), equation.noise(&step.to_string()), Expr::scalar(dt));
            let increment = replaced(&equation.increment(&noise), &[(&graph.dt, &dt)]);
            let here = [
                (&graph.time, &time),
                (&graph.dt, &dt),
                (&graph.state, &state),
                (&graph.increment, &increment),
                (&graph.y, &y),
            ];
            let after = (replaced(&graph.next, &here), replaced(&y_next, &here));
            visits.push([time, state, y]);
            noises.push(noise);
            (state, y) = after;
        }
        Self { noises, visits, shortfall: replaced(&graph.terminal, &[(&graph.state, &state)]) - y }
    }

    /// The mean square distance of a function from `Y`, with the shortfall spread evenly over each path.
    fn misfit(&self, equation: &Equation, function: &Expr) -> Expr {
        let (graph, stride) = (&equation.graph, self.visits.len().div_ceil(TIMES_FOR_Y));
        let distance = |[time, state, y]: &[Expr; 3]| {
            let fitted = replaced(function, &[(&graph.time, time), (&graph.state, state)]);
            (y + &self.shortfall * (time / equation.horizon) - fitted).pow(2.0)
        };
        let seen = self.visits.iter().step_by(stride).chain(self.visits.last());
        seen.map(distance).sum::<Expr>() / TIMES_FOR_Y as f64
    }
}
