//! The derivative of the value in a parameter.
//!
//! At the optimum a small change of policy changes nothing, so the derivative is that of what the policy earns, as long
//! as the parameter does not move the limits on the controls. The cheapest technique that is valid for the model is used.

mod differences;
mod pathwise;
mod sampling;

use std::time::Instant;

use retrograde_core_types::Observer;
use retrograde_expr::Shape;
use retrograde_model_file::ModelFile;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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
    /// The derivatives, row by row. One that there was no time for is not a number.
    pub value: Vec<f64>,
    /// Their standard errors.
    pub stderr: Vec<f64>,
    /// The width of the difference behind each; 0 where none was taken.
    pub step: Vec<f64>,
    /// How they were found.
    pub technique: Technique,
}

impl Sensitivity {
    /// Each figure has the parameter's own shape: a number, a list, or a list of rows.
    pub(crate) fn to_json(&self) -> Value {
        let shaped = |entries: &[f64]| match self.shape[..] {
            [] => json!(entries.first()),
            [_, width] => json!(entries.chunks(width.max(1)).collect::<Vec<_>>()),
            _ => json!(entries),
        };
        let [value, stderr, step] = [&self.value, &self.stderr, &self.step].map(|entries| shaped(entries));
        json!({ "value": value, "stderr": stderr, "step": step, "technique": self.technique })
    }
}

/// A parameter of a model, and the means to turn it.
struct Dial<'a> {
    file: &'a ModelFile,
    name: &'a str,
    shape: Shape,
    entries: Vec<f64>,
}

impl<'a> Dial<'a> {
    fn new(file: &'a ModelFile, name: &'a str) -> Result<Self, Error> {
        if name == "horizon" && !file.model().stationary && file.plant().is_none() {
            return Ok(Self { file, name, shape: Shape::Scalar, entries: vec![file.model().horizon] });
        }
        let value = file.parameter(name)?;
        Ok(Self { file, name, shape: value.shape(), entries: value.as_constant().unwrap_or_default().to_vec() })
    }

    /// The model with these entries, written out as numbers. A gap in a table was not used, so any number fills it.
    fn at(&self, entries: &[f64]) -> Result<ModelFile, Error> {
        let numbers: Vec<_> =
            entries.iter().map(|entry| format!("{:?}", if entry.is_nan() { 0.0 } else { *entry })).collect();
        let list = |items: &[String]| format!("[{}]", items.join(","));
        let text = match self.shape {
            Shape::Scalar => numbers.concat(),
            Shape::Vector(_) => list(&numbers),
            Shape::Matrix(_, width) => list(&numbers.chunks(width).map(list).collect::<Vec<_>>()),
        };
        Ok(self.file.with(&[format!("{}={text}", self.name).parse()?])?)
    }

    /// The model with one entry moved by `shift`.
    fn turned(&self, entry: usize, shift: f64) -> Result<ModelFile, Error> {
        let mut entries = self.entries.clone();
        entries[entry] += shift;
        self.at(&entries)
    }

    /// The change in an entry that counts as large. A factor just below 1, such as a discount, acts by its distance from 1.
    fn size(&self, entry: usize) -> f64 {
        match self.entries[entry].abs() {
            0.0 => {
                self.entries.iter().map(|own| own.abs()).filter(|own| own.is_normal()).reduce(f64::max).unwrap_or(0.5)
            }
            size @ 0.8..1.0 => 1.0 - size,
            size => size,
        }
    }

    /// Gathers a derivative, its standard error and its step for each entry.
    fn result(&self, found: Vec<[f64; 3]>, technique: Technique) -> Sensitivity {
        let shape = match self.shape {
            Shape::Scalar => Vec::new(),
            Shape::Vector(len) => vec![len],
            Shape::Matrix(rows, width) => vec![rows, width],
        };
        let [value, stderr, step] = [0, 1, 2].map(|part| found.iter().map(|own| own[part] + 0.0).collect());
        Sensitivity { shape, value, stderr, step, technique }
    }
}

pub(crate) fn check(file: &ModelFile, name: &str) -> Result<(), Error> {
    Dial::new(file, name).map(drop)
}

pub(crate) fn find(
    solved: &Solved,
    name: &str,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Sensitivity, Error> {
    let (dial, started) = (Dial::new(solved.file(), name)?, Instant::now());
    if solved.file().bsde().is_none() && solved.file().plant().is_none() {
        if let Some(found) = pathwise::derivatives(solved, &dial, settings, observer) {
            return Ok(dial.result(found, Technique::Pathwise));
        }
        // What was solved exactly is best solved again.
        let is_sampled = solved.figures().paths > 0;
        if let Some(found) = is_sampled.then(|| differences::under_policy(solved, &dial, settings, observer)).flatten()
        {
            let settings =
                Settings { time_limit: settings.time_limit.saturating_sub(started.elapsed()), ..settings.clone() };
            return Ok(match differences::sharper(solved, &dial, &found, &settings, observer) {
                Some(sharper) => dial.result(sharper, Technique::ReSolved),
                None => dial.result(found, Technique::FixedPolicy),
            });
        }
    }
    Ok(dial.result(differences::re_solved(solved, &dial, settings, observer)?, Technique::ReSolved))
}
