//! Decisions in continuous time, taken just after each jump and held until the next (Bäuerle and Rieder, 2011).
//!
//! A state has the time in its first row, then whole numbers (its *configuration*), then its *memory*: rates that jumps
//! raise and that fade between them. The control is a set of switches, each on or off. A problem that implements
//! [`Jumps`] is also a [`Problem`] that ends by absorption, through [`transition`], and methods that
//! find it under [`Problem::jumps`] sum over the jumps instead of sampling them.

mod chain;
mod clock;
mod lattice;
mod outlook;
mod table;
mod walk;

pub use chain::{Chain, Sweep};
pub use lattice::{Cell, Cells, Knots, Lattice, MOST_AXES};
pub use outlook::Outlook;
pub use table::{TABLE_READER, Table, TablePolicy};
pub use walk::{LANES, Stride, Walk, payoffs, transition};

use crate::{Block, Distribution, Fault, Policy, Problem, SolveError, Source};

/// The switches that are on, a bit for each.
pub type Switches = u8;

/// What a whole number of the configuration stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    /// One of the cases from the first number to the second, each of which matters as much as any other.
    Case(i32, i32),
    /// A count from zero to this. One more matters less the larger it is.
    Count(u32),
}

/// One way in which the state can jump.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The part of the memory that adds to its rate.
    pub excited_by: Option<usize>,
    /// What it adds to each part of the memory.
    pub kicks: Vec<f64>,
}

/// The fixed parts of a problem with jumps. Its payoffs are rewards.
#[derive(Clone, Debug, PartialEq)]
pub struct JumpSpec {
    /// The time at which it ends.
    pub duration: f64,
    /// The configuration, with what matters most first.
    pub tallies: Vec<Tally>,
    /// The rate at which each part of the memory fades.
    pub decays: Vec<f64>,
    /// The ways to jump.
    pub outcomes: Vec<Outcome>,
    /// The number of switches, which is at most 8.
    pub switches: usize,
    /// The switches that a naive strategy keeps on. Answers are set beside it.
    pub naive: Switches,
    /// A bound on the number of configurations that can be reached.
    pub configurations: f64,
}

impl JumpSpec {
    /// The draws that [`transition`] takes: one for the wait, and one for the outcome.
    pub fn sources() -> Vec<Source> {
        vec![
            Source::Fixed(Distribution::Gamma { shape: 1.0, scale: 1.0 }),
            Source::Fixed(Distribution::STANDARD_UNIFORM),
        ]
    }

    /// The row of the state at which the memory starts.
    pub fn memory_row(&self) -> usize {
        1 + self.tallies.len()
    }

    /// The rows of a state.
    pub fn rows(&self) -> usize {
        self.memory_row() + self.decays.len()
    }
}

/// What lies ahead in each lane once the switches are set.
#[derive(Clone, Debug)]
pub struct Prospects {
    /// For each outcome, its rate without memory.
    pub rates: Block,
    /// For each outcome, the factor on the memory that excites it. It has no rows if there is no memory.
    pub exposures: Block,
    /// What is earned per unit of time.
    pub running: Vec<f64>,
    /// What is earned if the end comes before the next jump.
    pub closing: Vec<f64>,
}

/// A problem whose state moves by jumps. Its rules do not depend on the time, and read only the configuration.
pub trait Jumps: Send + Sync {
    /// Its fixed parts.
    fn jump_spec(&self) -> &JumpSpec;

    /// The switches that count in each lane. The others are off, whatever is asked.
    fn allowed(&self, states: &Block) -> Vec<Switches>;

    /// The rates and payoffs under `switches`.
    fn prospects(&self, states: &Block, switches: &[Switches]) -> Result<Prospects, Fault>;

    /// Writes to each lane of `next` the configuration after one of `jumps`, and returns the rewards.
    /// A jump is a lane of `states` and an outcome that can happen there.
    fn after(&self, states: &Block, switches: &[Switches], jumps: &[(usize, usize)], next: &mut Block) -> Vec<f64>;

    /// Resets what `switches` make irrelevant, so that states with the same future under them become the same.
    fn forget(&self, _states: &mut Block, _switches: &[Switches]) {}
}

/// The switches that a block of controls turns on.
pub fn switches_of(controls: &Block) -> Vec<Switches> {
    let mut switches = vec![0; controls.lanes()];
    for row in 0..controls.rows() {
        switches.iter_mut().zip(controls.row(row)).for_each(|(set, &on)| *set |= Switches::from(on > 0.5) << row);
    }
    switches
}

/// Controls that turn on each allowed switch whose row of `gains` is not below zero.
pub fn controls_by_sign(mut gains: Block, allowed: &[Switches]) -> Block {
    for row in 0..gains.rows() {
        for (gain, allowed) in gains.row_mut(row).iter_mut().zip(allowed) {
            *gain = f64::from(*gain >= 0.0 && allowed >> row & 1 == 1);
        }
    }
    gains
}

/// Every way to set the `allowed` switches, from all on to all off.
pub fn settings(allowed: Switches) -> impl Iterator<Item = Switches> {
    std::iter::successors(Some(allowed), move |&set| (set > 0).then(|| (set - 1) & allowed))
}

/// The strategy that keeps [`JumpSpec::naive`] on wherever it may.
pub struct Naive<'a>(pub &'a dyn Jumps);

impl Policy for Naive<'_> {
    fn decide(&self, _: usize, states: &Block) -> Block {
        let spec = self.0.jump_spec();
        let on: Vec<_> = self.0.allowed(states).iter().map(|allowed| allowed & spec.naive).collect();
        controls_by_sign(Block::filled(spec.switches, states.lanes(), 0.0), &on)
    }
}

/// The jumps of `problem`, for a method that needs them.
pub fn jumps_of(problem: &dyn Problem) -> Result<&dyn Jumps, SolveError> {
    problem.jumps().ok_or_else(|| SolveError::Unsuited("the method is for problems that move by jumps".into()))
}

/// The jumps that a path would have at the rates of the start, and at least one.
pub fn usual_jumps(problem: &dyn Problem) -> Result<f64, SolveError> {
    let jumps = jumps_of(problem)?;
    let rates = jumps.prospects(&problem.spec().initial(1), &[jumps.jump_spec().naive])?.rates;
    Ok((jumps.jump_spec().duration * rates.as_slice().iter().sum::<f64>()).max(1.0))
}
