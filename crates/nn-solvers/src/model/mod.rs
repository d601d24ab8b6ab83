//! A problem's graph as vector expressions, from which every loss is put together.

mod choices;
mod decision;
mod limits;
mod noise;
mod projection;
mod regroup;
mod structure;

use std::sync::Arc;

use retrograde_core_types::{Graph, Model, Problem, SolveError, Spec, Watch};
use retrograde_expr::{Expr, Shape, substitute};

pub(crate) use self::choices::Choices;
pub(crate) use self::decision::{Decision, Rule};
pub(crate) use self::noise::{Branch, Noise};
use self::regroup::Regrouper;
pub(crate) use self::structure::{Traits, partners};

/// A vector variable.
pub(crate) fn vector(name: &str, len: usize) -> Expr {
    Expr::variable(&format!("{name}#"), Shape::Vector(len))
}

/// A scalar variable.
pub(crate) fn scalar(name: &str) -> Expr {
    Expr::variable(&format!("{name}#"), Shape::Scalar)
}

/// `expr` with `value` in place of `variable`.
pub(crate) fn at(expr: &Expr, variable: &Expr, value: &Expr) -> Expr {
    substitute(std::slice::from_ref(expr), &[(variable.clone(), value.clone())]).remove(0)
}

/// One step from the state variable. Rewards have the sign that makes them good.
pub(crate) struct Move {
    pub next: Expr,
    pub reward: Expr,
    /// Zero if the path ends.
    pub discount: Expr,
}

impl Move {
    /// The reward plus the discounted value of what follows.
    pub fn worth(&self, later: Expr) -> Expr {
        &self.reward + self.discount.strong_mul(later)
    }
}

/// The problem in terms of [`Dynamics::state`] and [`Model::step`].
pub(crate) struct Dynamics {
    pub problem: Arc<dyn Problem>,
    pub steps: usize,
    pub state: Expr,
    pub terminal: Expr,
    pub choices: Choices,
    pub noise: Noise,
    pub traits: Traits,
    /// Turns the outputs of networks into admissible controls.
    pub rule: Rule,
    controls: Expr,
    draws: Expr,
    /// The next state, the reward and the discount.
    transition: [Expr; 3],
}

impl Dynamics {
    /// `problem` has a graph and a fixed number of steps.
    pub fn new(problem: &Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let (spec, graph) = (problem.spec(), problem.graph().expect("the problem was assessed"));
        let (choices, sign) = (Choices::new(spec, graph), spec.objective.sign());
        let mut gather = Gatherer::new(graph);
        let ranges = substitute(graph.ranges.as_flattened(), &[(Model::step(), Model::step() + 1.0)]);
        // Rounding in `f32` must not take a state out of its range.
        let next: Vec<Expr> =
            graph.next.iter().zip(ranges.chunks(2)).map(|(next, range)| next.clamp(&range[0], &range[1])).collect();
        let mut next = gather.vector(&next);
        let state = vector("state", graph.states.len());
        if !spec.stopping {
            next = gather.scalar(&graph.alive).select(next, &state);
        }
        let reward = sign * gather.scalar(&graph.alive.select(&graph.running, &graph.exit));
        Ok(Self {
            problem: problem.clone(),
            steps: spec.steps().expect("the problem was assessed"),
            terminal: sign * gather.scalar(&graph.terminal),
            noise: Noise::new(spec, graph, &choices, &mut gather),
            traits: Traits::new(spec, graph, &choices),
            rule: Rule::new(problem, &choices, &limits::of(problem, seed, watch)?, &mut gather),
            transition: [next, reward, gather.scalar(&graph.alive.select(&graph.discount, 0.0))],
            controls: vector("controls", graph.controls.len()),
            draws: vector("draws", graph.sources.len()),
            choices,
            state,
        })
    }

    pub fn spec(&self) -> &Spec {
        self.problem.spec()
    }

    pub fn graph(&self) -> &Graph {
        self.problem.graph().expect("the problem was assessed")
    }

    /// Expressions of the graph's scalar variables as one vector expression.
    pub fn gather(&self, entries: &[Expr]) -> Expr {
        Gatherer::new(self.graph()).vector(entries)
    }

    /// `expr`, which may use the controls, under `decision`.
    pub fn under(&self, decision: &Decision, expr: &Expr) -> Expr {
        at(expr, &self.controls, &decision.controls)
    }

    /// The step that `decision` and a value of each source make. Missing a limit costs `penalty` for each usual size.
    pub fn advance(&self, decision: &Decision, draws: &Expr, penalty: &Expr) -> Move {
        let bindings =
            [(self.controls.clone(), decision.controls.clone()), (self.draws.clone(), self.under(decision, draws))];
        let [next, reward, discount] = substitute(&self.transition, &bindings).try_into().expect("three parts");
        Move { next, reward: reward - penalty.strong_mul(&decision.violation), discount }
    }
}

/// Rewrites expressions of a graph's scalar variables in terms of the vectors `state`, `controls` and `draws`.
pub(crate) struct Gatherer {
    entries: Vec<(Expr, Expr)>,
    regrouper: Regrouper,
}

impl Gatherer {
    fn new(graph: &Graph) -> Self {
        let lists = [("state", &graph.states), ("controls", &graph.controls), ("draws", &graph.sources)];
        let entries =
            lists.map(|(name, scalars)| scalars.iter().cloned().zip(vector(name, scalars.len()).components()));
        Self { entries: entries.into_iter().flatten().collect(), regrouper: Regrouper::default() }
    }

    fn vector(&mut self, entries: &[Expr]) -> Expr {
        self.regrouper.vector(&substitute(entries, &self.entries))
    }

    fn scalar(&mut self, expr: &Expr) -> Expr {
        self.regrouper.scalar(&substitute(std::slice::from_ref(expr), &self.entries)[0])
    }
}
