//! Noises as functions of scalar sources, for those who integrate or draw them outside a [`Problem`](crate::Problem).

use retrograde_expr::{Expr, components, substitute, topological};

use super::bind::{Binder, Role};
use super::noise::Sources;
use super::thresholds;
use crate::{Fault, Model, Noise, Objective, Place, Source};

/// Expressions with their noises written in terms of independent scalar sources, as in a [`Graph`](crate::Graph).
#[derive(Clone, Debug, Default)]
pub struct Draws {
    /// A variable for each source.
    pub variables: Vec<Expr>,
    /// The law of each source.
    pub sources: Vec<Source>,
    /// The arguments of each source.
    pub arguments: Vec<Vec<Expr>>,
    /// The components of the expressions, end to end.
    pub outputs: Vec<Expr>,
}

impl Draws {
    /// Rewrites `outputs` without `noises`. Any other variable, there or in a law, stays as it is.
    pub fn new(noises: &[Noise], dt: f64, outputs: &[Expr]) -> Result<Self, Fault> {
        let empty = Model::new(Objective::Minimize, 1);
        let (mut binder, mut sources) = (Binder::new(&empty)?, Sources::default());
        let arguments: Vec<_> = noises.iter().flat_map(|noise| noise.law.arguments()).cloned().collect();
        for variable in topological(&arguments).iter().filter(|node| node.name().is_some() && **node != Model::step()) {
            binder.declare("state", variable, Role::Time)?;
        }
        let mut replacements = Vec::new();
        for noise in noises {
            let place = Place::new(&["noise", &noise.variable.to_string(), "law"]);
            let lowered = sources.lower(&binder, noise, &place, Role::Time, dt)?;
            replacements.push((noise.variable.clone(), Expr::from_components(noise.variable.shape(), &lowered)));
        }
        let outputs = components(&substitute(outputs, &replacements));
        let outputs = substitute(&outputs, &thresholds::make_categorical(&mut sources, &outputs));
        Ok(Self { variables: sources.variables, sources: sources.kinds, arguments: sources.arguments, outputs })
    }
}
