//! The Bellman operator on a grid.

use rayon::prelude::*;
use retrograde_core_types::{Block, Choice, Horizon, Objective, SolveError, ValueFunction, Watch, score};
use retrograde_numerics::{Beyond, Grid};

use super::Surface;
use super::surface::confine;
use crate::{Bellman, Chain, Lookahead, Sparse};

const LANES: usize = 128;

/// Runs `work` on blocks of the nodes of `grid`, on all threads. It also gets the number of the block's first node.
pub fn over_nodes<T: Send>(
    grid: &Grid,
    watch: &Watch,
    work: impl Fn(usize, &Block) -> T + Sync,
) -> Result<Vec<T>, SolveError> {
    let block = |first: usize| watch.check().map(|()| work(first, &grid.points(first, LANES.min(grid.size() - first))));
    (0..grid.size()).into_par_iter().step_by(LANES).map(block).collect()
}

/// The reward that `function` puts on each node of `grid`; zero if there is no function.
pub fn rewards_at_nodes(
    grid: &Grid,
    function: Option<&dyn ValueFunction>,
    objective: Objective,
    watch: &Watch,
) -> Result<Vec<f64>, SolveError> {
    let Some(function) = function else { return Ok(vec![0.0; grid.size()]) };
    let blocks = over_nodes(grid, watch, |_, nodes| function.value(0, nodes))?;
    Ok(blocks.iter().flat_map(|block| block.row(0)).map(|payoff| objective.sign() * payoff).collect())
}

pub(super) struct OnGrid {
    pub lookahead: Lookahead,
    pub grid: Grid,
    /// The choices of the last sweep, by block.
    choices: Vec<Choice>,
    moves: Sparse,
    discounts: Option<[f64; 2]>,
}

impl OnGrid {
    pub fn new(lookahead: Lookahead, grid: Grid) -> Self {
        Self { lookahead, grid, choices: Vec::new(), moves: Sparse::default(), discounts: None }
    }

    /// The rows of the chain at some nodes: each outcome's chance, spread over the nodes around where it lands.
    fn rows(&self, nodes: &Block, choice: &Choice) -> Sparse {
        let (stages, mut rows) = (self.lookahead.stages(), Sparse::default());
        let (lanes, features) = ((0..nodes.lanes()).collect::<Vec<_>>(), stages.prepare(0, nodes));
        let candidates = stages.decide(0, &lanes, &features, &choice.controls);
        self.lookahead.noise().visit(stages.ahead(), 0, &candidates.points(), |spread| {
            let (mut next, mut own) = (spread.outcome.states(), Sparse::default());
            confine(&self.grid, &mut next);
            let taps: Vec<_> = self
                .grid
                .axes()
                .iter()
                .enumerate()
                .map(|(row, axis)| axis.weights(next.row(row), Beyond::Line))
                .collect();
            for (lane, outcomes) in spread.points() {
                let goes_on = candidates.alive()[lane] != 0.0 && !score::is_trouble(choice.scores.row(0)[lane]);
                for at in outcomes.filter(|_| goes_on) {
                    let weight = spread.chances[at] * spread.outcome.discount()[at];
                    scatter(&taps, self.grid.strides(), at, (0, weight), &mut own);
                }
                own.end_row();
            }
            own.tidy();
            rows.append(&own);
        });
        rows
    }
}

fn scatter(taps: &[Vec<[(u32, f64); 4]>], strides: &[usize], at: usize, (node, weight): (u32, f64), row: &mut Sparse) {
    let Some((axis, rest)) = taps.split_first() else { return row.push(node, weight) };
    for &(own, share) in axis[at].iter().filter(|(_, share)| (share * weight).abs() > 0.0) {
        scatter(rest, &strides[1..], at, (node + own * strides[0] as u32, weight * share), row);
    }
}

impl Bellman for OnGrid {
    fn size(&self) -> usize {
        self.grid.size()
    }

    fn start(&self) -> usize {
        super::Layout::node_at_start(&self.grid, self.lookahead.stages().problem().spec())
    }

    fn discounts(&self) -> Option<[f64; 2]> {
        self.discounts
    }

    fn sweep(&mut self, values: &[f64], best: &mut [f64], watch: &Watch) -> Result<(), SolveError> {
        let spec = self.lookahead.stages().problem().spec();
        let later = Surface::new(self.grid.clone(), values, spec.objective);
        self.choices = over_nodes(&self.grid, watch, |_, nodes| self.lookahead.choose(nodes, &later))?;
        for (best, &score) in best.iter_mut().zip(self.choices.iter().flat_map(|choice| choice.scores.row(0))) {
            *best = if score::is_trouble(score) { f64::NEG_INFINITY } else { score };
        }
        if spec.horizon != Horizon::Average && self.discounts.is_none() {
            self.chain(watch)?;
            let masses = (0..self.size()).map(|node| self.moves.row(node).1.iter().sum::<f64>());
            self.discounts = Some([0.0, masses.fold(0.0, f64::max)]);
        }
        Ok(())
    }

    fn chain(&mut self, watch: &Watch) -> Result<Chain<'_>, SolveError> {
        let blocks = over_nodes(&self.grid, watch, |first, nodes| self.rows(nodes, &self.choices[first / LANES]))?;
        self.moves.clear();
        blocks.into_iter().for_each(|rows| self.moves.append(&rows));
        Ok(Chain { moves: &self.moves, rows: None })
    }
}
