//! Which keys each table may have.

use retrograde_core_types::Objective;

use crate::Error;
use crate::document::{Entry, Item};

/// The kinds of model that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Control,
    Stopping,
    Bsde,
    MeanField,
    Stationary,
    ContinuousTime,
    MarketMaking,
}

const KINDS: [&str; 7] =
    ["control", "stopping", "bsde", "mean-field", "stationary", "continuous-time", "market-making"];

/// The keys of one sort of table.
pub(crate) struct Keys {
    known: &'static [&'static str],
    /// Keys that only some kinds have, with those kinds.
    exclusive: &'static [(&'static str, &'static [&'static str])],
}

const CONTROLLED: &[&str] = &["control", "mean-field", "stationary"];
const CONTRACTS: &[&str] = &["control", "stopping"];
const ENDING: &[&str] = &["control", "stopping", "stationary"];

const TOP: Keys = Keys {
    known: &[
        "kind",
        "description",
        "objective",
        "steps",
        "horizon",
        "discount",
        "parameters",
        "define",
        "noise",
        "state",
        "payoff",
        "solver",
    ],
    exclusive: &[
        ("control", CONTROLLED),
        ("constraints", CONTROLLED),
        ("unknown", &["mean-field"]),
        ("substeps", CONTRACTS),
    ],
};
const NOISE: Keys =
    Keys { known: &["law", "size", "correlation"], exclusive: &[("common", &["mean-field"]), ("observed", CONTRACTS)] };
const STATE: Keys = Keys::only(&["initial", "next", "size", "range", "values", "integer", "train"]);
const CONTROL: Keys =
    Keys { known: &["range", "values", "integer", "size"], exclusive: &[("sum", &["control", "stationary"])] };
const PAYOFF: Keys = Keys {
    known: &["running", "terminal"],
    exclusive: &[
        ("stop", &["stopping"]),
        ("allowed", &["stopping"]),
        ("driver", &["bsde"]),
        ("obstacle", &["bsde"]),
        ("until", ENDING),
        ("exit", ENDING),
    ],
};
const UNKNOWN: Keys = Keys::only(&["prior", "size"]);
const CSV: Keys = Keys::only(&["csv", "column", "columns", "decimal"]);

impl Keys {
    pub const fn only(known: &'static [&'static str]) -> Self {
        Self { known, exclusive: &[] }
    }

    pub fn check(&self, table: &Item, kind: &str) -> Result<(), Error> {
        let own = self.exclusive.iter().filter(|(_, owners)| owners.contains(&kind)).map(|(key, _)| key);
        let known: Vec<&str> = self.known.iter().chain(own).copied().collect();
        let Some(Entry { key, key_span, .. }) = table.table()?.iter().find(|entry| !known.contains(&&*entry.key))
        else {
            return Ok(());
        };
        let error = if let Some((_, owners)) = self.exclusive.iter().find(|(other, _)| other == key) {
            Error::new(format!("`{key}` does not belong in a {kind} model"))
                .help(format!("it is for the kind `{}`", owners.join("` or `")))
        } else if TOP.known.contains(&key.as_str()) || matches!(key.as_str(), "constraints" | "substeps") {
            Error::new(format!("`{key}` does not belong in this table")).help("move it above the first table")
        } else {
            Error::unknown("key", key, known)
        };
        Err(error.at(key_span))
    }
}

/// Finds the kind of a model, and checks that every key belongs to it.
pub(crate) fn check(root: &Item) -> Result<Kind, Error> {
    let Some(kind) = root.get("kind") else {
        // The key may be there, misspelt.
        let misspelt = root.table()?.iter().find(|entry| retrograde_expr::nearest_name(&entry.key, ["kind"]).is_some());
        return Err(match misspelt {
            Some(entry) => Error::unknown("key", &entry.key, ["kind"]).at(&entry.key_span),
            None => root.missing("kind", "\"control\""),
        });
    };
    let name = kind.text()?;
    let kind = match name {
        "control" => Kind::Control,
        "stopping" => Kind::Stopping,
        "bsde" => Kind::Bsde,
        "mean-field" => Kind::MeanField,
        "stationary" => Kind::Stationary,
        "continuous-time" => return crate::continuous_time::check(root).map(|()| Kind::ContinuousTime),
        "market-making" => return crate::market_making::check(root).map(|()| Kind::MarketMaking),
        _ => return Err(Error::unknown("kind", name, KINDS).at(&kind.span)),
    };
    TOP.check(root, name)?;
    for (section, keys) in [("noise", NOISE), ("state", STATE), ("control", CONTROL), ("unknown", UNKNOWN)] {
        for Entry { item, key_span, .. } in root.section(section)? {
            if item.table().is_err() {
                let error = Error::new(format!("each {section} needs a table of its own")).at(key_span);
                return Err(error.help(format!("head it `[{section}.NAME]`")));
            }
            keys.check(item, name)?;
        }
    }
    root.get("payoff").map_or(Ok(()), |payoff| PAYOFF.check(payoff, name))?;
    Ok(kind)
}

/// Checks the keys of a parameter that names a CSV file.
pub(crate) fn check_csv(table: &Item) -> Result<(), Error> {
    CSV.check(table, "")
}

pub(crate) fn objective(root: &Item, kind: Kind) -> Result<Objective, Error> {
    if matches!(kind, Kind::Bsde | Kind::MarketMaking) || kind == Kind::Stopping && root.get("objective").is_none() {
        return Ok(Objective::Maximize);
    }
    let objective = root.require("objective", "\"minimize\"")?;
    match objective.text()? {
        "minimize" => Ok(Objective::Minimize),
        "maximize" => Ok(Objective::Maximize),
        other => Err(Error::unknown("objective", other, ["minimize", "maximize"]).at(&objective.span)),
    }
}
