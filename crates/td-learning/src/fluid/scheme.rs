//! The fluid model's equation on a grid, by upwind differences.
//!
//! A drift `f` along an axis becomes a jump to the neighbouring node, a distance `h` away, at the rate `|f| / h`. The
//! equation is then that of a Markov chain, which policy iteration solves.

use std::sync::Arc;

use retrograde_core_types::{
    Block, Candidates, Horizon, Problem, Search, SolveError, Spec, Stages, Transition, Watch, score,
};
use retrograde_numerics::Grid;
use retrograde_quantization::quadrature;
use retrograde_tabular::grid::{Layout, over_nodes};
use retrograde_tabular::{Bellman, Chain, Noise, Sparse};

use super::Approximation;

/// A drift out of the states' range costs this many times what it could gain. The search finds a kink more exactly than
/// the edge of a cliff.
const PENALTY: f64 = 10.0;

/// A problem without the limits that keep every outcome of the noise in range. In a fluid model only the mean moves.
struct Unfenced {
    problem: Arc<dyn Problem>,
    spec: Spec,
    kept: Vec<usize>,
}

impl Problem for Unfenced {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn transition(&self, step: usize, states: &Block, controls: &Block, draws: &Block) -> Transition {
        self.problem.transition(step, states, controls, draws)
    }

    fn control_domain(&self, step: usize, states: &Block) -> Block {
        self.problem.control_domain(step, states)
    }

    fn limits(&self, step: usize, states: &Block, controls: &Block) -> Block {
        let (all, mut kept) =
            (self.problem.limits(step, states, controls), Block::scratch(self.kept.len(), states.lanes()));
        self.kept.iter().enumerate().for_each(|(row, &limit)| kept.row_mut(row).copy_from_slice(all.row(limit)));
        kept
    }

    fn law_arguments(&self, step: usize, states: &Block, controls: &Block) -> Block {
        self.problem.law_arguments(step, states, controls)
    }
}

pub(super) struct Scheme {
    stages: Stages,
    search: Search,
    noise: Noise,
    approximation: Approximation,
    pub grid: Grid,
    ranges: Vec<[f64; 2]>,
    /// The controls of the last sweep, by block.
    pub controls: Vec<Block>,
    moves: Sparse,
    greatest_discount: f64,
}

impl Scheme {
    pub fn new(
        problem: &Arc<dyn Problem>,
        approximation: Approximation,
        grid: Grid,
        search: Search,
    ) -> Result<Self, SolveError> {
        let mut spec = problem.spec().clone();
        let kept = (0..spec.limits.len()).filter(|&limit| spec.limits[limit].state.is_none()).collect();
        spec.limits.retain(|limit| limit.state.is_none());
        let nodes = if spec.sources.len() == 1 { 32 } else { 3 };
        let stages = Stages::plain(Arc::new(Unfenced { problem: problem.clone(), spec, kept }));
        let (noise, ranges) = (Noise::new(stages.ahead(), quadrature, nodes)?, problem.state_ranges(0));
        let (controls, moves) = Default::default();
        Ok(Self { stages, search, noise, approximation, grid, ranges, controls, moves, greatest_discount: 0.0 })
    }

    /// For states and controls, a row each of: the mean reward, the mean discount, and for each state its drift and its
    /// variance.
    fn moments(&self, points: &Block) -> Block {
        let size = self.ranges.len();
        let mut moments = Block::scratch(2 + 2 * size, points.lanes());
        self.noise.visit(self.stages.ahead(), 0, points, |spread| {
            for (lane, outcomes) in spread.points() {
                let chances = &spread.chances[outcomes.clone()];
                let weighted = |row| chances.iter().zip(&<[f64]>::as_ref(row)[outcomes.clone()]);
                let mean = |row| weighted(row).map(|(chance, value)| chance * value).sum::<f64>();
                moments.row_mut(0)[lane] = mean(spread.outcome.reward());
                moments.row_mut(1)[lane] = mean(spread.outcome.discount());
                for state in 0..size {
                    let (next, now) = (spread.outcome.state(state), points.row(state)[lane]);
                    let drift: f64 = weighted(next).map(|(chance, next)| chance * (next - now)).sum();
                    moments.row_mut(2 + state)[lane] = drift;
                    moments.row_mut(2 + size + state)[lane] = match self.approximation {
                        Approximation::Fluid => 0.0,
                        Approximation::Diffusion => {
                            weighted(next).map(|(chance, next)| chance * (next - now - drift).powi(2)).sum()
                        }
                    };
                }
            }
        });
        moments
    }

    /// Tells `jump` of each neighbour of `node` and the rate to it. Gives the drift that points out of the states' range.
    fn jumps(&self, node: usize, moments: &Block, lane: usize, mut jump: impl FnMut(usize, f64)) -> f64 {
        let mut outward = 0.0;
        for (state, (axis, &stride)) in self.grid.axes().iter().zip(self.grid.strides()).enumerate() {
            let (nodes, at) = (axis.nodes(), node / stride % axis.size());
            let (drift, variance) = (moments.row(2 + state)[lane], moments.row(2 + self.ranges.len() + state)[lane]);
            let gaps = [at.checked_sub(1), Some(at + 1)].map(|other| Some((nodes.get(other?)? - nodes[at]).abs()));
            let width = gaps.iter().flatten().sum::<f64>();
            for (side, (speed, neighbour)) in
                [(-drift, node.wrapping_sub(stride)), (drift, node + stride)].into_iter().enumerate()
            {
                match gaps[side] {
                    Some(gap) => jump(neighbour, speed.max(0.0) / gap + variance / (gap * width)),
                    None if nodes[at] == self.ranges[state][side] && speed > 0.0 => outward += speed / width,
                    None => (),
                }
            }
        }
        outward
    }
}

impl Bellman for Scheme {
    fn size(&self) -> usize {
        self.grid.size()
    }

    fn start(&self) -> usize {
        Layout::node_at_start(&self.grid, self.stages.problem().spec())
    }

    fn discounts(&self) -> Option<[f64; 2]> {
        (self.stages.problem().spec().horizon != Horizon::Average).then_some([0.0, self.greatest_discount])
    }

    fn sweep(&mut self, values: &[f64], best: &mut [f64], watch: &Watch) -> Result<(), SolveError> {
        let choices = over_nodes(&self.grid, watch, |first, nodes| {
            let worth = |candidates: &Candidates, out: &mut [f64]| {
                let moments = self.moments(&candidates.points());
                for (lane, out) in out.iter_mut().enumerate() {
                    let (node, mut change, mut steepest) = (first + candidates.lanes[lane], 0.0, 0f64);
                    let outward = self.jumps(node, &moments, lane, |neighbour, rate| {
                        let difference = values[neighbour] - values[node];
                        change += if rate > 0.0 { rate * difference } else { 0.0 };
                        steepest = steepest.max(if difference.is_finite() { difference.abs() } else { 0.0 });
                    });
                    let (reward, discount) = (moments.row(0)[lane], moments.row(1)[lane]);
                    let gain = reward + discount * change - (1.0 - discount) * values[node];
                    *out = gain - PENALTY * outward * (steepest + reward.abs());
                }
            };
            self.search.best(&self.stages, 0, nodes, &worth)
        })?;
        for ((best, value), &gain) in best.iter_mut().zip(values).zip(choices.iter().flat_map(|own| own.scores.row(0)))
        {
            *best = if score::is_trouble(gain) { f64::NEG_INFINITY } else { value + gain };
        }
        self.controls = choices.into_iter().map(|choice| choice.controls).collect();
        let first = Block::stacked(&[&self.grid.points(0, self.controls[0].lanes()), &self.controls[0]]);
        self.greatest_discount = self.moments(&first).row(1).iter().copied().fold(0.0, f64::max);
        Ok(())
    }

    fn chain(&mut self, watch: &Watch) -> Result<Chain<'_>, SolveError> {
        let blocks = over_nodes(&self.grid, watch, |first, nodes| {
            let controls = &self.controls[first / self.controls[0].lanes()];
            let (moments, mut rows) = (self.moments(&Block::stacked(&[nodes, controls])), Sparse::default());
            for lane in 0..nodes.lanes() {
                let (discount, mut leaving) = (moments.row(1)[lane], 0.0);
                if (0..moments.rows()).all(|row| moments.row(row)[lane].is_finite()) {
                    self.jumps(first + lane, &moments, lane, |neighbour, rate| {
                        rows.push(neighbour as u32, discount * rate);
                        leaving += rate;
                    });
                    rows.push((first + lane) as u32, discount * (1.0 - leaving));
                }
                rows.end_row();
            }
            rows.tidy();
            rows
        })?;
        self.moves = Sparse::default();
        blocks.iter().for_each(|rows| self.moves.append(rows));
        Ok(Chain { moves: &self.moves, rows: None })
    }
}
