//! Finds, backward in time, the interval in which each controlled state still has an admissible way to the end.
//!
//! A take-or-pay contract must take enough early to meet its minimum. The best policy often rides that edge, which an
//! interpolated value would blur; as a limit, it is met exactly.

use std::sync::Arc;

use super::{Region, Span};
use crate::{Block, Problem, Search, SolveError, Stages, Watch, score};

/// The interval is cut into this many parts in each round.
const PARTS: usize = 16;
const ROUNDS: usize = 10;

/// Fences use this share of each tolerance, which leaves the rest for a policy that rides them.
const SLACK: f64 = 1e-3;

/// The stages of `problem` with a fence wherever the edge of `region` has no way to the end.
pub(super) fn fence(
    problem: &Arc<dyn Problem>,
    region: &Region,
    search: &Search,
    watch: &Watch,
) -> Result<Stages, SolveError> {
    let is_continuous = |span: &Span| span.atoms.is_none() && !span.whole;
    let exogenous = problem.graph().map(|graph| graph.structure().exogenous).unwrap_or_default();
    let size = |state: usize| {
        region
            .states
            .iter()
            .flat_map(|spans| spans[state].bulk)
            .fold(f64::MIN_POSITIVE, |size, end| size.max(end.abs()))
    };
    let fenced = (0..exogenous.len())
        .filter(|&state| !exogenous[state] && region.states.iter().any(|spans| is_continuous(&spans[state])));
    let fenced: Vec<_> = fenced.map(|state| (state, 0.1 * size(state))).collect();
    let mut stages = Stages::build(problem.clone(), &fenced)?;
    for step in (1..region.post.len()).rev() {
        watch.working("finding dead ends", region.post.len() - step, region.post.len())?;
        for &(state, _) in fenced.iter().filter(|(state, _)| is_continuous(&region.states[step][*state])) {
            let others = companions(&region.states[step], state);
            let first_viable = |places: &[f64]| {
                let mut states = others
                    .gather(&(0..places.len() * others.lanes()).map(|lane| lane % others.lanes()).collect::<Vec<_>>());
                states
                    .row_mut(state)
                    .chunks_mut(others.lanes())
                    .zip(places)
                    .for_each(|(lanes, &place)| lanes.fill(place));
                let scores = search.best_within(SLACK, &stages, step, &states, &|_, out| out.fill(0.0)).scores;
                scores.row(0).iter().position(|&score| !score::is_trouble(score)).map(|lane| lane / others.lanes())
            };
            let [lo, hi] = region.states[step][state].ends;
            let ends = [
                edge(lo, hi, first_viable).unwrap_or(f64::NEG_INFINITY),
                edge(hi, lo, first_viable).unwrap_or(f64::INFINITY),
            ];
            stages.set_fence(step, state, ends);
        }
    }
    Ok(stages)
}

/// The viable place nearest to `outer` on the way to `inner`; `None` if `outer` is viable itself, or nothing is.
fn edge(mut outer: f64, mut inner: f64, first_viable: impl Fn(&[f64]) -> Option<usize>) -> Option<f64> {
    if first_viable(&[outer]).is_some() {
        return None;
    }
    for _ in 0..ROUNDS {
        let places: Vec<_> =
            (1..PARTS).map(|part| outer + (inner - outer) * part as f64 / PARTS as f64).chain([inner]).collect();
        let first = first_viable(&places)?;
        (outer, inner) = (first.checked_sub(1).map_or(outer, |before| places[before]), places[first]);
    }
    Some(inner)
}

/// The other states at their ends and middles. A place is viable if it is for any of these.
fn companions(spans: &[Span], state: usize) -> Block {
    let mut points = Block::repeated(&spans.iter().map(|span| span.bulk[1]).collect::<Vec<_>>(), 1);
    for (other, span) in spans.iter().enumerate().filter(|(other, _)| *other != state) {
        let mut values = span.atoms.clone().filter(|atoms| atoms.len() <= 8).unwrap_or(vec![
            span.ends[0],
            span.bulk[1],
            span.ends[1],
        ]);
        values.dedup();
        points = points.gather(&(0..points.lanes() * values.len()).map(|lane| lane / values.len()).collect::<Vec<_>>());
        points.row_mut(other).chunks_mut(values.len()).for_each(|lanes| lanes.copy_from_slice(&values));
    }
    points
}
