//! What the methods need to know of a problem's expressions.

use std::collections::HashSet;

use retrograde_core_types::{Graph, Spec, dependents};
use retrograde_expr::{Binary, Expr, Op, Unary, topological};

use super::Choices;
use super::regroup::weighted_terms;

/// The most states that a table's entries vary with.
const MOST_PARTNERS: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct Traits {
    /// The states that continuous amounts move, even through other states.
    pub steered: Vec<bool>,
    /// Whether the terminal payoff jumps in such a state, so that its gradient misleads.
    pub terminal_jumps: bool,
    /// Whether a step's payoff or next state does.
    pub step_jumps: bool,
    /// Whether the amounts move the chances of a discrete noise.
    pub steers_chances: bool,
}

impl Traits {
    pub fn new(spec: &Spec, graph: &Graph, choices: &Choices) -> Self {
        let mut leaves: Vec<Expr> = choices.amounts.iter().map(|&control| graph.controls[control].clone()).collect();
        let mut steered = vec![false; spec.states.len()];
        loop {
            let moved = dependents(&graph.next, &leaves);
            let new: Vec<usize> =
                (0..steered.len()).filter(|&k| !steered[k] && moved.contains(&graph.next[k])).collect();
            if new.is_empty() {
                break;
            }
            leaves.extend(new.iter().map(|&state| graph.states[state].clone()));
            new.into_iter().for_each(|state| steered[state] = true);
        }
        let step = [&graph.next[..], &[graph.running.clone(), graph.alive.clone()]].concat();
        Self {
            terminal_jumps: jumps(std::slice::from_ref(&graph.terminal), &leaves),
            step_jumps: jumps(&step, &leaves),
            steers_chances: (spec.sources.iter().zip(&graph.law_arguments))
                .any(|(source, arguments)| source.is_discrete() && arguments.iter().any(|x| x.depends_on(&leaves))),
            steered,
        }
    }
}

/// Whether `roots` may jump as `leaves` move. An `if` whose branches are seen to meet at its threshold does not.
fn jumps(roots: &[Expr], leaves: &[Expr]) -> bool {
    let moving = dependents(roots, leaves);
    let is_step = |node: &Expr| {
        moving.contains(node)
            && (node.op().is_condition()
                || matches!(node.op(), Op::Unary(Unary::Floor | Unary::Ceil) | Op::Binary(Binary::Mod)))
    };
    roots.iter().any(is_step)
        || topological(roots).iter().any(|node| match (node.op(), node.operands()) {
            (Op::Select, [condition, then, otherwise]) if is_step(condition) => !meet(condition, then, otherwise),
            (op, operands) => !op.is_condition() && operands.iter().any(is_step),
        })
}

fn meet(condition: &Expr, then: &Expr, otherwise: &Expr) -> bool {
    let (Op::Binary(Binary::Less | Binary::LessEqual), [a, b]) = (condition.op(), condition.operands()) else {
        return false;
    };
    let (side, threshold) = if a.as_scalar().is_some() { (b, a) } else { (a, b) };
    let [then, otherwise] = [then, otherwise].map(|branch| super::at(branch, side, threshold));
    then == otherwise || then.as_scalar().is_some_and(|value| Some(value) == otherwise.as_scalar())
}

/// Whether a payoff may be infinite, or have an infinite slope, at the edge of what is admissible.
pub(super) fn has_singularities(graph: &Graph) -> bool {
    let roots = [&graph.next[..], &[graph.running.clone(), graph.terminal.clone()]].concat();
    let controlled = graph.states.iter().zip(graph.structure().exogenous).filter(|(_, exogenous)| !exogenous);
    let leaves: Vec<Expr> = controlled.map(|(state, _)| state).chain(&graph.controls).cloned().collect();
    let moving = dependents(&roots, &leaves);
    moving.iter().any(|node| match (node.op(), node.operands()) {
        (Op::Unary(Unary::Log | Unary::Sqrt), _) => true,
        (Op::Binary(Binary::Div), [_, divisor]) => moving.contains(divisor),
        (Op::Binary(Binary::Pow), [_, exponent]) => exponent.as_scalar().is_none_or(|exponent| exponent < 1.0),
        _ => false,
    })
}

/// The few `candidates` that the worth of `state` most plainly depends on: all if they are few, or else those that
/// share a term of the payoff with it or with the controls that move it.
pub(crate) fn partners(graph: &Graph, state: usize, candidates: &[usize]) -> Vec<usize> {
    if candidates.len() <= MOST_PARTNERS {
        return candidates.to_vec();
    }
    let own = graph.next[state].variables();
    let terms = [&graph.running, &graph.terminal].into_iter().flat_map(weighted_terms);
    let met: HashSet<Expr> =
        terms.filter(|(term, _)| term.depends_on(&own)).flat_map(|(term, _)| term.variables()).collect();
    let partners: Vec<usize> = candidates.iter().copied().filter(|&other| met.contains(&graph.states[other])).collect();
    if partners.len() <= MOST_PARTNERS { partners } else { Vec::new() }
}
