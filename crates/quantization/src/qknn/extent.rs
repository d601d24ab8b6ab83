//! The stretch of one coordinate that a grid covers, and where its nodes go.

use retrograde_core_types::pilot::Span;
use retrograde_core_types::rollout::nearest;
use retrograde_numerics::{Axis, Order};

/// Nodes are about evenly spaced within this many half-widths of the bulk, and ever sparser beyond.
const CORE: f64 = 1.3;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Extent {
    pub ends: [f64; 2],
    /// The low end, the middle and the high end of where most paths are.
    pub bulk: [f64; 3],
    /// Whether the coordinate moves by factors, like a price, so that nodes are spaced in its logarithm.
    pub geometric: bool,
    pub atoms: Option<Vec<f64>>,
    pub whole: bool,
    /// Whether every atom needs its node, as between them the model means nothing.
    pub listed: bool,
}

impl From<&Span> for Extent {
    fn from(span: &Span) -> Self {
        let Span { ends, bulk, atoms, whole, .. } = span.clone();
        Self { ends, bulk, geometric: is_geometric(span), atoms, whole, listed: false }
    }
}

/// Whether a coordinate is positive and its logarithm is the less lopsided of the two.
pub(super) fn is_geometric(span: &Span) -> bool {
    let ([lo, hi], middle) = (span.likely, span.bulk[1]);
    let skew = |lo: f64, middle: f64, hi: f64| ((hi - middle) - (middle - lo)).abs() / (hi - lo);
    lo > 0.0 && hi > 3.0 * lo && skew(lo.ln(), middle.ln(), hi.ln()) < skew(lo, middle, hi)
}

impl Extent {
    pub fn width(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    pub fn bulk_width(&self) -> f64 {
        self.bulk[2] - self.bulk[0]
    }

    /// How many values it has, if finitely many.
    pub fn count(&self) -> Option<usize> {
        let point = self.width() <= 1e-12 * self.ends[0].abs();
        let whole = || self.whole.then(|| (self.ends[1].round() - self.ends[0].round()).min(1e15) as usize + 1);
        self.atoms.as_ref().map(Vec::len).or_else(whole).or(point.then_some(1))
    }

    pub fn is_exact(&self, most_atoms: usize) -> bool {
        self.listed || self.count().is_some_and(|count| count <= most_atoms)
    }

    pub fn cover(&mut self, [lo, hi]: [f64; 2]) {
        self.ends = [self.ends[0].min(lo), self.ends[1].max(hi)];
    }

    pub fn clip(&mut self, [lo, hi]: [f64; 2]) {
        let [lo, hi] = if self.whole { [(lo - 1e-7).ceil(), (hi + 1e-7).floor()] } else { [lo, hi] };
        self.ends = self.ends.map(|end| end.max(lo).min(hi));
    }

    /// An axis with a node on every value if there are at most `most_atoms`, and otherwise about `size` nodes.
    pub fn axis(&self, size: usize, most_atoms: usize, order: Order) -> Axis {
        let nodes = match (&self.atoms, self.count()) {
            (Some(atoms), _) if self.is_exact(most_atoms) => atoms.clone(),
            (Some(atoms), _) => self.spread(size).into_iter().map(|node| nearest(atoms, node)).collect(),
            (None, Some(1)) if !self.whole => vec![self.ends[0]],
            (None, Some(count)) if count <= most_atoms => {
                (0..count).map(|offset| self.ends[0].round() + offset as f64).collect()
            }
            (None, Some(_)) => self.spread(size).into_iter().map(f64::round).collect(),
            (None, None) => self.spread(size),
        };
        Axis::new(nodes, order)
    }

    /// Nodes that are even in the inverse hyperbolic sine of the distance from the middle.
    fn spread(&self, size: usize) -> Vec<f64> {
        let [lo, hi] = self.ends;
        let geometric = self.geometric && lo >= 0.0 && self.bulk[0] > 0.0;
        // The shift keeps an end at or near zero from drawing the nodes to itself.
        let shift = (1e-3 * self.bulk[0] - lo).max(0.0) * 30.0;
        let warp = |x: f64| if geometric { (x + shift).ln() } else { x };
        let (middle, width) = (warp(self.bulk[1].max(lo).min(hi)), warp(hi) - warp(lo));
        let bulk = warp(self.bulk[2]) - warp(self.bulk[0]);
        let scale = if bulk > 0.0 { (0.5 * CORE * bulk).max(1e-3 * width) } else { 0.1 * width };
        let [start, end] = self.ends.map(|end| ((warp(end) - middle) / scale).asinh());
        let node = |index: usize| {
            let warped = middle + scale * (start + (end - start) * index as f64 / (size - 1) as f64).sinh();
            if geometric { warped.exp() - shift } else { warped }
        };
        (1..size - 1).map(node).chain(self.ends).collect()
    }
}

/// Gives the steps whose extents are alike the same one. A control that holds a stock then stays on a node, and an
/// expectation is built once for them all.
pub(super) fn unify(extents: &mut [&mut Extent]) {
    let mut alike: Vec<_> = extents.iter_mut().filter(|extent| extent.count().is_none()).collect();
    let Some(mut pooled) = alike.get(alike.len() / 2).map(|extent| Extent::clone(extent)) else { return };
    alike.iter().for_each(|extent| pooled.cover(extent.ends));
    let quantile = |which: usize, share: f64| {
        let mut values: Vec<_> = alike.iter().map(|extent| extent.bulk[which]).collect();
        values.sort_by(f64::total_cmp);
        values[(share * (values.len() - 1) as f64).round() as usize]
    };
    pooled.bulk = [quantile(0, 0.25), quantile(1, 0.5), quantile(2, 0.75)];
    let log_width = |extent: &Extent| (extent.ends[1] / extent.ends[0]).ln();
    alike.retain(|extent| {
        let wide = extent.width() >= 0.6 * pooled.width()
            || (extent.geometric && log_width(extent) >= 0.75 * log_width(&pooled));
        wide && extent.bulk_width() >= 0.4 * pooled.bulk_width()
            && (pooled.bulk[0]..=pooled.bulk[2]).contains(&extent.bulk[1])
    });
    alike.into_iter().for_each(|extent| extent.clone_from(&pooled));
}

/// Widens a controlled count to all that it reaches at any step, and to its `range` if that is not much more. Random
/// steering misses values that take a particular run of controls.
pub(super) fn widen_counts(extents: &mut [Extent], range: [f64; 2]) {
    let mut counts: Vec<_> = extents.iter_mut().filter(|extent| extent.whole && extent.atoms.is_none()).collect();
    let Some(mut pooled) = counts.first().map(|extent| Extent::clone(extent)) else { return };
    counts.iter().for_each(|extent| pooled.cover(extent.ends));
    if 2.0 * pooled.width() >= range[1] - range[0] {
        pooled.cover(range);
    }
    counts.retain(|extent| 3.0 * extent.width() >= pooled.width());
    counts.into_iter().for_each(|extent| extent.cover(pooled.ends));
}
