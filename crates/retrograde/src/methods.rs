//! The list of methods, and the choice among them.

use std::sync::Arc;

use retrograde_core_types::{Problem, SolveError, Solver};
use retrograde_expr::nearest_name;
use retrograde_quantization::Qknn;

use crate::Settings;

/// Makes a solver from the names and values of its options.
type Maker = fn(&[(&str, &str)]) -> Result<Box<dyn Solver>, SolveError>;

/// A method: its name, its options, and how to make it from them. A new solver crate adds one of these.
struct Method {
    name: &'static str,
    options: &'static [&'static str],
    make: Maker,
}

/// In order of preference.
const METHODS: [Method; 1] = [Method {
    name: "qknn",
    options: &Qknn::OPTIONS,
    make: |options| {
        let mut qknn = Qknn::default();
        options.iter().try_for_each(|(name, value)| qknn.set(name, value))?;
        Ok(Box::new(qknn))
    },
}];

fn unknown(what: &str, name: &str, known: &[&str]) -> SolveError {
    let help = match nearest_name(name, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("this build has {}", known.join(", ")),
    };
    SolveError::Settings(format!("unknown {what} `{name}`; {help}"))
}

/// The methods that `settings` leave open, each with its own options.
fn solvers(settings: &Settings) -> Result<Vec<Box<dyn Solver>>, SolveError> {
    let open: Vec<_> =
        METHODS.iter().filter(|method| settings.method.as_ref().is_none_or(|name| name == method.name)).collect();
    if let (Some(name), []) = (&settings.method, open.as_slice()) {
        return Err(unknown("method", name, &METHODS.map(|method| method.name)));
    }
    let known: Vec<_> = open.iter().flat_map(|method| method.options).copied().collect();
    if let Some(name) = settings.options.keys().find(|name| !known.contains(&name.as_str())) {
        return Err(unknown("option", name, &known));
    }
    let make = |method: &&Method| {
        let options = settings.options.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        (method.make)(&options.filter(|(name, _)| method.options.contains(name)).collect::<Vec<_>>())
    };
    open.iter().map(make).collect()
}

/// A method's name, and why it fits a problem or why it does not.
pub type Assessment = (&'static str, Result<String, String>);

/// Says which methods fit `problem`, without solving it.
pub fn assess(problem: &Arc<dyn Problem>, settings: &Settings) -> Result<Vec<Assessment>, SolveError> {
    let assess = |solver: Box<dyn Solver>| match solver.assess(problem) {
        Err(SolveError::Unsuited(reason)) => Ok((solver.name(), Err(reason))),
        fits => Ok((solver.name(), Ok(fits?))),
    };
    solvers(settings)?.into_iter().map(assess).collect()
}

/// The first method that fits, and why it does.
pub(crate) fn choose(problem: &Arc<dyn Problem>, settings: &Settings) -> Result<(Box<dyn Solver>, String), SolveError> {
    let mut reasons = Vec::new();
    for solver in solvers(settings)? {
        match solver.assess(problem) {
            Err(SolveError::Unsuited(reason)) => reasons.push(format!("{}: {reason}", solver.name())),
            fits => return fits.map(|reason| (solver, reason)),
        }
    }
    Err(SolveError::Unsuited(reasons.join("\n")))
}
