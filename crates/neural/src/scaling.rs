//! The affine maps between the user's units and those of a network.

use retrograde_numerics::Block;
use serde::{Deserialize, Serialize};

/// For each component, the centre and the spread that a network sees as 0 and 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// The centres.
    pub centre: Vec<f64>,
    /// The spreads. An input with none is ignored, and an output with none is its centre.
    pub spread: Vec<f64>,
}

impl Scaling {
    /// The same centre and spread for each of `size` components.
    pub fn uniform(size: usize, centre: f64, spread: f64) -> Self {
        Self { centre: vec![centre; size], spread: vec![spread; size] }
    }

    /// The mean and the standard deviation of each row, over its finite entries.
    pub fn of(samples: &Block) -> Self {
        let moments = |row: usize| {
            let finite = || samples.row(row).iter().filter(|value| value.is_finite());
            let count = finite().count().max(1) as f64;
            let mean = finite().sum::<f64>() / count;
            let deviation = (finite().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
            // Less than this is rounding in `f32`.
            (mean, if deviation > 1e-6 * mean.abs() { deviation } else { 0.0 })
        };
        let (centre, spread) = (0..samples.rows()).map(moments).unzip();
        Self { centre, spread }
    }

    /// The reciprocal of each spread, or zero.
    pub(crate) fn gains(&self) -> impl Iterator<Item = f64> {
        self.spread.iter().map(|&spread| if spread == 0.0 { 0.0 } else { spread.recip() })
    }
}
