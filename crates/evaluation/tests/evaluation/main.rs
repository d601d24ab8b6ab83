//! The evaluator and the driver, on a problem and solvers written by hand.

mod driver;
mod evaluator;
mod walk;
