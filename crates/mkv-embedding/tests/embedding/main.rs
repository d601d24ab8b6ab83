//! The embedding against hand derivations, closed forms, enumeration and finite crowds.

mod common;
mod crowds;
mod filtering;
mod noises;
mod recursion;
mod refusals;
