//! The list of methods, and the choice among them.

use std::sync::Arc;

use retrograde_bsde::Method::{Dbdp1, Dbdp2, DeepBsde, Multistep, Rdbdp as Reflected};
use retrograde_bsde::{BackwardGrid, Deep, Rdbdp};
use retrograde_core_types::{Backend, BsdeFit, BsdeProblem, Fit, Plant, PlantFit, Problem, SolveError, Solver};
use retrograde_expr::nearest_name;
use retrograde_nn_solvers::Method::{
    ActorCritic, ClassifHybrid, ClassifPi, DirectPolicy, HybridLaterQ, HybridNow, NnContPi,
};
use retrograde_nn_solvers::{FittedPolicyIteration, Neural};
use retrograde_quantization::qknn::ByParts;
use retrograde_quantization::{JumpQknn, Qknn};
use retrograde_regression::{Regression, Scheme};
use retrograde_tabular::JumpValueIteration;
use retrograde_tabular::Method::{PolicyIteration, ValueIteration};
use retrograde_td_learning::{QLearning, TdPolicyIteration};

use crate::Settings;
use crate::stationary::{TABULAR_OPTIONS, q_learning, tabular, td_policy_iteration};

type Boxed<P, F> = Box<dyn Solver<P, F>>;

/// Makes a solver from the names and values of its options.
type Maker<P, F> = fn(&[(&str, &str)]) -> Result<Boxed<P, F>, SolveError>;

/// A method: its name, its options, and how to make it from them.
pub(crate) struct Method<P: ?Sized = dyn Problem, F = Fit> {
    name: &'static str,
    options: &'static [&'static str],
    make: Maker<P, F>,
}

/// The method `$name`, for a solver that has `OPTIONS` and `from_options`. `$variant` goes first to the latter.
macro_rules! listed {
    ($name:expr, $solver:ty $(, $variant:expr)?) => {
        Method {
            name: $name,
            options: &<$solver>::OPTIONS,
            make: |options| Ok(Box::new(<$solver>::from_options($($variant,)? options)?)),
        }
    };
}

macro_rules! neural {
    ($method:ident) => {
        listed!($method.name(), Neural, $method)
    };
}

/// For decision problems, in order of preference.
const METHODS: &[Method] = &[
    Method { name: "qknn", options: &Qknn::OPTIONS, make: |options| with_options(options, Qknn::set) },
    Method {
        name: "qknn-by-parts",
        options: &Qknn::OPTIONS,
        make: |options| with_options(options, |ByParts(qknn), name, value| qknn.set(name, value)),
    },
    listed!("regress-now", Regression, Scheme::Now),
    neural!(ClassifHybrid),
    neural!(HybridNow),
    // These two suit few states that controls move, so a method for many goes before them.
    listed!("regress-later", Regression, Scheme::Later),
    listed!("control-randomization", Regression, Scheme::Randomized),
    listed!("rdbdp", Rdbdp),
    neural!(NnContPi),
    neural!(ClassifPi),
    neural!(HybridLaterQ),
    neural!(DirectPolicy),
    neural!(ActorCritic),
    Method { name: "policy-iteration", options: &TABULAR_OPTIONS, make: |options| tabular(PolicyIteration, options) },
    // Keep this after every method for a fixed number of steps: it cannot tell at once whether the states are too many.
    Method { name: "value-iteration", options: &TABULAR_OPTIONS, make: |options| tabular(ValueIteration, options) },
    Method { name: "td-policy-iteration", options: &TdPolicyIteration::OPTIONS, make: td_policy_iteration },
];

/// For decision problems that move by jumps, in order of preference.
const JUMP_METHODS: &[Method] = &[
    Method {
        name: "fitted-policy-iteration",
        options: &FittedPolicyIteration::OPTIONS,
        make: |options| with_options(options, FittedPolicyIteration::set),
    },
    Method { name: "qknn", options: &JumpQknn::OPTIONS, make: |options| with_options(options, JumpQknn::set) },
    Method {
        name: "value-iteration",
        options: &JumpValueIteration::OPTIONS,
        make: |options| with_options(options, JumpValueIteration::set),
    },
];

fn with_options<S: Solver + Default + 'static>(
    options: &[(&str, &str)],
    set: fn(&mut S, &str, &str) -> Result<(), SolveError>,
) -> Result<Box<dyn Solver>, SolveError> {
    let mut solver = S::default();
    options.iter().try_for_each(|(name, value)| set(&mut solver, name, value))?;
    Ok(Box::new(solver))
}

/// The methods for a decision problem.
pub(crate) fn of(problem: &dyn Problem) -> &'static [Method] {
    if problem.jumps().is_some() { JUMP_METHODS } else { METHODS }
}

/// For plants in continuous time.
pub(crate) const PLANT_METHODS: &[Method<Plant, PlantFit>] =
    &[Method { name: "q-learning", options: &QLearning::OPTIONS, make: q_learning }];

/// For BSDEs, in order of preference.
pub(crate) const BSDE_METHODS: &[Method<BsdeProblem, BsdeFit>] = &[
    listed!("backward-grid", BackwardGrid),
    listed!("multistep", Deep, Multistep),
    listed!("rdbdp", Deep, Reflected),
    listed!("dbdp1", Deep, Dbdp1),
    listed!("dbdp2", Deep, Dbdp2),
    listed!("deep-bsde", Deep, DeepBsde),
    listed!("regress-now", Regression, Scheme::Now),
];

impl Settings {
    /// The same settings for one method, without the options that it does not take.
    pub fn for_method(&self, name: &str) -> Self {
        fn options<P: ?Sized, F>(methods: &[Method<P, F>], name: &str) -> Vec<&'static str> {
            methods.iter().filter(|method| method.name == name).flat_map(|method| method.options).copied().collect()
        }
        let known = [
            options(METHODS, name),
            options(JUMP_METHODS, name),
            options(BSDE_METHODS, name),
            options(PLANT_METHODS, name),
            vec!["bound"],
        ]
        .concat();
        let mut settings = Self { method: Some(name.into()), ..self.clone() };
        settings.options.retain(|option, _| known.contains(&option.as_str()));
        settings
    }
}

fn unknown(what: &str, name: &str, known: &[&str]) -> SolveError {
    let help = match nearest_name(name, known.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("this build has {}", known.join(", ")),
    };
    SolveError::Settings(format!("unknown {what} `{name}`; {help}"))
}

/// The methods that `settings` leave open, each with its own options.
fn open_solvers<P: ?Sized, F>(methods: &[Method<P, F>], settings: &Settings) -> Result<Vec<Boxed<P, F>>, SolveError> {
    let open: Vec<_> =
        methods.iter().filter(|method| settings.method.as_ref().is_none_or(|name| name == method.name)).collect();
    if let (Some(name), []) = (&settings.method, open.as_slice()) {
        let own: Vec<_> = methods.iter().map(|method| method.name).collect();
        let mut all = METHODS
            .iter()
            .chain(JUMP_METHODS)
            .map(|method| method.name)
            .chain(BSDE_METHODS.iter().map(|method| method.name));
        if all.any(|known| known == name) || PLANT_METHODS.iter().any(|method| method.name == name) {
            let message = format!("`{name}` is for another kind of model; this kind has {}", own.join(", "));
            return Err(SolveError::Settings(message));
        }
        return Err(unknown("method", name, &own));
    }
    let known: Vec<_> = open.iter().flat_map(|method| method.options).copied().collect();
    if let Some(name) = settings.options.keys().find(|name| !known.contains(&name.as_str())) {
        return Err(unknown("option", name, &known));
    }
    let make = |method: &&Method<P, F>| {
        let options = settings.options.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        (method.make)(&options.filter(|(name, _)| method.options.contains(name)).collect::<Vec<_>>())
    };
    open.iter().map(make).collect()
}

/// Each built-in solver of decision problems in discrete time that `settings` leave open, in order of preference.
pub fn solvers(settings: &Settings) -> Result<Vec<Box<dyn Solver>>, SolveError> {
    open_solvers(METHODS, settings)
}

/// A method's name, and why it fits a problem or why it does not.
pub type Assessment = (&'static str, Result<String, String>);

/// Says which methods fit `problem`, without solving it.
pub(crate) fn verdicts<P: ?Sized, F>(
    methods: &[Method<P, F>],
    problem: &Arc<P>,
    settings: &Settings,
) -> Result<Vec<Assessment>, SolveError> {
    let assess = |solver: Boxed<P, F>| match solver.assess(problem) {
        Err(SolveError::Unsuited(reason)) => Ok((solver.name(), Err(reason))),
        fits => Ok((solver.name(), Ok(fits?))),
    };
    open_solvers(methods, settings)?.into_iter().map(assess).collect()
}

/// The first method that fits, why it does, and where it will run.
pub(crate) fn choose<P: ?Sized, F>(
    methods: &[Method<P, F>],
    problem: &Arc<P>,
    settings: &Settings,
) -> Result<(Boxed<P, F>, String, Backend), SolveError> {
    let (mut reasons, mut solvers) = (Vec::new(), open_solvers(methods, settings)?);
    solvers.sort_by_cached_key(|solver| !solver.excels(problem));
    for mut solver in solvers {
        let backend = solver.use_backend(settings.backend);
        match solver.assess(problem) {
            Err(SolveError::Unsuited(reason)) => reasons.push(format!("{}: {reason}", solver.name())),
            fits => return fits.map(|reason| (solver, reason, backend)),
        }
    }
    Err(SolveError::Unsuited(reasons.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_lists_a_new_solver() {
        const LIST: &[Method] = &[listed!("solver-template", retrograde_solver_template::SolverTemplate)];
        let settings = Settings { method: Some("solver-template".into()), ..Settings::default() };
        assert_eq!(open_solvers(LIST, &settings).unwrap()[0].name(), "solver-template");
    }
}
