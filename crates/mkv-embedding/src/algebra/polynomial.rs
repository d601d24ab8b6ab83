//! Sparse polynomials in numbered symbols.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use retrograde_expr::Expr;

/// A product of symbols, as `(symbol, power)` in order of symbol.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Monomial(pub Vec<(usize, u32)>);

impl Monomial {
    pub fn of(symbol: usize) -> Self {
        Self(vec![(symbol, 1)])
    }

    pub fn degree(&self) -> u32 {
        self.0.iter().map(|(_, power)| power).sum()
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::collected([&self.0[..], &other.0].concat())
    }

    fn collected(mut factors: Vec<(usize, u32)>) -> Self {
        factors.sort_unstable();
        factors.dedup_by(|later, kept| {
            kept.1 += if later.0 == kept.0 { later.1 } else { 0 };
            later.0 == kept.0
        });
        Self(factors)
    }

    /// The factors whose symbols are below `symbol`, and the rest.
    pub fn split_below(&self, symbol: usize) -> [Self; 2] {
        let (low, high) = self.0.split_at(self.0.partition_point(|factor| factor.0 < symbol));
        [Self(low.to_vec()), Self(high.to_vec())]
    }

    /// Two monomials of nearly equal degree whose product is this one.
    pub fn halves(&self) -> [Self; 2] {
        let mut first: Vec<_> = self.0.iter().flat_map(|&(symbol, power)| vec![(symbol, 1); power as usize]).collect();
        let second = first.split_off(first.len() / 2);
        [first, second].map(Self::collected)
    }

    /// `scale` times the product, with `symbol` giving what each stands for.
    pub fn expr(&self, scale: Expr, symbol: impl Fn(usize) -> Expr) -> Expr {
        self.0.iter().fold(scale, |product, &(index, power)| product * symbol(index).pow(f64::from(power)))
    }
}

/// What multiplies a monomial.
pub(crate) trait Coefficient: Clone {
    fn is_zero(&self) -> bool;
    fn add(&mut self, other: Self);
}

impl Coefficient for f64 {
    fn is_zero(&self) -> bool {
        *self == 0.0
    }

    /// What is left of a cancellation is rounding, and would keep a moment that nothing needs.
    fn add(&mut self, other: f64) {
        *self = if (*self + other).abs() < 4.0 * f64::EPSILON * other.abs() { 0.0 } else { *self + other };
    }
}

/// Monomials with their coefficients, none of which is zero.
#[derive(Clone, Debug)]
pub(crate) struct Terms<C>(pub BTreeMap<Monomial, C>);

/// A polynomial in quantities that the whole crowd shares.
pub(crate) type Sum = Terms<f64>;

/// A polynomial in a particle's own quantities.
pub(crate) type Polynomial = Terms<Sum>;

impl<C: Coefficient> Terms<C> {
    pub fn term(monomial: Monomial, coefficient: C) -> Self {
        Self::from_iter([(monomial, coefficient)])
    }

    pub fn constant(coefficient: C) -> Self {
        Self::term(Monomial::default(), coefficient)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add_term(&mut self, monomial: Monomial, coefficient: C) {
        match self.0.entry(monomial) {
            Entry::Vacant(_) if coefficient.is_zero() => {}
            Entry::Vacant(entry) => drop(entry.insert(coefficient)),
            Entry::Occupied(mut entry) => {
                entry.get_mut().add(coefficient);
                if entry.get().is_zero() {
                    entry.remove();
                }
            }
        }
    }
}

impl<C> Default for Terms<C> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<C: Coefficient> Coefficient for Terms<C> {
    fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, other: Self) {
        other.0.into_iter().for_each(|(monomial, coefficient)| self.add_term(monomial, coefficient));
    }
}

impl<C: Coefficient> FromIterator<(Monomial, C)> for Terms<C> {
    fn from_iter<I: IntoIterator<Item = (Monomial, C)>>(terms: I) -> Self {
        let mut total = Self::default();
        terms.into_iter().for_each(|(monomial, coefficient)| total.add_term(monomial, coefficient));
        total
    }
}

impl Sum {
    pub fn scaled(&self, factor: f64) -> Self {
        self.0.iter().map(|(monomial, weight)| (monomial.clone(), factor * weight)).collect()
    }
}

impl Polynomial {
    pub fn scaled(&self, factor: f64) -> Self {
        self.0.iter().map(|(monomial, sum)| (monomial.clone(), sum.scaled(factor))).collect()
    }
}
