//! Identities of a problem, tested at random states. One that holds at all of them is taken to hold everywhere.

use ndarray::{ArrayView1, Axis};
use rand::RngExt;
use retrograde_expr::{Binary, Expr, Op, Unary, components, substitute, topological};
use retrograde_numerics::LeastSquares;

use super::parts::Parts;
use crate::graph::{Program, dependents};
use crate::{Block, Fault, Graph, Laws, Problem, Purpose, StateKind, stream};

const POINTS: usize = 16;

/// Two sides of an identity may differ by this share of their size.
const ROUNDING: f64 = 1e-6;

pub(super) struct Probe<'a> {
    problem: &'a dyn Problem,
    graph: &'a Graph,
    /// The first step and the last.
    steps: [usize; 2],
    states: Block,
    controls: Block,
    /// A draw of each source in each lane.
    draws: Block,
}

impl<'a> Probe<'a> {
    pub fn new(problem: &'a dyn Problem, graph: &'a Graph) -> Self {
        let (spec, mut rng) = (problem.spec(), stream(0, Purpose::Pilot, u64::MAX - 2));
        let mut states = spec.initial(POINTS);
        for (row, _) in spec.states.iter().enumerate().filter(|(_, state)| state.kind == StateKind::Real) {
            for (lane, value) in states.row_mut(row).iter_mut().enumerate() {
                let reach = (lane + 1) as f64 / POINTS as f64;
                *value = if *value == 0.0 { 1.0 } else { *value } * rng.random_range(-reach..reach).exp();
            }
        }
        let mut controls = Block::scratch(spec.controls.len(), POINTS);
        controls.as_mut_slice().fill_with(|| if spec.stopping { 0.0 } else { rng.random() });
        let laws = Laws::resolve(&spec.sources, &problem.law_arguments(0, &states, &controls));
        let (draws, steps) = (Laws::draw(&laws, POINTS, &mut rng), [0, spec.steps().unwrap_or(1) - 1]);
        Self { problem, graph, steps, states, controls, draws }
    }

    /// Whether the next value of each part depends on `states` only through the parts, as that of a product of
    /// lognormal prices does. Then its gradient is a combination of theirs.
    pub fn move_on_their_own(&self, parts: &Parts, states: &[Expr]) -> Result<bool, Fault> {
        let graph = self.graph;
        let moves: Vec<_> = graph.states.iter().cloned().zip(components(&graph.next)).collect();
        let moved = substitute(&parts.all, &moves);
        let driven = dependents(&moved, states);
        let has_varying_laws = graph.law_arguments.iter().flatten().any(|argument| argument.depends_on(states));
        if has_varying_laws
            || !parts.outer.iter().all(|part| parts.all.contains(part))
            || topological(&moved).iter().any(|node| driven.contains(node) && !is_smooth(node))
        {
            return Ok(false);
        }
        let slopes: Vec<_> = parts.all.iter().chain(&moved).flat_map(|part| part.gradient(states)).collect();
        let program = Program::new(&[&graph.states, &graph.controls, &graph.sources], &slopes)?;
        let inputs = [self.states.as_slice(), self.controls.as_slice(), self.draws.as_slice()];
        let holds_at = |step: usize| {
            let slopes = program.run(&[step as f64], POINTS, &inputs);
            (0..POINTS).all(|lane| {
                let mut gradients = Block::scratch(2 * moved.len(), states.len());
                gradients.as_mut_slice().copy_from_slice(&slopes.lane(lane));
                is_spanned(&gradients.part(moved.len()..2 * moved.len()), &gradients.part(0..moved.len()))
            })
        };
        Ok(self.steps.into_iter().all(holds_at))
    }

    /// The vectors among `states` whose components can be put in any order without changing the problem.
    pub fn exchangeable(&self, parts: &Parts, states: &[usize]) -> Result<Vec<Vec<Expr>>, Fault> {
        let specs = &self.problem.spec().states;
        let stem = |state: usize| specs[state].name.split('[').next();
        let payoffs = Program::new(&[&self.graph.states], &parts.outer)?;
        let is_exchangeable = |group: &&[usize]| {
            // A swap and a rotation generate every order.
            let (mut swap, mut rotation): (Vec<_>, Vec<_>) = ((0..specs.len()).collect(), (0..specs.len()).collect());
            swap.swap(group[0], group[1]);
            group.iter().zip(group.iter().cycle().skip(1)).for_each(|(&from, &to)| rotation[from] = to);
            self.steps
                .iter()
                .all(|&step| [&swap, &rotation].iter().all(|order| self.is_symmetry(order, step, &payoffs)))
        };
        let vectors = states.chunk_by(|&a, &b| stem(a) == stem(b));
        let candidates = vectors.filter(|group| group.len() > 1 && specs[group[0]].kind == StateKind::Real);
        let variables = |group: &[usize]| group.iter().map(|&state| self.graph.states[state].clone()).collect();
        Ok(candidates.filter(is_exchangeable).map(variables).collect())
    }

    /// Whether putting the states in `order` keeps the payoffs, and moves the centre and the covariance of the next
    /// states with it. Correlated noise is symmetric in law though not draw by draw, hence the covariance.
    fn is_symmetry(&self, order: &[usize], step: usize, payoffs: &Program) -> bool {
        let reordered = |block: &Block| Block::from(block.view().select(Axis(0), order).view());
        let paid = |states: &Block| payoffs.run(&[step as f64], POINTS, &[states.as_slice()]);
        let others = reordered(&self.states);
        if !agree(&paid(&self.states), &paid(&others)) {
            return false;
        }
        let sizes = self.states.view().mapv(|state| 1.0 / state.abs().max(1e-100));
        let mut direction = Block::from(sizes.view());
        direction.as_mut_slice().iter_mut().enumerate().for_each(|(at, weight)| *weight *= 1.5 + (at as f64).sin());
        let [centre, variance] = self.response(step, &self.states, &direction);
        let [other_centre, other_variance] = self.response(step, &others, &reordered(&direction));
        agree(&reordered(&centre), &other_centre) && agree(&variance, &other_variance)
    }

    /// The next states when each source is at its median, and the sum of the squared effects that moving each source
    /// has on their component along `direction`.
    fn response(&self, step: usize, states: &Block, direction: &Block) -> [Block; 2] {
        let laws =
            Laws::resolve(&self.problem.spec().sources, &self.problem.law_arguments(step, states, &self.controls));
        let quantiles = |laws: &Laws, chances: [f64; 2]| -> Vec<f64> {
            let of = |lane| laws.of(lane).map_or(f64::NAN, |law| law.quantile(chances[usize::from(law.is_discrete())]));
            (0..POINTS).map(of).collect()
        };
        let mut draws = Block::scratch(laws.len(), POINTS);
        laws.iter().enumerate().for_each(|(row, laws)| draws.row_mut(row).copy_from_slice(&quantiles(laws, [0.5; 2])));
        let next = |draws: &Block| self.problem.transition(step, states, &self.controls, draws).next;
        let (centre, mut variance) = (next(&draws), Block::filled(1, POINTS, 0.0));
        for (row, laws) in laws.iter().enumerate() {
            let [low, high] = [[0.4999, 1e-6], [0.5001, 1.0 - 1e-6]].map(|chances| {
                let mut moved = draws.clone();
                moved.row_mut(row).copy_from_slice(&quantiles(laws, chances));
                next(&moved)
            });
            let effects = ((&high.view() - &low.view()) * direction.view()).sum_axis(Axis(0));
            variance.row_mut(0).iter_mut().zip(effects).for_each(|(total, effect)| *total += effect * effect);
        }
        [centre, variance]
    }
}

/// Whether a gradient shows all of a node's dependence on its operands.
fn is_smooth(node: &Expr) -> bool {
    use Binary::{Max, Min, Mod};
    match node.op() {
        Op::Unary(Unary::Floor | Unary::Ceil) | Op::Binary(Mod | Min | Max) | Op::Index | Op::Locate | Op::Select => {
            false
        }
        op => !op.is_condition(),
    }
}

/// Whether each row of `targets` is a combination of the rows of `basis`.
fn is_spanned(targets: &Block, basis: &Block) -> bool {
    let mut sums = LeastSquares::new(basis.rows(), targets.rows());
    sums.add(basis.view(), targets.view());
    sums.solve().is_ok_and(|fit| {
        let missed = fit.coefficients.dot(&basis.view()) - targets.view();
        let within = |(missed, target): (ArrayView1<f64>, ArrayView1<f64>)| {
            missed.dot(&missed) <= ROUNDING.powi(2) * target.dot(&target)
        };
        missed.rows().into_iter().zip(targets.view().rows()).all(within)
    })
}

/// Whether two blocks are equal but for rounding. A number that is not finite proves nothing.
fn agree(left: &Block, right: &Block) -> bool {
    left.as_slice().iter().zip(right.as_slice()).all(|(a, b)| (a - b).abs() <= ROUNDING * a.abs().min(b.abs()))
}
