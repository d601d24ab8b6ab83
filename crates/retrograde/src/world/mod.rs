//! Every kind of model as one decision problem, seen under the names that its author gave.

mod ahead;
mod twins;
mod walk;

use std::sync::{Arc, OnceLock};

use retrograde_core_types::{
    Block, ControlSpec, Fault, Model, ModelProblem, Policy, Problem, Readout, Spec, ValueFunction,
};
use retrograde_expr::{Expr, Shape};
use retrograde_model_file::ModelFile;
use retrograde_tabular::Lookahead;

pub(crate) use self::walk::{Moment, Walker};
use crate::solved::Rule;
use crate::{Error, Figures};

/// A problem on which a policy runs.
#[derive(Clone)]
pub(crate) struct World {
    pub problem: Arc<dyn Problem>,
    /// The same problem, if it is written in expressions.
    pub compiled: Option<Arc<ModelProblem>>,
    /// The names of the problem's first states. The others only serve its rewriting, and are zero at a decision.
    pub states: Vec<String>,
    /// The names of the model's own controls.
    pub controls: Vec<String>,
    /// Two rows: whether stopping is allowed, and whether the path ends whatever is decided.
    conditions: Option<Arc<Readout>>,
}

/// A policy in the world that it was made for.
#[derive(Clone)]
pub(crate) struct Player {
    pub world: World,
    pub policy: Arc<dyn Policy>,
    pub value_function: Option<Arc<dyn ValueFunction>>,
    /// About how many plain decisions one of its own takes as long as. Default amounts of work cannot go by a clock, as
    /// a seed must fix the result.
    pub cost: usize,
    /// Whether its controls are free decisions in steps, which the next step's values can guide.
    can_look_ahead: bool,
    lookahead: OnceLock<Option<Lookahead>>,
    start: OnceLock<Vec<(usize, f64)>>,
}

/// The name of each component of something called `name`.
pub(crate) fn component_names(name: &str, shape: Shape) -> Vec<String> {
    match shape {
        Shape::Scalar => vec![name.into()],
        Shape::Vector(len) => (0..len).map(|entry| format!("{name}[{entry}]")).collect(),
        Shape::Matrix(_, width) => {
            (0..shape.len()).map(|at| format!("{name}[{}, {}]", at / width, at % width)).collect()
        }
    }
}

impl World {
    /// The world of a model with decisions in steps, or at the jumps of an order book.
    pub fn of(file: &ModelFile) -> Result<Self, Error> {
        if file.market().is_some() {
            return Ok(Self::of_problem(Arc::new(file.compile_market()?)));
        }
        Ok(Self::of_model(file.model()).map_err(|fault| file.locate(&fault))?)
    }

    pub fn of_model(model: &Model) -> Result<Self, Fault> {
        let compiled = Arc::new(model.compile()?);
        let mut world = Self::of_problem(compiled.clone());
        if model.stopping.is_none() {
            let names = |variable: &Expr| component_names(&variable.to_string(), variable.shape());
            world.controls = model.controls.iter().flat_map(|control| names(&control.variable)).collect();
        }
        if model.stopping.is_some() || model.terms.exit.is_some() {
            let allowed = model.stopping.as_ref().map_or(0.0.into(), |stopping| stopping.allowed.clone());
            let until = model.terms.exit.as_ref().map_or(0.0.into(), |exit| exit.until.clone());
            world.conditions = Some(Arc::new(compiled.readout(&[allowed, until])?));
        }
        Ok(Self { compiled: Some(compiled), ..world })
    }

    pub fn of_problem(problem: Arc<dyn Problem>) -> Self {
        let spec = problem.spec();
        let states =
            spec.states.iter().map(|state| state.name.clone()).take_while(|name| !name.contains('#')).collect();
        let controls = spec.controls.iter().map(|control| control.name.clone()).collect();
        Self { problem, compiled: None, states, controls, conditions: None }
    }

    pub fn spec(&self) -> &Spec {
        self.problem.spec()
    }

    /// The model's own controls, from the problem's. At the end there are none, and whoever may stop does. Where the
    /// path is over they are not numbers.
    pub fn declared(&self, step: usize, states: &Block, controls: Option<&Block>) -> Block {
        let (spec, lanes) = (self.spec(), states.lanes());
        let mut declared = match (controls, &self.compiled) {
            (Some(controls), Some(compiled)) => compiled.declared_controls(step, states, controls),
            (Some(controls), None) => controls.clone(),
            (None, _) => Block::filled(self.controls.len(), lanes, f64::NAN),
        };
        let Some(conditions) = &self.conditions else { return declared };
        let [no_controls, no_draws] =
            [spec.controls.len(), spec.sources.len()].map(|rows| Block::filled(rows, lanes, 0.0));
        let holds = conditions.at(step, states, &no_controls, &no_draws);
        for row in 0..declared.rows() {
            for ((entry, &allowed), &is_over) in declared.row_mut(row).iter_mut().zip(holds.row(0)).zip(holds.row(1)) {
                if is_over != 0.0 {
                    *entry = if spec.stopping { 0.0 } else { f64::NAN };
                } else if spec.stopping && controls.is_none() {
                    *entry = f64::from(allowed != 0.0);
                }
            }
        }
        declared
    }

    /// The usual size of each of the problem's controls.
    pub fn control_scales(&self) -> Vec<f64> {
        let sizes = self.spec().controls.iter().map(|control| {
            let ends = control.range.iter().flatten().chain(&control.values).filter(|end| end.is_normal());
            ends.map(|end| end.abs()).reduce(f64::max).unwrap_or(1.0)
        });
        sizes.collect()
    }
}

impl Player {
    pub fn new(file: &ModelFile, rule: &Rule, figures: &Figures) -> Result<Self, Error> {
        let twin = |(policy, value_function)| Ok::<_, Error>((rule.world(file)?, policy, Some(value_function)));
        let (world, policy, value_function) = match rule {
            Rule::Decisions(world, own) => (world.clone(), own.policy.clone(), own.value_function.clone()),
            Rule::Field(surface) => twin(twins::Hedge::of(surface, file.model()))?,
            Rule::Feedback(plant, formulas) => twin(twins::Feedback::of(plant, formulas)?)?,
        };
        let can_look_ahead =
            matches!(rule, Rule::Decisions(..)) && value_function.is_some() && world.spec().steps().is_some();
        let cost = cost(world.spec(), figures);
        Ok(Self {
            world,
            policy,
            value_function,
            cost,
            can_look_ahead,
            lookahead: OnceLock::new(),
            start: OnceLock::new(),
        })
    }
}

/// A policy that searches its continuous controls at each decision nests those searches. With no last step it also takes
/// an expectation for each candidate.
fn cost(spec: &Spec, figures: &Figures) -> usize {
    const SEARCHERS: [&str; 4] = ["qknn", "regress-now", "regress-later", "control-randomization"];
    let is_stationary = figures.method.ends_with("-iteration");
    let is_continuous = |control: &&ControlSpec| control.range.is_some() && !control.integer;
    match spec.controls.iter().filter(is_continuous).count().min(3) {
        count @ 1.. if is_stationary || SEARCHERS.contains(&figures.method.as_str()) => {
            20usize.pow(count as u32 - 1) * if is_stationary { 8 } else { 1 }
        }
        _ => 1,
    }
}

impl Rule {
    /// The model in steps on which it runs, for `file` or for a variant of the file that it was made for.
    pub(crate) fn model(&self, file: &ModelFile) -> Result<Model, Error> {
        Ok(match (self, file.bsde()) {
            (Self::Feedback(_, formulas), _) => twins::of_plant(file, formulas)?,
            (_, Some(bsde)) => twins::of_bsde(bsde),
            _ => file.model().clone(),
        })
    }

    /// The world of that model.
    pub(crate) fn world(&self, file: &ModelFile) -> Result<World, Error> {
        match self {
            Self::Decisions(..) => World::of(file),
            _ => Ok(World::of_model(&self.model(file)?).map_err(|fault| file.locate(&fault))?),
        }
    }
}

/// The definitions of `file` that can be read along a path of `model`, in the variables of `model`.
pub(crate) fn definitions(file: &ModelFile, model: &Model) -> Vec<(String, Expr)> {
    let states = model.states.iter().map(|state| &state.variable);
    let controls = model.controls.iter().map(|control| &control.variable);
    let step = Model::step();
    let varying: Vec<_> = states.chain(controls).chain(readable_noises(model)).chain([&step]).collect();
    let is_known =
        |variable: &Expr| varying.contains(&variable) || model.parameters.iter().any(|own| own.variable == *variable);
    let rewritten = |(name, meaning): &(String, Expr)| {
        let meaning = if file.bsde().is_some() { twins::in_steps(meaning, model) } else { meaning.clone() };
        let variables = meaning.variables();
        let is_readable = variables.iter().all(is_known) && variables.iter().any(|own| varying.contains(&own));
        (is_readable && meaning.shape().len() <= retrograde_core_types::MOST_COMPONENTS)
            .then(|| (name.clone(), meaning))
    };
    file.definitions().iter().filter_map(rewritten).collect()
}

/// The noises that have one value at each step.
pub(crate) fn readable_noises(model: &Model) -> impl Iterator<Item = &Expr> {
    let noises = model.noises.iter().map(|noise| &noise.variable);
    noises.filter(|noise| model.terms.substeps == 1 || model.terms.observed.contains(noise))
}
