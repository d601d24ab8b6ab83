//! A mean-field model, checked and sorted into what is a particle's own and what the crowd shares.

use std::collections::HashSet;

use retrograde_core_types::{Control, Draws, Fault, Model, Noise, Place, State};
use retrograde_expr::{Expr, Shape, components, substitute, topological};

use crate::class::{self, Offence};
use crate::model::{averaged, without_expectations};
use crate::parts::{Freedom, Part, parts, replace, replaced};
use crate::{MOST_DEGREE, MeanField, Refusal, legible};

/// The model with its parameters filled in. A vector state is split into scalars unless all of it is common.
#[derive(Clone, Debug)]
pub(crate) struct Particle {
    /// All but the particle's own states and noises.
    pub common: Model,
    /// The scalar states that differ between particles. Their initial values are functions of `origins`.
    pub states: Vec<State>,
    pub noises: Vec<Noise>,
    /// What each particle draws once, at the start.
    pub origins: Vec<Noise>,
    pub unknowns: Vec<Noise>,
}

impl Particle {
    pub fn new(field: &MeanField) -> Result<Self, Refusal> {
        check_as_one_particle(field)?;
        let mut model = field.particle.clone();
        let constant = |variable: &Expr, value: &[f64]| Expr::constant(variable.shape(), value.to_vec());
        let mut replacements: Vec<_> = model
            .parameters
            .drain(..)
            .map(|each| (each.variable.clone(), constant(&each.variable, &each.value)))
            .collect();
        let filled = |laws: &[Noise], table, key| -> Result<Vec<_>, _> {
            laws.iter().map(|law| fixed_law(law, &replacements, table, key, field.particle.dt())).collect()
        };
        let (mut origins, unknowns) =
            (filled(&field.initial_laws, "state", "initial")?, filled(&field.unknowns, "unknown", "prior")?);
        replace(&mut model, &replacements);
        for origin in &mut origins {
            let state = model.states.iter_mut().find(|state| state.variable == origin.variable);
            let state = state.ok_or_else(|| Fault::new(format!("`{}` is not a state", origin.variable)))?;
            origin.variable = Expr::variable(&format!("{}#initial", state.variable), state.variable.shape());
            state.initial = origin.variable.clone();
        }
        let noises: Vec<_> =
            model.noises.iter().filter(|noise| !field.common.contains(&noise.variable)).cloned().collect();
        let own = own_components(&model, noises.iter().chain(&origins).map(|noise| noise.variable.clone()).collect());
        let has_own = |state: &State| scalars(&state.variable).iter().any(|scalar| own.contains(scalar));
        for state in model.states.iter().filter(|state| has_own(state)) {
            check_unlimited(state)?;
            replacements.push(as_scalars(&state.variable));
        }
        check_class(&field.particle, &replacements, &own.iter().cloned().collect::<Vec<_>>())?;
        replace(&mut model, &replacements);
        let states = model.states.drain(..).flat_map(|state| if has_own(&state) { split(&state) } else { vec![state] });
        let (states, common_states) = states.partition(|state| own.contains(&state.variable));
        let (common_noises, noises) = model.noises.drain(..).partition(|noise| field.common.contains(&noise.variable));
        let common = Model { states: common_states, noises: common_noises, ..model };
        Ok(Self { common, states, noises, origins, unknowns })
    }
}

/// Checks names, shapes, laws and what each key may use, on the model of a particle that is alone in its crowd.
fn check_as_one_particle(field: &MeanField) -> Result<(), Fault> {
    let mut model = field.particle.clone();
    if model.stopping.is_some() || model.stationary {
        return Err(Fault::new("a mean-field model is a control problem over a fixed number of steps"));
    }
    if model.terms != Default::default() {
        return Err(Fault::new("a mean-field model has no substeps, early ends, observed noise or sums"));
    }
    if let Some(stray) = field.common.iter().find(|&name| model.noises.iter().all(|noise| noise.variable != *name)) {
        return Err(Fault::new(format!("`{stray}` is not a noise")));
    }
    for Part { place, expr, .. } in parts(&mut model) {
        expr.check().map_err(|error| Fault::at(&place, error.to_string()))?;
        *expr = without_expectations(expr, |of| of);
    }
    // Whether these are empty at the start depends on the moments, so the derived model checks them.
    model.controls = model.controls.iter().map(|control| Control::real(&control.variable)).collect();
    model.states.extend(field.unknowns.iter().map(|unknown| State::new(&unknown.variable, 0.0, 0.0)));
    model.compile().map(drop)
}

/// A law of parameters alone, with them filled in.
fn fixed_law(noise: &Noise, parameters: &[(Expr, Expr)], table: &str, key: &str, dt: f64) -> Result<Noise, Fault> {
    let (place, mut noise) = (Place::new(&[table, &noise.variable.to_string(), key]), noise.clone());
    for argument in noise.law.arguments_mut().into_iter().chain(&mut noise.correlation) {
        *argument = replaced(argument, parameters);
        if argument.as_constant().is_none_or(|entries| entries.iter().any(|entry| entry.is_nan())) {
            return Err(Fault::at(&place, format!("the arguments of `{place}` must be numbers that parameters give")));
        }
    }
    Draws::new(std::slice::from_ref(&noise), dt, &[]).map_err(|fault| Fault { place: Some(place), ..fault })?;
    Ok(noise)
}

fn scalars(variable: &Expr) -> Vec<Expr> {
    match variable.shape() {
        Shape::Scalar => vec![variable.clone()],
        shape => (0..shape.len()).map(|index| Expr::variable(&format!("{variable}[{index}]"), Shape::Scalar)).collect(),
    }
}

fn as_scalars(variable: &Expr) -> (Expr, Expr) {
    (variable.clone(), Expr::from_components(variable.shape(), &scalars(variable)))
}

fn split(state: &State) -> Vec<State> {
    let [initial, next] = [&state.initial, &state.next].map(|expr| expr.broadcast(state.variable.shape()).components());
    scalars(&state.variable)
        .iter()
        .zip(initial)
        .zip(next)
        .map(|((x, initial), next)| State::new(x, initial, next))
        .collect()
}

/// The components of the state that `private` randomness reaches, other than through an average.
fn own_components(model: &Model, mut private: HashSet<Expr>) -> HashSet<Expr> {
    let vectors: Vec<_> = model.states.iter().map(|state| as_scalars(&state.variable)).collect();
    let states =
        model.states.iter().flat_map(|state| split(&State { next: replaced(&state.next, &vectors), ..state.clone() }));
    let mut common: Vec<_> =
        states.map(|state| (state.variable, unaveraged(vec![state.initial, state.next]))).collect();
    let mut own = HashSet::new();
    while let Some(index) = common.iter().position(|(_, inputs)| inputs.iter().any(|input| private.contains(input))) {
        let (variable, _) = common.swap_remove(index);
        private.insert(variable.clone());
        own.insert(variable);
    }
    own
}

/// The variables that `pending` use outside `E(...)`.
fn unaveraged(mut pending: Vec<Expr>) -> Vec<Expr> {
    let mut seen = HashSet::new();
    while let Some(node) = pending.pop() {
        if averaged(&node).is_none() && seen.insert(node.clone()) {
            pending.extend_from_slice(node.operands());
        }
    }
    seen.into_iter().filter(|node| node.name().is_some()).collect()
}

fn check_unlimited(state: &State) -> Result<(), Fault> {
    let keys = [
        ("range", state.range.is_some()),
        ("values", state.values.is_some()),
        ("integer", state.integer),
        ("train", state.train.is_some()),
    ];
    let Some((key, _)) = keys.into_iter().find(|(_, given)| *given) else { return Ok(()) };
    let name = state.variable.to_string();
    let message = format!("`{name}` differs between particles, so it cannot have `{key}`");
    Err(Fault::at(&Place::new(&["state", &name, key]), message)
        .help("only its moments are followed; limit those under `constraints`, with `E(...)`"))
}

/// Checks each expression of the model as written, which `replacements` turn into scalars, against its freedom.
fn check_class(written: &Model, replacements: &[(Expr, Expr)], own: &[Expr]) -> Result<(), Refusal> {
    for Part { place, freedom, expr } in parts(&mut written.clone()) {
        let lowered = replaced(expr, replacements);
        if !lowered.depends_on(own) {
            continue;
        }
        let degree = match freedom {
            Freedom::Common => 0,
            Freedom::Affine => 1,
            Freedom::Polynomial => MOST_DEGREE,
        };
        let Err(offence) = class::check(&Expr::concat(&lowered.components()), own, degree) else { continue };
        let (Offence::NotPolynomial(scalar) | Offence::Degree(scalar, _)) = &offence;
        let term = written_as(scalar, expr, replacements);
        return Err(Refusal { fault: explained(&offence, &legible(term.as_ref().unwrap_or(scalar)), &place), term });
    }
    Ok(())
}

/// The smallest part of `written` that gives rise to `scalar`.
fn written_as(scalar: &Expr, written: &Expr, replacements: &[(Expr, Expr)]) -> Option<Expr> {
    let nodes = topological(std::slice::from_ref(written));
    let lowered = substitute(&nodes, replacements);
    let holds = |lowered: &Expr| {
        lowered.as_constant().is_none() && topological(&components(std::slice::from_ref(lowered))).contains(scalar)
    };
    lowered.iter().position(holds).map(|index| nodes[index].clone())
}

fn explained(offence: &Offence, term: &str, place: &Place) -> Fault {
    let (message, help) = match offence {
        Offence::NotPolynomial(_) => (
            format!("`{term}` is not a polynomial in the particle's own state, so its moments do not close"),
            "any function may take `E(...)`, controls, noises, and states that only the common noise drives",
        ),
        Offence::Degree(_, 0) => (
            format!("`{place}` is the same for the whole crowd, but `{term}` differs between particles"),
            "average it with `E(...)`; to scale a noise by the state, multiply them in `next`",
        ),
        Offence::Degree(_, 1) => (
            format!("`next` must be affine in the particle's own state, and `{term}` is not"),
            "each moment would depend on a higher one; a factor may be any function of `E(...)`",
        ),
        Offence::Degree(_, most) => {
            (format!("the degree of `{term}` is above the limit of {most}"), "use a polynomial of lower degree")
        }
    };
    Fault::at(place, message).help(help)
}
