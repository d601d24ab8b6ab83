//! Hybrid-LaterQ (Huré 2019, Algorithm 6.4).
//!
//! The value at a step is its reward plus a quantized expectation, so it is known without noise at any state. Once
//! a step's policy is trained, the next value is interpolated anew at the states that this policy leads to.

use retrograde_core_types::SolveError;

use super::hybrid::Hybrid;
use crate::backward::{Improve, Pass};
use crate::compiler::{Function, Given, normal};
use crate::kit::{Kit, view};
use crate::model::Branch;

pub(super) struct Later {
    policy: Hybrid,
    /// Where the policy leads, give or take an exploring move.
    next: Function<1>,
}

/// The quantized expectation, which gets finer with the level.
pub(super) fn rule(kit: &Kit, seed: u64) -> Result<Vec<Branch>, SolveError> {
    kit.dynamics.noise.quantized_rule(kit.dynamics.spec(), 6 + 2 * kit.effort.level, seed)
}

impl Later {
    pub fn new(kit: &Kit) -> Result<Self, SolveError> {
        let scores = kit.capricious_scores(&0.5.into(), &0.0.into());
        let amounts = &kit.heads.amounts.output + kit.reach() * normal("shift", kit.heads.amounts.size());
        let next =
            kit.advance(&kit.dynamics.rule.decide(&amounts, &scores, false), &kit.dynamics.noise.sample(1.0)).next;
        let state = std::slice::from_ref(&kit.dynamics.state);
        Ok(Self { policy: Hybrid::new(kit)?, next: Function::new(&kit.engine, &kit.heads.all(), state, [next])? })
    }
}

impl Improve for Later {
    fn improve(&mut self, pass: &mut Pass, step: usize) -> Result<(), SolveError> {
        self.policy.improve(pass, step)?;
        if step + 1 == pass.kit.dynamics.steps {
            return Ok(());
        }
        let given =
            Given { dials: pass.dials.at(step), learned: &view(&pass.stages, step), data: &[&pass.states[step]] };
        let [next] = self.next.run(given, &mut pass.stream);
        pass.evaluate(step + 1, &next)
    }
}
