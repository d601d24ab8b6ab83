//! What a user may set. Nothing need be.

use std::collections::HashMap;

use retrograde_core_types::{Features, Problem, SolveError};
use retrograde_expr::{Expr, parse};

use crate::Design;

/// How conditional expectations are estimated (Huré 2019, section 4.3.2.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    /// Later values are regressed on the present state: once for stopping, and once per inventory level for control.
    Now,
    /// Values are regressed on the state of their own step, and the fit is integrated by quadrature (Algorithm 4.1).
    Later,
    /// Controls are drawn at random, and later values are regressed on the state and the control (Algorithm 4.2).
    Randomized,
}

/// What is regressed (Huré 2019, section 4.3.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Iteration {
    /// The fitted value of the next step. For stopping, this is the method of Tsitsiklis and Van Roy.
    Value,
    /// What the later policy earns on the path. For stopping, this is the method of Longstaff and Schwartz.
    Performance,
}

/// The kind of basis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Family {
    /// A spline in the leading feature, and polynomials in all of them, compressed where they are positive.
    Spline,
    /// Polynomials in the features.
    Polynomial,
    /// Linear functions on cells of equal mass.
    Local,
    /// A constant, and the entries of this vector expression of the states and `n`.
    Given(String),
}

/// A regression solver, as its settings.
#[derive(Clone, Debug, PartialEq)]
pub struct Regression {
    /// How conditional expectations are estimated.
    pub scheme: Scheme,
    /// By default performance for regress-now on a stopping problem, and otherwise value.
    pub iteration: Option<Iteration>,
    /// The kind of basis.
    pub basis: Family,
    /// Fixes the highest degree of the polynomials.
    pub degree: Option<usize>,
    /// Fixes the most cells of a local basis.
    pub cells: Option<usize>,
    /// Fixes the number of training paths, and so turns refinement off.
    pub paths: Option<usize>,
    /// Fixes the number of inventory levels along each continuous state that controls move.
    pub levels: Option<usize>,
    /// Fixes the number of quadrature nodes for each source of noise.
    pub nodes: Option<usize>,
    /// The most that stored paths may take, in megabytes. Paths of a stopping problem that do not fit are simulated
    /// again when they are needed.
    pub memory: usize,
}

/// No fit takes more paths than this.
pub const MOST_PATHS: usize = 100_000_000;

fn refuse<T>(message: String) -> Result<T, SolveError> {
    Err(SolveError::Settings(message))
}

impl Regression {
    /// The names that [`Regression::from_options`] takes.
    pub const OPTIONS: [&str; 9] =
        ["iteration", "basis", "functions", "degree", "cells", "paths", "levels", "nodes", "memory"];

    /// A solver that chooses its own sizes.
    pub fn new(scheme: Scheme) -> Self {
        let (degree, cells, paths, levels, nodes) = Default::default();
        Self { scheme, iteration: None, basis: Family::Spline, degree, cells, paths, levels, nodes, memory: 512 }
    }

    /// A solver with options set from their names and texts.
    pub fn from_options(scheme: Scheme, options: &[(&str, &str)]) -> Result<Self, SolveError> {
        let mut solver = Self::new(scheme);
        let has = |wanted: &str| options.iter().any(|(name, _)| *name == wanted);
        if has("basis") && has("functions") {
            return refuse("the option `functions` gives the basis, so `basis` cannot be set too".into());
        }
        for &(name, value) in options {
            let count = || match value.parse::<f64>() {
                Ok(count) if count >= 0.0 && count.fract() == 0.0 => Ok(count as usize),
                _ => refuse(format!("the option `{name}` is a whole number, not `{value}`")),
            };
            match (name, value) {
                ("iteration", "value") => solver.iteration = Some(Iteration::Value),
                ("iteration", "performance") => solver.iteration = Some(Iteration::Performance),
                ("iteration", _) => {
                    return refuse(format!("the option `iteration` is value or performance, not `{value}`"));
                }
                ("basis", "spline") => solver.basis = Family::Spline,
                ("basis", "polynomial") => solver.basis = Family::Polynomial,
                ("basis", "local") => solver.basis = Family::Local,
                ("basis", _) => {
                    return refuse(format!("the option `basis` is spline, polynomial or local, not `{value}`"));
                }
                ("functions", _) => solver.basis = Family::Given(value.into()),
                ("degree", _) => solver.degree = Some(count()?),
                ("cells", _) => solver.cells = Some(count()?),
                ("paths", _) => solver.paths = Some(count()?),
                ("levels", _) => solver.levels = Some(count()?),
                ("nodes", _) => solver.nodes = Some(count()?),
                ("memory", _) => solver.memory = count()?,
                _ => return refuse(format!("regression has no option `{name}`")),
            }
        }
        solver.check().map(|()| solver)
    }

    pub(crate) fn check(&self) -> Result<(), SolveError> {
        let limits = [
            ("degree", self.degree, 1, 20),
            ("cells", self.cells, 1, 4096),
            ("paths", self.paths, 64, MOST_PATHS),
            ("levels", self.levels, 2, 4096),
            ("nodes", self.nodes, 1, 1024),
        ];
        match limits.into_iter().find(|&(_, set, least, most)| set.is_some_and(|set| set < least || set > most)) {
            Some((name, _, least, most)) => refuse(format!("the option `{name}` must be from {least} to {most}")),
            None => Ok(()),
        }
    }

    /// The basis to use where `spline` would be the default one, for a sample of `points`.
    pub(crate) fn design(&self, spline: Design, points: usize, features: usize) -> Design {
        let degree = self.degree.unwrap_or(spline.degree);
        match self.basis {
            Family::Spline => Design { degree, ..spline },
            Family::Polynomial if self.degree.is_some() => Design::polynomial(degree),
            Family::Polynomial => Design { monomials: spline.monomials, ..Design::polynomial(degree) },
            Family::Local => {
                // The error of a cell's line and the noise in it balance at about this many.
                let balanced = (points as f64 / (1 + features) as f64).powf(0.6) / 2.0;
                Design::local(self.cells.unwrap_or((balanced as usize).clamp(1, 4096)))
            }
            Family::Given(_) => Design::polynomial(1),
        }
    }

    /// The user's functions, or else the features of the payoffs. They use only `states`.
    pub(crate) fn features(&self, problem: &dyn Problem, states: &[usize]) -> Result<Features, SolveError> {
        let Family::Given(text) = &self.basis else { return Ok(Features::among(problem, states)?) };
        let Some(graph) = problem.graph() else {
            return refuse("the option `functions` needs a problem that is written in expressions".into());
        };
        let stem = |&state: &usize| problem.spec().states[state].name.split('[').next().unwrap_or_default();
        let mut scope = HashMap::from([("n".to_string(), retrograde_core_types::Model::step())]);
        for vector in states.chunk_by(|a, b| stem(a) == stem(b)) {
            let components: Vec<_> = vector.iter().map(|&state| graph.states[state].clone()).collect();
            let is_scalar = components[0].name() == Some(stem(&vector[0]));
            scope.insert(
                stem(&vector[0]).into(),
                if is_scalar { components[0].clone() } else { Expr::concat(&components) },
            );
        }
        match parse(text, &mut scope) {
            Ok(functions) => Ok(Features::given(graph, functions.components())?),
            Err(error) => {
                let mut names: Vec<_> = scope.into_keys().collect();
                names.sort();
                refuse(format!("in the option `functions`, {error}; it may use {}", names.join(", ")))
            }
        }
    }
}
