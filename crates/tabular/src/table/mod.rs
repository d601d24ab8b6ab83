//! A problem with finitely many states, written out.
//!
//! A step goes from a state, by a choice, to a post-decision point, and from there by chance to the next state. Choices
//! that lead to the same point share its row of chances, so a queue of `n` states takes `n^2` entries, not `n^3`.

mod batch;
mod census;
mod diagnosis;
mod explore;
mod menu;
mod policy;

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::{Block, Horizon, Policy, Problem, SolveError, Stages, ValueFunction, Watch};

use self::explore::Explorer;
pub use self::policy::{TABLE_READER, TablePolicy};
use crate::{Bellman, Bracket, Chain, Points, Sparse};

/// The post-decision point of a choice that ends the path. Nothing follows it.
const END: u32 = 0;

/// A thread takes at least about this many entries at a time.
const ENTRIES_PER_TASK: usize = 30_000;

/// The states of one step. With no fixed number of steps, one layer holds them all.
#[derive(Clone, Debug)]
struct Layer {
    points: Points,
    first_state: usize,
    posts: Range<usize>,
}

/// Every state that a problem can reach, with its choices and their outcomes. State 0 is the initial one.
pub struct Table {
    stages: Arc<Stages>,
    layers: Arc<Vec<Layer>>,
    /// For each state, the post-decision point and the sure reward of each admissible choice.
    choices: Sparse,
    /// The place of each choice among all the controls of its state.
    ordinals: Vec<u32>,
    /// For each post-decision point, the discounted chance of each next state.
    moves: Sparse,
    /// For each post-decision point, the mean of the reward that depends on noise.
    rewards: Vec<f64>,
    discounts: [f64; 2],
    /// From the last sweep: the worth of each post-decision point, and each state's best choice and its point.
    ahead: Vec<f64>,
    chosen: Vec<u32>,
    chosen_posts: Vec<u32>,
}

impl Table {
    /// Why `problem` cannot be written out, if that can be told at once.
    pub fn obstacle(problem: &dyn Problem) -> Option<String> {
        let unlisted = |control: &&retrograde_core_types::ControlSpec| control.range.is_some() && !control.integer;
        let control = problem.spec().controls.iter().find(unlisted);
        control.map(|control| format!("the control `{}` is continuous", control.name)).or_else(|| noisy(problem))
    }

    /// Finds all that any policy can reach. It is `Unsuited` if that is endless, or takes more than `megabytes`.
    pub fn explore(problem: Arc<dyn Problem>, megabytes: usize, watch: &Watch) -> Result<Self, SolveError> {
        match Self::obstacle(problem.as_ref()) {
            Some(obstacle) => Err(SolveError::Unsuited(obstacle)),
            None => Explorer::new(problem, None, megabytes)?.run(watch),
        }
    }

    /// Finds all that `policy` can reach, with its control as the only choice in each state.
    pub fn follow(
        problem: Arc<dyn Problem>,
        policy: &dyn Policy,
        megabytes: usize,
        watch: &Watch,
    ) -> Result<Self, SolveError> {
        match noisy(problem.as_ref()) {
            Some(obstacle) => Err(SolveError::Unsuited(obstacle)),
            None => Explorer::new(problem, Some(policy), megabytes)?.run(watch),
        }
    }

    /// The problem.
    pub fn problem(&self) -> &Arc<dyn Problem> {
        self.stages.problem()
    }

    /// The number of choices and of chances, which is the work of one sweep.
    pub fn entries(&self) -> usize {
        self.choices.size() + self.moves.size()
    }

    /// The reward that `function` puts on each state.
    pub fn read(&self, function: &dyn ValueFunction) -> Vec<f64> {
        let sign = self.problem().spec().objective.sign();
        let rewards = |(step, _, states): (usize, usize, Block)| {
            function.value(step, &states).row(0).iter().map(|value| sign * value).collect::<Vec<_>>()
        };
        self.blocks().flat_map_iter(rewards).collect()
    }

    /// All states in blocks, each with its step and the number of its first state.
    fn blocks(&self) -> impl IndexedParallelIterator<Item = (usize, usize, Block)> {
        const LANES: usize = 1024;
        let firsts =
            |(step, layer): (usize, &Layer)| (0..layer.points.count()).step_by(LANES).map(move |at| (step, at));
        let firsts: Vec<_> = self.layers.iter().enumerate().flat_map(firsts).collect();
        firsts.into_par_iter().map(|(step, at)| {
            let Layer { points, first_state, .. } = &self.layers[step];
            (step, first_state + at, points.block(at..points.count().min(at + LANES)))
        })
    }

    /// Solves a problem with a fixed number of steps, from the last to the first. Gives the reward of each state too.
    pub fn induct(&mut self, watch: &Watch) -> Result<(Bracket, Vec<f64>), SolveError> {
        let (mut values, mut best) = (vec![0.0; self.size()], Vec::new());
        for layer in self.layers.clone().iter().rev() {
            watch.check()?;
            best.resize(layer.points.count(), 0.0);
            self.sweep_layer(layer, &values, &mut best);
            values[layer.first_state..][..best.len()].copy_from_slice(&best);
        }
        let rounding = 1e-14 * self.layers.len() as f64 * values[0].abs();
        let bracket = if values[0].is_finite() { Bracket::around(values[0], rounding, true) } else { Bracket::DOOMED };
        Ok((bracket, values))
    }

    fn sweep_layer(&mut self, layer: &Layer, values: &[f64], best: &mut [f64]) {
        let Self { choices, moves, rewards, ahead, .. } = self;
        let rows_per_task = |matrix: &Sparse| 1 + ENTRIES_PER_TASK * matrix.rows() / (matrix.size() + matrix.rows());
        let posts = ahead[layer.posts.clone()].par_iter_mut().zip(layer.posts.clone());
        posts.with_min_len(rows_per_task(moves)).for_each(|(out, post)| *out = rewards[post] + moves.dot(post, values));

        let states = layer.first_state..layer.first_state + best.len();
        let chosen = self.chosen[states.clone()].par_iter_mut().zip(&mut self.chosen_posts[states.clone()]);
        chosen.zip(best).zip(states).with_min_len(rows_per_task(choices)).for_each(
            |(((chosen, post), best), state)| {
                let (posts, rewards) = choices.row(state);
                let (mut most, mut place) = (f64::NEG_INFINITY, 0);
                for (index, (&post, reward)) in posts.iter().zip(rewards).enumerate() {
                    let worth = reward + ahead[post as usize];
                    if worth > most {
                        (most, place) = (worth, index);
                    }
                }
                (*best, *chosen, *post) = (most, place as u32, if most.is_finite() { posts[place] } else { END });
            },
        );
    }
}

fn noisy(problem: &dyn Problem) -> Option<String> {
    problem.spec().sources.iter().any(|source| !source.is_discrete()).then(|| "the noise is continuous".into())
}

impl Bellman for Table {
    fn size(&self) -> usize {
        self.choices.rows()
    }

    fn start(&self) -> usize {
        0
    }

    fn discounts(&self) -> Option<[f64; 2]> {
        (self.problem().spec().horizon != Horizon::Average).then_some(self.discounts)
    }

    fn sweep(&mut self, values: &[f64], best: &mut [f64], watch: &Watch) -> Result<(), SolveError> {
        watch.check()?;
        for layer in self.layers.clone().iter() {
            self.sweep_layer(layer, values, &mut best[layer.first_state..][..layer.points.count()]);
        }
        Ok(())
    }

    fn chain(&mut self, _: &Watch) -> Result<Chain<'_>, SolveError> {
        Ok(Chain { moves: &self.moves, rows: Some(&self.chosen_posts) })
    }
}
