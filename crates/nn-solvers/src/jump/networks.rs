//! The two networks, and what they see of a state.

use std::sync::Arc;

use retrograde_core_types::jump::{JumpSpec, Jumps, Tally, controls_by_sign, jumps_of};
use retrograde_core_types::saved::{Reader, Restored, Unreadable, require};
use retrograde_core_types::{Block, Policy, Problem, Saved, ValueFunction};
use retrograde_neural::Network;
use retrograde_numerics::vectorised;
use serde::{Deserialize, Serialize};

/// The numbers of jumps before the end over which a network can tell times apart.
const TIME_SCALES: [f64; 3] = [3.0, 15.0, 75.0];

/// Turns states into a network's inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Encoder {
    /// The usual time between jumps.
    pub wait: f64,
    /// The usual size of each row of the state, above zero.
    pub sizes: Vec<f64>,
}

impl Encoder {
    pub fn inputs(spec: &JumpSpec) -> usize {
        let of = |tally: &Tally| if let Tally::Case(..) = tally { 4 } else { 3 };
        1 + TIME_SCALES.len() + spec.tallies.iter().map(of).sum::<usize>() + spec.decays.len()
    }

    /// The rows of the state that the value's further outputs multiply, as it is often near to linear in each.
    pub fn factors(spec: &JumpSpec) -> impl Iterator<Item = usize> {
        (1..).zip(&spec.tallies).filter(|(_, tally)| matches!(tally, Tally::Case(lo, _) if *lo < 0)).map(|(row, _)| row)
    }

    pub fn encode(&self, spec: &JumpSpec, states: &Block) -> Block {
        let (mut inputs, mut filled) = (Block::scratch(Self::inputs(spec), states.lanes()), 0);
        macro_rules! add {
            ($row:expr, |$x:ident| $feature:expr) => {{
                inputs.row_mut(filled).iter_mut().zip(states.row($row)).for_each(|(out, &$x)| *out = $feature);
                filled += 1;
            }};
        }
        vectorised(
            #[inline(always)]
            || {
                let (duration, flag) = (spec.duration, |holds: bool| if holds { 1.0 } else { 0.0 });
                add!(0, |time| time / duration);
                for scale in TIME_SCALES.map(|jumps| jumps * self.wait) {
                    add!(0, |time| scale / (scale + (duration - time).max(0.0)));
                }
                for (row, tally) in (1..).zip(&spec.tallies) {
                    if let Tally::Case(lo, hi) = *tally {
                        let (lo, hi) = (f64::from(lo), f64::from(hi));
                        add!(row, |x| x);
                        add!(row, |x| (x - 0.5 * (lo + hi)).abs());
                        add!(row, |x| flag(x <= lo));
                        add!(row, |x| flag(x >= hi));
                    } else {
                        let large = 4.0 + 6.0 * self.sizes[row];
                        add!(row, |x| flag(x <= 0.0));
                        add!(row, |x| 2.0 / (2.0 + x));
                        add!(row, |x| x / (large + x));
                    }
                }
                for (row, size) in self.sizes.iter().enumerate().skip(spec.memory_row()) {
                    let large = 3.0 * size;
                    add!(row, |x| x / (large + x));
                }
            },
        );
        inputs
    }
}

/// What has been learned, as plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Learned {
    pub encoder: Encoder,
    /// What is earned in a unit of time. The critic learns the rest of the value.
    pub trend: f64,
    pub critic: Network,
    /// A switch is on where its output is not below zero.
    pub actor: Network,
}

impl Learned {
    /// Moves this `share` of the way to `other`.
    pub fn approach(&mut self, other: &Self, share: f64) {
        self.trend += share * (other.trend - self.trend);
        for (own, other) in [(&mut self.critic, &other.critic), (&mut self.actor, &other.actor)] {
            own.weights_mut()
                .iter_mut()
                .zip(other.weights())
                .for_each(|(own, other)| *own += share as f32 * (other - *own));
        }
    }
}

/// What has been learned, with its problem: a policy and a value function.
#[derive(Clone)]
pub(super) struct Agent {
    pub problem: Arc<dyn Problem>,
    pub learned: Learned,
}

impl Agent {
    pub fn jumps(&self) -> &dyn Jumps {
        self.problem.jumps().expect("an agent is made only for a problem with jumps")
    }

    pub fn inputs(&self, states: &Block) -> Block {
        self.learned.encoder.encode(self.jumps().jump_spec(), states)
    }
}

impl Policy for Agent {
    fn decide(&self, _: usize, states: &Block) -> Block {
        controls_by_sign(self.learned.actor.evaluate(&self.inputs(states)), &self.jumps().allowed(states))
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(JUMP_READER.form, &self.learned)
    }
}

impl ValueFunction for Agent {
    fn value(&self, _: usize, states: &Block) -> Block {
        let (spec, outputs) = (self.jumps().jump_spec(), self.learned.critic.evaluate(&self.inputs(states)));
        let mut values = outputs.part(0..1);
        let own = values.row_mut(0);
        own.iter_mut()
            .zip(states.row(0))
            .for_each(|(value, time)| *value += self.learned.trend * (spec.duration - time));
        for (output, row) in (1..).zip(Encoder::factors(spec)) {
            own.iter_mut()
                .zip(outputs.row(output))
                .zip(states.row(row))
                .for_each(|((value, slope), x)| *value += slope * x);
        }
        values
    }
}

/// Reads a saved policy of [`FittedPolicyIteration`](super::FittedPolicyIteration).
pub const JUMP_READER: Reader = Reader { form: "jump-networks", restore };

fn restore(saved: &Saved, problem: &Arc<dyn Problem>) -> Result<Restored, Unreadable> {
    let (learned, spec): (Learned, _) = (saved.read()?, jumps_of(problem.as_ref())?.jump_spec());
    let fits = |network: &Network, outputs: usize| {
        let form = network.architecture();
        (form.inputs, form.outputs) == (Encoder::inputs(spec), outputs) && network.is_whole()
    };
    require(
        fits(&learned.critic, 1 + Encoder::factors(spec).count()) && fits(&learned.actor, spec.switches),
        "a network",
    )?;
    require(learned.encoder.sizes.len() == spec.rows(), "the scale of the states")?;
    Ok(Restored::both(Agent { problem: problem.clone(), learned }))
}
