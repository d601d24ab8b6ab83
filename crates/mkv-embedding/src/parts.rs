//! The expressions of a model, each with its place.

use retrograde_core_types::{Model, Place};
use retrograde_expr::{Expr, substitute};

/// How a part of a model may use the particle's own state outside `E(...)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Freedom {
    /// Not at all: the whole crowd shares it.
    Common,
    Affine,
    Polynomial,
}

pub(crate) struct Part<'a> {
    pub place: Place,
    pub freedom: Freedom,
    pub expr: &'a mut Expr,
}

/// Every expression of `model`.
pub(crate) fn parts(model: &mut Model) -> Vec<Part<'_>> {
    let mut all = Vec::new();
    let mut add = |keys: &[&str], freedom, expr| all.push(Part { place: Place::new(keys), freedom, expr });
    for noise in &mut model.noises {
        let name = noise.variable.to_string();
        noise.law.arguments_mut().into_iter().for_each(|each| add(&["noise", &name, "law"], Freedom::Common, each));
        noise.correlation.iter_mut().for_each(|each| add(&["noise", &name, "correlation"], Freedom::Common, each));
    }
    for state in &mut model.states {
        let name = state.variable.to_string();
        add(&["state", &name, "next"], Freedom::Affine, &mut state.next);
        add(&["state", &name, "initial"], Freedom::Common, &mut state.initial);
        state.range.iter_mut().flatten().for_each(|each| add(&["state", &name, "range"], Freedom::Common, each));
        state.values.iter_mut().for_each(|each| add(&["state", &name, "values"], Freedom::Common, each));
        let train = state.train.iter_mut().flat_map(|law| law.arguments_mut());
        train.for_each(|each| add(&["state", &name, "train"], Freedom::Common, each));
    }
    for control in &mut model.controls {
        let name = control.variable.to_string();
        control.range.iter_mut().flatten().for_each(|each| add(&["control", &name, "range"], Freedom::Common, each));
        control.values.iter_mut().for_each(|each| add(&["control", &name, "values"], Freedom::Common, each));
    }
    for (index, constraint) in model.constraints.iter_mut().enumerate() {
        add(&["constraints", &index.to_string()], Freedom::Common, &mut constraint.condition);
    }
    add(&["discount"], Freedom::Common, &mut model.discount);
    add(&["payoff", "running"], Freedom::Polynomial, &mut model.running);
    add(&["payoff", "terminal"], Freedom::Polynomial, &mut model.terminal);
    all
}

/// The expressions of [`parts`], in the same order.
pub(crate) fn expressions(model: &Model) -> Vec<Expr> {
    parts(&mut model.clone()).into_iter().map(|part| part.expr.clone()).collect()
}

/// Makes the replacements in every expression of `model`.
pub(crate) fn replace(model: &mut Model, replacements: &[(Expr, Expr)]) {
    let replaced = substitute(&expressions(model), replacements);
    parts(model).into_iter().zip(replaced).for_each(|(part, new)| *part.expr = new);
}

/// Makes the replacements in one expression.
pub(crate) fn replaced(expr: &Expr, replacements: &[(Expr, Expr)]) -> Expr {
    substitute(std::slice::from_ref(expr), replacements).remove(0)
}

/// Whether `expr` is known in advance: it uses the step and nothing else.
pub(crate) fn is_scheduled(expr: &Expr) -> bool {
    expr.variables().iter().all(|variable| *variable == Model::step())
}
