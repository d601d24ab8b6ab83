//! The backward pass.

use rayon::prelude::*;
use retrograde_core_types::{Block, SolveError, Watch, score};

use super::continuation::Continuation;
use super::effort::Effort;
use super::layout::Grids;
use super::policy::{GridPolicy, Layer};
use super::store::{Cloud, Store, Table};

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
    let task = format!("solving on {} points a step", sizes.iter().max().unwrap_or(&0));
    for (step, &size) in sizes.iter().enumerate().rev() {
        watch.working(&task, sizes.len() - 1 - step, sizes.len())?;
        let continuation = stored
            .as_mut()
            .map(|(own, post)| own.tabulate(step, &post[step], policy.later(step), watch))
            .transpose()?;
        let choices = over_points(size, watch, |first, count| {
            policy.choose(step, &mesh.points(step, first, count), continuation.as_ref())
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
            (Some(grids), None) => Store::Table(Table::new(grids.states[step].clone(), values)),
            _ => Store::Cloud(Cloud::new(&mesh.points(step, 0, size), values, neighbours.unwrap_or(1))),
        };
        policy.layers.push(Layer { value, continuation, controls });
    }
    Ok(())
}
