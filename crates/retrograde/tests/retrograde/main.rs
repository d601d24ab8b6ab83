//! Tests that cross layers.

mod bounds;
mod bsde;
mod common;
mod conformance;
mod continuous_time;
mod contracts;
mod examples;
mod laws;
mod layers;
mod market_making;
mod mean_field;
mod neural;
mod parts;
mod qknn;
mod random_models;
mod regression;
mod runs;
mod simulator;
mod solved;
mod stationary;
mod stopping;
mod terms;
