//! Each source as a function of the normal and uniform draws that a device can make, and rules for expectations.

use retrograde_core_types::{Distribution, Family, Graph, SolveError, Source, Spec};
use retrograde_expr::Expr;
use retrograde_quantization::{Quantizer, quadrature};

use super::{Choices, Gatherer, at, vector};
use crate::compiler::{normal, uniform};

/// An expectation is an exact sum if there are no more outcomes than this.
const FEW_OUTCOMES: usize = 8;
/// The most points of a quantizer, and the most outcomes that are summed because a gradient needs their chances.
const MOST_POINTS: usize = 32;
/// A count whose law varies is drawn exactly if its mean is below this, and from a skewed normal if not.
const SMALL_MEAN: f64 = 8.0;

/// A term of an expectation. Both parts may use the state and the controls.
#[derive(Clone, Debug)]
pub(crate) struct Branch {
    pub weight: Expr,
    /// A value of each source.
    pub draws: Expr,
}

/// Outcomes and their chances.
type Outcomes = Vec<(f64, Expr)>;

pub(crate) struct Noise {
    /// The variable that stands for the normal draws, then the uniform ones.
    pub seeds: Expr,
    /// The sources in terms of the seeds.
    pub draws: Expr,
    normals: usize,
    /// An unbiased rule: exact over some sources, with an antithetic pair of seeds for the rest.
    branches: Vec<Branch>,
}

impl Noise {
    pub(super) fn new(spec: &Spec, graph: &Graph, choices: &Choices, gather: &mut Gatherer) -> Self {
        let normals = spec.sources.iter().filter(|source| takes_normal(source)).count();
        let seeds = vector("seeds", spec.sources.len());
        let mut next_seed = [normals, 0];
        let draw = |(source, arguments): (&Source, &Vec<Expr>)| {
            let position = &mut next_seed[usize::from(takes_normal(source))];
            *position += 1;
            from_seed(source, arguments, &seeds.entry(*position - 1))
        };
        let draws: Vec<Expr> = spec.sources.iter().zip(&graph.law_arguments).map(draw).collect();
        let mut branches = vec![(Expr::scalar(1.0), draws.clone())];
        for (source, outcomes) in summed_sources(spec, graph, choices).unwrap_or_default() {
            branches = refine(&branches, source, &outcomes);
        }
        let branch =
            |(weight, draws): &(Expr, Vec<Expr>)| Branch { weight: gather.scalar(weight), draws: gather.vector(draws) };
        let branches = branches.iter().map(branch).collect();
        Self { draws: gather.vector(&draws), seeds, normals, branches }
    }

    /// The normal and the uniform draws behind fresh seeds.
    pub fn variables(&self) -> [Expr; 2] {
        [normal("seeds", self.normals), uniform("seeds", self.seeds.shape().len() - self.normals)]
    }

    /// Fresh seeds with the normal ones stretched by `stretch`, and their mirror image.
    pub fn fresh(&self, stretch: f64) -> [Expr; 2] {
        let [normals, uniforms] = self.variables();
        let normals = stretch * normals;
        [[normals.clone(), uniforms.clone()], [-normals, 1.0 - uniforms]].map(|parts| match parts {
            [only, none] | [none, only] if none.shape().is_empty() => only,
            parts => Expr::concat(&parts),
        })
    }

    /// The sources at fresh seeds.
    pub fn sample(&self, stretch: f64) -> Expr {
        at(&self.draws, &self.seeds, &self.fresh(stretch)[0])
    }

    /// An unbiased rule for expectations, with little or no variance.
    pub fn sampled_rule(&self) -> Vec<Branch> {
        let pair = |branch: &Branch| {
            let [first, second] = self.fresh(1.0).map(|seeds| at(&branch.draws, &self.seeds, &seeds));
            let draws = if first == second { vec![first] } else { vec![first, second] };
            let weight = &branch.weight / draws.len() as f64;
            draws.into_iter().map(move |draws| Branch { weight: weight.clone(), draws })
        };
        self.branches.iter().flat_map(pair).collect()
    }

    /// A rule on the points of a quantizer, or on all outcomes if they are few.
    pub fn quantized_rule(&self, spec: &Spec, points: usize, seed: u64) -> Result<Vec<Branch>, SolveError> {
        if self.branches.iter().all(|branch| !branch.draws.depends_on(std::slice::from_ref(&self.seeds))) {
            return Ok(self.branches.clone());
        }
        let (laws, points) = (Self::quantizable(spec).map_err(SolveError::Unsuited)?, points.min(MOST_POINTS));
        let each = ((points as f64).powf(1.0 / laws.len() as f64).round() as usize).max(3);
        if each.saturating_pow(laws.len() as u32) <= MOST_POINTS {
            let mut branches = vec![(Expr::scalar(1.0), vec![Expr::scalar(0.0); laws.len()])];
            for (source, law) in laws.iter().enumerate() {
                branches =
                    refine(&branches, source, &quadrature(law, each).iter().map(|(x, p)| (x, p.into())).collect());
            }
            return Ok(branches
                .into_iter()
                .map(|(weight, draws)| Branch { weight, draws: Expr::concat(&draws) })
                .collect());
        }
        let quantizer = Quantizer::of_copies(laws[0], laws.len(), MOST_POINTS, seed)
            .map_err(|error| SolveError::Unsuited(error.to_string()))?;
        // A quantizer has less variance than its law, by its distortion. Stretching it gives that back.
        let (mean, total) = (laws[0].mean(), laws[0].variance() * laws.len() as f64);
        let stretch = if *laws[0] == Distribution::STANDARD_NORMAL {
            (total / (total - quantizer.distortion())).sqrt()
        } else {
            1.0
        };
        let branch = |(point, &weight): (Vec<f64>, &f64)| Branch {
            weight: weight.into(),
            draws: mean + stretch * (Expr::vector(point) - mean),
        };
        Ok(quantizer.points.outer_iter().map(|point| point.to_vec()).zip(&quantizer.weights).map(branch).collect())
    }

    /// The law of each source, if one quantizer serves every state and step.
    pub fn quantizable(spec: &Spec) -> Result<Vec<&Distribution>, String> {
        let laws = spec.sources.iter().map(|source| if let Source::Fixed(law) = source { Some(law) } else { None });
        let laws: Vec<_> = laws.collect::<Option<_>>().ok_or("a quantizer needs noise whose law stays the same")?;
        let are_copies = laws.iter().all(|law| *law == laws[0] && !law.is_discrete());
        if laws.len() <= 3 || (are_copies && laws.len() <= MOST_POINTS / 3) {
            return Ok(laws);
        }
        Err(format!(
            "a quantizer takes 3 sources of noise, or {} with one continuous law, not {}",
            MOST_POINTS / 3,
            laws.len()
        ))
    }

    /// Whether a gradient sees all that the amounts do to the laws, by sums over outcomes or along paths.
    pub fn is_differentiable(spec: &Spec, graph: &Graph, choices: &Choices) -> bool {
        summed_sources(spec, graph, choices).is_some()
    }
}

/// Each branch once for each outcome of `source`.
fn refine(branches: &[(Expr, Vec<Expr>)], source: usize, outcomes: &Outcomes) -> Vec<(Expr, Vec<Expr>)> {
    let mut refined = Vec::new();
    for ((weight, draws), (value, chance)) in
        branches.iter().flat_map(|branch| outcomes.iter().map(move |o| (branch, o)))
    {
        let mut draws = draws.clone();
        draws[source] = (*value).into();
        refined.push((weight * chance, draws));
    }
    refined
}

/// The sources to sum over: all if that is cheap, or else those whose chances the amounts move. `None` if they cannot be.
fn summed_sources(spec: &Spec, graph: &Graph, choices: &Choices) -> Option<Vec<(usize, Outcomes)>> {
    let amounts: Vec<Expr> = choices.amounts.iter().map(|&control| graph.controls[control].clone()).collect();
    let sum_over = |sources: Vec<usize>, most: usize| {
        let listed = |source: usize| Some((source, outcomes(&spec.sources[source], &graph.law_arguments[source])?));
        let sources: Vec<(usize, Outcomes)> = sources.into_iter().map(listed).collect::<Option<_>>()?;
        (sources.iter().map(|(_, outcomes)| outcomes.len() as f64).product::<f64>() <= most as f64).then_some(sources)
    };
    let is_moved = |&source: &usize| {
        spec.sources[source].is_discrete() && graph.law_arguments[source].iter().any(|x| x.depends_on(&amounts))
    };
    let all = 0..spec.sources.len();
    sum_over(all.clone().collect(), FEW_OUTCOMES).or_else(|| sum_over(all.filter(is_moved).collect(), MOST_POINTS))
}

fn outcomes(source: &Source, arguments: &[Expr]) -> Option<Outcomes> {
    match source {
        Source::Fixed(law) => Some(law.atoms(1e-12)?.iter().map(|(value, chance)| (value, chance.into())).collect()),
        Source::Varying(Family::Categorical(_)) => {
            let total: Expr = arguments.iter().cloned().sum();
            Some(arguments.iter().zip(0..).map(|(weight, index)| (index.into(), weight / &total)).collect())
        }
        Source::Varying(Family::Binomial) if arguments[0].as_scalar() == Some(1.0) => {
            Some(vec![(0.0, 1.0 - &arguments[1]), (1.0, arguments[1].clone())])
        }
        Source::Varying(_) => None,
    }
}

fn takes_normal(source: &Source) -> bool {
    match source {
        Source::Fixed(law) => !law.is_discrete() && !matches!(law, Distribution::Uniform { .. }),
        Source::Varying(family) => matches!(family, Family::Gamma | Family::Poisson | Family::Binomial),
    }
}

/// A draw of `source` that rises with `seed`, or falls.
fn from_seed(source: &Source, arguments: &[Expr], seed: &Expr) -> Expr {
    match (source, arguments) {
        (&Source::Fixed(Distribution::Normal { mean, sd }), _) => mean + sd * seed,
        (&Source::Fixed(Distribution::Uniform { lo, hi }), _) => lo + (hi - lo) * seed,
        (Source::Fixed(law), _) if law.is_discrete() => {
            let levels: Vec<f64> = (0..4096).map(|k| f64::from(k) / 4096.0).collect();
            let Some(atoms) = law.atoms(1e-8) else {
                return seed
                    .lookup(levels.clone(), levels.iter().map(|p| law.quantile(p + 0.5 / 4096.0)).collect::<Vec<_>>());
            };
            let below = atoms.weights.iter().scan(0.0, |total, weight| Some(std::mem::replace(total, *total + weight)));
            seed.lookup(below.collect::<Vec<_>>(), atoms.nodes.clone())
        }
        (Source::Fixed(law), _) => {
            let scores: Vec<f64> = (-176..=176).map(|k| f64::from(k) / 32.0).collect();
            let quantiles = scores.iter().map(|&z| law.quantile(Distribution::STANDARD_NORMAL.cdf(z)));
            seed.interp(scores.clone(), quantiles.collect::<Vec<_>>())
        }
        (Source::Varying(Family::Categorical(count)), weights) => {
            let sums = Expr::concat(weights).cumsum().components();
            sums[..count - 1].iter().map(|sum| sum.less_equal(seed * &sums[count - 1])).sum()
        }
        (Source::Varying(Family::Geometric), [p]) => (seed.log() / p.log()).floor(),
        // Wilson and Hilferty's cube.
        (Source::Varying(Family::Gamma), [shape]) => {
            shape * (1.0 - 1.0 / (9.0 * shape) + seed / (9.0 * shape).sqrt()).max(0.0).pow(3.0)
        }
        (Source::Varying(Family::Poisson), [mean]) => {
            count(seed, mean, &1.0.into(), (-mean).exp(), |k| mean / (k + 1.0))
        }
        (Source::Varying(Family::Binomial), [trials, p]) => {
            // The rarer of success and failure is counted.
            let (rare, flipped) = (p.min(1.0 - p), p.greater(0.5));
            let ratio = |k: f64| (trials - k).max(0.0) / (k + 1.0) * (&rare / (1.0 - &rare));
            let drawn = count(seed, &(trials * &rare), &(1.0 - &rare), (1.0 - &rare).pow(trials), ratio).min(trials);
            flipped.select(trials - &drawn, drawn)
        }
        (Source::Varying(family), _) => unreachable!("{family:?} has its arguments"),
    }
}

/// A count with variance `mean * dispersion`, given its chance of zero and the ratio of each chance to the one before.
fn count(normal: &Expr, mean: &Expr, dispersion: &Expr, mut chance: Expr, ratio: impl Fn(f64) -> Expr) -> Expr {
    let level = normal.normcdf().min(1.0 - 1e-6);
    let (mut below, mut exact) = (chance.clone(), Expr::scalar(0.0));
    for k in 0..3 * SMALL_MEAN as usize {
        exact = exact + below.less(&level);
        chance = chance * ratio(k as f64);
        below = below + &chance;
    }
    let skewed = mean + (mean * dispersion).sqrt() * normal + (2.0 * dispersion - 1.0) * (normal * normal - 1.0) / 6.0;
    mean.less(SMALL_MEAN).select(exact, (skewed + 0.5).floor().max(0.0))
}
