//! Unknown constants, integrated out against their likelihood (Huré 2019, section 4.4.1).
//!
//! An observation is a normal common noise whose mean is affine in the unknowns. The log-likelihood of all that was
//! seen is then `score . theta - theta . information . theta / 2`, where the score and the information are sums over
//! the steps. They become states, and each observation is drawn from its law given the past.
//!
//! The thesis weights the payoffs by the likelihood under a reference measure. That has the same value, but its
//! weights can have infinite variance, and its paths are not those that the policy meets.

mod gaussian;
mod mixture;
mod tracking;

use retrograde_core_types::{Fault, Law, Model, Noise, Place, State};
use retrograde_expr::{Expr, Shape};

use crate::algebra::affine;
use crate::model::{averaged, without_expectations};
use crate::particle::Particle;
use crate::parts::{Part, parts, replaced};
use crate::{Refusal, legible};

/// A model's common noise, with the unknowns taken out.
pub(crate) struct Filter {
    /// What the observations so far say about the unknowns.
    pub statistics: Vec<State>,
    /// The common noises that take the place of the model's.
    pub noises: Vec<Noise>,
    /// Each observed noise, in terms of those and of the statistics.
    pub forecasts: Vec<(Expr, Expr)>,
}

/// One component of an observed noise: `intercept + slopes . theta`, plus a normal error of this `sd`.
struct Observation {
    value: Expr,
    intercept: Expr,
    slopes: Vec<Expr>,
    sd: Expr,
}

/// The sums of the log-likelihood.
struct Likelihood {
    score: Vec<Expr>,
    /// The lower triangle, by rows.
    information: Vec<Vec<Expr>>,
}

/// The law of the next observations given the past: their values, from a standard normal error for each and from
/// further noises.
struct Forecast {
    values: Vec<Expr>,
    noises: Vec<Noise>,
}

impl Filter {
    pub fn new(particle: &Particle) -> Result<Self, Refusal> {
        let unknowns: Vec<_> = particle.unknowns.iter().map(|unknown| unknown.variable.clone()).collect();
        let is_observed = |noise: &Noise| noise.law.arguments().iter().any(|each| each.depends_on(&unknowns));
        let (observed, mut noises): (Vec<_>, Vec<_>) = particle.common.noises.iter().cloned().partition(is_observed);
        check_only_observed(particle, &noises, &unknowns)?;
        if observed.is_empty() {
            return Ok(Self { statistics: Vec::new(), noises, forecasts: Vec::new() });
        }
        let thetas: Vec<_> = unknowns.iter().flat_map(Expr::components).collect();
        let mut observations = Vec::new();
        for noise in &observed {
            observations.extend(components(noise, &unknowns, &thetas)?);
        }
        let (likelihood, statistics) = likelihood(&observations, &thetas, &particle.common);

        let error = |noise: &Noise| {
            let variable = Expr::variable(&format!("innovation({})", noise.variable), noise.variable.shape());
            Noise::new(&variable, Law::Normal { mean: 0.0.into(), sd: 1.0.into() })
        };
        let innovations: Vec<_> = observed.iter().map(error).collect();
        let errors: Vec<_> = innovations.iter().flat_map(|noise| noise.variable.components()).collect();
        let forecast = match gaussian::forecast(&particle.unknowns, &likelihood, &observations, &errors) {
            Some(forecast) => forecast,
            None => mixture::forecast(particle, &likelihood, &observations, &errors)?,
        };
        noises.extend(innovations.into_iter().chain(forecast.noises));
        let mut values = forecast.values.as_slice();
        let forecasts = observed.into_iter().map(|Noise { variable, .. }| {
            let own = values.split_off(..variable.shape().len()).unwrap_or_default();
            (variable.clone(), Expr::from_components(variable.shape(), own))
        });
        Ok(Self { statistics, noises, forecasts: forecasts.collect() })
    }
}

/// Refuses an unknown anywhere but in the law of a common noise.
fn check_only_observed(particle: &Particle, unobserved: &[Noise], unknowns: &[Expr]) -> Result<(), Refusal> {
    let mut model = Model { noises: [unobserved, &particle.noises].concat(), ..particle.common.clone() };
    model.states.extend(particle.states.iter().cloned());
    for Part { place, expr, .. } in parts(&mut model) {
        if let Some(unknown) = unknowns.iter().find(|unknown| expr.depends_on(std::slice::from_ref(unknown))) {
            let fault =
                Fault::at(&place, format!("the unknown `{unknown}` may be used only in the law of a common noise"));
            let help = format!(
                "observe it through a noise with `common = true` and a law such as `normal({unknown}*dt, sqrt(dt))`"
            );
            return Err(Refusal { fault: fault.help(help), term: Some(unknown.clone()) });
        }
    }
    Ok(())
}

fn components(noise: &Noise, unknowns: &[Expr], thetas: &[Expr]) -> Result<Vec<Observation>, Fault> {
    let (name, shape) = (noise.variable.to_string(), noise.variable.shape());
    let refuse = |key: &str, message: String| Fault::at(&Place::new(&["noise", &name, key]), message);
    let (mean, sd) = match &noise.law {
        Law::Normal { mean, sd } if !sd.depends_on(unknowns) => (mean.broadcast(shape), sd.broadcast(shape)),
        _ => return Err(refuse("law", "an unknown may be used only in the mean of a `normal` law".into())),
    };
    if noise.correlation.is_some() {
        return Err(refuse("correlation", "a noise that reveals an unknown has independent components".into())
            .help("observe independent combinations, and mix them in `next`"));
    }
    let stand_ins: Vec<_> = thetas.iter().map(|theta| Expr::variable(&format!("{theta}#"), Shape::Scalar)).collect();
    let replacements: Vec<_> = thetas.iter().cloned().zip(stand_ins.iter().cloned()).collect();
    let observation = |((value, mean), sd): ((Expr, Expr), Expr)| {
        let (intercept, slopes) = affine_with_averages(&replaced(&mean, &replacements), &stand_ins)
            .filter(|(intercept, slopes)| !slopes.iter().chain([intercept]).any(|each| each.depends_on(unknowns)))
            .ok_or_else(|| refuse("law", format!("the mean `{}` must be affine in the unknowns", legible(&mean))))?;
        if sd.as_scalar().is_some_and(|sd| sd <= 0.0) {
            return Err(refuse("law", "a noise that reveals an unknown needs a standard deviation above 0".into()));
        }
        Ok(Observation { value, intercept, slopes, sd })
    };
    noise.variable.components().into_iter().zip(mean.components()).zip(sd.components()).map(observation).collect()
}

/// As [`affine`], with each `E(...)` left as it is.
fn affine_with_averages(expr: &Expr, variables: &[Expr]) -> Option<(Expr, Vec<Expr>)> {
    let mut averages: Vec<(Expr, Expr)> = Vec::new();
    let masked = without_expectations(expr, |of| {
        let mask = Expr::variable(&format!("average#{}", averages.len()), of.shape());
        averages.push((mask.clone(), crate::expectation(&replaced(&of, &averages))));
        mask
    });
    if averages.iter().filter_map(|(_, average)| averaged(average)).any(|of| of.depends_on(variables)) {
        return None;
    }
    let (intercept, slopes) = affine(&masked, variables)?;
    Some((replaced(&intercept, &averages), slopes.iter().map(|slope| replaced(slope, &averages)).collect()))
}

/// The likelihood of the past, and the states that it needs beyond those of `model`.
fn likelihood(observations: &[Observation], thetas: &[Expr], model: &Model) -> (Likelihood, Vec<State>) {
    let mut statistics = Vec::new();
    let mut accumulated = |name: String, increment: Expr| {
        if increment.as_scalar() == Some(0.0) {
            return increment;
        }
        let variable = Expr::variable(&name, Shape::Scalar);
        statistics.push(State::new(&variable, 0.0, &variable + increment));
        variable
    };
    let weight = |seen: &Observation, index: usize| seen.slopes[index].strong_mul(seen.sd.pow(-2.0));
    let trackers: Vec<_> = observations.iter().map(|seen| tracking::tracker(&seen.value, model)).collect();
    let mut score = Vec::new();
    for (index, theta) in thetas.iter().enumerate() {
        let (mut tracked, mut increment) = (Expr::scalar(0.0), Expr::scalar(0.0));
        for (seen, tracker) in observations.iter().zip(&trackers) {
            let weight = weight(seen, index);
            let tracker = tracker.as_ref().filter(|_| weight.as_scalar().is_some());
            tracked = tracked + tracker.map_or(0.0.into(), |tracker| weight.strong_mul(&tracker.total));
            let unseen = tracker.map_or(seen.value.clone(), |tracker| -&tracker.drift);
            increment = increment + weight.strong_mul(unseen - &seen.intercept);
        }
        let name = if tracked.as_scalar().is_some() { "score" } else { "score_offset" };
        score.push(tracked + accumulated(format!("{name}({theta})"), increment));
    }
    let mut information: Vec<Vec<Expr>> = Vec::new();
    for (row, theta) in thetas.iter().enumerate() {
        let entry = |column: usize| {
            let name = if column == row { theta.to_string() } else { format!("{}, {theta}", thetas[column]) };
            let increment = observations.iter().map(|seen| weight(seen, row).strong_mul(&seen.slopes[column])).sum();
            accumulated(format!("information({name})"), increment)
        };
        information.push((0..=row).map(entry).collect());
    }
    (Likelihood { score, information }, statistics)
}
