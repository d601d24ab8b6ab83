//! The backward loop that all methods share: at each step, from the last, improve the policy and then fit its value.

use rand::SeedableRng;
use retrograde_core_types::{SolveError, Stream, Watch};
use retrograde_neural::Samples;

use crate::compiler::{Dials, Function, Given};
use crate::kit::{Kit, Stage, view};
use crate::learning::{Classifier, Fitter};
use crate::model::Branch;
use crate::paths::Paths;

/// What is particular to a method.
pub(crate) trait Improve {
    /// Sets the policy of `step`. The stages after it are final, and its own scores are those of the next.
    fn improve(&mut self, pass: &mut Pass, step: usize) -> Result<(), SolveError>;
}

/// One pass over all steps.
pub(crate) struct Pass<'a> {
    pub kit: &'a Kit,
    pub paths: &'a Paths,
    pub dials: Dials,
    /// Where to train, at each step and at the end.
    pub states: Vec<Samples>,
    /// For each step and for the end.
    pub stages: Vec<Stage>,
    pub stream: Stream,
    pub watch: &'a Watch<'a>,
    backup: Function<1>,
    values: Fitter,
}

impl<'a> Pass<'a> {
    /// Expectations over one step follow `rule`.
    pub fn new(
        (kit, paths): (&'a Kit, &'a Paths),
        rule: &[Branch],
        dials: Dials,
        states: Vec<Samples>,
        mut stream: Stream,
        watch: &'a Watch<'a>,
    ) -> Result<Self, SolveError> {
        let state = [kit.dynamics.state.clone()];
        Ok(Self {
            backup: Function::new(&kit.engine, &kit.heads.all(), &state, [kit.worth(&kit.decision(false), rule)])?,
            values: Fitter::new(&kit.engine, &kit.heads.value, &state, &kit.effort)?,
            stages: vec![kit.blank(&mut stream); states.len()],
            kit,
            paths,
            dials,
            states,
            stream,
            watch,
        })
    }

    pub fn run(mut self, method: &mut dyn Improve) -> Result<Vec<Stage>, SolveError> {
        let (dynamics, steps) = (&self.kit.dynamics, self.kit.dynamics.steps);
        if dynamics.traits.terminal_jumps {
            let ends = self.states[steps].clone();
            let terminal = Function::new(
                &self.kit.engine,
                &[],
                std::slice::from_ref(&dynamics.state),
                [dynamics.terminal.clone()],
            )?;
            let [payoffs] = terminal.run(Given { dials: self.dials, learned: &[], data: &[&ends] }, &mut self.stream);
            self.fit_value(steps, &ends, &payoffs)?;
        }
        for step in (0..steps).rev() {
            self.watch.working("training networks", steps - 1 - step, steps)?;
            self.stages[step].scores = self.stages[step + 1].scores.clone();
            method.improve(&mut self, step)?;
            self.evaluate(step, &self.states[step].clone())?;
        }
        Ok(self.stages)
    }

    /// The reward at `states` plus the expected learned value after it.
    pub fn worth(&self, dials: Dials, states: &Samples, stream: &mut Stream) -> Samples {
        let given = Given { dials, learned: &view(&self.stages, dials.step as usize), data: &[states] };
        let [worth] = self.backup.run(given, stream);
        worth
    }

    /// Fits the value of the policy at `step`, on `states`.
    pub fn evaluate(&mut self, step: usize, states: &Samples) -> Result<(), SolveError> {
        let mut stream = self.fork();
        let worth = self.worth(self.dials.at(step), states, &mut stream);
        self.fit_value(step, states, &worth)
    }

    fn fit_value(&mut self, step: usize, states: &Samples, targets: &Samples) -> Result<(), SolveError> {
        self.stages[step].value = self.values.fit(step, &[states], targets, true, &mut self.stream, self.watch)?;
        Ok(())
    }

    /// Fits the scores of `step` to what `worth` says of each option. All options meet the same noise.
    pub fn classify(
        &mut self,
        classifier: &mut Classifier,
        step: usize,
        worth: impl Fn(&Self, Dials, &Samples, &mut Stream) -> Samples,
    ) -> Result<(), SolveError> {
        let (noise, dials, states) =
            (self.fork(), self.dials.at(step), &self.states[step].part(0..self.kit.effort.scored_lanes));
        let mut data = vec![states.clone()];
        for option in 1..=self.kit.heads.scores.size() {
            self.watch.check()?;
            data.push(worth(self, Dials { forced: option as f64, ..dials }, states, &mut noise.clone()));
        }
        let given = Given { dials, learned: &view(&self.stages, step), data: &data.iter().collect::<Vec<_>>() };
        self.stages[step].scores = classifier.fit(step, given, &mut self.stream, self.watch)?;
        Ok(())
    }

    /// A stream that is independent of this pass's own.
    fn fork(&mut self) -> Stream {
        Stream::from_rng(&mut self.stream)
    }
}
