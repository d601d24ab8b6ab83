#![allow(dead_code, reason = "each test file uses some of these")]

use std::path::Path;

use retrograde_expr::{Expr, evaluate};
use retrograde_model_file::{Error, ModelFile, Override};

pub const HEAD: &str = "kind = \"control\"\nobjective = \"minimize\"\nsteps = 4\n";

pub fn parse(text: &str, overrides: &[&str]) -> Result<ModelFile, Error> {
    let overrides = overrides.iter().map(|text| text.parse()).collect::<Result<Vec<Override>, _>>()?;
    ModelFile::parse(text, "model.toml", Path::new(""), &overrides)
}

/// A control model of four steps, whose fourth line starts `body`.
pub fn control(body: &str) -> Result<ModelFile, Error> {
    parse(&format!("{HEAD}{body}"), &[])
}

/// The entries of `expr`, with the model's parameters and these other variables.
pub fn value(file: &ModelFile, expr: &Expr, others: &[(&str, f64)]) -> Vec<f64> {
    let parameters = file.model().parameters.iter().map(|each| (each.variable.clone(), each.value.clone()));
    let others =
        others.iter().map(|&(name, value)| (Expr::variable(name, retrograde_expr::Shape::Scalar), vec![value]));
    evaluate(expr, &parameters.chain(others).collect::<Vec<_>>()).unwrap()
}
