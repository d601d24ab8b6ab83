//! A graph as a [`Problem`].

use retrograde_expr::Expr;

use super::{Graph, Program};
use crate::{Block, Fault, Problem, Spec, Transition};

#[derive(Debug)]
pub(super) struct Compiled {
    pub graph: Graph,
    pub spec: Spec,
    transition: Program,
    terminal: Program,
    domain: Program,
    limits: Program,
    law_arguments: Program,
    ranges: Program,
    training: Program,
}

impl Compiled {
    pub fn new(graph: Graph, spec: Spec) -> Result<Self, Fault> {
        let (states, controls) = (graph.states.as_slice(), graph.controls.as_slice());
        let step: [Expr; 2] =
            [graph.alive.select(&graph.running, &graph.exit), graph.alive.select(&graph.discount, 0.0)];
        Ok(Self {
            transition: Program::new(&[states, controls, &graph.sources], &[graph.next.as_slice(), &step].concat())?,
            terminal: Program::new(&[states], std::slice::from_ref(&graph.terminal))?,
            domain: Program::new(&[states], &graph.domain)?,
            limits: Program::new(&[states, controls], &graph.limits)?,
            law_arguments: Program::new(&[states, controls], &graph.law_arguments.concat())?,
            ranges: Program::new(&[], graph.ranges.as_flattened())?,
            training: Program::new(&[], graph.training.as_flattened())?,
            graph,
            spec,
        })
    }
}

fn pairs(program: &Program, step: usize) -> Vec<[f64; 2]> {
    program.run(&[step as f64], 1, &[]).as_slice().as_chunks().0.to_vec()
}

impl Problem for Compiled {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn transition(&self, step: usize, states: &Block, controls: &Block, draws: &Block) -> Transition {
        let inputs = [states.as_slice(), controls.as_slice(), draws.as_slice()];
        let (out, size) = (self.transition.run(&[step as f64], states.lanes(), &inputs), states.rows());
        Transition { next: out.part(0..size), payoff: out.part(size..size + 1), discount: out.part(size + 1..size + 2) }
    }

    /// The graph's terminal payoff has the last step's number filled in.
    fn terminal(&self, states: &Block) -> Block {
        self.terminal.run(&[f64::NAN], states.lanes(), &[states.as_slice()])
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
}
