//! The ordinary control problem behind a mean-field model.

use retrograde_core_types::{Model, State};
use retrograde_expr::{Expr, substitute};

use crate::filter::Filter;
use crate::moments::close;
use crate::particle::Particle;
use crate::parts::{replace, replaced};
use crate::reduce::{fold, scale, tabulate};
use crate::{Crowd, MeanField, Refusal};

/// What becomes of a quantity in the derived problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// It is a state, perhaps rescaled.
    State,
    /// No control or noise moves it, so its values are worked out in advance.
    Tabulated,
    /// It enters the payoff linearly, so what adds to it is charged at once.
    Folded,
}

/// One equation of the derived system.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    /// Its variable: a moment, a state that the crowd shares, or a statistic of the observations.
    pub name: Expr,
    /// Its value at step 0.
    pub initial: Expr,
    /// Its value one step on, in the quantities, the controls and the common noises.
    pub next: Expr,
    /// What becomes of it.
    pub treatment: Treatment,
}

/// A [`MeanField`] model reduced to finitely many states.
#[derive(Clone, Debug)]
pub struct Embedding {
    written: MeanField,
    /// The particle, with the filter's statistics among its common states.
    pub(crate) particle: Particle,
    system: Vec<Quantity>,
    payoffs: [Expr; 2],
    model: Model,
    /// Each state of `model`, as a function of a crowd.
    pub(crate) observations: Vec<Expr>,
}

impl Embedding {
    pub(crate) fn new(field: &MeanField) -> Result<Self, Refusal> {
        let mut particle = Particle::new(field)?;
        let filter = Filter::new(&particle)?;
        particle.common.states.extend(filter.statistics.iter().cloned());
        let mut filtered = particle.clone();
        filtered.common.noises = filter.noises;
        let (observed, mut forecasts): (Vec<_>, Vec<_>) = filter.forecasts.into_iter().unzip();
        let (mut model, moments) = close(&filtered, &mut forecasts)?;
        let (equations, payoffs) = (model.states.clone(), [model.running.clone(), model.terminal.clone()]);
        replace(&mut model, &observed.into_iter().zip(forecasts).collect::<Vec<_>>());

        let statistics = filter.statistics.iter().map(|statistic| &statistic.variable);
        let derived: Vec<_> = moments.iter().map(|moment| &moment.variable).chain(statistics).cloned().collect();
        let tables = tabulate(&mut model, &derived)?;
        let central = moments.iter().filter(|moment| moment.powers.degree() > 1);
        let folded = fold(&mut model, &central.map(|moment| moment.variable.clone()).collect::<Vec<_>>())?;
        let treatment = |variable: &Expr| match variable {
            _ if tables.iter().any(|(tabulated, _)| tabulated == variable) => Treatment::Tabulated,
            _ if folded.contains(variable) => Treatment::Folded,
            _ => Treatment::State,
        };
        let kept: Vec<_> = moments.iter().filter(|moment| treatment(&moment.variable) == Treatment::State).collect();
        let scaled = scale(&mut model, &kept);

        let definitions: Vec<_> =
            kept.iter().map(|moment| (moment.variable.clone(), moment.definition.clone())).collect();
        let observations: Vec<_> = model.states.iter().map(|state| replaced(&state.variable, &scaled)).collect();
        let quantity = |State { variable, initial, next, .. }| Quantity {
            treatment: treatment(&variable),
            name: variable,
            initial,
            next,
        };
        let system = equations.into_iter().map(quantity).collect();
        let observations = substitute(&observations, &definitions);
        Ok(Self { written: field.clone(), particle, system, payoffs, model, observations })
    }

    /// The model that it was derived from.
    pub fn mean_field(&self) -> &MeanField {
        &self.written
    }

    /// The closed recursion, in means and central moments.
    pub fn system(&self) -> &[Quantity] {
        &self.system
    }

    /// The running and the terminal payoff of the crowd, in the quantities of [`Embedding::system`].
    pub fn payoffs(&self) -> &[Expr; 2] {
        &self.payoffs
    }

    /// The control problem to solve. Under any policy it has the expected payoff of the infinite crowd.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// A crowd of this many particles, on which to run a policy for [`Embedding::model`].
    pub fn crowd(&self, particles: usize) -> Result<Crowd, retrograde_core_types::SolveError> {
        Crowd::new(&self.particle, &self.observations, particles)
    }
}
