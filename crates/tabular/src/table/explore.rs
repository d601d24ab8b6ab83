//! The breadth-first search that writes a table out.
//!
//! Threads expand states and look up what they lead to. Only the numbering of new points is done in turn, so the
//! numbers do not depend on the threads.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::rollout::nearest;
use retrograde_core_types::{Policy, Problem, SolveError, Stages, StateKind, Watch};

use super::batch::{Batch, Expansion};
use super::census::Census;
use super::menu::Menu;
use super::{END, Layer, Table};
use crate::points::MISSING;
use crate::{Points, Sparse};

const STATES_AT_ONCE: usize = 8192;
const LANES_PER_TASK: usize = 4096;
const TASKS_AT_ONCE: usize = 32;

/// What an iteration needs for each state, beyond the table and a copy of one policy's rows.
const BYTES_PER_STATE: usize = 180;

pub(super) struct Explorer<'a> {
    table: Table,
    expansion: Expansion<'a>,
    layers: Vec<Layer>,
    /// The post-decision points that can still be met again, or that await their rows; and the first one's number.
    posts: Points,
    first_post: usize,
    census: Census,
    megabytes: usize,
}

impl<'a> Explorer<'a> {
    pub fn new(
        problem: Arc<dyn Problem>,
        policy: Option<&'a dyn Policy>,
        megabytes: usize,
    ) -> Result<Self, SolveError> {
        let mut points = Points::of_states(problem.as_ref());
        points.insert(&problem.spec().initial(1).lane(0));
        let stages = Arc::new(Stages::new(problem)?);
        let mut moves = Sparse::default();
        moves.end_row();
        Ok(Self {
            expansion: Expansion::new(stages.clone(), policy)?,
            layers: vec![Layer { points, first_state: 0, posts: 1..1 }],
            posts: Points::exact(stages.post().len()),
            first_post: 1,
            census: Census::new(stages.problem().as_ref()),
            megabytes,
            table: Table {
                stages,
                layers: Arc::default(),
                choices: Sparse::default(),
                ordinals: Vec::new(),
                moves,
                rewards: vec![0.0],
                discounts: [f64::INFINITY, 0.0],
                ahead: Vec::new(),
                chosen: Vec::new(),
                chosen_posts: Vec::new(),
            },
        })
    }

    pub fn run(mut self, watch: &Watch) -> Result<Table, SolveError> {
        let problem = self.table.problem().clone();
        let steps = problem.spec().steps();
        for step in 0..steps.unwrap_or(1) {
            if steps.is_some() {
                let Layer { points, first_state, .. } = &self.layers[step];
                self.layers.push(Layer {
                    points: points.emptied(),
                    first_state: first_state + points.count(),
                    posts: 0..0,
                });
            }
            self.forget_posts();
            let first_post = self.first_post;
            self.expand_layer(step, watch)?;
            self.layers[step].posts = first_post..self.table.moves.rows();
        }
        if let Some(steps) = steps {
            let (points, sign) = (&self.layers[steps].points, problem.spec().objective.sign());
            for payoff in problem.terminal(&points.block(0..points.count())).row(0) {
                self.table.choices.push_row(&[END], &[super::batch::sound(sign * payoff)]);
                self.table.ordinals.push(0);
            }
        }
        let (size, posts) = (self.table.choices.rows(), self.table.moves.rows());
        let (layers, ahead) = (Arc::new(self.layers), vec![0.0; posts]);
        Ok(Table { layers, ahead, chosen: vec![0; size], chosen_posts: vec![END; size], ..self.table })
    }

    fn forget_posts(&mut self) {
        (self.posts, self.first_post) = (self.posts.emptied(), self.table.moves.rows());
    }

    fn expand_layer(&mut self, step: usize, watch: &Watch) -> Result<(), SolveError> {
        let problem = self.table.problem().clone();
        let mut done = 0;
        while done < self.layers[step].points.count() {
            let found = self.layers[step].points.count();
            watch.working("listing the states", done, found)?;
            let states = self.layers[step].points.block(done..found.min(done + STATES_AT_ONCE));
            let menu = Menu::new(problem.as_ref(), step, &states);
            let counts = if self.expansion.follows() { vec![1; states.lanes()] } else { menu.counts()? };
            for tasks in tasks(&counts).chunks(TASKS_AT_ONCE) {
                let posts = self.table.stages.is_tabulable().then_some(&self.posts);
                let choose = |lanes: &Range<usize>| self.expansion.choices(step, &states, &menu, lanes, &counts, posts);
                self.add_choices(tasks.par_iter().map(choose).collect());
                self.add_moves(step, watch)?;
            }
            done += states.lanes();
        }
        Ok(())
    }

    fn add_choices(&mut self, batches: Vec<Batch>) {
        let shared = self.table.stages.is_tabulable();
        if !shared {
            self.forget_posts();
        }
        for mut batch in batches {
            let mut missed = batch.missed.iter();
            let mut point = vec![0.0; self.posts.dimensions()];
            for post in &mut batch.rows.columns {
                *post = match *post {
                    Batch::ENDS => END,
                    MISSING => {
                        point.iter_mut().zip(&mut missed).for_each(|(out, coordinate)| *out = *coordinate);
                        (self.first_post + if shared { self.posts.insert(&point) } else { self.posts.push(&point) })
                            as u32
                    }
                    known => self.first_post as u32 + known,
                };
            }
            self.table.choices.append(&batch.rows);
            self.table.ordinals.extend(batch.ordinals);
            self.widen_discounts(batch.discounts);
        }
    }

    /// Gives a row to each post-decision point that has none.
    fn add_moves(&mut self, step: usize, watch: &Watch) -> Result<(), SolveError> {
        let waiting = self.table.moves.rows() - self.first_post..self.posts.count();
        let per_task = (LANES_PER_TASK / self.expansion.outcomes()).max(1);
        let firsts: Vec<_> = waiting.clone().step_by(per_task).collect();
        let (target, problem) = (self.layers.len() - 1, self.table.problem().clone());
        let ranges = problem.state_ranges(step + 1);
        for firsts in firsts.chunks(TASKS_AT_ONCE) {
            watch.check()?;
            let expand = |&first: &usize| {
                let posts = self.posts.block(first..waiting.end.min(first + per_task));
                self.expansion.moves(step, &posts, &self.layers[target].points)
            };
            let mut batches: Vec<_> = firsts.par_iter().map(expand).collect();
            for (batch, first) in batches.iter_mut().zip(firsts) {
                if let Some(entry) = self.number_states(batch, &ranges) {
                    let post = self.first_post + first + batch.rows.starts.partition_point(|&start| start <= entry) - 1;
                    return Err(self.table.escape(&self.layers, post as u32, self.expansion.policy).into());
                }
            }
            batches.par_iter_mut().for_each(|batch| batch.rows.tidy());
            for batch in batches {
                self.table.moves.append(&batch.rows);
                self.table.rewards.extend(batch.rewards);
                self.widen_discounts(batch.discounts);
            }
            self.check_size()?;
        }
        self.check_size()
    }

    /// Gives the first entry that leads to a state that is not allowed, if any does.
    fn number_states(&mut self, batch: &mut Batch, ranges: &[[f64; 2]]) -> Option<usize> {
        let (Layer { points, first_state, .. }, specs) =
            (self.layers.last_mut()?, &self.table.stages.problem().spec().states);
        let (mut missed, mut point) = (batch.missed.iter(), vec![0.0; specs.len()]);
        for (entry, state) in batch.rows.columns.iter_mut().enumerate() {
            if *state == MISSING {
                for (((out, spec), &[lo, hi]), &value) in point.iter_mut().zip(specs).zip(ranges).zip(&mut missed) {
                    let allowed = match &spec.kind {
                        StateKind::Real => value,
                        StateKind::Integer => value.round(),
                        StateKind::Values(values) => nearest(values, value),
                    };
                    *out = allowed.max(lo).min(hi);
                    if (*out - value).abs() > 1e-7 * value.abs().max(spec.initial.abs()).max(1e-5) {
                        return Some(entry);
                    }
                }
                let known = points.count();
                *state = points.insert(&point) as u32;
                if points.count() > known {
                    self.census.add(&point);
                }
            }
            *state += *first_state as u32;
        }
        None
    }

    fn widen_discounts(&mut self, [least, greatest]: [f64; 2]) {
        let discounts = &mut self.table.discounts;
        *discounts = [discounts[0].min(least), discounts[1].max(greatest)];
    }

    fn check_size(&self) -> Result<(), SolveError> {
        let Table { choices, moves, .. } = &self.table;
        let last = &self.layers[self.layers.len() - 1];
        let states = last.first_state + last.points.count();
        let own = choices.bytes() + 4 * choices.size() + moves.bytes() + 16 * moves.rows() + self.posts.bytes();
        let copied = moves.bytes() * choices.rows().min(moves.rows()) / moves.rows();
        let bytes = own + copied + states * (BYTES_PER_STATE + last.points.bytes() / last.points.count().max(16));
        self.census.check(self.table.problem().spec())?;
        if bytes / 1_000_000 >= self.megabytes || states.max(moves.rows()) > 1 << 31 {
            Err(SolveError::Unsuited(format!(
                "listing the states takes more than the {} MB that the option `memory` allows",
                self.megabytes
            )))
        } else {
            Ok(())
        }
    }
}

/// Runs of states with about [`LANES_PER_TASK`] controls in all.
fn tasks(counts: &[usize]) -> Vec<Range<usize>> {
    let (mut tasks, mut first, mut lanes) = (Vec::new(), 0, 0);
    for (state, count) in counts.iter().enumerate() {
        lanes += count;
        if lanes >= LANES_PER_TASK || state + 1 == counts.len() {
            tasks.push(first..state + 1);
            (first, lanes) = (state + 1, 0);
        }
    }
    tasks
}
