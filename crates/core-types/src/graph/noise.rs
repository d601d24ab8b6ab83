//! Writes each noise as a function of independent scalar sources.

use retrograde_expr::{Expr, Shape};

use super::bind::{Binder, Role};
use crate::{Distribution, Family, Fault, Law, Noise, Place, Source};

/// Outcomes rarer than this do not make a control inadmissible.
const GUARD_TAIL: f64 = 1e-9;

/// An extreme outcome of a source, and whether it can happen.
#[derive(Clone, Debug)]
pub(crate) struct Guard {
    pub value: Expr,
    pub possible: Expr,
}

#[derive(Default)]
pub(super) struct Sources {
    pub variables: Vec<Expr>,
    pub kinds: Vec<Source>,
    pub arguments: Vec<Vec<Expr>>,
}

impl Sources {
    fn add(&mut self, source: Source, arguments: Vec<Expr>) -> Expr {
        let variable = Expr::variable(&format!("source#{}", self.variables.len()), Shape::Scalar);
        self.variables.push(variable.clone());
        self.kinds.push(source);
        self.arguments.push(arguments);
        variable
    }

    fn fixed(&mut self, distribution: Distribution) -> Expr {
        self.add(Source::Fixed(distribution), Vec::new())
    }

    fn member(&mut self, family: Family, arguments: Vec<Expr>) -> Expr {
        let (source, arguments) = source_of(family, arguments);
        self.add(source, arguments)
    }

    /// The components of a noise whose law may use the roles up to `most`.
    pub fn lower(
        &mut self,
        binder: &Binder,
        noise: &Noise,
        place: &Place,
        most: Role,
        dt: f64,
    ) -> Result<Vec<Expr>, Fault> {
        let at_place = |fault| Fault { place: Some(place.clone()), ..fault };
        let (law, shape) = (&noise.law, noise.variable.shape());
        let natural = law.shape().map_err(at_place)?;
        if natural != Shape::Scalar && natural != shape {
            return Err(Fault::at(place, format!("this law gives {natural}, but `{}` is {shape}", noise.variable)));
        }
        let arguments = law.arguments().into_iter().map(|argument| binder.bind(argument, place, most));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        if arguments.iter().all(|argument| argument.as_constant().is_some()) {
            let numbers = law.arguments().into_iter().map(|argument| binder.numbers(argument, place));
            let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
            for component in 0..if law.is_tabular() { 1 } else { natural.len() } {
                law.distribution(&numbers, component, dt).map_err(at_place)?;
            }
        }
        let factor = noise.correlation.as_ref().map(|correlation| cholesky(binder, noise, correlation)).transpose()?;
        if law.is_tabular() {
            let copies = shape.len() / natural.len();
            return Ok((0..copies).flat_map(|_| self.table_entry(&arguments).components()).collect());
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.broadcast(shape).components()).collect();
        let mut normals = Vec::new();
        let component = |index: usize| {
            let [a, b] =
                [0, 1].map(|which| arguments.get(which).map_or_else(|| 0.0.into(), |argument| argument[index].clone()));
            let mut normal = || {
                normals.push(self.fixed(Distribution::STANDARD_NORMAL));
                let Some(factor) = &factor else { return normals[index].clone() };
                let terms = factor[index].iter().zip(&normals).filter(|(weight, _)| **weight != 0.0);
                terms.fold(Expr::scalar(0.0), |sum, (&weight, normal)| sum + weight * normal)
            };
            // An argument that is out of bounds at run time must not pass for a valid one.
            let given = |valid: Expr, value: Expr| valid.select(value, f64::NAN);
            match law {
                Law::Brownian => dt.sqrt() * normal(),
                Law::Normal { .. } => a + given(b.greater_equal(0.0), b) * normal(),
                Law::LogNormal { .. } => (a + given(b.greater_equal(0.0), b) * normal()).exp(),
                Law::Uniform { .. } => {
                    &a + given(b.greater_equal(&a), &b - &a) * self.fixed(Distribution::STANDARD_UNIFORM)
                }
                Law::Exponential { .. } => self.member(Family::Gamma, vec![1.0.into()]) / given(a.greater(0.0), a),
                Law::Gamma { .. } => given(b.greater_equal(0.0), b) * self.member(Family::Gamma, vec![a]),
                Law::Bernoulli { .. } => self.member(Family::Binomial, vec![1.0.into(), a]),
                Law::Binomial { .. } => self.member(Family::Binomial, vec![a, b]),
                Law::Poisson { .. } => self.member(Family::Poisson, vec![a]),
                Law::Geometric { .. } => self.member(Family::Geometric, vec![a]),
                Law::Discrete { .. } | Law::Empirical { .. } => unreachable!("tabular laws are lowered above"),
            }
        };
        Ok((0..shape.len()).map(component).collect())
    }

    /// A draw from a table, with the weights that follow it or with equal ones.
    fn table_entry(&mut self, arguments: &[Expr]) -> Expr {
        let table = &arguments[0];
        let width = if let Shape::Matrix(_, width) = table.shape() { width } else { 1 };
        let count = table.shape().len() / width;
        let weights = arguments.get(1).cloned().unwrap_or_else(|| Expr::vector(vec![1.0; count]));
        let (Some(entries), Some(weights)) = (table.as_constant(), weights.as_constant()) else {
            return table.at(self.member(Family::Categorical(count), weights.components()));
        };
        // Sorted, an outcome varies smoothly with its index; merged, there are fewer to sum over.
        let mut rows: Vec<_> = entries.chunks(width).zip(weights.iter().copied()).filter(|row| row.1 > 0.0).collect();
        rows.sort_by(|a, b| a.0.partial_cmp(b.0).unwrap_or(std::cmp::Ordering::Equal));
        let merged: Vec<_> =
            rows.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|row| row.1).sum())).collect();
        let shape = if let Shape::Matrix(..) = table.shape() {
            Shape::Matrix(merged.len(), width)
        } else {
            Shape::Vector(merged.len())
        };
        let index = self.fixed(Distribution::Categorical { weights: merged.iter().map(|row| row.1).collect() });
        Expr::constant(shape, merged.iter().flat_map(|row| row.0).copied().collect()).at(index)
    }

    /// The extreme outcomes of each source, or all outcomes where they have no order.
    pub fn guards(&self, tail: Option<f64>) -> Vec<Vec<Guard>> {
        let tail = tail.unwrap_or(GUARD_TAIL);
        let sure = |value: Expr| Guard { value, possible: 1.0.into() };
        let guards = |(source, arguments): (&Source, &Vec<Expr>)| match source {
            Source::Fixed(Distribution::Categorical { weights }) => (0..weights.len())
                .filter(|&index| weights[index] > 0.0)
                .map(|index| sure((index as f64).into()))
                .collect(),
            Source::Fixed(distribution) => {
                let (lo, hi) = distribution.support();
                let lo = if lo.is_finite() { lo } else { distribution.quantile(tail) };
                let hi = if hi.is_finite() { hi } else { distribution.upper_quantile(tail) };
                vec![sure(lo.into()), sure(hi.into())]
            }
            Source::Varying(Family::Categorical(_)) => {
                let guard = |(index, weight): (usize, &Expr)| Guard {
                    value: (index as f64).into(),
                    possible: weight.greater(0.0),
                };
                arguments.iter().enumerate().map(guard).collect()
            }
            Source::Varying(Family::Binomial) => vec![
                Guard { value: 0.0.into(), possible: arguments[1].less(1.0) },
                Guard { value: arguments[0].clone(), possible: arguments[1].greater(0.0) },
            ],
            Source::Varying(family) => {
                let (first, rarity) = (&arguments[0], -tail.ln());
                // Bernstein's bounds on the upper quantile; a geometric law has its own in closed form.
                let top = match family {
                    Family::Geometric => (-rarity / first.log()).floor(),
                    Family::Poisson => (first + (2.0 * rarity * first).sqrt() + rarity / 3.0).ceil(),
                    _ => first + (2.0 * rarity * first).sqrt() + rarity,
                };
                vec![sure(0.0.into()), Guard { value: top, possible: first.greater(0.0) }]
            }
        };
        self.kinds.iter().zip(&self.arguments).map(guards).collect()
    }
}

/// A family's member as a source, with the arguments that it needs at run time.
pub(super) fn source_of(family: Family, arguments: Vec<Expr>) -> (Source, Vec<Expr>) {
    match arguments.iter().map(Expr::as_scalar).collect::<Option<Vec<_>>>().map(|numbers| family.member(&numbers)) {
        Some(distribution) if distribution.check().is_ok() => (Source::Fixed(distribution), Vec::new()),
        _ => (Source::Varying(family), arguments),
    }
}

/// The rows of the lower Cholesky factor of a noise's correlation, which may be singular.
pub(super) fn cholesky(binder: &Binder, noise: &Noise, correlation: &Expr) -> Result<Vec<Vec<f64>>, Fault> {
    const ROUNDING: f64 = 1e-9;
    let (place, size) =
        (Place::new(&["noise", &noise.variable.to_string(), "correlation"]), noise.variable.shape().len());
    let fault = |message: &str| Err(Fault::at(&place, message));
    if !matches!(noise.law, Law::Normal { .. } | Law::Brownian) || noise.variable.shape() == Shape::Scalar {
        return fault("`correlation` is for a vector with law `normal` or `brownian`");
    }
    let numbers = binder.numbers(correlation, &place)?;
    if ![Shape::Scalar, Shape::Matrix(size, size)].contains(&correlation.shape()) {
        return fault(&format!("`correlation` must be one number or {}", Shape::Matrix(size, size)));
    }
    let entry = |i: usize, j: usize| match correlation.shape() {
        Shape::Scalar if i == j => 1.0,
        Shape::Scalar => numbers[0],
        _ => numbers[i * size + j],
    };
    let mut factor: Vec<Vec<f64>> = Vec::new();
    for i in 0..size {
        if (entry(i, i) - 1.0).abs() > ROUNDING || (0..i).any(|j| (entry(i, j) - entry(j, i)).abs() > ROUNDING) {
            return fault("a correlation matrix is symmetric, with ones on its diagonal");
        }
        let mut row = Vec::new();
        for j in 0..=i {
            let rest = entry(i, j) - row.iter().zip(factor.get(j).unwrap_or(&row)).map(|(a, b)| a * b).sum::<f64>();
            let pivot = factor.get(j).map(|earlier| earlier[j]);
            row.push(match pivot {
                Some(pivot) if pivot > 0.0 => rest / pivot,
                None if rest > ROUNDING => rest.sqrt(),
                _ if rest.abs() <= ROUNDING.sqrt() => 0.0,
                _ => return fault("no random vector has these correlations: the matrix is not positive semidefinite"),
            });
        }
        factor.push(row);
    }
    Ok(factor)
}
