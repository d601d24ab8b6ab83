//! Runs a solved model's policy on fresh paths or along a history, in its own world or in another.

mod history;
mod record;
mod root;
mod summary;
mod tally;

use std::path::Path;
use std::time::Duration;

use ndarray::{Array3, s};
use rayon::prelude::*;
use retrograde_core_types::{Horizon, Observer, Purpose, SolveError, Watch, readable, stream};
use retrograde_model_file::{self as model_file, Columns, ModelFile, Override};

pub(crate) use self::record::states_in;
pub use self::summary::{Paths, Simulation, Statistics, Summary};
use self::tally::{Notebook, Tally};
use crate::output::cannot_write;
use crate::world::{Player, Walker, World, definitions};
use crate::{Error, Solved, write_atomically};

const MOST_PATHS: usize = 100_000_000;
const MOST_STEPS: usize = 1_000_000;
const MOST_KEPT_ENTRIES: usize = 1 << 28;

/// By default paths take about this many plain decisions in all, within these numbers of paths.
const USUAL_WORK: usize = 4_000_000;
const USUAL_PATHS: [usize; 2] = [250, 10_000];

/// A stationary model runs for at least this many steps by default, and until its discount is [`FAINT`].
const LONG_RUN: usize = 1000;
const FAINT: f64 = 1e-5;

/// What to simulate.
#[derive(Clone, Debug, Default)]
pub struct Scenario {
    /// The number of paths; by default 10,000, or fewer if they are long.
    pub paths: Option<usize>,
    /// For a model with no last step, the length of a path.
    pub steps: Option<usize>,
    /// Fixes the paths, at any number of threads.
    pub seed: u64,
    /// How the world differs from the one that the policy was made for. The policy does not change.
    pub overrides: Vec<Override>,
    /// A record to follow, in place of fresh paths. See [`Solved::column_names`].
    pub history: Option<Columns>,
    /// How many paths to give back whole.
    pub keep: usize,
}

/// Takes the names of the columns, a path's number and its rows.
type Sink<'a> = &'a mut dyn FnMut(&[String], usize, &[f64]) -> Result<(), Error>;

/// `name`, with underscores after it if the model has taken it.
pub(crate) fn unused_name(name: &str, taken: &[String]) -> String {
    if taken.iter().any(|own| own == name) { unused_name(&format!("{name}_"), taken) } else { name.into() }
}

impl Solved {
    /// Runs the policy, on the threads of the current `rayon` pool.
    pub fn simulate(&self, scenario: &Scenario, observer: &dyn Observer) -> Result<Simulation, Error> {
        self.run(scenario, None, observer)
    }

    /// The same, and writes every path to a CSV file with a row for each step.
    pub fn simulate_to_csv(
        &self,
        scenario: &Scenario,
        path: &Path,
        observer: &dyn Observer,
    ) -> Result<Simulation, Error> {
        write_atomically(path, |file| {
            let (mut table, failed) = (csv::Writer::from_writer(file), |error| cannot_write(path, error));
            let mut write = |columns: &[String], number: usize, rows: &[f64]| {
                if number == 0 {
                    table.write_record([&unused_name("path", columns)].into_iter().chain(columns)).map_err(failed)?;
                }
                rows.chunks(columns.len()).try_for_each(|row| {
                    let cells: Vec<_> = row[1..].iter().map(|&cell| (!cell.is_nan()).then_some(cell + 0.0)).collect();
                    table.serialize((number, row[0] as usize, cells)).map_err(failed)
                })
            };
            let simulation = self.run(scenario, Some(&mut write), observer)?;
            table.flush().map_err(|error| cannot_write(path, error)).map(|()| simulation)
        })
    }

    fn run(&self, scenario: &Scenario, sink: Option<Sink>, observer: &dyn Observer) -> Result<Simulation, Error> {
        let player = self.player()?;
        let file =
            if scenario.overrides.is_empty() { self.file().clone() } else { self.file().with(&scenario.overrides)? };
        if file.plant().is_some_and(|plant| !plant.has_rates) {
            return Err(Error::input("this plant has no `rate`, so it cannot be simulated"));
        }
        let mut world = if scenario.overrides.is_empty() { player.world.clone() } else { self.other_world(&file)? };
        let model = world.compiled.as_ref().map(|compiled| compiled.model().clone());
        let (mut defined, mut notes) =
            (model.as_ref().map_or(Vec::new(), |model| definitions(&file, model)), Vec::new());
        if let Some(history) = &scenario.history {
            let model = model.filter(|_| file.plant().is_none());
            let model = model.ok_or_else(|| Error::input("this kind of model cannot follow a history"))?;
            let replay = history::replay(&model, &mut defined, history, &mut notes)?;
            world = World::of_model(&replay).map_err(|fault| file.locate(&fault))?;
        }
        let walker = Walker::new(player, &world, length(player, &world, scenario.steps)?);
        let is_sure = scenario.history.is_some() || world.spec().sources.is_empty();
        let usual =
            || (USUAL_WORK / walker.work()).next_multiple_of(USUAL_PATHS[0]).clamp(USUAL_PATHS[0], USUAL_PATHS[1]);
        let paths = if is_sure { 1 } else { scenario.paths.unwrap_or_else(usual) };
        if !(1..=MOST_PATHS).contains(&paths) {
            return Err(Error::input(format!("the number of paths must be from 1 to {MOST_PATHS}")));
        }
        let notebook = Notebook::new(self, walker, defined)?;
        let mut tally = gather(&notebook, paths, scenario, sink, &file, &Watch::new(observer, Duration::MAX))?;
        if scenario.history.is_some() && player.world.spec().horizon == Horizon::Average {
            tally.payoffs[0] /= notebook.walker.steps as f64;
        }
        let kept = kept_paths(notebook.columns.clone(), &tally.rows)?;
        let payoffs = tally.payoffs.clone().into();
        let mut summary = summarise(&notebook, tally, scenario.seed, notes);
        summary.policy_stderr = if is_sure { 0.0 } else { summary.policy_stderr };
        Ok(Simulation { summary, payoffs, paths: kept })
    }

    /// The world of a variant of the model, if the policy can play in it.
    pub(crate) fn other_world(&self, file: &ModelFile) -> Result<World, Error> {
        let (own, other) = (&self.player()?.world, self.rule.world(file)?);
        let names = |world: &World| {
            let spec = world.spec();
            let controls = spec.controls.iter().map(|control| control.name.clone());
            spec.states.iter().map(|state| state.name.clone()).chain(controls).collect::<Vec<_>>()
        };
        let change = match self.steps() {
            Some(steps) if steps.end != file.model().steps => "the number of steps",
            _ if names(own) != names(&other) => "the states or the controls",
            _ => return Ok(other),
        };
        let error = model_file::Error::new(format!("this changes {change}, which the policy is made for"));
        Err(error.help("solve the model again with that change").into())
    }
}

/// The steps of a path, where the model does not say.
pub(crate) fn length(player: &Player, world: &World, asked: Option<usize>) -> Result<usize, Error> {
    match (asked, world.spec().horizon) {
        (Some(_), Horizon::Steps(_)) => {
            Err(Error::input("these paths have a last step, so their length cannot be set"))
        }
        (Some(steps @ 1..=MOST_STEPS), _) => Ok(steps),
        (Some(_), _) => Err(Error::input(format!("the number of steps must be from 1 to {MOST_STEPS}"))),
        (None, Horizon::Discounted) => {
            let (mut faint, rng) = (LONG_RUN as f64, &mut stream(0, Purpose::Pilot, 0));
            // A fault will be met again, and reported, on the paths themselves.
            let _ = Walker::new(player, world, 64).run(1, rng, &Watch::default(), |moment| {
                faint = FAINT.ln() / moment.weights[0].ln().min(-1e-9) * moment.step as f64;
            });
            Ok((faint as usize).clamp(LONG_RUN, MOST_STEPS / 10))
        }
        (None, Horizon::Average) => Ok(2 * LONG_RUN),
        (None, _) => Ok(MOST_STEPS),
    }
}

fn gather(
    notebook: &Notebook,
    paths: usize,
    scenario: &Scenario,
    mut sink: Option<Sink>,
    file: &ModelFile,
    watch: &Watch,
) -> Result<Tally, Error> {
    // Each block holds its rows until they are written, so long paths go fewer to a block.
    let lanes = if notebook.walker.steps <= 2 * LONG_RUN { 256 } else { 64 };
    let (blocks, written) = (paths.div_ceil(lanes), if sink.is_some() { paths } else { scenario.keep });
    let block = |block: usize| -> Result<Tally, SolveError> {
        let count = lanes.min(paths - block * lanes);
        let rows = vec![Vec::new(); written.saturating_sub(block * lanes).min(count)];
        let mut tally = Tally { rows, ..Tally::default() };
        let rng = &mut stream(scenario.seed, Purpose::Evaluation, 1 << 61 | block as u64);
        let payoffs = notebook.walker.run(count, rng, watch, |moment| notebook.note(moment, &mut tally))?;
        Ok(Tally { payoffs, ..tally })
    };
    let (mut all, round) = (Tally::default(), rayon::current_num_threads() * if sink.is_some() { 1 } else { 8 });
    let mut entries = 0;
    for first in (0..blocks).step_by(round) {
        let failed = |error| Error::of_solve(error, file);
        watch.working("simulating", first * lanes, paths).map_err(failed)?;
        for tally in (first..blocks.min(first + round)).into_par_iter().map(block).collect::<Vec<_>>() {
            let mut tally = tally.map_err(failed)?;
            for (rows, number) in std::mem::take(&mut tally.rows).into_iter().zip(all.payoffs.len()..) {
                sink.as_mut().map_or(Ok(()), |sink| sink(&notebook.columns, number, &rows))?;
                entries += if number < scenario.keep { rows.len() } else { 0 };
                all.rows.extend((number < scenario.keep).then_some(rows));
            }
            check_room(entries)?;
            all.merge(tally);
        }
    }
    Ok(all)
}

fn check_room(entries: usize) -> Result<(), Error> {
    if entries <= MOST_KEPT_ENTRIES {
        Ok(())
    } else {
        Err(Error::input("the kept paths would take over 2 GiB; keep fewer, or write them to a file"))
    }
}

fn kept_paths(columns: Vec<String>, rows: &[Vec<f64>]) -> Result<Paths, Error> {
    let longest = rows.iter().map(Vec::len).max().unwrap_or(0);
    check_room(rows.len() * longest)?;
    let mut values = Array3::from_elem((rows.len(), longest / columns.len(), columns.len()), f64::NAN);
    for (path, rows) in rows.iter().enumerate() {
        values.slice_mut(s![path, .., ..]).iter_mut().zip(rows).for_each(|(value, entry)| *value = *entry);
    }
    Ok(Paths { columns, values })
}

fn summarise(notebook: &Notebook, mut tally: Tally, seed: u64, mut notes: Vec<String>) -> Summary {
    let (world, paths) = (notebook.walker.world, tally.payoffs.len());
    let (spec, law) = (world.spec(), Statistics::of(&mut tally.payoffs));
    if spec.objective.sign() < 0.0 {
        tally.payoffs.reverse();
    }
    let steps = tally.sums.len() - usize::from(tally.unfinished > 0);
    let means = |names: &[String], first: usize, steps: usize| {
        let by_step = |row: usize| tally.sums[..steps].iter().map(|sums| sums[row][0] / sums[row][1]).collect();
        names.iter().zip(first..).map(|(name, row)| (name.clone(), by_step(row))).collect()
    };
    let [outside_share, adjusted_share] =
        [tally.outside, tally.adjusted].map(|count| count as f64 / tally.decisions as f64);
    let percent = |share: f64| readable(format!("{:.1e}", 100.0 * share).parse().unwrap_or(share));
    if outside_share > 0.002 {
        notes.push(format!(
            "{}% of the decisions were made outside the region where the policy was trained",
            percent(outside_share)
        ));
    }
    if adjusted_share > 0.0 {
        notes.push(format!(
            "{}% of the decisions were not admissible here, and gave way to the nearest that was",
            percent(adjusted_share)
        ));
    }
    if spec.horizon == Horizon::Absorption && tally.unfinished > 0 {
        notes.push(format!("{} paths had not ended, and got the value function for the rest", tally.unfinished));
    }
    let late = world.states.iter().chain(&world.controls).zip(&mut tally.late).filter(|(_, late)| !late.is_empty());
    Summary {
        policy_value: law.mean,
        policy_stderr: if paths > 1 { law.standard_deviation / (paths as f64).sqrt() } else { f64::NAN },
        paths,
        first_step: spec.clock.start,
        steps,
        seed,
        standard_deviation: law.standard_deviation,
        quantiles: law.quantiles,
        expected_shortfall: summary::shortfalls(tally.payoffs.iter().copied()),
        expected_states: means(&world.states, 0, tally.sums.len()),
        expected_controls: means(&world.controls, world.states.len(), steps),
        survival: tally.reached.iter().map(|&count| count as f64 / paths as f64).collect(),
        exercise_probabilities: spec
            .stopping
            .then(|| tally.sums.iter().map(|sums| sums[world.states.len()][0] / paths as f64).collect()),
        long_run: notebook.is_long_run.then(|| late.map(|(name, late)| (name.clone(), Statistics::of(late))).collect()),
        outside_share,
        adjusted_share,
        notes,
    }
}
