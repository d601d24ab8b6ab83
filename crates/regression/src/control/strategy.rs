//! The policy and the value function: at each step, the best control by the fitted layers.

use std::sync::Arc;

use retrograde_core_types::score::{WALL, discounted, is_negligible, is_trouble, of_reward};
use retrograde_core_types::{Block, Candidates, Choice, Ends, Laws, Policy, Saved, Search, ValueFunction};

use super::frame::{Frame, rows};
use super::layer::{Layer, Link, Runs, Table};
use super::quadrature::Quadrature;
use crate::Scheme;

/// A score loses this many times its size for each width by which a control is outside its trusted range.
const DISTRUST: f64 = 1e3;

type Worth<'a> = &'a dyn Fn(&Candidates, &mut [f64]);

pub(super) struct Strategy {
    pub frame: Arc<Frame>,
    /// From the last step back. Regress-later has none for step 0.
    pub layers: Vec<Layer>,
    /// By step, where it is fitted.
    pub regions: Vec<Ends>,
    pub search: Search,
    /// By step and control, the range within which the fit is trusted.
    pub trusted: Vec<Vec<[f64; 2]>>,
    /// For all of the noise, for the part that moves the state, and for the part that only pays.
    pub whole: Quadrature,
    pub ahead: Quadrature,
    pub side: Quadrature,
}

/// Adds each score times its weight to a total, leaving out trouble that is too rare to count.
fn add_weighted(totals: &mut [f64], weights: &[f64], scores: impl Iterator<Item = f64>) {
    for ((total, &weight), score) in totals.iter_mut().zip(weights).zip(scores) {
        let score = of_reward(score);
        *total += if is_trouble(score) && is_negligible(weight * score) { 0.0 } else { weight * score };
    }
}

impl Strategy {
    pub fn new(
        frame: Arc<Frame>,
        search: Search,
        trusted: Vec<Vec<[f64; 2]>>,
        nodes: Option<usize>,
        level: u32,
    ) -> Self {
        let (spec, stages) = (frame.problem().spec(), &frame.stages);
        // The kink of a choice to stop takes more nodes, and so do the tails of a bet.
        let head_start = 4 * u32::from(spec.stopping && spec.sources.len() < 3) + 2 * u32::from(frame.is_betting());
        let quadrature = |sources| Quadrature::new(sources, nodes, level + head_start);
        let (whole, ahead) = (quadrature(&spec.sources), quadrature(stages.ahead().sources()));
        let side = quadrature(stages.side().map_or(&[], |side| side.sources()));
        Self { frame, layers: Vec::new(), regions: Vec::new(), search, trusted, whole, ahead, side }
    }

    fn layer(&self, step: usize) -> &Layer {
        &self.layers[self.frame.steps - 1 - step]
    }

    /// The most basis functions at any step.
    pub fn size(&self) -> usize {
        self.layers.iter().map(|layer| layer.fitted.size()).max().unwrap_or(0)
    }

    /// One row: the fitted score of each state, once the layers from `step` on are there.
    pub fn scores(&self, step: usize, states: &Block) -> Block {
        let frame = &self.frame;
        if step == frame.steps {
            let mut scores = frame.problem().terminal(states);
            scores.as_mut_slice().iter_mut().for_each(|score| *score = of_reward(frame.sign * *score));
            scores
        } else if frame.scheme == Scheme::Later && step > 0 {
            self.layer(step).at(&frame.features.at(step, states), &rows(states, &frame.levelled))
        } else {
            self.best(step, states).scores
        }
    }

    /// The best controls and their scores.
    pub fn best(&self, step: usize, states: &Block) -> Choice {
        self.with_worth(step, states, |worth| {
            self.search.best(&self.frame.stages, step, states, &|candidates, out| {
                worth(candidates, out);
                self.distrust(step, candidates.controls, out);
            })
        })
    }

    /// One row: the scores of admissible `controls`.
    pub fn scores_of(&self, step: usize, states: &Block, controls: &Block) -> Block {
        let (lanes, prepared) = ((0..states.lanes()).collect::<Vec<_>>(), self.frame.stages.prepare(step, states));
        self.with_worth(step, states, |worth| {
            let mut scores = Block::scratch(1, states.lanes());
            worth(&self.frame.stages.decide(step, &lanes, &prepared, controls), scores.row_mut(0));
            scores
        })
    }

    /// Gives `search` the function that scores candidates at `states`.
    fn with_worth<T>(&self, step: usize, states: &Block, search: impl Fn(Worth) -> T) -> T {
        let frame = &self.frame;
        let by_table = |table: Table| {
            search(&|candidates, out| {
                let ahead = table.read(out.len(), |index| candidates.lanes[index], candidates.moved());
                self.add_present(step, candidates, ahead, out);
            })
        };
        match frame.scheme {
            Scheme::Now => by_table(self.layer(step).table(&frame.features.at(step, states))),
            Scheme::Later
                if frame.is_quiet && step + 1 < frame.steps && self.layer(step + 1).link == Link::Identity =>
            {
                by_table(self.expected_table(step, states))
            }
            Scheme::Later => search(&|candidates, out| {
                self.integrate(step, &states.gather(candidates.lanes), candidates.controls, out)
            }),
            Scheme::Randomized => {
                let features = frame.features.at(step, states);
                search(&|candidates, out| {
                    let mut moved = Block::scratch(frame.steered, out.len());
                    moved.as_mut_slice().copy_from_slice(candidates.moved());
                    let mut ahead =
                        self.layer(step).fitted.at(&Block::stacked(&[&features.gather(candidates.lanes), &moved]));
                    let ceiling = self.layer(step).ends[1];
                    ahead.as_mut_slice().iter_mut().for_each(|ahead| *ahead = ahead.min(ceiling));
                    self.add_present(step, candidates, ahead, out);
                })
            }
        }
    }

    /// Marks down controls far from any that were tried. There the fit is a guess, and a search would feast on its errors.
    fn distrust(&self, step: usize, controls: &Block, scores: &mut [f64]) {
        for (row, &[lo, hi]) in self.trusted[step].iter().enumerate().filter(|(_, ends)| ends[0].is_finite()) {
            for (score, control) in scores.iter_mut().zip(controls.row(row)) {
                let excess = (lo - control).max(control - hi) / (hi - lo);
                if excess > 0.0 && !is_trouble(*score) {
                    *score = (*score - DISTRUST * excess * score.abs()).max(-WALL);
                }
            }
        }
    }

    /// Writes each candidate's own reward plus what lies `ahead` of it.
    fn add_present(&self, step: usize, candidates: &Candidates, mut ahead: Block, out: &mut [f64]) {
        if let Some(side) = self.frame.stages.side() {
            let points = candidates.side_points();
            self.side.each_node(step, &side.laws(step, &points), out.len(), |draws, weights| {
                add_weighted(ahead.row_mut(0), weights, side.outcome(step, &points, draws).reward().iter().copied());
            });
        }
        let parts = candidates.reward().iter().zip(candidates.alive()).zip(ahead.row(0));
        for (out, ((reward, &alive), ahead)) in out.iter_mut().zip(parts) {
            *out = if alive == 0.0 { *reward } else { reward + ahead };
        }
    }

    /// Regress-later in general: the whole step of each candidate, by quadrature.
    fn integrate(&self, step: usize, states: &Block, controls: &Block, out: &mut [f64]) {
        let (problem, sign) = (self.frame.problem(), self.frame.sign);
        let laws = Laws::resolve(&problem.spec().sources, &problem.law_arguments(step, states, controls));
        out.fill(0.0);
        self.whole.each_node(step, &laws, states.lanes(), |draws, weights| {
            let moved = problem.transition(step, states, controls, draws);
            let later = self.scores(step + 1, &moved.next);
            let parts = moved.payoff.row(0).iter().zip(moved.discount.row(0)).zip(later.row(0));
            add_weighted(
                out,
                weights,
                parts.map(|((payoff, &discount), &later)| sign * payoff + discounted(discount, later)),
            );
        });
    }

    /// Regress-later where noise moves only the features: their expectation serves every candidate.
    fn expected_table(&self, step: usize, states: &Block) -> Table<'_> {
        let (frame, layer, ahead) = (&self.frame, self.layer(step + 1), self.frame.stages.ahead());
        let runs = Runs::of(&rows(states, frame.stages.carried()));
        let points = rows(&states.gather(&runs.firsts), &[frame.stages.carried(), &frame.levelled].concat());
        let mut numbers = Block::filled(points.lanes(), layer.grid.size(), 0.0);
        self.ahead.each_node(step, &ahead.laws(step, &points), points.lanes(), |draws, weights| {
            let outcome = ahead.outcome(step, &points, draws);
            let later = layer.numbers(&frame.features.at(step + 1, &outcome.states()));
            for (point, (weight, discount)) in weights.iter().zip(outcome.discount()).enumerate() {
                let terms = numbers.row_mut(point).iter_mut().zip(later.row(point));
                terms.for_each(|(number, later)| *number += weight * discount * later);
            }
        });
        Table { layer, runs, numbers }
    }
}

impl Policy for Strategy {
    fn decide(&self, step: usize, states: &Block) -> Block {
        self.best(step, states).controls
    }

    fn save(&self) -> Option<Saved> {
        super::saved::save(self)
    }

    fn region(&self, step: usize) -> Option<Ends> {
        self.regions.get(step).cloned()
    }
}

impl ValueFunction for Strategy {
    fn value(&self, step: usize, states: &Block) -> Block {
        let mut values = self.scores(step, states);
        for value in values.as_mut_slice() {
            *value = self.frame.sign * if is_trouble(*value) { f64::NEG_INFINITY } else { *value };
        }
        values
    }
}
