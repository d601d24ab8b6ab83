//! Where to train: the states of exploring paths, some of them shaken or drawn from the model's `train` laws.
//!
//! A policy holds the states that it steers to a thin band, across which a value's slope and curvature cannot be
//! learned. Shaking widens it.

use retrograde_core_types::{Block, Model, SolveError, StateKind, Stream};
use retrograde_expr::{Expr, Shape};

use retrograde_neural::{Samples, Scaling};

use crate::compiler::{Dials, Function, Given, normal, uniform};
use crate::kit::{Kit, Stage, view};
use crate::model::Dynamics;
use crate::paths::Paths;

/// The lanes at each step from which a state's range is measured, and on which shaking is tried.
const TRIAL_LANES: usize = 128;
/// The strongest shake, in standard deviations of a state over all steps. Many states are each shaken less.
const SHAKE: f64 = 1.5;
/// The chance of a shake at each step after the first. Paths go on from it, so values are known where it leads.
const SHAKE_CHANCE: f64 = 0.25;
/// A value is trusted beyond its samples by this share of their range.
const TRUSTED_MARGIN: f64 = 0.25;
/// With more steered states than this, noise alone takes some of them out of any box.
const MOST_CONFINED: usize = 12;

/// Paths that explore around a policy.
pub(crate) struct Explorer<'a> {
    pub kit: &'a Kit,
    pub paths: &'a Paths,
    pub stages: &'a [Stage],
    pub dials: Dials,
}

impl Explorer<'_> {
    /// The training states at each step and at the end. `strength` scales the shakes.
    pub fn states(&self, lanes: usize, strength: f64, stream: &mut Stream) -> Result<Vec<Samples>, SolveError> {
        let explore =
            |lanes, shake, stream: &mut Stream| self.paths.wander(self.stages, self.dials, lanes, shake, stream).0;
        let seen = side_by_side(&explore(TRIAL_LANES, None, stream));
        let mut shake = shaken(&self.kit.dynamics, &seen, strength).map(|moved| self.compile(moved)).transpose()?;
        // Each component stays where paths have been, but the model may not be defined for all their combinations.
        if shake.is_some()
            && !self
                .are_sound(&self.paths.wander(self.stages, self.dials, TRIAL_LANES, shake.as_ref(), stream).0, stream)?
        {
            shake = None;
        }
        let states = explore(lanes, shake.as_ref(), stream);
        let Some(scattered) = scattered(&self.kit.dynamics) else { return Ok(states) };
        let scatter = self.compile(scattered)?;
        let at =
            |(step, states)| scatter.run(Given { dials: self.dials.at(step), learned: &[], data: &[states] }, stream);
        Ok(states.iter().enumerate().flat_map(at).collect())
    }

    fn compile(&self, moved: Expr) -> Result<Function<1>, SolveError> {
        Function::new(&self.kit.engine, &[], std::slice::from_ref(&self.kit.dynamics.state), [moved])
    }

    /// Whether the policy has an admissible step with a finite result from each of `states`.
    fn are_sound(&self, states: &[Samples], stream: &mut Stream) -> Result<bool, SolveError> {
        let (kit, decision) = (self.kit, self.kit.decision(false));
        let moved = kit.advance(&decision, &kit.dynamics.noise.sample(1.0));
        let trouble =
            &decision.violation + 0.0 * (&moved.reward + moved.next.sum() + kit.terminal_or(&moved.next, 0.0));
        let trouble =
            Function::new(&kit.engine, &kit.heads.all(), std::slice::from_ref(&kit.dynamics.state), [trouble])?;
        Ok((0..kit.dynamics.steps).all(|step| {
            let given = Given { dials: self.dials.at(step), learned: &view(self.stages, step), data: &[&states[step]] };
            trouble.run(given, stream)[0].to_block().as_slice().iter().all(|&trouble| trouble == 0.0)
        }))
    }
}

/// The squared distance of the state from the box that holds the next step's `states`, in units of half its sides.
pub(crate) fn straying(dynamics: &Dynamics, states: &[Samples]) -> Expr {
    let steered: Vec<usize> = (0..states[0].rows()).filter(|&state| dynamics.traits.steered[state]).collect();
    if steered.len() > MOST_CONFINED {
        return 0.0.into();
    }
    let blocks: Vec<Block> =
        states[1..].iter().map(|states| states.part(0..states.lanes().min(1024)).to_block()).collect();
    let distance = |state: usize| {
        let side = |block: &Block| {
            let [lo, hi] = extremes(block.row(state));
            ((lo + hi) / 2.0, Some(2.0 / (hi - lo)).filter(|gain| gain.is_finite()).unwrap_or(0.0))
        };
        let (middles, gains): (Vec<f64>, Vec<f64>) = blocks.iter().map(side).unzip();
        let [middle, gain] = [middles, gains].map(|by_step| Expr::vector(by_step).at(Model::step()));
        (((dynamics.state.entry(state) - middle) * gain).abs() - (1.0 + 2.0 * TRUSTED_MARGIN)).max(0.0).pow(2.0)
    };
    steered.into_iter().map(distance).sum()
}

fn extremes(values: &[f64]) -> [f64; 2] {
    values.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[lo, hi], &value| [lo.min(value), hi.max(value)])
}

/// The lanes of all `samples` in one block.
pub(crate) fn side_by_side(samples: &[Samples]) -> Block {
    let (rows, lanes) = (samples[0].rows(), samples[0].lanes());
    let mut all = Block::scratch(rows, samples.len() * lanes);
    for (index, block) in samples.iter().map(Samples::to_block).enumerate() {
        (0..rows).for_each(|row| all.row_mut(row)[index * lanes..][..lanes].copy_from_slice(block.row(row)));
    }
    all
}

/// The state, in some lanes with noise added to each real component that amounts steer, within its
/// range in `seen`.
fn shaken(dynamics: &Dynamics, seen: &Block, strength: f64) -> Option<Expr> {
    let size = seen.rows();
    let is_shaken =
        |state: usize| dynamics.traits.steered[state] && dynamics.spec().states[state].kind == StateKind::Real;
    let count = Some((0..size).filter(|&state| is_shaken(state)).count()).filter(|&count| count > 0)?;
    let share = strength * SHAKE * (4.0 / count as f64).sqrt().min(1.0);
    let spreads = Scaling::of(seen).spread.into_iter().enumerate();
    let sizes =
        Expr::vector(spreads.map(|(state, spread)| if is_shaken(state) { share * spread } else { 0.0 }).collect());
    let [lo, hi] = [0, 1].map(|end| Expr::vector((0..size).map(|state| extremes(seen.row(state))[end]).collect()));
    let ranges = &dynamics.graph().ranges;
    let [floor, ceiling] =
        [0, 1].map(|end| dynamics.gather(&ranges.iter().map(|range| range[end].clone()).collect::<Vec<_>>()));
    let state = &dynamics.state;
    let chance = Model::step().equal(0.0).select(0.7, SHAKE_CHANCE);
    let force = (1.0 - uniform("shake", 1).entry(0) / chance).max(0.0);
    let moved = state + sizes * normal("shake", size) * force;
    Some(moved.clamp(state.min(lo.max(floor)), state.max(hi.min(ceiling))))
}

/// The state, except that in half of the lanes each component with a training range is drawn from a bell over it.
/// `None` if no component has one.
fn scattered(dynamics: &Dynamics) -> Option<Expr> {
    let (graph, size) = (dynamics.graph(), dynamics.spec().states.len());
    let ranges: Vec<Vec<Option<[f64; 2]>>> =
        (0..=dynamics.steps).map(|step| dynamics.problem.training_ranges(step)).collect();
    ranges.iter().flatten().flatten().next()?;
    let table = |entry: fn(Option<[f64; 2]>) -> f64| {
        let entries = ranges.iter().flatten().map(|&range| entry(range)).collect();
        Expr::constant(Shape::Matrix(ranges.len(), size), entries).at(Model::step())
    };
    let middles = table(|range| range.map_or(0.0, |[lo, hi]| (lo + hi) / 2.0));
    let halves = table(|range| range.map_or(-1.0, |[lo, hi]| (hi - lo) / 2.0));
    let drawn = middles + &halves * (normal("train", size) / 3.0).clamp(-1.0, 1.0);
    let settled = |state: usize| {
        let (value, [lo, hi]) = (drawn.entry(state), &graph.ranges[state]);
        match &dynamics.spec().states[state].kind {
            StateKind::Real => value.clamp(lo, hi),
            StateKind::Integer => (value + 0.5).floor().clamp(lo.ceil(), hi.floor()),
            StateKind::Values(values) => value.lookup(values.clone(), values.clone()),
        }
    };
    let is_drawn = halves.greater_equal(0.0).and(uniform("train", 1).entry(0).less(0.5));
    Some(is_drawn.select(dynamics.gather(&(0..size).map(settled).collect::<Vec<_>>()), &dynamics.state))
}
