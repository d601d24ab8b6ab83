//! Paths under the present policy, and the targets that they give.

use rand::RngExt;
use retrograde_core_types::jump::{Outlook, Switches, Walk, switches_of};
use retrograde_core_types::{Block, Policy, Purpose, SolveError, ValueFunction, Watch, stream};

use super::networks::Agent;

/// The chance at each jump that a path starts to hold every switch on, and that it stops. Without such spells a policy
/// that leaves a switch off would never learn what holding it is worth.
const SPELL: [f64; 2] = [0.01, 0.1];

/// Lanes whose successors fit in the cache together.
const LANES: usize = 48;

/// How to gather one block of experience.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub seed: u64,
    pub paths: usize,
    /// TD's λ: the share of a later return that a target takes in place of the critic's value.
    pub trace: f64,
    /// The share of the states that are kept as samples.
    pub kept: f64,
}

/// Samples, each a state and then its value.
pub(super) fn returns(agent: &Agent, plan: Plan, block: u64, watch: &Watch) -> Result<Vec<f64>, SolveError> {
    let initial = agent.problem.spec().initial(plan.paths);
    let mut walk = Walk::new(agent.jumps(), initial, stream(plan.seed, Purpose::Training, 2 * block));
    let (mut rng, mut in_spell) = (stream(plan.seed, Purpose::Training, 2 * block + 1), vec![false; plan.paths]);
    // For each step of each path: the critic's value; the reward less its luck, if the step was the policy's own;
    // and where its sample ends, if it has one.
    let (mut samples, mut steps) = (Vec::new(), vec![Vec::new(); plan.paths]);
    while !walk.is_over() {
        watch.check()?;
        let (states, paths) = (walk.states.clone(), walk.paths.clone());
        let (own, values) = (switches_of(&agent.decide(0, &states)), agent.value(0, &states));
        let mut switches = own.clone();
        for ((set, allowed), &path) in switches.iter_mut().zip(agent.jumps().allowed(&states)).zip(&paths) {
            in_spell[path] ^= rng.random::<f64>() < SPELL[usize::from(in_spell[path])];
            *set = if in_spell[path] { allowed } else { *set };
        }
        let stride = walk.advance(&switches, Some(agent))?;
        for (lane, &path) in paths.iter().enumerate() {
            let earned = (switches[lane] == own[lane]).then(|| stride.rewards[lane] - stride.luck[lane]);
            let end = (rng.random::<f64>() < plan.kept).then(|| {
                samples.extend((0..states.rows()).map(|row| states.row(row)[lane]).chain([f64::NAN]));
                samples.len() - 1
            });
            steps[path].push((values.row(0)[lane], earned, end));
        }
    }
    for path in steps {
        let mut later = 0.0;
        for (value, earned, end) in path.into_iter().rev() {
            let target = earned.map(|earned| earned + later);
            end.into_iter().zip(target).for_each(|(end, target)| samples[end] = target);
            later = target.map_or(value, |target| value + plan.trace * (target - value));
        }
    }
    Ok(samples)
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
