//! Actor-critic (Huré 2019, Algorithm 1.4).
//!
//! A critic regresses the worth of controls, and the actor climbs the critic, in turns. The actor never
//! differentiates the model. The critic is the value at the actor's own control plus an advantage that is quadratic in
//! the move from it (Gu and others, 2016), since one step's control changes too little of the worth to be seen in all.

use std::sync::Arc;

use retrograde_core_types::SolveError;
use retrograde_expr::Expr;

use super::actor::{Actor, parts};
use crate::backward::{Improve, Pass};
use crate::compiler::{Function, Given, normal};
use crate::kit::{Kit, view};
use crate::learning::{Fitter, Head};
use crate::model::{Decision, at, vector};

/// The turns of critic and actor in each run of Adam.
const TURNS: usize = 2;
/// The critic knows nothing of moves longer than this many exploring ones.
const TRUSTED: f64 = 2.5;

pub(super) struct ActorCritic {
    /// The actor's amounts, a move from them in units of an exploring one, and what that move gains.
    trial: Function<3>,
    critic: Fitter,
    actor: Actor,
}

impl ActorCritic {
    pub fn new(kit: &Kit) -> Result<Self, SolveError> {
        let (state, amounts) = (&kit.dynamics.state, &kit.heads.amounts.output);
        let (own, rule) = (kit.decision(true), kit.dynamics.noise.sampled_rule());
        let settled = amounts - &own.overshoot;
        let tried = normal("move", kit.heads.amounts.size());
        let other = kit.shifted_decision(&(kit.reach() * &tried - &own.overshoot), true);
        let gain = kit.cautious_worth(&other, &rule) - kit.cautious_worth(&own, &rule);
        let trial = [settled.clone(), tried - &other.overshoot / kit.reach(), gain];

        let [before, moved] = ["before", "move"].map(|name| vector(name, kit.heads.amounts.size()));
        let form = &kit.forms[0];
        let input = kit.dynamics.gather(&[&form.inputs[..], &form.factors].concat());
        let mut architecture = kit.architecture(form, 1, &kit.effort);
        architecture.inputs = input.shape().len();
        let critic = Arc::new(Head::new(
            "critic",
            architecture,
            input,
            Expr::concat(&[moved.clone(), &moved * &moved]),
            Vec::new(),
        ));

        let step = (settled - &before) / kit.reach();
        let trusted = step.clamp(-TRUSTED, TRUSTED);
        let advantage = at(&critic.output, &moved, &trusted).sum();
        let own = Decision { overshoot: &own.overshoot + (step - trusted) * kit.reach(), ..own };
        Ok(Self {
            trial: Function::new(&kit.engine, &kit.heads.all(), std::slice::from_ref(state), trial)?,
            critic: Fitter::new(&kit.engine, &critic, &[state.clone(), moved], &kit.effort)?,
            actor: Actor::new(kit, &[&critic], &[state.clone(), before], &own, advantage)?,
        })
    }
}

impl Improve for ActorCritic {
    fn improve(&mut self, pass: &mut Pass, step: usize) -> Result<(), SolveError> {
        let states = pass.states[step].clone();
        self.actor.learn(pass, step, |actor, pass, schedule| {
            for schedule in parts(schedule.clone(), TURNS) {
                let given = Given { dials: pass.dials.at(step), learned: &view(&pass.stages, step), data: &[&states] };
                let [before, moved, gain] = self.trial.run(given, &mut pass.stream);
                let critic = self.critic.fit(step, &[&states, &moved], &gain, true, &mut pass.stream, pass.watch)?;
                actor.train(pass, step, &[&critic], &[&states, &before], &schedule)?;
            }
            Ok(())
        })
    }
}
