//! Problems that are sums of independent ones, such as a portfolio of plants that share no price and no limit.

use std::collections::HashMap;
use std::sync::Arc;

use retrograde_expr::{Binary, Expr, Op, Unary, topological};

use super::compiled::Compiled;
use super::{Graph, dependents};
use crate::{Fault, LimitSpec, Problem, Spec};

/// Some of a problem's states, controls and sources, which nothing ties to the others.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// Its states, by their rows in the whole.
    pub states: Vec<usize>,
    /// Its controls, likewise.
    pub controls: Vec<usize>,
    sources: Vec<usize>,
    limits: Vec<usize>,
    /// The terms of the running and of the terminal payoff.
    payoffs: [Vec<Expr>; 2],
}

/// The variables that have been tied together, each pointing towards the first of its group.
struct Ties {
    leaders: Vec<usize>,
    /// For each node that depends on a variable, one such variable.
    anchors: HashMap<Expr, usize>,
}

impl Ties {
    fn leader(&self, variable: usize) -> usize {
        std::iter::successors(Some(variable), |&at| Some(self.leaders[at]).filter(|&up| up != at)).last().unwrap_or(0)
    }

    fn join(&mut self, a: usize, b: usize) -> usize {
        let ends = [self.leader(a), self.leader(b)];
        let first = ends[0].min(ends[1]);
        [a, b, ends[0], ends[1]].into_iter().for_each(|variable| self.leaders[variable] = first);
        first
    }

    /// Ties together all the variables of `roots`, and gives one of them.
    fn tie(&mut self, roots: &[Expr]) -> Option<usize> {
        for node in topological(roots) {
            if !self.anchors.contains_key(&node) {
                let anchor = self.tie_anchors(node.operands());
                self.anchors.extend(anchor.map(|anchor| (node, anchor)));
            }
        }
        self.tie_anchors(roots)
    }

    fn tie_anchors(&mut self, nodes: &[Expr]) -> Option<usize> {
        let anchors: Vec<_> = nodes.iter().filter_map(|node| self.anchors.get(node).copied()).collect();
        anchors.into_iter().reduce(|a, b| self.join(a, b))
    }
}

/// Terms that add up to `payoff`, split through sums and through factors that depend on none of `variables`.
fn terms(payoff: &Expr, variables: &[Expr]) -> Vec<Expr> {
    let roots = &payoff.components();
    let varying = dependents(roots, variables);
    let (mut weights, mut terms) = (HashMap::from([(roots[0].clone(), Expr::scalar(1.0))]), Vec::new());
    for node in topological(roots).into_iter().rev() {
        let Some(weight) = weights.remove(&node) else { continue };
        let passed = match (node.op(), node.operands()) {
            (Op::Binary(Binary::Add), [a, b]) => vec![(a, weight.clone()), (b, weight)],
            (Op::Binary(Binary::Sub), [a, b]) => vec![(a, weight.clone()), (b, -weight)],
            (Op::Unary(Unary::Neg), [a]) => vec![(a, -weight)],
            (Op::Binary(Binary::Mul), [factor, a]) if !varying.contains(factor) => vec![(a, weight * factor)],
            (Op::Binary(Binary::Mul), [a, factor]) if !varying.contains(factor) => vec![(a, weight * factor)],
            (Op::Binary(Binary::Div), [a, factor]) if !varying.contains(factor) => vec![(a, weight / factor)],
            _ => {
                terms.push(weight * &node);
                continue;
            }
        };
        for (operand, weight) in passed {
            let total = weights.remove(operand).map_or_else(|| weight.clone(), |earlier| earlier + &weight);
            weights.insert(operand.clone(), total);
        }
    }
    terms
}

impl Part {
    /// The parts of `problem` in the order of their first controls, if it has more than one. What no control is tied
    /// to goes with the first.
    pub fn all(problem: &dyn Problem) -> Option<Vec<Self>> {
        let (spec, graph) = (problem.spec(), problem.graph()?);
        let variables = [graph.controls.as_slice(), &graph.states, &graph.sources].concat();
        if graph.controls.len() < 2 || graph.alive.as_scalar() != Some(1.0) || graph.discount.depends_on(&variables) {
            return None;
        }
        let anchors = variables.iter().cloned().zip(0..).collect();
        let mut ties = Ties { leaders: (0..variables.len()).collect(), anchors };
        for (control, variable) in graph.controls.iter().enumerate() {
            ties.tie(&[std::slice::from_ref(variable), domain(graph, spec, control)].concat());
        }
        for (variable, next) in graph.states.iter().zip(&graph.next) {
            ties.tie(&[variable.clone(), next.clone()]);
        }
        for (variable, arguments) in graph.sources.iter().zip(&graph.law_arguments) {
            ties.tie(&[std::slice::from_ref(variable), arguments].concat());
        }
        let limits: Vec<_> = graph.limits.chunks(1).map(|limit| ties.tie(limit)).collect();
        // Splitting a dense payoff is slow, so it is spared where the dynamics have settled the matter.
        (0..graph.controls.len()).find(|&control| ties.leader(control) != 0)?;
        let payoffs = [&graph.running, &graph.terminal].map(|payoff| {
            let anchored = |term: Expr| (ties.tie(std::slice::from_ref(&term)), term);
            terms(payoff, &variables).into_iter().map(anchored).collect::<Vec<_>>()
        });

        let leaders: Vec<_> = (0..graph.controls.len()).filter(|&control| ties.leader(control) == control).collect();
        let home = |variable: Option<usize>| {
            variable.and_then(|variable| leaders.binary_search(&ties.leader(variable)).ok()).unwrap_or(0)
        };
        let mut parts = vec![Self::default(); leaders.len()];
        let homes = |variables: &[Expr]| -> Vec<_> {
            variables.iter().map(|variable| home(Some(ties.anchors[variable]))).zip(0..).collect()
        };
        homes(&graph.controls).into_iter().for_each(|(part, control)| parts[part].controls.push(control));
        homes(&graph.states).into_iter().for_each(|(part, state)| parts[part].states.push(state));
        homes(&graph.sources).into_iter().for_each(|(part, source)| parts[part].sources.push(source));
        limits.into_iter().zip(0..).for_each(|(anchor, limit)| parts[home(anchor)].limits.push(limit));
        for (which, terms) in payoffs.into_iter().enumerate() {
            terms.into_iter().for_each(|(anchor, term)| parts[home(anchor)].payoffs[which].push(term));
        }
        (parts.len() > 1).then_some(parts)
    }

    /// The part as a problem of its own. `whole` is the problem that it was found in.
    pub fn compile(&self, whole: &dyn Problem) -> Result<Arc<dyn Problem>, Fault> {
        fn picked<T: Clone>(all: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| all[row].clone()).collect()
        }
        let (spec, graph) = (whole.spec(), whole.graph().ok_or_else(|| Fault::new("it has no expressions"))?);
        let Self { states, controls, sources, limits, payoffs } = self;
        let [running, terminal] = payoffs.each_ref().map(|terms| terms.iter().fold(Expr::scalar(0.0), |a, b| a + b));
        let own_graph = Graph {
            states: picked(&graph.states, states),
            controls: picked(&graph.controls, controls),
            sources: picked(&graph.sources, sources),
            law_arguments: picked(&graph.law_arguments, sources),
            domain: controls.iter().flat_map(|&control| domain(graph, spec, control)).cloned().collect(),
            limits: picked(&graph.limits, limits),
            next: picked(&graph.next, states),
            ranges: picked(&graph.ranges, states),
            training: picked(&graph.training, states),
            guards: picked(&graph.guards, sources),
            alive: graph.alive.clone(),
            exit: 0.0.into(),
            discount: graph.discount.clone(),
            running,
            terminal,
        };
        let renumbered = |limit: LimitSpec| LimitSpec {
            controls: limit.controls.iter().filter_map(|control| controls.binary_search(control).ok()).collect(),
            state: limit.state.and_then(|state| states.binary_search(&state).ok()),
            ..limit
        };
        let own_spec = Spec {
            states: picked(&spec.states, states),
            controls: picked(&spec.controls, controls),
            sources: picked(&spec.sources, sources),
            limits: picked(&spec.limits, limits).into_iter().map(renumbered).collect(),
            clock: spec.clock,
            ..Spec::new(spec.objective, spec.horizon)
        };
        Ok(Arc::new(Compiled::new(own_graph, own_spec)?))
    }
}

fn domain<'a>(graph: &'a Graph, spec: &Spec, control: usize) -> &'a [Expr] {
    &graph.domain[spec.domain_row(control)..][..spec.controls[control].domain_rows()]
}
