//! The expectation over one group of noisy states as a sparse matrix, and its action on a table.

use ndarray::{ArrayD, IxDyn};
use rayon::prelude::*;
use retrograde_core_types::{Block, Chance};
use retrograde_numerics::{Grid, Location, vectorised};

use super::integrator::Integrator;

/// Rows are built this many at a time.
const ROWS_AT_ONCE: usize = 32;

/// For each node of a grid of post-decision coordinates, the weight on each node of a grid of next states.
pub(super) struct Operator {
    pub from: Grid,
    pub to: Grid,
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
        to: Grid,
    ) -> Option<Self> {
        let rows_from = |first: usize| {
            let own = from.points(first, ROWS_AT_ONCE.min(from.size() - first));
            let mut points = Block::filled(size, own.lanes(), 0.0);
            coordinates
                .iter()
                .enumerate()
                .for_each(|(row, &coordinate)| points.row_mut(coordinate).copy_from_slice(own.row(row)));
            let (mut landings, mut weights) = (Vec::new(), Vec::new());
            integrator.visit(chance, step, &points, &mut |outcome, own| {
                landings.extend_from_slice(outcome.next());
                weights.extend_from_slice(own);
            });
            let sound = landings.iter().chain(&weights).all(|number| number.is_finite());
            sound.then(|| rows(&to, own.lanes(), &landings, &weights))
        };
        let firsts: Vec<_> = (0..from.size()).step_by(ROWS_AT_ONCE).collect();
        let rows = firsts.into_par_iter().map(rows_from).collect::<Option<Vec<_>>>()?;
        Some(Self { rows: rows.into_iter().flatten().collect(), from, to })
    }

    /// Sums over the leading axes of `values`, which are those of `to`, and puts those of `from` in their place.
    pub fn apply(&self, values: &ArrayD<f64>) -> ArrayD<f64> {
        let kept = &values.shape()[self.to.axes().len()..];
        let (width, values) = (kept.iter().product::<usize>(), values.as_standard_layout());
        let values = values.as_slice().expect("the layout is standard");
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

/// Spreads each outcome's weight over the nodes around its landing. Both lists go by outcome, then by lane.
fn rows(to: &Grid, lanes: usize, landings: &[f64], weights: &[f64]) -> Vec<Vec<(u32, f64)>> {
    let (mut dense, mut touched) = (vec![0.0; to.size()], Vec::new());
    let (mut spread, mut wider) = (Vec::new(), Vec::new());
    let row = |lane: usize| {
        for (landing, weights) in landings.chunks(lanes * to.axes().len()).zip(weights.chunks(lanes)) {
            spread.clear();
            spread.push((0, weights[lane]));
            for (index, (axis, &stride)) in to.axes().iter().zip(to.strides()).enumerate() {
                match axis.locate(landing[index * lanes + lane]) {
                    Location::Node(node) => spread.iter_mut().for_each(|entry| entry.0 += node * stride),
                    Location::Between(stencil) => {
                        let (taps, shares) = (stencil.taps(), stencil.weights());
                        wider.clear();
                        for &(node, weight) in &spread {
                            wider.extend((0..4).map(|tap| (node + taps[tap] * stride, weight * shares[tap])));
                        }
                        std::mem::swap(&mut spread, &mut wider);
                    }
                }
            }
            for &(node, weight) in &spread {
                if dense[node] == 0.0 {
                    touched.push(node);
                }
                dense[node] += weight;
            }
        }
        let entries = touched.drain(..).map(|node| (node as u32, std::mem::take(&mut dense[node])));
        entries.filter(|entry| entry.1.abs() > 1e-17).collect()
    };
    (0..lanes).map(row).collect()
}
