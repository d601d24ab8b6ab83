//! Weighted particles that split in the tails, so that a few hundred show where one path in a billion goes.

use rand::RngExt;
use rayon::prelude::*;

use super::span::{Marginal, Region};
use super::steering::{Habit, Steered, steer};
use crate::rollout::{Advance, Trouble, advance, of_number};
use crate::{Block, Coordinate, Fault, Laws, Policy, Problem, Search, SolveError, Stages, Stream, Watch};

/// Particles are kept out to this chance.
const RAREST: f64 = 1e-11;

/// The share of particles whose noise is drawn from its tails at each step.
const TILTED: f64 = 0.25;

/// What a swarm found.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Where it went.
    pub region: Region,
    /// For each control, a size that it seldom exceeded.
    pub control_sizes: Vec<f64>,
    /// The first thing that went wrong on a policy's paths.
    pub fault: Option<Fault>,
    pub(super) dead_ends: bool,
    pub(super) mean: f64,
    pub(super) spread: f64,
    pub(super) clouds: Vec<Block>,
}

pub(super) struct Swarm<'a> {
    pub stages: &'a Stages,
    pub search: Search,
    pub particles: usize,
    /// Whether to split in the tails. If not, the states are kept.
    pub tails: bool,
    pub rng: Stream,
}

#[derive(Clone, Copy)]
struct Particle {
    habit: Habit,
    paid: f64,
    discount: f64,
    /// It has passed a dead end, and goes on only to show where the ground lies.
    lost: bool,
    on_edge: bool,
}

/// The weight, the mean and the second moment of the payoffs of finished paths.
type Moments = [f64; 3];

impl Swarm<'_> {
    /// Runs the swarm under `policy`, or under random controls.
    pub fn roam(mut self, policy: Option<&dyn Policy>, watch: &Watch) -> Result<Survey, SolveError> {
        let problem = self.stages.problem().as_ref();
        let steps = problem
            .spec()
            .steps()
            .ok_or_else(|| SolveError::Unsuited("pilot paths need a fixed number of steps".into()))?;
        let start =
            |_| Particle { habit: Habit::draw(&mut self.rng), paid: 0.0, discount: 1.0, lost: false, on_edge: false };
        let mut crowd: Vec<_> = (0..self.particles).map(start).collect();
        let (mut states, mut weights) = (problem.spec().initial(self.particles), vec![1.0; self.particles]);
        let mut survey = Survey { control_sizes: vec![0.0; problem.spec().controls.len()], ..Survey::default() };
        let mut moments = Moments::default();
        for step in 0..=steps {
            watch.working(if policy.is_some() { "following the policy" } else { "exploring" }, step, steps)?;
            if weights.iter().all(|&weight| weight == 0.0) {
                break;
            }
            let marginals: Vec<_> =
                (0..states.rows()).filter_map(|row| Marginal::new(states.row(row), &weights)).collect();
            survey.region.states.push(marginals.iter().map(Marginal::span).collect());
            if step == steps {
                self.finish(step, &states, &crowd, &weights, policy.is_some(), &mut survey, &mut moments)?;
                break;
            }
            let chosen = self.resample(&marginals, &mut weights);
            (states, crowd) = (states.gather(&chosen), chosen.iter().map(|&lane| crowd[lane]).collect());
            // Without fresh habits among the copies, a long run of resampling would leave only one.
            for (particle, pair) in crowd[1..].iter_mut().zip(chosen.windows(2)) {
                if policy.is_none() && pair[0] == pair[1] && self.rng.random_bool(0.15) {
                    particle.habit = Habit::draw(&mut self.rng);
                }
            }
            let steered = self.decide(policy, step, steps, &states, &mut crowd);
            self.record(step, &states, &steered.controls, &weights, &mut survey);
            let draws = self.draw(step, &states, &steered.controls, &mut weights);
            let Advance { transition, troubles } = advance(problem, step, &states, &steered.controls, &draws);
            let fault = |lane, trouble: Trouble| {
                trouble.fault(problem, step, &states.lane(lane), &steered.controls.lane(lane), &draws.lane(lane))
            };
            if policy.is_none() && problem.spec().stopping {
                check_stopping(problem, step, &states, &draws)?;
            }
            for &(lane, trouble) in &troubles {
                crowd[lane].on_edge |= steered.on_edge[lane];
                if self.judge(trouble, &mut crowd[lane], policy.is_some(), &mut survey, || fault(lane, trouble))? {
                    weights[lane] = 0.0;
                }
            }
            for (lane, particle) in crowd.iter_mut().enumerate() {
                particle.on_edge = steered.on_edge[lane];
                particle.paid += particle.discount * transition.payoff.row(0)[lane];
                particle.discount *= transition.discount.row(0)[lane];
                if transition.discount.row(0)[lane] == 0.0 {
                    add(&mut moments, std::mem::take(&mut weights[lane]), particle.paid);
                } else if (0..states.rows()).any(|row| !transition.next.row(row)[lane].is_finite()) {
                    weights[lane] = 0.0;
                }
            }
            if let (None, Some(&(lane, trouble)), true) =
                (policy, troubles.first(), weights.iter().all(|&weight| weight == 0.0))
            {
                return Err(fault(lane, trouble).into());
            }
            states = transition.next;
        }
        survey.mean = moments[1] / moments[0];
        survey.spread = (moments[2] / moments[0] - survey.mean.powi(2)).max(0.0).sqrt();
        Ok(survey.filled_to(steps))
    }

    /// Deals with a lane's trouble, and says whether the particle is to be dropped.
    fn judge(
        &self,
        trouble: Trouble,
        particle: &mut Particle,
        following: bool,
        survey: &mut Survey,
        fault: impl FnOnce() -> Fault,
    ) -> Result<bool, Fault> {
        if following {
            survey.fault.get_or_insert_with(fault);
            return Ok(true);
        }
        // An open range is explored arbitrarily far, so what is found out there proves nothing against the model.
        let excused = particle.lost || particle.on_edge || !self.stages.problem().spec().controls_are_bounded();
        match trouble {
            Trouble::OutOfDomain(_) | Trouble::Limit(_) => (survey.dead_ends, particle.lost) = (true, true),
            Trouble::Escaped(..) if !particle.lost => return Err(fault()),
            Trouble::Undefined if !excused => return Err(fault()),
            _ => {}
        }
        Ok(trouble == Trouble::Undefined)
    }

    #[allow(clippy::too_many_arguments, reason = "it is the last turn of the loop in `roam`")]
    fn finish(
        &self,
        step: usize,
        states: &Block,
        crowd: &[Particle],
        weights: &[f64],
        following: bool,
        survey: &mut Survey,
        moments: &mut Moments,
    ) -> Result<(), Fault> {
        let problem = self.stages.problem().as_ref();
        for (lane, &payoff) in
            problem.terminal(states).row(0).iter().enumerate().filter(|(lane, _)| weights[*lane] > 0.0)
        {
            let mut particle = crowd[lane];
            match of_number(payoff) {
                Some(trouble) => {
                    _ = self.judge(trouble, &mut particle, following, survey, || {
                        trouble.fault(problem, step, &states.lane(lane), &[], &[])
                    })?
                }
                None => add(moments, weights[lane], particle.paid + particle.discount * payoff),
            }
        }
        Ok(())
    }

    fn decide(
        &mut self,
        policy: Option<&dyn Policy>,
        step: usize,
        steps: usize,
        states: &Block,
        crowd: &mut [Particle],
    ) -> Steered {
        let Some(policy) = policy else {
            for particle in crowd.iter_mut() {
                if self.rng.random_bool(0.5 / steps as f64) {
                    particle.habit = Habit::draw(&mut self.rng);
                }
            }
            let habits: Vec<_> = crowd.iter().map(|particle| particle.habit).collect();
            return steer(self.stages, &self.search, step, states, &habits, &mut self.rng);
        };
        let lanes: Vec<_> = (0..states.lanes()).collect();
        let parts: Vec<_> = lanes.par_chunks(128).map(|lanes| policy.decide(step, &states.gather(lanes))).collect();
        let mut controls = Block::scratch(parts[0].rows(), lanes.len());
        lanes.iter().for_each(|&lane| controls.copy_lane(lane, &parts[lane / 128], lane % 128));
        Steered { controls, on_edge: vec![false; lanes.len()] }
    }

    fn record(&self, step: usize, states: &Block, controls: &Block, weights: &[f64], survey: &mut Survey) {
        if !self.tails {
            survey.clouds.push(states.clone());
        }
        for (row, size) in survey.control_sizes.iter_mut().enumerate() {
            let total: f64 = weights.iter().sum();
            let mean =
                controls.row(row).iter().zip(weights).map(|(control, weight)| control.abs() * weight).sum::<f64>()
                    / total;
            *size = size.max(mean);
        }
        let mut spans = vec![None; self.stages.post().len()];
        if self.stages.is_tabulable() && self.stages.post().contains(&Coordinate::Mixed) {
            let features = self.stages.prepare(step, states);
            let points = self.stages.decide(step, &[], &features, controls).points();
            for (row, span) in
                spans.iter_mut().enumerate().filter(|(row, _)| self.stages.post()[*row] == Coordinate::Mixed)
            {
                *span = Marginal::new(points.row(row), weights).map(|marginal| marginal.span());
            }
        }
        survey.region.post.push(spans);
    }

    /// Draws the noise, some of it far out in the tails, and corrects the weights for that.
    fn draw(&mut self, step: usize, states: &Block, controls: &Block, weights: &mut [f64]) -> Block {
        let problem = self.stages.problem();
        let laws = Laws::resolve(&problem.spec().sources, &problem.law_arguments(step, states, controls));
        let (mut draws, depth) = (Block::scratch(laws.len(), weights.len()), -RAREST.ln());
        let tilted = if self.tails { TILTED / laws.len() as f64 } else { 0.0 };
        for (row, laws) in laws.iter().enumerate() {
            for (lane, (draw, weight)) in draws.row_mut(row).iter_mut().zip(weights.iter_mut()).enumerate() {
                let uniform = 1.0 - self.rng.random::<f64>();
                let tails = if self.rng.random_bool(tilted) { (-depth * uniform).exp() } else { uniform };
                *weight /= 1.0 - tilted + tilted / (depth * tails);
                let upper: bool = self.rng.random();
                *draw = laws.of(lane).map_or(f64::NAN, |law| {
                    if upper { law.upper_quantile(0.5 * tails) } else { law.quantile(0.5 * tails) }
                });
            }
        }
        draws
    }

    /// Picks the lanes that go on: half in proportion to weight, half spread evenly over the decades of rarity.
    fn resample(&mut self, marginals: &[Marginal], weights: &mut Vec<f64>) -> Vec<usize> {
        let mut rarities = vec![1.0; weights.len()];
        if self.tails {
            marginals.iter().for_each(|marginal| marginal.note_rarities(&mut rarities));
        }
        let boosted: Vec<_> =
            weights.iter().zip(&rarities).map(|(weight, rarity)| weight / rarity.max(RAREST)).collect();
        let (plain_total, boosted_total) = (weights.iter().sum::<f64>(), boosted.iter().sum::<f64>());
        let (mut chosen, mut new_weights, mut due) = (Vec::new(), Vec::new(), self.rng.random::<f64>());
        for (lane, (weight, boosted)) in weights.iter().zip(boosted).enumerate() {
            let copies = 0.5 * self.particles as f64 * (weight / plain_total + boosted / boosted_total);
            due += copies;
            while due >= 1.0 && chosen.len() < self.particles {
                due -= 1.0;
                chosen.push(lane);
                new_weights.push(weight / copies);
            }
        }
        *weights = new_weights;
        chosen
    }
}

impl Survey {
    /// Once every path has ended, the later steps get the last region that there was.
    fn filled_to(mut self, steps: usize) -> Self {
        let Region { states, post } = &mut self.region;
        states.resize(steps + 1, states[states.len() - 1].clone());
        post.resize(steps, post[post.len() - 1].clone());
        if let Some(last) = self.clouds.last().cloned() {
            self.clouds.resize(steps, last);
        }
        self
    }
}

fn add(moments: &mut Moments, weight: f64, payoff: f64) {
    if weight > 0.0 {
        (0..3).for_each(|power| moments[power] += weight * payoff.powi(power as i32));
    }
}

/// Exploring paths never stop, so the payoff for stopping is checked on the side.
fn check_stopping(problem: &dyn Problem, step: usize, states: &Block, draws: &Block) -> Result<(), Fault> {
    let troubles = advance(problem, step, states, &Block::filled(1, states.lanes(), 1.0), draws).troubles;
    let undefined = troubles.into_iter().find(|(_, trouble)| *trouble == Trouble::Undefined);
    undefined.map_or(Ok(()), |(lane, trouble)| Err(trouble.fault(problem, step, &states.lane(lane), &[1.0], &[])))
}
