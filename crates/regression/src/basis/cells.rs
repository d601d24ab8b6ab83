//! Cells of equal mass: slices along one feature, each cut again along the next.

use retrograde_numerics::Block;
use serde::{Deserialize, Serialize};

/// Only this many leading features are cut.
const MOST_CUT: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Cells(Vec<Cut>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Cut {
    feature: usize,
    slices: usize,
    /// The inner edges of the slices, for each cell of the earlier cuts in turn.
    edges: Vec<f64>,
}

impl Cells {
    /// At most `most` cells. Earlier features get any slices that cannot be shared evenly.
    pub fn new(sample: &Block, features: &[usize], most: usize) -> Self {
        let mut slices = vec![1; features.len().min(MOST_CUT)];
        for index in (0..slices.len()).cycle() {
            if slices.iter().product::<usize>() / slices[index] * (slices[index] + 1) > most {
                break;
            }
            slices[index] += 1;
        }
        let mut cells = Self(Vec::new());
        for (&feature, slices) in features.iter().zip(slices).filter(|&(_, slices)| slices > 1) {
            let mut members = vec![Vec::new(); cells.count()];
            cells
                .locate(sample)
                .into_iter()
                .zip(sample.row(feature))
                .for_each(|(cell, &value)| members[cell].push(value));
            let mut edges = Vec::new();
            for mut values in members {
                values.sort_unstable_by(f64::total_cmp);
                // An edge at the greatest value would leave an empty slice for fresh paths to fall into.
                let edge = |slice| values.get(slice * values.len() / slices).filter(|&edge| Some(edge) < values.last());
                edges.extend((1..slices).map(|slice| edge(slice).copied().unwrap_or(f64::INFINITY)));
            }
            cells.0.push(Cut { feature, slices, edges });
        }
        cells
    }

    /// Whether cells that have been read back are sound, for so many features.
    pub fn fit(&self, features: usize) -> bool {
        let cut = |cells: usize, Cut { feature, slices, edges }: &Cut| {
            let has_edges = *slices > 1 && cells.checked_mul(slices - 1) == Some(edges.len());
            (has_edges && *feature < features).then(|| cells * slices)
        };
        self.0.iter().try_fold(1, cut).is_some()
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|cut| cut.slices).product()
    }

    pub fn locate(&self, features: &Block) -> Vec<usize> {
        let mut cells = vec![0; features.lanes()];
        for Cut { feature, slices, edges } in &self.0 {
            for (cell, value) in cells.iter_mut().zip(features.row(*feature)) {
                *cell =
                    *cell * slices + edges[*cell * (slices - 1)..][..slices - 1].partition_point(|edge| edge < value);
            }
        }
        cells
    }
}
