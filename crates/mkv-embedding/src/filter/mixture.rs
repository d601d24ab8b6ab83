//! Any other prior, as finitely many hypotheses. Each step draws one from the posterior, then the observation.

use retrograde_core_types::{Distribution, Draws, Fault, Law, Model, Noise, Place, Source};
use retrograde_expr::{Expr, Shape, evaluate};
use retrograde_numerics::Rule;

use super::gaussian::dot;
use super::{Forecast, Likelihood, Observation};
use crate::particle::Particle;
use crate::parts::replaced;

const MOST_HYPOTHESES: usize = 1024;

/// The sizes of the Gauss rules that may stand for a continuous prior.
const SIZES: [usize; 13] = [4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256];

/// The size of the rule where the model does not say in advance how much will be learnt.
const USUAL_SIZE: usize = 48;

/// How far a rule may move the last posterior mean, in posterior standard deviations.
const ACCURACY: f64 = 1e-3;

pub(super) fn forecast(
    particle: &Particle,
    likelihood: &Likelihood,
    observations: &[Observation],
    errors: &[Expr],
) -> Result<Forecast, Fault> {
    let hypotheses = hypotheses(particle, observations)?;
    let column = |index: usize| Expr::vector(hypotheses.iter().map(|(theta, _)| theta[index]).collect());
    let thetas: Vec<_> = (0..likelihood.score.len()).map(column).collect();
    let mut evidence = Expr::vector(hypotheses.iter().map(|(_, chance)| chance.ln()).collect());
    for (i, row) in likelihood.information.iter().enumerate() {
        let pairs = dot(&row[..i], &thetas) + 0.5 * &thetas[i] * &row[i];
        evidence = evidence + &thetas[i] * (&likelihood.score[i] - pairs);
    }
    let pick = Expr::variable("hypothesis#", Shape::Scalar);
    let weights = (&evidence - evidence.max_entry()).exp();
    let noise = Noise::new(&pick, Law::Discrete { values: Expr::arange(hypotheses.len()), weights });
    let picked: Vec<_> = thetas.iter().map(|theta| theta.at(&pick)).collect();
    let value = |(seen, error): (&Observation, &Expr)| &seen.intercept + dot(&seen.slopes, &picked) + &seen.sd * error;
    Ok(Forecast { values: observations.iter().zip(errors).map(value).collect(), noises: vec![noise] })
}

/// Values of all the unknowns, each with its prior chance.
fn hypotheses(particle: &Particle, observations: &[Observation]) -> Result<Vec<(Vec<f64>, f64)>, Fault> {
    let unknowns: Vec<_> = particle.unknowns.iter().map(|unknown| unknown.variable.clone()).collect();
    let draws = Draws::new(&particle.unknowns, particle.common.dt(), &unknowns)?;
    let owners: Vec<_> = unknowns.iter().flat_map(|unknown| vec![unknown; unknown.shape().len()]).collect();
    let mut points = vec![(Vec::new(), 1.0)];
    for (variable, source) in draws.variables.iter().zip(&draws.sources) {
        let index = draws.outputs.iter().position(|theta| theta.depends_on(std::slice::from_ref(variable)));
        let (Some(index), Source::Fixed(law)) = (index, source) else { continue };
        let refuse =
            |message: String| Fault::at(&Place::new(&["unknown", &owners[index].to_string(), "prior"]), message);
        let theta = |node| evaluate(&draws.outputs[index], &[(variable.clone(), vec![node])]).map_or(node, |at| at[0]);
        let rule =
            law.atoms(1e-12).or_else(|| gauss_rule(law, theta, information(&particle.common, observations, index)));
        let rule = rule.ok_or_else(|| {
            refuse(
                "this prior is too wide for what the observations reveal: no quadrature rule resolves the posterior"
                    .into(),
            )
            .help("narrow it, or give it as a `normal` or a `discrete` law")
        })?;
        if points.len() * rule.len() > MOST_HYPOTHESES {
            return Err(refuse(format!(
                "the priors need more than {MOST_HYPOTHESES} points together, which is the limit"
            ))
            .help("`normal` priors need none, if all are"));
        }
        let extended = |(bindings, chance): &(Vec<(Expr, Expr)>, f64), (node, weight): (f64, f64)| {
            ([bindings.clone(), vec![(variable.clone(), node.into())]].concat(), chance * weight)
        };
        points = points.iter().flat_map(|point| rule.iter().map(|node| extended(point, node))).collect();
    }
    let thetas = Expr::concat(&draws.outputs);
    let values = |bindings: &[(Expr, Expr)]| replaced(&thetas, bindings).components();
    let numbers = |values: Vec<Expr>| values.iter().map(|value| value.as_scalar().unwrap_or(f64::NAN)).collect();
    Ok(points.into_iter().map(|(bindings, chance)| (numbers(values(&bindings)), chance)).collect())
}

/// All that the observations will say about one component, if that is known in advance.
fn information(model: &Model, observations: &[Observation], index: usize) -> Option<f64> {
    let gain: Expr = observations.iter().map(|seen| (&seen.slopes[index] / &seen.sd).pow(2.0)).sum();
    (0..model.steps).map(|step| Some(evaluate(&gain, &[(Model::step(), vec![step as f64])]).ok()?[0])).sum()
}

/// The smallest rule for `law` whose posterior for `theta`, after this much `information`, agrees with a far finer one's.
fn gauss_rule(law: &Distribution, theta: impl Fn(f64) -> f64, information: Option<f64>) -> Option<Rule> {
    let Some(information) = information else { return Some(law.gauss_rule(USUAL_SIZE)) };
    let posterior = |prior: &Rule, seen: f64| {
        let evidence = |(theta, chance): (f64, f64)| chance.ln() - 0.5 * information * (theta - seen).powi(2);
        let most = prior.iter().map(evidence).fold(f64::NEG_INFINITY, f64::max);
        Rule::from_masses(prior.iter().map(|point| (point.0, (evidence(point) - most).exp())))
    };
    let fine = law.gauss_rule(2 * SIZES[SIZES.len() - 1]).map(&theta);
    let sightings = (0..25).map(|k| theta(law.quantile((f64::from(k) + 0.5) / 25.0)));
    let truths: Vec<_> = sightings.map(|seen| (seen, posterior(&fine, seen))).collect();
    SIZES.iter().map(|&size| law.gauss_rule(size)).find(|rule| {
        let prior = rule.map(&theta);
        let agrees = |(seen, truth): &(f64, Rule)| {
            (posterior(&prior, *seen).mean() - truth.mean()).abs() <= ACCURACY * truth.variance().sqrt()
        };
        truths.iter().all(agrees)
    })
}
