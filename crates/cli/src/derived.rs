//! The system that `retrograde check` derives from a mean-field model.

use retrograde::expr::Expr;
use retrograde::mkv_embedding::{Embedding, Quantity, Treatment, legible};
use serde_json::{Value, json};

/// The text shows no more equations than this; the JSON has them all.
const MOST_SHOWN: usize = 40;

pub fn rows(embedding: &Embedding) -> Vec<(&'static str, String)> {
    let (field, system) = (embedding.mean_field(), embedding.system());
    let treated = |treatment| system.iter().filter(move |each| each.treatment == treatment).map(|each| &each.name);
    let mut rows = vec![
        ("common noises", names(&field.common)),
        ("unknowns", names(field.unknowns.iter().map(|unknown| &unknown.variable))),
    ];
    for (index, Quantity { name, initial, next, .. }) in system.iter().take(MOST_SHOWN).enumerate() {
        rows.push((if index == 0 { "derived system" } else { "" }, format!("{name} starts at {}", legible(initial))));
        rows.push(("", format!("  next = {}", legible(next))));
    }
    rows.extend((system.len() > MOST_SHOWN).then(|| ("", format!("and {} more", system.len() - MOST_SHOWN))));
    let [running, terminal] = embedding.payoffs().each_ref().map(legible);
    rows.extend([
        ("running", running),
        ("terminal", terminal),
        ("known in advance", names(treated(Treatment::Tabulated))),
        ("priced into running", names(treated(Treatment::Folded))),
        ("policy sees", names(embedding.model().states.iter().map(|state| &state.variable))),
    ]);
    rows
}

pub fn json(embedding: &Embedding) -> Value {
    let equation = |Quantity { name, initial, next, treatment }: &Quantity| {
        let treatment = match treatment {
            Treatment::State => "state",
            Treatment::Tabulated => "tabulated",
            Treatment::Folded => "folded",
        };
        json!({ "name": name.to_string(), "initial": initial.to_string(), "next": next.to_string(), "treatment": treatment })
    };
    let [running, terminal] = embedding.payoffs().each_ref().map(Expr::to_string);
    json!({
        "system": embedding.system().iter().map(equation).collect::<Value>(),
        "running": running,
        "terminal": terminal,
        "states": embedding.model().states.iter().map(|state| state.variable.to_string()).collect::<Value>(),
    })
}

fn names<'a>(variables: impl IntoIterator<Item = &'a Expr>) -> String {
    let names: Vec<_> = variables.into_iter().map(Expr::to_string).collect();
    let more = if names.len() > MOST_SHOWN { ", ..." } else { "" };
    names[..names.len().min(MOST_SHOWN)].join(", ") + more
}
