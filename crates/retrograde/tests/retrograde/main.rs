//! Tests that cross layers.

mod bounds;
mod common;
mod examples;
mod laws;
mod layers;
mod mean_field;
mod qknn;
mod random_models;
mod regression;
mod runs;
mod simulator;
mod stopping;
