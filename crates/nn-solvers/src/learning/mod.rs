//! Functions of the state that are learned, and how they are fitted to targets.

mod backfit;
mod classifier;
mod fitter;
mod head;
mod lattice;
mod table;

pub(crate) use classifier::Classifier;
pub(crate) use fitter::{Fitter, Probe};
pub(crate) use head::{Head, Learned};
pub(crate) use lattice::Lattice;
pub(crate) use table::Table;
