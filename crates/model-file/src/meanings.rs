//! What names stand for, and the reading of values that use them.

use std::collections::{HashMap, HashSet};

use retrograde_core_types::{Law, Parameter, readable};
use retrograde_expr::{Expr, NanCause, ParseError, Scope, Shape, evaluate, explain_nan, parse, parse_call};

use crate::declarations::mentions;
use crate::document::{Item, Value};
use crate::{Error, MAX_MODEL_ENTRIES, mean_field};

/// The meanings found so far.
#[derive(Default)]
pub(crate) struct Meanings {
    /// Every name of the model, with or without a meaning yet.
    pub declared: Vec<String>,
    pub by_name: HashMap<String, Expr>,
    /// The names that change along a path.
    pub varying: HashSet<String>,
    /// Whether the model is of the kind `mean-field`.
    pub has_crowd: bool,
    pub parameters: Vec<Parameter>,
    /// The parameters again, in the form that the evaluator takes.
    bindings: Vec<(Expr, Vec<f64>)>,
    counted: HashSet<Expr>,
    entries: usize,
}

impl Scope for Meanings {
    fn resolve(&mut self, name: &str) -> Option<Expr> {
        self.by_name.get(name).cloned()
    }

    fn names(&self) -> Vec<String> {
        self.declared.clone()
    }

    fn constant(&self, expr: &Expr) -> Option<Vec<f64>> {
        expr.as_constant().map(<[f64]>::to_vec).or_else(|| evaluate(expr, &self.bindings).ok())
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Option<Result<Expr, String>> {
        (name == "E").then(|| mean_field::average(arguments, self))
    }
}

impl Meanings {
    /// Keeps a parameter as a variable of the graph.
    pub fn bind(&mut self, parameter: Parameter, item: &Item) -> Result<Expr, Error> {
        let variable = self.counted(parameter.variable.clone(), item)?;
        self.bindings.push((variable.clone(), parameter.value.clone()));
        self.parameters.push(parameter);
        Ok(variable)
    }

    /// A number, a condition, an expression in quotes, or a list of those.
    pub fn expression(&mut self, item: &Item) -> Result<Expr, Error> {
        let expr = match &item.value {
            Value::Number(number) => return Ok(Expr::scalar(*number)),
            Value::Flag(flag) => return Ok(Expr::scalar(f64::from(*flag))),
            Value::Text(text) => parse(text, self).map_err(|error| located(error, item))?,
            Value::List(items) => self.list(item, items)?,
            Value::Table(_) => {
                let error = item.expected("a number, a list or an expression in quotes");
                return Err(error.with_help(item.get("csv").map(|_| "name the table under `[parameters]`".into())));
            }
        };
        self.counted(expr, item)
    }

    /// The expression under `key`, if there is one.
    pub fn optional(&mut self, table: &Item, key: &str) -> Result<Option<Expr>, Error> {
        table.get(key).map(|item| self.expression(item)).transpose()
    }

    fn list(&mut self, list: &Item, items: &[Item]) -> Result<Expr, Error> {
        let parts = items.iter().map(|item| self.expression(item)).collect::<Result<Vec<_>, _>>()?;
        let first = parts.first().ok_or_else(|| list.error("this list is empty"))?.shape();
        if let Some((item, part)) = items.iter().zip(&parts).find(|(_, part)| part.shape() != first) {
            return Err(item.error(format!("this is {}, but the first entry of the list is {first}", part.shape())));
        }
        self.has_room(first.len().saturating_mul(parts.len()), list)?;
        match first {
            Shape::Scalar => Ok(Expr::concat(&parts)),
            Shape::Vector(_) => Ok(Expr::rows(&parts)),
            Shape::Matrix(..) => Err(list.error("lists nest only two deep, as the rows of a matrix")),
        }
    }

    /// The two ends under `range`, if it is there.
    pub fn range(&mut self, table: &Item) -> Result<Option<[Expr; 2]>, Error> {
        let Some(item) = table.get("range") else { return Ok(None) };
        if let [lo, hi] = item.items() {
            return Ok(Some([self.expression(lo)?, self.expression(hi)?]));
        }
        match self.expression(item)? {
            ends if matches!(ends.shape(), Shape::Vector(2) | Shape::Matrix(2, _)) => {
                Ok(Some([ends.at(0.0), ends.at(1.0)]))
            }
            _ => Err(item.error("a range has two ends").help("write `range = [lo, hi]`, with `inf` for no limit")),
        }
    }

    pub fn law(&mut self, item: &Item) -> Result<Law, Error> {
        let Value::Text(text) = &item.value else {
            return Err(item.expected("a law in quotes, such as \"normal(0, 1)\""));
        };
        let call = parse_call(text, self).map_err(|error| located(error, item))?;
        let arguments = call.arguments.into_iter().map(|(argument, _)| self.counted(argument, item));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        Law::named(&call.name, &arguments).map_err(|fault| {
            let is_known = Law::SIGNATURES.iter().any(|signature| signature.split('(').next() == Some(&call.name));
            Error::from(fault).at(&item.span_of(if is_known { 0..text.len() } else { call.name_span }))
        })
    }

    /// An expression that must be known before any path is run. `subject` names it in the message.
    pub fn fixed(&mut self, item: &Item, subject: &str) -> Result<Expr, Error> {
        if let Some((name, Some((text, part)))) =
            mentions(item).into_iter().find(|(name, _)| self.varying.contains(name))
        {
            let error = Error::new(format!("{subject} cannot use `{name}`, which changes along a path"));
            return Err(error.help("only expressions under `[define]` name such things").at(&text.span_of(part)));
        }
        self.expression(item)
    }

    /// The value of `key`, which must be one fixed number.
    pub fn number(&mut self, item: &Item, key: &str) -> Result<f64, Error> {
        if let Value::Flag(_) | Value::List(_) | Value::Table(_) = item.value {
            return Err(item.expected("a number"));
        }
        let expr = self.fixed(item, &format!("`{key}`"))?;
        match self.constant(&expr).as_deref() {
            Some([number]) if number.is_nan() => {
                Err(item.error(format!("`{key}` has no value{}", self.why_nan(&expr))))
            }
            Some([number]) => Ok(*number),
            _ => Err(item.error(format!("`{key}` must be one number, not {}", expr.shape()))),
        }
    }

    /// The value of `key`, which must be a whole number from 1 to `most`, to within rounding.
    pub fn count(&mut self, item: &Item, key: &str, most: usize) -> Result<usize, Error> {
        let number = self.number(item, key)?;
        let whole = number.round();
        if (1.0..=most as f64).contains(&whole) && (number - whole).abs() <= 1e-9 * whole {
            return Ok(whole as usize);
        }
        Err(item.error(format!("`{key}` must be a whole number from 1 to {most}, not {}", readable(number))))
    }

    fn why_nan(&self, expr: &Expr) -> String {
        let Some(cause) = explain_nan(expr, &self.bindings) else { return String::new() };
        if let NanCause::MissingEntry { variable, position } = &cause
            && let Some(parameter) = self.parameters.iter().find(|each| each.variable.name() == Some(variable))
            && let Some(row) = parameter.gaps.get(position)
        {
            return format!(": {row} is empty");
        }
        format!(": {cause}")
    }

    /// Adds the new nodes of `expr` to the size of the model.
    fn counted(&mut self, expr: Expr, item: &Item) -> Result<Expr, Error> {
        expr.check().map_err(|error| item.error(error.message))?;
        let mut pending = vec![&expr];
        while let Some(node) = pending.pop() {
            if self.counted.insert(node.clone()) {
                self.entries = self.entries.saturating_add(node.shape().len());
                pending.extend(node.operands());
            }
        }
        self.has_room(0, item).map(|()| expr)
    }

    fn has_room(&self, entries: usize, item: &Item) -> Result<(), Error> {
        if self.entries.saturating_add(entries) <= MAX_MODEL_ENTRIES {
            return Ok(());
        }
        Err(item.error(format!("the model's tables and expressions have more than {MAX_MODEL_ENTRIES} entries in all")))
    }
}

fn located(error: ParseError, item: &Item) -> Error {
    Error::new(error.message).with_help(error.help).at(&item.span_of(error.span))
}
