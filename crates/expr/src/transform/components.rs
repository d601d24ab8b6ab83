//! Splitting vectors and matrices into scalar expressions.

use std::collections::HashMap;

use super::traverse::post_order;
use crate::reference::{Value, table_position};
use crate::{Expr, Op, Shape};

impl Expr {
    /// The entries as scalar expressions, row-major, each depending only on the scalars that it uses.
    ///
    /// The only other shapes left in them are the tables of [`Op::Index`] and [`Op::Locate`]: constants, variables
    /// (so an entry of the variable `v` is `v[k]`), or scalars put together by [`Expr::from_components`].
    pub fn components(&self) -> Vec<Expr> {
        components(std::slice::from_ref(self))
    }
}

/// The [components](Expr::components) of all `roots` end to end, with shared work done once.
pub fn components(roots: &[Expr]) -> Vec<Expr> {
    let mut splitter = Splitter::default();
    for node in post_order(roots, |_| false) {
        // Leaves are split on demand, as a table may be large and never needed entry by entry.
        if !node.operands().is_empty() {
            let entries = splitter.split(node);
            splitter.entries.insert(node, entries);
        }
    }
    roots.iter().flat_map(|root| splitter.all(root)).collect()
}

#[derive(Default)]
struct Splitter<'a> {
    entries: HashMap<&'a Expr, Vec<Expr>>,
    tables: HashMap<&'a Expr, Expr>,
}

impl<'a> Splitter<'a> {
    /// An entry of a node already visited, a scalar standing for all.
    fn get(&self, node: &Expr, k: usize) -> Expr {
        let k = if node.shape() == Shape::Scalar { 0 } else { k };
        self.entries.get(node).map_or_else(|| node.entry(k), |entries| entries[k].clone())
    }

    fn all(&self, node: &Expr) -> Vec<Expr> {
        (0..node.shape().len()).map(|k| self.get(node, k)).collect()
    }

    fn table(&mut self, node: &'a Expr) -> Expr {
        let Some(entries) = self.entries.get(node) else { return node.clone() };
        self.tables.entry(node).or_insert_with(|| Expr::from_components(node.shape(), entries)).clone()
    }

    fn split(&mut self, node: &'a Expr) -> Vec<Expr> {
        let each = 0..node.shape().len();
        match (node.op(), node.operands()) {
            (Op::Unary(_) | Op::Binary(_) | Op::Select, operands) => {
                each.map(|k| node.with_operands(operands.iter().map(|x| self.get(x, k)).collect())).collect()
            }
            (Op::Reduce(reduction), [x]) => {
                let (step, identity) = reduction.step_and_identity();
                vec![self.all(x).iter().fold(Expr::scalar(identity), |total, entry| total.binary(step, entry))]
            }
            (Op::Cumsum, [x]) => {
                let mut totals = self.all(x);
                (1..totals.len()).for_each(|k| totals[k] = &totals[k - 1] + &totals[k]);
                totals
            }
            (Op::Concat | Op::Rows, parts) => parts.iter().flat_map(|part| self.all(part)).collect(),
            (Op::Broadcast(_), [x]) => vec![self.get(x, 0); each.len()],
            (Op::Index, [table, indices @ ..]) => each.map(|k| self.index(table, indices, k)).collect(),
            (Op::Scatter(shape), [values, indices @ ..]) => self.scatter(*shape, values, indices),
            (Op::Locate, [x, knots]) => each.map(|k| self.get(x, k).locate(self.table(knots))).collect(),
            (Op::MatVec, [m, v]) => {
                let v = self.all(v);
                each.map(|i| (0..v.len()).map(|j| self.get(m, i * v.len() + j).strong_mul(&v[j])).sum()).collect()
            }
            (Op::VecMat, [v, m]) => {
                let (v, width) = (self.all(v), each.len());
                each.map(|j| (0..v.len()).map(|i| v[i].strong_mul(self.get(m, i * width + j))).sum()).collect()
            }
            (Op::Outer, [u, v]) => {
                let (u, v) = (self.all(u), self.all(v));
                each.map(|k| u[k / v.len()].strong_mul(&v[k % v.len()])).collect()
            }
            (op, _) => unreachable!("{op:?} passed the shape check"),
        }
    }

    /// The scalar indices, one for each axis of `table`, of entry `k` of `table[indices]`.
    fn coordinates(&self, table: Shape, indices: &[Expr], k: usize) -> Vec<Expr> {
        let mut coordinates: Vec<Expr> = indices.iter().map(|index| self.get(index, k)).collect();
        if matches!((table, indices), (Shape::Matrix(..), [_])) {
            coordinates.push(Expr::scalar(k as f64));
        }
        coordinates
    }

    fn index(&mut self, table: &'a Expr, indices: &[Expr], k: usize) -> Expr {
        let coordinates = self.coordinates(table.shape(), indices, k);
        if let Some(position) = fixed_position(table.shape(), &coordinates) {
            return self.get(table, position);
        }
        // With one coordinate fixed, the rest of a matrix of expressions is not used.
        if let (Shape::Matrix(rows, width), true) = (table.shape(), self.entries.contains_key(table)) {
            let line =
                |positions: Vec<usize>| Expr::concat(&Vec::from_iter(positions.iter().map(|&p| self.get(table, p))));
            if let Some(row) = fixed_position(Shape::Vector(rows), &coordinates[..1]) {
                return line((0..width).map(|column| row * width + column).collect()).at(&coordinates[1]);
            }
            if let Some(column) = fixed_position(Shape::Vector(width), &coordinates[1..]) {
                return line((0..rows).map(|row| row * width + column).collect()).at(&coordinates[0]);
            }
        }
        Expr::apply(Op::Index, [vec![self.table(table)], coordinates].concat())
    }

    fn scatter(&self, shape: Shape, values: &Expr, indices: &[Expr]) -> Vec<Expr> {
        let mut totals = vec![Expr::scalar(0.0); shape.len()];
        let positions = Expr::constant(shape, (0..shape.len()).map(|position| position as f64).collect());
        for (k, value) in self.all(values).into_iter().enumerate() {
            let coordinates = self.coordinates(shape, indices, k);
            if let Some(position) = fixed_position(shape, &coordinates) {
                totals[position] = &totals[position] + value;
                continue;
            }
            let chosen = Expr::apply(Op::Index, [vec![positions.clone()], coordinates].concat());
            for (position, total) in totals.iter_mut().enumerate() {
                *total = &*total + value.strong_mul(chosen.equal(position as f64));
            }
        }
        totals
    }
}

/// The row-major position that scalar `coordinates` name in `table`, if they are constant and valid.
pub(crate) fn fixed_position(table: Shape, coordinates: &[Expr]) -> Option<usize> {
    let known: Option<Vec<Value>> =
        coordinates.iter().map(|index| Some(Value { shape: Shape::Scalar, entries: index.as_constant()? })).collect();
    table_position(table, &known?, 0)
}
