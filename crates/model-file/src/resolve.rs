//! Gives each name its meaning: a constant, a variable of the right shape, or the expression that it abbreviates.

use retrograde_core_types::{MOST_COMPONENTS, MOST_STEPS, Model, Parameter, readable};
use retrograde_expr::{Expr, Scope, Shape};

use crate::declarations::{Declaration, Role, declarations, in_order};
use crate::document::{Item, Value};
use crate::meanings::Meanings;
use crate::schema::Kind;
use crate::{Error, market_making, mean_field, table};

pub(crate) const EXAMPLE_LAW: &str = "\"normal(0, 1)\"";

/// The meanings of all the names in a model, used or not.
pub(crate) fn resolve(root: &Item, kind: Kind) -> Result<Meanings, Error> {
    let all = declarations(root)?;
    let mut meanings = Meanings::default();
    meanings.has_crowd = kind == Kind::MeanField;
    meanings.declared = all.iter().map(|each| each.name.into()).collect();
    for Declaration { name, role } in in_order(&all)? {
        let meaning = meaning(name, role, &mut meanings)?;
        let varies = matches!(
            role,
            Role::StepNumber | Role::Noise(_) | Role::State(_) | Role::Control(_) | Role::Unknown(_) | Role::Book(..)
        );
        if varies || role.mentions().iter().any(|(used, _)| meanings.varying.contains(used)) {
            meanings.varying.insert(name.into());
        }
        meanings.by_name.insert(name.into(), meaning);
    }
    Ok(meanings)
}

fn meaning(name: &str, role: Role, meanings: &mut Meanings) -> Result<Expr, Error> {
    let known = &meanings.by_name;
    Ok(match role {
        Role::Steps(item) => Expr::scalar(meanings.count(item, "steps", MOST_STEPS)? as f64),
        Role::Horizon(None) => Expr::scalar(meanings.constant(&known["steps"]).map_or(f64::NAN, |steps| steps[0])),
        Role::Horizon(Some(item)) => match meanings.number(item, "horizon")? {
            horizon if horizon > 0.0 && horizon.is_finite() => Expr::scalar(horizon),
            horizon => {
                return Err(item.error(format!("`horizon` must be finite and above 0, not {}", readable(horizon))));
            }
        },
        Role::StepLength => &known["horizon"] / &known["steps"],
        Role::UnitStep => Expr::scalar(1.0),
        Role::StepNumber => Model::step(),
        Role::Time => Model::step() * &known["dt"],
        Role::Bsde(name) => name.meaning(meanings)?,
        Role::Book(index, levels) => market_making::variable(index, levels, meanings)?,
        Role::Parameter(item) => parameter(name, item, meanings)?,
        Role::Definition(item) => meanings.expression(item)?,
        Role::Noise(table) | Role::State(table) | Role::Control(table) | Role::Unknown(table) => {
            match table.get("size") {
                Some(size) => Expr::variable(name, Shape::Vector(meanings.count(size, "size", MOST_COMPONENTS)?)),
                None => Expr::variable(name, implied_shape(role, table, meanings)?),
            }
        }
    })
}

/// Numbers and tables stay variables. An expression is expanded where it is used, so it follows them.
fn parameter(name: &str, item: &Item, meanings: &mut Meanings) -> Result<Expr, Error> {
    if let Value::Table(_) = item.value {
        return meanings.bind(table::read(name, item)?, item);
    }
    let expr = meanings.fixed(item, "a parameter")?;
    match expr.as_constant() {
        Some(entries) if is_literal(item) => {
            meanings.bind(Parameter::new(&Expr::variable(name, expr.shape()), entries.to_vec()), item)
        }
        _ => Ok(expr),
    }
}

fn is_literal(item: &Item) -> bool {
    match &item.value {
        Value::List(items) => items.iter().all(is_literal),
        value => !matches!(value, Value::Text(_)),
    }
}

/// The shape of a variable without `size`.
fn implied_shape(role: Role, table: &Item, meanings: &mut Meanings) -> Result<Shape, Error> {
    let (item, shape) = match role {
        Role::Noise(_) | Role::Unknown(_) => {
            let law = table.require(if matches!(role, Role::Noise(_)) { "law" } else { "prior" }, EXAMPLE_LAW)?;
            let shape = meanings.law(law)?.shape().map_err(|fault| Error::from(fault).at(&law.span))?;
            match (shape, meanings.optional(table, "correlation")?.map(|correlation| correlation.shape())) {
                (Shape::Scalar, Some(Shape::Matrix(rows, _))) => (law, Shape::Vector(rows)),
                _ => (law, shape),
            }
        }
        Role::State(_) => {
            let initial = table.require("initial", "0")?;
            (initial, mean_field::initial(initial, meanings)?.shape())
        }
        _ => {
            let (Some(range), Some([lo, hi])) = (table.get("range"), meanings.range(table)?) else {
                return Ok(Shape::Scalar);
            };
            let (lo, hi) = (lo.shape(), hi.shape());
            (range, lo.elementwise(hi).ok_or_else(|| range.error(format!("the ends of this range are {lo} and {hi}")))?)
        }
    };
    match shape {
        Shape::Matrix(..) => Err(item.error(format!("expected a number or a vector, found {shape}"))),
        Shape::Vector(len) if len > MOST_COMPONENTS => {
            Err(item.error(format!("this has {len} components, and the limit is {MOST_COMPONENTS}")))
        }
        _ => Ok(shape),
    }
}
