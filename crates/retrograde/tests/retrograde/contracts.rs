//! The built-in contracts, cut down to a size that a plain dynamic programme or a formula can check.

use std::f64::consts::PI;
use std::sync::Arc;

use num_complex::Complex64;
use retrograde::numerics::Distribution;
use retrograde::{Answer, ModelFile, Settings, Silent, solve};

use crate::common::assert_solved;

/// Solves a built-in model with changes such as `"steps=3; rate=0"`.
fn solved(name: &str, changes: &str) -> Answer {
    let changes: Vec<_> = changes.split_terminator(';').map(|change| change.parse().unwrap()).collect();
    let problem = ModelFile::open(name, &changes).unwrap().compile().unwrap();
    solve(Arc::new(problem), &Settings::default(), &Silent).unwrap().answer
}

fn most(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NEG_INFINITY, f64::max)
}

/// A Gaussian autoregression as a Markov chain on evenly spaced points, the middle one its start.
struct Chain {
    points: Vec<f64>,
    moves: Vec<Vec<f64>>,
}

impl Chain {
    const MIDDLE: usize = 60;

    fn new(start: f64, reach: f64, mean: impl Fn(f64) -> f64, sd: f64) -> Self {
        let points: Vec<_> =
            (0..=2 * Self::MIDDLE).map(|k| start + reach * (k as f64 / Self::MIDDLE as f64 - 1.0)).collect();
        let row = |&from: &f64| {
            let density: Vec<_> = points.iter().map(|to| (-0.5 * ((to - mean(from)) / sd).powi(2)).exp()).collect();
            let total: f64 = density.iter().sum();
            density.iter().map(|density| density / total).collect()
        };
        Self { moves: points.iter().map(row).collect(), points }
    }

    /// Steps back from `values`, by point and then by any other state: `decide` gets a point and the means ahead of it.
    fn back(&self, values: &[Vec<f64>], decide: impl Fn(f64, &[f64]) -> Vec<f64>) -> Vec<Vec<f64>> {
        let ahead = |row: &Vec<f64>| -> Vec<f64> {
            (0..values[0].len())
                .map(|other| row.iter().zip(values).map(|(chance, value)| chance * value[other]).sum())
                .collect()
        };
        self.points.iter().zip(&self.moves).map(|(&point, row)| decide(point, &ahead(row))).collect()
    }
}

#[test]
fn seasonal_storage_matches_a_fine_lattice() {
    let (steps, dt) = (12, 1.0f64 / 12.0);
    let (persistence, discount) = ((-25.0 * dt).exp(), (-0.03 * dt).exp());
    let chain = Chain::new(0.0, 14.0, |x| persistence * x, 18.0 * ((1.0 - persistence.powi(2)) / 50.0).sqrt());
    let floor = |step: usize| [0, 0, 0, 0, 0, 0, 0, 280, 280, 120, 120, 0, 0][step];
    let mut values = vec![vec![0.0; 401]; chain.points.len()];
    for step in (0..steps).rev() {
        values = chain.back(&values, |factor, ahead| {
            let price = 30.0 - 3.0 * (2.0 * PI * step as f64 * dt).sin() + factor;
            let best = |stock: usize| {
                // In lots of 2.5. The ratchets are linear in the stock, so they end between lots.
                let at = stock as f64;
                let (lo, hi) = ((0.5 * at - 40.0).max(f64::from(floor(step + 1))), (120.0 + 0.75 * at).min(400.0));
                let worth = |next: f64| {
                    let (flow, below) = (2.5 * (next - at), (next as usize).min(399));
                    let later = ahead[below] + (next - below as f64) * (ahead[below + 1] - ahead[below]);
                    discount * later - flow * price - 0.1 * flow.abs() - 0.2 * flow.max(0.0)
                };
                let lots = (lo.ceil() as usize..=hi as usize).map(|lot| lot as f64);
                if lo > hi { -1e7 } else { most(lots.chain([lo, hi]).map(worth)) }
            };
            (0..=400).map(best).collect()
        });
    }
    let answer = solved("seasonal-storage", "steps=12; fill=[0, 1]; most_in=[300, 50]; most_out=[100, 600]");
    assert_solved(&answer, values[Chain::MIDDLE][0]);
}

#[test]
fn battery_year_matches_whole_megawatt_hours() {
    let (premium, chances) = ([0.0, -55.0, 600.0], [[0.988, 0.01, 0.002], [0.06, 0.94, 0.0], [0.6, 0.0, 0.4]]);
    let chain = Chain::new(0.0, 80.0, |x| 0.9 * x, 6.0);
    let mut values = vec![vec![0.0; 15]; chain.points.len()];
    for hour in (0..48).rev().map(f64::from) {
        let wave = |period: f64, shift: f64| (2.0 * PI * (hour - shift) / period).cos();
        let forecast = 60.0 + 12.0 * wave(8760.0, 0.0) - 14.0 * wave(24.0, 2.0) - 16.0 * wave(12.0, 1.5);
        values = chain.back(&values, |deviation, ahead| {
            let best = |(regime, charge): (usize, usize)| {
                let price = forecast + deviation + premium[regime];
                let later =
                    |charge: usize| (0..3).map(|next| chances[regime][next] * ahead[5 * next + charge]).sum::<f64>();
                let sell = (charge > 0).then(|| 0.93 * price - 2.0 + later(charge - 1));
                let buy = (charge < 4).then(|| -price / 0.93 - 2.0 + later(charge + 1));
                most([Some(later(charge)), sell, buy].into_iter().flatten())
            };
            (0..15).map(|state| best((state / 5, state % 5))).collect()
        });
    }
    assert_solved(&solved("battery-year", "steps=48"), values[Chain::MIDDLE][0]);
}

#[test]
fn the_last_reservoir_alone_matches_a_fine_lattice() {
    let (inflows, prices) = ([6.0, 6.0, 9.0], [80.0, 78.0, 66.0]);
    let shocks = Distribution::STANDARD_NORMAL.gauss_rule(30);
    let mut values: Vec<_> = (0..=300).map(|level| 22.0 * 0.1 * f64::from(level)).collect();
    for (usual, price) in inflows.into_iter().zip(prices).rev() {
        let best = |water: f64| {
            let worth = |(level, later): (usize, &f64)| {
                let energy = 0.5 * (water - 0.1 * level as f64);
                if energy < 0.0 { 0.0 } else { energy * (price - 3.0 * energy) + later }
            };
            most(values.iter().enumerate().map(worth))
        };
        let seen = |level: i32| shocks.expect(|z| best(0.1 * f64::from(level) + usual * (0.35 * z - 0.06125).exp()));
        values = (0..=300).map(seen).collect();
    }
    let changes = "steps=3; initial_level=[0, 0, 15]; catchment=[0, 0, 1]; turbine=[0, 0, 40]; price_impact=3";
    assert_solved(&solved("reservoir-cascade", changes), values[150]);
}

#[test]
fn the_european_heston_put_matches_its_fourier_price() {
    // Lewis's single integral over the characteristic function, for the continuous model.
    let complex = Complex64::new;
    let transform = |u: f64| {
        let z = complex(u, -0.5);
        let drag = complex(2.0, 0.0) - complex(0.0, -0.7 * 0.4) * z;
        let root = (drag * drag + 0.16 * (u * u + 0.25)).sqrt();
        let (ratio, decay) = ((drag - root) / (drag + root), (-root).exp());
        let by_mean = 2.0 * 0.04 / 0.16 * (drag - root - 2.0 * ((1.0 - ratio * decay) / (1.0 - ratio)).ln());
        (by_mean + 0.04 * (drag - root) / 0.16 * (1.0 - decay) / (1.0 - ratio * decay) + complex(0.0, 0.05 * u))
            .exp()
            .re
    };
    let integral: f64 =
        (0..10_000).map(|k| 0.02 * (f64::from(k) + 0.5)).map(|u| 0.02 * transform(u) / (u * u + 0.25)).sum();
    let price = 100.0 * (-0.05f64).exp() - 100.0 * (-0.025f64).exp() * integral / PI;
    let answer = solved("heston-put", "first_date=12");
    // The model as written takes 96 steps, which is worth a few tenths of a percent.
    assert!(answer.is_accurate() && (answer.value / price - 1.0).abs() < 5e-3, "{price} is not {answer:?}");
}

#[test]
fn a_bond_that_is_never_called_has_vasiceks_price() {
    let zero = |years: f64| {
        let duration = (1.0 - (-0.2 * years).exp()) / 0.2;
        ((0.045 - 0.012f64.powi(2) / 0.08) * (duration - years) - (0.012 * duration).powi(2) / 0.8 - 0.04 * duration)
            .exp()
    };
    let straight = 100.0 * zero(10.0) + (1..=20).map(|coupon| 2.5 * zero(0.5 * f64::from(coupon))).sum::<f64>();
    assert!((solved("callable-bond", "first_call=99").value - straight).abs() < 1e-3);
}

#[test]
fn the_callable_bond_matches_a_markov_chain() {
    let (duration, decay) = ((1.0 - (-0.1f64).exp()) / 0.2, (-0.1f64).exp());
    let mean = |rate: f64| 0.045 + (rate - 0.045) * decay - 0.5 * (0.012 * duration).powi(2);
    let chain = Chain::new(0.04, 0.12, mean, 0.012 * ((1.0 - decay * decay) / 0.4).sqrt());
    let mut values = vec![vec![100.0]; chain.points.len()];
    for step in (0..20).rev() {
        values = chain.back(&values, |rate, ahead| {
            let discount = (0.0432 * (duration - 0.5) - (0.012 * duration).powi(2) / 0.8 - duration * rate).exp();
            vec![(discount * (2.5 + ahead[0])).min(if step >= 4 { 101.0 } else { f64::INFINITY })]
        });
    }
    let answer = solved("callable-bond", "");
    assert!(answer.is_accurate() && (answer.value - values[Chain::MIDDLE][0]).abs() < 0.01, "{answer:?}");
}

#[test]
fn perishable_inventory_matches_enumeration() {
    let demands = [3.0, 7.0].map(|mean| Distribution::Poisson { mean }.atoms(1e-14).unwrap());
    let mut costs = [[[0.0; 11]; 11]; 2];
    for _ in 0..6 {
        let cost = |spell: usize, young: usize, old: usize, order: usize| {
            let after = |demand: f64| {
                let (mut left, mut wanted) = ([old, young, order], demand as usize);
                for batch in &mut left {
                    (*batch, wanted) = (batch.saturating_sub(wanted), wanted.saturating_sub(*batch));
                }
                let busy = [0.15, 0.7][spell];
                let later = (1.0 - busy) * costs[0][left[2]][left[1]] + busy * costs[1][left[2]][left[1]];
                9.0 * wanted as f64 + left[0] as f64 + later
            };
            2.0 * order as f64 + 0.2 * (old + young + order) as f64 + demands[spell].expect(after)
        };
        let least = |spell, young, old| -most((0..=10).map(|order| -cost(spell, young, old, order)));
        costs = [0, 1].map(|spell| std::array::from_fn(|young| std::array::from_fn(|old| least(spell, young, old))));
    }
    assert!((solved("perishable-inventory", "steps=6; most_order=10").value - costs[0][0][0]).abs() < 1e-6);
}

#[test]
fn with_like_assets_and_no_outgoings_consumption_has_a_closed_form() {
    // Independent assets with one law are best held in equal parts, and the value is a multiple of sqrt(wealth).
    let rule = Distribution::STANDARD_NORMAL.gauss_rule(5);
    fn mean_root(rule: &retrograde::numerics::Rule, left: usize, sum: f64) -> f64 {
        if left == 0 {
            (sum / 5.0).sqrt()
        } else {
            rule.expect(|z| mean_root(rule, left - 1, sum + (0.03 + 0.2 * z).exp()))
        }
    }
    let growth = 0.96 * mean_root(&rule, 5, 0.0);
    let multiple = (0..2).fold(1.0f64, |later, _| (growth * later).hypot(1.0));
    let changes =
        "steps=2; outgoings=0; poverty=-1; mean_return=[0.03, 0.03, 0.03, 0.03, 0.03]; return_sd=0.2; links=0";
    assert_solved(&solved("consumption-investment", changes), 20.0 * multiple);
}
