//! Paths, simulated exactly.

use rand::RngExt;

use super::clock::Clock;
use super::{Jumps, Outlook, Prospects, Switches, switches_of};
use crate::{Block, Fault, Policy, SolveError, Stream, Transition, ValueFunction, Watch};

/// The paths that share a stream when a policy is marked.
pub const LANES: usize = 64;

/// What one jump, or the end, does in each lane.
pub struct Stride {
    /// The next states.
    pub next: Block,
    /// The rewards.
    pub rewards: Vec<f64>,
    /// How much better than expected that was, by a value function. Its mean is zero whatever the function.
    pub luck: Vec<f64>,
    /// Whether a jump came before the end.
    pub jumped: Vec<bool>,
}

/// `draws` has an exponential and a uniform for each lane. `gains` has what each jump of the outlook adds in all.
fn stride(
    problem: &dyn Jumps,
    states: &Block,
    switches: &[Switches],
    prospects: &Prospects,
    draws: &Block,
    gains: Option<(&Outlook, &[f64])>,
) -> Stride {
    let (spec, lanes) = (problem.jump_spec(), states.lanes());
    let (mut clock, mut jumps) = (Clock::new(spec), Vec::with_capacity(lanes));
    let mut stride =
        Stride { next: states.clone(), rewards: vec![0.0; lanes], luck: vec![0.0; lanes], jumped: vec![false; lanes] };
    for lane in 0..lanes {
        clock.start(states, prospects, lane);
        let left = (spec.duration - states.row(0)[lane]).max(0.0);
        let outcome = clock.run(draws.row(0)[lane], left).then(|| clock.pick(draws.row(1)[lane]));
        clock.carry((states, lane), outcome, (&mut stride.next, lane));
        jumps.extend(outcome.map(|outcome| (lane, outcome)));
        stride.jumped[lane] = outcome.is_some();
        stride.rewards[lane] =
            prospects.running[lane] * clock.wait() + outcome.map_or(prospects.closing[lane], |_| 0.0);
        if let Some((outlook, gains)) = gains {
            let surprise = |own: usize| f64::from(outcome == Some(own)) - clock.integral(own);
            stride.luck[lane] = outlook.of(lane).map(|jump| gains[jump] * surprise(outlook.jumps[jump].1)).sum();
        }
    }
    let mut moved = Block::scratch(spec.rows(), jumps.len());
    let rewards = problem.after(states, switches, &jumps, &mut moved);
    for (from, (&(lane, _), reward)) in jumps.iter().zip(rewards).enumerate() {
        stride.rewards[lane] += reward;
        (1..spec.memory_row()).for_each(|row| stride.next.row_mut(row)[lane] = moved.row(row)[from]);
    }
    stride
}

/// [`Problem::transition`](crate::Problem::transition) for a problem with jumps. Where its rates are at fault, the
/// payoff is not a number.
pub fn transition(problem: &dyn Jumps, states: &Block, controls: &Block, draws: &Block) -> Transition {
    let (switches, lanes) = (switches_of(controls), states.lanes());
    let (mut payoff, mut discount) = (Block::filled(1, lanes, f64::NAN), Block::filled(1, lanes, 1.0));
    let mut next = states.clone();
    match problem.prospects(states, &switches) {
        Ok(prospects) => {
            let stride = stride(problem, states, &switches, &prospects, draws, None);
            payoff.row_mut(0).copy_from_slice(&stride.rewards);
            discount.row_mut(0).iter_mut().zip(stride.jumped).for_each(|(out, jumped)| *out = f64::from(jumped));
            next = stride.next;
        }
        Err(_) => {
            for lane in 0..lanes {
                let is_sound = problem.prospects(&states.gather(&[lane]), &switches[lane..=lane]).is_ok();
                payoff.row_mut(0)[lane] = if is_sound { 0.0 } else { f64::NAN };
            }
        }
    }
    Transition { next, payoff, discount }
}

/// A block of paths. The draws of a path's n-th jump depend only on the stream, so two policies can share them.
pub struct Walk<'a> {
    problem: &'a dyn Jumps,
    stream: Stream,
    lanes: usize,
    /// The states of the paths that have not ended.
    pub states: Block,
    /// Which paths those are.
    pub paths: Vec<usize>,
}

impl<'a> Walk<'a> {
    /// Paths from `states`.
    pub fn new(problem: &'a dyn Jumps, states: Block, stream: Stream) -> Self {
        Self { problem, stream, lanes: states.lanes(), paths: (0..states.lanes()).collect(), states }
    }

    /// Whether every path has ended.
    pub fn is_over(&self) -> bool {
        self.paths.is_empty()
    }

    /// Moves each path to its next jump, and drops those that end instead. The stride has the lanes as they were.
    pub fn advance(&mut self, switches: &[Switches], function: Option<&dyn ValueFunction>) -> Result<Stride, Fault> {
        let (problem, states) = (self.problem, &self.states);
        let uniforms: Vec<[f64; 2]> = (0..self.lanes).map(|_| self.stream.random()).collect();
        let mut draws = Block::scratch(2, self.paths.len());
        for (lane, &path) in self.paths.iter().enumerate() {
            draws.row_mut(0)[lane] = -(1.0 - uniforms[path][0]).ln();
            draws.row_mut(1)[lane] = uniforms[path][1];
        }
        let stride = match function {
            None => stride(problem, states, switches, &problem.prospects(states, switches)?, &draws, None),
            Some(function) => {
                let outlook = Outlook::new(problem, states, switches)?;
                let values = function.value(0, &outlook.next);
                let (after, staying) = values.row(0).split_at(outlook.jumps.len());
                let gain = |jump: usize| outlook.rewards[jump] + after[jump] - staying[outlook.jumps[jump].0];
                let gains: Vec<_> = (0..after.len()).map(gain).collect();
                stride(problem, states, switches, &outlook.prospects, &draws, Some((&outlook, &gains)))
            }
        };
        let going: Vec<_> = (0..self.paths.len()).filter(|&lane| stride.jumped[lane]).collect();
        self.paths = going.iter().map(|&lane| self.paths[lane]).collect();
        self.states = stride.next.gather(&going);
        Ok(stride)
    }
}

/// What `policy` earns on a path from each of `states`, and the same less its luck by `function`.
pub fn payoffs(
    problem: &dyn Jumps,
    policy: &dyn Policy,
    function: Option<&dyn ValueFunction>,
    (states, stream): (Block, Stream),
    watch: &Watch,
) -> Result<[Vec<f64>; 2], SolveError> {
    let [mut plain, mut corrected] = [(); 2].map(|()| vec![0.0; states.lanes()]);
    let mut walk = Walk::new(problem, states, stream);
    while !walk.is_over() {
        watch.check()?;
        let paths = walk.paths.clone();
        let stride = walk.advance(&switches_of(&policy.decide(0, &walk.states)), function)?;
        for (lane, path) in paths.into_iter().enumerate() {
            plain[path] += stride.rewards[lane];
            corrected[path] += stride.rewards[lane] - stride.luck[lane];
        }
    }
    Ok([plain, corrected])
}
