//! The search along one component's range: a scan, then Brent's method on each of its best peaks.

use retrograde_numerics::{Brent, Sample};

use super::{Choice, Front, Run, score, tighten};
use crate::{Block, Smoothness};

/// A range of fewer whole numbers than this is tried in full.
pub(super) const MOST_ENUMERATED: f64 = 128.0;
const MOST_PEAKS: usize = 3;

/// An open end is pushed out at most this many times, each time three times as far.
const MOST_EXPANSIONS: usize = 30;

/// The shortest step, as a share of the scanned window.
const RESOLUTION: f64 = 1e-7;

/// The point of a range that is nearest to zero.
pub(super) fn anchor(lo: f64, hi: f64) -> f64 {
    0f64.max(lo).min(hi)
}

struct Line<'a> {
    run: &'a Run<'a>,
    control: usize,
    inner: &'a [usize],
    front: &'a mut Front,
    best: Choice,
    lo: Block,
    hi: Block,
}

pub(super) fn search(run: &Run, control: usize, inner: &[usize], front: &mut Front, best: &mut Choice) {
    let tighten::Range { lo, hi, empty } = tighten::range(run, control, inner, front);
    let found = Choice { controls: front.controls.clone(), scores: Block::filled(1, front.len(), f64::NEG_INFINITY) };
    let widest = lo.row(0).iter().zip(hi.row(0)).map(|(lo, hi)| hi - lo).fold(0.0, f64::max);
    let mut line = Line { run, control, inner, front, best: found, lo, hi };
    if widest == 0.0 || (run.spec(control).integer && widest < MOST_ENUMERATED) {
        line.enumerate(widest as usize);
    } else {
        line.climb();
    }
    let mut found = line.best;
    for (lane, gap) in empty {
        found.scores.row_mut(0)[lane] = score::of_excess(score::INADMISSIBLE, gap);
    }
    front.controls = found.controls;
    best.offer(None, front, &found.scores);
}

impl Line<'_> {
    fn try_all(&mut self, values: &[f64]) -> Block {
        self.front.controls.row_mut(self.control).copy_from_slice(values);
        let scores = self.run.optimise(self.inner, self.front);
        self.best.offer(None, self.front, &scores);
        scores
    }

    fn try_some(&mut self, at: &[usize], values: &[f64]) -> Block {
        let mut subset = self.front.subset(at);
        subset.controls.row_mut(self.control).copy_from_slice(values);
        let scores = self.run.optimise(self.inner, &mut subset);
        self.best.offer(Some(at), &subset, &scores);
        scores
    }

    /// Tries `pick(lo, hi)` in the lanes where it gives a value.
    fn try_where(&mut self, pick: impl Fn(f64, f64) -> Option<f64>) {
        let picks = self
            .lo
            .row(0)
            .iter()
            .zip(self.hi.row(0))
            .enumerate()
            .filter_map(|(lane, (&lo, &hi))| Some((lane, pick(lo, hi)?)));
        let (at, values): (Vec<_>, Vec<_>) = picks.unzip();
        if at.len() == self.front.len() {
            self.try_all(&values);
        } else if !at.is_empty() {
            self.try_some(&at, &values);
        }
    }

    fn enumerate(&mut self, widest: usize) {
        for offset in 0..=widest {
            self.try_where(|lo, hi| Some(lo + offset as f64).filter(|&value| value <= hi));
        }
    }

    fn climb(&mut self) {
        let spec = self.run.spec(self.control);
        let (integer, smoothness) = (spec.integer, spec.smoothness);
        if smoothness == Smoothness::Jumping {
            // A jump mostly sits at an end or at zero. These are tried alone, so that they hide no peak beside them.
            self.try_where(|lo, hi| Some(anchor(lo, hi)));
            self.try_where(|lo, hi| (lo.is_finite() && lo < anchor(lo, hi)).then_some(lo));
            self.try_where(|lo, hi| (hi.is_finite() && hi > anchor(lo, hi)).then_some(hi));
        }
        let (places, resolutions) = self.scan_places();
        let mut scores = Block::scratch(places.rows(), places.lanes());
        // From the middle outward, so that a flat score keeps a moderate control.
        let mut order: Vec<_> = (0..places.rows()).collect();
        order.sort_by_key(
            |&point| if self.lo.row(0)[0].is_finite() { point } else { point.abs_diff(places.rows() / 2) },
        );
        for point in order {
            scores.row_mut(point).copy_from_slice(self.try_all(places.row(point)).row(0));
        }
        let (mut at, mut brackets) = peaks(&places, &scores);
        self.expand(&at, &mut brackets);

        let start = |(&lane, bracket): (&usize, [Sample; 3])| {
            let brent = Brent::new(
                bracket,
                self.run.search.precision * bracket[1].value.abs().max(1e-200),
                resolutions.row(0)[lane],
            );
            let on_kink = smoothness != Smoothness::Smooth && bracket[1].at.abs() <= resolutions.row(0)[lane];
            if on_kink { brent.at_corner() } else { brent }
        };
        let mut climbs: Vec<_> = at.iter().zip(brackets).map(start).collect();
        let (mut active, mut values): (Vec<_>, _) = ((0..at.len()).collect(), Vec::with_capacity(at.len()));
        loop {
            let mut kept = 0;
            values.clear();
            for index in 0..active.len() {
                if let Some(value) = climbs[active[index]].propose() {
                    (active[kept], at[kept]) = (active[index], at[index]);
                    values.push(if integer { value.round() } else { value });
                    kept += 1;
                }
            }
            if kept == 0 {
                return;
            }
            active.truncate(kept);
            let scores = self.try_some(&at[..kept], &values);
            for ((&climb, &at), &value) in active.iter().zip(&values).zip(scores.row(0)) {
                climbs[climb].accept(Sample { at, value });
            }
        }
    }

    /// Evenly spaced places, one of them moved to zero if it is in the range, and each lane's shortest step.
    fn scan_places(&self) -> (Block, Block) {
        let (spec, scale) = (self.run.spec(self.control), self.run.search.scales[self.control]);
        let (count, lanes) = (self.run.search.scan.max(3), self.front.len());
        let inset = if spec.smoothness == Smoothness::Jumping { 1.0 } else { 0.0 };
        let reach = if spec.integer { (2.0 * scale).max(count as f64).ceil() } else { 2.0 * scale };
        let (mut starts, mut ends, mut resolutions) = (self.lo.clone(), self.hi.clone(), Block::scratch(1, lanes));
        for ((start, end), resolution) in starts.row_mut(0).iter_mut().zip(ends.row_mut(0)).zip(resolutions.row_mut(0))
        {
            let centre = anchor(*start, *end);
            let (lo, hi) = (
                if start.is_finite() { *start } else { centre - reach },
                if end.is_finite() { *end } else { centre + reach },
            );
            let fine = (RESOLUTION * (hi - lo).min(100.0 * scale)).max(1e-14 * centre.abs()).max(f64::MIN_POSITIVE);
            *resolution = if spec.integer { 1.0 } else { fine };
            let margin = if hi - lo > 4.0 * *resolution { inset * *resolution } else { 0.0 };
            (*start, *end) = (lo + margin, hi - margin);
        }
        let mut places = Block::scratch(count, lanes);
        for point in 0..count {
            let share = point as f64 / (count - 1) as f64;
            for ((place, &start), &end) in places.row_mut(point).iter_mut().zip(starts.row(0)).zip(ends.row(0)) {
                *place = if point + 1 == count { end } else { start + share * (end - start) };
            }
        }
        for (lane, (&start, &end)) in starts.row(0).iter().zip(ends.row(0)).enumerate() {
            let zero = inset * resolutions.row(0)[lane];
            if start < 0.0 && zero < end {
                let nearest = (-start / (end - start) * (count - 1) as f64 + 0.5) as usize;
                places.row_mut(nearest.clamp(1, count - 2))[lane] = zero;
            }
        }
        if spec.integer {
            places.as_mut_slice().iter_mut().for_each(|place| *place = place.round());
        }
        (places, resolutions)
    }

    /// Walks each peak that sits on an open end of the scan outward, until the score falls.
    fn expand(&mut self, at: &[usize], brackets: &mut [[Sample; 3]]) {
        let mut active: Vec<_> = (0..at.len()).collect();
        for _ in 0..MOST_EXPANSIONS {
            active.retain(|&peak| {
                let ([left, best, right], lane) = (brackets[peak], at[peak]);
                (self.hi.row(0)[lane] == f64::INFINITY && best.at == right.at && best.value > left.value)
                    || (self.lo.row(0)[lane] == f64::NEG_INFINITY && best.at == left.at && best.value > right.value)
            });
            if active.is_empty() {
                return;
            }
            let further = |[left, best, right]: [Sample; 3]| best.at + 3.0 * (2.0 * best.at - left.at - right.at);
            let (lanes, values): (Vec<_>, Vec<_>) =
                active.iter().map(|&peak| (at[peak], further(brackets[peak]))).unzip();
            let scores = self.try_some(&lanes, &values);
            for ((&peak, &at), &value) in active.iter().zip(&values).zip(scores.row(0)) {
                let ([left, best, right], new) = (brackets[peak], Sample { at, value });
                brackets[peak] = match (at > best.at, value > best.value) {
                    (true, true) => [best, new, new],
                    (true, false) => [left, best, new],
                    (false, true) => [new, new, best],
                    (false, false) => [new, best, right],
                };
            }
        }
    }
}

/// Whether a peak is sound, or is a near miss of the limits beside which an admissible piece may lie unscanned.
fn is_promising([left, peak, right]: &[Sample; 3]) -> bool {
    !score::is_trouble(peak.value) || (peak.value < score::INADMISSIBLE && left.at < peak.at && peak.at < right.at)
}

/// The lanes and brackets of the best local maxima of a scan.
fn peaks(places: &Block, scores: &Block) -> (Vec<usize>, Vec<[Sample; 3]>) {
    let (count, lanes) = (places.rows(), places.lanes());
    let (places, scores) = (places.as_slice(), scores.as_slice());
    let (mut at, mut brackets) = (Vec::with_capacity(lanes), Vec::<[Sample; 3]>::with_capacity(lanes));
    for lane in 0..lanes {
        let sample = |point: usize| Sample { at: places[point * lanes + lane], value: scores[point * lanes + lane] };
        let (first, mut rising) = (brackets.len(), true);
        for point in 0..count {
            let falling = point + 1 == count || scores[(point + 1) * lanes + lane] <= scores[point * lanes + lane];
            if rising && falling {
                brackets.push([sample(point.saturating_sub(1)), sample(point), sample((point + 1).min(count - 1))]);
            }
            rising = !falling;
        }
        if brackets.len() > first + 1 {
            brackets[first..]
                .sort_by(|a, b| is_promising(b).cmp(&is_promising(a)).then(b[1].value.total_cmp(&a[1].value)));
            let promising = brackets[first..].iter().filter(|bracket| is_promising(bracket)).count();
            brackets.truncate(first + promising.clamp(1, MOST_PEAKS));
        }
        at.resize(brackets.len(), lane);
    }
    (at, brackets)
}
