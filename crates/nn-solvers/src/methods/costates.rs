//! The gradient of whole paths, by the chain rule one step at a time.
//!
//! One compiled step serves any number of steps, where a graph of the whole path would have to be compiled for each.

use retrograde_core_types::{SolveError, Stream};
use retrograde_expr::{Expr, substitute};
use retrograde_neural::{Samples, Schedule};

use super::actor::{Actor, parts};
use crate::backward::Pass;
use crate::compiler::{Function, Given};
use crate::kit::Kit;
use crate::model::{Decision, at, vector};

/// Paths are simulated afresh after this many steps of Adam.
const BATCHES: usize = 4;

/// What one step of a path reads: its state, its seeds, and the payoff after it with its slope in the next state.
type Leg = [Samples; 4];

pub(super) struct Costates {
    /// Seeds and their mirror image.
    seeds: Function<2>,
    forward: Function<1>,
    /// The payoff from a step on and its slope in that step's state.
    backward: Function<2>,
    /// The same at the end.
    terminal: Function<2>,
    /// The legs of a pair of paths, the first one's decision, and what has the gradient of their mean payoff.
    objective: (Vec<Expr>, Decision, Expr),
}

impl Costates {
    pub fn new(kit: &Kit) -> Result<Self, SolveError> {
        let (dynamics, amounts) = (&kit.dynamics, [&*kit.heads.amounts]);
        let (state, noise) = (&dynamics.state, &dynamics.noise);
        let leg = |side: &str| {
            let sizes = [state.shape().len(), noise.seeds.shape().len(), 1, state.shape().len()];
            let names = ["from", "seeds", "later", "slope"];
            std::array::from_fn::<_, 4, _>(|part| vector(&format!("{side}#{}", names[part]), sizes[part]))
        };
        let [_, seeds, later, slope] = leg("one");
        let decision = kit.decision(true);
        let moved = kit.advance(&decision, &at(&noise.draws, &noise.seeds, &seeds));
        let payoff = moved.worth(later.sum());
        // It has the gradient of the payoff once the discount in it is held fixed, which `held` stands for.
        let held = vector("held", 1);
        let surrogate = &payoff + held.sum().strong_mul(slope.dot(&moved.next));
        let own_slope = at(&surrogate.gradient(std::slice::from_ref(state))[0], &held, &moved.discount);

        let (first, second) = ([state.clone(), seeds, later, slope], leg("other"));
        let gain = at(&surrogate, &held, &moved.discount);
        let mirrored = first.iter().cloned().zip(second.clone()).collect::<Vec<_>>();
        let gain = 0.5 * (substitute(std::slice::from_ref(&gain), &mirrored).remove(0) + gain);
        let data = [first.clone(), second].concat();
        let terminal_slope = dynamics.terminal.gradient(std::slice::from_ref(state)).remove(0);
        Ok(Self {
            seeds: Function::new(&kit.engine, &[], &[], noise.fresh(1.0))?,
            forward: Function::new(&kit.engine, &amounts, &first[..2], [moved.next])?,
            backward: Function::new(&kit.engine, &amounts, &first, [payoff, own_slope])?,
            terminal: Function::new(&kit.engine, &[], &first[..1], [dynamics.terminal.clone(), terminal_slope])?,
            objective: (data, decision, gain),
        })
    }

    /// An actor that climbs the payoff of an antithetic pair of paths, given the leg of each at its step.
    pub fn actor(&self, kit: &Kit) -> Result<Actor, SolveError> {
        let (data, decision, gain) = &self.objective;
        Actor::new(kit, &[], data, decision, gain.clone())
    }

    /// `schedule` in runs that one simulation serves.
    pub fn rounds(schedule: &Schedule) -> impl Iterator<Item = Schedule> {
        // Runs are too short to average their weights, so only the rate's going to zero can still them.
        parts(Schedule { final_rate: 0.0, ..schedule.clone() }, schedule.iterations.div_ceil(BATCHES))
    }

    /// The data of an actor for each step from `first` on, on paths from the `round`-th run of its training states.
    pub fn simulate(&self, pass: &mut Pass, first: usize, round: usize) -> Vec<Vec<Samples>> {
        let (lanes, pool) = (BATCHES * pass.kit.effort.batch, &pass.states[first]);
        let start = round % (pool.lanes() / lanes) * lanes;
        let states = pool.part(start..start + lanes);
        let none = Given { dials: pass.dials, learned: &[], data: &[] };
        let seeds: Vec<_> =
            (first..pass.kit.dynamics.steps).map(|_| self.seeds.run_on(lanes, none, &mut pass.stream)).collect();
        let [one, other] = [0, 1].map(|side| {
            self.legs(
                pass,
                first,
                states.clone(),
                seeds.iter().map(|pair| pair[side].clone()),
                &mut pass.stream.clone(),
            )
        });
        one.into_iter().zip(other).map(|(one, other)| [one, other].concat()).collect()
    }

    fn legs(
        &self,
        pass: &Pass,
        first: usize,
        mut states: Samples,
        seeds: impl Iterator<Item = Samples>,
        stream: &mut Stream,
    ) -> Vec<Leg> {
        let mut visited = Vec::new();
        for (step, seeds) in (first..).zip(seeds) {
            let given =
                Given { dials: pass.dials.at(step), learned: &[&pass.stages[step].amounts], data: &[&states, &seeds] };
            let [next] = self.forward.run(given, stream);
            visited.push((step, std::mem::replace(&mut states, next), seeds));
        }
        let mut ahead = self.terminal.run(Given { dials: pass.dials, learned: &[], data: &[&states] }, stream);
        let mut legs = Vec::new();
        for (step, states, seeds) in visited.into_iter().rev() {
            let leg = [states, seeds, ahead[0].clone(), ahead[1].clone()];
            if step > first {
                let given =
                    Given { dials: pass.dials.at(step), learned: &[&pass.stages[step].amounts], data: &leg.each_ref() };
                ahead = self.backward.run(given, stream);
            }
            legs.push(leg);
        }
        legs.reverse();
        legs
    }
}
