//! The kind `bsde`: its own names, and the keys that it adds to the forward model.

use retrograde_core_types::{Bsde, MOST_STEPS, Model, Parameter};
use retrograde_expr::Expr;

use crate::Error;
use crate::declarations::{Declaration, Mention, Role, mentions};
use crate::document::{Entry, Item};
use crate::meanings::Meanings;

/// A name that only a BSDE has, or that means something else in one because solvers choose their own step counts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Name<'a> {
    Steps(&'a Item),
    Time,
    Y,
    /// Has the size of these noises.
    Z(&'a [Entry]),
}

impl<'a> Name<'a> {
    pub fn mentions(self) -> Vec<Mention<'a>> {
        match self {
            Self::Steps(item) => mentions(item),
            // All three change along a path, as `n` does.
            Self::Time | Self::Y => vec![("n".into(), None)],
            Self::Z(noises) => noises.iter().map(|noise| (noise.key.clone(), None)).collect(),
        }
    }

    pub fn meaning(self, meanings: &mut Meanings) -> Result<Expr, Error> {
        Ok(match self {
            Self::Steps(item) => {
                let steps = meanings.count(item, "steps", MOST_STEPS)?;
                meanings.bind(Parameter::new(&Bsde::steps(), vec![steps as f64]), item)?
            }
            Self::Time => Bsde::time(),
            Self::Y => Bsde::y(),
            Self::Z(noises) => {
                Bsde::z(&Vec::from_iter(noises.iter().map(|noise| meanings.by_name[&noise.key].shape())))
            }
        })
    }
}

/// Puts a BSDE's names among a model's, if it is one.
pub(crate) fn declare<'a>(root: &'a Item, all: &mut Vec<Declaration<'a>>) -> Result<(), Error> {
    if root.get("kind").map(Item::text).transpose()? != Some("bsde") {
        return Ok(());
    }
    for section in ["parameters", "define", "noise", "state"] {
        if let Some(Entry { key, key_span, .. }) =
            root.section(section)?.iter().find(|it| matches!(&*it.key, "y" | "z"))
        {
            let error = Error::new(format!("in a BSDE the name `{key}` is reserved for the solution"));
            return Err(error.help("choose another name").at(key_span));
        }
    }
    let noises = root.section("noise")?;
    if noises.is_empty() {
        let error = root.get("kind").unwrap_or(root).error("a BSDE needs a noise");
        return Err(error.help("add a table `[noise.dW]` with `law = \"brownian\"`"));
    }
    for declaration in all.iter_mut() {
        match declaration.role {
            Role::Steps(item) => declaration.role = Role::Bsde(Name::Steps(item)),
            Role::Time => declaration.role = Role::Bsde(Name::Time),
            _ => {}
        }
    }
    all.extend([("y", Name::Y), ("z", Name::Z(noises))].map(|(name, own)| Declaration { name, role: Role::Bsde(own) }));
    Ok(())
}

/// The BSDE over `forward`, which has all but its parameters.
pub(crate) fn assemble(root: &Item, forward: &Model, meanings: &mut Meanings) -> Result<Bsde, Error> {
    if let Some(objective) = root.get("objective") {
        return Err(objective.error("a BSDE has no decisions, and so no `objective`").help("remove this line"));
    }
    let Some(payoff) = root.get("payoff") else {
        let error = root.get("kind").unwrap_or(root).error("a BSDE needs a terminal value or a driver");
        return Err(error.help("add a table `[payoff]` with the keys `terminal` and `driver`"));
    };
    let driver = meanings.optional(payoff, "driver")?.unwrap_or(0.0.into());
    let obstacle = meanings.optional(payoff, "obstacle")?;
    let parameters = meanings.parameters.iter().filter(|parameter| parameter.variable != Bsde::steps());
    Ok(Bsde { forward: Model { parameters: parameters.cloned().collect(), ..forward.clone() }, driver, obstacle })
}
