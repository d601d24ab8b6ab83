//! The search for the best admissible control, at a block of states at once.
//!
//! Components are nested: each candidate for an outer one is scored by the best that the inner ones can do with it.
//! Where nesting them all would cost too much, pairs are searched in turn until nothing improves.

mod line;
mod nearest;
pub mod score;
mod tighten;

use serde::{Deserialize, Serialize};

use crate::saved::{Unreadable, require};
use crate::{Block, Candidates, ControlSpec, Spec, Stages};

/// Nesting goes on while a state needs about this many candidates or fewer.
const MOST_NESTED: f64 = 5000.0;
const MOST_SWEEPS: usize = 12;

/// How hard to search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// The usual size of each control, which matters where its range is open or very wide.
    pub scales: Vec<f64>,
    /// The number of points at which a range is sampled before its peaks are climbed.
    pub scan: usize,
    /// The share of the score that may be left ungained.
    pub precision: f64,
}

/// The best controls found.
#[derive(Clone, Debug)]
pub struct Choice {
    /// A row for each component.
    pub controls: Block,
    /// One row: their places on the scale of [`score`].
    pub scores: Block,
}

/// Scores candidates, leaving their limits to the search.
type Worth<'a> = &'a dyn Fn(&Candidates, &mut [f64]);

/// One search of one block.
struct Run<'a> {
    search: &'a Search,
    stages: &'a Stages,
    step: usize,
    domain: Block,
    worth: Worth<'a>,
    /// The share of each limit's tolerance that is allowed.
    slack: f64,
}

/// Some lanes of the block, with the controls fixed so far.
struct Front {
    lanes: Vec<usize>,
    features: Block,
    controls: Block,
}

impl Front {
    fn subset(&self, indices: &[usize]) -> Self {
        let lanes = indices.iter().map(|&index| self.lanes[index]).collect();
        Self { lanes, features: self.features.gather(indices), controls: self.controls.gather(indices) }
    }

    fn len(&self) -> usize {
        self.lanes.len()
    }
}

impl Search {
    /// Checks a search that has been read back.
    pub fn check(&self, spec: &Spec) -> Result<(), Unreadable> {
        let has_scales = self.scales.len() == spec.controls.len() && self.scales.iter().all(|scale| *scale >= 0.0);
        require(has_scales && (3..=100).contains(&self.scan) && self.precision >= 0.0, "the search over controls")
    }

    /// Maximises `worth`, which writes the total reward of each candidate, over the admissible controls at `states`.
    pub fn best(&self, stages: &Stages, step: usize, states: &Block, worth: Worth) -> Choice {
        self.best_within(1.0, stages, step, states, worth)
    }

    pub(crate) fn best_within(&self, slack: f64, stages: &Stages, step: usize, states: &Block, worth: Worth) -> Choice {
        let (domain, specs) = (stages.problem().control_domain(step, states), &stages.problem().spec().controls);
        let run = Run { search: self, stages, step, domain, worth, slack };
        let controls = Block::scratch(specs.len(), states.lanes());
        let mut front =
            Front { lanes: (0..states.lanes()).collect(), features: stages.prepare(step, states), controls };
        for (control, spec) in specs.iter().enumerate() {
            let [lo, hi] = run.hull(control, &front.lanes);
            for (lane, value) in front.controls.row_mut(control).iter_mut().enumerate() {
                *value =
                    if spec.range.is_some() { line::anchor(lo.row(0)[lane], hi.row(0)[lane]) } else { lo.row(0)[lane] };
            }
        }
        let mut order: Vec<_> = (0..specs.len()).collect();
        order.sort_by_key(|&control| specs[control].range.is_some() && !specs[control].integer);
        let scores = if order.len() <= 2 || specs.iter().map(|spec| self.cost(spec)).product::<f64>() <= MOST_NESTED {
            run.optimise(&order, &mut front)
        } else {
            run.sweep(&order, &mut front)
        };
        Choice { controls: front.controls, scores }
    }

    /// About how many candidates one component takes.
    pub fn cost(&self, spec: &ControlSpec) -> f64 {
        let climbed = (self.scan + 6) as f64;
        let range = match spec.range {
            Some([lo, hi]) if spec.integer && hi - lo < line::MOST_ENUMERATED => (hi - lo + 1.0).max(2.0),
            Some(_) => climbed,
            None => 0.0,
        };
        range + spec.values.len() as f64
    }
}

impl Run<'_> {
    fn spec(&self, control: usize) -> &ControlSpec {
        &self.stages.problem().spec().controls[control]
    }

    /// One of a control's rows of the domain.
    fn domain_row(&self, control: usize, row: usize, lanes: &[usize]) -> Block {
        let row = self.stages.problem().spec().domain_row(control) + row;
        self.domain.gather_rows(row..row + 1, lanes)
    }

    /// The least and the greatest value that a control's domain allows.
    fn hull(&self, control: usize, lanes: &[usize]) -> [Block; 2] {
        let spec = self.spec(control);
        let mut ends =
            if spec.range.is_some() { [0, 1] } else { [2, 2] }.map(|row| self.domain_row(control, row, lanes));
        for row in 2..spec.domain_rows() {
            for (lane, &value) in self.domain_row(control, row, lanes).row(0).iter().enumerate() {
                ends[0].row_mut(0)[lane] = ends[0].row(0)[lane].min(value);
                ends[1].row_mut(0)[lane] = ends[1].row(0)[lane].max(value);
            }
        }
        ends
    }

    /// Sets the components in `order` to their best, and gives the scores.
    fn optimise(&self, order: &[usize], front: &mut Front) -> Block {
        let Some((&control, inner)) = order.split_first() else { return self.evaluate(front) };
        let mut best =
            Choice { controls: front.controls.clone(), scores: Block::filled(1, front.len(), f64::NEG_INFINITY) };
        for row in 2..self.spec(control).domain_rows() {
            let values = self.domain_row(control, row, &front.lanes);
            front.controls.row_mut(control).copy_from_slice(values.row(0));
            let scores = self.optimise(inner, front);
            best.offer(None, front, &scores);
        }
        if self.spec(control).range.is_some() {
            line::search(self, control, inner, front, &mut best);
        }
        front.controls = best.controls;
        best.scores
    }

    fn sweep(&self, order: &[usize], front: &mut Front) -> Block {
        // The starting point may lie outside the domain, so the first sweep is taken whatever it scores.
        for &control in order {
            self.optimise(&[control], front);
        }
        let mut best = Choice { scores: self.evaluate(front), controls: front.controls.clone() };
        for _ in 0..MOST_SWEEPS {
            let before = best.scores.clone();
            for pair in (1..order.len()).flat_map(|second| (0..second).map(move |first| [order[first], order[second]]))
            {
                let scores = self.optimise(&pair, front);
                best.offer(None, front, &scores);
                front.controls = best.controls.clone();
            }
            let settled = |(after, before): (&f64, &f64)| after - before <= 10.0 * self.search.precision * after.abs();
            if best.scores.row(0).iter().zip(before.row(0)).all(settled) {
                break;
            }
        }
        best.scores
    }

    fn evaluate(&self, front: &Front) -> Block {
        let candidates = self.stages.decide(self.step, &front.lanes, &front.features, &front.controls);
        let mut scores = Block::scratch(1, front.len());
        let out = scores.row_mut(0);
        (self.worth)(&candidates, out);
        out.iter_mut().for_each(|score| *score = score::of_reward(*score));
        let declared = self.stages.problem().spec().limits.len();
        for (index, limit) in self.stages.limit_specs().iter().enumerate() {
            let band = if index < declared { score::INADMISSIBLE } else { score::FENCED_OUT };
            let per_tolerance = 1.0 / (self.slack * limit.tolerance);
            for (score, excess) in out.iter_mut().zip(candidates.excess(index)) {
                let excess = excess * per_tolerance;
                // Summed, the misses of several limits lead towards the points that meet them all.
                *score += if excess <= 1.0 { 0.0 } else { score::of_excess(band, excess) };
            }
        }
        scores
    }
}

impl Choice {
    /// Takes the controls of `front` where they score better. They belong to the lanes `at`, or to all.
    fn offer(&mut self, at: Option<&[usize]>, front: &Front, scores: &Block) {
        let (best, scores) = (self.scores.row_mut(0), scores.row(0));
        match at {
            None => {
                for row in 0..front.controls.rows() {
                    let (kept, offered) = (self.controls.row_mut(row), front.controls.row(row));
                    for (((kept, offered), score), best) in kept.iter_mut().zip(offered).zip(scores).zip(&*best) {
                        *kept = if score > best { *offered } else { *kept };
                    }
                }
                best.iter_mut()
                    .zip(scores)
                    .for_each(|(best, &score)| *best = if score > *best { score } else { *best });
            }
            Some(at) => {
                for (index, (&lane, &score)) in at.iter().zip(scores).enumerate() {
                    if score > best[lane] {
                        best[lane] = score;
                        self.controls.copy_lane(lane, &front.controls, index);
                    }
                }
            }
        }
    }
}
