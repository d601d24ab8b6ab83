//! The kind `continuous-time`: a plant, its probes, and what to learn from.

use retrograde_core_types::{Block, Control, Model, PlantModel, Record, State};
use retrograde_expr::Expr;

use crate::document::{Entry, Item};
use crate::meanings::Meanings;
use crate::schema::Keys;
use crate::{Error, table};

const TOP: Keys = Keys::only(&[
    "kind",
    "description",
    "objective",
    "discount_rate",
    "parameters",
    "define",
    "state",
    "control",
    "payoff",
    "learning",
    "solver",
]);
const STATE: Keys = Keys::only(&["initial", "rate", "size", "record"]);
const CONTROL: Keys = Keys::only(&["probe", "size", "record"]);
const PAYOFF: Keys = Keys::only(&["running"]);
const LEARNING: Keys = Keys::only(&["basis", "observes", "duration", "times"]);

const DURATION: f64 = 60.0;
const EXAMPLE_RECORD: &str = "{ csv = \"run.csv\", column = \"NAME\" }";

/// Checks that every key belongs to the kind.
pub(crate) fn check(root: &Item) -> Result<(), Error> {
    const KIND: &str = "continuous-time";
    if let Some(Entry { key, key_span, .. }) = root.table()?.iter().find(|entry| is_for_steps(&entry.key)) {
        let error = Error::new(format!("`{key}` does not belong in a {KIND} model")).at(key_span);
        return Err(error.help("the plant is deterministic and has no steps; `discount_rate` discounts it"));
    }
    TOP.check(root, KIND)?;
    for (section, keys) in [("state", STATE), ("control", CONTROL)] {
        root.section(section)?.iter().try_for_each(|entry| keys.check(&entry.item, KIND))?;
    }
    PAYOFF.check(root.require("payoff", "{ running = \"x^2 + u^2\" }")?, KIND)?;
    root.get("learning").map_or(Ok(()), |learning| LEARNING.check(learning, KIND))
}

fn is_for_steps(key: &str) -> bool {
    ["steps", "horizon", "discount", "noise"].contains(&key)
}

/// The plant of `model`, which has its payoff and is given its states and controls here.
pub(crate) fn assemble(root: &Item, model: &mut Model, meanings: &mut Meanings) -> Result<PlantModel, Error> {
    let (states, controls, mut probes) = (root.section("state")?, root.section("control")?, Vec::new());
    let has_rates = states.iter().any(|state| state.item.get("rate").is_some());
    for Entry { key, item, .. } in states {
        let rate = if has_rates { meanings.expression(item.require("rate", "\"0\"")?)? } else { Expr::scalar(0.0) };
        let initial = meanings.expression(item.require("initial", "0")?)?;
        model.states.push(State::new(&meanings.by_name[key], initial, rate));
    }
    for Entry { key, item, .. } in controls {
        model.controls.push(Control::real(&meanings.by_name[key]));
        probes.push(meanings.optional(item, "probe")?);
    }
    let learning = |key: &str| root.get("learning").and_then(|learning| learning.get(key));
    let mut terms = |key: &str| -> Result<Vec<Expr>, Error> {
        learning(key).map_or(&[][..], Item::items).iter().map(|term| meanings.expression(term)).collect()
    };
    let (observes, basis) = (terms("observes")?, terms("basis")?);
    let is_recorded =
        learning("times").is_some() || states.iter().chain(controls).any(|own| own.item.get("record").is_some());
    Ok(PlantModel {
        discount_rate: meanings.number(root.require("discount_rate", "0.1")?, "discount_rate")?,
        duration: learning("duration").map_or(Ok(DURATION), |duration| meanings.number(duration, "duration"))?,
        record: is_recorded.then(|| record(root, meanings)).transpose()?,
        model: Model { parameters: meanings.parameters.clone(), ..model.clone() },
        has_rates,
        probes,
        observes,
        basis,
    })
}

fn record(root: &Item, meanings: &Meanings) -> Result<Record, Error> {
    let learning = root.require("learning", &format!("{{ times = {EXAMPLE_RECORD} }}"))?;
    let times = columns(learning.require("times", EXAMPLE_RECORD)?, 1)?.row(0).to_vec();
    let rows = |section: &str| {
        let mut blocks = vec![Block::scratch(0, times.len())];
        for Entry { key, item, .. } in root.section(section)? {
            let item = item.require("record", EXAMPLE_RECORD)?;
            let block = columns(item, meanings.by_name[key].shape().len())?;
            if block.lanes() != times.len() {
                return Err(item.error(format!(
                    "this has {} rows, but there are {} times",
                    block.lanes(),
                    times.len()
                )));
            }
            blocks.push(block);
        }
        Ok(Block::stacked(&Vec::from_iter(&blocks)))
    };
    Ok(Record { states: rows("state")?, controls: rows("control")?, times })
}

/// A row for each of the `size` columns that `item` names.
fn columns(item: &Item, size: usize) -> Result<Block, Error> {
    let table = table::read("record", item)?;
    let named = item.get("columns").map_or(1, |columns| columns.items().len());
    if named != size {
        return Err(item.error(format!("this must name {size} of the file's columns, not {named}")));
    } else if let Some(row) = table.gaps.values().next() {
        return Err(item.error(format!("a record can have no gaps, but {row} is empty")));
    }
    let mut block = Block::scratch(size, table.value.len() / size);
    block.view_mut().reversed_axes().iter_mut().zip(table.value).for_each(|(out, entry)| *out = entry);
    Ok(block)
}
