//! The scalar parts of a payoff: the places where several states meet.

use std::collections::{HashMap, HashSet};

use retrograde_expr::{Binary, Expr, Op, Shape, topological};

use crate::Model;
use crate::graph::dependents;

/// A payoff with more parts than this says little by them, so the rest are left out.
const MOST_PARTS: usize = 6;

pub(super) struct Parts {
    /// The parts and the lone states through which the payoffs see the state. They are functions of these alone.
    pub outer: Vec<Expr>,
    /// The first few of those, and of the parts inside them.
    pub all: Vec<Expr>,
    /// Each part that is a best or a worst, as the greatest of a field, with that field.
    pub contests: Vec<(Expr, Vec<Expr>)>,
}

impl Parts {
    pub fn new(roots: &[Expr], states: &[Expr]) -> Self {
        let cores = cores(roots, states);
        let mut outer = Vec::new();
        let (mut pending, mut seen): (Vec<_>, _) = (roots.iter().rev().collect(), HashSet::new());
        while let Some(node) = pending.pop() {
            match cores.get(node) {
                Some(core) if is_feature(core) => outer.extend(seen.insert(core).then(|| core.clone())),
                Some(core) if seen.insert(core) => pending.extend(core.operands().iter().rev()),
                None if seen.insert(node) => pending.extend(node.operands().iter().rev()),
                _ => {}
            }
        }
        // Among many lone states none stands out.
        let is_few = outer.len() <= MOST_PARTS;
        let mut all: Vec<_> = outer.iter().filter(|part| is_few || part.name().is_none()).cloned().collect();
        let mut next = 0;
        while next < all.len().min(MOST_PARTS) {
            for core in terms(&all[next], &cores).iter().filter_map(|term| cores.get(term)) {
                if core.name().is_none() && is_feature(core) && !all.contains(core) {
                    all.push(core.clone());
                }
            }
            next += 1;
        }
        all.truncate(MOST_PARTS);
        let contest = |part: &Expr| match part.op() {
            Op::Binary(Binary::Max) => Some((part.clone(), terms(part, &cores))),
            Op::Binary(Binary::Min) => Some((-part, terms(part, &cores).iter().map(|term| -term).collect())),
            _ => None,
        };
        Self { outer, contests: all.iter().filter_map(contest).collect(), all }
    }
}

/// For each node that depends on `states` and time alone, the smallest subexpression that it is a function of.
fn cores(roots: &[Expr], states: &[Expr]) -> HashMap<Expr, Expr> {
    let mut cores: HashMap<_, _> = states.iter().map(|state| (state.clone(), state.clone())).collect();
    let nodes = topological(roots);
    let is_foreign = |node: &&Expr| node.name().is_some() && !cores.contains_key(node) && **node != Model::step();
    let foreign = dependents(roots, &nodes.iter().filter(is_foreign).cloned().collect::<Vec<_>>());
    for node in nodes.iter().filter(|node| !foreign.contains(node)) {
        let mut below = node.operands().iter().filter_map(|operand| cores.get(operand));
        if let Some(first) = below.next() {
            let core = if below.all(|other| other == first) { first } else { node };
            cores.insert(node.clone(), core.clone());
        }
    }
    cores
}

/// A condition or a table takes few values or many at once, so its operands are better features than it is.
fn is_feature(core: &Expr) -> bool {
    core.shape() == Shape::Scalar && !core.op().is_condition() && !matches!(core.op(), Op::Select | Op::Locate)
}

/// The operands of a whole chain of one operation, such as a sum, that depend on the state.
fn terms(part: &Expr, cores: &HashMap<Expr, Expr>) -> Vec<Expr> {
    let family = |node: &Expr| match node.op() {
        Op::Binary(Binary::Add | Binary::Sub) => Some(Binary::Add),
        Op::Binary(Binary::Mul | Binary::Div) => Some(Binary::Mul),
        Op::Binary(extreme @ (Binary::Min | Binary::Max)) => Some(*extreme),
        _ => None,
    };
    let (mut pending, mut seen, mut terms): (Vec<_>, _, _) =
        (part.operands().iter().rev().collect(), HashSet::new(), vec![]);
    while let Some(node) = pending.pop() {
        match cores.get(node) {
            Some(_) if !seen.insert(node) => {}
            Some(core) if core == node && family(node).is_some() && family(node) == family(part) => {
                pending.extend(node.operands().iter().rev());
            }
            Some(_) => terms.push(node.clone()),
            None => {}
        }
    }
    terms
}
