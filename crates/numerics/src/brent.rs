//! Brent's method (1973) for a maximum, as a state that is stepped from outside so that many run in lockstep.

use crate::WALL;

const GOLDEN: f64 = 0.381_966_011_250_105;
const MOST_STEPS: u32 = 80;

/// A place and the function's value there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The place.
    pub at: f64,
    /// The value.
    pub value: f64,
}

/// A bracket that closes in on a local maximum by parabolas, or by chords at a kink, with golden sections as the safeguard.
///
/// It stops on the value rather than the place: when little more than `tolerance` can still be gained.
///
/// ```
/// use retrograde_numerics::{Brent, Sample};
///
/// let sample = |at: f64| Sample { at, value: at.sin() };
/// let mut brent = Brent::new([sample(0.0), sample(1.0), sample(3.0)], 1e-12, 1e-9);
/// while let Some(at) = brent.propose() {
///     brent.accept(sample(at));
/// }
/// assert!((brent.best().value - 1.0).abs() < 1e-11);
/// ```
#[derive(Clone, Debug)]
pub struct Brent {
    left: Sample,
    right: Sample,
    /// The ends that `left` and `right` took over from; at first, not numbers.
    outer: [Sample; 2],
    /// The three best samples, best first.
    top: [Sample; 3],
    /// The lengths of the last step and of the one before it.
    moves: [f64; 2],
    tolerance: f64,
    resolution: f64,
    /// The parabola's forecast for the pending step, and how sharply it bends.
    forecast: Option<(f64, f64)>,
    /// The least bend of any parabola so far.
    flattest: f64,
    last_bend: f64,
    corner: bool,
    steps: u32,
}

impl Brent {
    /// Starts from three samples in order of place, the middle one the best. It may coincide with an end.
    /// No step is shorter than `resolution`.
    pub fn new([left, best, right]: [Sample; 3], tolerance: f64, resolution: f64) -> Self {
        let top = if left.value > right.value { [best, left, right] } else { [best, right, left] };
        let (width, corner) = (right.at - left.at, left.at == best.at || right.at == best.at);
        let (moves, flattest) = ([width; 2], f64::INFINITY);
        let outer = [Sample { at: f64::NAN, value: f64::NAN }; 2];
        Self {
            left,
            right,
            outer,
            top,
            moves,
            tolerance,
            resolution,
            forecast: None,
            flattest,
            last_bend: flattest,
            corner,
            steps: 0,
        }
    }

    /// Says that the best sample may sit on a kink, which two short steps then confirm.
    pub fn at_corner(self) -> Self {
        Self { corner: true, ..self }
    }

    /// The best sample so far.
    pub fn best(&self) -> Sample {
        self.top[0]
    }

    /// Where to sample next, or `None` when done.
    #[inline]
    pub fn propose(&mut self) -> Option<f64> {
        let best = self.top[0];
        let (below, above) = (best.at - self.left.at, self.right.at - best.at);
        let room = 1.5 * self.resolution;
        if self.steps >= MOST_STEPS || (below <= room && above <= room) {
            return None;
        }
        self.forecast = None;
        if self.corner {
            return Some(if above > room { best.at + self.resolution } else { best.at - self.resolution });
        }
        // A concave function stays under the extended chords.
        let (drop_left, drop_right) = (best.value - self.left.value, best.value - self.right.value);
        if drop_left * above < self.tolerance * below && drop_right * below < self.tolerance * above {
            return None;
        }
        let apex = self.apex();
        if apex.is_some_and(|apex| apex.value - best.value < self.tolerance) {
            return None;
        }
        let wider = if above > below { above } else { -below };
        let [_, second, third] = self.top;
        let slope = (second.value - best.value) / (second.at - best.at);
        let bend = ((third.value - best.value) / (third.at - best.at) - slope) / (third.at - second.at);
        let mut step = 0.5 * (second.at - best.at - slope / bend);
        let fits = |step: f64| step > room - below && step < above - room;
        // Parabolas bend ever more sharply as they close in on a kink.
        let kink = apex.map(|apex| apex.at - best.at).filter(|&step| fits(step) && step.abs() > self.resolution);
        if let Some(to_kink) =
            kink.filter(|step| !(0.0..2.0 * self.flattest).contains(&-bend) && step.abs() < 0.7 * self.moves[1])
        {
            (step, self.moves) = (to_kink, [to_kink.abs(), self.moves[0]]);
        } else if bend < 0.0 && step.abs() < 0.5 * self.moves[1] && fits(step) {
            // A step too short to tell from rounding would prove nothing about the parabola.
            let least = self.resolution.max((0.1 * self.tolerance / -bend).sqrt().min(0.1 * wider.abs()));
            if step.abs() < least {
                step = least.copysign(wider);
            }
            self.forecast = Some((best.value + step * (slope + bend * (best.at + step - second.at)), -bend));
            self.moves = [step.abs(), self.moves[0]];
        } else {
            step = (GOLDEN * wider.abs()).max(self.resolution).copysign(wider);
            self.moves = [step.abs(), wider.abs()];
        }
        Some(best.at + step)
    }

    /// The highest point that a concave function through the samples can reach, where chords on either side meet.
    /// `None` unless there are two samples on each side, and they look concave.
    #[inline]
    fn apex(&self) -> Option<Sample> {
        let ([before, after], best) = (self.outer, self.top[0]);
        // Beside a wall, the chords' meeting point would be all rounding.
        if !(before.value > -WALL && after.value > -WALL) {
            return None;
        }
        let slope = |a: Sample, b: Sample| (b.value - a.value) / (b.at - a.at);
        let slopes =
            [slope(before, self.left), slope(self.left, best), slope(best, self.right), slope(self.right, after)];
        let meeting = |a: Sample, b: Sample, [first, middle, last]: [f64; 3]| {
            let way = (b.at - a.at) * (middle - last) / (first - last);
            Sample { at: a.at + way, value: a.value + first * way }
        };
        let left = meeting(self.left, best, [slopes[0], slopes[1], slopes[2]]);
        let right = meeting(best, self.right, [slopes[1], slopes[2], slopes[3]]);
        let concave = slopes.windows(2).all(|pair| pair[1] - pair[0] <= 1e-6 * (slopes[1] - slopes[2]));
        concave.then_some(if left.value > right.value { left } else { right })
    }

    /// Makes `end` the left or the right end of the bracket.
    fn close_in(&mut self, end: Sample, is_right: bool) {
        let old = std::mem::replace(if is_right { &mut self.right } else { &mut self.left }, end);
        // The slope of a shorter chord is too much rounding to extend far.
        if (old.at - end.at).abs() > 100.0 * self.resolution {
            self.outer[usize::from(is_right)] = old;
        }
    }

    /// Takes the sample at the place last proposed.
    #[inline]
    pub fn accept(&mut self, sample: Sample) {
        let best = self.top[0];
        self.steps += 1;
        if let Some((forecast, bend)) = self.forecast {
            // The forecast's miss measures the slope that is left, and so the gain.
            let slope = (sample.value - forecast) / (sample.at - best.at);
            // Around a kink the bend grows as the bracket shrinks, and a forecast is right only by luck.
            self.flattest = self.flattest.min(bend);
            let is_steady = bend < 2.0 * std::mem::replace(&mut self.last_bend, bend);
            if is_steady && slope * slope < self.flattest * self.tolerance {
                self.steps = MOST_STEPS;
            }
        }
        if sample.value > best.value {
            self.close_in(best, sample.at < best.at);
            let kept = if self.top[1].at == best.at { self.top[2] } else { self.top[1] };
            self.top = [sample, best, kept];
            self.corner = false;
        } else {
            self.close_in(sample, sample.at > best.at);
            if sample.value >= self.top[1].value {
                self.top = [best, sample, self.top[1]];
            } else if sample.value >= self.top[2].value {
                self.top[2] = sample;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn climb(f: impl Fn(f64) -> f64, places: [f64; 3]) -> (Sample, usize) {
        let sample = |at| Sample { at, value: f(at) };
        let (mut brent, mut count) = (Brent::new(places.map(sample), 1e-9, 1e-10), 0);
        while let Some(at) = brent.propose() {
            brent.accept(sample(at));
            count += 1;
        }
        (brent.best(), count)
    }

    #[test]
    fn a_parabola_takes_one_step() {
        let (best, count) = climb(|x| -(x - 0.3).powi(2), [-1.0, 0.0, 2.0]);
        assert!((best.at - 0.3).abs() < 1e-12);
        assert_eq!(count, 1);
    }

    #[test]
    fn a_maximum_at_an_end_takes_one_step() {
        assert_eq!(climb(|x| -x, [0.0, 0.0, 1.0]), (Sample { at: 0.0, value: 0.0 }, 1));
    }

    #[test]
    fn finds_kinks_and_lopsided_peaks_anywhere() {
        for index in 1..100 {
            let peak = 0.004 * f64::from(index);
            let kink = |x: f64| (3.0 * (x - peak)).min(2.0 * (peak - x));
            let smooth = |x: f64| 1.0 + 3.0 * (x - peak) - (3.0 * (x - peak)).exp();
            let (top, steps) = climb(kink, [0.0, 0.0, 2.0]);
            assert!(top.value > -1e-8 && steps <= 14, "{peak}: {top:?} after {steps} steps");
            assert!(climb(smooth, [-1.0, 0.2, 1.0]).0.value > -1e-8, "{peak}");
        }
    }

    #[test]
    fn climbs_all_the_way_to_a_wall() {
        for index in 1..100 {
            let edge = 0.004 * f64::from(index);
            let walled = |x: f64| if x < edge { -1e200 * (edge - x) * (1.0 + edge - x) } else { edge - x };
            assert!(climb(walled, [-1.0, 0.5, 2.0]).0.value > -1e-8, "{edge}");
        }
    }

    #[test]
    fn a_bracket_that_only_looks_symmetric_is_not_taken_for_done() {
        let (best, _) = climb(|x| -x * x + 0.5 * (x - x.powi(3)), [-1.0, 0.0, 1.0]);
        assert!((best.at - (7f64.sqrt() - 2.0) / 3.0).abs() < 1e-4);
    }
}
