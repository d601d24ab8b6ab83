//! Brings one feature to a scale of about one.

use serde::{Deserialize, Serialize};

use super::{FAR, Row, clamped, finite};

/// A feature that varies by less than this share of its size is constant but for rounding.
const ROUNDING: f64 = 1e-11;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Scaling {
    /// Its row among the features.
    pub feature: usize,
    /// What it is kept within.
    ends: [f64; 2],
    plain: Affine,
    /// The pivot `m` of the map `x / (x + m)`, and the scale after it.
    compression: Option<(f64, Affine)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Affine {
    centre: f64,
    per_unit: f64,
}

impl Affine {
    fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len() as f64;
        let centre = values.clone().sum::<f64>() / count;
        Self { centre, per_unit: count / values.map(|value| (value - centre).abs()).sum::<f64>() }
    }

    #[inline(always)]
    fn apply(self, value: f64) -> f64 {
        (value - self.centre) * self.per_unit
    }
}

impl Scaling {
    /// `None` if the feature does not vary. It is kept within its sample if it is compressed, or if asked.
    pub fn new(feature: usize, sample: &[f64], compress: bool, confine: bool) -> Option<Self> {
        let values = finite(sample);
        let [lo, hi] = values.iter().fold([f64::MAX, f64::MIN], |[lo, hi], &value| [lo.min(value), hi.max(value)]);
        if hi - lo <= ROUNDING * lo.abs().max(hi.abs()) {
            return None;
        }
        let compression = (compress && lo >= 0.0).then(|| {
            let mut positive: Vec<_> = values.iter().copied().filter(|&value| value > 0.0).collect();
            let middle = positive.len() / 2;
            let pivot = *positive.select_nth_unstable_by(middle, f64::total_cmp).1;
            (pivot, Affine::of(values.iter().map(|value| value / (value + pivot))))
        });
        let ends = if confine || compression.is_some() { [lo, hi] } else { [f64::MIN, f64::MAX] };
        Some(Self { feature, ends, plain: Affine::of(values.iter().copied()), compression })
    }

    pub fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    #[inline(always)]
    pub fn standardised(&self, feature: &Row) -> Row {
        Row::from_fn(|lane| clamped(self.plain.apply(feature.0[lane]), -FAR, FAR))
    }

    /// The feature kept within the sample.
    #[inline(always)]
    pub fn kept(&self, feature: &Row) -> Row {
        Row::from_fn(|lane| clamped(feature.0[lane], self.ends[0], self.ends[1]))
    }

    /// A kept feature, compressed if it is to be, and standardised.
    #[inline(always)]
    pub fn compressed(&self, kept: &Row) -> Row {
        match self.compression {
            Some((pivot, scale)) => Row::from_fn(|lane| scale.apply(kept.0[lane] / (kept.0[lane] + pivot))),
            None => self.standardised(kept),
        }
    }
}
