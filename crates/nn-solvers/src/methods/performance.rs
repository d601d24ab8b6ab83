//! NNContPI and ClassifPI (Huré 2019, Algorithms 6.1 and 6.2): performance iteration.
//!
//! A step's policy maximises the payoff of paths that run to the end under the later policies, so no error of a
//! learned value reaches it. The price is time in the square of the number of steps.

use retrograde_core_types::SolveError;

use super::actor::Actor;
use super::costates::Costates;
use crate::backward::{Improve, Pass};
use crate::kit::Kit;
use crate::learning::Classifier;

pub(super) struct ContinuousIteration {
    costates: Costates,
    actor: Actor,
}

impl ContinuousIteration {
    pub fn new(kit: &Kit) -> Result<Self, SolveError> {
        let costates = Costates::new(kit)?;
        Ok(Self { actor: costates.actor(kit)?, costates })
    }
}

impl Improve for ContinuousIteration {
    fn improve(&mut self, pass: &mut Pass, step: usize) -> Result<(), SolveError> {
        self.actor.learn(pass, step, |actor, pass, schedule| {
            for (round, schedule) in Costates::rounds(schedule).enumerate() {
                let data = self.costates.simulate(pass, step, round).swap_remove(0);
                actor.train(pass, step, &[], &data.iter().collect::<Vec<_>>(), &schedule)?;
            }
            Ok(())
        })
    }
}

pub(super) struct FiniteIteration(Classifier);

impl FiniteIteration {
    pub fn new(kit: &Kit) -> Result<Self, SolveError> {
        Ok(Self(Classifier::new(kit)?.expect("the problem was assessed")))
    }
}

impl Improve for FiniteIteration {
    fn improve(&mut self, pass: &mut Pass, step: usize) -> Result<(), SolveError> {
        pass.classify(&mut self.0, step, |pass, dials, states, stream| {
            pass.paths.earnings(&pass.stages, dials, states, stream)
        })
    }
}
