//! Qknn's levels: explore, solve, follow the policy, and solve again where it goes, on ever finer grids.

use std::collections::HashSet;
use std::sync::Arc;

use retrograde_core_types::pilot::Pilot;
use retrograde_core_types::{Block, Fault, Fit, Refinement, SolveError, Stages, ValueFunction, Watch};

use super::backward::{Mesh, induct};
use super::balance::rebalance;
use super::effort::{Effort, LEVELS_BELOW_FIXED};
use super::layout::Layout;
use super::policy::GridPolicy;
use super::{GridKind, Projection, Qknn};

/// The grids are moved after the policy at most this many times in a row.
const MOST_MOVES: usize = 12;

/// A start from which every policy seems to end in trouble gets this many finer grids before it is believed.
const RETRIES: i32 = 3;
const LAST_LEVEL: i32 = 12;

pub(super) struct Levels {
    settings: Qknn,
    pilot: Pilot,
    layout: Layout,
    effort: Effort,
    scales: Vec<f64>,
    /// For each state, its number of nodes as a multiple of the usual one.
    shares: Vec<f64>,
    /// How many times a policy has been followed.
    rounds: u64,
    last: Option<Arc<GridPolicy>>,
}

impl Levels {
    pub fn new(settings: Qknn, stages: Stages, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let pilot = Pilot::explore(stages, seed, watch)?;
        let (layout, scales, effort) =
            (Layout::of_reach(&pilot), pilot.scales.clone(), Effort { level: 0, fixed_points: settings.points });
        let shares = vec![1.0; pilot.stages.problem().spec().states.len()];
        Ok(Self { settings, pilot, layout, effort, scales, shares, rounds: 0, last: None })
    }

    fn dimensions(&self) -> usize {
        self.pilot.stages.problem().spec().states.len()
    }

    fn mesh(&mut self, watch: &Watch) -> Result<Mesh, SolveError> {
        if self.settings.grid == GridKind::Product {
            let mesh =
                Mesh::Product(self.layout.grids(&self.pilot, self.effort, self.settings.projection(), &self.shares));
            self.settings.check_memory(mesh.sizes().iter().map(|&size| size as f64).sum(), self.dimensions())?;
            return Ok(mesh);
        }
        let count = self.effort.scattered(self.dimensions());
        self.settings.check_memory(count as f64 * self.pilot.reach.post.len() as f64, self.dimensions())?;
        self.rounds += 2;
        let explored =
            self.pilot.sample(None, if self.last.is_some() { count.div_ceil(2) } else { count }, self.rounds, watch)?;
        let followed = self
            .last
            .as_ref()
            .map(|policy| self.pilot.sample(Some(policy.as_ref()), count / 2, self.rounds + 1, watch))
            .transpose()?;
        let cloud = |step: usize| distinct_points([&explored].into_iter().chain(&followed).map(|clouds| &clouds[step]));
        Ok(Mesh::Scattered((0..explored.len()).map(cloud).collect()))
    }

    fn solve(&mut self, watch: &Watch) -> Result<Fit, SolveError> {
        let mesh = self.mesh(watch)?;
        let neighbours = self.settings.neighbours.unwrap_or(2 * self.dimensions() + 2);
        let neighbours = (self.settings.projection() == Projection::Neighbours).then_some(neighbours);
        let mut policy = GridPolicy::new(self.pilot.stages.clone(), self.effort, &self.scales);
        induct(&mut policy, &mesh, neighbours, self.effort, watch)?;
        let value = policy.value(0, &self.pilot.stages.problem().spec().initial(1)).row(0)[0];
        let (policy, effort) =
            (Arc::new(policy), format!("{} grid points a step", mesh.sizes().iter().max().unwrap_or(&0)));
        self.last = Some(policy.clone());
        Ok(Fit { value, policy: policy.clone(), value_function: Some(policy), effort })
    }

    /// Solves, and moves the grids after the policy until they cover where it goes.
    fn settle(&mut self, watch: &Watch) -> Result<Fit, SolveError> {
        for _ in 0..MOST_MOVES {
            let fit = self.solve(watch)?;
            // Following costs about as much as the first levels do, and those seldom change where the policy goes.
            let due = self.rounds == 0 || !(1..=2).contains(&self.effort.level);
            if !due
                || self.settings.grid == GridKind::Scattered
                || !self.layout.depends_on_policy(&self.pilot, self.effort)
            {
                return Ok(fit);
            }
            self.rounds += 1;
            let survey = self.pilot.follow(fit.policy.as_ref(), self.rounds, watch)?;
            if !fit.value.is_finite() && self.pilot.stages.problem().spec().controls_are_bounded() {
                return Ok(fit);
            }
            let rescaled = self.rescale(&survey.control_sizes);
            if !self.layout.follow(&self.pilot, &survey.region) && !rescaled {
                return Ok(fit);
            }
        }
        Err(SolveError::Diverged(
            "the best policy kept leaving the grids, so the value may be unbounded; give the controls a range or a cost".into(),
        ))
    }

    /// Takes the controls' scales from a policy. Says whether one was so wrong that the search is not to be trusted.
    fn rescale(&mut self, sizes: &[f64]) -> bool {
        let mut wrong = false;
        for (index, control) in self.pilot.stages.problem().spec().controls.iter().enumerate() {
            let (old, least) = (self.scales[index], if control.integer { 1.0 } else { 0.0 });
            let size =
                if sizes[index].is_normal() { sizes[index].max(least) } else { old.min(self.pilot.scales[index]) };
            self.scales[index] = size.min(10.0 * old);
            wrong |= size < 1e-4 * old;
        }
        wrong
    }

    /// Why no policy has a finite value.
    fn diagnosis(&self, fit: &Fit, watch: &Watch) -> Result<Fault, SolveError> {
        let fault = self.pilot.follow(fit.policy.as_ref(), 0, watch)?.fault;
        Ok(fault.unwrap_or_else(|| {
            Fault::new(
                "every policy has a small chance of reaching a state with no admissible control or no finite payoff",
            )
            .help("clamp the states, or replace a hard constraint by a penalty")
        }))
    }
}

impl Refinement for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        let mut doomed: Option<Fit> = None;
        while self.effort.level <= if self.is_fixed() { LEVELS_BELOW_FIXED } else { LAST_LEVEL } {
            let fit = match self.settle(watch) {
                Err(SolveError::Unsuited(_)) if self.last.is_some() => break,
                fit => fit?,
            };
            if let (Some(policy), false) = (&self.last, self.is_fixed()) {
                rebalance(&mut self.shares, policy, &self.layout, self.effort);
            }
            self.effort.level += 1;
            if fit.value.abs() >= 0.1 * retrograde_numerics::WALL && fit.value.is_finite() {
                return Err(SolveError::Diverged("the value is unbounded".into()));
            } else if fit.value.is_finite() {
                return Ok(Some(fit));
            }
            doomed = Some(fit);
            if self.effort.level >= RETRIES {
                break;
            }
        }
        doomed.map_or(Ok(None), |fit| Err(self.diagnosis(&fit, watch)?.into()))
    }

    fn is_sampled(&self) -> bool {
        self.settings.grid == GridKind::Scattered
    }

    fn is_fixed(&self) -> bool {
        self.settings.points.is_some()
    }
}

fn distinct_points<'a>(clouds: impl Iterator<Item = &'a Block>) -> Block {
    let mut seen = HashSet::new();
    let lanes = clouds.flat_map(|cloud| (0..cloud.lanes()).map(move |lane| (cloud, lane)));
    let kept: Vec<_> = lanes
        .filter(|(cloud, lane)| {
            seen.insert(cloud.lane(*lane).iter().map(|value| (*value as f32).to_bits()).collect::<Vec<_>>())
        })
        .collect();
    let mut points = Block::scratch(kept[0].0.rows(), kept.len());
    kept.iter().enumerate().for_each(|(index, (cloud, lane))| points.copy_lane(index, cloud, *lane));
    points
}
