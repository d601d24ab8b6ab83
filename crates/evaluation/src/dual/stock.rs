//! The dual of a control problem whose controls move one real stock, which no noise touches.
//!
//! Once a path of the other states is known, the best plan in hindsight is a dynamic programme in the stock alone. It
//! runs on two grids, and what the finer one gains is added again, to stand for what a continuum would.

use std::sync::Arc;

use retrograde_core_types::pilot::control_scale;
use retrograde_core_types::rollout::advance;
use retrograde_core_types::{
    Block, Laws, Problem, Purpose, Search, SolveError, Spec, Stages, StateKind, Transition, Watch, score, stream,
};

use super::Dual;
use crate::variate::Variate;

/// The stocks at which a charge is worked out. Between them it is interpolated, which keeps its mean at zero.
const CHARGE_NODES: usize = 65;
const NODES: [usize; 2] = [129, 257];

pub(super) struct Stock<'a> {
    dual: Dual<'a>,
    steps: usize,
    /// The stock's row among the states.
    row: usize,
    stages: Stages,
    search: Search,
}

/// A function of the stock, on evenly spaced nodes.
struct Curve {
    range: [f64; 2],
    values: Vec<f64>,
}

impl Curve {
    /// A cell with one dead end continues the line of the cell beside it, so that the grid forbids nothing that the
    /// model allows.
    fn at(&self, stock: f64) -> f64 {
        let ([lo, hi], last) = (self.range, self.values.len() - 1);
        let place = if hi > lo { ((stock - lo) / (hi - lo)).clamp(0.0, 1.0) * last as f64 } else { 0.0 };
        let cell = (place as usize).min(last - 1);
        let below = match [cell, cell + 1].map(|node| score::is_trouble(self.values[node])) {
            [true, false] => (cell + 1).min(last - 1),
            [false, true] => cell.saturating_sub(1),
            _ => cell,
        };
        let (a, b) = (self.values[below], self.values[below + 1]);
        if score::is_trouble(a.min(b)) { a.max(b) } else { a + (place - below as f64) * (b - a) }
    }
}

/// One step of the policy's own path.
struct Moment {
    state: Vec<f64>,
    draws: Vec<f64>,
    /// By the stock after the step.
    charge: Curve,
}

/// A problem in which the stock stays where it is and nothing is paid, so that a step's surprise is that of the value.
struct Held<'a>(&'a dyn Problem, usize);

impl Problem for Held<'_> {
    fn spec(&self) -> &Spec {
        self.0.spec()
    }

    fn transition(&self, step: usize, states: &Block, controls: &Block, draws: &Block) -> Transition {
        let mut moved = self.0.transition(step, states, controls, draws);
        moved.next.row_mut(self.1).copy_from_slice(states.row(self.1));
        Transition { payoff: Block::filled(1, states.lanes(), 0.0), ..moved }
    }
}

impl<'a> Stock<'a> {
    /// `None` unless the problem is of this sort, with a bounded stock and a continuous control.
    pub fn new(dual: Dual<'a>, steps: usize) -> Option<Self> {
        let (problem, spec, graph) = (dual.problem, dual.problem.spec(), dual.problem.graph()?);
        let structure = graph.structure();
        let [row] = Vec::from_iter((0..spec.states.len()).filter(|&row| !structure.exogenous[row]))[..] else {
            return None;
        };
        let steered = [&graph.controls[..], &graph.states[row..=row]].concat();
        let fits = spec.states[row].kind == StateKind::Real
            && !structure.noisy[row]
            && spec.controls.iter().any(|control| control.range.is_some() && !control.integer)
            && graph.alive.as_scalar() == Some(1.0)
            && !graph.law_arguments.iter().flatten().any(|argument| argument.depends_on(&steered))
            && (0..=steps).all(|step| problem.state_ranges(step)[row].iter().all(|end| end.is_finite()));
        fits.then(|| {
            let scales = (0..spec.controls.len()).map(|index| control_scale(problem.as_ref(), index, dual.seed));
            let search = Search { scales: scales.collect(), scan: 7, precision: 1e-8 };
            Self { dual, steps, row, stages: Stages::plain(Arc::clone(problem)), search }
        })
    }

    /// The work of one path.
    pub fn work(&self) -> f64 {
        let spec = self.dual.problem.spec();
        let candidates: f64 = spec.controls.iter().map(|control| self.search.cost(control)).product();
        let reads = (CHARGE_NODES * 4 * spec.sources.len()) as f64 + (NODES[0] + NODES[1]) as f64 * candidates;
        reads * (self.steps * (10 + spec.states.len() + spec.sources.len())) as f64
    }

    /// The gap on one path.
    pub fn path(&self, path: u64, watch: &Watch) -> Result<Option<f64>, SolveError> {
        let Some((moments, end, followed)) = self.follow(path) else { return Ok(None) };
        let coarse = self.hindsight(&moments, &end, NODES[0], watch)?;
        let fine = self.hindsight(&moments, &end, NODES[1], watch)?;
        Ok((!score::is_trouble(coarse.min(fine))).then(|| (fine + (fine - coarse).max(0.0) - followed).max(0.0)))
    }

    /// `state` with its stock at each of `nodes` across the range of `step`.
    fn spread(&self, state: &[f64], step: usize, nodes: usize) -> ([f64; 2], Block) {
        let (range @ [lo, hi], mut states) =
            (self.dual.problem.state_ranges(step)[self.row], Block::repeated(state, nodes));
        for (node, stock) in states.row_mut(self.row).iter_mut().enumerate() {
            *stock = lo + (hi - lo) * node as f64 / (nodes - 1) as f64;
        }
        (range, states)
    }

    /// The policy's path, its last state, and what it earns after charges.
    fn follow(&self, path: u64) -> Option<(Vec<Moment>, Vec<f64>, f64)> {
        let (problem, spec) = (self.dual.problem.as_ref(), self.dual.problem.spec());
        let (held, mut rng) = (Held(problem, self.row), stream(self.dual.seed, Purpose::Evaluation, 1 << 63 | path));
        let (variate, sign) = (Variate::new(&held, self.dual.value_function), spec.objective.sign());
        let (mut states, mut moments, mut earned, mut discount) = (spec.initial(1), Vec::new(), 0.0, 1.0);
        for step in 0..self.steps {
            let controls = self.dual.policy.decide(step, &states);
            let laws = Laws::resolve(&spec.sources, &problem.law_arguments(step, &states, &controls));
            let (state, draws) = (states.lane(0), Laws::draw(&laws, 1, &mut rng));
            let moved =
                Some(advance(problem, step, &states, &controls, &draws)).filter(|moved| moved.troubles.is_empty());
            let Transition { next, payoff, discount: factor } = moved?.transition;

            let (range, nodes) = self.spread(&state, step + 1, CHARGE_NODES);
            let [controls, each] = [&controls, &draws].map(|block| Block::repeated(&block.lane(0), CHARGE_NODES));
            let charges = variate.interpolated(step, &nodes, &controls, &laws, &each);
            // A stock with no value takes the charge of the nearest that has one. Which those are is known before the draw.
            let values = self.dual.value_function.value(step + 1, &nodes);
            let valued = Vec::from_iter((0..CHARGE_NODES).filter(|&node| values.row(0)[node].is_finite()));
            let nearest = |node: usize| valued.iter().copied().min_by_key(|other| other.abs_diff(node)).unwrap_or(node);
            let charge =
                Curve { range, values: (0..CHARGE_NODES).map(|node| sign * charges.row(0)[nearest(node)]).collect() };

            earned += discount * (sign * payoff.row(0)[0] - charge.at(next.row(self.row)[0]));
            moments.push(Moment { state, draws: draws.lane(0), charge });
            (states, discount) = (next, discount * factor.row(0)[0]);
        }
        Some((moments, states.lane(0), earned + discount * sign * problem.terminal(&states).row(0)[0]))
    }

    /// The most that can be earned after charges along a known path.
    fn hindsight(&self, moments: &[Moment], end: &[f64], nodes: usize, watch: &Watch) -> Result<f64, SolveError> {
        let (problem, sign) = (self.dual.problem, self.dual.problem.spec().objective.sign());
        let reward = |payoff: f64| if payoff.is_finite() { sign * payoff } else { score::RUIN };
        let (range, ends) = self.spread(end, self.steps, nodes);
        let mut later = Curve { range, values: problem.terminal(&ends).row(0).iter().copied().map(reward).collect() };
        for (step, Moment { state, draws, charge }) in moments.iter().enumerate().rev() {
            watch.check()?;
            let (range, states) =
                if step == 0 { ([0.0; 2], Block::repeated(state, 2)) } else { self.spread(state, step, nodes) };
            let best = self.search.best(&self.stages, step, &states, &|tried, scores| {
                let draws = Block::repeated(draws, scores.len());
                let moved = problem.transition(step, &states.gather(tried.lanes), tried.controls, &draws);
                for (lane, (own, &stock)) in scores.iter_mut().zip(moved.next.row(self.row)).enumerate() {
                    let ahead = score::discounted(moved.discount.row(0)[lane], later.at(stock));
                    *own = reward(moved.payoff.row(0)[lane]) - charge.at(stock) + ahead;
                }
            });
            later = Curve { range, values: best.scores.row(0).iter().map(|best| best.max(score::DEAD_END)).collect() };
        }
        Ok(later.values[0])
    }
}
