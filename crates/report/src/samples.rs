//! Layers that sum up samples: fans and histograms.

use crate::chart::{is_drawable, span};
use crate::{Ink, Layer, Mark};

const BINS: usize = 48;
/// The share of samples at each end that falls into the end bins, so that outliers do not squeeze the rest.
const TAIL: f64 = 0.002;
const SAMPLE_PATHS: usize = 4;

/// The finite `numbers`, in increasing order.
pub fn sorted(numbers: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut numbers: Vec<_> = numbers.into_iter().filter(|&number| is_drawable(number)).collect();
    numbers.sort_unstable_by(f64::total_cmp);
    numbers
}

/// The sample with this `share` of the `sorted` samples below it. It is not a number if there are none.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted.get((share * sorted.len().saturating_sub(1) as f64).round() as usize).copied().unwrap_or(f64::NAN)
}

/// How a quantity is spread over paths, at each of some times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fan {
    slices: Vec<Slice>,
}

#[derive(Clone, Debug, PartialEq)]
struct Slice {
    time: f64,
    mean: f64,
    /// At 5, 25, 50, 75 and 95%.
    quantiles: [f64; 5],
    first_paths: Vec<f64>,
}

impl Fan {
    /// Adds a later `time`, with the quantity on each path. A path that has ended has NaN.
    pub fn push(&mut self, time: f64, paths: &[f64]) {
        let samples = sorted(paths.iter().copied());
        self.slices.push(Slice {
            time,
            mean: samples.iter().sum::<f64>() / samples.len() as f64,
            quantiles: [0.05, 0.25, 0.5, 0.75, 0.95].map(|share| quantile(&samples, share)),
            first_paths: paths.iter().take(SAMPLE_PATHS).copied().collect(),
        });
    }

    fn curve(&self, height: impl Fn(&Slice) -> f64) -> Vec<[f64; 2]> {
        self.slices.iter().map(|slice| [slice.time, height(slice)]).collect()
    }

    fn band(&self, low: usize, high: usize, opacity: f64) -> Mark {
        let edges = self.slices.iter().map(|slice| [slice.time, slice.quantiles[low], slice.quantiles[high]]);
        Mark::Band(edges.collect(), opacity)
    }

    /// The line of the median.
    pub fn median(&self) -> Mark {
        Mark::Line(self.curve(|slice| slice.quantiles[2]))
    }

    /// Two bands, a few paths and the mean.
    pub fn layers(&self) -> Vec<Layer> {
        let mut layers = vec![
            Layer::new("90% of paths", Ink::Main, self.band(0, 4, 0.14)),
            Layer::new("50%", Ink::Main, self.band(1, 3, 0.26)),
        ];
        for path in 0..SAMPLE_PATHS {
            let curve = self.curve(|slice| slice.first_paths.get(path).copied().unwrap_or(f64::NAN));
            layers.push(Layer::new("single paths", Ink::Guide, Mark::Trace(curve)));
        }
        layers.push(Layer::new("mean", Ink::Main, Mark::Line(self.curve(|slice| slice.mean))));
        layers
    }

    /// The mean and the wider band alone, to stand beside another fan.
    pub fn outline(&self, name: &str, ink: Ink) -> [Layer; 2] {
        [Layer::new("", ink, self.band(0, 4, 0.14)), Layer::new(name, ink, Mark::Line(self.curve(|slice| slice.mean)))]
    }
}

impl Layer {
    /// A histogram of each named sample, on the same bins, in percent. The end bins take in the farthest outliers.
    pub fn histograms(samples: &[(&str, &[f64])]) -> Vec<Self> {
        let all = sorted(samples.iter().flat_map(|(_, sample)| sample.iter().copied()));
        let Some([mut low, high]) = span(&[quantile(&all, TAIL), quantile(&all, 1.0 - TAIL)], 0.0) else {
            return Vec::new();
        };
        let mut width = (high - low) / BINS as f64;
        let mut bins = BINS;
        if all.iter().all(|sample| sample.fract() == 0.0) {
            // Bins that held unequal counts of whole numbers would show a comb.
            (low, width) = (low.ceil() - 0.5, width.ceil());
            bins = (((high.floor() - low) / width).ceil() as usize).clamp(1, BINS + 1);
        }
        let histogram = |((name, sample), ink): (&(&str, &[f64]), Ink)| {
            let sample = sorted(sample.iter().copied());
            let mut shares = vec![0.0; bins];
            for value in &sample {
                shares[(((value - low) / width) as usize).min(bins - 1)] += 100.0 / sample.len() as f64;
            }
            let edge = |bin: usize| low + bin as f64 * width;
            let bars = shares.iter().enumerate().map(|(bin, &share)| [edge(bin), edge(bin + 1), share]);
            Self::new(*name, ink, Mark::Bars(bars.collect()))
        };
        samples.iter().zip([Ink::Main, Ink::Contrast, Ink::Third].into_iter().cycle()).map(histogram).collect()
    }
}
