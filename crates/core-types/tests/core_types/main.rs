//! Compiled models and the search over controls.

mod features;
mod noises;
mod search;
