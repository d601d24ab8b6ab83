//! From an expression of the polynomial class to a polynomial.

use std::collections::{BTreeMap, HashMap, HashSet};

use retrograde_core_types::Fault;
use retrograde_expr::{Binary, Expr, Op, Shape, Unary, topological};

use super::{Algebra, Coefficient, Monomial, OwnSource, Polynomial, Shock, Sum};
use crate::class::{self, whole_power};
use crate::model::averaged;
use crate::parts::replaced;

/// A higher power of noise alone is integrated by quadrature.
const MOST_NOISE_POWER: u32 = 16;

/// How much of the particle's own a node uses outside `E(...)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Common,
    Noise,
    State,
}

/// What is known of a node that holds an own quantity or an average. Any other node is an atom, and keeps its form.
pub(super) struct Expansion {
    reach: Reach,
    /// Zero for a table, whose entries are nodes of their own. `None` once a longer sum has taken it over.
    polynomial: Option<Polynomial>,
}

/// The intercept and the slopes of the scalar `expr` in `variables`, if it is affine in them.
pub(crate) fn affine(expr: &Expr, variables: &[Expr]) -> Option<(Expr, Vec<Expr>)> {
    class::check(expr, variables, 1).ok()?;
    let mut algebra = Algebra::default();
    algebra.add_states(variables, &vec![0.0.into(); variables.len()]);
    let polynomial = algebra.expand(expr).ok()?;
    let factor = |monomial| polynomial.0.get(&monomial).map_or(0.0.into(), |sum| algebra.atoms.expr(sum));
    Some((factor(Monomial::default()), (0..variables.len()).map(|index| factor(Monomial::of(index))).collect()))
}

impl Algebra {
    pub(super) fn add_states(&mut self, states: &[Expr], means: &[Expr]) {
        self.deviations = states.len();
        for (symbol, (state, mean)) in states.iter().zip(means).enumerate() {
            let polynomial = Some(self.around(mean, symbol));
            self.expansions.insert(state.clone(), Expansion { reach: Reach::State, polynomial });
        }
    }

    pub(super) fn add_source(&mut self, source: OwnSource) {
        let polynomial = Some(self.add_shock(&source.variable, &source.mean(), vec![self.sources.len()]));
        self.expansions.insert(source.variable.clone(), Expansion { reach: Reach::Noise, polynomial });
        self.sources.push(source);
    }

    /// Gives `expr` as its mean plus a new symbol.
    fn add_shock(&mut self, expr: &Expr, mean: &Expr, sources: Vec<usize>) -> Polynomial {
        let symbol = self.deviations + self.shocks.len();
        self.shocks.push(Shock { expr: expr - mean, sources });
        self.integrals.insert(Monomial::of(symbol), Sum::default());
        self.around(mean, symbol)
    }

    fn around(&mut self, mean: &Expr, symbol: usize) -> Polynomial {
        [(Monomial::default(), self.atoms.sum(mean)), (Monomial::of(symbol), Sum::constant(1.0))].into_iter().collect()
    }

    /// The scalar `expr`, which has passed [`class::check`], as a polynomial.
    pub fn expand(&mut self, expr: &Expr) -> Result<Polynomial, Fault> {
        let (nodes, mut uses) = (topological(std::slice::from_ref(expr)), HashMap::<&Expr, usize>::new());
        nodes.iter().flat_map(Expr::operands).for_each(|operand| *uses.entry(operand).or_default() += 1);
        for node in &nodes {
            let known = node.operands().iter().filter_map(|operand| self.expansions.get(operand));
            let reach = averaged(node).map(|_| Reach::Common).or(known.map(|known| known.reach).max());
            let is_done = self.expansions.get(node).is_some_and(|known| known.polynomial.is_some());
            let Some(reach) = reach.filter(|_| !is_done) else { continue };
            let polynomial = match (node.op(), node.operands()) {
                _ if node.shape() != Shape::Scalar => Polynomial::default(),
                (Op::Binary(Binary::Add), [total, term]) => self.extended(total, uses[total] == 1, 1.0, term),
                (Op::Binary(Binary::Sub), [total, term]) => self.extended(total, uses[total] == 1, -1.0, term),
                _ => self.expand_node(node, reach)?,
            };
            self.expansions.insert(node.clone(), Expansion { reach, polynomial: Some(polynomial) });
        }
        Ok(self.polynomial(expr))
    }

    /// A partial sum that nothing else uses is taken over, as a copy of each would make a long sum quadratic.
    fn extended(&mut self, total: &Expr, is_last_use: bool, sign: f64, term: &Expr) -> Polynomial {
        let spare = self.expansions.get_mut(total).filter(|known| known.reach > Reach::Common);
        let taken = spare.filter(|_| is_last_use && total.name().is_none()).and_then(|known| known.polynomial.take());
        let mut total = taken.unwrap_or_else(|| self.operand(total));
        total.add(self.operand(term).scaled(sign));
        total
    }

    fn polynomial(&mut self, node: &Expr) -> Polynomial {
        let known = self.expansions.get(node).and_then(|known| known.polynomial.clone());
        known.unwrap_or_else(|| Polynomial::constant(self.atoms.sum(node)))
    }

    /// With the numbers that multiply an atom taken out of it, so that they merge with others.
    fn operand(&mut self, mut node: &Expr) -> Polynomial {
        let mut scale = 1.0;
        while let (Op::Binary(Binary::Mul), [a, b]) = (node.op(), node.operands())
            && node.shape() == Shape::Scalar
            && !self.expansions.contains_key(node)
            && let Some((factor, rest)) = a.as_scalar().zip(Some(b)).or(b.as_scalar().zip(Some(a)))
            && factor.is_finite()
        {
            (scale, node) = (scale * factor, rest);
        }
        let polynomial = self.polynomial(node);
        if scale == 1.0 { polynomial } else { polynomial.scaled(scale) }
    }

    fn reach(&self, node: &Expr) -> Reach {
        self.expansions.get(node).map_or(Reach::Common, |known| known.reach)
    }

    fn expand_node(&mut self, node: &Expr, reach: Reach) -> Result<Polynomial, Fault> {
        let of: Vec<_> = node.operands().iter().map(|operand| self.operand(operand)).collect();
        let power = node.operands().last().and_then(whole_power);
        let power = power.filter(|&power| power <= MOST_NOISE_POWER || reach == Reach::State);
        match (node.op(), node.operands(), power) {
            _ if averaged(node).is_some() => Ok(Polynomial::constant(self.mean(&of[0])?)),
            (Op::Unary(Unary::Neg), ..) => Ok(of[0].scaled(-1.0)),
            (Op::Binary(Binary::Mul), ..) => self.product(&of[0], &of[1]),
            (Op::Binary(Binary::StrongMul), ..) if reach > Reach::Common => self.product(&of[0], &of[1]),
            (Op::Binary(Binary::Div), [_, divisor], _) => {
                let reciprocal = self.function(1.0 / self.in_sources(divisor))?;
                self.product(&of[0], &reciprocal)
            }
            (Op::Binary(Binary::Pow), _, Some(power)) => {
                self.check_power(&of[0], power)?;
                let base = self.sealed(&of[0]);
                (0..power).try_fold(Polynomial::constant(Sum::constant(1.0)), |total, _| self.product(&total, &base))
            }
            (Op::Unary(Unary::Exp), ..) if reach == Reach::Noise => self.exponential(&of[0]),
            (Op::Select, [condition, branches @ ..], _) if reach == Reach::State || self.reach(condition) < reach => {
                self.choice(condition, branches, |condition, branches| condition.select(&branches[0], &branches[1]))
            }
            (Op::Index, [table, index], _) if reach == Reach::State => {
                self.choice(index, table.operands(), |index, entries| Expr::concat(entries).at(index))
            }
            (_, operands, _) => {
                self.function(node.with_operands(operands.iter().map(|operand| self.in_sources(operand)).collect()))
            }
        }
    }

    /// A product with a factor for each term, so that each source is integrated alone and apart from what is common.
    fn exponential(&mut self, exponent: &Polynomial) -> Result<Polynomial, Fault> {
        exponent.0.iter().try_fold(Polynomial::constant(Sum::constant(1.0)), |product, (shocks, sum)| {
            let factor = self.function(self.term(shocks, sum).exp())?;
            self.product(&product, &factor)
        })
    }

    /// One of `branches`, chosen coefficient by coefficient, so that the others never matter.
    fn choice(
        &mut self,
        chooser: &Expr,
        branches: &[Expr],
        choose: impl Fn(&Expr, &[Expr]) -> Expr,
    ) -> Result<Polynomial, Fault> {
        // A chooser that is itself noise must be integrated together with the noise of the branches.
        let kept = if self.reach(chooser) == Reach::Common { usize::MAX } else { self.deviations };
        let mut options = BTreeMap::<Monomial, Vec<Expr>>::new();
        for (index, branch) in branches.iter().enumerate() {
            for (monomial, sum) in self.polynomial(branch).0 {
                let [outside, inside] = monomial.split_below(kept);
                let option = &mut options.entry(outside).or_insert_with(|| vec![0.0.into(); branches.len()])[index];
                *option = &*option + self.term(&inside, &sum);
            }
        }
        let (chooser, mut total) = (self.in_sources(chooser), Polynomial::default());
        for (monomial, options) in options {
            let is_unanimous = options.iter().all(|option| *option == options[0]);
            let chosen = self.function(if is_unanimous { options[0].clone() } else { choose(&chooser, &options) })?;
            total.add(self.product(&chosen, &Polynomial::term(monomial, Sum::constant(1.0)))?);
        }
        Ok(total)
    }

    fn term(&self, shocks: &Monomial, sum: &Sum) -> Expr {
        shocks.expr(self.atoms.expr(sum), |symbol| self.shock(symbol).expr.clone())
    }

    /// A node with no own state outside its averages, with those averages worked out.
    fn in_sources(&self, node: &Expr) -> Expr {
        let (mut pending, mut seen, mut closed) = (vec![node], HashSet::new(), Vec::new());
        while let Some(node) = pending.pop() {
            match self.expansions.get(node).filter(|_| seen.insert(node)) {
                Some(Expansion { reach: Reach::Common, polynomial: Some(polynomial) })
                    if node.shape() == Shape::Scalar =>
                {
                    closed.push((node.clone(), polynomial.0.values().map(|sum| self.atoms.expr(sum)).sum()));
                }
                Some(_) => pending.extend(node.operands()),
                None => {}
            }
        }
        replaced(node, &closed)
    }

    /// An expression of sources and common quantities that is not looked into.
    fn function(&mut self, expr: Expr) -> Result<Polynomial, Fault> {
        if let Some(known) = self.functions.get(&expr) {
            return Ok(known.clone());
        }
        let used = if self.sources.is_empty() { Vec::new() } else { expr.variables() };
        let sources: Vec<_> = (0..self.sources.len()).filter(|&k| used.contains(&self.sources[k].variable)).collect();
        let polynomial = if sources.is_empty() {
            Polynomial::constant(self.atoms.sum(&expr))
        } else {
            match self.integrate(&expr, &sources)? {
                // It may be defined only in the branch that holds it, as `log(z)` is under `if(z > 0, ...)`.
                mean if mean.as_scalar().is_some_and(|mean| !mean.is_finite()) => {
                    let uncentred = self.add_shock(&expr, &0.0.into(), sources);
                    self.integrals.remove(&Monomial::of(self.deviations + self.shocks.len() - 1));
                    uncentred
                }
                mean => self.add_shock(&expr, &mean, sources),
            }
        };
        self.functions.insert(expr, polynomial.clone());
        Ok(polynomial)
    }
}
