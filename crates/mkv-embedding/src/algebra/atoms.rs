//! Coefficients: sums of products of common expressions that are not looked into.
//!
//! Like terms cancel, so `E(x^2) - E(x)^2` is the variance and loses no digits to the mean. A product of two sums is
//! not multiplied out, which keeps formulas short and squares non-negative.

use std::collections::HashMap;

use retrograde_expr::Expr;

use super::polynomial::{Monomial, Sum};

/// Numbers the expressions that are the symbols of a [`Sum`].
#[derive(Default)]
pub(crate) struct Atoms {
    exprs: Vec<Expr>,
    numbers: HashMap<Expr, usize>,
}

impl Atoms {
    pub fn sum(&mut self, expr: &Expr) -> Sum {
        if let Some(number) = expr.as_scalar().filter(|number| number.is_finite()) {
            return Sum::constant(number);
        }
        let number = *self.numbers.entry(expr.clone()).or_insert_with(|| {
            self.exprs.push(expr.clone());
            self.exprs.len() - 1
        });
        Sum::term(Monomial::of(number), 1.0)
    }

    pub fn expr(&self, sum: &Sum) -> Expr {
        let term = |monomial: &Monomial, weight: f64| monomial.expr(weight.into(), |atom| self.exprs[atom].clone());
        let mut terms = sum.0.iter();
        let first = terms.next().map_or(0.0.into(), |(monomial, &weight)| term(monomial, weight));
        terms.fold(first, |total, (monomial, &weight)| match term(monomial, weight.abs()) {
            term if weight < 0.0 => total - term,
            term => total + term,
        })
    }

    /// `sum` as at most one term.
    pub fn sealed(&mut self, sum: &Sum) -> Sum {
        if sum.len() > 1 { self.sum(&self.expr(sum)) } else { sum.clone() }
    }

    pub fn product(&mut self, left: &Sum, right: &Sum) -> Sum {
        if left.len() > 1 && right.len() > 1 {
            let (left, right) = (self.sealed(left), self.sealed(right));
            return self.product(&left, &right);
        }
        left.0.iter().flat_map(|(a, x)| right.0.iter().map(move |(b, y)| (a.times(b), x * y))).collect()
    }
}
