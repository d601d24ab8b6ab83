//! From a BSDE to its graph, checking that it has a meaning in continuous time.

use retrograde_expr::{Expr, Op, Shape, evaluate, substitute, topological};

use super::Graph;
use super::bind::Binder;
pub(crate) use super::explain::undefined;
use super::lower::Lowered;
use super::noise::cholesky;
use crate::{Bsde, BsdeGraph, Fault, Law, Model, Place, Spec};

pub(crate) struct Continuous {
    pub graph: BsdeGraph,
    pub spec: Spec,
    /// The range of each state's training law at the start.
    pub training: Vec<Option<[f64; 2]>>,
    /// Each key of the model, in terms of the graph's variables.
    pub keys: Vec<(Place, Expr)>,
}

pub(crate) fn lower(bsde: &Bsde) -> Result<Continuous, Fault> {
    let model = &bsde.forward;
    check_outline(model)?;
    let Lowered { spec, graph: Graph { training, .. }, .. } = super::lower::lower(&as_written(model))?;
    let vector = |name, len| Expr::variable(name, Shape::Vector(len));
    let (time, dt, y) = (Bsde::time(), Expr::variable("dt#", Shape::Scalar), Bsde::y());
    let (state, increment) = (vector("state#", spec.states.len()), vector("increment#", spec.sources.len()));
    let z = vector("z#", spec.sources.len());

    let states = shares(&state, model.states.iter().map(|state| &state.variable));
    let noises = shares(&increment, model.noises.iter().map(|noise| &noise.variable));
    let shapes: Vec<_> = model.noises.iter().map(|noise| noise.variable.shape()).collect();
    let unknowns = [shares(&z, [&Bsde::z(&shapes)]), vec![(y.clone(), y.clone())]].concat();
    let clock = [
        (time.clone(), time.clone()),
        (Bsde::dt(model.horizon), dt.clone()),
        (Bsde::steps(), model.horizon / &dt),
        (Model::step(), &time / &dt),
    ];
    let parameters = model.parameters.iter().map(|parameter| {
        (parameter.variable.clone(), Expr::constant(parameter.variable.shape(), parameter.value.clone()))
    });
    let known = [parameters.collect(), clock.to_vec(), states].concat();
    let mut keys = Vec::new();
    let mut bind = |path: &[&str], expr: &Expr, shape: Shape, more: &[(Expr, Expr)]| {
        let (place, meanings) = (Place::new(path), [&known, more].concat());
        check_uses(expr, shape, &place, &meanings)?;
        let bound = replaced(&in_own_steps(expr, model), &meanings).broadcast(shape);
        keys.push((place, bound.clone()));
        Ok::<_, Fault>(bound)
    };

    let mut next = Vec::new();
    for each in &model.states {
        next.push(bind(&["state", &each.variable.to_string(), "next"], &each.next, each.variable.shape(), &noises)?);
    }
    let own_discount = replaced(&model.discount, &[(Bsde::steps(), (model.steps as f64).into())]);
    let own_discount = replaced(&own_discount, &[(Model::step(), own_step(model))]);
    let growth = bind(&["discount"], &(own_discount.log() / model.dt()), Shape::Scalar, &[])?;
    let driver = bind(&["payoff", "driver"], &bsde.driver, Shape::Scalar, &unknowns)? + growth.strong_mul(&y);
    let obstacle = bsde.obstacle.as_ref().map(|obstacle| bind(&["payoff", "obstacle"], obstacle, Shape::Scalar, &[]));
    let (obstacle, terminal) =
        (obstacle.transpose()?, bind(&["payoff", "terminal"], &model.terminal, Shape::Scalar, &[])?);
    let terminal = obstacle.as_ref().map_or(terminal.clone(), |obstacle| terminal.max(obstacle));
    // Checked below: the length of the step changes nothing but `next`.
    let at_own_length = |expr: &Expr| replaced(expr, &[(dt.clone(), model.dt().into())]);
    let graph = BsdeGraph {
        next: Expr::concat(&next),
        driver: at_own_length(&driver),
        terminal: replaced(&at_own_length(&terminal), &[(time.clone(), model.horizon.into())]),
        obstacle: obstacle.as_ref().map(at_own_length),
        mixing: mixing(model, spec.sources.len())?,
        time,
        dt: dt.clone(),
        state,
        increment,
        y,
        z,
    };
    check_limit(model, &graph, &spec, &keys)?;
    let at_start = |end: &Expr| evaluate(end, &[(Model::step(), vec![0.0])]).map_or(f64::NAN, |value| value[0]);
    let range = |ends: &[Expr; 2]| Some(ends.each_ref().map(at_start)).filter(|[lo, hi]| (hi - lo).is_finite());
    Ok(Continuous { training: training.iter().map(range).collect(), graph, spec, keys })
}

fn replaced(expr: &Expr, replacements: &[(Expr, Expr)]) -> Expr {
    substitute(std::slice::from_ref(expr), replacements).remove(0)
}

fn check_outline(model: &Model) -> Result<(), Fault> {
    let fault = |keys: &[&str], message: &str| Err(Fault::at(&Place::new(keys), message));
    if let Some(noise) = model.noises.iter().find(|noise| noise.law != Law::Brownian) {
        fault(&["noise", &noise.variable.to_string(), "law"], "the noise of a BSDE is `brownian`")
    } else if model.noises.is_empty() || model.states.is_empty() {
        fault(&["kind"], "a BSDE needs a state and a `brownian` noise")
    } else if !model.controls.is_empty() || !model.constraints.is_empty() || model.stopping.is_some() {
        fault(&["kind"], "a BSDE has no decisions")
    } else if model.terms != crate::Terms::default() {
        fault(&["kind"], "a BSDE has no substeps, early ends or observed noise")
    } else if model.running.as_scalar() != Some(0.0) {
        fault(&["payoff", "running"], "a BSDE has no `running` payoff: put it in `driver`, without the factor `dt`")
    } else {
        Ok(())
    }
}

/// The forward model at its own step count, which takes the same checks as any other model.
fn as_written(model: &Model) -> Model {
    let clock = [(Bsde::time(), Model::step() * model.dt()), (Bsde::steps(), (model.steps as f64).into())];
    let mut model = model.clone();
    for law in model.states.iter_mut().filter_map(|state| state.train.as_mut()) {
        let arguments: Vec<_> = law.arguments().into_iter().map(|argument| replaced(argument, &clock)).collect();
        *law = law.with_arguments(&arguments);
    }
    let of_states = model.states.iter_mut().flat_map(|state| state.range.iter_mut().flatten().chain([&mut state.next]));
    for expr in of_states.chain([&mut model.terminal, &mut model.discount]) {
        *expr = replaced(expr, &clock);
    }
    model
}

/// Each of `variables` with its part of the vector `whole`.
fn shares<'a>(whole: &Expr, variables: impl IntoIterator<Item = &'a Expr>) -> Vec<(Expr, Expr)> {
    let mut end = 0;
    let share = |variable: &Expr| {
        let start = end;
        end += variable.shape().len();
        (variable.clone(), if variable.shape() == Shape::Scalar { whole.entry(start) } else { whole.slice(start, end) })
    };
    variables.into_iter().map(share).collect()
}

fn check_uses(expr: &Expr, shape: Shape, place: &Place, meanings: &[(Expr, Expr)]) -> Result<(), Fault> {
    expr.check().map_err(|error| Fault::at(place, error.to_string()))?;
    match expr.variables().iter().find(|variable| meanings.iter().all(|(known, _)| known != *variable)) {
        Some(variable) => Err(Fault::at(place, format!("`{place}` may not use `{variable}`"))),
        None if [shape, Shape::Scalar].contains(&expr.shape()) => Ok(()),
        None => Err(Fault::at(place, format!("`{place}` must be {shape}, not {}", expr.shape()))),
    }
}

/// Which of the model's own steps the time falls in.
fn own_step(model: &Model) -> Expr {
    (Bsde::time() / model.dt() + 1e-9).floor()
}

/// Where `n` picks an entry or a period, as in `rate[n]` or `n < 5`, it goes on counting the model's own steps.
fn in_own_steps(expr: &Expr, model: &Model) -> Expr {
    let moving: Vec<_> = model.states.iter().map(|state| state.variable.clone()).collect();
    let own = [(Model::step(), own_step(model)), (Bsde::steps(), (model.steps as f64).into())];
    let picks = |node: &Expr| matches!(node.op(), Op::Index | Op::Locate) || node.op().is_condition();
    let pickers = topological(std::slice::from_ref(expr))
        .into_iter()
        .filter(|node| picks(node) && node.depends_on(&[Model::step()]) && !node.depends_on(&moving));
    replaced(expr, &pickers.map(|node| (node.clone(), replaced(&node, &own))).collect::<Vec<_>>())
}

/// The Cholesky factors of the noises, along a diagonal.
fn mixing(model: &Model, size: usize) -> Result<Option<Expr>, Fault> {
    if model.noises.iter().all(|noise| noise.correlation.is_none()) {
        return Ok(None);
    }
    let (binder, mut entries, mut first) = (Binder::new(model)?, vec![0.0; size * size], 0);
    entries.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal = 1.0);
    for noise in &model.noises {
        let factor = noise.correlation.as_ref().map(|correlation| cholesky(&binder, noise, correlation)).transpose()?;
        for (row, weights) in factor.iter().flatten().enumerate() {
            entries[(first + row) * size + first..][..weights.len()].copy_from_slice(weights);
        }
        first += noise.variable.shape().len();
    }
    Ok(Some(Expr::matrix(size, size, entries)))
}

/// A step of no length must move nothing, and no other key may depend on the length. Otherwise finer steps would
/// answer another question than the one that was meant.
fn check_limit(model: &Model, graph: &BsdeGraph, spec: &Spec, keys: &[(Place, Expr)]) -> Result<(), Fault> {
    let at = |expr: &Expr, time: f64, dt: f64, state: &[f64], increment: f64| {
        let noise = |size: f64| vec![size; spec.sources.len()];
        let variables = [&graph.time, &graph.dt, &graph.state, &graph.increment, &graph.y, &graph.z].map(Expr::clone);
        let values = [vec![time], vec![dt], state.to_vec(), noise(increment), vec![0.7], noise(0.3)];
        evaluate(expr, &variables.into_iter().zip(values).collect::<Vec<_>>()).unwrap_or_default()
    };
    let (time, dt, start) = (0.37 * model.horizon, model.dt(), spec.initial(1).lane(0));
    let moved = at(&graph.next, 0.0, dt, &start, 0.6 * dt.sqrt());
    let [long, instant] = [dt, 1e-12 * dt].map(|dt| at(&graph.next, time, dt, &moved, 0.0));
    for (state, ((from, long), instant)) in moved.iter().zip(long).zip(instant).enumerate() {
        if (instant - from).abs() > 1e-3 * (long - from).abs() + 1e-9 * from.abs() {
            let message = format!("`{}` moves even in a step of no length", spec.states[state].name);
            let help = "a BSDE is solved at several step lengths, so multiply the drift by `dt`";
            return Err(Fault::at(&spec.state_place(state, "next"), message).help(help));
        }
    }
    for (place, expr) in keys.iter().filter(|(place, _)| place.0.starts_with("payoff")) {
        let [long, short] = [dt, dt / 2.0].map(|dt| at(expr, time, dt, &moved, 0.0)[0]);
        if (long - short).abs() > 1e-9 * long.abs() {
            let help = "a BSDE is in continuous time: the driver is a rate, with no factor `dt`, and time is `t`";
            return Err(Fault::at(place, format!("`{place}` depends on the length of a step")).help(help));
        }
    }
    Ok(())
}
