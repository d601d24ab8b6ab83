//! Value iteration in continuous time, on every configuration that a problem with jumps can reach.

use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::jump::{
    Cell, Cells, Chain, Jumps, Knots, Lattice, MOST_AXES, Outlook, Sweep, TablePolicy, Tally,
};
use retrograde_core_types::jump::{jumps_of, settings, usual_jumps};
use retrograde_core_types::{Block, Certificate, Fit, Problem, Refinement, SolveError, Solver, Watch};

/// What a configuration takes: its edges, and its entries at the dates of two levels.
const BYTES_EACH: f64 = 2200.0;
const KEPT_DATES: usize = 40;

/// Up to this many configurations times jumps, an exact answer comes sooner than a fitted one.
const EASY_WORK: f64 = 1e8;

/// Values are in single precision, which more steps than this would not improve on.
const MOST_HALVINGS: usize = 8;
const PRECISION: f64 = 1e-5;

/// Lists the configurations, and solves backward in time with ever shorter steps.
#[derive(Clone, Debug)]
pub struct JumpValueIteration {
    /// The most that the table may take, in megabytes.
    pub memory: usize,
}

impl Default for JumpValueIteration {
    fn default() -> Self {
        Self { memory: 3000 }
    }
}

impl JumpValueIteration {
    /// The names that [`JumpValueIteration::set`] takes.
    pub const OPTIONS: [&str; 1] = ["memory"];

    /// Sets an option from its text.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), SolveError> {
        match (name, value.parse()) {
            ("memory", Ok(memory)) => self.memory = memory,
            ("memory", _) => {
                return Err(SolveError::Settings(format!("the option `memory` is a whole number, not `{value}`")));
            }
            _ => {
                return Err(SolveError::Settings(format!(
                    "{} has no option `{name}` for this kind of model",
                    self.name()
                )));
            }
        }
        Ok(())
    }
}

fn all_knots(problem: &dyn Jumps) -> Knots {
    let knots = |tally: &Tally| match *tally {
        Tally::Case(lo, hi) => (lo..=hi).take(257).map(f64::from).collect(),
        Tally::Count(most) => (0..=most).take(257).map(f64::from).collect(),
    };
    Knots(problem.jump_spec().tallies.iter().map(knots).collect())
}

impl Solver for JumpValueIteration {
    fn name(&self) -> &'static str {
        "value-iteration"
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        let jumps = jumps_of(problem.as_ref())?;
        let (count, unsuited) = (jumps.jump_spec().configurations, |reason| Err(SolveError::Unsuited(reason)));
        if !jumps.jump_spec().decays.is_empty() {
            unsuited("rates that remember past jumps take a continuum of values, so the states cannot be listed".into())
        } else if count * BYTES_EACH > 1e6 * self.memory as f64 {
            unsuited(format!("there may be {count:.1e} states, and the option `memory` allows {} MB", self.memory))
        } else if !all_knots(jumps).are_valid() {
            unsuited(format!("a table takes {MOST_AXES} whole numbers of 256 values each"))
        } else {
            Ok(format!("there are at most {count} states, so they can be listed"))
        }
    }

    fn excels(&self, problem: &Arc<dyn Problem>) -> bool {
        let work = |jumps: &dyn Jumps| jumps.jump_spec().configurations * usual_jumps(problem.as_ref()).unwrap_or(1.0);
        problem.jumps().is_some_and(|jumps| work(jumps) <= EASY_WORK)
    }

    fn start(&self, problem: Arc<dyn Problem>, _: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        self.assess(&problem)?;
        let jumps = jumps_of(problem.as_ref())?;
        let lattice = reachable(jumps, &problem.spec().initial(1), watch)?;
        let (points, chain) = (lattice.points(), Chain::new(jumps, Arc::new(lattice), watch)?);
        let steps = ((1.25 * chain.rate(1.0) * jumps.jump_spec().duration) as usize).max(KEPT_DATES);
        Ok(Box::new(Halving { problem, chain, points, steps, values: Vec::new() }))
    }
}

fn reachable(problem: &dyn Jumps, initial: &Block, watch: &Watch) -> Result<Lattice, SolveError> {
    let knots = all_knots(problem);
    let mut pending = vec![knots.cell(initial, 0)];
    let mut found = Cells::from_iter(pending.iter().copied());
    while !pending.is_empty() {
        watch.check()?;
        let expand = |cells: &[Cell]| -> Result<Vec<Cell>, SolveError> {
            let states = knots.states(cells.iter().copied(), 0.0);
            let allowed = problem.allowed(&states).into_iter().enumerate();
            let (lanes, switches): (Vec<_>, Vec<_>) =
                allowed.flat_map(|(lane, own)| settings(own).map(move |set| (lane, set))).unzip();
            let outlook = Outlook::new(problem, &states.gather(&lanes), &switches)?;
            Ok((0..outlook.jumps.len())
                .map(|jump| knots.cell(&outlook.next, jump))
                .filter(|cell| !found.contains(cell))
                .collect())
        };
        let batch = pending.split_off(pending.len().saturating_sub(4096));
        for cells in batch.par_chunks(32).map(expand).collect::<Vec<_>>() {
            pending.extend(cells?.into_iter().filter(|&cell| found.insert(cell)));
        }
    }
    Ok(Lattice::new(knots, found))
}

struct Halving {
    problem: Arc<dyn Problem>,
    chain: Chain,
    points: usize,
    steps: usize,
    values: Vec<f64>,
}

impl Refinement for Halving {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        if self.values.len() > MOST_HALVINGS {
            return Ok(None);
        }
        let steps = self.steps << self.values.len();
        let table = self.chain.solve(Sweep { steps, kept: KEPT_DATES }, watch)?;
        let fit = TablePolicy::new(self.problem.clone(), table)?
            .into_fit(format!("{} states, {steps} time steps", self.points));
        self.values.push(fit.value);
        Ok(Some(fit))
    }

    /// Halving the step takes three quarters off the error, so the last change is three times what is left.
    fn certificate(&self) -> Option<Certificate> {
        let error = match self.values[..] {
            [.., before, last] => (last - before).abs() + PRECISION * last.abs(),
            _ => f64::INFINITY,
        };
        Some(Certificate { error, proven: false })
    }

    fn is_sampled(&self) -> bool {
        false
    }
}
