//! Colours. Blue against orange reads for the colour-blind, and the ramps read in grey.

use plotters::style::RGBColor;

use crate::labels::label;
use crate::{Cells, Ink, sorted};

const BLUES: [RGBColor; 4] =
    [RGBColor(232, 240, 248), RGBColor(158, 195, 228), RGBColor(72, 136, 196), RGBColor(24, 72, 136)];
const ORANGES: [RGBColor; 4] =
    [RGBColor(251, 240, 230), RGBColor(247, 197, 150), RGBColor(232, 140, 66), RGBColor(190, 88, 18)];
const NEUTRAL: RGBColor = RGBColor(233, 235, 238);
const SEQUENCE: [RGBColor; 4] =
    [RGBColor(24, 72, 136), RGBColor(38, 150, 160), RGBColor(150, 170, 60), RGBColor(222, 120, 36)];

/// Up to this many values are listed one by one in a legend.
const MOST_LISTED: usize = 7;
/// Shades on each side of zero. Few shades show contours, and let neighbouring cells merge.
const SHADES: f64 = 10.0;

impl Ink {
    pub(crate) fn colour(self) -> RGBColor {
        match self {
            Self::Main => RGBColor(31, 95, 168),
            Self::Contrast => RGBColor(217, 112, 30),
            Self::Third => RGBColor(36, 140, 110),
            Self::Guide => RGBColor(52, 62, 76),
            Self::Sequence(place) => along(&SEQUENCE, place),
        }
    }
}

fn along(ramp: &[RGBColor; 4], share: f64) -> RGBColor {
    let place = share.clamp(0.0, 1.0) * 3.0;
    let index = (place as usize).min(2);
    let (from, to) = (ramp[index], ramp[index + 1]);
    let mix = |from: u8, to: u8| (from as f64 + (place - index as f64) * (to as f64 - from as f64)).round() as u8;
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}

pub(crate) fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// How the values of a grid become colours.
pub(crate) struct Scale {
    low: f64,
    high: f64,
    /// The values and their names, if they are few.
    pub listed: Vec<(f64, String)>,
}

impl Scale {
    pub fn of(cells: &Cells) -> Self {
        let mut values = sorted(cells.values.iter().copied());
        values.extend((0..cells.names.len()).map(|index| index as f64));
        values = sorted(values);
        let (low, high) = (values.first().copied().unwrap_or(0.0), values.last().copied().unwrap_or(0.0));
        let size = low.abs().max(high.abs());
        values.dedup_by(|next, kept| *next - *kept <= 1e-9 * size);
        let named = |&value: &f64| {
            let name = cells.names.get(value as usize).cloned();
            (value, name.unwrap_or_else(|| label(value, 1e-4 * size)))
        };
        let listed = if values.len() <= MOST_LISTED { values.iter().map(named).collect() } else { Vec::new() };
        Self { low, high, listed }
    }

    /// Zero, where it is in range, is grey: above it is blue and below it orange.
    pub fn colour(&self, value: f64) -> RGBColor {
        let shade = |ramp, share: f64| along(ramp, 0.15 + 0.7 * (share * SHADES).round() / SHADES);
        let Self { low, high, .. } = *self;
        if low > 0.0 || high < 0.0 {
            shade(&BLUES, if high > low { (value - low) / (high - low) } else { 0.5 })
        } else if value.abs() <= 1e-6 * (high - low) {
            NEUTRAL
        } else if value > 0.0 {
            shade(&BLUES, value / high)
        } else {
            shade(&ORANGES, value / low)
        }
    }

    /// The ends of the scale in words, and its colours from one to the other.
    pub fn bar(&self) -> ([String; 2], Vec<RGBColor>) {
        const PIECES: usize = 40;
        let width = self.high - self.low;
        let colours = (0..=PIECES).map(|piece| self.colour(self.low + width * piece as f64 / PIECES as f64));
        ([self.low, self.high].map(|end| label(end, width / 100.0)), colours.collect())
    }
}
