//! The closed recursion of the conditional moments (Huré 2019, section 4.2.2), exact for the discrete model.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use retrograde_core_types::{Draws, Fault, Model, Place, State};
use retrograde_expr::{Expr, Shape, topological};

use crate::algebra::{Algebra, Coefficient, Monomial, Polynomial, Sum, too_many_moments};
use crate::particle::Particle;
use crate::parts::{Part, expressions, parts, replaced};
use crate::{MOST_MOMENTS, expectation};

/// Gives each moment a variable. A multi-index of degree one stands for a mean, any other for a central moment.
#[derive(Default)]
pub(crate) struct Names {
    states: Vec<Expr>,
    moments: HashMap<Expr, Monomial>,
}

impl Names {
    pub fn new(states: &[Expr]) -> Self {
        Self { states: states.to_vec(), moments: HashMap::new() }
    }

    pub fn variable(&mut self, powers: &Monomial) -> Expr {
        let product = || powers.expr(1.0.into(), |state| self.states[state].clone());
        let name = match powers.0[..] {
            [(state, 1)] => format!("mean({})", self.states[state]),
            [(state, 2)] => format!("var({})", self.states[state]),
            [(first, 1), (second, 1)] => format!("cov({}, {})", self.states[first], self.states[second]),
            _ => format!("central({})", product()),
        };
        let variable = Expr::variable(&name, Shape::Scalar);
        self.moments.entry(variable.clone()).or_insert_with(|| powers.clone());
        variable
    }

    fn used_by(&self, roots: &[Expr]) -> Vec<Monomial> {
        topological(roots).iter().filter_map(|node| self.moments.get(node)).cloned().collect()
    }

    /// The moment as an average over the crowd.
    fn definition(&self, powers: &Monomial) -> Expr {
        let centred = |state: usize| &self.states[state] - expectation(&self.states[state]);
        expectation(&if powers.degree() == 1 {
            self.states[powers.0[0].0].clone()
        } else {
            powers.expr(1.0.into(), centred)
        })
    }
}

/// A moment that the problem needs.
#[derive(Clone, Debug)]
pub(crate) struct Moment {
    pub variable: Expr,
    /// The power of each of the particle's own states.
    pub powers: Monomial,
    pub definition: Expr,
}

/// The moments of a random vector whose components are polynomials.
struct Image {
    means: Vec<Sum>,
    /// Products of the centred components.
    products: HashMap<Monomial, Polynomial>,
}

impl Image {
    fn new(algebra: &mut Algebra, components: &[Expr], place: impl Fn(usize) -> Place) -> Result<Self, Fault> {
        let mut image = Self { means: Vec::new(), products: HashMap::new() };
        for (index, component) in components.iter().enumerate() {
            let mut centred = algebra.expand(component).map_err(at(place(index)))?;
            let mean = algebra.mean(&centred).map_err(at(place(index)))?;
            centred.add(Polynomial::constant(mean.scaled(-1.0)));
            image.products.insert(Monomial::of(index), algebra.sealed(&centred));
            image.means.push(mean);
        }
        Ok(image)
    }

    /// Only products of half the degree are written out; the last multiplication keeps just what has a mean.
    fn moment(&mut self, algebra: &mut Algebra, powers: &Monomial) -> Result<Expr, Fault> {
        if let [(component, 1)] = powers.0[..] {
            return Ok(algebra.atoms.expr(&self.means[component]));
        }
        for &(component, power) in &powers.0 {
            algebra.check_power(&self.products[&Monomial::of(component)], power)?;
        }
        let [left, right] = self.halves(algebra, powers)?;
        let terms = algebra.mean_of_product(left, right)?;
        Ok(terms.into_iter().fold(0.0.into(), |total: Expr, (moment, factor)| {
            if factor.0.values().all(|weight| *weight < 0.0) {
                total - algebra.atoms.expr(&factor.scaled(-1.0)) * moment
            } else {
                total + algebra.atoms.expr(&factor) * moment
            }
        }))
    }

    fn halves(&mut self, algebra: &mut Algebra, powers: &Monomial) -> Result<[&Polynomial; 2], Fault> {
        let halves = powers.halves();
        for half in &halves {
            if !self.products.contains_key(half) {
                let [left, right] = self.halves(algebra, half)?;
                let product = algebra.product(left, right)?;
                self.products.insert(half.clone(), algebra.sealed(&product));
            }
        }
        Ok(halves.map(|half| &self.products[&half]))
    }
}

fn at(place: Place) -> impl FnOnce(Fault) -> Fault {
    |fault| Fault { place: Some(place), ..fault }
}

/// The common part of `particle` with every average written in moments, which become its first states.
/// The averages in `extras` are worked out too.
pub(crate) fn close(particle: &Particle, extras: &mut [Expr]) -> Result<(Model, Vec<Moment>), Fault> {
    let (mut model, dt) = (particle.common.clone(), particle.common.dt());
    let column = |of: fn(&State) -> &Expr| particle.states.iter().map(of).cloned().collect::<Vec<_>>();
    let place = |state: usize, key| {
        let name = particle.states[state].variable.to_string();
        Place::new(&["state", name.split('[').next().unwrap_or(&name), key])
    };
    // All that own noise may enter is lowered at once, so that one source has one meaning.
    let own: Vec<_> = particle.noises.iter().map(|noise| noise.variable.clone()).collect();
    let noisy: Vec<_> = expressions(&model).into_iter().filter(|expr| expr.depends_on(&own)).collect();
    let draws = Draws::new(&particle.noises, dt, &[column(|state| &state.next), noisy.clone()].concat())?;
    let (next, mut rest) = draws.outputs.split_at(particle.states.len());
    let mut lowered = Vec::new();
    for expr in noisy {
        let entries = rest.split_off(..expr.shape().len()).unwrap_or_default();
        lowered.push((expr.clone(), Expr::from_components(expr.shape(), entries)));
    }

    let algebra = &mut Algebra::new(&column(|state| &state.variable), &draws)?;
    let mut pending = Vec::new();
    for Part { place, expr, .. } in parts(&mut model) {
        *expr = algebra.expected(&replaced(expr, &lowered)).map_err(at(place.clone()))?;
        pending.extend(algebra.names.used_by(std::slice::from_ref(expr)).into_iter().map(|used| (used, place.clone())));
    }
    for expr in extras {
        *expr = algebra.expected(expr)?;
        let used = algebra.names.used_by(std::slice::from_ref(expr));
        pending.extend(used.into_iter().map(|used| (used, Place::new(&["noise"]))));
    }
    let (mut image, mut recursion) = (Image::new(algebra, next, |state| place(state, "next"))?, BTreeMap::new());
    while let Some((powers, origin)) = pending.pop() {
        if let Entry::Vacant(entry) = recursion.entry((powers.degree(), powers.clone())) {
            let next = image.moment(algebra, &powers).map_err(at(origin.clone()))?;
            let used = algebra.names.used_by(std::slice::from_ref(&next));
            pending.extend(used.into_iter().map(|used| (used, origin.clone())));
            entry.insert(next);
            if recursion.len() > MOST_MOMENTS {
                return Err(at(origin)(too_many_moments()));
            }
        }
    }

    let origins = Draws::new(&particle.origins, dt, &column(|state| &state.initial))?;
    let at_start = &mut Algebra::new(&[], &origins)?;
    let mut start = Image::new(at_start, &origins.outputs, |state| place(state, "initial"))?;
    let (mut states, mut moments) = (Vec::new(), Vec::new());
    for ((_, powers), next) in recursion {
        let initial = start.moment(at_start, &powers).map_err(at(place(powers.0[0].0, "initial")))?;
        let variable = algebra.names.variable(&powers);
        states.push(State::new(&variable, initial, next));
        moments.push(Moment { variable, definition: algebra.names.definition(&powers), powers });
    }
    model.states.splice(..0, states);
    Ok((model, moments))
}
