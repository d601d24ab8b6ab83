//! The extension module behind the Python package. It converts values, and leaves all else to the facade.

#![cfg(feature = "bindings")]

mod background;
mod book;
mod errors;
mod model;
mod solved;
mod tools;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::book::{calibrate, simulate_book, write_lobster};
    #[pymodule_export]
    use crate::model::ModelFile;
    #[pymodule_export]
    use crate::solved::{Solved, solve};
    #[pymodule_export]
    use crate::tools::{models, quantize};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
