//! Tests that cross layers.

mod common;
mod examples;
mod layers;
