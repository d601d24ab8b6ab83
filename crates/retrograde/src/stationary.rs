//! The methods for problems with no last step, made from their options.

use retrograde_core_types::{Plant, PlantFit, SolveError, Solver};
use retrograde_quantization::quadrature;
use retrograde_tabular::{Method, Tabular};
use retrograde_td_learning::{FromFluid, QLearning, TdPolicyIteration};

pub(crate) const TABULAR_OPTIONS: [&str; 2] = ["start", "memory"];

pub(crate) fn tabular(method: Method, options: &[(&str, &str)]) -> Result<Box<dyn Solver>, SolveError> {
    let (mut tabular, mut from_fluid) = (Tabular { quadrature, ..Tabular::new(method) }, false);
    for &(name, value) in options {
        let wrong = |wanted: &str| SolveError::Settings(format!("the option `{name}` is {wanted}, not `{value}`"));
        match (name, value) {
            ("start", "zero" | "fluid") => from_fluid = value == "fluid",
            ("start", _) => return Err(wrong("zero or fluid")),
            _ => tabular.memory = value.parse().map_err(|_| wrong("a whole number"))?,
        }
    }
    Ok(if from_fluid { Box::new(FromFluid(tabular)) } else { Box::new(tabular) })
}

pub(crate) fn td_policy_iteration(options: &[(&str, &str)]) -> Result<Box<dyn Solver>, SolveError> {
    let mut solver = TdPolicyIteration::default();
    options.iter().try_for_each(|(name, value)| solver.set(name, value))?;
    Ok(Box::new(solver))
}

pub(crate) fn q_learning(options: &[(&str, &str)]) -> Result<Box<dyn Solver<Plant, PlantFit>>, SolveError> {
    let mut solver = QLearning::default();
    options.iter().try_for_each(|(name, value)| solver.set(name, value))?;
    Ok(Box::new(solver))
}
