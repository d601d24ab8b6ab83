//! A trained policy and its value, on the CPU. Networks run in `f32`, and limits are met in `f64`.

use std::sync::Arc;

use retrograde_core_types::rollout::inadmissible;
use retrograde_core_types::{
    Block, Model, Policy, Problem, Purpose, Search, SolveError, Stages, ValueFunction, score, stream,
};
use retrograde_expr::Tape;
use retrograde_neural::{Engine, Samples};

use crate::compiler::{Dials, Function, Given};
use crate::kit::{Kit, Stage};
use crate::learning::Learned;

pub(crate) struct Trained {
    problem: Arc<dyn Problem>,
    stages: Vec<Stage>,
    /// The amounts and the scores.
    outputs: Function<2>,
    value: Function<1>,
    /// The controls, from the state and those outputs.
    rule: Tape<f64>,
    /// The usual size of each control.
    scales: Vec<f64>,
}

impl Trained {
    pub fn new(kit: &Kit, stages: Vec<Stage>) -> Result<Self, SolveError> {
        let (dynamics, [amounts, scores, value], cpu) = (&kit.dynamics, kit.heads.all(), Engine::default());
        let (state, rule) = (std::slice::from_ref(&dynamics.state), &dynamics.rule);
        let mut scales = vec![1.0; dynamics.spec().controls.len()];
        dynamics.choices.amounts.iter().zip(&kit.scales).for_each(|(&control, &scale)| scales[control] = scale);
        let inputs = [&dynamics.state, &rule.amounts, &rule.scores].map(Clone::clone);
        Ok(Self {
            problem: dynamics.problem.clone(),
            stages,
            outputs: Function::new(&cpu, &[amounts, scores], state, [amounts.output.clone(), scores.output.clone()])?,
            value: Function::new(&cpu, &[value], state, [dynamics.spec().objective.sign() * &value.output])?,
            rule: Tape::compile(&[Model::step()], &inputs, &[rule.controls()]).expect("the rule has no other inputs"),
            scales,
        })
    }

    /// Replaces each control that the projection left inadmissible by the nearest one that is not, if there is any.
    fn repair(&self, step: usize, states: &Block, controls: &mut Block) {
        let mut lanes: Vec<usize> =
            inadmissible(self.problem.as_ref(), step, states, controls).iter().map(|miss| miss.0).collect();
        lanes.sort_unstable();
        lanes.dedup();
        if lanes.is_empty() {
            return;
        }
        let (search, wishes) =
            (Search { scales: self.scales.clone(), scan: 5, precision: 1e-3 }, controls.gather(&lanes));
        let nearest =
            search.best(&Stages::plain(self.problem.clone()), step, &states.gather(&lanes), &|tried, scores| {
                for (index, (score, &lane)) in scores.iter_mut().zip(tried.lanes).enumerate() {
                    let gap = |(control, scale): (usize, &f64)| {
                        (tried.controls.row(control)[index] - wishes.row(control)[lane]) / scale
                    };
                    *score = -self
                        .scales
                        .iter()
                        .enumerate()
                        .map(|control| gap(control).powi(2).min(score::WALL / 1e10))
                        .sum::<f64>();
                }
            });
        lanes.iter().enumerate().for_each(|(index, &lane)| controls.copy_lane(lane, &nearest.controls, index));
    }
}

fn run<const N: usize>(function: &Function<N>, learned: &[&Learned], step: usize, states: &Block) -> [Block; N] {
    let given = Given { dials: Dials::default().at(step), learned, data: &[&Engine::default().upload(states)] };
    function.run(given, &mut stream(0, Purpose::Evaluation, 0)).each_ref().map(Samples::to_block)
}

impl Policy for Trained {
    fn decide(&self, step: usize, states: &Block) -> Block {
        let (stage, spec) = (&self.stages[step], self.problem.spec());
        let [amounts, scores] = run(&self.outputs, &[&stage.amounts, &stage.scores], step, states);
        let mut controls = Block::scratch(spec.controls.len(), states.lanes());
        let inputs = [states, &amounts, &scores].map(Block::as_slice);
        self.rule.run(states.lanes(), &[step as f64], &inputs, &mut [controls.as_mut_slice()]);
        if !spec.limits.is_empty() {
            self.repair(step, states, &mut controls);
        }
        controls
    }
}

impl ValueFunction for Trained {
    fn value(&self, step: usize, states: &Block) -> Block {
        if step + 1 >= self.stages.len() {
            return self.problem.terminal(states);
        }
        let [value] = run(&self.value, &[&self.stages[step].value], step, states);
        value
    }
}
