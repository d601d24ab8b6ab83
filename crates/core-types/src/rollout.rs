//! One checked step of a block of paths: the model as written, with nothing approximated.

use crate::{Block, Fault, Problem, StateKind, Transition, readable};

/// A state this close to its range or its values, as a share of its size, is moved onto them.
const ROUNDING: f64 = 1e-7;

/// What went wrong in a lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// The control is outside the domain of this component.
    OutOfDomain(usize),
    /// The control misses this limit.
    Limit(usize),
    /// The payoff, the discount or the next state is not a number.
    Undefined,
    /// The payoff or the next state is infinite.
    Infinite,
    /// This state took this value, which is outside its range or not of its kind.
    Escaped(usize, f64),
}

/// A checked step.
#[derive(Clone, Debug)]
pub struct Advance {
    /// The step. Next states are inside their ranges; a path that has ended stays where it was.
    pub transition: Transition,
    /// The first trouble of each lane that has any, by lane.
    pub troubles: Vec<(usize, Trouble)>,
}

/// Takes a step and checks that the controls are admissible and the results make sense.
pub fn advance(problem: &dyn Problem, step: usize, states: &Block, controls: &Block, draws: &Block) -> Advance {
    let mut troubles = inadmissible(problem, step, states, controls);
    let mut transition = problem.transition(step, states, controls, draws);
    let Transition { next, payoff, discount } = &mut transition;
    for (lane, (&payoff, &discount)) in payoff.row(0).iter().zip(discount.row(0)).enumerate() {
        if discount == 0.0 {
            next.copy_lane(lane, states, lane);
        }
        troubles.extend(of_number(payoff).map(|trouble| (lane, trouble)));
        if !(0.0..f64::INFINITY).contains(&discount) {
            troubles.push((lane, Trouble::Undefined));
        }
    }
    settle(problem, step + 1, states, next, discount.row(0), &mut troubles);
    troubles.sort_by_key(|(lane, _)| *lane);
    troubles.dedup_by_key(|(lane, _)| *lane);
    Advance { transition, troubles }
}

/// The trouble with a payoff, if any.
pub fn of_number(number: f64) -> Option<Trouble> {
    (!number.is_finite()).then_some(if number.is_nan() { Trouble::Undefined } else { Trouble::Infinite })
}

/// The lanes whose controls are not admissible. A lane may appear more than once.
pub fn inadmissible(problem: &dyn Problem, step: usize, states: &Block, controls: &Block) -> Vec<(usize, Trouble)> {
    let (spec, domain, mut troubles) = (problem.spec(), problem.control_domain(step, states), Vec::new());
    for (index, control) in spec.controls.iter().enumerate() {
        let first = spec.domain_row(index);
        let ends = domain.row(first).iter().zip(domain.row(first + 1));
        let size =
            control.range.iter().flatten().filter(|end| end.is_finite()).fold(0.0, |size, end| end.abs().max(size));
        for (lane, (&value, (&lo, &hi))) in controls.row(index).iter().zip(ends).enumerate() {
            let slack = if control.integer { ROUNDING } else { 1e-8 * size.max(value.abs()).max(1e-4) };
            let ranged = control.range.is_some() && value >= lo - slack && value <= hi + slack;
            let listed = || (2..control.domain_rows()).any(|row| domain.row(first + row)[lane] == value);
            if !(ranged && (!control.integer || value == value.round()) || listed()) {
                troubles.push((lane, Trouble::OutOfDomain(index)));
            }
        }
    }
    let excess = problem.limits(step, states, controls);
    for (index, limit) in spec.limits.iter().enumerate() {
        for (lane, &excess) in excess.row(index).iter().enumerate() {
            if excess.is_nan() || excess > limit.tolerance {
                troubles.push((lane, if excess.is_nan() { Trouble::Undefined } else { Trouble::Limit(index) }));
            }
        }
    }
    troubles
}

/// Moves each state onto its range and its kind, noting where that takes more than rounding.
fn settle(
    problem: &dyn Problem,
    step: usize,
    before: &Block,
    states: &mut Block,
    discounts: &[f64],
    troubles: &mut Vec<(usize, Trouble)>,
) {
    let spec = problem.spec();
    for (index, (state, [lo, hi])) in spec.states.iter().zip(problem.state_ranges(step)).enumerate() {
        let allowed = spec
            .limits
            .iter()
            .filter(|limit| limit.state == Some(index))
            .fold(0.0, |most, limit| limit.tolerance.max(most));
        for (lane, value) in states.row_mut(index).iter_mut().enumerate() {
            let nearest = match &state.kind {
                StateKind::Real => *value,
                StateKind::Integer => value.round(),
                StateKind::Values(values) => nearest(values, *value),
            };
            let settled = nearest.max(lo).min(hi);
            if (settled == *value && settled.is_finite() && lo <= hi) || discounts[lane] == 0.0 {
                continue;
            }
            let size = value.abs().max(before.row(index)[lane].abs()).max(state.initial.abs()).max(settled.abs());
            let escaped = (settled - *value).abs() > (ROUNDING * size).max(2.0 * allowed).max(1e-14);
            let trouble = of_number(*value).or((lo.is_nan() || hi.is_nan()).then_some(Trouble::Undefined));
            troubles
                .extend(trouble.or(escaped.then_some(Trouble::Escaped(index, *value))).map(|trouble| (lane, trouble)));
            *value = settled;
        }
    }
}

/// The entry of `sorted`, which is not empty, that is nearest to `value`.
pub fn nearest(sorted: &[f64], value: f64) -> f64 {
    let above = sorted.partition_point(|&entry| entry < value).min(sorted.len() - 1);
    let below = above.saturating_sub(1);
    if value - sorted[below] <= sorted[above] - value { sorted[below] } else { sorted[above] }
}

impl Trouble {
    /// Whether the control was not admissible.
    pub fn is_dead_end(self) -> bool {
        matches!(self, Self::OutOfDomain(_) | Self::Limit(_))
    }

    /// Says what happened in a lane. After the last step `control` and `draws` are empty.
    pub fn fault(self, problem: &dyn Problem, step: usize, state: &[f64], control: &[f64], draws: &[f64]) -> Fault {
        let spec = problem.spec();
        let (from, with) = (spec.describe(step, state, &[]), spec.describe(step, state, control));
        let last = Some(step) == spec.steps();
        match self {
            Self::OutOfDomain(index) => problem.explain(step, state, &[], &[]).unwrap_or_else(|| {
                let name = &spec.controls[index].name;
                let place = crate::Place::new(&["control", name.split('[').next().unwrap_or(name), "range"]);
                Fault::at(&place, format!("`{name}` has no admissible value {from}, and no policy avoids that"))
            }),
            Self::Limit(index) => {
                let breach = &spec.limits[index].breach;
                Fault { message: format!("{} {from}, and no policy avoids that", breach.message), ..breach.clone() }
            }
            Self::Undefined => {
                let range = || problem.explain(step + 1, &[], &[], &[]).filter(|_| !last);
                let part = if last { "the terminal payoff" } else { "the payoff, the discount or the next state" };
                let explained = problem.explain(step, state, control, draws).or_else(range);
                explained.unwrap_or_else(|| Fault::new(format!("{part} is not a number {with}")))
            }
            Self::Infinite if last => Fault::at(
                &crate::Place::new(&["payoff", "terminal"]),
                format!("the terminal payoff is infinite {with}"),
            ),
            Self::Infinite => Fault::new(format!("the payoff or the next state is infinite {with}")),
            Self::Escaped(index, value) => {
                let ([lo, hi], state) = (problem.state_ranges(step + 1)[index], &spec.states[index]);
                let (misfit, help) = match state.kind {
                    StateKind::Values(_) => ("not one of its `values`".into(), "make `next` give only those"),
                    StateKind::Integer if (lo..=hi).contains(&value) => {
                        ("not a whole number".into(), "round `next` with `floor`")
                    }
                    _ => {
                        (format!("outside its range [{}, {}]", readable(lo), readable(hi)), "clamp `next` to the range")
                    }
                };
                let message = format!("{with}, `{}` can move to {}, which is {misfit}", state.name, readable(value));
                Fault::at(&spec.state_place(index, "next"), message).help(help)
            }
        }
    }
}
