//! Puts a model together from a document whose names have their meanings.

use std::collections::BTreeMap;

use retrograde_core_types::{Bsde, Constraint, Control, Model, Noise, PlantModel, State, Stopping};
use retrograde_expr::{Expr, Scope};
use retrograde_lob_sim::{Maker, Market};
use retrograde_mkv_embedding::Embedding;

use crate::document::{Entry, Item, Value};
use crate::meanings::Meanings;
use crate::resolve::{EXAMPLE_LAW, resolve};
use crate::schema::{self, Kind};
use crate::{Error, bsde, continuous_time, market_making, mean_field};

/// What a document says.
#[derive(Clone, Debug)]
pub(crate) struct Contents {
    /// For a BSDE, its forward part. For a mean-field model, the derived control problem.
    pub model: Model,
    pub bsde: Option<Bsde>,
    pub embedding: Option<Embedding>,
    pub plant: Option<PlantModel>,
    pub market: Option<(Market, Maker)>,
    /// The `[solver]` table.
    pub options: BTreeMap<String, String>,
    /// What each entry of `[parameters]` and of `[define]` stands for.
    pub parameters: Vec<(String, Expr)>,
    pub definitions: Vec<(String, Expr)>,
}

pub(crate) fn assemble(root: &Item, kind: Kind) -> Result<Contents, Error> {
    let objective = schema::objective(root, kind)?;
    let meanings = &mut resolve(root, kind)?;
    let number =
        |name| meanings.by_name.get(name).and_then(|own| meanings.constant(own)).map_or(1.0, |entries| entries[0]);
    let [steps, horizon] = ["steps", "horizon"].map(number);
    let mut model = Model { horizon, stationary: kind == Kind::Stationary, ..Model::new(objective, steps as usize) };
    model.description = root.get("description").map_or(Ok(""), Item::text)?.into();
    model.discount = meanings.optional(root, "discount")?.unwrap_or(model.discount);
    for item in root.get("constraints").map_or(&[][..], Item::items) {
        model.constraints.push(Constraint { text: item.text()?.into(), condition: meanings.expression(item)? });
    }
    if kind != Kind::ContinuousTime {
        model.noises = each(root.section("noise")?, meanings, noise)?;
        model.states = each(root.section("state")?, meanings, state)?;
        model.controls = each(root.section("control")?, meanings, control)?;
    }
    if let Some(payoff) = root.get("payoff") {
        model.running = meanings.optional(payoff, "running")?.unwrap_or(model.running);
        model.terminal = meanings.optional(payoff, "terminal")?.unwrap_or(model.terminal);
    }
    if kind == Kind::Stopping {
        model.stopping = Some(stopping(root, meanings)?);
    }
    crate::terms::read(root, &mut model, meanings)?;
    let options = each(root.section("solver")?, meanings, solver_option)?.into_iter().collect();
    let bsde = (kind == Kind::Bsde).then(|| bsde::assemble(root, &model, meanings)).transpose()?;
    let embedding = (kind == Kind::MeanField).then(|| mean_field::embed(root, &model, meanings)).transpose()?;
    let plant =
        (kind == Kind::ContinuousTime).then(|| continuous_time::assemble(root, &mut model, meanings)).transpose()?;
    let market = (kind == Kind::MarketMaking).then(|| market_making::assemble(root, horizon, meanings)).transpose()?;
    model.parameters = std::mem::take(&mut meanings.parameters);
    let model = embedding.as_ref().map_or(model, |embedding| embedding.model().clone());
    let meant = |entry: &Entry| (entry.key.clone(), meanings.by_name[&entry.key].clone());
    let parameters = root.section("parameters")?.iter().map(meant).collect();
    let definitions = root.section("define")?.iter().map(meant).collect();
    Ok(Contents { model, bsde, embedding, plant, market, options, parameters, definitions })
}

fn each<T>(
    entries: &[Entry],
    meanings: &mut Meanings,
    read: fn(&str, &Item, &mut Meanings) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    entries.iter().map(|entry| read(&entry.key, &entry.item, meanings)).collect()
}

fn noise(name: &str, table: &Item, meanings: &mut Meanings) -> Result<Noise, Error> {
    Ok(Noise {
        variable: meanings.by_name[name].clone(),
        law: meanings.law(table.require("law", EXAMPLE_LAW)?)?,
        correlation: meanings.optional(table, "correlation")?,
    })
}

fn state(name: &str, table: &Item, meanings: &mut Meanings) -> Result<State, Error> {
    Ok(State {
        variable: meanings.by_name[name].clone(),
        initial: mean_field::initial(table.require("initial", "0")?, meanings)?,
        next: meanings.expression(table.require("next", &format!("\"{name}\""))?)?,
        range: meanings.range(table)?,
        values: meanings.optional(table, "values")?,
        integer: table.get("integer").map_or(Ok(false), Item::flag)?,
        train: table.get("train").map(|law| meanings.law(law)).transpose()?,
    })
}

fn control(name: &str, table: &Item, meanings: &mut Meanings) -> Result<Control, Error> {
    Ok(Control {
        variable: meanings.by_name[name].clone(),
        range: meanings.range(table)?,
        values: meanings.optional(table, "values")?,
        integer: table.get("integer").map_or(Ok(false), Item::flag)?,
    })
}

fn stopping(root: &Item, meanings: &mut Meanings) -> Result<Stopping, Error> {
    let Some(payoff) = root.get("payoff") else {
        let error = root.get("kind").unwrap_or(root).error("a stopping model must say what stopping pays");
        return Err(error.help("add a table `[payoff]` with the key `stop`"));
    };
    Ok(Stopping {
        payoff: meanings.expression(payoff.require("stop", "\"max(strike - price, 0)\"")?)?,
        allowed: meanings.optional(payoff, "allowed")?.unwrap_or(1.0.into()),
    })
}

/// Only the method knows which options are numbers, so a text is worked out if it can be, and else passed on.
fn solver_option(key: &str, item: &Item, meanings: &mut Meanings) -> Result<(String, String), Error> {
    let value = match &item.value {
        _ if key == "method" => item.text()?.into(),
        Value::Text(text) => meanings.number(item, key).map_or_else(|_| text.clone(), |number| number.to_string()),
        Value::Number(number) => number.to_string(),
        Value::Flag(_) | Value::List(_) => item.span.text().into(),
        Value::Table(_) => return Err(item.expected("a number, a list or text")),
    };
    Ok((key.into(), value))
}
