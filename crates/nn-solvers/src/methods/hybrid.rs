//! Hybrid-Now and ClassifHybrid (Huré 2019, Algorithms 6.3 and 6.6).
//!
//! A step's policy maximises its reward plus the learned value of the next state: amounts by its gradient, and
//! options by classification.

use retrograde_core_types::SolveError;

use super::actor::Actor;
use crate::backward::{Improve, Pass};
use crate::kit::Kit;
use crate::learning::Classifier;

/// The chance that an option is picked at random while amounts train, so that those of all options are ready.
const CAPRICE: f64 = 0.3;

pub(super) struct Hybrid {
    actor: Option<Actor>,
    classifier: Option<Classifier>,
}

impl Hybrid {
    pub fn new(kit: &Kit) -> Result<Self, SolveError> {
        let (dynamics, heads) = (&kit.dynamics, &kit.heads);
        let actor = || {
            let scores = kit.capricious_scores(&CAPRICE.into(), &0.0.into());
            let decision = dynamics.rule.decide(&heads.amounts.output, &scores, true);
            let worth = kit.cautious_worth(&decision, &dynamics.noise.sampled_rule());
            Actor::new(kit, &[&heads.scores, &heads.value], std::slice::from_ref(&dynamics.state), &decision, worth)
        };
        Ok(Self { actor: (heads.amounts.size() > 0).then(actor).transpose()?, classifier: Classifier::new(kit)? })
    }
}

impl Improve for Hybrid {
    fn improve(&mut self, pass: &mut Pass, step: usize) -> Result<(), SolveError> {
        if let Some(actor) = &mut self.actor {
            let (later, states) = (pass.stages[step + 1].clone(), pass.states[step].clone());
            let frozen = [&later.scores, &later.value];
            actor.learn(pass, step, |actor, pass, schedule| actor.train(pass, step, &frozen, &[&states], schedule))?;
        }
        match &mut self.classifier {
            Some(classifier) => pass.classify(classifier, step, Pass::worth),
            None => Ok(()),
        }
    }
}
