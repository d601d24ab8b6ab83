//! What can be wrong with a model, and what can stop a solver.

use std::fmt;

/// A part of a model, named by its keys in a model file: `state.price.next`, `payoff.terminal`, `constraints.0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place(pub String);

impl Place {
    /// The place reached through `keys`. A derived variable, such as `flow#held`, has the place of its origin.
    pub fn new(keys: &[&str]) -> Self {
        Self(keys.iter().filter_map(|key| key.split('#').next()).collect::<Vec<_>>().join("."))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Something wrong with the problem as it was written.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}{}", help.as_ref().map_or(String::new(), |help| format!("; {help}")))]
pub struct Fault {
    /// Where, if the problem came from a model.
    pub place: Option<Place>,
    /// What is wrong.
    pub message: String,
    /// How to put it right.
    pub help: Option<String>,
}

impl Fault {
    /// A fault with no particular place.
    pub fn new(message: impl Into<String>) -> Self {
        Self { place: None, message: message.into(), help: None }
    }

    /// A fault at `place`.
    pub fn at(place: &Place, message: impl Into<String>) -> Self {
        Self { place: Some(place.clone()), ..Self::new(message) }
    }

    /// Adds advice.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// Why there is no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SolveError {
    /// The problem is at fault.
    #[error(transparent)]
    Problem(#[from] Fault),
    /// A setting is at fault.
    #[error("{0}")]
    Settings(String),
    /// The method cannot take this problem, or not within its limits.
    #[error("{0}")]
    Unsuited(String),
    /// The method ran and found no answer.
    #[error("{0}")]
    Diverged(String),
    /// The observer asked to stop.
    #[error("cancelled before there was an answer")]
    Cancelled,
    /// The time limit passed.
    #[error("the time limit passed before there was an answer")]
    OutOfTime,
}

/// A number to six digits, for messages.
pub fn readable(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-4..1e10).contains(&rounded.abs()) {
        (rounded + 0.0).to_string()
    } else {
        format!("{rounded:e}")
    }
}
