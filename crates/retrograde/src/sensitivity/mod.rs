//! The derivative of the value in a parameter.

use retrograde_core_types::Observer;
use retrograde_model_file::ModelFile;
use serde::{Deserialize, Serialize};

use crate::{Error, Settings, Solved};

/// How a derivative was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Technique {
    /// Along each path under the policy, for all entries at once.
    Pathwise,
    /// The policy ran in a world on either side, on the same noise.
    FixedPolicy,
    /// The model was solved again on either side.
    ReSolved,
}

/// The derivative of the value in each entry of a parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sensitivity {
    /// The parameter's shape: empty for a number.
    pub shape: Vec<usize>,
    /// The derivatives, row by row.
    pub value: Vec<f64>,
    /// Their standard errors.
    pub stderr: Vec<f64>,
    /// How they were found.
    pub technique: Technique,
}

pub(crate) fn check(file: &ModelFile, name: &str) -> Result<(), Error> {
    Ok(file.parameter(name).map(drop)?)
}

pub(crate) fn find(_: &Solved, _: &str, _: &Settings, _: &dyn Observer) -> Result<Sensitivity, Error> {
    Err(Error::input("this version finds no sensitivities"))
}
