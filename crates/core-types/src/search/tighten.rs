//! Narrows a component's range to the part that the limits allow, so that the search can land on their edges.

use super::line::anchor;
use super::{Front, Run};
use crate::Block;

/// An open end is tested this many scales out.
const FAR: f64 = 1e6;

/// The shortest move towards an edge, as a share of the gap.
const NUDGE: f64 = 1e-7;
const MOST_ROUNDS: usize = 60;

pub(super) struct Range {
    pub lo: Block,
    pub hi: Block,
    /// The lanes where the declared range is empty, and by how many tolerances.
    pub empty: Vec<(usize, f64)>,
}

/// The range of `control`, given the outer components and whatever the `inner` ones turn out to be.
/// Where the limits allow nothing, it is the one point that misses them least.
pub(super) fn range(run: &Run, control: usize, inner: &[usize], front: &mut Front) -> Range {
    let [mut floor, mut ceiling] = [0, 1].map(|row| run.domain_row(control, row, &front.lanes));
    let (integer, rounding) = (run.spec(control).integer, 1e-9 * run.slack * run.search.scales[control]);
    let mut empty = Vec::new();
    for (lane, (lo, hi)) in floor.row_mut(0).iter_mut().zip(ceiling.row_mut(0)).enumerate() {
        if integer {
            (*lo, *hi) = whole(*lo, *hi);
        }
        if lo.is_nan() || hi.is_nan() || *lo > *hi {
            if (*lo - *hi).is_nan() || *lo - *hi > rounding {
                empty.push((lane, (*lo - *hi) / rounding));
            }
            *lo = if lo.is_finite() { *lo } else { 0.0 };
            *hi = *lo;
        }
    }
    let limits = run.stages.limit_specs().iter().enumerate().filter(|(_, limit)| limit.controls.contains(&control));
    let (affine, curved): (Vec<_>, Vec<_>) = limits.partition(|(_, limit)| limit.affine);
    let mut range = Range { lo: floor.clone(), hi: ceiling.clone(), empty };
    if affine.is_empty() && curved.is_empty() {
        return range;
    }
    if !affine.is_empty() {
        range.cut_affine(run, control, inner, front, &affine.iter().map(|(row, _)| *row).collect::<Vec<_>>());
        range.mend(&floor, &ceiling, integer);
    }
    for (row, _) in curved.iter().filter(|(_, limit)| !inner.iter().any(|other| limit.controls.contains(other))) {
        range.cut_curved(run, control, front, *row);
        range.mend(&floor, &ceiling, integer);
    }
    range
}

fn whole(lo: f64, hi: f64) -> (f64, f64) {
    ((lo - 1e-7).ceil(), (hi + 1e-7).floor())
}

impl Range {
    fn mend(&mut self, floor: &Block, ceiling: &Block, integer: bool) {
        for (lane, (lo, hi)) in self.lo.row_mut(0).iter_mut().zip(self.hi.row_mut(0)).enumerate() {
            if integer {
                (*lo, *hi) = whole(*lo, *hi);
            }
            if *lo > *hi {
                let middle = 0.5 * (*lo + *hi);
                let middle = if !middle.is_finite() {
                    0.0
                } else if integer {
                    middle.round()
                } else {
                    middle
                };
                *lo = middle.max(floor.row(0)[lane]).min(ceiling.row(0)[lane]);
                *hi = *lo;
            }
        }
    }

    /// Solves for the edges of affine limits, with each inner component at the end that suits the limit best.
    fn cut_affine(&mut self, run: &Run, control: usize, inner: &[usize], front: &mut Front, rows: &[usize]) {
        let specs = run.stages.limit_specs();
        let inner: Vec<_> =
            inner.iter().filter(|other| rows.iter().any(|&row| specs[row].controls.contains(other))).collect();
        let mut controls = front.controls.clone();
        for &component in inner.iter().copied().chain([&control]) {
            controls.row_mut(component).fill(0.0);
        }
        let base = run.stages.excess(run.step, &front.features, &controls);
        let mut slopes = |component: usize| {
            // A power of two keeps a slope of one exact.
            let bump = (16.0 * run.search.scales[component]).log2().ceil().exp2();
            controls.row_mut(component).fill(bump);
            let mut slopes = run.stages.excess(run.step, &front.features, &controls);
            controls.row_mut(component).fill(0.0);
            for (slope, base) in slopes.as_mut_slice().iter_mut().zip(base.as_slice()) {
                let measured = (*slope - base) / bump;
                *slope = if (measured.abs() - 1.0).abs() < 1e-11 { measured.signum() } else { measured };
            }
            slopes
        };
        let mut least = base.clone();
        for &other in inner {
            let (slopes, [lo, hi]) = (slopes(other), run.hull(other, &front.lanes));
            for &row in rows {
                for (lane, (least, &slope)) in least.row_mut(row).iter_mut().zip(slopes.row(row)).enumerate() {
                    *least += if slope == 0.0 { 0.0 } else { slope * if slope > 0.0 { &lo } else { &hi }.row(0)[lane] };
                }
            }
        }
        let slopes = slopes(control);
        for &row in rows {
            let ends = self.lo.row_mut(0).iter_mut().zip(self.hi.row_mut(0));
            for (((lo, hi), &least), &slope) in ends.zip(least.row(row)).zip(slopes.row(row)) {
                let edge = -least / slope;
                *hi = if slope > 0.0 && edge < *hi { edge } else { *hi };
                *lo = if slope < 0.0 && edge > *lo { edge } else { *lo };
            }
        }
    }

    /// Moves each end that misses a limit to where the limit starts to hold, by false position and bisection.
    fn cut_curved(&mut self, run: &Run, control: usize, front: &mut Front, row: usize) {
        let (far, met) = (FAR * run.search.scales[control], 0.01 * run.slack * run.stages.limit_specs()[row].tolerance);
        let mut controls = front.controls.clone();
        let mut excess = |values: &[f64]| {
            controls.row_mut(control).copy_from_slice(values);
            run.stages.excess(run.step, &front.features, &controls).part(row..row + 1)
        };
        let mut probes = Block::scratch(4, self.lo.lanes());
        for (lane, (&lo, &hi)) in self.lo.row(0).iter().zip(self.hi.row(0)).enumerate() {
            let centre = anchor(lo, hi);
            let (lo, hi) =
                (if lo.is_finite() { lo } else { centre - far }, if hi.is_finite() { hi } else { centre + far });
            for (probe, value) in [lo, hi, centre, 0.5 * (lo + hi)].into_iter().enumerate() {
                probes.row_mut(probe)[lane] = value;
            }
        }
        let found: Vec<_> = (0..probes.rows()).map(|probe| excess(probes.row(probe))).collect();
        for (end, ends) in [&mut self.lo, &mut self.hi].into_iter().enumerate() {
            let start = |lane: usize| {
                let point = |probe: usize| (probes.row(probe)[lane], found[probe].row(0)[lane]);
                let outside = Some(point(end)).filter(|(_, excess)| excess.is_nan() || *excess > met)?;
                let inside = [2, 3, 1 - end].into_iter().map(point).find(|(_, excess)| *excess <= met)?;
                Some(Edge { lane, inside, outside, bisect: false })
            };
            let mut edges: Vec<_> = (0..probes.lanes()).filter_map(start).collect();
            let mut values = probes.part(2..3);
            for round in 0..MOST_ROUNDS {
                if edges.is_empty() {
                    break;
                }
                edges.iter().for_each(|edge| {
                    values.row_mut(0)[edge.lane] = edge.inside.0 + edge.share() * (edge.outside.0 - edge.inside.0)
                });
                let found = excess(values.row(0));
                edges.retain_mut(|edge| {
                    let open = edge.accept((values.row(0)[edge.lane], found.row(0)[edge.lane]), met, round);
                    ends.row_mut(0)[edge.lane] = edge.inside.0;
                    open
                });
            }
        }
    }
}

/// A place where a limit holds and one where it does not, each with its excess.
struct Edge {
    lane: usize,
    inside: (f64, f64),
    outside: (f64, f64),
    bisect: bool,
}

impl Edge {
    fn share(&self) -> f64 {
        let share = self.inside.1 / (self.inside.1 - self.outside.1);
        if self.bisect || !self.outside.1.is_finite() || share.is_nan() { 0.5 } else { share.max(NUDGE) }
    }

    /// Takes a new point, and says whether the edge is still to be found.
    fn accept(&mut self, point: (f64, f64), met: f64, round: usize) -> bool {
        let (nudged, holds) = (self.share() == NUDGE, point.1 <= met);
        let on_edge = self.inside.1.abs() <= met;
        *(if holds { &mut self.inside } else { &mut self.outside }) = point;
        self.bisect = !self.bisect && (round > 0 || nudged) && !(holds && !nudged && point.1.abs() <= met);
        let closed = (self.outside.0 - self.inside.0).abs() <= 1e-13 * self.inside.0.abs();
        !(closed || (nudged && !holds && on_edge))
    }
}
