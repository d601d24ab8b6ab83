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

/// A method: its name, its options, and how to make it from them. A new solver crate adds one of these.
pub(crate) struct Method<P: ?Sized = dyn Problem, F = Fit> {
    name: &'static str,
    options: &'static [&'static str],
    make: Maker<P, F>,
}

macro_rules! neural {
    ($method:ident) => {
        Method {
            name: $method.name(),
            options: &Neural::OPTIONS,
            make: |options| Ok(Box::new(Neural::from_options($method, options)?)),
        }
    };
}

/// For decision problems, in order of preference.
const METHODS: &[Method] = &[
    Method { name: "qknn", options: &Qknn::OPTIONS, make: |options| with_options(options, Qknn::set) },
    Method {
        name: "regress-now",
        options: &Regression::OPTIONS,
        make: |options| Ok(Box::new(Regression::from_options(Scheme::Now, options)?)),
    },
    neural!(ClassifHybrid),
    neural!(HybridNow),
    // These two suit few states that controls move, so a method for many goes before them.
    Method {
        name: "regress-later",
        options: &Regression::OPTIONS,
        make: |options| Ok(Box::new(Regression::from_options(Scheme::Later, options)?)),
    },
    Method {
        name: "control-randomization",
        options: &Regression::OPTIONS,
        make: |options| Ok(Box::new(Regression::from_options(Scheme::Randomized, options)?)),
    },
    Method { name: "rdbdp", options: &Rdbdp::OPTIONS, make: |options| Ok(Box::new(Rdbdp::from_options(options)?)) },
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
    Method {
        name: "backward-grid",
        options: &BackwardGrid::OPTIONS,
        make: |options| Ok(Box::new(BackwardGrid::from_options(options)?)),
    },
    Method {
        name: "multistep",
        options: &Deep::OPTIONS,
        make: |options| Ok(Box::new(Deep::from_options(Multistep, options)?)),
    },
    Method {
        name: "rdbdp",
        options: &Deep::OPTIONS,
        make: |options| Ok(Box::new(Deep::from_options(Reflected, options)?)),
    },
    Method {
        name: "dbdp1",
        options: &Deep::OPTIONS,
        make: |options| Ok(Box::new(Deep::from_options(Dbdp1, options)?)),
    },
    Method {
        name: "dbdp2",
        options: &Deep::OPTIONS,
        make: |options| Ok(Box::new(Deep::from_options(Dbdp2, options)?)),
    },
    Method {
        name: "deep-bsde",
        options: &Deep::OPTIONS,
        make: |options| Ok(Box::new(Deep::from_options(DeepBsde, options)?)),
    },
    Method {
        name: "regress-now",
        options: &Regression::OPTIONS,
        make: |options| Ok(Box::new(Regression::from_options(Scheme::Now, options)?)),
    },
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
fn solvers<P: ?Sized, F>(methods: &[Method<P, F>], settings: &Settings) -> Result<Vec<Boxed<P, F>>, SolveError> {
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
    solvers(methods, settings)?.into_iter().map(assess).collect()
}

/// The first method that fits, why it does, and where it will run.
pub(crate) fn choose<P: ?Sized, F>(
    methods: &[Method<P, F>],
    problem: &Arc<P>,
    settings: &Settings,
) -> Result<(Boxed<P, F>, String, Backend), SolveError> {
    let (mut reasons, mut solvers) = (Vec::new(), solvers(methods, settings)?);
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
