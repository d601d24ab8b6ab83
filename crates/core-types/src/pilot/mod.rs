//! Pilot paths: where a problem goes, and on what scale, found before a solver lays a grid or trains a network.
//!
//! [`Pilot::explore`] steers at random, to find all that can be reached. [`Pilot::follow`] then finds where a given
//! policy goes: explore first, exploit later.

mod finite;
mod scales;
mod span;
mod steering;
mod swarm;
mod viability;

use std::sync::Arc;

pub use self::scales::control_scale;
pub use self::span::{Region, Span};
pub use self::swarm::Survey;
use self::swarm::Swarm;
use crate::{Block, Policy, Problem, Purpose, Search, SolveError, Stages, StateKind, Watch, stream};

const PARTICLES: usize = 512;
const SHORT_HORIZON: usize = 200;

/// What is known of a problem before it is solved.
pub struct Pilot {
    /// The problem's step in stages, with fences around the states that have no way to the end.
    pub stages: Arc<Stages>,
    /// The usual size of each control.
    pub scales: Vec<f64>,
    /// Where admissible controls can lead.
    pub reach: Region,
    /// For each state, the few values that it keeps to if every control is at an end of its range or at zero.
    pub landmarks: Vec<Option<Vec<f64>>>,
    seed: u64,
}

impl Pilot {
    /// Explores with random controls. It fails if they lead somewhere that the problem is not defined.
    pub fn explore(stages: Stages, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let problem = stages.problem().clone();
        let scales = scales::of_controls(problem.as_ref(), seed);
        let mut pilot =
            Self { stages: Arc::new(stages), scales, reach: Region::default(), landmarks: Vec::new(), seed };
        let finite = finite::reachable_values(problem.as_ref());
        pilot.landmarks = finite::landmarks(problem.as_ref());
        let survey = pilot.swarm(PARTICLES, true, 0).roam(None, watch)?;
        pilot.reach = survey.region;
        pilot.reach.add_kinds(problem.as_ref(), &finite);
        if survey.dead_ends && pilot.stages.is_split() {
            pilot.stages = Arc::new(viability::fence(&problem, &pilot.reach, &pilot.rough_search(), watch)?);
            pilot.reach = pilot.swarm(PARTICLES, true, 0).roam(None, watch)?.region;
            pilot.reach.add_kinds(problem.as_ref(), &finite);
        }
        Ok(pilot)
    }

    /// Finds where `policy` goes. Each `round` has its own paths.
    pub fn follow(&self, policy: &dyn Policy, round: u64, watch: &Watch) -> Result<Survey, SolveError> {
        self.swarm(PARTICLES, true, 1 + round).roam(Some(policy), watch)
    }

    /// The states of `count` ordinary paths at each step, under `policy` or random controls.
    pub fn sample(
        &self,
        policy: Option<&dyn Policy>,
        count: usize,
        round: u64,
        watch: &Watch,
    ) -> Result<Vec<Block>, SolveError> {
        Ok(self.swarm(count, false, (1 << 32) + round).roam(policy, watch)?.clouds)
    }

    fn rough_search(&self) -> Search {
        Search { scales: self.scales.clone(), scan: 5, precision: 1e-3 }
    }

    fn swarm(&self, particles: usize, tails: bool, block: u64) -> Swarm<'_> {
        let rng = stream(self.seed, Purpose::Pilot, block);
        // Over a long horizon, neighbouring steps make up for one another's gaps.
        let steps = self.stages.problem().spec().steps().unwrap_or(1);
        let particles =
            if tails { particles.min((PARTICLES * SHORT_HORIZON / steps).max(particles / 4)) } else { particles };
        Swarm { stages: &self.stages, search: self.rough_search(), particles, tails, rng }
    }
}

/// The standard deviation of a path's payoff under `policy`, counting paths far too rare for plain simulation.
pub fn payoff_spread(problem: &Arc<dyn Problem>, policy: &dyn Policy, seed: u64) -> Result<f64, SolveError> {
    Ok(rough_payoff(problem, policy, seed)?[1])
}

/// A rough mean of that payoff, and its standard deviation.
pub fn rough_payoff(problem: &Arc<dyn Problem>, policy: &dyn Policy, seed: u64) -> Result<[f64; 2], SolveError> {
    let (stages, scales) = (Arc::new(Stages::plain(problem.clone())), vec![1.0; problem.spec().controls.len()]);
    let pilot = Pilot { stages, scales, reach: Region::default(), landmarks: Vec::new(), seed };
    let survey = pilot.swarm(4 * PARTICLES, true, u64::MAX).roam(Some(policy), &Watch::default())?;
    Ok([survey.mean, survey.spread])
}

impl Region {
    /// Adds what is known for sure to what the swarm saw.
    fn add_kinds(&mut self, problem: &dyn Problem, finite: &[Vec<Option<Vec<f64>>>]) {
        for (step, spans) in self.states.iter_mut().enumerate().skip(1) {
            for (index, (span, state)) in spans.iter_mut().zip(&problem.spec().states).enumerate() {
                span.whole |= state.kind == StateKind::Integer;
                if let StateKind::Values(values) = &state.kind {
                    span.set_atoms(values.clone());
                } else if let Some(values) = finite.get(step).and_then(|values| values[index].clone()) {
                    span.set_atoms(values);
                }
            }
        }
    }
}
