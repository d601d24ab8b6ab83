//! Scalar expressions that are alike, gathered back into vector operations and matrix products.
//!
//! A problem's graph has a scalar for each component. Regrouped, its size no longer grows with the dimension.

use std::collections::HashMap;

use retrograde_expr::{Binary, Expr, Op, Shape, Unary};

/// Fewer scalars than this are left as they are.
const LEAST: usize = 4;

/// Remembers what it has regrouped, so that what was shared stays shared.
#[derive(Default)]
pub(crate) struct Regrouper {
    scalars: HashMap<Expr, Expr>,
    vectors: HashMap<Vec<Expr>, Expr>,
}

impl Regrouper {
    /// The same value, with long sums, products and extremes as reductions of vectors.
    pub fn scalar(&mut self, node: &Expr) -> Expr {
        if let Some(known) = self.scalars.get(node) {
            return known.clone();
        }
        let reduce = match node.op() {
            _ if node.shape() != Shape::Scalar => None,
            Op::Binary(Binary::Add) => Some(Expr::sum as fn(&Expr) -> Expr),
            Op::Binary(Binary::Mul) => Some(Expr::prod as _),
            Op::Binary(Binary::Min) => Some(Expr::min_entry as _),
            Op::Binary(Binary::Max) => Some(Expr::max_entry as _),
            _ => None,
        };
        let regrouped = match reduce.map(|reduce| (reduce, chain(node))) {
            Some((reduce, links)) if links.len() >= 2 * LEAST => reduce(&self.vector(&links)),
            _ => node.with_operands(node.operands().iter().map(|operand| self.scalar(operand)).collect()),
        };
        self.scalars.insert(node.clone(), regrouped.clone());
        regrouped
    }

    /// The vector of `entries`.
    pub fn vector(&mut self, entries: &[Expr]) -> Expr {
        if let Some(known) = self.vectors.get(entries) {
            return known.clone();
        }
        let runs: Vec<&[Expr]> = entries.chunk_by(are_alike).collect();
        let regrouped = self.matrix_product(entries).unwrap_or_else(|| {
            let parts: Vec<Expr> = runs.into_iter().flat_map(|run| self.run(run)).collect();
            Expr::concat(&parts)
        });
        self.vectors.insert(entries.to_vec(), regrouped.clone());
        regrouped
    }

    /// Entries that are alike, as one vector or as scalars.
    fn run(&mut self, entries: &[Expr]) -> Vec<Expr> {
        let (first, shape) = (&entries[0], Shape::Vector(entries.len()));
        let column = |slot: usize| entries.iter().map(|entry| entry.operands()[slot].clone()).collect::<Vec<_>>();
        match first.op() {
            Op::Index if first.operands().len() == 2 && first.operands()[1].as_scalar().is_some() => {
                vec![self.scalar(&first.operands()[0]).at(Expr::concat(&column(1)))]
            }
            op if op.is_elementwise() && entries.len() >= LEAST && entries.iter().any(|entry| entry != first) => {
                let operand = |slot: usize| match column(slot) {
                    same if same.iter().all(|entry| entry == &same[0]) => self.scalar(&same[0]),
                    different => self.vector(&different),
                };
                vec![first.with_operands((0..first.operands().len()).map(operand).collect()).broadcast(shape)]
            }
            _ => entries.iter().map(|entry| self.scalar(entry)).collect(),
        }
    }

    /// A constant matrix times a vector, if the entries are dense combinations of the same few things.
    fn matrix_product(&mut self, entries: &[Expr]) -> Option<Expr> {
        let rows: Vec<_> = entries.iter().map(weighted_terms).collect();
        let mut columns: HashMap<&Expr, usize> = HashMap::new();
        let mut things = Vec::new();
        for (thing, _) in rows.iter().flatten() {
            columns.entry(thing).or_insert_with(|| {
                things.push(thing.clone());
                things.len() - 1
            });
        }
        let terms: usize = rows.iter().map(Vec::len).sum();
        if entries.len() < LEAST || terms < 3 * things.len() || 8 * terms < entries.len() * things.len() {
            return None;
        }
        let mut matrix = vec![0.0; entries.len() * things.len()];
        for (row, terms) in rows.iter().enumerate() {
            terms.iter().for_each(|(thing, weight)| matrix[row * things.len() + columns[thing]] += weight);
        }
        // A product spreads a NaN or an infinity to every row, so only entries of variables may go in.
        let is_plain = |thing: &Expr| thing.as_scalar().is_some_and(f64::is_finite) || thing.op() == &Op::Index;
        (things.len() >= LEAST && things.iter().all(is_plain))
            .then(|| Expr::matrix(entries.len(), things.len(), matrix).matvec(self.vector(&things)))
    }
}

/// Whether two scalars can be entries of one vector operation.
fn are_alike(a: &Expr, b: &Expr) -> bool {
    match (a.op(), a.operands(), b.operands()) {
        (Op::Index, [table, i], [other, j]) if b.op() == &Op::Index => {
            table == other && i.as_scalar().zip(j.as_scalar()).is_some_and(|(i, j)| j == i + 1.0)
        }
        (op, ..) => op.is_elementwise() && op == b.op(),
    }
}

/// The operands of a fold by the operation of `node`, in order.
fn chain(node: &Expr) -> Vec<Expr> {
    let (mut links, mut rest) = (Vec::new(), node);
    while rest.op() == node.op() {
        links.push(rest.operands()[1].clone());
        rest = &rest.operands()[0];
    }
    links.push(rest.clone());
    links.reverse();
    links
}

/// `node` as a sum of things times constants.
pub(crate) fn weighted_terms(node: &Expr) -> Vec<(Expr, f64)> {
    // Shared subexpressions are written out, so this bounds the work on a graph that doubles at each level.
    const MOST_TERMS: usize = 4096;
    let (mut terms, mut pending) = (Vec::new(), vec![(node, 1.0)]);
    while let Some((node, weight)) = pending.pop() {
        let constant = |slot: usize| node.operands()[slot].as_scalar().filter(|constant| constant.is_normal());
        match (node.op(), node.operands()) {
            _ if terms.len() + pending.len() > MOST_TERMS => terms.push((node.clone(), weight)),
            (Op::Binary(Binary::Add), [a, b]) => pending.extend([(b, weight), (a, weight)]),
            (Op::Binary(Binary::Sub), [a, b]) => pending.extend([(b, -weight), (a, weight)]),
            (Op::Unary(Unary::Neg), [a]) => pending.push((a, -weight)),
            (Op::Binary(Binary::Mul), [_, b]) if let Some(factor) = constant(0) => pending.push((b, weight * factor)),
            (Op::Binary(Binary::Mul), [a, _]) if let Some(factor) = constant(1) => pending.push((a, weight * factor)),
            (Op::Binary(Binary::Div), [a, _]) if let Some(divisor) = constant(1) => pending.push((a, weight / divisor)),
            _ => terms.push((node.clone(), weight)),
        }
    }
    terms
}

#[cfg(test)]
mod tests {
    use retrograde_expr::{evaluate, topological};

    use super::*;

    #[test]
    fn keeps_values_and_shrinks_graphs() {
        let [x, a] = ["x", "a"].map(|name| Expr::variable(name, Shape::Vector(12)));
        let numbers = |len: usize, phase: f64| (0..len).map(|k| (k as f64 + phase).sin()).collect::<Vec<_>>();
        let mixed = Expr::matrix(12, 12, numbers(144, 0.5)).matvec(&x);
        let bindings = [(x.clone(), numbers(12, 1.0)), (a.clone(), numbers(12, 2.5))];
        let originals = [
            &x + 0.1 * (&mixed - &a) + 1.0,
            (&x * (&a * a.sum()).exp()).max(x.min_entry()),
            Expr::concat(&[x.dot(&mixed), (&a + 2.0).prod(), x.slice(2, 9).cos(), x.entry(0)]),
        ];
        for original in originals {
            let regrouped = Regrouper::default().vector(&original.components());
            assert!(topological(std::slice::from_ref(&regrouped)).len() < 30, "{regrouped}");
            let [found, expected] = [&regrouped, &original].map(|expr| evaluate(expr, &bindings).unwrap());
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-11 * (1.0 + b.abs())), "{original}");
        }
    }
}
