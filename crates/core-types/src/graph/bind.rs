//! Checks what an expression uses, fills in parameters and splits it into components.

use std::collections::{HashMap, HashSet};

use retrograde_expr::{Binary, Expr, Op, Shape, Unary, substitute, topological};

use super::{MOST_COMPONENTS, explain};
use crate::{Fault, Model, Place};

/// What a variable is. Each key of a model may use the roles up to some one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Parameter,
    Time,
    State,
    Control,
    Noise,
}

pub(super) struct Binder<'a> {
    model: &'a Model,
    roles: HashMap<Expr, Role>,
    replacements: Vec<(Expr, Expr)>,
}

impl<'a> Binder<'a> {
    pub fn new(model: &'a Model) -> Result<Self, Fault> {
        let mut binder = Self { model, roles: HashMap::from([(Model::step(), Role::Time)]), replacements: Vec::new() };
        for parameter in &model.parameters {
            let (place, shape) =
                (binder.declare("parameters", &parameter.variable, Role::Parameter)?, parameter.variable.shape());
            if parameter.value.len() != shape.len() {
                return Err(Fault::at(
                    &place,
                    format!("`{place}` is {shape} but has {} entries", parameter.value.len()),
                ));
            }
            binder.replace(&parameter.variable, Expr::constant(shape, parameter.value.clone()));
        }
        Ok(binder)
    }

    /// Registers a variable, and gives the place of its table.
    pub fn declare(&mut self, table: &str, variable: &Expr, role: Role) -> Result<Place, Fault> {
        let name =
            variable.name().ok_or_else(|| Fault::new(format!("`{variable}` under `{table}` is not a variable")))?;
        let place = Place::new(&[table, name]);
        if self.roles.insert(variable.clone(), role).is_some() {
            return Err(Fault::at(&place, format!("the name `{name}` is used twice")));
        }
        if role > Role::Time && !matches!(variable.shape(), Shape::Scalar | Shape::Vector(1..)) {
            return Err(Fault::at(
                &place,
                format!("`{name}` must be a number or a vector with entries, not {}", variable.shape()),
            ));
        }
        Ok(place)
    }

    /// Registers all the variables of one table, and gives a scalar variable for each component.
    pub fn declare_all<'v>(
        &mut self,
        table: &str,
        variables: impl Iterator<Item = &'v Expr>,
        role: Role,
    ) -> Result<Vec<Expr>, Fault> {
        let mut scalars = Vec::new();
        for variable in variables {
            let place = self.declare(table, variable, role)?;
            if scalars.len() + variable.shape().len() > MOST_COMPONENTS {
                return Err(Fault::at(
                    &place,
                    format!("a model may have at most {MOST_COMPONENTS} {table} components"),
                ));
            }
            if variable.shape() == Shape::Scalar {
                scalars.push(variable.clone());
            } else {
                let parts: Vec<_> = (0..variable.shape().len())
                    .map(|index| Expr::variable(&format!("{variable}[{index}]"), Shape::Scalar))
                    .collect();
                if role != Role::Noise {
                    self.replace(variable, Expr::concat(&parts));
                }
                scalars.extend(parts);
            }
        }
        Ok(scalars)
    }

    pub fn replace(&mut self, variable: &Expr, by: Expr) {
        self.replacements.push((variable.clone(), by));
    }

    /// `expr` in terms of scalar variables, if it uses nothing beyond `most`.
    pub fn bind(&self, expr: &Expr, place: &Place, most: Role) -> Result<Expr, Fault> {
        expr.check().map_err(|error| Fault::at(place, error.to_string()))?;
        for variable in expr.variables() {
            let role =
                *self.roles.get(&variable).ok_or_else(|| Fault::at(place, format!("`{variable}` is not declared")))?;
            if role == Role::Time && self.model.stationary {
                let fault = Fault::at(place, format!("`{place}` may not use time, as the model is stationary"));
                return Err(fault.help("make whatever changes with time a state"));
            }
            if role > most {
                let used = ["", "time", "the state", "the control", "the noise"][role as usize];
                let named = if role == Role::Time { used.into() } else { format!("{used} `{variable}`") };
                let allowed = [
                    "parameters",
                    "parameters and time",
                    "parameters, time and states",
                    "parameters, time, states and controls",
                ];
                let fault = Fault::at(place, format!("`{place}` may not use {named}"));
                return Err(fault.help(format!("it may use {}", allowed[most as usize])));
            }
        }
        Ok(substitute(std::slice::from_ref(expr), &self.replacements).remove(0))
    }

    /// An expression for each component of `shape`; one number serves them all.
    pub fn components(&self, expr: &Expr, shape: Shape, place: &Place, most: Role) -> Result<Vec<Expr>, Fault> {
        let bound = self.bind(expr, place, most)?;
        match expr.shape() {
            Shape::Scalar => Ok(vec![bound; shape.len()]),
            given if given == shape => Ok(without_zero_terms(&bound.components())),
            given => Err(Fault::at(place, format!("`{place}` must be {shape}, not {given}"))),
        }
    }

    pub fn scalar(&self, expr: &Expr, place: &Place, most: Role) -> Result<Expr, Fault> {
        Ok(self.components(expr, Shape::Scalar, place, most)?.remove(0))
    }

    /// The entries of an expression of parameters alone.
    pub fn numbers(&self, expr: &Expr, place: &Place) -> Result<Vec<f64>, Fault> {
        match self.bind(expr, place, Role::Parameter)?.as_constant() {
            Some(numbers) if !numbers.iter().any(|number| number.is_nan()) => Ok(numbers.to_vec()),
            _ => Err(explain::undefined(self.model, expr, place, &explain::parameters(self.model), "")
                .unwrap_or_else(|| Fault::at(place, format!("`{place}` is not a number")))),
        }
    }
}

/// Drops zero times what is surely finite, so that the zeros of a matrix show which components do not interact.
fn without_zero_terms(roots: &[Expr]) -> Vec<Expr> {
    let (mut finite, mut zeros) = (HashSet::new(), Vec::new());
    for node in topological(roots) {
        let is_polynomial =
            matches!(node.op(), Op::Unary(Unary::Neg) | Op::Binary(Binary::Add | Binary::Sub | Binary::Mul));
        if node.name().is_some()
            || node.as_scalar().is_some_and(f64::is_finite)
            || (is_polynomial && node.operands().iter().all(|operand| finite.contains(operand)))
        {
            let has_zero = node.operands().iter().any(|operand| operand.as_scalar() == Some(0.0));
            if has_zero && *node.op() == Op::Binary(Binary::Mul) && node.shape() == Shape::Scalar {
                zeros.push((node.clone(), Expr::scalar(0.0)));
            }
            finite.insert(node);
        }
    }
    if zeros.is_empty() { roots.to_vec() } else { substitute(roots, &zeros) }
}
