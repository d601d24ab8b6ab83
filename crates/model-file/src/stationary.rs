//! The kind `stationary`: a control model with no last step.

use crate::Error;
use crate::declarations::{Declaration, Role};
use crate::document::Item;

/// The built-in names of a model with no horizon, if this is one. A step lasts one unit of time.
pub(crate) fn clock<'a>(root: &Item) -> Result<Option<Vec<Declaration<'a>>>, Error> {
    let kind = root.get("kind").map_or(Ok(""), Item::text)?;
    let names: &[_] = match kind {
        "stationary" => &[("n", Role::StepNumber), ("t", Role::StepNumber), ("dt", Role::UnitStep)],
        "continuous-time" => &[("t", Role::StepNumber)],
        _ => return Ok(None),
    };
    let terminal = root.get("payoff").and_then(|payoff| payoff.get("terminal"));
    let ends = [("steps", root.get("steps")), ("horizon", root.get("horizon")), ("terminal", terminal)];
    if let Some((key, item)) = ends.into_iter().find_map(|(key, item)| Some((key, item?))) {
        let error = item.error(format!("a {kind} model goes on for ever, so it has no `{key}`"));
        return Err(error.help("remove it, or use the kind `control`"));
    }
    Ok(Some(names.iter().map(|&(name, role)| Declaration { name, role }).collect()))
}
