//! Maximum likelihood. For a given decay each row's rate is linear in its parameters, and rows share none.

use ndarray::Array2;
use rayon::prelude::*;
use retrograde_numerics::{Brent, Sample};

use super::likelihood::{Evidence, Fitted};
use super::{Arrivals, Hawkes, Kernel};

/// Decays are sought on a grid of this ratio between these multiples of the mean rate of all events, then polished.
const DECAYS: [f64; 2] = [0.003, 300.0];
const RATIO: f64 = 3.2;

/// A record of events, and of what held between them.
pub(crate) trait Record: Sync {
    fn kinds(&self) -> usize;

    fn times(&self) -> &[f64];

    fn horizon(&self) -> f64;

    /// The event at one of the times, if there is one.
    fn kind(&self, entry: usize) -> Option<usize>;

    /// The factor on a kind's baseline up to one of the times, or the horizon. Where it is 0, that kind cannot happen.
    fn exposure(&self, entry: usize, kind: usize) -> f64;
}

impl Record for Arrivals {
    fn kinds(&self) -> usize {
        self.kinds.iter().max().map_or(0, |&last| usize::from(last) + 1)
    }

    fn times(&self) -> &[f64] {
        &self.times
    }

    fn horizon(&self) -> f64 {
        self.horizon
    }

    fn kind(&self, entry: usize) -> Option<usize> {
        self.kinds.get(entry).map(|&kind| kind.into())
    }

    fn exposure(&self, _: usize, _: usize) -> f64 {
        1.0
    }
}

/// The evidence on some rows. Its features are the exposure, then the decayed count of each kind.
fn evidence(record: &impl Record, kinds: usize, rows: std::ops::Range<usize>, decay: f64) -> Vec<Evidence> {
    let mut all = vec![Evidence::new(1 + kinds); rows.len()];
    let (mut features, mut integrals, mut tied, mut now) =
        (vec![0.0; 1 + kinds], vec![0.0; 1 + kinds], Vec::new(), 0.0);
    for (entry, &time) in record.times().iter().chain([&record.horizon()]).enumerate() {
        if time > now {
            tied.drain(..).for_each(|kind: usize| features[1 + kind] += decay);
            // A count this faint is gone, and would soon be a denormal number, which is slow.
            let (left, faint) = ((-decay * (time - now)).exp(), 1e-30 * decay);
            let span = (1.0 - left) / decay;
            for (row, own) in rows.clone().zip(&mut all) {
                match record.exposure(entry, row) {
                    0.0 => {
                        own.integrals.iter_mut().zip(&features).skip(1).for_each(|(sum, count)| *sum -= span * count)
                    }
                    exposure => own.integrals[0] += exposure * (time - now),
                }
            }
            for (count, sum) in features[1..].iter_mut().zip(&mut integrals[1..]) {
                *sum += span * *count;
                *count = if *count > faint { *count * left } else { 0.0 };
            }
            now = time;
        }
        if let Some(kind) = record.kind(entry) {
            tied.push(kind);
            if rows.contains(&kind) {
                features[0] = record.exposure(entry, kind);
                all[kind - rows.start].push(&features);
            }
        }
    }
    for own in &mut all {
        own.integrals.iter_mut().zip(&integrals).for_each(|(own, sum)| *own += sum);
    }
    all
}

/// The process of greatest likelihood, and the logarithm of that.
pub(crate) fn fit(record: &impl Record, decay: Option<f64>) -> (Hawkes, f64) {
    let kinds = record.kinds();
    let at = |rows, decay: f64| -> Vec<Fitted> {
        evidence(record, kinds, rows, decay).par_iter().map(Evidence::fit).collect()
    };
    let rows: Vec<(f64, Fitted)> = match decay {
        Some(decay) => at(0..kinds, decay).into_iter().map(|fitted| (decay, fitted)).collect(),
        None => {
            let [least, most] = DECAYS.map(|share| (share * record.times().len() as f64 / record.horizon()).ln());
            let grid = (0..).map(|step| least + f64::from(step) * RATIO.ln()).take_while(|&x| x < most + RATIO.ln());
            let scan: Vec<_> = grid.map(|x| (x, at(0..kinds, x.exp()))).collect();
            let polish = |row: usize| {
                let samples =
                    Vec::from_iter(scan.iter().map(|(x, all)| Sample { at: *x, value: all[row].log_likelihood }));
                let best =
                    (0..samples.len()).max_by(|&a, &b| samples[a].value.total_cmp(&samples[b].value)).unwrap_or(0);
                let mut found = (samples[best].at.exp(), scan[best].1[row].clone());
                if let Some(&[left, middle, right]) = samples.get(best.wrapping_sub(1)..best + 2) {
                    let mut search = Brent::new([left, middle, right], 0.05, 0.02);
                    while let Some(x) = search.propose() {
                        let fitted = at(row..row + 1, x.exp()).remove(0);
                        search.accept(Sample { at: x, value: fitted.log_likelihood });
                        if fitted.log_likelihood > found.1.log_likelihood {
                            found = (x.exp(), fitted);
                        }
                    }
                }
                found
            };
            (0..kinds).into_par_iter().map(polish).collect()
        }
    };
    let children = Array2::from_shape_fn((kinds, kinds), |(row, column)| rows[row].1.weights[1 + column]);
    let kernel = Kernel { children, decays: rows.iter().map(|row| row.0).collect() };
    let baseline = rows.iter().map(|row| row.1.weights[0]).collect();
    (Hawkes { baseline, kernel }, rows.iter().map(|row| row.1.log_likelihood).sum())
}
