//! The kind `mean-field`: `E(...)`, common noises, initial laws and unknown constants.

use std::ops::Range;

use retrograde_core_types::{Law, Model, Noise};
use retrograde_expr::{Expr, Shape, parse};
use retrograde_mkv_embedding::{Embedding, MeanField, Refusal, expectation};

use crate::Error;
use crate::document::Item;
use crate::file::{enclosing, locate};
use crate::meanings::Meanings;
use crate::resolve::EXAMPLE_LAW;
use crate::source::Span;

/// The call `E(arguments)`.
pub(crate) fn average(arguments: &[Expr], meanings: &Meanings) -> Result<Expr, String> {
    match arguments {
        _ if !meanings.has_crowd => Err("`E(...)` is for the kind `mean-field`".into()),
        [of] => Ok(expectation(of)),
        _ => Err(format!("`E` takes 1 argument, not {}", arguments.len())),
    }
}

/// A state's `initial`. Where it is a law, zeros of the law's shape stand in for it.
pub(crate) fn initial(item: &Item, meanings: &mut Meanings) -> Result<Expr, Error> {
    match initial_law(item, meanings)? {
        Some(law) => Ok(Expr::scalar(0.0).broadcast(law.shape().unwrap_or(Shape::Scalar))),
        None => meanings.expression(item),
    }
}

fn initial_law(item: &Item, meanings: &mut Meanings) -> Result<Option<Law>, Error> {
    let function = |call: &str| call.split_once('(').map(|(name, _)| name.trim().to_string());
    let Some(name) = item.text().ok().and_then(function) else { return Ok(None) };
    if !Law::SIGNATURES.into_iter().any(|signature| function(signature).as_ref() == Some(&name)) {
        return Ok(None);
    }
    if !meanings.has_crowd {
        return Err(item.error("`initial` may be a law only in a model of the kind `mean-field`"));
    }
    meanings.law(item).map(Some)
}

/// The embedding of the model whose particle is `particle`, which has all but its parameters.
pub(crate) fn embed(root: &Item, particle: &Model, meanings: &mut Meanings) -> Result<Embedding, Error> {
    let mut field = MeanField::new(Model { parameters: meanings.parameters.clone(), ..particle.clone() });
    for noise in root.section("noise")? {
        if noise.item.get("common").map_or(Ok(false), Item::flag)? {
            field.common.push(meanings.by_name[&noise.key].clone());
        }
    }
    for state in root.section("state")? {
        let law = initial_law(state.item.require("initial", "0")?, meanings)?;
        field.initial_laws.extend(law.map(|law| Noise::new(&meanings.by_name[&state.key], law)));
    }
    for unknown in root.section("unknown")? {
        let prior = meanings.law(unknown.item.require("prior", EXAMPLE_LAW)?)?;
        field.unknowns.push(Noise::new(&meanings.by_name[&unknown.key], prior));
    }
    field.embed().map_err(|refusal| match spot(root, &refusal, meanings) {
        Some(span) => Error::from(refusal.fault).at(&span),
        None => locate(root, &refusal.fault),
    })
}

/// Where the offending term is written: under the key at fault, or else in a definition.
fn spot(root: &Item, refusal: &Refusal, meanings: &mut Meanings) -> Option<Span> {
    let (term, key) = (refusal.term.as_ref()?, enclosing(root, refusal.fault.place.as_ref()?)?);
    let definitions = root.section("define").ok()?.iter().map(|entry| &entry.item);
    let mut items = std::iter::once(key).chain(definitions).flat_map(Item::items).flat_map(Item::items);
    items.find_map(|item| Some(item.span_of(shortest_reading(item.text().ok()?, term, meanings)?)))
}

/// The shortest run of whole words in `text` that reads as `term`. Graphs keep no places, and errors are in no hurry.
fn shortest_reading(text: &str, term: &Expr, meanings: &mut Meanings) -> Option<Range<usize>> {
    const MOST_CUTS: usize = 300;
    let in_word = |character: char| character.is_alphanumeric() || "_.".contains(character);
    let is_cut =
        |&at: &usize| text.is_char_boundary(at) && !(text[..at].ends_with(in_word) && text[at..].starts_with(in_word));
    let cuts: Vec<_> = (0..=text.len()).filter(is_cut).take(MOST_CUTS).collect();
    let mut runs = (2..=cuts.len()).flat_map(|length| cuts.windows(length).map(move |run| run[0]..run[length - 1]));
    runs.find(|run| parse(&text[run.clone()], meanings).is_ok_and(|read| read == *term))
}
