//! What lies ahead of each post-decision point, worked out once and stored.

use ndarray::{ArrayD, IxDyn};
use retrograde_core_types::{Chance, Coordinate, Outcome, SolveError, Stages, Watch, score};
use retrograde_numerics::Grid;

use super::backward::over_points;
use super::effort::Effort;
use super::factor::{Group, Label, arranged, groups};
use super::integrator::Integrator;
use super::operator::flattened;
use super::policy::Later;
use super::store::Table;

pub(super) struct Continuation<'a> {
    stages: &'a Stages,
    whole: Integrator,
    /// For the last step, where the terminal payoff is read exactly, kinks and all.
    last: Integrator,
    /// The groups, and the part of the step that pays; `None` if the step does not fall apart so.
    parts: Option<(Vec<Group>, Chance, Integrator)>,
}

impl<'a> Continuation<'a> {
    pub fn new(stages: &'a Stages, effort: Effort) -> Self {
        let (ahead, finer) = (stages.ahead(), Effort { level: effort.level + 2, ..effort });
        let parts = groups(stages, effort).zip(ahead.part(&[], true)).map(|(groups, paying)| {
            let integrator = Integrator::new(&paying, effort, true);
            (groups, paying, integrator)
        });
        Self { stages, whole: Integrator::new(ahead, effort, true), last: Integrator::new(ahead, finer, true), parts }
    }

    pub fn tabulate(&mut self, step: usize, grid: &Grid, later: Later, watch: &Watch) -> Result<Table, SolveError> {
        let points = |first, count| grid.points(first, count);
        let means = later.table().and_then(|table| self.by_operators(step, grid, table));
        let values = match (means, &self.parts) {
            (Some(mut means), Some((_, paying, _))) if paying.is_neutral() => {
                means.iter_mut().for_each(|mean| *mean = score::of_reward(*mean));
                return Ok(Table::new(grid.clone(), means));
            }
            (Some(means), Some((_, paying, integrator))) => over_points(grid.size(), watch, |first, count| {
                let mut out = vec![0.0; count];
                let ahead = |_: &Outcome, out: &mut [f64]| out.copy_from_slice(&means[first..first + count]);
                integrator.expect(paying, step, &points(first, count), Some(&ahead), &mut out);
                out
            })?,
            _ => {
                let affordable = grid.size() * self.last.size() < 5_000_000;
                let integrator =
                    if matches!(later, Later::Terminal(_)) && affordable { &self.last } else { &self.whole };
                over_points(grid.size(), watch, |first, count| {
                    let mut out = vec![0.0; count];
                    let ahead = |outcome: &Outcome, out: &mut [f64]| later.read(outcome, out);
                    integrator.expect(self.stages.ahead(), step, &points(first, count), Some(&ahead), &mut out);
                    out
                })?
            }
        };
        Ok(Table::new(grid.clone(), values.concat()))
    }

    /// The mean of `later` from each node of `grid`, if it can be had by one sparse product for each group.
    fn by_operators(&mut self, step: usize, grid: &Grid, later: &Table) -> Option<Vec<f64>> {
        let ((groups, ..), values, post) = (self.parts.as_mut()?, later.plain_values()?, self.stages.post());
        // Cubic weights can be negative, which would turn trouble into reward unless it fills whole lines.
        let spills = |&state: &usize| {
            let (stride, size) = (later.grid.strides()[state], later.grid.axes()[state].size());
            let differs = |node: usize| {
                values[node] != values[node + stride] && score::is_trouble(values[node].min(values[node + stride]))
            };
            (0..values.len()).any(|node| node / stride % size + 1 < size && differs(node))
        };
        if values.iter().any(|&value| score::is_trouble(value))
            && groups.iter().flat_map(|group| &group.states).any(spills)
        {
            return None;
        }
        let label = |state| {
            post.iter().position(|at| *at == Coordinate::Settled(state)).map_or(Label::Next(state), Label::Post)
        };
        let mut labels: Vec<_> = (0..later.grid.axes().len()).map(label).collect();
        let shape: Vec<_> = later.grid.axes().iter().map(|axis| axis.size()).collect();
        let mut array = ArrayD::from_shape_vec(IxDyn(&shape), values.to_vec()).ok()?;
        for group in groups {
            array = group.apply(step, grid, later, array.view(), &mut labels)?;
        }
        let wanted: Vec<_> = (0..post.len()).map(Label::Post).collect();
        for &unused in &wanted {
            if !labels.contains(&unused) {
                array = array.insert_axis(ndarray::Axis(labels.len()));
                labels.push(unused);
            }
        }
        let shape: Vec<_> = grid.axes().iter().map(|axis| axis.size()).collect();
        let array = arranged(array.view(), &mut labels, &wanted);
        Some(flattened(&array.broadcast(IxDyn(&shape))?).into_owned())
    }
}
