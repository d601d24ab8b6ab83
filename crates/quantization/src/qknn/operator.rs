//! The expectation over one group of noisy states as a sparse matrix, and its action on a table.

use std::borrow::Cow;

use ndarray::{ArrayD, ArrayViewD, IxDyn};
use rayon::prelude::*;
use retrograde_core_types::{Block, Chance};
use retrograde_numerics::{Beyond, Grid, vectorised};

use super::integrator::Integrator;

/// Rows are built this many at a time.
const ROWS_AT_ONCE: usize = 32;

/// For each node of a grid of post-decision coordinates, the weight on each node of a grid of next states.
pub(super) struct Operator {
    pub from: Grid,
    pub to: Grid,
    pub beyond: Beyond,
    rows: Vec<Vec<(u32, f64)>>,
}

impl Operator {
    /// `chance` gives the coordinates of `to` from the `coordinates` of a post-decision point with `size` in all.
    /// `None` if it is not a number somewhere.
    pub fn new(
        chance: &Chance,
        integrator: &Integrator,
        step: usize,
        (coordinates, size): (&[usize], usize),
        from: Grid,
        (to, beyond): (Grid, Beyond),
    ) -> Option<Self> {
        let rows_from = |first: usize| {
            let own = from.points(first, ROWS_AT_ONCE.min(from.size() - first));
            let mut points = Block::filled(size, own.lanes(), 0.0);
            coordinates
                .iter()
                .enumerate()
                .for_each(|(row, &coordinate)| points.row_mut(coordinate).copy_from_slice(own.row(row)));
            let (mut landings, mut weights) = (vec![Vec::new(); to.axes().len()], Vec::new());
            integrator.visit(chance, step, &points, &mut |outcome, own| {
                landings
                    .iter_mut()
                    .enumerate()
                    .for_each(|(axis, landings)| landings.extend_from_slice(outcome.state(axis)));
                weights.extend_from_slice(own);
            });
            let sound = landings.iter().flatten().chain(&weights).all(|number| number.is_finite());
            sound.then(|| rows(&to, beyond, own.lanes(), &landings, &weights))
        };
        let firsts: Vec<_> = (0..from.size()).step_by(ROWS_AT_ONCE).collect();
        let rows = firsts.into_par_iter().map(rows_from).collect::<Option<Vec<_>>>()?;
        Some(Self { rows: rows.into_iter().flatten().collect(), from, to, beyond })
    }

    /// Sums over the leading axes of `values`, which are those of `to`, and puts those of `from` in their place.
    pub fn apply(&self, values: &ArrayViewD<f64>) -> ArrayD<f64> {
        let kept = &values.shape()[self.to.axes().len()..];
        let (width, values) = (kept.iter().product::<usize>(), flattened(values));
        let mut result = vec![0.0; self.rows.len() * width];
        let rows_per_task = (50_000 / (width * self.rows[0].len()).max(1)).max(1);
        result.par_chunks_mut(width).zip(&self.rows).with_min_len(rows_per_task).for_each(|(out, row)| {
            if width == 1 {
                out[0] = row.iter().map(|&(node, weight)| weight * values[node as usize]).sum();
                return;
            }
            vectorised(
                #[inline(always)]
                || {
                    for &(node, weight) in row {
                        out.iter_mut()
                            .zip(&values[node as usize * width..][..width])
                            .for_each(|(out, value)| *out += weight * value);
                    }
                },
            );
        });
        let shape: Vec<_> = self.from.axes().iter().map(|axis| axis.size()).chain(kept.iter().copied()).collect();
        ArrayD::from_shape_vec(IxDyn(&shape), result).expect("there is a value for each node")
    }
}

/// The entries of `array` in order. An assignment copies whole lines, where an iterator would step through every axis.
pub(super) fn flattened<'a>(array: &ArrayViewD<'a, f64>) -> Cow<'a, [f64]> {
    array.to_slice().map(Cow::Borrowed).unwrap_or_else(|| {
        let mut copy = ArrayD::zeros(array.raw_dim());
        copy.assign(array);
        copy.into_raw_vec_and_offset().0.into()
    })
}

/// Spreads each outcome's weight over the nodes around its landing. `weights`, and the `landings` on each axis, go by
/// outcome and then by lane.
fn rows(to: &Grid, beyond: Beyond, lanes: usize, landings: &[Vec<f64>], weights: &[f64]) -> Vec<Vec<(u32, f64)>> {
    let taps: Vec<_> = to.axes().iter().zip(landings).map(|(axis, landings)| axis.weights(landings, beyond)).collect();
    let mut dense = vec![0.0; to.size()];
    let row = |lane: usize| {
        let mut touched = [u32::MAX, 0];
        for entry in (lane..weights.len()).step_by(lanes) {
            spread(&taps, to.strides(), entry, (0, weights[entry]), &mut dense, &mut touched);
        }
        let entries = (touched[0]..=touched[1]).map(|node| (node, std::mem::take(&mut dense[node as usize])));
        entries.filter(|entry| entry.1.abs() > 1e-17).collect()
    };
    (0..lanes).map(row).collect()
}

fn spread(
    taps: &[Vec<[(u32, f64); 4]>],
    strides: &[usize],
    entry: usize,
    (offset, weight): (u32, f64),
    dense: &mut [f64],
    touched: &mut [u32; 2],
) {
    for &(node, share) in &taps[0][entry] {
        let (node, weight) = (offset + node * strides[0] as u32, weight * share);
        if taps.len() > 1 {
            spread(&taps[1..], &strides[1..], entry, (node, weight), dense, touched);
        } else {
            dense[node as usize] += weight;
            *touched = [touched[0].min(node), touched[1].max(node)];
        }
    }
}
