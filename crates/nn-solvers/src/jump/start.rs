//! Untrained networks, scaled by a pilot run, and their losses.

use std::sync::Arc;

use retrograde_core_types::jump::{Walk, jumps_of, usual_jumps};
use retrograde_core_types::{Block, Problem, Purpose, SolveError, Watch, stream};
use retrograde_expr::{Expr, Shape};
use retrograde_neural::{Activation, Architecture, Engine, Inputs, Network, Scaling, Slot, Trainer};

use super::networks::{Agent, Encoder, Learned};

/// The states that a pilot keeps, at the least and about at the most.
const PILOT_SAMPLES: usize = 20_000;

/// States under a policy with every switch on, the mean number of jumps on a path, and the size of a jump's reward.
fn pilot(problem: &dyn Problem, seed: u64, watch: &Watch) -> Result<(Block, f64, f64), SolveError> {
    let (jumps, usual) = (jumps_of(problem)?, usual_jumps(problem)?);
    let paths = ((PILOT_SAMPLES as f64 / usual) as usize).clamp(8, 4096);
    let mut walk = Walk::new(jumps, problem.spec().initial(paths), stream(seed, Purpose::Pilot, 0));
    let (mut kept, mut count, mut squares) = (vec![Vec::<f64>::new(); walk.states.rows()], 0, 0.0);
    for step in 0.. {
        watch.check()?;
        if step % (1 + paths * usual as usize / (2 * PILOT_SAMPLES)) == 0 {
            kept.iter_mut().enumerate().for_each(|(row, kept)| kept.extend(walk.states.row(row)));
        }
        count += walk.paths.len();
        squares += walk.advance(&jumps.allowed(&walk.states), None)?.rewards.iter().map(|own| own * own).sum::<f64>();
        if walk.is_over() {
            break;
        }
    }
    let mut states = Block::scratch(kept.len(), kept[0].len());
    states.as_mut_slice().copy_from_slice(&kept.concat());
    Ok((states, count as f64 / paths as f64, if squares > 0.0 { (squares / count as f64).sqrt() } else { 1.0 }))
}

/// An agent that has every switch on, and the trainers of its critic and its actor.
pub(super) fn start(
    problem: Arc<dyn Problem>,
    width: usize,
    engine: &Engine,
    seed: u64,
    watch: &Watch,
) -> Result<(Agent, [Trainer; 2]), SolveError> {
    let spec = jumps_of(problem.as_ref())?.jump_spec();
    let (states, jumps, unit) = pilot(problem.as_ref(), seed, watch)?;
    let sizes = Scaling::of(&states).centre.iter().map(|mean| mean.abs().max(1e-30)).collect();
    let encoder = Encoder { wait: spec.duration / jumps, sizes };
    let mut scaling = Scaling::of(&encoder.encode(spec, &states));
    // A flag that the pilot seldom raised would otherwise be a huge input when it is.
    scaling.spread.iter_mut().for_each(|spread| *spread = spread.max(0.1));
    let (size, factors) = (Encoder::inputs(spec), Encoder::factors(spec).count());
    let mut rng = stream(seed, Purpose::Pilot, 1);
    let mut network = |width: usize, outputs: usize, centre, spread| {
        let mut network = Network::new(&Architecture::new(size, &[width; 2], outputs, Activation::Elu), &mut rng);
        network.last_layer_mut().fill(0.0);
        (network.input, network.output) = (scaling.clone(), Scaling::uniform(outputs, centre, spread));
        network
    };
    let mut critic = network(width, 1 + factors, 0.0, unit);
    critic.output.spread[1..].iter_mut().for_each(|spread| *spread *= 0.3);
    let actor = network((3 * width).div_ceil(4), spec.switches, 1.0, 4.0);

    let vector = |name, size| Expr::variable(name, Shape::Vector(size));
    let (input, target, gain) = (vector("input", size), vector("target", 2 + factors), vector("gain", spec.switches));
    let slots = [Slot::new("critic", critic.architecture()), Slot::new("actor", actor.architecture())];
    // The target's first entry is the value, and the others are what the critic's outputs multiply.
    let value = (slots[0].apply(&input) * target.at(Expr::arange(1 + factors) + 1.0)).sum();
    let margin = gain.less(0.0).select(-1.0, 1.0) * slots[1].apply(&input);
    let mistake = (-&margin).max(0.0) + (1.0 + (-margin.abs()).exp()).log();
    let losses = [((value - target.at(0.0)) / unit).pow(2.0), (gain.abs() * mistake).sum() / unit];
    let trainer = |own: usize, target: Expr| {
        let inputs = Inputs { data: vec![input.clone(), target], ..Inputs::default() };
        engine.trainer(&slots[own..=own], &inputs, &losses[own])
    };
    let trainers = [trainer(0, target)?, trainer(1, gain)?];
    Ok((Agent { problem, learned: Learned { encoder, trend: 0.0, critic, actor } }, trainers))
}
