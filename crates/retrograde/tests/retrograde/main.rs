//! Tests that cross layers.

mod common;
mod examples;
mod laws;
mod layers;
mod qknn;
mod random_models;
mod runs;
mod simulator;
