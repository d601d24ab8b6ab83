//! Ordering and substitution. Nothing here recurses, as graphs can be deep.

use std::collections::{HashMap, HashSet};

use crate::{Expr, Shape};

/// Every node under `roots` once, operands first. The order depends only on the structure.
pub fn topological(roots: &[Expr]) -> Vec<Expr> {
    post_order(roots, |_| false).into_iter().cloned().collect()
}

/// As [`topological`], without looking under the nodes where `is_leaf` holds.
pub(crate) fn post_order(roots: &[Expr], is_leaf: impl Fn(&Expr) -> bool) -> Vec<&Expr> {
    let mut order = Vec::new();
    let mut seen = HashSet::new();
    let mut pending: Vec<(&Expr, bool)> = roots.iter().rev().map(|root| (root, false)).collect();
    while let Some((node, operands_are_done)) = pending.pop() {
        if operands_are_done {
            order.push(node);
        } else if seen.insert(node) {
            pending.push((node, true));
            if !is_leaf(node) {
                pending.extend(node.operands().iter().rev().map(|operand| (operand, false)));
            }
        }
    }
    order
}

/// Replaces subexpressions, all at once, and folds the constants that this makes.
///
/// The outermost match wins, and replacements are not searched again.
/// A scalar that replaces a vector or a matrix fills it.
pub fn substitute(roots: &[Expr], replacements: &[(Expr, Expr)]) -> Vec<Expr> {
    let replacements: HashMap<&Expr, &Expr> = replacements.iter().map(|(old, new)| (old, new)).collect();
    let mut rebuilt: HashMap<&Expr, Expr> = HashMap::new();
    for node in post_order(roots, |node| replacements.contains_key(node)) {
        let new = match replacements.get(node) {
            Some(new) if new.shape() == Shape::Scalar => new.broadcast(node.shape()),
            Some(&new) => new.clone(),
            None => node.with_operands(node.operands().iter().map(|operand| rebuilt[operand].clone()).collect()),
        };
        rebuilt.insert(node, new);
    }
    roots.iter().map(|root| rebuilt[root].clone()).collect()
}

/// Rebuilds from the leaves up, replacing each node for which `rule` has something.
pub(crate) fn rewrite(roots: &[Expr], rule: impl Fn(&Expr) -> Option<Expr>) -> Vec<Expr> {
    let mut rebuilt: HashMap<&Expr, Expr> = HashMap::new();
    for node in post_order(roots, |_| false) {
        let new = node.with_operands(node.operands().iter().map(|operand| rebuilt[operand].clone()).collect());
        rebuilt.insert(node, rule(&new).unwrap_or(new));
    }
    roots.iter().map(|root| rebuilt[root].clone()).collect()
}

impl Expr {
    /// The variables, in order of first appearance.
    pub fn variables(&self) -> Vec<Expr> {
        let nodes = post_order(std::slice::from_ref(self), |_| false);
        nodes.into_iter().filter(|node| node.name().is_some()).cloned().collect()
    }

    /// Whether any of `parts`, which need not be variables, occurs in this expression.
    pub fn depends_on(&self, parts: &[Expr]) -> bool {
        let parts: HashSet<&Expr> = parts.iter().collect();
        let is_part = |node: &Expr| parts.contains(node);
        post_order(std::slice::from_ref(self), is_part).into_iter().any(is_part)
    }
}
