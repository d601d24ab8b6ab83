//! The likelihood of a point process whose rate is a sum of features with weights that are not negative.

use retrograde_numerics::vectorised;

/// Events that are worked on together, each feature in a row of its own.
const TILE: usize = 256;
const LANES: usize = 16;

/// Newton's method stops when a step promises less than this gain in the logarithm of the likelihood.
const PRECISION: f64 = 1e-3;

/// All that the likelihood needs of a record.
#[derive(Clone, Debug)]
pub(super) struct Evidence {
    /// The integral of each feature over the record.
    pub integrals: Vec<f64>,
    /// For each tile of events, a row for each feature.
    rows: Vec<[f32; TILE]>,
    events: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Fitted {
    pub weights: Vec<f64>,
    pub log_likelihood: f64,
}

/// The logarithm of the likelihood, its gradient, and minus its Hessian.
struct Local {
    value: f64,
    slope: Vec<f64>,
    curvature: Vec<Vec<f64>>,
}

#[inline(always)]
fn dot(a: &[f32; TILE], b: &[f32; TILE]) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    let quarters: [f32; 4] =
        std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]));
    f64::from((quarters[0] + quarters[2]) + (quarters[1] + quarters[3]))
}

impl Evidence {
    pub fn new(features: usize) -> Self {
        Self { integrals: vec![0.0; features], rows: Vec::new(), events: 0 }
    }

    /// Adds an event, with the features just before it. The first must be above zero.
    #[inline]
    pub fn push(&mut self, features: &[f64]) {
        let (first, lane) = (self.events / TILE * features.len(), self.events % TILE);
        self.rows.resize(first + features.len(), [0.0; TILE]);
        // What is dropped here is too small to matter, and its square would be a denormal number.
        let least = 1e-12 * features[0];
        self.rows[first..]
            .iter_mut()
            .zip(features)
            .for_each(|(row, &own)| row[lane] = if own > least { own as f32 } else { 0.0 });
        self.events += 1;
    }

    fn local(&self, weights: &[f64]) -> Local {
        let size = weights.len();
        let value = -weights.iter().zip(&self.integrals).map(|(weight, integral)| weight * integral).sum::<f64>();
        let mut local = Local {
            value,
            slope: self.integrals.iter().map(|own| -own).collect(),
            curvature: vec![vec![0.0; size]; size],
        };
        let mut scaled = vec![[0.0; TILE]; size];
        vectorised(
            #[inline(always)]
            || {
                for (tile, rows) in self.rows.chunks(size).enumerate() {
                    let mut rates = [0.0; TILE];
                    for (row, &weight) in rows.iter().zip(weights) {
                        rates.iter_mut().zip(row).for_each(|(rate, &own)| *rate += weight * f64::from(own));
                    }
                    rates[TILE.min(self.events - tile * TILE)..].fill(1.0);
                    let mut products = [1.0; LANES];
                    for rates in rates.as_chunks::<LANES>().0 {
                        products = std::array::from_fn(|lane| products[lane] * rates[lane]);
                    }
                    local.value += products.iter().map(|product| product.ln()).sum::<f64>();
                    let mut inverses = [0.0; TILE];
                    inverses.iter_mut().zip(&rates).for_each(|(out, &rate)| *out = (rate as f32).recip());
                    for (i, row) in rows.iter().enumerate() {
                        scaled[i]
                            .iter_mut()
                            .zip(row)
                            .zip(&inverses)
                            .for_each(|((out, own), inverse)| *out = own * inverse);
                        local.slope[i] += dot(row, &inverses);
                        for j in 0..=i {
                            local.curvature[i][j] += dot(&scaled[i], &scaled[j]);
                        }
                    }
                }
            },
        );
        for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
            local.curvature[j][i] = local.curvature[i][j];
        }
        local
    }

    /// Newton's method. The logarithm of the likelihood is concave, so there is one maximum.
    pub fn fit(&self) -> Fitted {
        let size = self.integrals.len();
        let share = |feature: usize| if feature == 0 { 0.5 } else { 0.5 / size as f64 };
        let start = |(feature, &integral)| {
            if integral > 1e-9 * f64::from(feature > 0) { share(feature) * self.events as f64 / integral } else { 0.0 }
        };
        let mut weights: Vec<f64> = self.integrals.iter().enumerate().map(start).collect();
        let is_free: Vec<_> = weights.iter().map(|&weight| weight > 0.0).collect();
        if !is_free[0] {
            return Fitted { weights: vec![0.0; size], log_likelihood: 0.0 };
        }
        let mut local = self.local(&weights);
        for _ in 0..100 {
            let step = newton_step(&local, &weights, &is_free);
            let promised: f64 = step.iter().zip(&local.slope).map(|(step, slope)| step * slope).sum();
            let mut tries = (0..30).take_while(|_| promised > PRECISION).map(|halvings| {
                let moved: Vec<_> =
                    weights.iter().zip(&step).map(|(own, step)| own + 0.5f64.powi(halvings) * step).collect();
                (self.local(&moved), moved)
            });
            let Some(better) = tries.find(|(tried, _)| tried.value > local.value && tried.value.is_finite()) else {
                break;
            };
            (local, weights) = better;
        }
        Fitted { weights, log_likelihood: local.value }
    }
}

/// The maximum of the quadratic model with no weight below zero, by coordinate ascent.
fn newton_step(local: &Local, weights: &[f64], is_free: &[bool]) -> Vec<f64> {
    let (mut step, mut slope) = (vec![0.0; weights.len()], local.slope.clone());
    for _ in 0..1000 {
        let mut gain = 0.0;
        for i in (0..weights.len()).filter(|&i| is_free[i]) {
            let curvature = &local.curvature[i];
            let change = (slope[i] / curvature[i]).max(-weights[i] - step[i]);
            step[i] += change;
            gain += change * slope[i];
            slope.iter_mut().zip(curvature).for_each(|(slope, own)| *slope -= own * change);
        }
        if gain < 1e-4 * PRECISION {
            break;
        }
    }
    step
}
