//! Regression for control: regress-now, regress-later and control randomization, in one backward pass.

mod backward;
mod clouds;
mod frame;
mod layer;
mod levels;
mod luck;
mod quadrature;
mod regret;
mod saved;
mod strategy;

use std::sync::Arc;

use self::backward::Backward;
use self::clouds::Clouds;
use self::frame::{Frame, MOST_LEVELLED};
pub use self::saved::CONTROL_READER;
use self::strategy::Strategy;
use crate::{Design, Iteration, MOST_PATHS, Regression, Scheme};
use retrograde_core_types::pilot::Pilot;
use retrograde_core_types::{Fit, Problem, Refinement, Search, SolveError, Stages, ValueFunction, Watch};

/// The most components of the control that the search takes.
const MOST_CONTROLS: usize = 8;

/// No step is fitted on more pairs of a path and an inventory level.
const MOST_POINTS: usize = 1 << 24;

/// With a fixed number of paths, the training measure adapts over this many fits.
const FIXED_ROUNDS: u32 = 3;

const MOST_EXPLORATIONS: usize = 8;

/// Why the scheme suits a problem, or why not.
pub(crate) fn assess(settings: &Regression, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
    let unsuited = |reason: String| Err(SolveError::Unsuited(reason));
    let controls = problem.spec().controls.len();
    if controls > MOST_CONTROLS {
        return unsuited(format!("the model has {controls} control components, and the search takes {MOST_CONTROLS}"));
    }
    match settings.scheme {
        Scheme::Later => Ok("the noise can be integrated by quadrature".into()),
        Scheme::Randomized => Ok("the controls can be drawn at random".into()),
        Scheme::Now => {
            let stages = Stages::new(problem.clone())?;
            match stages.post().len() - stages.carried().len() {
                _ if !stages.is_tabulable() => unsuited(
                    "the control acts on the noise itself, not on an inventory; regress-later takes that".into(),
                ),
                0..=MOST_LEVELLED => Ok("the control moves an inventory, and each level takes one regression".into()),
                moved => unsuited(format!("the inventory has {moved} components, and the limit is {MOST_LEVELLED}")),
            }
        }
    }
}

/// Explores first and exploits later: each fit is trained where the one before it goes, on more paths.
pub(crate) struct Levels {
    settings: Regression,
    pilot: Pilot,
    frame: Arc<Frame>,
    seed: u64,
    level: u32,
    last: Option<Arc<Strategy>>,
    /// What the fit before the last gave up, for regress-now, whose own value is noisy.
    shortfall: Option<f64>,
}

impl Levels {
    pub fn new(settings: Regression, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let pilot = Pilot::explore(Stages::new(problem)?, seed, watch)?;
        let frame = Arc::new(Frame::new(&settings, pilot.stages.clone())?);
        let shortfall = (settings.scheme == Scheme::Now).then_some(f64::INFINITY);
        Ok(Self { settings, pilot, frame, seed, level: 0, last: None, shortfall })
    }

    fn iteration(&self) -> Iteration {
        self.settings.iteration.unwrap_or(Iteration::Value)
    }

    /// Noisy targets need more paths, and many inventory levels or dear targets leave time for fewer.
    fn paths(&self) -> usize {
        let nodes = levels::most_nodes(&self.frame, &self.pilot, self.settings.levels);
        let points = match (self.frame.scheme, self.iteration(), self.frame.is_quiet) {
            (Scheme::Later, Iteration::Value, false) => 2048,
            (Scheme::Later, Iteration::Value, true) => 4096,
            _ => 8192,
        };
        let first = (points / nodes).clamp(128, 1024) * self.frame.features.count().max(1).isqrt();
        self.settings.paths.unwrap_or(first << self.level)
    }

    fn design(&self, paths: usize) -> Design {
        let (level, steered) = (self.level as usize, self.frame.steered);
        let grown = |first: f64, factor: f64| (first * factor.powi(self.level as i32)) as usize;
        let features = self.frame.features.count() + steered;
        let degree = match (steered, self.frame.features.count()) {
            (0, _) => 3 + level.div_ceil(2),
            (_, 0) => 2 + level.div_ceil(2),
            _ => 2 + level / 4,
        };
        let spline = Design {
            degree,
            monomials: grown(20.0, 1.5),
            knots: grown(if self.frame.features.count() == 1 { 18.0 } else { 4.0 }, 1.35),
            companions: match (steered, self.frame.features.count()) {
                (_, 0) | (0, 1) => 0,
                (0, _) => level / 2,
                _ => degree * steered.min(3),
            },
            compressed: if self.frame.problem().spec().stopping { features } else { 0 },
            cells: 1,
        };
        self.settings.design(spline, paths, features)
    }

    /// Whether the clouds of `paths` fit. If not, there is either no finer level or no answer at all.
    fn has_room(&self, paths: usize) -> Result<bool, SolveError> {
        let nodes = levels::most_nodes(&self.frame, &self.pilot, self.settings.levels);
        let spec = self.frame.problem().spec();
        let megabytes =
            size_of::<f64>() * paths * self.frame.steps * (spec.states.len() + spec.controls.len()) / 1_000_000;
        let reason = match (megabytes > self.settings.memory, paths * nodes > MOST_POINTS || paths > MOST_PATHS) {
            (false, false) => return Ok(true),
            (true, _) => {
                format!("would take {megabytes} MB, and the option `memory` allows {} MB", self.settings.memory)
            }
            (_, true) => format!("at each of {nodes} inventory levels are more than {MOST_POINTS} points"),
        };
        if self.level > 0 { Ok(false) } else { Err(SolveError::Unsuited(format!("{paths} paths {reason}"))) }
    }

    /// Control randomization sees only a little way beyond its paths, so its first fit is repeated until it settles.
    fn explore(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        let mut last: Option<Fit> = None;
        for _ in 0..MOST_EXPLORATIONS {
            self.level = 0;
            let before = std::mem::replace(&mut last, self.fit(watch)?);
            if before.zip(last.as_ref()).is_some_and(|(before, last)| (before.value / last.value - 1.0).abs() < 0.05) {
                break;
            }
        }
        Ok(last)
    }

    /// One fit, trained where the last one goes.
    fn fit(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        let (paths, frame) = (self.paths(), &self.frame);
        if !self.has_room(paths)? {
            return Ok(None);
        }
        let search = Search { scales: self.pilot.scales.clone(), scan: 5 + self.level as usize, precision: 1e-7 };
        let clouds = Clouds::new(frame, &search, self.last.as_deref(), paths, (self.seed, self.level), watch)?;
        let fixed = self.settings.levels;
        let grid = |step| {
            (
                levels::grid(frame, &self.pilot, &clouds, step, fixed, self.level),
                levels::is_open(frame, &self.pilot, step, fixed),
            )
        };
        let grids: Vec<_> = (0..frame.steps).map(grid).collect();
        let most_nodes = grids.iter().map(|(grid, _)| grid.size()).max().unwrap_or(1);
        if self.level > 0 && paths * most_nodes > MOST_POINTS {
            return Ok(None);
        }
        let backward = Backward {
            clouds: &clouds,
            design: self.design(paths),
            iteration: self.iteration(),
            key: (self.seed, self.level),
        };
        let mut unfitted = Strategy::new(frame.clone(), search, clouds.trusted(frame), self.settings.nodes, self.level);
        unfitted.regions =
            clouds.states.iter().zip(&grids).map(|(states, (grid, _))| frame.region(states, grid)).collect();
        let strategy = Arc::new(backward.run(unfitted, grids, watch)?);
        let value = strategy.value(0, &frame.problem().spec().initial(1)).row(0)[0];
        if !value.is_finite() {
            let fault = self.pilot.follow(strategy.as_ref(), 0, watch)?.fault;
            return Err(fault.map_or_else(|| SolveError::Diverged("the fitted value is not finite".into()), Into::into));
        }
        let levels = if most_nodes > 1 { format!(", {most_nodes} inventory levels") } else { String::new() };
        let effort = format!("{paths} paths, {} basis functions{levels}", strategy.size());

        if let (Some(shortfall), Some(rival)) = (&mut self.shortfall, &self.last) {
            *shortfall = regret::regret(rival, &strategy, self.seed, watch)?;
        }
        (self.level, self.last) = (self.level + 1, Some(strategy.clone()));
        Ok(Some(Fit { value, effort, policy: strategy.clone(), value_function: Some(strategy) }))
    }
}

impl Refinement for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        if self.level == 0 && self.frame.scheme == Scheme::Randomized {
            return self.explore(watch);
        }
        if self.is_fixed() && self.level == FIXED_ROUNDS { Ok(None) } else { self.fit(watch) }
    }

    fn is_fixed(&self) -> bool {
        self.settings.paths.is_some()
    }

    fn shortfall(&self) -> Option<f64> {
        self.shortfall
    }

    fn wants_bound(&self) -> bool {
        true
    }
}
