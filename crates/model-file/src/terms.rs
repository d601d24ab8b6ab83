//! The terms of real contracts: substeps, exits, observed noise and controls with a given sum.

use retrograde_core_types::{Exit, MOST_SUBSTEPS, Model, Terms};

use crate::Error;
use crate::declarations::{Declaration, Role, declarations, in_order};
use crate::document::{Entry, Item};
use crate::meanings::Meanings;

/// Adds the terms to a model that has been read without them.
pub(crate) fn read(root: &Item, model: &mut Model, meanings: &mut Meanings) -> Result<(), Error> {
    for Entry { key, item, .. } in root.section("noise")? {
        if item.get("observed").map_or(Ok(false), Item::flag)? {
            model.terms.observed.push(meanings.by_name[key].clone());
        }
    }
    for Entry { key, item, .. } in root.section("control")? {
        let total = meanings.optional(item, "sum")?;
        model.terms.sums.extend(total.map(|total| (meanings.by_name[key].clone(), total)));
    }
    if let Some(payoff) = root.get("payoff").filter(|payoff| payoff.get("until").or(payoff.get("exit")).is_some()) {
        let until = meanings.expression(payoff.require("until", "\"wealth <= 0\"")?)?;
        model.terms.exit = Some(Exit { until, payoff: meanings.optional(payoff, "exit")?.unwrap_or(0.0.into()) });
    }
    if let Some(item) = root.get("substeps") {
        model.terms.substeps = meanings.count(item, "substeps", MOST_SUBSTEPS)?;
        reread_moves(root, model, meanings)?;
    }
    Ok(())
}

/// Reads `next` and the laws again, with `dt`, `t` and the definitions as they are within a substep.
fn reread_moves(root: &Item, model: &mut Model, meanings: &mut Meanings) -> Result<(), Error> {
    let (outside, dt) = (meanings.by_name.clone(), model.dt() / model.terms.substeps as f64);
    meanings.by_name.extend([("dt".into(), dt.into()), ("t".into(), &outside["t"] + Terms::substep() * dt)]);
    for Declaration { name, role } in in_order(&declarations(root)?)? {
        if let Role::Definition(item) = role {
            let meaning = meanings.expression(item)?;
            meanings.by_name.insert(name.into(), meaning);
        }
    }
    for (state, Entry { item, .. }) in model.states.iter_mut().zip(root.section("state")?) {
        state.next = meanings.expression(item.require("next", "0")?)?;
    }
    for (noise, Entry { item, .. }) in model.noises.iter_mut().zip(root.section("noise")?) {
        if !model.terms.observed.contains(&noise.variable) {
            noise.law = meanings.law(item.require("law", "0")?)?;
        }
    }
    meanings.by_name = outside;
    Ok(())
}
