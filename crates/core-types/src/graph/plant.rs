//! From a continuous-time model to a plant, checking as it goes.

use retrograde_expr::{Expr, Shape};

use super::bind::{Binder, Role};
use crate::{Agent, Fault, Model, Place, Plant, PlantModel, Record, readable};

const FEWEST_OBSERVATIONS: usize = 50;

pub(crate) fn lower_plant(written: &PlantModel) -> Result<Plant, Fault> {
    let model = &written.model;
    let mut binder = Binder::new(model)?;
    let states = binder.declare_all("state", model.states.iter().map(|state| &state.variable), Role::State)?;
    let controls =
        binder.declare_all("control", model.controls.iter().map(|control| &control.variable), Role::Control)?;
    if states.is_empty() || controls.is_empty() {
        return Err(Fault::at(&Place::new(&["kind"]), "a continuous-time model needs a state and a control"));
    }
    for (keys, number) in
        [(&["discount_rate"][..], written.discount_rate), (&["learning", "duration"], written.duration)]
    {
        if !(number > 0.0 && number.is_finite()) {
            let place = Place::new(keys);
            return Err(Fault::at(&place, format!("`{place}` must be finite and above 0, not {}", readable(number))));
        }
    }
    let (mut initial, mut rates, mut probes) = (Vec::new(), Vec::new(), Vec::new());
    for state in &model.states {
        let (shape, place) = (state.variable.shape(), |key| Place::new(&["state", &state.variable.to_string(), key]));
        binder.components(&state.initial, shape, &place("initial"), Role::Parameter)?;
        initial.extend(binder.numbers(&state.initial.broadcast(shape), &place("initial"))?);
        rates.extend(binder.components(
            timeless(&state.next, &place("rate"))?,
            shape,
            &place("rate"),
            Role::Control,
        )?);
    }
    for (index, control) in model.controls.iter().enumerate() {
        let (shape, place) =
            (control.variable.shape(), Place::new(&["control", &control.variable.to_string(), "probe"]));
        probes.extend(match written.probes.get(index).and_then(Option::as_ref) {
            Some(probe) => binder.components(probe, shape, &place, Role::State)?,
            None => (probes.len()..probes.len() + shape.len()).map(sinusoids).collect(),
        });
    }
    if let Some(record) = &written.record {
        check_record(record, states.len(), controls.len())?;
    } else if !written.has_rates {
        return Err(Fault::at(&Place::new(&["state"]), "there is nothing to learn from")
            .help("give each state a `rate`, or each state and control a `record`"));
    }
    Ok(Plant {
        agents: agents(written, &binder, &states)?,
        objective: model.objective,
        discount_rate: written.discount_rate,
        duration: written.duration,
        rates: written.has_rates.then_some(rates),
        record: written.record.clone(),
        states,
        controls,
        initial,
        probes,
    })
}

/// Three frequencies with no common period, and others for each control.
fn sinusoids(control: usize) -> Expr {
    let time = Model::step() * (1.0 + 0.4 * control as f64).sqrt();
    time.sin() + (std::f64::consts::PI * &time).sin() + (std::f64::consts::E * &time).sin()
}

/// `expr`, if it does not use time.
fn timeless<'a>(expr: &'a Expr, place: &Place) -> Result<&'a Expr, Fault> {
    if expr.depends_on(&[Model::step()]) {
        return Err(Fault::at(place, format!("`{place}` may not use time, as the model has no horizon"))
            .help("make whatever changes with time a state"));
    }
    Ok(expr)
}

/// An agent for each entry of the payoff. Of several, each has its own entry of every vector.
fn agents(written: &PlantModel, binder: &Binder, states: &[Expr]) -> Result<Vec<Agent>, Fault> {
    let (model, place) = (&written.model, Place::new(&["payoff", "running"]));
    let payoffs = binder.bind(timeless(&model.running, &place)?, &place, Role::Control)?.components();
    let (count, shape) = (payoffs.len(), Shape::Vector(payoffs.len()));
    if let Some(control) = model.controls.iter().find(|control| count > 1 && control.variable.shape() != shape) {
        let message =
            format!("the payoff has an entry for each of {count} agents, so `{}` must have too", control.variable);
        return Err(Fault::at(&place, message).help("for one decision maker, add the entries up with `sum`"));
    }
    let shares = |key: &str, terms: &[Expr], most: Role| {
        let (place, mut shares) = (Place::new(&["learning", key]), vec![Vec::new(); count]);
        for term in terms {
            if count == 1 {
                shares[0].extend(binder.bind(timeless(term, &place)?, &place, most)?.components());
            } else {
                let entries = binder.components(timeless(term, &place)?, shape, &place, most)?;
                shares.iter_mut().zip(entries).for_each(|(share, entry)| share.push(entry));
            }
        }
        Ok::<_, Fault>(shares)
    };
    let (observes, bases) =
        (shares("observes", &written.observes, Role::State)?, shares("basis", &written.basis, Role::Control)?);
    let controls: usize = model.controls.iter().map(|control| control.variable.shape().len()).sum();
    let agent = |(index, ((payoff, observes), basis)): (usize, ((Expr, Vec<Expr>), _))| Agent {
        controls: (index..controls).step_by(count).collect(),
        cost: -model.objective.sign() * payoff,
        observes: if observes.is_empty() { states.to_vec() } else { observes },
        basis,
    };
    Ok(payoffs.into_iter().zip(observes).zip(bases).enumerate().map(agent).collect())
}

fn check_record(record: &Record, states: usize, controls: usize) -> Result<(), Fault> {
    let (count, fault) =
        (record.times.len(), |message: String| Err(Fault::at(&Place::new(&["learning", "times"]), message)));
    if [&record.states, &record.controls].map(|block| (block.rows(), block.lanes()))
        != [(states, count), (controls, count)]
    {
        return fault(format!(
            "the record must have {states} states and {controls} controls at each of its {count} times"
        ));
    } else if count < FEWEST_OBSERVATIONS {
        return fault(format!("the record has {count} times, and at least {FEWEST_OBSERVATIONS} are needed"));
    }
    match record.times.windows(2).find(|pair| !(pair[1] - pair[0] > 0.0 && pair[1].is_finite())) {
        Some(pair) => fault(format!("times must increase, but {} follows {}", readable(pair[1]), readable(pair[0]))),
        None => Ok(()),
    }
}
