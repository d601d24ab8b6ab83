//! A compiled model as a [`Problem`].

use retrograde_expr::{Expr, evaluate};

use super::lower::{Lowered, lower};
use super::{Graph, Program, explain};
use crate::{Block, Fault, Model, Problem, Spec, Transition};

/// A [`Model`] that has been checked and compiled.
#[derive(Debug)]
pub struct ModelProblem {
    model: Model,
    graph: Graph,
    spec: Spec,
    noises: Vec<Expr>,
    transition: Program,
    terminal: Program,
    domain: Program,
    limits: Program,
    law_arguments: Program,
    ranges: Program,
    training: Program,
}

impl ModelProblem {
    pub(crate) fn new(model: &Model) -> Result<Self, Fault> {
        let Lowered { graph, spec, noises, training } = lower(model)?;
        let (states, controls) = (graph.states.as_slice(), graph.controls.as_slice());
        let step = [graph.alive.select(&graph.running, &graph.exit), graph.alive.select(&graph.discount, 0.0)];
        Ok(Self {
            transition: Program::new(&[states, controls, &graph.sources], &[graph.next.as_slice(), &step].concat())?,
            terminal: Program::new(&[states], std::slice::from_ref(&graph.terminal))?,
            domain: Program::new(&[states], &graph.domain)?,
            limits: Program::new(&[states, controls], &graph.limits)?,
            law_arguments: Program::new(&[states, controls], &graph.law_arguments.concat())?,
            ranges: Program::new(&[], graph.ranges.as_flattened())?,
            training: Program::new(&[], &training)?,
            model: model.clone(),
            graph,
            spec,
            noises,
        })
    }

    /// The model that it was compiled from.
    pub fn model(&self) -> &Model {
        &self.model
    }
}

fn pairs(program: &Program, step: usize) -> Vec<[f64; 2]> {
    program.run(&[step as f64], 1, &[]).as_slice().as_chunks().0.to_vec()
}

impl Problem for ModelProblem {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn transition(&self, step: usize, states: &Block, controls: &Block, draws: &Block) -> Transition {
        let inputs = [states.as_slice(), controls.as_slice(), draws.as_slice()];
        let (out, size) = (self.transition.run(&[step as f64], states.lanes(), &inputs), states.rows());
        Transition { next: out.part(0..size), payoff: out.part(size..size + 1), discount: out.part(size + 1..size + 2) }
    }

    fn terminal(&self, states: &Block) -> Block {
        self.terminal.run(&[self.model.steps as f64], states.lanes(), &[states.as_slice()])
    }

    fn control_domain(&self, step: usize, states: &Block) -> Block {
        self.domain.run(&[step as f64], states.lanes(), &[states.as_slice()])
    }

    fn limits(&self, step: usize, states: &Block, controls: &Block) -> Block {
        self.limits.run(&[step as f64], states.lanes(), &[states.as_slice(), controls.as_slice()])
    }

    fn law_arguments(&self, step: usize, states: &Block, controls: &Block) -> Block {
        self.law_arguments.run(&[step as f64], states.lanes(), &[states.as_slice(), controls.as_slice()])
    }

    fn state_ranges(&self, step: usize) -> Vec<[f64; 2]> {
        pairs(&self.ranges, step)
    }

    fn training_ranges(&self, step: usize) -> Vec<Option<[f64; 2]>> {
        pairs(&self.training, step)
            .into_iter()
            .map(|[lo, hi]| (lo <= hi && (hi - lo).is_finite()).then_some([lo, hi]))
            .collect()
    }

    fn graph(&self) -> Option<&Graph> {
        Some(&self.graph)
    }

    fn explain(&self, step: usize, state: &[f64], control: &[f64], draws: &[f64]) -> Option<Fault> {
        let (model, graph) = (&self.model, &self.graph);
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
        let when = format!(" {}", self.spec.describe(step, state, control));
        explain::first_fault(model, step, self.spec.stopping && control == [1.0], &bindings, &when)
    }
}
