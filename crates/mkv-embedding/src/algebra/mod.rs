//! Polynomials in what is a particle's own, with coefficients that the crowd shares, and their expectations.
//!
//! Every own symbol is centred: the deviation of a state from its mean, a source less its mean, or a function of
//! sources less its mean. So central moments come out directly, not as differences of large raw ones.

mod atoms;
mod expand;
mod polynomial;
mod quadrature;
mod sources;

use std::collections::HashMap;

use retrograde_core_types::{Draws, Fault};
use retrograde_expr::Expr;

use crate::MOST_MOMENTS;
use crate::moments::Names;
use atoms::Atoms;
use expand::Expansion;
pub(crate) use expand::affine;
pub(crate) use polynomial::{Coefficient, Monomial, Polynomial, Sum};
use sources::OwnSource;

/// The most products of two terms in one multiplication, and in all.
const MOST_PRODUCTS: [usize; 2] = [1_000_000, 10_000_000];

/// The most terms of a polynomial.
const MOST_TERMS: usize = 20 * MOST_MOMENTS;

/// A centred function of the particle's own sources.
struct Shock {
    expr: Expr,
    sources: Vec<usize>,
}

/// The own symbols are numbered: first the deviations, then a shock for each source, then the other shocks.
#[derive(Default)]
pub(crate) struct Algebra {
    pub atoms: Atoms,
    pub names: Names,
    deviations: usize,
    sources: Vec<OwnSource>,
    shocks: Vec<Shock>,
    expansions: HashMap<Expr, Expansion>,
    functions: HashMap<Expr, Polynomial>,
    /// The expectation of each product of shocks met so far.
    integrals: HashMap<Monomial, Sum>,
    products: usize,
}

pub(crate) fn too_many_moments() -> Fault {
    Fault::new(format!("this needs more than {MOST_MOMENTS} moments, which is the limit"))
        .help("lower the degree, or couple fewer components of the state")
}

impl Algebra {
    /// For a particle with these scalar `states`, and its own noise in `draws`.
    pub fn new(states: &[Expr], draws: &Draws) -> Result<Self, Fault> {
        let mut algebra = Self { names: Names::new(states), ..Self::default() };
        let means: Vec<_> = (0..states.len()).map(|state| algebra.names.variable(&Monomial::of(state))).collect();
        algebra.add_states(states, &means);
        for (index, (variable, law)) in draws.variables.iter().zip(&draws.sources).enumerate() {
            let arguments = draws.arguments[index].iter().map(|argument| algebra.expected(argument));
            let source = OwnSource::new(variable, law, arguments.collect::<Result<_, _>>()?);
            algebra.add_source(source);
        }
        Ok(algebra)
    }

    /// `E(expr)` in terms of moments and other common quantities. It has the shape of `expr`.
    pub fn expected(&mut self, expr: &Expr) -> Result<Expr, Fault> {
        if expr.as_constant().is_some() {
            return Ok(expr.clone());
        }
        let mut entries = Vec::new();
        for component in expr.components() {
            let polynomial = self.expand(&component)?;
            let mean = self.mean(&polynomial)?;
            entries.push(self.atoms.expr(&mean));
        }
        Ok(Expr::from_components(expr.shape(), &entries))
    }

    /// The expectation of `polynomial`.
    pub fn mean(&mut self, polynomial: &Polynomial) -> Result<Sum, Fault> {
        let mut mean = Sum::default();
        for (moment, factor) in self.mean_of_product(polynomial, &Polynomial::constant(Sum::constant(1.0)))? {
            let moment = self.atoms.sum(&moment);
            mean.add(self.atoms.product(&factor, &moment));
        }
        Ok(mean)
    }

    /// The expectation of `left` times `right`, as the central moments that it uses (or 1), each with its factor.
    pub fn mean_of_product(&mut self, left: &Polynomial, right: &Polynomial) -> Result<Vec<(Expr, Sum)>, Fault> {
        self.spend(left, right)?;
        let mut total = Polynomial::default();
        for (a, x) in &left.0 {
            for (b, y) in &right.0 {
                let [deviations, shocks] = a.times(b).split_below(self.deviations);
                if deviations.degree() == 1 {
                    continue;
                }
                let integral = self.integral(shocks)?;
                if !integral.is_zero() {
                    let product = self.atoms.product(x, y);
                    total.add_term(deviations, self.atoms.product(&product, &integral));
                }
            }
        }
        if total.len() > MOST_MOMENTS {
            return Err(too_many_moments());
        }
        let mut moment =
            |powers: Monomial| if powers.degree() == 0 { 1.0.into() } else { self.names.variable(&powers) };
        Ok(total.0.into_iter().map(|(powers, factor)| (moment(powers), factor)).collect())
    }

    pub fn product(&mut self, left: &Polynomial, right: &Polynomial) -> Result<Polynomial, Fault> {
        self.spend(left, right)?;
        let mut total = Polynomial::default();
        for (a, x) in &left.0 {
            for (b, y) in &right.0 {
                total.add_term(a.times(b), self.atoms.product(x, y));
            }
            if total.len() > MOST_TERMS {
                return Err(self.too_large(&total));
            }
        }
        Ok(total)
    }

    /// `polynomial` with each coefficient as one term, so that products of it stay short.
    pub fn sealed(&mut self, polynomial: &Polynomial) -> Polynomial {
        polynomial.0.iter().map(|(monomial, sum)| (monomial.clone(), self.atoms.sealed(sum))).collect()
    }

    /// Refuses, by counting and before any work, a power that would have too many moments of its top degree.
    pub fn check_power(&self, base: &Polynomial, power: u32) -> Result<(), Fault> {
        let is_deviation = |monomial: &&Monomial| matches!(monomial.0[..], [(symbol, _)] if symbol < self.deviations);
        let mut states: Vec<_> = base.0.keys().filter(is_deviation).map(|monomial| monomial.0[0].0).collect();
        states.dedup();
        let count: f64 = (0..power).map(|k| (states.len() as f64 + f64::from(k)) / f64::from(k + 1)).product();
        if count > MOST_MOMENTS as f64 + 0.5 { Err(too_many_moments()) } else { Ok(()) }
    }

    fn spend(&mut self, left: &Polynomial, right: &Polynomial) -> Result<(), Fault> {
        let products = left.len() * right.len();
        self.products += products;
        if products > MOST_PRODUCTS[0] || self.products > MOST_PRODUCTS[1] { Err(self.too_large(left)) } else { Ok(()) }
    }

    fn too_large(&self, polynomial: &Polynomial) -> Fault {
        let is_moment = |monomial: &&Monomial| monomial.0.iter().all(|factor| factor.0 < self.deviations);
        if polynomial.0.keys().filter(is_moment).count() > MOST_MOMENTS {
            return too_many_moments();
        }
        Fault::new("the equations of the moments have too many terms to write out")
            .help("lower the degree, or use fewer states and noises in one term")
    }

    /// The expectation of a product of shocks: the product over groups that share no source.
    fn integral(&mut self, shocks: Monomial) -> Result<Sum, Fault> {
        if let Some(known) = self.integrals.get(&shocks) {
            return Ok(known.clone());
        }
        let integral = match &self.independent_groups(&shocks)[..] {
            [(_, sources)] => {
                let integral = self.integral_of_group(&shocks, sources)?;
                self.atoms.sum(&integral)
            }
            groups => groups.iter().try_fold(Sum::constant(1.0), |product, (group, _)| {
                self.integral(group.clone()).map(|factor| self.atoms.product(&product, &factor))
            })?,
        };
        self.integrals.insert(shocks, integral.clone());
        Ok(integral)
    }

    fn integral_of_group(&self, shocks: &Monomial, sources: &[usize]) -> Result<Expr, Fault> {
        if let [(symbol, power)] = shocks.0[..]
            && let Some(moment) = self.sources.get(symbol - self.deviations).and_then(|law| law.central_moment(power))
        {
            return Ok(moment);
        }
        self.integrate(&shocks.expr(1.0.into(), |symbol| self.shock(symbol).expr.clone()), sources)
    }

    fn integrate(&self, integrand: &Expr, sources: &[usize]) -> Result<Expr, Fault> {
        quadrature::integrate(integrand, &sources.iter().map(|&source| &self.sources[source]).collect::<Vec<_>>())
    }

    fn shock(&self, symbol: usize) -> &Shock {
        &self.shocks[symbol - self.deviations]
    }

    fn independent_groups(&self, shocks: &Monomial) -> Vec<(Monomial, Vec<usize>)> {
        let mut groups: Vec<(Monomial, Vec<usize>)> = Vec::new();
        for &factor in &shocks.0 {
            let own = &self.shock(factor.0).sources;
            let (mut group, mut sources) = (Monomial(vec![factor]), own.clone());
            for (other, theirs) in groups.extract_if(.., |(_, theirs)| theirs.iter().any(|each| own.contains(each))) {
                group = group.times(&other);
                sources.extend(theirs);
            }
            sources.sort_unstable();
            sources.dedup();
            groups.push((group, sources));
        }
        groups
    }
}
