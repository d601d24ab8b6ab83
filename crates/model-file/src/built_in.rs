//! The models that come with the program.

use std::path::Path;

use crate::Error;
use crate::document::Item;
use crate::source::Span;

/// A model that can be opened by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIn {
    /// Its name.
    pub name: &'static str,
    /// Its model file.
    pub text: &'static str,
}

macro_rules! models {
    ($($name:literal),* $(,)?) => {
        &[$(BuiltIn { name: $name, text: include_str!(concat!("../models/", $name, ".toml")) }),*]
    };
}

/// Every built-in model, in order of name.
pub fn built_in() -> &'static [BuiltIn] {
    models![
        "agents",
        "battery-year",
        "book-asymmetric",
        "book-hawkes",
        "book-queue-reactive",
        "book-symmetric",
        "callable-bond",
        "consumption-investment",
        "cosine",
        "cubic",
        "gas-storage",
        "geometric-put",
        "heston-put",
        "hjb-100",
        "hjb-bsde",
        "liquidation",
        "lqr",
        "max-call",
        "microgrid",
        "option-hedging",
        "perishable-inventory",
        "portfolio-selection",
        "queue-network",
        "reservoir-cascade",
        "savings",
        "seasonal-storage",
        "semilinear-1d",
        "speed-scaling",
        "systemic-risk",
        "systemic-risk-moments",
        "unbounded",
        "unknown-drift-liquidation",
        "unknown-drift-selection",
        "vanilla-option",
    ]
}

impl BuiltIn {
    /// The model of this name. The error suggests the nearest.
    pub fn named(name: &str) -> Result<&'static Self, Error> {
        let all = built_in();
        let unknown = || Error::unknown("built-in model", name, all.iter().map(|model| model.name));
        all.iter().find(|model| model.name == name).ok_or_else(unknown)
    }

    /// What it is, in a sentence.
    pub fn description(&self) -> String {
        let root = Item::document(&Span::whole(self.name, self.text, Path::new(""))).ok();
        root.as_ref().and_then(|root| root.get("description")?.text().ok()).unwrap_or_default().into()
    }
}
