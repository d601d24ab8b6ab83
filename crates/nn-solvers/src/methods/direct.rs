//! The direct method (Huré 2019, section 1.2.2.1): the policies of all steps climb the payoff of whole paths at once.
//!
//! It needs no training region and no value, but every step's gradient carries the noise of all later ones.

use retrograde_core_types::SolveError;

use super::actor::{Actor, LEAST_SPREAD};
use super::costates::Costates;
use crate::backward::{Improve, Pass};
use crate::kit::Kit;

/// How often in a run the networks are scaled for the states that they have come to visit.
const RESCALINGS: usize = 4;

pub(super) struct Direct {
    costates: Costates,
    /// One for each step, as each has its own moments.
    actors: Vec<Actor>,
}

impl Direct {
    pub fn new(kit: &Kit) -> Result<Self, SolveError> {
        let costates = Costates::new(kit)?;
        Ok(Self { actors: (0..kit.dynamics.steps).map(|_| costates.actor(kit)).collect::<Result<_, _>>()?, costates })
    }
}

impl Improve for Direct {
    /// All is done at the last step, which comes first. The rest of the loop only fits values.
    fn improve(&mut self, pass: &mut Pass, step: usize) -> Result<(), SolveError> {
        if step + 1 < self.actors.len() {
            return Ok(());
        }
        let schedule = pass.kit.effort.schedule(&pass.kit.heads.amounts, true);
        let rounds: Vec<_> = Costates::rounds(&schedule).collect();
        for (round, schedule) in rounds.iter().enumerate() {
            pass.watch.working("training networks", round, rounds.len())?;
            let legs = self.costates.simulate(pass, 0, round);
            for (step, (actor, data)) in self.actors.iter_mut().zip(legs).enumerate() {
                if round % rounds.len().div_ceil(RESCALINGS) == 0 {
                    actor.rescale(pass, step, if round == 0 { 1.0 } else { LEAST_SPREAD });
                }
                actor.train(pass, step, &[], &data.iter().collect::<Vec<_>>(), schedule)?;
            }
        }
        Ok(())
    }
}
