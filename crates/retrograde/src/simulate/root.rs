//! Where a function of one number takes a given value.

use retrograde_core_types::Fault;
use retrograde_expr::{Expr, Tape};

/// A function is tried on each side of the start at distances that double, from this power of two to its inverse.
const LEAST_POWER: i32 = -40;
const PARTS: usize = 16;

/// Why there is no one place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Miss {
    Unreached,
    /// Several places give the value, or the function jumps past it.
    Ambiguous,
}

/// An expression as a function of one variable, given the values of some others.
pub(super) struct Curve {
    tape: Tape<f64>,
    pub given: Vec<Expr>,
}

impl Curve {
    pub fn new(expr: &Expr, unknown: &Expr) -> Result<Self, Fault> {
        let given: Vec<_> = expr.variables().into_iter().filter(|variable| variable != unknown).collect();
        let tape = Tape::compile(&given, std::slice::from_ref(unknown), std::slice::from_ref(expr));
        Ok(Self { tape: tape.map_err(|error| Fault::new(error.to_string()))?, given })
    }

    /// Each of `places` with the amount by which the function is above `target` there, if that is a number.
    fn misses(&self, given: &[f64], places: &[f64], target: f64) -> Vec<(f64, f64)> {
        let mut values = vec![0.0; places.len()];
        self.tape.run(places.len(), given, &[places], &mut [&mut values]);
        places
            .iter()
            .zip(values)
            .map(|(&place, value)| (place, value - target))
            .filter(|(_, miss)| !miss.is_nan())
            .collect()
    }

    /// The one place within `ends` where the function is `target`. The search spreads from `start`.
    pub fn solve(&self, given: &[f64], target: f64, start: f64, [lo, hi]: [f64; 2]) -> Result<f64, Miss> {
        let distances = (LEAST_POWER..=-LEAST_POWER).map(|power| 2f64.powi(power));
        let around = distances.flat_map(|distance| [start - distance, start + distance, -distance, distance]);
        let mut places: Vec<_> = around.chain([start, 0.0]).map(|place| place.max(lo).min(hi)).collect();
        places.sort_unstable_by(f64::total_cmp);
        places.dedup();
        let tried = self.misses(given, &places, target);
        let crossings: Vec<_> = tried.windows(2).filter(|pair| (pair[0].1 < 0.0) != (pair[1].1 < 0.0)).collect();
        let hits: Vec<_> = tried.iter().filter(|(_, miss)| *miss == 0.0).map(|(place, _)| *place).collect();
        // A stretch that is flat but for rounding is one place.
        if let ([first, ..], [.., last]) = (&hits[..], &hits[..]) {
            let is_one = last - first <= 1e-9 * last.abs().max(1.0) && crossings.len() <= 1;
            return if is_one { Ok(hits[hits.len() / 2]) } else { Err(Miss::Ambiguous) };
        }
        let [&[mut left, mut right]] = crossings[..] else {
            return Err(if crossings.is_empty() { Miss::Unreached } else { Miss::Ambiguous });
        };
        let size = target.abs().max(left.1.abs().min(right.1.abs()));
        // Sixteen parts a round take all the digits of a double in fourteen rounds, and a sign change cannot be lost.
        for _ in 0..PARTS {
            let inside: Vec<_> =
                (1..PARTS).map(|part| left.0 + (right.0 - left.0) * part as f64 / PARTS as f64).collect();
            for point in self.misses(given, &inside, target) {
                if (point.1 < 0.0) != (left.1 < 0.0) {
                    right = point;
                    break;
                }
                left = point;
            }
        }
        let best = if left.1.abs() < right.1.abs() { left } else { right };
        if best.1.abs() <= 1e-9 * size { Ok(best.0) } else { Err(Miss::Ambiguous) }
    }
}
