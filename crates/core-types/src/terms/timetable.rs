//! Spreads each step over phases: the decision with the first move, the other moves, then the draw of what is observed.
//!
//! An observed noise becomes a state, and so does a control that has to be held from one move to the next.

use retrograde_expr::Expr;

use super::{Clock, MOST_SUBSTEPS, Terms, companion, decide_only_where, replace, replaced, typical};
use crate::{Fault, Law, MOST_STEPS, Model, Noise, Place, State};

pub(super) fn spread_over_phases(model: &mut Model) -> Result<Clock, Fault> {
    let Terms { substeps, start, .. } = model.terms;
    let is_observed = |noise: &mut Noise| model.terms.observed.contains(&noise.variable);
    let observed: Vec<_> = model.noises.extract_if(.., is_observed).collect();
    check(model, &observed)?;
    let states: Vec<_> = model.states.iter().map(|state| state.variable.clone()).collect();
    // Sources are independent within a step, so a law that uses the new state needs a phase of its own.
    let waits = observed.iter().any(|noise| uses(&noise.law, &states));
    let clock = Clock { start, lead: usize::from(!observed.is_empty()), phases: substeps + usize::from(waits) };
    if clock == Clock::default() {
        replace(model.expressions(), &[(Terms::substep(), 0.0.into())]);
        return Ok(clock);
    }
    if model.stationary {
        return Err(Fault::new("a stationary model has no substeps, observed noise or start step"));
    }
    let (steps, dt) = (clock.lead + (model.steps - start) * clock.phases, model.dt());
    if steps > MOST_STEPS {
        return Err(Fault::at(&Place::new(&["steps"]), format!("there may be {MOST_STEPS} steps, substeps included")));
    }

    let phase = clock.phase();
    let begun = if clock.lead == 0 { 1.0.into() } else { clock.elapsed().greater_equal(0.0) };
    let decides = begun.and(phase.equal(0.0));
    let moves = if waits { phase.less(substeps as f64) } else { begun };
    let goes_on = if substeps == 1 { 0.0.into() } else { phase.less(substeps as f64 - 1.0) };
    for expr in model.expressions() {
        *expr = replaced(&clock.dated(expr), &[(Terms::substep(), phase.min(substeps as f64 - 1.0))]);
    }
    let held = if substeps == 1 { Vec::new() } else { hold_controls(model, &decides, &goes_on) };
    rest(model, &moves, waits);
    model.states.iter_mut().for_each(|state| date_limits(state, clock, substeps));
    for noise in observed {
        observe(model, noise, clock, &goes_on);
    }
    model.states.extend(held);
    if decides.as_scalar().is_none() {
        decide_only_where(model, &decides, |_| true);
    }
    model.running = decides.select(&model.running, 0.0);
    if model.discount.as_scalar() != Some(1.0) {
        model.discount = decides.select(&model.discount, 1.0);
    }
    model.stopping.iter_mut().for_each(|stopping| stopping.allowed = decides.and(&stopping.allowed));
    model.terms.exit.iter_mut().for_each(|exit| exit.until = decides.and(&exit.until));
    (model.steps, model.horizon) = (steps, steps as f64 * dt / substeps as f64);
    Ok(clock)
}

fn uses(law: &Law, variables: &[Expr]) -> bool {
    law.arguments().iter().any(|argument| argument.depends_on(variables))
}

fn check(model: &Model, observed: &[Noise]) -> Result<(), Fault> {
    let Terms { substeps, start, .. } = model.terms;
    if !(1..=MOST_SUBSTEPS).contains(&substeps) {
        return Err(Fault::at(&Place::new(&["substeps"]), format!("`substeps` must be from 1 to {MOST_SUBSTEPS}")));
    }
    if start > 0 && start >= model.steps {
        return Err(Fault::new(format!("the start step must be below {}, the number of steps", model.steps)));
    }
    let fresh = model.noises.iter().find(|noise| model.running.depends_on(std::slice::from_ref(&noise.variable)));
    if let Some(noise) = fresh.filter(|_| substeps > 1) {
        let message = format!("`running` is paid once a step, but `{}` is drawn at each substep", noise.variable);
        return Err(Fault::at(&Place::new(&["payoff", "running"]), message).help("add the amount up in a state"));
    }
    let later = model.controls.iter().map(|control| &control.variable);
    let later: Vec<_> =
        later.chain(model.noises.iter().chain(observed).map(|noise| &noise.variable)).cloned().collect();
    observed.iter().find(|noise| uses(&noise.law, &later)).map_or(Ok(()), |noise| {
        let place = Place::new(&["noise", &noise.variable.to_string(), "law"]);
        Err(Fault::at(&place, "the law of an observed noise may use parameters, time and states only"))
    })
}

/// Keeps the controls that move something as states, from the decision to the last move.
fn hold_controls(model: &mut Model, decides: &Expr, goes_on: &Expr) -> Vec<State> {
    let mut held = Vec::new();
    for control in &model.controls {
        let (own, variable) = ([control.variable.clone()], &control.variable);
        let laws = model.noises.iter_mut().flat_map(|noise| noise.law.arguments_mut());
        let movers: Vec<_> = model.states.iter_mut().map(|state| &mut state.next).chain(laws).collect();
        if movers.iter().any(|expr| expr.depends_on(&own)) {
            let memory = companion(variable, "held", variable.shape());
            let in_force = decides.select(variable, &memory);
            held.push(State::new(&memory, 0.0, goes_on.select(&in_force, 0.0)));
            replace(movers, &[(variable.clone(), in_force)]);
        }
    }
    held
}

/// Keeps the states still in the phases that only draw what is observed.
fn rest(model: &mut Model, moves: &Expr, waits: bool) {
    for state in &mut model.states {
        // In the lead a constant says the same, and leaves the step's structure as it was.
        state.next = moves.select(&state.next, if waits { &state.variable } else { &state.initial });
    }
    let controls: Vec<_> = model.controls.iter().map(|control| control.variable.clone()).collect();
    for noise in model.noises.iter_mut().filter(|noise| uses(&noise.law, &controls)) {
        // No control is in force then, so the law gets arguments that are surely valid.
        let valid = if matches!(noise.law, Law::Geometric { .. }) { 0.5 } else { 1.0 };
        noise.law.arguments_mut().into_iter().for_each(|argument| *argument = moves.select(&*argument, valid));
    }
}

/// A range that changes with time holds at the decisions, and between them is lifted.
fn date_limits(state: &mut State, clock: Clock, substeps: usize) {
    let coming =
        [(Model::step(), clock.date_after(clock.elapsed() + (clock.phases - 1) as f64).max(clock.start as f64))];
    let between = clock.phase().greater(0.0).and(clock.phase().less(substeps as f64)).and(clock.elapsed().greater(0.0));
    for (end, open) in state.range.iter_mut().flatten().zip([f64::NEG_INFINITY, f64::INFINITY]) {
        if end.depends_on(&[Model::step()]) {
            *end = between.select(open, replaced(end, &coming));
        }
    }
    replace(state.train.iter_mut().flat_map(Law::arguments_mut), &coming);
}

/// Makes `noise` a state that takes a fresh draw in the last phase of each period.
fn observe(model: &mut Model, mut noise: Noise, clock: Clock, goes_on: &Expr) {
    if noise.law == Law::Brownian {
        noise.law = Law::Normal { mean: 0.0.into(), sd: model.dt().sqrt().into() };
    }
    let variable = noise.variable.clone();
    let starts =
        model.states.iter().map(|state| (state.variable.clone(), state.initial.broadcast(state.variable.shape())));
    let starts: Vec<_> = starts.chain([(Model::step(), Expr::scalar(clock.start as f64))]).collect();
    let initial = replaced(&typical::outcome(&noise.law), &starts);

    // A table of laws need have no entry for the end, unless the draw is used there.
    let stop = model.stopping.iter().flat_map(|stopping| [&stopping.payoff, &stopping.allowed]);
    let exit = model.terms.exit.iter().flat_map(|exit| [&exit.until, &exit.payoff]);
    let at_end = stop.chain(exit).chain([&model.terminal]).any(|expr| expr.depends_on(std::slice::from_ref(&variable)));
    let coming =
        clock.date_after(clock.elapsed() + clock.phases as f64).min((model.steps - usize::from(!at_end)) as f64);
    replace(noise.law.arguments_mut(), &[(Model::step(), coming)]);

    noise.variable = companion(&variable, "draw", variable.shape());
    let draws = clock.phase().equal(clock.phases as f64 - 1.0);
    let next = draws.select(&noise.variable, goes_on.select(&variable, &initial));
    model.states.push(State { integer: typical::is_count(&noise.law), ..State::new(&variable, initial, next) });
    model.noises.push(noise);
}
