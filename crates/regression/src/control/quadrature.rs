//! Expectations over a step's noise.

use std::borrow::Cow;

use rand::seq::SliceRandom;
use retrograde_core_types::{Block, Distribution, Laws, Purpose, Source, stream};
use retrograde_numerics::Rule;
use retrograde_quantization::quadrature;

use super::luck::quantiles;

/// A product of rules with more nodes than this gives way to a scattered rule.
const MOST_PRODUCT: f64 = 1024.0;

/// A product of each source's Gauss or quantized rule. A Gauss rule is exact for polynomials of an affine step.
pub(super) struct Quadrature {
    pub nodes: usize,
    /// The size of the rule for many sources.
    pub scattered: usize,
    /// The rule of each source whose law is fixed.
    fixed: Vec<Option<Rule>>,
}

impl Quadrature {
    pub fn new(sources: &[Source], nodes: Option<usize>, level: u32) -> Self {
        let (first, growth): (f64, f64) = match sources.len() {
            0 | 1 => (5.0, 1.25),
            2 => (4.0, 1.2),
            _ => (3.0, 1.1),
        };
        Self::sized(sources, nodes.unwrap_or((first * growth.powi(level as i32)) as usize), 32 << level.min(5))
    }

    pub fn sized(sources: &[Source], nodes: usize, scattered: usize) -> Self {
        let rule = |source: &Source| if let Source::Fixed(law) = source { Some(quadrature(law, nodes)) } else { None };
        Self { nodes, scattered, fixed: sources.iter().map(rule).collect() }
    }

    /// Gives `visit` the draws and the weight of each node in turn, in each of `lanes`.
    pub fn each_node(&self, step: usize, laws: &[Laws], lanes: usize, mut visit: impl FnMut(&Block, &[f64])) {
        let rule =
            |law: &Option<Distribution>| law.as_ref().map_or(Rule::point(f64::NAN), |law| quadrature(law, self.nodes));
        let rules: Vec<Cow<[Rule]>> = (laws.iter().zip(&self.fixed))
            .map(|(laws, fixed)| match fixed {
                Some(fixed) => std::slice::from_ref(fixed).into(),
                None => laws.distinct().iter().map(rule).collect(),
            })
            .collect();
        let sizes: Vec<_> = rules.iter().map(|rules| rules.iter().map(Rule::len).max().unwrap_or(1)).collect();
        if sizes.len() > 1 && sizes.iter().map(|&size| size as f64).product::<f64>() > MOST_PRODUCT {
            return self.each_scattered(step, laws, lanes, visit);
        }
        let mut draws = Block::scratch(laws.len(), lanes);
        for mut node in 0..sizes.iter().product() {
            let mut weights = Block::filled(1, lanes, 1.0);
            for (source, (rules, size)) in rules.iter().zip(&sizes).enumerate() {
                let index = node % size;
                node /= size;
                let entry =
                    |rule: &Rule| (rule.nodes[index.min(rule.len() - 1)], *rule.weights.get(index).unwrap_or(&0.0));
                let pairs = draws.row_mut(source).iter_mut().zip(weights.row_mut(0));
                let set =
                    |(draw, weight): (&mut f64, &mut f64), own: (f64, f64)| (*draw, *weight) = (own.0, *weight * own.1);
                if let [only] = &rules[..] {
                    let shared = entry(only);
                    pairs.for_each(|pair| set(pair, shared));
                } else {
                    pairs.enumerate().for_each(|(lane, pair)| set(pair, entry(&rules[laws[source].index(lane)])));
                }
            }
            visit(&draws, weights.row(0));
        }
    }

    /// A mirrored Latin hypercube, with another pairing of the sources at each step so that its errors do not add up.
    fn each_scattered(&self, step: usize, laws: &[Laws], lanes: usize, mut visit: impl FnMut(&Block, &[f64])) {
        let (mut rng, size) = (stream(0, Purpose::Training, step as u64), self.scattered);
        let middles: Vec<_> = (0..size).map(|stratum| (stratum as f64 + 0.5) / size as f64).collect();
        let mut chances = Block::scratch(laws.len(), size);
        for source in 0..laws.len() {
            let (drawn, mirrored) = chances.row_mut(source).split_at_mut(size / 2);
            drawn.iter_mut().zip(middles.iter().step_by(2)).for_each(|(chance, middle)| *chance = *middle);
            drawn.shuffle(&mut rng);
            mirrored.iter_mut().zip(&*drawn).for_each(|(mirrored, drawn)| *mirrored = 1.0 - drawn);
        }
        // The middles of strata have too little variance, which a normal can be given back.
        let normal = Distribution::STANDARD_NORMAL;
        let widening =
            (size as f64 / middles.iter().map(|&middle| normal.quantile(middle).powi(2)).sum::<f64>()).sqrt();
        let weights = vec![1.0 / size as f64; lanes];
        for node in 0..size {
            let mut draws = quantiles(laws, &chances.gather(&[node]), lanes);
            for source in (0..laws.len()).filter(|&source| laws[source].distinct() == [Some(normal.clone())]) {
                draws.row_mut(source).iter_mut().for_each(|draw| *draw *= widening);
            }
            visit(&draws, &weights);
        }
    }
}
