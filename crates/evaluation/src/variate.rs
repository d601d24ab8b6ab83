//! A control variate whose mean is exactly zero, however poor the value function behind it.
//!
//! Let `f` be a step's payoff plus the discounted value of the next state, as a function of one source. `f` is read at
//! a few knots and replaced by an interpolant whose mean is known exactly; the variate is the interpolant at the
//! actual draw, less that mean. Sources take turns: the earlier ones are held at their draws and the later ones at
//! their middles, so each term has mean zero given all that it depends on.
//!
//! That takes three reads for each source. With many sources the variate is instead `f` at the actual draw, less its
//! mean over that draw, a few fresh ones and the mirror images of them all. Each has the same law, so the mean is zero.

use retrograde_core_types::{Block, Distribution, Laws, Problem, Source, Stream, Transition, ValueFunction};
use retrograde_numerics::Rule;

/// A discrete law with more outcomes than this is interpolated between some of them.
const MOST_KNOTS: usize = 12;

/// Knots are used for up to this many sources, or for half as many where a choice to stop makes `f` kinked.
const MOST_INTERPOLATED: usize = 6;

/// The mirrored pairs of draws that take their place.
const PAIRS: usize = 4;

/// The knots for one distribution, with the mean of each knot's basis function as its weight.
struct Knots {
    rule: Rule,
    /// For a continuous law, the inverse denominators of the Lagrange polynomials; a discrete one has hat functions.
    lagrange: Option<Vec<f64>>,
    middle: f64,
}

impl Knots {
    fn new(law: Option<&Distribution>, count: usize) -> Self {
        let law = law.unwrap_or(&Distribution::Poisson { mean: 0.0 });
        if let Some(atoms) = law.atoms(1e-15) {
            let rule = hats(&atoms);
            let heaviest = (0..rule.len()).max_by(|&a, &b| rule.weights[a].total_cmp(&rule.weights[b])).unwrap_or(0);
            return Self { middle: rule.nodes[heaviest], rule, lagrange: None };
        }
        let rule = law.gauss_rule(count);
        let scale = |&node: &f64| {
            1.0 / rule.nodes.iter().filter(|&&other| other != node).map(|other| node - other).product::<f64>()
        };
        Self { lagrange: Some(rule.nodes.iter().map(scale).collect()), middle: law.mean(), rule }
    }

    /// The basis function of a knot at `draw`, less its mean.
    #[inline]
    fn centred(&self, knot: usize, draw: f64) -> f64 {
        let nodes = &self.rule.nodes;
        let Some(&node) = nodes.get(knot) else { return 0.0 };
        let basis = match &self.lagrange {
            Some(scales) => nodes
                .iter()
                .fold(scales[knot], |product, &other| product * if other == node { 1.0 } else { draw - other }),
            None => hat(nodes, knot, draw),
        };
        basis - self.rule.weights[knot]
    }
}

fn hat(nodes: &[f64], knot: usize, at: f64) -> f64 {
    let neighbour = if at < nodes[knot] { knot.checked_sub(1) } else { Some(knot + 1) };
    neighbour.and_then(|other| nodes.get(other)).map_or(1.0, |other| ((other - at) / (other - nodes[knot])).max(0.0))
}

/// Knots on some of the atoms, spaced by the cube root of their weights, with the exact means of their hats.
fn hats(atoms: &Rule) -> Rule {
    if atoms.len() <= MOST_KNOTS {
        return atoms.clone();
    }
    let spacing = atoms.weights.iter().map(|weight| weight.cbrt()).sum::<f64>() / (MOST_KNOTS - 1) as f64;
    let (mut nodes, mut since) = (Vec::new(), 0.9 * spacing);
    for (node, weight) in atoms.iter() {
        since += weight.cbrt();
        if since >= spacing {
            nodes.push(node);
            since = (since - spacing).min(spacing);
        }
    }
    let weights = (0..nodes.len()).map(|knot| atoms.expect(|atom| hat(&nodes, knot, atom))).collect();
    Rule { nodes, weights }
}

pub(crate) struct Variate<'a> {
    problem: &'a dyn Problem,
    value_function: &'a dyn ValueFunction,
    count: usize,
    /// The knots of each source whose law is fixed.
    fixed: Vec<Vec<Knots>>,
}

impl<'a> Variate<'a> {
    pub fn new(problem: &'a dyn Problem, value_function: &'a dyn ValueFunction) -> Self {
        let sources = &problem.spec().sources;
        let count = if sources.len() <= 2 { 5 } else { 3 };
        let knots = |source: &Source| {
            if let Source::Fixed(law) = source { vec![Knots::new(Some(law), count)] } else { Vec::new() }
        };
        Self { problem, value_function, count, fixed: sources.iter().map(knots).collect() }
    }

    pub fn value_function(&self) -> &'a dyn ValueFunction {
        self.value_function
    }

    /// One row: the variate for one step, by the cheaper means.
    pub fn at(
        &self,
        step: usize,
        states: &Block,
        controls: &Block,
        laws: &[Laws],
        draws: &Block,
        rng: &mut Stream,
    ) -> Block {
        if laws.len() <= MOST_INTERPOLATED >> usize::from(self.problem.spec().stopping) {
            return self.interpolated(step, states, controls, laws, draws);
        }

        let mut total = self.worth(step, states, controls, draws);
        let actual = total.clone();
        let mut add =
            |draws: &Block| total.view_mut().scaled_add(1.0, &self.worth(step, states, controls, draws).view());
        add(&Laws::mirror(laws, draws, rng));
        for _ in 1..PAIRS {
            let fresh = Laws::draw(laws, states.lanes(), rng);
            add(&Laws::mirror(laws, &fresh, rng));
            add(&fresh);
        }
        for (total, actual) in total.as_mut_slice().iter_mut().zip(actual.as_slice()) {
            // Whether all are finite does not depend on which draw is the actual one, so this adds no bias.
            *total = if total.is_finite() { actual - *total / (2 * PAIRS) as f64 } else { 0.0 };
        }
        total
    }

    /// One row: the variate by knots, which depends on nothing but the draws.
    pub fn interpolated(&self, step: usize, states: &Block, controls: &Block, laws: &[Laws], draws: &Block) -> Block {
        let lanes = states.lanes();
        let own = |(laws, fixed): (&Laws, &Vec<Knots>)| {
            laws.distinct()
                .iter()
                .filter(|_| fixed.is_empty())
                .map(|law| Knots::new(law.as_ref(), self.count))
                .collect()
        };
        let varying: Vec<Vec<_>> = laws.iter().zip(&self.fixed).map(own).collect();
        let all = |source: usize| if self.fixed[source].is_empty() { &varying[source] } else { &self.fixed[source] };
        let knots = |source: usize, lane: usize| &all(source)[laws[source].index(lane)];
        let (mut probe, mut total) = (Block::scratch(laws.len(), lanes), Block::filled(1, lanes, 0.0));
        for source in 1..laws.len() {
            probe.row_mut(source).iter_mut().enumerate().for_each(|(lane, value)| *value = knots(source, lane).middle);
        }
        for source in 0..laws.len() {
            let mut term = Block::filled(1, lanes, 0.0);
            for knot in 0..all(source).iter().map(|knots| knots.rule.len()).max().unwrap_or(0) {
                for (lane, value) in probe.row_mut(source).iter_mut().enumerate() {
                    let nodes = &knots(source, lane).rule.nodes;
                    *value = nodes[knot.min(nodes.len() - 1)];
                }
                let worth = self.worth(step, states, controls, &probe);
                for (lane, ((term, worth), &draw)) in
                    term.row_mut(0).iter_mut().zip(worth.row(0)).zip(draws.row(source)).enumerate()
                {
                    *term += worth * knots(source, lane).centred(knot, draw);
                }
            }
            // A term is dropped where a knot has no finite worth. That does not depend on this draw, so adds no bias.
            total
                .row_mut(0)
                .iter_mut()
                .zip(term.row(0))
                .for_each(|(total, term)| *total += if term.is_finite() { *term } else { 0.0 });
            probe.row_mut(source).copy_from_slice(draws.row(source));
        }
        total
    }

    fn worth(&self, step: usize, states: &Block, controls: &Block, draws: &Block) -> Block {
        worth(self.value_function, step, &self.problem.transition(step, states, controls, draws))
    }
}

/// One row: a step's payoff plus the discounted value of where it leads.
pub(crate) fn worth(value_function: &dyn ValueFunction, step: usize, moved: &Transition) -> Block {
    let mut worths = value_function.value(step + 1, &moved.next);
    for ((worth, &discount), payoff) in worths.row_mut(0).iter_mut().zip(moved.discount.row(0)).zip(moved.payoff.row(0))
    {
        *worth = payoff + if discount == 0.0 { 0.0 } else { discount * *worth };
    }
    worths
}
