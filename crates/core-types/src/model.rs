//! A problem stated in expressions.

use std::collections::BTreeMap;

use retrograde_expr::{Expr, Shape};

use crate::{Fault, Law, ModelProblem, Objective, Terms};

/// A named constant. It stays a variable of the expressions, so a new value needs no new parse.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// The variable that stands for it.
    pub variable: Expr,
    /// Its entries, row by row. An entry that is not a number is an error only if it is used.
    pub value: Vec<f64>,
    /// Where such entries came from, by position: "row 7 of prices.csv".
    pub gaps: BTreeMap<usize, String>,
}

impl Parameter {
    /// A parameter with every entry given.
    pub fn new(variable: &Expr, value: Vec<f64>) -> Self {
        Self { variable: variable.clone(), value, gaps: BTreeMap::new() }
    }
}

/// A random input, drawn afresh each step after the decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    /// The variable that stands for it. A vector has independent components unless they are correlated.
    pub variable: Expr,
    /// Its law.
    pub law: Law,
    /// For a normal or Brownian vector: one number for every pair, or a matrix.
    pub correlation: Option<Expr>,
}

impl Noise {
    /// A noise with independent components.
    pub fn new(variable: &Expr, law: Law) -> Self {
        Self { variable: variable.clone(), law, correlation: None }
    }
}

/// What is known when a decision is made.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// The variable that stands for it.
    pub variable: Expr,
    /// Its value at step 0.
    pub initial: Expr,
    /// Its value one step on.
    pub next: Expr,
    /// A hard limit, which may use time.
    pub range: Option<[Expr; 2]>,
    /// A vector of the only values that it takes.
    pub values: Option<Expr>,
    /// Whether it takes whole numbers only.
    pub integer: bool,
    /// Where to learn at each step.
    pub train: Option<Law>,
}

impl State {
    /// A real state with no limits.
    pub fn new(variable: &Expr, initial: impl Into<Expr>, next: impl Into<Expr>) -> Self {
        let (variable, initial, next) = (variable.clone(), initial.into(), next.into());
        Self { variable, initial, next, range: None, values: None, integer: false, train: None }
    }

    /// Keeps it from `lo` to `hi`.
    pub fn within(self, lo: impl Into<Expr>, hi: impl Into<Expr>) -> Self {
        Self { range: Some([lo.into(), hi.into()]), ..self }
    }

    /// Says that it takes whole numbers only.
    pub fn whole(self) -> Self {
        Self { integer: true, ..self }
    }
}

/// What is decided. It takes the union of its range and its values, or any number if it has neither.
#[derive(Clone, Debug, PartialEq)]
pub struct Control {
    /// The variable that stands for it.
    pub variable: Expr,
    /// Its range, which may use time and the state.
    pub range: Option<[Expr; 2]>,
    /// A vector of values, which may too.
    pub values: Option<Expr>,
    /// Whether only the whole numbers of the range count.
    pub integer: bool,
}

impl Control {
    /// Any real number.
    pub fn real(variable: &Expr) -> Self {
        Self { variable: variable.clone(), range: None, values: None, integer: false }
    }

    /// Any number from `lo` to `hi`.
    pub fn between(variable: &Expr, lo: impl Into<Expr>, hi: impl Into<Expr>) -> Self {
        Self { range: Some([lo.into(), hi.into()]), ..Self::real(variable) }
    }

    /// One of `values`.
    pub fn among(variable: &Expr, values: &[f64]) -> Self {
        Self { values: Some(Expr::vector(values.to_vec())), ..Self::real(variable) }
    }

    /// Keeps the whole numbers of the range.
    pub fn whole(self) -> Self {
        Self { integer: true, ..self }
    }
}

/// A condition on time, state and control that a control must meet.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    /// The condition; a vector holds in every component.
    pub condition: Expr,
    /// The condition as the user wrote it, for messages.
    pub text: String,
}

impl From<Expr> for Constraint {
    fn from(condition: Expr) -> Self {
        Self { text: condition.to_string(), condition }
    }
}

/// The choice of when to stop, which takes the place of controls.
#[derive(Clone, Debug, PartialEq)]
pub struct Stopping {
    /// What is paid on stopping.
    pub payoff: Expr,
    /// Where stopping is allowed.
    pub allowed: Expr,
}

/// A control or stopping problem, over a fixed number of steps or for ever.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// Free text.
    pub description: String,
    /// Costs or rewards.
    pub objective: Objective,
    /// The number of decisions.
    pub steps: usize,
    /// Whether it goes on for ever, so that `steps` and `horizon` only set the length of a step. It is judged by its
    /// long-run average if `discount` is 1.
    pub stationary: bool,
    /// The final time.
    pub horizon: f64,
    /// The factor per step on all that is paid later.
    pub discount: Expr,
    /// Its constants.
    pub parameters: Vec<Parameter>,
    /// Its random inputs.
    pub noises: Vec<Noise>,
    /// Its states.
    pub states: Vec<State>,
    /// Its controls; none for a stopping problem.
    pub controls: Vec<Control>,
    /// Conditions on the controls.
    pub constraints: Vec<Constraint>,
    /// What makes it a stopping problem.
    pub stopping: Option<Stopping>,
    /// What is paid at each step that does not stop.
    pub running: Expr,
    /// What is paid after the last step, unless stopping is allowed there.
    pub terminal: Expr,
    /// Substeps, early ends, observed noise and the like.
    pub terms: Terms,
}

impl Model {
    /// An empty model, with steps of length one and no discount.
    pub fn new(objective: Objective, steps: usize) -> Self {
        Self {
            description: String::new(),
            objective,
            steps,
            stationary: false,
            horizon: steps as f64,
            discount: 1.0.into(),
            parameters: Vec::new(),
            noises: Vec::new(),
            states: Vec::new(),
            controls: Vec::new(),
            constraints: Vec::new(),
            stopping: None,
            running: 0.0.into(),
            terminal: 0.0.into(),
            terms: Terms::default(),
        }
    }

    /// An empty model that goes on for ever.
    pub fn stationary(objective: Objective) -> Self {
        Self { stationary: true, ..Self::new(objective, 1) }
    }

    /// The variable `n`, the number of the step.
    pub fn step() -> Expr {
        Expr::variable("n", Shape::Scalar)
    }

    /// The length of a step.
    pub fn dt(&self) -> f64 {
        self.horizon / self.steps as f64
    }

    /// Checks the model and makes it ready to solve.
    pub fn compile(&self) -> Result<ModelProblem, Fault> {
        ModelProblem::new(self)
    }
}
