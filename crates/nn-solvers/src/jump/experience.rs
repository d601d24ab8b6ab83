//! Paths under the present policy, and the targets that they give.

use rand::{RngExt, SeedableRng};
use retrograde_core_types::jump::{Outlook, Switches, Walk, switches_of};
use retrograde_core_types::{Block, Fault, Policy, SolveError, Stream, ValueFunction};

use super::networks::Agent;

/// The chance at each jump that a path starts to hold every switch on, and that it stops. Without such spells a policy
/// that leaves a switch off would never learn what holding it is worth.
const SPELL: [f64; 2] = [0.004, 0.1];

/// TD's λ: the share of a later return that a target takes in place of the critic's value.
const TRACE: f64 = 0.87;

/// Lanes whose successors fit in the cache together.
const LANES: usize = 48;

/// A state that a path came through, and what the path then showed of the critic's error there.
pub(super) struct Visit {
    pub state: Vec<f64>,
    /// The critic's value.
    pub value: f64,
    /// The λ-return less that value; `None` if the path left the policy at this very state.
    pub excess: Option<f64>,
    /// The time that the return covers, by the same weights.
    pub span: f64,
}

/// A lane for each visit.
pub(super) fn states_of(agent: &Agent, visits: &[Visit]) -> Block {
    let mut states = Block::scratch(agent.jumps().jump_spec().rows(), visits.len());
    for (lane, visit) in visits.iter().enumerate() {
        visit.state.iter().enumerate().for_each(|(row, &entry)| states.row_mut(row)[lane] = entry);
    }
    states
}

/// Paths that go on from round to round, so that a round sees a short stretch of each of many.
pub(super) struct Troop {
    states: Block,
    in_spell: Vec<bool>,
}

impl Troop {
    const PATHS: usize = 32;
    /// The jumps of each path in a round.
    const JUMPS: usize = 32;

    /// Paths that start at times spread over the whole duration, so that they do not all end together.
    pub fn new(agent: &Agent, rng: &mut Stream) -> Self {
        let (mut states, duration) = (agent.problem.spec().initial(Self::PATHS), agent.jumps().jump_spec().duration);
        states.row_mut(0).fill_with(|| duration * rng.random::<f64>());
        Self { states, in_spell: vec![false; Self::PATHS] }
    }

    /// Moves on by one round. A path that ends is replaced by a new one.
    pub fn advance(&mut self, agent: &Agent, mut rng: Stream) -> Result<Vec<Visit>, Fault> {
        let (problem, duration) = (agent.jumps(), agent.jumps().jump_spec().duration);
        let (initial, mut visits, mut steps) = (agent.problem.spec().initial(1), Vec::new(), Vec::new());
        for _ in 0..Self::JUMPS {
            let states = &mut self.states;
            let (own, values) = (switches_of(&agent.decide(0, states)), agent.value(0, states));
            let mut switches = own.clone();
            for ((set, allowed), in_spell) in switches.iter_mut().zip(problem.allowed(states)).zip(&mut self.in_spell) {
                *in_spell ^= rng.random::<f64>() < SPELL[usize::from(*in_spell)];
                *set = if *in_spell { allowed } else { *set };
            }
            let mut stride = Walk::new(problem, states.clone(), rng.fork()).advance(&switches, Some(agent))?;
            for lane in 0..Self::PATHS {
                let (earned, goes_on) = (stride.rewards[lane] - stride.luck[lane], stride.jumped[lane]);
                let span = stride.next.row(0)[lane].min(duration) - states.row(0)[lane];
                visits.push(Visit { state: states.lane(lane), value: values.row(0)[lane], excess: None, span });
                steps.push(((switches[lane] == own[lane]).then_some(earned), goes_on));
                if !goes_on {
                    stride.next.copy_lane(lane, &initial, 0);
                }
            }
            *states = stride.next;
        }
        // For each path: the next state's value, and what the return adds to that and covers.
        let mut ahead = Vec::from_iter(agent.value(0, &self.states).row(0).iter().map(|&value| [value, 0.0, 0.0]));
        for (index, (visit, (earned, goes_on))) in visits.iter_mut().zip(steps).enumerate().rev() {
            let ahead = &mut ahead[index % Self::PATHS];
            let [value, excess, span] = if goes_on { *ahead } else { [0.0; 3] };
            visit.excess = earned.map(|earned| earned + value - visit.value + TRACE * excess);
            visit.span = earned.map_or(0.0, |_| visit.span + TRACE * span);
            *ahead = [visit.value, visit.excess.unwrap_or(0.0), visit.span];
        }
        Ok(visits)
    }
}

/// For each switch, what having it on adds to having it off, with the others as the policy sets them.
pub(super) fn gains(agent: &Agent, states: &Block) -> Result<Block, SolveError> {
    let (jumps, spec) = (agent.jumps(), agent.jumps().jump_spec());
    let (own, allowed) = (switches_of(&agent.decide(0, states)), jumps.allowed(states));
    let flips = |lane: usize| (0..spec.switches).filter(|switch| allowed[lane] >> switch & 1 == 1).collect::<Vec<_>>();
    let trials = |lane: usize| {
        [0].into_iter().chain(flips(lane).into_iter().map(|switch| 1 << switch)).map(move |flip: Switches| (lane, flip))
    };
    let trials: Vec<_> = (0..states.lanes()).flat_map(trials).collect();
    let (mut gains, mut unflipped) = (Block::filled(spec.switches, states.lanes(), 0.0), 0.0);
    for trials in trials.chunks(LANES) {
        let (lanes, switches): (Vec<_>, Vec<_>) = trials.iter().map(|&(lane, flip)| (lane, own[lane] ^ flip)).unzip();
        let outlook = Outlook::new(jumps, &states.gather(&lanes), &switches)?;
        let values = agent.value(0, &outlook.next);
        for (trial, &(lane, flip)) in trials.iter().enumerate() {
            let worth = outlook.worth(trial, spec.duration - states.row(0)[lane], values.row(0));
            match flip {
                0 => unflipped = worth,
                _ => {
                    gains.row_mut(flip.ilog2() as usize)[lane] =
                        if own[lane] & flip == 0 { worth - unflipped } else { unflipped - worth }
                }
            }
        }
    }
    Ok(gains)
}
