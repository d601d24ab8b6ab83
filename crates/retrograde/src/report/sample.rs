//! The simulated paths that a report draws on.

use ndarray::{ArrayView2, s};
use retrograde_core_types::Observer;

use super::market;
use crate::{Error, Scenario, Simulation, Solved};

/// Paths take about this many steps in all, within these numbers of paths.
const WORK: usize = 1_000_000;
const PATHS: [usize; 2] = [250, 10_000];

/// Kept paths hold about this many numbers, within these numbers of paths.
const ROOM: usize = 16_000_000;
const KEPT: [usize; 2] = [4, 2000];

/// Of paths with no last step, this many steps are shown.
const ENDLESS_STEPS: usize = 100;

pub(super) struct Sample {
    pub simulation: Simulation,
    /// What runs along a path, and its value at each step that is shown.
    pub clock: &'static str,
    pub times: Vec<f64>,
}

impl Sample {
    /// The columns of the states come after `n` and `t`.
    pub const FIRST_STATE: usize = 2;

    pub fn new(solved: &Solved, seed: u64, observer: &dyn Observer) -> Result<Self, Error> {
        let run = |paths, keep| {
            solved.simulate(&Scenario { paths: Some(paths), keep, seed, ..Scenario::default() }, observer)
        };
        let (_, steps, columns) = run(KEPT[0], KEPT[0])?.paths.values.dim();
        let steps = solved.steps().map_or(steps, |steps| steps.len() + 1);
        let mut simulation = run(
            (WORK / (steps * solved.player()?.cost)).next_multiple_of(250).clamp(PATHS[0], PATHS[1]),
            (ROOM / (steps * columns)).clamp(KEPT[0], KEPT[1]),
        )?;

        if let Some((_, maker)) = solved.file().market() {
            let (times, values) = market::on_the_clock(simulation.paths.values.view(), maker.horizon);
            simulation.paths.values = values;
            return Ok(Self { simulation, clock: "time", times });
        }
        let is_continuous = solved.surface().is_some() || solved.file().plant().is_some();
        let clocks = simulation.paths.values.slice(s![.., .., usize::from(is_continuous)]);
        let mut times: Vec<_> =
            clocks.columns().into_iter().map(|clock| clock.fold(f64::NAN, |a, &b| a.max(b))).collect();
        if solved.file().plant().is_some() {
            times.truncate(settling_steps(simulation.paths.values.slice(s![0, .., Self::FIRST_STATE..columns - 1])));
        } else if solved.steps().is_none() {
            times.truncate(ENDLESS_STEPS + 1);
        }
        Ok(Self { simulation, clock: if is_continuous { "time" } else { "step" }, times })
    }

    /// A column, by path and step.
    pub fn column(&self, column: usize) -> ArrayView2<'_, f64> {
        self.simulation.paths.values.slice(s![.., .., column])
    }

    /// Whether there is more than one path to tell apart.
    pub fn is_random(&self) -> bool {
        self.simulation.summary.paths > 1
    }
}

/// The steps of a path, by step and column, until every column has come to rest; and half as many again.
fn settling_steps(path: ArrayView2<f64>) -> usize {
    let last_move = |column: ndarray::ArrayView1<f64>| {
        let rest = column.iter().rfind(|value| value.is_finite())?;
        let farthest = column.fold(0.0, |most: f64, value| most.max((value - rest).abs()));
        column.iter().rposition(|value| (value - rest).abs() > 0.01 * farthest)
    };
    path.columns().into_iter().filter_map(last_move).max().map_or(path.nrows(), |step| step + step / 2 + 2)
}
