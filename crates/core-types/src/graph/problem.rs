//! A compiled model as a [`Problem`].

use retrograde_expr::{Expr, components, evaluate, substitute};

use super::compiled::Compiled;
use super::lower::{Lowered, lower};
use super::{Graph, Program, explain};
use crate::terms::{Unfolded, unfold};
use crate::{Block, Fault, Model, Parameter, Policy, Problem, Spec, Transition};

/// A [`Model`] that has been checked and compiled.
#[derive(Debug)]
pub struct ModelProblem {
    model: Model,
    /// The model with its terms rewritten, which is what the graph is made from.
    plain: Model,
    /// The model's own controls, from the states and controls of the graph.
    declared: Program,
    /// The same, in the variables of the plain model.
    controls: Vec<Expr>,
    noises: Vec<Expr>,
    compiled: Compiled,
}

/// Expressions of a model, compiled to be read at the steps of its problem.
#[derive(Debug)]
pub struct Readout(Program);

impl Readout {
    /// A row for each component of each expression, from the problem's own states, controls and draws.
    pub fn at(&self, step: usize, states: &Block, controls: &Block, draws: &Block) -> Block {
        self.0.run(&[step as f64], states.lanes(), &[states.as_slice(), controls.as_slice(), draws.as_slice()])
    }
}

impl ModelProblem {
    pub(crate) fn new(model: &Model) -> Result<Self, Fault> {
        let Unfolded { model: plain, clock, controls: originals } = unfold(model)?;
        let Lowered { graph, spec, noises } = lower(&plain)?;
        let declared = if spec.stopping { graph.controls.clone() } else { scalars(&originals, &plain, &graph) };
        let mut problem = Self {
            declared: Program::new(&[&graph.states, &graph.controls], &declared)?,
            compiled: Compiled::new(graph, Spec { clock, ..spec })?,
            model: model.clone(),
            plain,
            controls: originals,
            noises,
        };
        problem.describe_first_decision();
        Ok(problem)
    }

    /// Nothing is decided in the lead, so the controls' domains are taken from the step after it.
    fn describe_first_decision(&mut self) {
        let domain = self.control_domain(self.compiled.spec.clock.lead, &self.compiled.spec.initial(1));
        let mut rows = domain.as_slice().iter().copied();
        for control in &mut self.compiled.spec.controls {
            let ends = [(); 2].map(|()| rows.next().unwrap_or(f64::NAN));
            control.range = control.range.and(Some(ends));
            control.values = rows.by_ref().take(control.values.len()).collect();
        }
    }

    /// What `policy` decides at the model's step `date`, with a row for each component of the model's own controls.
    /// `states` has the rows of the model's states, then those of its observed noises. `None` if there is no such step.
    pub fn decide(&self, policy: &dyn Policy, date: usize, states: &Block) -> Option<Block> {
        let step = self
            .compiled
            .spec
            .clock
            .step_of(date)
            .filter(|&step| self.compiled.spec.steps().is_none_or(|steps| step < steps))?;
        let held = Block::filled(self.compiled.spec.states.len().checked_sub(states.rows())?, states.lanes(), 0.0);
        let states = Block::stacked(&[states, &held]);
        let controls = policy.decide(step, &states);
        Some(self.declared_controls(step, &states, &controls))
    }

    /// The model's own controls, from the problem's states and controls at its `step`.
    pub fn declared_controls(&self, step: usize, states: &Block, controls: &Block) -> Block {
        self.declared.run(&[step as f64], states.lanes(), &[states.as_slice(), controls.as_slice()])
    }

    /// Compiles expressions of the model as written: of its parameters, time, states, controls and noises.
    pub fn readout(&self, exprs: &[Expr]) -> Result<Readout, Fault> {
        let Self { model, plain, compiled: Compiled { graph, .. }, .. } = self;
        let dated: Vec<_> = exprs.iter().map(|expr| self.compiled.spec.clock.dated(expr)).collect();
        let controls = model.controls.iter().map(|control| control.variable.clone()).zip(self.controls.clone());
        let noises = plain.noises.iter().map(|noise| noise.variable.clone()).zip(self.noises.clone());
        let rows = scalars(&substitute(&dated, &controls.chain(noises).collect::<Vec<_>>()), plain, graph);
        Program::new(&[&graph.states, &graph.controls, &graph.sources], &rows).map(Readout)
    }

    /// The model that it was compiled from.
    pub fn model(&self) -> &Model {
        &self.model
    }
}

/// The components of `exprs`, in the scalar variables of the `graph` that was made from `model`.
fn scalars(exprs: &[Expr], model: &Model, graph: &Graph) -> Vec<Expr> {
    let variables =
        model.states.iter().map(|state| &state.variable).chain(model.controls.iter().map(|control| &control.variable));
    let mut parts = graph.states.iter().chain(&graph.controls).cloned();
    let whole = |variable: &Expr| {
        let own: Vec<_> = parts.by_ref().take(variable.shape().len()).collect();
        (variable.clone(), Expr::from_components(variable.shape(), &own))
    };
    let value = |parameter: &Parameter| {
        (parameter.variable.clone(), Expr::constant(parameter.variable.shape(), parameter.value.clone()))
    };
    components(&substitute(exprs, &variables.map(whole).chain(model.parameters.iter().map(value)).collect::<Vec<_>>()))
}

impl Problem for ModelProblem {
    fn spec(&self) -> &Spec {
        &self.compiled.spec
    }

    fn transition(&self, step: usize, states: &Block, controls: &Block, draws: &Block) -> Transition {
        self.compiled.transition(step, states, controls, draws)
    }

    fn terminal(&self, states: &Block) -> Block {
        self.compiled.terminal(states)
    }

    fn control_domain(&self, step: usize, states: &Block) -> Block {
        self.compiled.control_domain(step, states)
    }

    fn limits(&self, step: usize, states: &Block, controls: &Block) -> Block {
        self.compiled.limits(step, states, controls)
    }

    fn law_arguments(&self, step: usize, states: &Block, controls: &Block) -> Block {
        self.compiled.law_arguments(step, states, controls)
    }

    fn state_ranges(&self, step: usize) -> Vec<[f64; 2]> {
        self.compiled.state_ranges(step)
    }

    fn training_ranges(&self, step: usize) -> Vec<Option<[f64; 2]>> {
        self.compiled.training_ranges(step)
    }

    fn graph(&self) -> Option<&Graph> {
        Some(&self.compiled.graph)
    }

    fn explain(&self, step: usize, state: &[f64], control: &[f64], draws: &[f64]) -> Option<Fault> {
        let (model, graph) = (&self.plain, &self.compiled.graph);
        let mut scalars = vec![(Model::step(), vec![step as f64])];
        let mut bindings = [explain::parameters(model), scalars.clone()].concat();
        explain::bind(
            &mut scalars,
            graph.states.iter().chain(&graph.controls).chain(&graph.sources),
            &[state, control, draws].concat(),
        );
        explain::bind(&mut bindings, model.states.iter().map(|state| &state.variable), state);
        explain::bind(&mut bindings, model.controls.iter().map(|control| &control.variable), control);
        for (noise, lowered) in model.noises.iter().zip(&self.noises) {
            bindings.extend(evaluate(lowered, &scalars).map(|value| (noise.variable.clone(), value)));
        }
        let when = format!(" {}", self.compiled.spec.describe(step, state, control));
        explain::first_fault(model, step, self.compiled.spec.stopping && control == [1.0], &bindings, &when)
    }
}
