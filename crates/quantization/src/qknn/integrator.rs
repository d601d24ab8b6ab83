//! Expectations over a step's noise, as weighted sums over quantized outcomes.

use rand::seq::SliceRandom;
use retrograde_core_types::{Block, Chance, Distribution, Laws, Outcome, Purpose, Source, score, stream};
use retrograde_numerics::{Rule, vectorised};

use super::effort::Effort;
use crate::quadrature;

/// Past this many outcomes in a product of rules, a Latin hypercube takes its place.
const LARGEST_PRODUCT: f64 = 20_000.0;

/// Outcomes of a product rule that weigh less than this are dropped.
const LIGHTEST: f64 = 1e-16;

/// A quantization of the sources of one [`Chance`].
pub(super) struct Integrator {
    /// The rows of the sources whose laws are fixed, and of those whose laws vary by lane.
    fixed: Vec<usize>,
    varying: Vec<usize>,
    /// The joint outcomes of the fixed sources, with their weights.
    outcomes: Vec<(Vec<f64>, f64)>,
    pub nodes: usize,
}

/// Writes the reward that lies ahead of each outcome.
pub(super) type Ahead<'a> = Option<&'a dyn Fn(&Outcome, &mut [f64])>;

impl Integrator {
    pub fn new(chance: &Chance, effort: Effort, stored: bool) -> Self {
        let sources = chance.sources();
        let nodes = effort.quadrature(sources.iter().filter(|source| !source.is_discrete()).count(), stored);
        Self::with_nodes(chance, nodes, effort.level, |_| None)
    }

    /// With `nodes` for each source, but for those that are held at the values that `given` has for their rows.
    pub fn with_nodes(chance: &Chance, nodes: usize, level: i32, given: impl Fn(usize) -> Option<f64>) -> Self {
        let sources = chance.sources();
        let law = |row: usize| if let Source::Fixed(law) = &sources[row] { Some(law) } else { None };
        let (fixed, varying): (Vec<_>, Vec<_>) = (0..sources.len()).partition(|&row| law(row).is_some());
        let laws: Vec<_> = fixed.iter().filter_map(|&row| law(row)).collect();
        let rules: Vec<_> = fixed
            .iter()
            .zip(&laws)
            .map(|(&row, law)| given(row).map_or_else(|| quadrature(law, nodes), Rule::point))
            .collect();
        let outcomes = if rules.len() > 2
            && rules.iter().map(|rule| rule.len() as f64).product::<f64>() > LARGEST_PRODUCT
            && fixed.iter().all(|&row| given(row).is_none())
        {
            hypercube(&laws, 256 << level.min(6))
        } else {
            product(&rules)
        };
        Self { fixed, varying, outcomes, nodes }
    }

    /// About how many outcomes it sums over.
    pub fn size(&self) -> usize {
        self.outcomes.len() * self.nodes.pow(self.varying.len().min(3) as u32)
    }

    /// Calls `visit` with each outcome at `points` and its weight in each lane. Weights are not numbers where a law
    /// is not valid.
    pub fn visit(&self, chance: &Chance, step: usize, points: &Block, visit: &mut dyn FnMut(&Outcome, &[f64])) {
        let lanes = points.lanes();
        let (mut draws, mut weights) = (Block::scratch(chance.sources().len(), lanes), Block::scratch(2, lanes));
        let laws = if self.varying.is_empty() { Vec::new() } else { chance.laws(step, points) };
        let rules: Vec<_> = self.varying.iter().map(|&row| self.rules(&laws[row])).collect();
        let sizes: Vec<_> = rules.iter().map(|rules| rules.iter().map(Rule::len).max().unwrap_or(1)).collect();
        for mut counter in 0..sizes.iter().product() {
            let (own, joint) = weights.as_mut_slice().split_at_mut(lanes);
            own.fill(1.0);
            for ((&row, rules), size) in self.varying.iter().zip(&rules).zip(&sizes) {
                let node = counter % size;
                counter /= size;
                for (lane, (draw, weight)) in draws.row_mut(row).iter_mut().zip(own.iter_mut()).enumerate() {
                    let rule = &rules[laws[row].index(lane)];
                    *draw = rule.nodes[node.min(rule.len() - 1)];
                    *weight *= rule.weights.get(node).unwrap_or(&0.0);
                }
            }
            for (outcome, weight) in &self.outcomes {
                self.fixed.iter().zip(outcome).for_each(|(&row, &value)| draws.row_mut(row).fill(value));
                joint.iter_mut().zip(&*own).for_each(|(joint, own)| *joint = weight * own);
                visit(&chance.outcome(step, points, &draws), joint);
            }
        }
    }

    fn rules(&self, laws: &Laws) -> Vec<Rule> {
        let rule = |law: &Option<Distribution>| match law {
            // An optimal quantizer for each lane would cost more than all the rest.
            Some(law) => quadrature(law, if law.is_discrete() { self.nodes } else { self.nodes.min(16) }),
            None => Rule { nodes: vec![0.0], weights: vec![f64::NAN] },
        };
        laws.distinct().iter().map(rule).collect()
    }

    /// The mean of the reward plus the discounted reward `ahead`, on the scale of [`score`].
    pub fn expect(&self, chance: &Chance, step: usize, points: &Block, ahead: Ahead, out: &mut [f64]) {
        let lanes = points.lanes();
        let mut sums = Block::filled(4, lanes, 0.0);
        let (later, sums_only) = sums.as_mut_slice().split_at_mut(lanes);
        let (total, rest) = sums_only.split_at_mut(lanes);
        let (mass, trouble) = rest.split_at_mut(lanes);
        self.visit(chance, step, points, &mut |outcome, weights| {
            if let Some(ahead) = ahead {
                ahead(outcome, later);
            }
            let (rewards, discounts, weights) =
                (&outcome.reward()[..lanes], &outcome.discount()[..lanes], &weights[..lanes]);
            let (later, total, mass, trouble) =
                (&later[..lanes], &mut total[..lanes], &mut mass[..lanes], &mut trouble[..lanes]);
            vectorised(
                #[inline(always)]
                || {
                    for lane in 0..lanes {
                        let value = score::of_reward(rewards[lane] + score::discounted(discounts[lane], later[lane]));
                        let (weighted, sound) = (weights[lane] * value, !score::is_trouble(value));
                        total[lane] += if sound { weighted } else { 0.0 };
                        mass[lane] += if sound { weights[lane] } else { 0.0 };
                        trouble[lane] += if sound || score::is_negligible(weighted) { 0.0 } else { weighted };
                    }
                },
            );
        });
        for (lane, out) in out.iter_mut().enumerate() {
            *out = score::of_reward(if trouble[lane] == 0.0 { total[lane] / mass[lane] } else { trouble[lane] });
        }
    }
}

pub(super) fn product(rules: &[Rule]) -> Vec<(Vec<f64>, f64)> {
    rules.iter().fold(vec![(Vec::new(), 1.0)], |outcomes, rule| {
        let extend = |(outcome, weight): &(Vec<f64>, f64)| -> Vec<_> {
            rule.iter().map(|(node, own)| ([outcome.as_slice(), &[node]].concat(), weight * own)).collect()
        };
        outcomes.iter().flat_map(extend).filter(|(_, weight)| *weight > LIGHTEST).collect()
    })
}

/// Equally likely outcomes in antithetic pairs, with each continuous source's mean and variance made exact.
fn hypercube(laws: &[&Distribution], count: usize) -> Vec<(Vec<f64>, f64)> {
    let column = |(index, law): (usize, &&Distribution)| {
        let mut ranks: Vec<_> = (0..count).collect();
        let mut rng = stream(count as u64, Purpose::Training, index as u64);
        ranks.truncate(count / 2);
        ranks
            .iter_mut()
            .for_each(|rank| *rank = if rand::RngExt::random(&mut rng) { *rank } else { count - 1 - *rank });
        ranks.shuffle(&mut rng);
        let paired = ranks.iter().flat_map(|&rank| [rank, count - 1 - rank]);
        let values = ndarray::Array1::from_iter(paired.map(|rank| law.quantile((rank as f64 + 0.5) / count as f64)));
        if law.is_discrete() {
            return values;
        }
        let (mean, stretch, (lo, hi)) =
            (values.sum() / count as f64, law.variance().sqrt() / values.std(0.0), law.support());
        values.mapv(|value| (law.mean() + stretch * (value - mean)).clamp(lo, hi))
    };
    let columns: Vec<_> = laws.iter().enumerate().map(column).collect();
    (0..count).map(|outcome| (columns.iter().map(|column| column[outcome]).collect(), 1.0 / count as f64)).collect()
}
