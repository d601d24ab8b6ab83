//! One thread's share of the search: the choices of some states, or the moves from some post-decision points.

use std::ops::Range;
use std::sync::Arc;

use retrograde_core_types::rollout::inadmissible;
use retrograde_core_types::{Block, Policy, SolveError, Stages, score};

use super::menu::Menu;
use crate::points::MISSING;
use crate::{Noise, Points, Sparse};

/// Rows whose columns are the numbers of points, or [`MISSING`] for points that have none yet.
pub(super) struct Batch {
    pub rows: Sparse,
    /// The coordinates of the missing points, one after another.
    pub missed: Vec<f64>,
    /// For choices: the place of each among its state's controls.
    pub ordinals: Vec<u32>,
    /// For moves: the mean reward of each row.
    pub rewards: Vec<f64>,
    pub discounts: [f64; 2],
}

impl Batch {
    /// The column of a choice that ends the path.
    pub const ENDS: u32 = MISSING - 1;

    fn new(entries: usize) -> Self {
        let rows =
            Sparse { starts: vec![0], columns: Vec::with_capacity(entries), entries: Vec::with_capacity(entries) };
        Self { rows, missed: Vec::new(), ordinals: Vec::new(), rewards: Vec::new(), discounts: [f64::INFINITY, 0.0] }
    }

    /// Notes the point in one lane as missing, and says whether it is finite.
    fn miss(&mut self, points: &[f64], lanes: usize, lane: usize) -> bool {
        let first = self.missed.len();
        self.missed.extend(points.iter().skip(lane).step_by(lanes));
        self.missed[first..].iter().all(|coordinate| coordinate.is_finite())
    }
}

/// A reward, or minus infinity if it is trouble.
pub(super) fn sound(reward: f64) -> f64 {
    if reward.abs() < score::WALL { reward } else { f64::NEG_INFINITY }
}

pub(super) struct Expansion<'a> {
    stages: Arc<Stages>,
    pub policy: Option<&'a dyn Policy>,
    ahead: Noise,
    side: Option<Noise>,
}

impl<'a> Expansion<'a> {
    pub fn new(stages: Arc<Stages>, policy: Option<&'a dyn Policy>) -> Result<Self, SolveError> {
        let (ahead, side) = (Noise::exact(stages.ahead())?, stages.side().map(Noise::exact).transpose()?);
        Ok(Self { stages, policy, ahead, side })
    }

    pub fn follows(&self) -> bool {
        self.policy.is_some()
    }

    pub fn outcomes(&self) -> usize {
        self.ahead.size()
    }

    /// The admissible choices at some `lanes` of `states`, which have `counts` controls. `posts` are the known points.
    pub fn choices(
        &self,
        step: usize,
        states: &Block,
        menu: &Menu,
        lanes: &Range<usize>,
        counts: &[usize],
        posts: Option<&Points>,
    ) -> Batch {
        let (stages, counts) = (self.stages.as_ref(), &counts[lanes.clone()]);
        let states = states.gather(&lanes.clone().collect::<Vec<_>>());
        let controls =
            self.policy.map_or_else(|| menu.controls(lanes.clone(), counts), |own| own.decide(step, &states));
        let mut owners = Vec::with_capacity(controls.lanes());
        counts.iter().enumerate().for_each(|(lane, count)| owners.resize(owners.len() + count, lane));
        let mut batch = Batch::new(owners.len());
        if owners.is_empty() {
            counts.iter().for_each(|_| batch.rows.end_row());
            return batch;
        }
        let features = stages.prepare(step, &states).gather(&owners);
        let candidates = stages.decide(step, &owners, &features, &controls);
        let (mut rewards, alive) = (candidates.reward().to_vec(), candidates.alive());
        if let Some((noise, side)) = self.side.as_ref().zip(stages.side()) {
            let noisy = noise.expect(side, step, &candidates.side_points(), |_, _| ());
            (0..owners.len()).filter(|&at| alive[at] != 0.0).for_each(|at| rewards[at] += noisy.row(0)[at]);
        }
        if self.follows() || !stages.problem().spec().limits.is_empty() {
            let barred = inadmissible(stages.problem().as_ref(), step, &states.gather(&owners), &controls);
            barred.into_iter().for_each(|(at, _)| rewards[at] = f64::NEG_INFINITY);
        }
        let (points, mut first) = (candidates.points(), 0);
        let known =
            posts.map_or_else(|| vec![MISSING; owners.len()], |own| own.find_all(points.as_slice(), owners.len()));
        batch.ordinals.reserve(owners.len());
        for count in counts {
            for at in (first..first + count).filter(|&at| sound(rewards[at]) > f64::NEG_INFINITY) {
                let post = if alive[at] == 0.0 { Batch::ENDS } else { known[at] };
                if post == MISSING {
                    batch.miss(points.as_slice(), owners.len(), at);
                } else if post == Batch::ENDS {
                    batch.discounts[0] = 0.0;
                }
                batch.rows.push(post, rewards[at]);
                batch.ordinals.push((at - first) as u32);
            }
            batch.rows.end_row();
            first += count;
        }
        batch
    }

    /// Where noise takes each of `posts`. `states` are the known ones. A point that risks trouble gets an empty row.
    pub fn moves(&self, step: usize, posts: &Block, states: &Points) -> Batch {
        let mut batch = Batch::new(posts.lanes() * self.outcomes().min(1 << 16));
        self.ahead.visit(self.stages.ahead(), step, posts, |spread| {
            let (next, lanes) = (spread.outcome.next(), spread.chances.len());
            let (rewards, discounts, known) =
                (spread.outcome.reward(), spread.outcome.discount(), states.find_all(next, lanes));
            for (_, outcomes) in spread.points() {
                let (entries, missed) = (batch.rows.size(), batch.missed.len());
                let (mut reward, mut mass, mut defined) = (0.0, 0.0, true);
                for at in outcomes {
                    let weight = spread.chances[at] * discounts[at];
                    (reward, mass) = (reward + spread.chances[at] * rewards[at], mass + weight);
                    if weight != 0.0 {
                        defined &= weight > 0.0 && (known[at] != MISSING || batch.miss(next, lanes, at));
                        batch.rows.push(known[at], weight);
                    }
                }
                if defined && mass.is_finite() && sound(reward).is_finite() {
                    batch.discounts = [batch.discounts[0].min(mass), batch.discounts[1].max(mass)];
                } else {
                    reward = f64::NEG_INFINITY;
                    batch.rows.columns.truncate(entries);
                    batch.rows.entries.truncate(entries);
                    batch.missed.truncate(missed);
                }
                batch.rewards.push(reward);
                batch.rows.end_row();
            }
        });
        batch
    }
}
