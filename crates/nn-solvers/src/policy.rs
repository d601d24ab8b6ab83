//! A trained policy and its value, on the CPU. Networks run in `f32`, and limits are met in `f64`.
//!
//! It is made from formulas and numbers alone, so one that has been saved needs nothing of the training code.

use std::sync::Arc;

use retrograde_core_types::saved::{Reader, Restored, Unreadable, require};
use retrograde_core_types::{
    Block, Ends, Model, Policy, Problem, Purpose, Saved, Search, SolveError, ValueFunction, stream,
};
use retrograde_expr::{Expr, Exprs, Shape, Tape};
use retrograde_neural::{Engine, Feed, Function, Inputs, Samples, Slot};
use serde::{Deserialize, Serialize};

use crate::kit::{Kit, Stage};
use crate::learning::Learned;

/// Reads back the policies of all the methods in this crate.
pub const READER: Reader = Reader { form: "network-policy", restore };

#[derive(Serialize, Deserialize)]
struct Plain {
    /// The variables for the state, the amounts and the scores; then the controls as a function of those and the step.
    rule: Exprs,
    amounts: Head,
    scores: Head,
    value: Head,
    /// The usual size of each control.
    scales: Vec<f64>,
    regions: Vec<Ends>,
}

/// One learned function of the state and the step.
#[derive(Serialize, Deserialize)]
struct Head {
    slot: String,
    /// Its output, then the variables of [`Learned::numbers`].
    formulas: Exprs,
    steps: Vec<Learned>,
}

pub(crate) struct Trained {
    problem: Arc<dyn Problem>,
    plain: Plain,
    /// The amounts and the scores.
    outputs: Function,
    value: Function,
    rule: Tape<f64>,
}

impl Trained {
    pub fn new(kit: &Kit, stages: &[Stage], regions: Vec<Ends>) -> Result<Self, SolveError> {
        let (dynamics, [amounts, scores, value]) = (&kit.dynamics, kit.heads.all());
        let mut scales = vec![1.0; dynamics.spec().controls.len()];
        dynamics.choices.amounts.iter().zip(&kit.scales).for_each(|(&control, &scale)| scales[control] = scale);
        let head = |head: &crate::learning::Head, sign: f64, part: fn(&Stage) -> &Learned| Head {
            slot: head.slot.name().into(),
            formulas: Exprs([sign * &head.output].into_iter().chain(head.numbers()).collect()),
            steps: stages[..dynamics.steps].iter().map(part).cloned().collect(),
        };
        let rule = &dynamics.rule;
        let plain = Plain {
            rule: Exprs(vec![dynamics.state.clone(), rule.amounts.clone(), rule.scores.clone(), rule.controls()]),
            amounts: head(amounts, 1.0, |stage| &stage.amounts),
            scores: head(scores, 1.0, |stage| &stage.scores),
            value: head(value, dynamics.spec().objective.sign(), |stage| &stage.value),
            scales,
            regions,
        };
        Self::compile(&dynamics.problem, plain).map_err(|error| SolveError::Diverged(error.to_string()))
    }

    fn compile(problem: &Arc<dyn Problem>, plain: Plain) -> Result<Self, Unreadable> {
        let (spec, Plain { amounts, scores, value, .. }) = (problem.spec(), &plain);
        let [state, amounts_in, scores_in, controls] = &plain.rule.0[..] else {
            return Err(Unreadable::misfit("the rule"));
        };
        let sizes = [state, controls].map(|expr| expr.shape().len());
        require(sizes == [spec.states.len(), spec.controls.len()] && plain.scales.len() == sizes[1], "the rule")?;
        for (head, shape) in [(amounts, amounts_in.shape()), (scores, scores_in.shape()), (value, Shape::Vector(1))] {
            require(spec.steps() == Some(head.steps.len()) && head.is_whole(shape), "a network")?;
        }
        let inputs = [state, amounts_in, scores_in].map(Clone::clone);
        let rule = Tape::compile(&[Model::step()], &inputs, std::slice::from_ref(controls));
        Ok(Self {
            problem: problem.clone(),
            outputs: function(&[amounts, scores], state)?,
            value: function(&[value], state)?,
            rule: rule.map_err(|error| Unreadable(error.to_string()))?,
            plain,
        })
    }
}

impl Head {
    /// Whether its output has this shape, and every step has the same form of network and all its numbers.
    fn is_whole(&self, shape: Shape) -> bool {
        let Some((output, variables)) = self.formulas.0.split_first() else { return false };
        let is_whole = |Learned { network, numbers }: &Learned| {
            network.is_whole()
                && network.architecture() == self.steps[0].network.architecture()
                && numbers.iter().map(Vec::len).eq(variables.iter().map(|variable| variable.shape().len()))
        };
        output.shape().len() == shape.len() && self.steps.iter().all(is_whole)
    }
}

fn function(heads: &[&Head], state: &Expr) -> Result<Function, SolveError> {
    let numbers = heads.iter().flat_map(|head| &head.formulas.0[1..]).cloned();
    let inputs = Inputs {
        networks: heads.iter().map(|head| Slot::new(&head.slot, head.steps[0].network.architecture())).collect(),
        settings: [Model::step()].into_iter().chain(numbers).collect(),
        data: vec![state.clone()],
        ..Inputs::default()
    };
    Engine::default().function(&inputs, &Vec::from_iter(heads.iter().map(|head| head.formulas.0[0].clone())))
}

fn run(function: &Function, heads: &[&Head], step: usize, states: &Block) -> Vec<Block> {
    let networks: Vec<_> = heads.iter().map(|head| &head.steps[step].network).collect();
    let mut settings = vec![step as f64];
    heads.iter().flat_map(|head| &head.steps[step].numbers).for_each(|numbers| settings.extend(numbers));
    let feed = Feed { networks: &networks, settings: &settings, data: &[&Engine::default().upload(states)] };
    function.run(&feed, states.lanes(), &mut stream(0, Purpose::Evaluation, 0)).iter().map(Samples::to_block).collect()
}

fn restore(saved: &Saved, problem: &Arc<dyn Problem>) -> Result<Restored, Unreadable> {
    Trained::compile(problem, saved.read()?).map(Restored::both)
}

impl Policy for Trained {
    fn decide(&self, step: usize, states: &Block) -> Block {
        let (spec, Plain { amounts, scores, scales, .. }) = (self.problem.spec(), &self.plain);
        let outputs = run(&self.outputs, &[amounts, scores], step, states);
        let mut controls = Block::scratch(spec.controls.len(), states.lanes());
        let inputs = [states, &outputs[0], &outputs[1]].map(Block::as_slice);
        self.rule.run(states.lanes(), &[step as f64], &inputs, &mut [controls.as_mut_slice()]);
        if !spec.limits.is_empty() {
            // The projection can leave a control that is not admissible.
            Search::repair(&self.problem, scales, step, states, &mut controls);
        }
        controls
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(READER.form, &self.plain)
    }

    fn region(&self, step: usize) -> Option<Ends> {
        self.plain.regions.get(step).cloned()
    }
}

impl ValueFunction for Trained {
    fn value(&self, step: usize, states: &Block) -> Block {
        if step >= self.plain.value.steps.len() {
            return self.problem.terminal(states);
        }
        run(&self.value, &[&self.plain.value], step, states).swap_remove(0)
    }
}
