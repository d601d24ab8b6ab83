//! Tests of the public interface, in one binary so that they link once.

mod executors;
mod gradient;
mod graph;
mod kernels;
mod operations;
mod parser;
mod random;
mod tape;
