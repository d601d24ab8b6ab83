//! The names of a model, and an order in which each comes after those that it uses.

use std::collections::HashMap;

use retrograde_expr::{is_valid_name, mentioned_names};

use crate::document::{Entry, Item, Value};
use crate::source::Span;
use crate::{Error, MAX_NAMES, bsde};

const RESERVED: [&str; 11] = ["n", "t", "dt", "steps", "horizon", "pi", "inf", "nan", "and", "or", "not"];

/// What gives a name its meaning.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role<'a> {
    Steps(&'a Item),
    Horizon(Option<&'a Item>),
    StepLength,
    UnitStep,
    StepNumber,
    Time,
    Parameter(&'a Item),
    Definition(&'a Item),
    Noise(&'a Item),
    State(&'a Item),
    Control(&'a Item),
    Unknown(&'a Item),
    Bsde(bsde::Name<'a>),
    /// One of the variables of an order book, and its number of levels.
    Book(usize, &'a Item),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Declaration<'a> {
    pub name: &'a str,
    pub role: Role<'a>,
}

/// A use of a name, with the item and bytes that it is written in.
pub(crate) type Mention<'a> = (String, Option<(&'a Item, std::ops::Range<usize>)>);

impl<'a> Role<'a> {
    /// The names that its meaning rests on. For a variable, those are the ones that give it its shape.
    pub fn mentions(self) -> Vec<Mention<'a>> {
        let implied = |names: &[&str]| names.iter().map(|&name| (name.into(), None)).collect();
        let shaped_by = |table: &'a Item, keys: &[&str]| match table.get("size") {
            Some(size) => mentions(size),
            None => keys.iter().filter_map(|key| table.get(key)).flat_map(mentions).collect(),
        };
        match self {
            Self::Steps(item) | Self::Horizon(Some(item)) | Self::Parameter(item) | Self::Definition(item) => {
                mentions(item)
            }
            Self::Horizon(None) => implied(&["steps"]),
            Self::StepLength => implied(&["horizon", "steps"]),
            Self::StepNumber | Self::UnitStep => Vec::new(),
            Self::Time => implied(&["n", "dt"]),
            Self::Noise(table) => shaped_by(table, &["law", "correlation"]),
            Self::State(table) => shaped_by(table, &["initial"]),
            Self::Control(table) => shaped_by(table, &["range"]),
            Self::Unknown(table) => shaped_by(table, &["prior"]),
            Self::Book(_, levels) => mentions(levels),
            Self::Bsde(name) => name.mentions(),
        }
    }
}

pub(crate) fn mentions(item: &Item) -> Vec<Mention<'_>> {
    match &item.value {
        Value::Text(text) => mentioned_names(text).into_iter().map(|(name, part)| (name, Some((item, part)))).collect(),
        Value::List(items) => items.iter().flat_map(mentions).collect(),
        _ => Vec::new(),
    }
}

/// The built-in names of a model with a number of steps.
fn clock(root: &Item) -> Result<Vec<Declaration<'_>>, Error> {
    let built_in = [
        ("n", Role::StepNumber),
        ("steps", Role::Steps(root.require("steps", "10")?)),
        ("horizon", Role::Horizon(root.get("horizon"))),
        ("dt", Role::StepLength),
        ("t", Role::Time),
    ];
    Ok(built_in.map(|(name, role)| Declaration { name, role }).to_vec())
}

/// Every name of a model, the built-in ones first.
pub(crate) fn declarations<'a>(root: &'a Item) -> Result<Vec<Declaration<'a>>, Error> {
    let mut all =
        crate::stationary::clock(root)?.or(crate::market_making::names(root)?).map_or_else(|| clock(root), Ok)?;
    let mut declared: HashMap<&str, (&str, &Span)> = HashMap::new();
    let sections = [
        ("parameters", "parameter", Role::Parameter as fn(&'a Item) -> Role<'a>),
        ("define", "definition", Role::Definition),
        ("noise", "noise", Role::Noise),
        ("state", "state", Role::State),
        ("control", "control", Role::Control),
        ("unknown", "unknown", Role::Unknown),
    ];
    for (section, noun, role) in sections {
        for Entry { key, key_span, item } in root.section(section)? {
            check_name(key).map_err(|error| error.at(key_span))?;
            if let Some((other, span)) = declared.insert(key, (noun, key_span)) {
                let error = Error::new(format!("`{key}` is also the name of the {other} on line {}", span.line()));
                return Err(error.help("rename one of them").at(key_span));
            }
            if declared.len() > MAX_NAMES {
                let error = Error::new(format!("a model may have at most {MAX_NAMES} names"));
                return Err(error.help("gather numbers into vectors").at(key_span));
            }
            all.push(Declaration { name: key, role: role(item) });
        }
    }
    bsde::declare(root, &mut all)?;
    Ok(all)
}

fn check_name(name: &str) -> Result<(), Error> {
    if RESERVED.contains(&name) {
        let help = match name {
            "steps" | "horizon" => "to set it, move it above the first table",
            "dt" => "it is `horizon/steps`: set those above the first table",
            _ => "choose another name",
        };
        Err(Error::new(format!("the name `{name}` is reserved")).help(help))
    } else if is_valid_name(name) {
        Ok(())
    } else {
        Err(Error::new(format!("`{name}` cannot be a name"))
            .help("use letters, digits and `_`, and start with a letter"))
    }
}

/// The declarations, each after those that it mentions. The search keeps its own stack, as chains can be long.
pub(crate) fn in_order<'a>(all: &[Declaration<'a>]) -> Result<Vec<Declaration<'a>>, Error> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Unseen,
        Open,
        Done,
    }
    let index: HashMap<&str, usize> = all.iter().enumerate().map(|(index, each)| (each.name, index)).collect();
    let mut visits = vec![Visit::Unseen; all.len()];
    let mut order = Vec::new();
    for start in 0..all.len() {
        // Each step of the path holds its mentions, the one being followed last.
        let mut path: Vec<(usize, Vec<Mention>)> = Vec::new();
        let mut entering = (visits[start] == Visit::Unseen).then_some(start);
        loop {
            if let Some(next) = entering.take() {
                visits[next] = Visit::Open;
                path.push((next, all[next].role.mentions().into_iter().rev().collect()));
            }
            let Some((current, pending)) = path.last_mut() else { break };
            let Some((name, _)) = pending.last() else {
                visits[*current] = Visit::Done;
                order.push(all[*current]);
                path.pop();
                continue;
            };
            match index.get(name.as_str()).map(|&next| (next, visits[next])) {
                Some((next, Visit::Unseen)) => entering = Some(next),
                Some((next, Visit::Open)) => {
                    let steps = path.iter().skip_while(|(step, _)| *step != next);
                    return Err(cycle(all[next], steps.filter_map(|(_, pending)| pending.last()).collect()));
                }
                _ => drop(pending.pop()),
            }
        }
    }
    Ok(order)
}

fn cycle(start: Declaration, mentions: Vec<&Mention>) -> Error {
    const MOST_SHOWN: usize = 12;
    let mut names: Vec<&str> = mentions.iter().map(|(name, _)| name.as_str()).collect();
    if names.len() > MOST_SHOWN {
        names.splice(MOST_SHOWN - 2..names.len() - 2, ["..."]);
    }
    let (name, path) = (start.name, names.join(" -> "));
    let error = Error::new(format!("`{name}` is defined in terms of itself: {name} -> {path}"));
    let error = match start.role {
        Role::Definition(_) => error.help("what depends on its own past is a state, with `initial` and `next`"),
        _ => error,
    };
    match mentions.iter().rev().find_map(|(_, place)| place.clone()) {
        Some((item, part)) => error.at(&item.span_of(part)),
        None => error,
    }
}
