//! The backward pass.

use rayon::prelude::*;
use retrograde_core_types::{Block, ControlSpec, SolveError, Watch, score};

use super::continuation::Continuation;
use super::effort::Effort;
use super::layout::Grids;
use super::policy::{GridPolicy, Layer, Scan};
use super::store::{Cloud, Store, Table};

/// At least this many points of a step get both scans, to see whether the quick one will do for the rest.
const AUDITED: usize = 32;

/// A search seldom loses all that it may, so a scan may lose this many times that.
const HARMLESS: f64 = 4.0;

/// A loss of this many times what a search may lose shows a second peak. Other steps' samples may miss theirs, so all
/// get the full scan from then on.
const MISSED_PEAK: f64 = 1000.0;

/// The points of each step.
pub(super) enum Mesh {
    Product(Grids),
    Scattered(Vec<Block>),
}

impl Mesh {
    pub fn sizes(&self) -> Vec<usize> {
        match self {
            Self::Product(grids) => grids.states[..grids.states.len() - 1].iter().map(|grid| grid.size()).collect(),
            Self::Scattered(clouds) => clouds.iter().map(Block::lanes).collect(),
        }
    }

    /// About `count` points from all over, other ones at each step.
    fn sample(&self, step: usize, count: usize) -> Block {
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let size = match self {
            Self::Product(grids) => grids.states[step].size(),
            Self::Scattered(clouds) => clouds[step].lanes(),
        };
        let pick = |index: usize| {
            self.points(step, (((step * count + index) as f64 * GOLDEN).fract() * size as f64) as usize, 1)
        };
        let mut points = Block::scratch(pick(0).rows(), count);
        (0..count).for_each(|lane| points.copy_lane(lane, &pick(lane), 0));
        points
    }

    fn points(&self, step: usize, first: usize, count: usize) -> Block {
        match self {
            Self::Product(grids) => grids.states[step].points(first, count),
            Self::Scattered(clouds) => clouds[step].gather(&(first..first + count).collect::<Vec<_>>()),
        }
    }
}

/// Runs `work(first, count)` over blocks of `size` points on all threads. The blocks do not depend on how many.
pub(super) fn over_points<T: Send>(
    size: usize,
    watch: &Watch,
    work: impl Fn(usize, usize) -> T + Sync,
) -> Result<Vec<T>, SolveError> {
    let lanes = size.div_ceil(size.div_ceil(256).next_multiple_of(2)).max(32);
    let block = |index: usize| watch.check().map(|()| work(index * lanes, lanes.min(size - index * lanes)));
    (0..size.div_ceil(lanes)).into_par_iter().map(block).collect()
}

/// Fills `policy` from the last step to the first. With `neighbours`, values are read from that many nearest points.
pub(super) fn induct(
    policy: &mut GridPolicy,
    mesh: &Mesh,
    neighbours: Option<usize>,
    effort: Effort,
    watch: &Watch,
) -> Result<(), SolveError> {
    let (stages, sizes) = (policy.stages().clone(), mesh.sizes());
    let grids = if let Mesh::Product(grids) = mesh { Some(grids) } else { None };
    let mut stored =
        grids.filter(|grids| !grids.post.is_empty()).map(|grids| (Continuation::new(&stages, effort), &grids.post));
    let coupled = grids.is_some_and(|grids| grids.coupled);
    let task = format!("solving on {} points a step", sizes.iter().max().unwrap_or(&0));
    let has_range = |control: &ControlSpec| control.range.is_some() && !control.integer;
    let mut may_hurry = stages.problem().spec().controls.iter().any(has_range);
    for (step, &size) in sizes.iter().enumerate().rev() {
        watch.working(&task, sizes.len() - 1 - step, sizes.len())?;
        let continuation = stored
            .as_mut()
            .map(|(own, post)| own.tabulate(step, &post[step], policy.later(step), watch))
            .transpose()?
            .map(|table| table.with_trend(coupled));
        let mut scan = Scan::Full;
        if may_hurry && size >= 4 * AUDITED {
            let loss = policy.audit(step, &mesh.sample(step, AUDITED.max(size / 64)), continuation.as_ref());
            scan = if loss < HARMLESS { Scan::Quick } else { Scan::Full };
            may_hurry = loss < MISSED_PEAK;
        }
        let choices = over_points(size, watch, |first, count| {
            policy.choose(step, &mesh.points(step, first, count), continuation.as_ref(), scan)
        })?;
        let values =
            choices.iter().flat_map(|choice| choice.scores.row(0)).map(|score| score.max(score::DEAD_END)).collect();
        let controls = grids.is_some_and(|grids| grids.exact).then(|| {
            let mut controls = Block::scratch(choices[0].controls.rows(), size);
            let lanes = choices
                .iter()
                .flat_map(|choice| (0..choice.controls.lanes()).map(move |lane| (&choice.controls, lane)));
            lanes.enumerate().for_each(|(node, (from, lane))| controls.copy_lane(node, from, lane));
            controls
        });
        let value = match (grids, neighbours) {
            (Some(grids), None) => Store::Table(Table::new(grids.states[step].clone(), values).with_trend(coupled)),
            _ => Store::Cloud(Cloud::new(&mesh.points(step, 0, size), values, neighbours.unwrap_or(1))),
        };
        policy.layers.push(Layer { value, continuation, controls, scan });
    }
    Ok(())
}
