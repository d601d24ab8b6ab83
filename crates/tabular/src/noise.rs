//! The outcomes of a step's noise, laid out point by point.

use std::collections::HashMap;

use retrograde_core_types::{Block, Chance, Distribution, Outcome, SolveError, Source, score};
use retrograde_numerics::Rule;

/// The chance that is left out of the far tails of a count.
const TAIL: f64 = 1e-14;

/// Joint outcomes that are less likely than this are dropped.
const LIGHTEST: f64 = 1e-17;
const MOST_OUTCOMES: usize = 1 << 21;

/// About this many outcomes are worked out at once, which keeps them in the cache.
const LANES: usize = 2048;

/// Gives a rule of about so many nodes for a law.
pub type Quadrature = fn(&Distribution, usize) -> Rule;

/// The joint outcomes of some sources: a row of draws for each source, and their chances.
#[derive(Clone, Debug)]
struct Joint {
    draws: Vec<Vec<f64>>,
    chances: Vec<f64>,
}

/// What stands for the noise of one [`Chance`] in expectations.
#[derive(Clone, Debug)]
pub struct Noise {
    quadrature: Quadrature,
    nodes: usize,
    /// The rule of each source whose law is fixed.
    fixed: Vec<Option<Rule>>,
    /// Their joint outcomes, if no law varies.
    shared: Option<Joint>,
}

/// All the outcomes at some neighbouring points.
pub struct Spread<'a> {
    /// The lane of the first point.
    pub first: usize,
    /// Where each point's outcomes start, and where the last one's end.
    pub starts: &'a [usize],
    /// The chance of each outcome; not a number where a law is not valid.
    pub chances: &'a [f64],
    /// The draws behind each.
    pub draws: &'a Block,
    /// What they lead to.
    pub outcome: &'a Outcome,
}

impl Spread<'_> {
    /// Each point's lane, with the lanes of its outcomes.
    pub fn points(&self) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
        (self.first..).zip(self.starts.windows(2).map(|ends| ends[0]..ends[1]))
    }
}

impl Noise {
    /// Every outcome of laws that are all discrete.
    pub fn exact(chance: &Chance) -> Result<Self, SolveError> {
        Self::new(chance, |law, _| law.atoms(TAIL).unwrap_or_else(invalid), 0)
    }

    /// About `nodes` outcomes for each source.
    pub fn new(chance: &Chance, quadrature: Quadrature, nodes: usize) -> Result<Self, SolveError> {
        let rule = |source: &Source| if let Source::Fixed(law) = source { Some(quadrature(law, nodes)) } else { None };
        let fixed: Vec<_> = chance.sources().iter().map(rule).collect();
        let known: Vec<_> = fixed.iter().flatten().collect();
        let valid = known.iter().all(|rule| !rule.weights[0].is_nan());
        let joint = Joint::of(&known).filter(|_| valid).ok_or_else(|| {
            SolveError::Unsuited(format!("the noise of one step has more than {MOST_OUTCOMES} outcomes"))
        })?;
        Ok(Self { quadrature, nodes, shared: (known.len() == fixed.len()).then_some(joint), fixed })
    }

    /// About how many outcomes a point has.
    pub fn size(&self) -> usize {
        let own = self.fixed.iter().map(|rule| rule.as_ref().map_or(4, Rule::len));
        self.shared.as_ref().map_or_else(|| own.fold(1, usize::saturating_mul), |joint| joint.chances.len())
    }

    /// Shows `visit` the outcomes at all `points`, a few points at a time and in order.
    pub fn visit(&self, chance: &Chance, step: usize, points: &Block, mut visit: impl FnMut(Spread)) {
        let (own, of_lane) = if self.shared.is_some() { Default::default() } else { self.joints(chance, step, points) };
        let joint = |lane: usize| self.shared.as_ref().unwrap_or_else(|| &own[of_lane[lane]]);
        let (mut first, mut starts) = (0, Vec::new());
        while first < points.lanes() {
            starts.clear();
            starts.push(0);
            let (mut end, mut lanes) = (first, 0);
            while end < points.lanes() && lanes < LANES {
                lanes += joint(end).chances.len();
                starts.push(lanes);
                end += 1;
            }
            let (mut repeated, mut draws, mut chances) = (
                Block::scratch(points.rows(), lanes),
                Block::scratch(self.fixed.len(), lanes),
                Block::scratch(1, lanes),
            );
            for (lane, ends) in (first..).zip(starts.windows(2)) {
                let (own, joint) = (ends[0]..ends[1], joint(lane));
                (0..points.rows()).for_each(|row| repeated.row_mut(row)[own.clone()].fill(points.row(row)[lane]));
                for (row, values) in joint.draws.iter().enumerate() {
                    draws.row_mut(row)[own.clone()].copy_from_slice(values);
                }
                chances.row_mut(0)[own].copy_from_slice(&joint.chances);
            }
            let outcome = &chance.outcome(step, &repeated, &draws);
            visit(Spread { first, starts: &starts, chances: chances.row(0), draws: &draws, outcome });
            first = end;
        }
    }

    /// The distinct joint laws at `points`, and which each has.
    fn joints(&self, chance: &Chance, step: usize, points: &Block) -> (Vec<Joint>, Vec<usize>) {
        let laws = chance.laws(step, points);
        let rule =
            |law: &Option<Distribution>| law.as_ref().map_or_else(invalid, |law| (self.quadrature)(law, self.nodes));
        let rules: Vec<Vec<_>> = (laws.iter().zip(&self.fixed))
            .map(|(laws, fixed)| {
                fixed.clone().map_or_else(|| laws.distinct().iter().map(rule).collect(), |own| vec![own])
            })
            .collect();
        let (mut joints, mut seen, mut key) = (Vec::new(), HashMap::<Vec<usize>, usize>::new(), Vec::new());
        let number = |lane: usize| {
            key.clear();
            key.extend(laws.iter().map(|laws| laws.index(lane)));
            seen.get(&key).copied().unwrap_or_else(|| {
                let own: Vec<_> = rules.iter().zip(&key).map(|(rules, &index)| &rules[index]).collect();
                joints.push(
                    Joint::of(&own).unwrap_or(Joint { draws: vec![vec![0.0]; own.len()], chances: vec![f64::NAN] }),
                );
                seen.insert(key.clone(), joints.len() - 1);
                joints.len() - 1
            })
        };
        let of_lane = (0..points.lanes()).map(number).collect();
        (joints, of_lane)
    }

    /// At each of `points`, the mean of the reward plus the discounted reward that `ahead` writes for the next states,
    /// on the scale of [`score`].
    pub fn expect(&self, chance: &Chance, step: usize, points: &Block, ahead: impl Fn(&Outcome, &mut [f64])) -> Block {
        let mut means = Block::scratch(1, points.lanes());
        self.visit(chance, step, points, |spread| {
            let mut later = Block::filled(1, spread.chances.len(), 0.0);
            ahead(spread.outcome, later.row_mut(0));
            let (rewards, discounts, later) = (spread.outcome.reward(), spread.outcome.discount(), later.row(0));
            for (lane, outcomes) in spread.points() {
                let weighted = outcomes.map(|at| {
                    let worth = score::of_reward(rewards[at] + score::discounted(discounts[at], later[at]));
                    let weighted = spread.chances[at] * worth;
                    if score::is_trouble(worth) && score::is_negligible(weighted) { 0.0 } else { weighted }
                });
                means.row_mut(0)[lane] = score::of_reward(weighted.sum());
            }
        });
        means
    }
}

fn invalid() -> Rule {
    Rule { nodes: vec![0.0], weights: vec![f64::NAN] }
}

impl Joint {
    /// `None` if there are too many outcomes.
    fn of(rules: &[&Rule]) -> Option<Self> {
        let mut joint = Self { draws: Vec::new(), chances: vec![1.0] };
        for rule in rules {
            if joint.chances.len() * rule.len() > MOST_OUTCOMES {
                return None;
            }
            let mut longer = Self { draws: vec![Vec::new(); joint.draws.len() + 1], chances: Vec::new() };
            for (earlier, &chance) in joint.chances.iter().enumerate() {
                for (node, weight) in rule.iter().filter(|(_, weight)| !(0.0..LIGHTEST).contains(&(chance * weight))) {
                    let draws = joint.draws.iter().map(|row| row[earlier]).chain([node]);
                    longer.draws.iter_mut().zip(draws).for_each(|(row, draw)| row.push(draw));
                    longer.chances.push(chance * weight);
                }
            }
            joint = longer;
        }
        Some(joint)
    }
}
