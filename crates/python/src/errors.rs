//! The facade's errors as Python's exceptions.

use pyo3::{PyErr, import_exception};
use retrograde::Error;

import_exception!(retrograde._errors, ModelError);
import_exception!(retrograde._errors, NoAnswerError);

pub fn raised(error: impl Into<Error>) -> PyErr {
    match error.into() {
        // Python writes the name of the exception where a terminal has this word.
        Error::Input(error) => ModelError::new_err(error.to_string().trim_start_matches("error: ").to_owned()),
        error => NoAnswerError::new_err(error.to_string()),
    }
}

pub fn wrong_input(message: impl ToString) -> PyErr {
    ModelError::new_err(message.to_string())
}
