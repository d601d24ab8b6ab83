//! The slope of the value in each state, by differences.

use ndarray::{Array2, ArrayView2};
use retrograde_core_types::{Block, Laws, Purpose, Search, StateKind, stream};

use super::region::strays;
use crate::world::Player;
use crate::{Error, Solved};

/// Differences reach this share of the trained region each way. Networks round to single precision, so it cannot be
/// much less.
const REACH: f64 = 0.004;

/// The draws of a look ahead, for all states together and for one at most.
const DRAWS: [usize; 2] = [1 << 21, 1 << 15];

pub(super) fn of(solved: &Solved, step: usize, states: ArrayView2<f64>) -> Result<Array2<f64>, Error> {
    let player = solved.player()?;
    let (spec, ranges) = (player.world.spec(), player.world.problem.state_ranges(step));
    let width = |step: usize| Vec::from_iter(solved.own_region(player, step).into_iter().map(|[lo, hi]| hi - lo));
    let can_look_ahead = spec.steps().is_some_and(|steps| step < steps);
    let (widths, later) = (width(step), width(step + usize::from(can_look_ahead)));
    let draws = (DRAWS[0] / states.len().max(1)).clamp(8, DRAWS[1]);
    let (region, is_listed) = (&solved.own_region(player, step)[..states.ncols()], solved.is_listed());
    let is_last = spec.steps() == Some(step + 1);
    let slope = |block: &Block, row: usize| {
        // A value that was fitted at one point, as at the start, has no slope of its own. The next step's gives it one.
        let is_flat = widths[row] <= 1e-3 * later[row] && can_look_ahead;
        let span = if is_flat { later[row] } else { widths[row] };
        let [below, above] = [-1.0, 1.0].map(|side| {
            let mut moved = block.clone();
            for value in moved.row_mut(row) {
                let reach = if span.is_normal() { REACH * span } else { 1e-4 * value.abs().max(1e-2) };
                let kind = match &spec.states[row].kind {
                    StateKind::Real if is_listed => &StateKind::Integer,
                    kind => kind,
                };
                *value = neighbour(kind, *value, side * reach).max(ranges[row][0]).min(ranges[row][1]);
            }
            moved
        });
        let worth = |moved: &Block| match is_flat {
            true => under_control(player, step, block, moved, draws),
            false => player.value_or_ahead(step, moved, &strays(region, block)),
        };
        let rises = &worth(&above).view().row(0) - &worth(&below).view().row(0);
        let slopes = rises / (&above.view().row(row) - &below.view().row(row));
        // Where paths only ever have one value, nothing has been learned of the slope.
        slopes.mapv(|slope| if (span > 0.0 || is_last) && slope.is_finite() { slope } else { f64::NAN })
    };
    player.in_blocks(step, states, states.ncols(), |block| {
        let mut slopes = Block::scratch(states.ncols(), block.lanes());
        (0..states.ncols()).for_each(|row| slopes.view_mut().row_mut(row).assign(&slope(block, row)));
        slopes
    })
}

/// The value `shift` away, or the next one that way which the state can take.
fn neighbour(kind: &StateKind, value: f64, shift: f64) -> f64 {
    match kind {
        StateKind::Real => value + shift,
        StateKind::Integer => value + shift.signum(),
        StateKind::Values(values) => {
            let here = retrograde_core_types::rollout::nearest(values, value);
            let index = values.partition_point(|&own| own < here).saturating_add_signed(shift.signum() as isize);
            values.get(index).copied().unwrap_or(here)
        }
    }
}

/// One row: the mean payoff of a step from each of `moved` under the control for `states`, plus the value after it.
fn under_control(player: &Player, step: usize, states: &Block, moved: &Block, draws: usize) -> Block {
    let (problem, mut controls) = (&player.world.problem, player.decide(step, states));
    Search::repair(problem, &player.world.control_scales(), step, moved, &mut controls);
    let mut means = Block::scratch(1, states.lanes());
    for (lane, mean) in means.row_mut(0).iter_mut().enumerate() {
        let [from, under] = [moved, &controls].map(|block| Block::repeated(&block.lane(lane), draws / 2));
        let laws = Laws::resolve(&problem.spec().sources, &problem.law_arguments(step, &from, &under));
        let rng = &mut stream(0, Purpose::Evaluation, 0);
        let drawn = Laws::draw(&laws, draws / 2, rng);
        let sum = |draws: &Block| {
            let next = problem.transition(step, &from, &under, draws);
            let later = player.value(step + 1, &next.next);
            let terms = next.payoff.row(0).iter().zip(next.discount.row(0)).zip(later.row(0));
            terms
                .map(|((payoff, &discount), later)| payoff + if discount == 0.0 { 0.0 } else { discount * later })
                .sum::<f64>()
        };
        *mean = (sum(&drawn) + sum(&Laws::mirror(&laws, &drawn, rng))) / (draws / 2 * 2) as f64;
    }
    means
}
