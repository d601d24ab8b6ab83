//! Bounds from the other side: what a player who knows the future could earn, if charged for knowing it.
//!
//! The charge at each step is the surprise in the value function, less its mean. No real policy pays anything on
//! average, so the bound holds whatever the value function; a good one makes it tight. On each path the policy is
//! charged too, and only the gap between the two is averaged, which has far less variance than either.

mod martingale;
mod relaxation;
mod stock;

use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::{Policy, Problem, SolveError, ValueFunction, Watch};

use self::martingale::Martingale;
use self::relaxation::Relaxation;
use self::stock::Stock;
use crate::moments::Moments;

/// The work that a bound may take where it has to be cheap, in entries of states and draws read.
const CHEAP: f64 = 4e9;

/// A bound that was asked for may take this many times as much.
const PATIENCE: f64 = 25.0;

/// The standard error rests on at least this many independent blocks of paths.
const LEAST_BLOCKS: usize = 16;

/// By how much the optimum can beat a policy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    /// An unbiased estimate of an upper bound on that. It is not negative.
    pub mean: f64,
    /// Its standard error.
    pub stderr: f64,
}

/// Martingale duality for stopping (Rogers, 2002; Haugh and Kogan, 2004), and information relaxation for control
/// (Brown, Smith and Sun, 2010).
#[derive(Clone, Copy)]
pub struct Dual<'a> {
    problem: &'a Arc<dyn Problem>,
    policy: &'a dyn Policy,
    value_function: &'a dyn ValueFunction,
    seed: u64,
    budget: f64,
}

impl<'a> Dual<'a> {
    /// A bound that is to be cheap.
    pub fn new(
        problem: &'a Arc<dyn Problem>,
        policy: &'a dyn Policy,
        value_function: &'a dyn ValueFunction,
        seed: u64,
    ) -> Self {
        Self { problem, policy, value_function, seed, budget: CHEAP }
    }

    /// Allows it more work.
    pub fn patient(self) -> Self {
        Self { budget: PATIENCE * CHEAP, ..self }
    }

    /// Estimates the gap, with the effort that it takes to tell whether it is below `wanted`. `None` if that is too
    /// much work, or if the controls or the states that they reach are too many to try on each path.
    pub fn gap(&self, wanted: f64, watch: &Watch) -> Result<Option<Gap>, SolveError> {
        let Some(steps) = self.problem.spec().steps() else { return Ok(None) };
        if self.problem.spec().stopping {
            self.of_stopping(steps, wanted, watch)
        } else if let Some(stock) = Stock::new(*self, steps) {
            self.of_stock(&stock, wanted, watch)
        } else {
            self.of_control(steps, wanted, watch)
        }
    }

    /// Noise in the charges widens the gap, so inner draws are added for as long as they narrow it.
    fn of_stopping(&self, steps: usize, wanted: f64, watch: &Watch) -> Result<Option<Gap>, SolveError> {
        let blocks = (30_000 / (steps * martingale::PATHS)).clamp(LEAST_BLOCKS, 128);
        let (mut martingale, mut best) = (Martingale::new(*self, steps), None);
        while martingale.work() * blocks as f64 <= self.budget {
            let mut tally = Tally::default();
            tally.run_to(blocks, &|block| martingale.block(block, watch).map(Some), watch)?;
            let narrowed = best.as_ref().map_or(f64::INFINITY, |(_, last): &(_, Tally)| last.0.mean - tally.0.mean);
            if narrowed < 0.1 * tally.0.mean {
                break;
            }
            // Noise adds a quarter as much at each round, so a third of the last gain is all that is left to gain.
            let is_enough = tally.0.mean <= 0.8 * wanted || narrowed / 3.0 < 0.2 * tally.0.mean;
            best = Some((martingale, tally));
            if is_enough {
                break;
            }
            martingale = martingale.finer();
        }
        let Some((martingale, tally)) = best else { return Ok(None) };
        tally.sharpen(wanted, self.budget / martingale.work(), &|block| martingale.block(block, watch).map(Some), watch)
    }

    fn of_stock(&self, stock: &Stock, wanted: f64, watch: &Watch) -> Result<Option<Gap>, SolveError> {
        let (most, mut tally, gap) = (self.budget / stock.work(), Tally::default(), |path| stock.path(path, watch));
        let paths = ((0.02 * CHEAP / stock.work()) as usize).clamp(LEAST_BLOCKS, 1024);
        if most >= paths as f64 && tally.run_to(paths, &gap, watch)? {
            tally.sharpen(wanted, 0.1 * most, &gap, watch)
        } else {
            Ok(None)
        }
    }

    fn of_control(&self, steps: usize, wanted: f64, watch: &Watch) -> Result<Option<Gap>, SolveError> {
        let relaxation = Relaxation::new(*self, steps, self.budget / (20 * LEAST_BLOCKS) as f64);
        let Some((_, work)) = relaxation.path(0, watch)? else { return Ok(None) };
        let paths = ((0.002 * CHEAP / work) as usize).clamp(2 * LEAST_BLOCKS, 1024);
        let (mut tally, gap) = (Tally::default(), |path| Ok(relaxation.path(path, watch)?.map(|(gap, _)| gap)));
        if tally.run_to(paths, &gap, watch)? {
            tally.sharpen(2.0 * wanted, 0.1 * self.budget / work, &gap, watch)
        } else {
            Ok(None)
        }
    }
}

/// The mean gap of a block of paths, or `None` if there is no bound to be had.
type Simulation<'a> = &'a (dyn Fn(u64) -> Result<Option<f64>, SolveError> + Sync);

/// The gaps of the blocks so far.
#[derive(Default)]
struct Tally(Moments);

impl Tally {
    fn gap(&self) -> Gap {
        Gap { mean: self.0.mean, stderr: self.0.deviation() / (self.0.count as f64).sqrt() }
    }

    /// Says whether every block gave a gap.
    fn run_to(&mut self, blocks: usize, simulate: Simulation, watch: &Watch) -> Result<bool, SolveError> {
        watch.working("bounding the value", self.0.count, blocks)?;
        let gaps: Option<Vec<_>> =
            (self.0.count as u64..blocks as u64).into_par_iter().map(simulate).collect::<Result<_, _>>()?;
        let gaps = gaps.filter(|gaps| gaps.iter().all(|gap| gap.is_finite()));
        Ok(gaps.map(|gaps| self.0.merge(Moments::of(&gaps))).is_some())
    }

    /// Adds blocks, up to `most`, until the standard error is small beside the gap or beside `wanted`.
    fn sharpen(
        mut self,
        wanted: f64,
        most: f64,
        simulate: Simulation,
        watch: &Watch,
    ) -> Result<Option<Gap>, SolveError> {
        while self.0.count > 0
            && 2.0 * self.0.count as f64 <= most
            && self.gap().stderr > 0.2 * wanted.max(0.5 * self.0.mean)
        {
            match self.run_to(2 * self.0.count, simulate, watch) {
                Ok(true) => {}
                Err(SolveError::Cancelled | SolveError::OutOfTime) => break,
                failed => return failed.map(|_| None),
            }
        }
        Ok((self.0.count > 0).then(|| self.gap()))
    }
}
