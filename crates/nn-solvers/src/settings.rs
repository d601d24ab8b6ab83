//! The solver and its options.

use std::str::FromStr;
use std::sync::Arc;

use retrograde_core_types::{Problem, Refinement, SolveError, Solver, StateKind, Watch};
use retrograde_neural::{Activation, Backend};

use crate::levels::Levels;
use crate::{Form, Method};

/// A neural method and its settings. What is left as `None` is chosen from the problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Neural {
    /// The method.
    pub method: Method,
    /// Where the networks train.
    pub backend: Backend,
    /// The number of hidden layers.
    pub layers: usize,
    /// The activation of the hidden units.
    pub activation: Activation,
    /// The width of each hidden layer. Giving it switches refinement off.
    pub width: Option<usize>,
    /// The steps of Adam for each network at each time step. Giving it switches refinement off.
    pub iterations: Option<usize>,
    /// The samples in each step of Adam.
    pub batch: Option<usize>,
    /// The learning rate of a narrow network that starts warm.
    pub rate: f64,
    /// The form of the policy.
    pub policy_form: Option<Form>,
    /// The form of the value.
    pub value_form: Option<Form>,
}

impl Neural {
    /// The names that [`Neural::from_options`] takes.
    pub const OPTIONS: [&str; 6] = ["layers", "activation", "width", "iterations", "batch", "rate"];

    /// `method` on the CPU, with everything else left to the problem.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            backend: Backend::Cpu,
            layers: 2,
            activation: Activation::Tanh,
            width: None,
            iterations: None,
            batch: None,
            rate: 0.014,
            policy_form: None,
            value_form: None,
        }
    }

    /// `method` with options given by their names and the text of their values.
    pub fn from_options(method: Method, options: &[(&str, &str)]) -> Result<Self, SolveError> {
        let mut neural = Self::new(method);
        options.iter().try_for_each(|(name, value)| neural.set(name, value))?;
        Ok(neural)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), SolveError> {
        fn parse<T: FromStr>(name: &str, value: &str, what: &str) -> Result<T, SolveError> {
            value.parse().map_err(|_| SolveError::Settings(format!("the option `{name}` is {what}, not `{value}`")))
        }
        let count = || parse(name, value, "a whole number");
        match name {
            "layers" => self.layers = count()?,
            "activation" => self.activation = parse(name, value, "one of tanh, elu, relu, sine")?,
            "width" => self.width = Some(count()?),
            "iterations" => self.iterations = Some(count()?),
            "batch" => self.batch = Some(count()?),
            "rate" => self.rate = parse(name, value, "a number")?,
            _ => return Err(SolveError::Settings(format!("{} has no option `{name}`", self.method.name()))),
        }
        Ok(())
    }

    pub(crate) fn is_fixed(&self) -> bool {
        self.width.is_some() || self.iterations.is_some()
    }

    fn check(&self) -> Result<(), SolveError> {
        let counts = [
            ("layers", Some(self.layers), 0..=8),
            ("width", self.width, 1..=1024),
            ("iterations", self.iterations, 1..=10_000_000),
            ("batch", self.batch, 1..=65_536),
        ];
        if let Some((name, _, range)) =
            counts.iter().find(|(_, count, range)| count.is_some_and(|count| !range.contains(&count)))
        {
            return Err(SolveError::Settings(format!(
                "the option `{name}` must be from {} to {}",
                range.start(),
                range.end()
            )));
        }
        if !(self.rate > 0.0 && self.rate <= 1.0) {
            return Err(SolveError::Settings("the option `rate` must be above 0 and at most 1".into()));
        }
        Ok(())
    }
}

impl Solver for Neural {
    fn name(&self) -> &'static str {
        self.method.name()
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        self.check()?;
        let reason = self.method.assess(problem.as_ref()).map_err(SolveError::Unsuited)?;
        let graph = problem.graph().expect("the problem was assessed");
        self.policy_form.iter().chain(&self.value_form).try_for_each(|form| form.check(graph))?;
        Ok(reason)
    }

    /// From this many real states on, a grid is too coarse to compete; from this many real controls on, searching
    /// them at each node costs more than a gradient does.
    fn excels(&self, problem: &Arc<dyn Problem>) -> bool {
        const MANY_STATES: usize = 5;
        const MANY_CONTROLS: usize = 4;
        let spec = problem.spec();
        let states = spec.states.iter().filter(|state| state.kind == StateKind::Real).count();
        let controls = spec.controls.iter().filter(|control| control.range.is_some() && !control.integer).count();
        matches!(self.method, Method::HybridNow | Method::ClassifHybrid)
            && (states >= MANY_STATES || controls >= MANY_CONTROLS)
    }

    fn use_backend(&mut self, backend: Backend) -> Backend {
        self.backend = backend;
        backend
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        self.assess(&problem)?;
        Ok(Box::new(Levels::new(self, &problem, seed, watch)?))
    }
}
