//! Qknn for problems that move by jumps (Huré 2019, algorithm 3.1).
//!
//! Paths under randomised controls draw the grid. Jump times are quantized to dates, each jump is projected on its
//! neighbours in the grid, and backward induction sums over both. Unlike the thesis, it rounds the drawn states
//! coordinate by coordinate, so that neighbours are found by hashing and their weights leave the mean of a jump as it
//! was; and one grid serves every jump, as the value depends on the time and not on the number of jumps so far.

mod grid;

use std::sync::Arc;

use retrograde_core_types::jump::{Chain, MOST_AXES, Sweep, TablePolicy, Tally, jumps_of};
use retrograde_core_types::{Fit, Problem, Refinement, SolveError, Solver, Watch};

use self::grid::Drawer;

/// What a point takes: its edges, and its entries at the dates of two levels.
const BYTES_EACH: usize = 1500;
const KEPT_DATES: usize = 14;
const FIRST_POINTS: usize = 8000;
const GROWTH: usize = 3;

/// Qknn for problems with jumps, as its settings.
#[derive(Clone, Debug, PartialEq)]
pub struct JumpQknn {
    /// Fixes the most points in the grid.
    pub points: Option<usize>,
    /// The most that the grid may take, in megabytes.
    pub memory: usize,
}

impl Default for JumpQknn {
    fn default() -> Self {
        Self { points: None, memory: 3000 }
    }
}

impl JumpQknn {
    /// The names that [`JumpQknn::set`] takes.
    pub const OPTIONS: [&str; 2] = ["points", "memory"];

    /// Sets an option from its text.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), SolveError> {
        let count = value.parse().ok().filter(|&count| count > 0);
        let count = count.ok_or_else(|| {
            SolveError::Settings(format!("the option `{name}` is a whole number above 0, not `{value}`"))
        });
        match name {
            "points" => self.points = Some(count?),
            "memory" => self.memory = count?,
            _ => return Err(SolveError::Settings(format!("qknn has no option `{name}` for this kind of model"))),
        }
        Ok(())
    }

    fn most_points(&self) -> usize {
        (self.memory.saturating_mul(1_000_000) / BYTES_EACH).min(1 << 27)
    }
}

impl Solver for JumpQknn {
    fn name(&self) -> &'static str {
        "qknn"
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        let tallies = &jumps_of(problem.as_ref())?.jump_spec().tallies;
        if tallies.len() > MOST_AXES
            || tallies.iter().any(|tally| matches!(tally, Tally::Case(lo, hi) if hi - lo > 255))
        {
            let message = format!(
                "the state has {} whole numbers, and a grid takes {MOST_AXES}, of 256 cases each",
                tallies.len()
            );
            return Err(SolveError::Unsuited(message));
        } else if self.points.is_some_and(|points| points > self.most_points()) {
            let message =
                format!("the option `memory` allows {} MB, which holds {} points", self.memory, self.most_points());
            return Err(SolveError::Unsuited(message));
        }
        Ok(format!("a grid drawn by random controls covers {} state dimensions", problem.spec().states.len()))
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        self.assess(&problem)?;
        let drawer = Drawer::new(problem.clone(), seed, watch)?;
        let points = Some(self.points.unwrap_or(FIRST_POINTS.min(self.most_points())));
        Ok(Box::new(Levels { settings: self.clone(), problem, drawer, points, jumps_per_step: 0.8 }))
    }
}

struct Levels {
    settings: JumpQknn,
    problem: Arc<dyn Problem>,
    drawer: Drawer,
    /// The size of the next grid, if there is to be one.
    points: Option<usize>,
    jumps_per_step: f64,
}

impl Refinement for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        let Some(wanted) = self.points.take() else { return Ok(None) };
        let (jumps, lattice) = (jumps_of(self.problem.as_ref())?, self.drawer.draw(wanted, watch)?);
        let (points, chain) = (lattice.points(), Chain::new(jumps, Arc::new(lattice), watch)?);
        // A grid that has stopped growing leaves effort for the dates.
        self.jumps_per_step *= if 2 * points < wanted { 0.5 } else { 1.0 };
        let steps = (((chain.rate(0.95) * jumps.jump_spec().duration).max(32.0) / self.jumps_per_step) as usize).max(1);
        let table = chain.solve(Sweep { steps, kept: KEPT_DATES * (wanted / points).clamp(1, 4) }, watch)?;
        let most = self.settings.most_points();
        self.points = Some((GROWTH * wanted).min(most)).filter(|&next| !self.is_fixed() && 2 * next >= 3 * wanted);
        Ok(Some(TablePolicy::new(self.problem.clone(), table)?.into_fit(format!("{points} points, {steps} dates"))))
    }

    fn is_fixed(&self) -> bool {
        self.settings.points.is_some()
    }
}
