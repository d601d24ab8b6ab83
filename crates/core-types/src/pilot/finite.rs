//! Lists the values of states that finitely many controls and outcomes move, so that they need no interpolation.

use crate::graph::Inputs;
use crate::{Block, Graph, Problem, Source, Spec, StateKind};

/// A state with more values than this at a step counts as continuous from then on.
const MOST_VALUES: usize = 4000;
const MOST_LANDMARKS: usize = 100;
const MOST_COMBINATIONS: usize = 100_000;

type Values = Option<Vec<f64>>;

/// By step and state, a list that holds every value that can be reached. Limits other than ranges are ignored.
pub(super) fn reachable_values(problem: &dyn Problem) -> Vec<Vec<Values>> {
    walk(problem, false)
}

/// For each state that a range of controls moves, the values that the ends of the range and zero lead to, if few.
/// A store that is run flat out or not at all stays on them, and its value has its kinks there.
pub(super) fn landmarks(problem: &dyn Problem) -> Vec<Values> {
    let spec = problem.spec();
    let has_range = spec.controls.iter().any(|control| control.range.is_some() && !control.integer);
    let by_step = if has_range { walk(problem, true) } else { Vec::new() };
    let pooled = |state: usize| {
        let mut all = Vec::new();
        for values in &by_step {
            all.extend_from_slice(values[state].as_ref()?);
            all = distinct(all, [f64::NEG_INFINITY, f64::INFINITY]);
        }
        Some(all).filter(|all| spec.states[state].kind == StateKind::Real && (3..=MOST_LANDMARKS).contains(&all.len()))
    };
    (0..spec.states.len()).map(pooled).collect()
}

/// With `corners`, a range of real controls counts as its ends and zero, and moves stop at the states' ranges.
fn walk(problem: &dyn Problem, corners: bool) -> Vec<Vec<Values>> {
    let most = if corners { MOST_LANDMARKS } else { MOST_VALUES };
    let (spec, Some(graph)) = (problem.spec(), problem.graph()) else { return Vec::new() };
    let inputs: Vec<_> = (0..spec.states.len()).map(|state| inputs(graph, spec, state)).collect();
    let outcomes: Vec<_> = spec.sources.iter().map(outcomes).collect();
    let mut by_step: Vec<Vec<Values>> = vec![spec.states.iter().map(|state| Some(vec![state.initial])).collect()];
    for step in 0..spec.steps().unwrap_or(0) {
        let ranges = problem.state_ranges(step + 1);
        let next = |state: usize| match &spec.states[state].kind {
            StateKind::Values(values) => Some(values.clone()),
            StateKind::Integer => whole_numbers(ranges[state]),
            StateKind::Real if graph.next[state].op().is_condition() => Some(vec![0.0, 1.0]),
            StateKind::Real => {
                let mut values = successors(problem, step, state, &inputs[state], &by_step[step], &outcomes, corners)?;
                let [lo, hi] = ranges[state];
                values.iter_mut().filter(|_| corners).for_each(|value| *value = value.max(lo).min(hi));
                Some(distinct(values, [lo, hi])).filter(|values| (1..=most).contains(&values.len()))
            }
        };
        by_step.push((0..spec.states.len()).map(next).collect());
    }
    // Whole numbers are listed only for the sake of the states that depend on them; pilot paths bound them better.
    for (state, _) in spec.states.iter().enumerate().filter(|(_, state)| state.kind == StateKind::Integer) {
        by_step.iter_mut().for_each(|values| values[state] = None);
    }
    by_step
}

/// What a state's next value depends on, counting the domains of its controls.
fn inputs(graph: &Graph, spec: &Spec, state: usize) -> Inputs {
    let mut roots = vec![graph.next[state].clone()];
    for control in graph.inputs(&roots).controls {
        roots.extend_from_slice(&graph.domain[spec.domain_row(control)..][..spec.controls[control].domain_rows()]);
    }
    graph.inputs(&roots)
}

fn outcomes(source: &Source) -> Values {
    match source {
        Source::Fixed(law) => law.atoms(1e-12).map(|atoms| atoms.nodes),
        Source::Varying(crate::Family::Categorical(count)) => whole_numbers([0.0, *count as f64 - 1.0]),
        Source::Varying(_) => None,
    }
}

fn whole_numbers([lo, hi]: [f64; 2]) -> Values {
    let (lo, hi) = ((lo - 1e-7).ceil(), (hi + 1e-7).floor());
    (hi - lo < MOST_VALUES as f64).then(|| (0..(hi - lo + 1.0) as usize).map(|offset| lo + offset as f64).collect())
}

fn successors(
    problem: &dyn Problem,
    step: usize,
    state: usize,
    inputs: &Inputs,
    known: &[Values],
    outcomes: &[Values],
    corners: bool,
) -> Values {
    let spec = problem.spec();
    inputs.states.iter().try_for_each(|&input| known[input].as_ref().map(drop))?;
    let (controls, sources) = (spec.states.len(), spec.states.len() + spec.controls.len());
    let mut points =
        Block::stacked(&[&spec.initial(1), &Block::filled(spec.controls.len() + spec.sources.len(), 1, 0.0)]);
    for &input in &inputs.states {
        points = branch(&points, input, |_| known[input].clone())?;
    }
    for &input in &inputs.controls {
        let (control, first) = (&spec.controls[input], spec.domain_row(input));
        let domain = problem.control_domain(step, &points.part(0..controls));
        points = branch(&points, controls + input, |lane| {
            let at = |row: usize| domain.row(first + row)[lane];
            let ranged = match control.range {
                None => Vec::new(),
                Some(_) if control.integer => whole_numbers([at(0), at(1)])?,
                Some(_) if corners && (at(1) - at(0)).is_finite() => vec![at(0), 0f64.max(at(0)).min(at(1)), at(1)],
                Some(_) => return None,
            };
            Some(ranged.into_iter().chain((2..control.domain_rows()).map(at)).collect())
        })?;
    }
    for &input in &inputs.sources {
        points = branch(&points, sources + input, |_| outcomes[input].clone())?;
    }
    let moved = problem.transition(
        step,
        &points.part(0..controls),
        &points.part(controls..sources),
        &points.part(sources..points.rows()),
    );
    Some(moved.next.row(state).to_vec())
}

/// Replaces each lane by one for each of its choices for a row.
fn branch(points: &Block, row: usize, choices: impl Fn(usize) -> Values) -> Option<Block> {
    let (mut lanes, mut values) = (Vec::new(), Vec::new());
    for lane in 0..points.lanes() {
        values.extend(choices(lane)?);
        lanes.resize(values.len(), lane);
        if values.len() > MOST_COMBINATIONS {
            return None;
        }
    }
    let mut points = points.gather(&lanes);
    points.row_mut(row).copy_from_slice(&values);
    Some(points)
}

/// The values in range, sorted, with those that differ only by rounding merged.
fn distinct(mut values: Vec<f64>, [lo, hi]: [f64; 2]) -> Vec<f64> {
    values.retain(|value| value.is_finite());
    values.sort_unstable_by(f64::total_cmp);
    let typical = values.get(values.len() / 2).map_or(0.0, |middle| middle.abs());
    let rounding = |value: f64| 1e-11 * value.abs().max(typical);
    values.retain(|&value| value >= lo - rounding(value) && value <= hi + rounding(value));
    values.dedup_by(|later, earlier| *later - *earlier <= rounding(*later));
    values.into_iter().map(|value| value.max(lo).min(hi)).collect()
}
