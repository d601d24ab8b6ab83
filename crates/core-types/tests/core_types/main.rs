//! Compiled models and the search over controls.

mod noises;
mod search;
