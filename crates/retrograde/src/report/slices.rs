//! The policy and the value function along one or two states, with the others held at their medians.

use std::time::Duration;

use ndarray::{Array2, Axis};
use retrograde_core_types::{Observer, StateKind, Watch};
use retrograde_report::{Cells, Chart, Ink, Layer, Mark, Panel, quantile, sorted};

use super::{Sample, market, paths, spread, varied};
use crate::{Error, Solved};

const MOST_STATES: usize = 3;
const MOST_CONTROLS: usize = 4;
const POINTS: usize = 60;
/// A policy whose decisions cost this much gets half as many points along each state.
const COSTLY: usize = 100;
/// How far through the horizon the snapshots are taken.
const SNAPSHOTS: [f64; 4] = [0.15, 0.4, 0.65, 0.9];

/// A state that plots run along.
struct Track {
    state: usize,
    name: String,
    points: Vec<f64>,
}

/// What to read at a state.
#[derive(Clone, Copy)]
enum Quantity {
    Value,
    Control(usize),
}

pub(super) struct Slices<'a> {
    solved: &'a Solved,
    sample: &'a Sample,
    watch: Watch<'a>,
    tracks: Vec<Track>,
    /// The steps of the sample at which something is decided, if they differ.
    steps: Option<usize>,
}

impl<'a> Slices<'a> {
    pub fn new(solved: &'a Solved, sample: &'a Sample, observer: &'a dyn Observer) -> Result<Self, Error> {
        let (problem, names) = (solved.problem()?, solved.state_names()?);
        let ranges: Vec<_> = spread(problem.spec().steps().unwrap_or(0) + 1, POINTS)
            .into_iter()
            .map(|step| problem.state_ranges(step))
            .collect();
        let is_market = solved.file().market().is_some();
        let count = if solved.player()?.cost < COSTLY { POINTS } else { POINTS / 2 };
        let moves = |&(state, name): &(usize, &String)| {
            let mut values = sample.column(Sample::FIRST_STATE + state).into_iter().filter(|value| value.is_finite());
            (!is_market || market::TRACKS.contains(&name.as_str()))
                && values.next().is_some_and(|first| values.any(|value| value != first))
        };
        let track = |(state, name): (usize, &String)| {
            let hull = |[lo, hi]: [f64; 2], own: &Vec<[f64; 2]>| [lo.min(own[state][0]), hi.max(own[state][1])];
            let visited = sorted(sample.column(Sample::FIRST_STATE + state).iter().copied());
            let kind = match &problem.spec().states[state].kind {
                StateKind::Real if solved.is_listed() => {
                    StateKind::Values(visited.chunk_by(|a, b| a == b).map(|run| run[0]).collect())
                }
                kind => kind.clone(),
            };
            let mut points = points(&kind, &visited, ranges.iter().fold([f64::NAN; 2], hull), count);
            // A best queue that is empty would move the spread.
            points.retain(|&lots| lots > 0.0 || !is_market || name == market::TRACKS[0]);
            Track { state, name: name.clone(), points }
        };
        let tracks =
            varied(names.iter().enumerate().filter(moves), |own| own.1, MOST_STATES).into_iter().map(track).collect();
        let steps = solved.steps().map(|steps| steps.len().min(sample.times.len()));
        let steps = if is_market { Some(sample.times.len() - 1) } else { steps };
        Ok(Self { solved, sample, watch: Watch::new(observer, Duration::MAX), tracks, steps })
    }

    /// The steps of the snapshots, with their labels.
    fn snapshots(&self) -> Vec<(usize, String)> {
        let Some(steps) = self.steps else { return vec![(0, String::new())] };
        let mut chosen: Vec<_> = SNAPSHOTS.iter().map(|share| (share * steps as f64) as usize).collect();
        chosen.dedup();
        let label =
            |step: usize| format!("{} {}", self.sample.clock, retrograde_core_types::readable(self.sample.times[step]));
        chosen.into_iter().map(|step| (step, label(step))).collect()
    }

    /// A quantity at every combination of the points of `tracks`, the last varying fastest. It is not a number where
    /// the policy was not trained, or the state is one to avoid.
    fn read(&self, quantity: Quantity, step: usize, tracks: &[&Track]) -> Result<Vec<f64>, Error> {
        let (solved, date) = (self.solved, self.sample.simulation.summary.first_step + step);
        self.watch.working("drawing", step, self.steps.unwrap_or(1)).map_err(Error::NoAnswer)?;
        let median = |state: usize| {
            let values = self.sample.column(Sample::FIRST_STATE + state);
            let seen = if self.steps.is_some() { values.column(step) } else { values.column(values.ncols() / 2) };
            quantile(&sorted(seen.iter().copied()), 0.5)
        };
        let (region, count) = (solved.region(date)?, tracks.iter().map(|track| track.points.len()).product());
        let is_market = solved.file().market().is_some();
        let medians = if is_market { solved.initial_state()? } else { (0..region.len()).map(median).collect() };
        let (mut states, mut stride) =
            (Array2::from_shape_fn((count, region.len()), |(_, state)| medians[state]), count);
        for Track { state, points, .. } in tracks {
            stride /= points.len();
            for (row, entry) in states.column_mut(*state).iter_mut().enumerate() {
                let point = points[row / stride % points.len()];
                *entry = if (region[*state][0]..=region[*state][1]).contains(&point) { point } else { f64::NAN };
            }
        }
        if is_market {
            market::stand_first(solved.state_names()?, self.sample.times[step], states.view_mut());
        }
        let inside: Vec<_> = (0..count).filter(|&row| states.row(row).iter().all(|entry| entry.is_finite())).collect();
        let states = states.select(Axis(0), &inside);
        let values = solved.value(date, states.view())?;
        let found = match quantity {
            Quantity::Value => values.clone(),
            Quantity::Control(control) => solved.decide(date, states.view())?.column(control).to_owned(),
        };
        let mut all = vec![f64::NAN; count];
        for ((row, found), _) in inside.into_iter().zip(found).zip(values).filter(|(_, value)| !value.is_infinite()) {
            all[row] = found;
        }
        Ok(all)
    }

    fn caption(&self, what: &str, shown: usize) -> String {
        let has_others = self.solved.state_names().is_ok_and(|names| names.len() > shown);
        let others = match self.solved.file().market() {
            Some(_) => " The rest is as at the start, with her orders first in the best queues.",
            None if has_others => " Other states are at their medians.",
            None => "",
        };
        format!("{what}{others} Blank where the policy was not trained.")
    }

    /// For each track, a line for each snapshot.
    fn curves(&self, quantity: Quantity, name: &str) -> Result<Vec<(String, Chart)>, Error> {
        let snapshots = self.snapshots();
        let view = |track: &Track| {
            let line = |(index, (step, label)): (usize, &(usize, String))| {
                let points = track.points.iter().zip(self.read(quantity, *step, &[track])?).map(|(&x, y)| [x, y]);
                Ok(Layer::new(label, Ink::Sequence(index as f64 / 3.0), Mark::Line(points.collect())))
            };
            let lines = snapshots.iter().enumerate().map(line).collect::<Result<_, Error>>()?;
            Ok((track.name.clone(), Chart::new(&track.name, name, lines)))
        };
        self.tracks.iter().map(view).collect()
    }

    pub fn value_function(&self) -> Result<Panel, Error> {
        let is_average = self.solved.problem()?.spec().horizon == retrograde_core_types::Horizon::Average;
        let what = if is_average {
            "What each state is worth beside the others."
        } else {
            "What is still to come, from each state."
        };
        Ok(Panel::tabbed("The value function", self.caption(what, 1), self.curves(Quantity::Value, "value")?))
    }

    fn cells(&self, name: &str, xs: Vec<f64>, ys: Vec<f64>, values: Vec<f64>) -> Result<Layer, Error> {
        let names = match self.solved.file().market() {
            Some(_) => vec!["stay out".into(), "quote".into()],
            None if self.solved.problem()?.spec().stopping => vec!["go on".into(), "stop".into()],
            None => Vec::new(),
        };
        Ok(Layer::new(
            if names.is_empty() { name } else { "decision" },
            Ink::Main,
            Mark::Cells(Cells { xs, ys, values, names }),
        ))
    }

    fn over_time(&self, quantity: Quantity, name: &str, steps: usize) -> Result<Panel, Error> {
        let steps = spread(steps, POINTS);
        let view = |track: &Track| {
            let columns =
                steps.iter().map(|&step| self.read(quantity, step, &[track])).collect::<Result<Vec<_>, _>>()?;
            let times = steps.iter().map(|&step| self.sample.times[step]).collect();
            let median = paths::fan(&self.sample.times, self.sample.column(Sample::FIRST_STATE + track.state)).median();
            let layers = vec![
                self.cells(name, times, track.points.clone(), columns.concat())?,
                Layer::new("median path", Ink::Guide, median),
            ];
            Ok((track.name.clone(), Chart::new(self.sample.clock, &track.name, layers)))
        };
        let views = self.tracks.iter().map(view).collect::<Result<_, Error>>()?;
        Ok(Panel::tabbed(format!("{name} over time"), self.caption("By time and one state.", 1), views))
    }

    fn by_states(&self, quantity: Quantity, name: &str) -> Result<Panel, Error> {
        // For a maker, the two best queues say more than the inventory and one of them.
        let first = usize::from(self.solved.file().market().is_some() && self.tracks.len() > 2);
        let [across, up, ..] = &self.tracks[first..] else {
            return Ok(Panel::tabbed(
                format!("{name} by state"),
                self.caption("Against one state.", 1),
                self.curves(quantity, name)?,
            ));
        };
        let view = |(step, label): (usize, String)| {
            let cells =
                self.cells(name, across.points.clone(), up.points.clone(), self.read(quantity, step, &[across, up])?)?;
            Ok((label, Chart::new(&across.name, &up.name, vec![cells])))
        };
        let views = self.snapshots().into_iter().map(view).collect::<Result<_, Error>>()?;
        Ok(Panel::tabbed(format!("{name} by {} and {}", across.name, up.name), self.caption("At one time.", 2), views))
    }

    /// For each of the first few controls: a map over time, and maps or curves over the states.
    pub fn decisions(&self) -> Result<Vec<Panel>, Error> {
        let mut panels = Vec::new();
        for (control, name) in varied(self.solved.control_names()?.iter().enumerate(), |own| own.1, MOST_CONTROLS) {
            let quantity = Quantity::Control(control);
            panels.extend(self.steps.map(|steps| self.over_time(quantity, name, steps)).transpose()?);
            panels.push(self.by_states(quantity, name)?);
        }
        Ok(panels)
    }
}

/// Where to read a state: a little beyond the sorted values that paths have `visited`, and out to the ends of its
/// range where those are not far off.
fn points(kind: &StateKind, visited: &[f64], [least, most]: [f64; 2], most_points: usize) -> Vec<f64> {
    let tail = if quantile(visited, 0.005) < quantile(visited, 0.995) { 0.005 } else { 0.0 };
    let (low, high) = (quantile(visited, tail), quantile(visited, 1.0 - tail));
    let width = high - low;
    let low = if low - least <= 1.5 * width { least } else { low - 0.15 * width };
    let high = if most - high <= 1.5 * width { most } else { high + 0.15 * width };
    match kind {
        StateKind::Values(values) => spread(values.len(), most_points).into_iter().map(|index| values[index]).collect(),
        StateKind::Integer => {
            let count = (high.floor() - low.ceil()).min(1e15) as usize + 1;
            spread(count, most_points).into_iter().map(|index| low.ceil() + index as f64).collect()
        }
        StateKind::Real => {
            (0..most_points).map(|index| low + (high - low) * (index as f64 + 0.5) / most_points as f64).collect()
        }
    }
}
