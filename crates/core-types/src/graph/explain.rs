//! Traces a result that is not a number back to the key of the model that made it.

use retrograde_expr::{Expr, NanCause, evaluate, explain_nan};

use crate::{Fault, Model, Place, readable};

pub(super) type Bindings = Vec<(Expr, Vec<f64>)>;

pub(super) fn parameters(model: &Model) -> Bindings {
    model.parameters.iter().map(|parameter| (parameter.variable.clone(), parameter.value.clone())).collect()
}

/// Binds each of `variables` to its share of `values`, if there are any.
pub(super) fn bind<'a>(bindings: &mut Bindings, variables: impl IntoIterator<Item = &'a Expr>, mut values: &[f64]) {
    for variable in variables {
        if let Some((own, rest)) = values.split_at_checked(variable.shape().len()) {
            bindings.push((variable.clone(), own.to_vec()));
            values = rest;
        }
    }
}

/// Why `expr` is not a number, if it is not. `when` says where the path is, after a space.
pub(crate) fn undefined(model: &Model, expr: &Expr, place: &Place, bindings: &Bindings, when: &str) -> Option<Fault> {
    Some(match explain_nan(expr, bindings)? {
        NanCause::MissingEntry { variable, position } => {
            let parameter = model.parameters.iter().find(|parameter| parameter.variable.name() == Some(&variable));
            let origin = parameter.and_then(|parameter| parameter.gaps.get(&position).cloned());
            let origin = origin.unwrap_or_else(|| format!("entry {position} of `{variable}`"));
            Fault::at(place, format!("`{place}` uses an empty cell{when}: {origin}"))
        }
        cause @ NanCause::Index { .. } => Fault::at(place, format!("`{place}` fails{when}: {cause}")),
        cause => Fault::at(place, format!("`{place}` is not a number{when}: {cause}"))
            .help("guard it with `max`, `clamp` or `if`, or rule the case out with a range or a constraint"),
    })
}

/// The first key that is not a number at a point. Keys that need what `bindings` lacks are passed over.
pub(super) fn first_fault(model: &Model, step: usize, stops: bool, bindings: &Bindings, when: &str) -> Option<Fault> {
    let check = |keys: &[&str], expr: &Expr| undefined(model, expr, &Place::new(keys), bindings, when);
    let name = |variable: &Expr| variable.to_string();
    let mut ranges = model.states.iter().flat_map(|state| state.range.iter().flatten().map(move |end| (state, end)));
    if let Some(fault) = ranges.find_map(|(state, end)| check(&["state", &name(&state.variable), "range"], end)) {
        return Some(fault);
    }
    if let Some(exit) = &model.terms.exit
        && evaluate(&exit.until, bindings).is_ok_and(|until| until[0] != 0.0)
    {
        return check(&["payoff", "until"], &exit.until).or_else(|| check(&["payoff", "exit"], &exit.payoff));
    }
    if let Some(stopping) = &model.stopping {
        let allowed = evaluate(&stopping.allowed, bindings).is_ok_and(|allowed| allowed[0] != 0.0);
        let fault = check(&["payoff", "allowed"], &stopping.allowed);
        if fault.is_some() || (allowed && (stops || step == model.steps)) {
            return fault.or_else(|| check(&["payoff", "stop"], &stopping.payoff));
        }
    }
    if step == model.steps {
        return check(&["payoff", "terminal"], &model.terminal);
    }
    let controls = model.controls.iter().find_map(|control| {
        let range = control.range.iter().flatten().map(|end| ("range", end));
        let mut parts = range.chain(control.values.iter().map(|values| ("values", values)));
        parts.find_map(|(key, expr)| check(&["control", &name(&control.variable), key], expr))
    });
    let constraint = |index: usize| check(&["constraints", &index.to_string()], &model.constraints[index].condition);
    controls
        .or_else(|| (0..model.constraints.len()).find_map(constraint))
        .or_else(|| model.noises.iter().find_map(|noise| bad_law(model, noise, bindings, when)))
        .or_else(|| check(&["discount"], &model.discount))
        .or_else(|| negative_discount(model, bindings, when))
        .or_else(|| {
            model.states.iter().find_map(|state| check(&["state", &name(&state.variable), "next"], &state.next))
        })
        .or_else(|| check(&["payoff", "running"], &model.running))
}

fn bad_law(model: &Model, noise: &crate::Noise, bindings: &Bindings, when: &str) -> Option<Fault> {
    let (place, arguments) = (Place::new(&["noise", &noise.variable.to_string(), "law"]), noise.law.arguments());
    arguments.iter().find_map(|argument| undefined(model, argument, &place, bindings, when)).or_else(|| {
        let numbers = arguments.iter().map(|argument| evaluate(argument, bindings).ok()).collect::<Option<Vec<_>>>()?;
        let invalid = |component| noise.law.distribution(&numbers, component, model.dt()).err();
        let fault = (0..noise.variable.shape().len()).find_map(invalid)?;
        Some(Fault::at(&place, format!("`{place}` fails{when}: {}", fault.message)))
    })
}

fn negative_discount(model: &Model, bindings: &Bindings, when: &str) -> Option<Fault> {
    let discount = evaluate(&model.discount, bindings).ok()?[0];
    (discount < 0.0)
        .then(|| Fault::at(&Place::new(&["discount"]), format!("`discount` is {}{when}", readable(discount))))
}
