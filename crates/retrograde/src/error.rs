//! Why a request about a model file or a saved solution failed.

use retrograde_core_types::SolveError;
use retrograde_model_file::{self as model_file, ModelFile};

/// What front ends tell apart.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The model, a file or an argument is wrong.
    #[error(transparent)]
    Input(#[from] model_file::Error),
    /// The request was sound, but there is no answer: it diverged, ran out of time or was cancelled.
    #[error(transparent)]
    NoAnswer(SolveError),
}

impl Error {
    /// A fault of the input that has no place in a file.
    pub fn input(message: impl Into<String>) -> Self {
        model_file::Error::new(message).into()
    }

    /// Sorts a solver's error, and shows any fault of the model at its place in `file`.
    pub fn of_solve(error: SolveError, file: &ModelFile) -> Self {
        match error {
            SolveError::Problem(fault) => file.locate(&fault).into(),
            SolveError::Settings(message) | SolveError::Unsuited(message) => Self::input(message),
            _ => Self::NoAnswer(error),
        }
    }
}
