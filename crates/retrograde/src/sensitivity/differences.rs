//! Derivatives by central differences, an entry at a time.

use std::time::{Duration, Instant};

use retrograde_core_types::{Block, Observer, SolveError, Stream, Watch};
use retrograde_evaluation::Tolerance;

use super::{Dial, sampling};
use crate::world::{Moment, Walker, World};
use crate::{Error, Settings, Solved, simulate};

/// Each side is this share of the entry's size away. Two solves share less of their error than two simulations do.
const POLICY_REACH: f64 = 0.01;
const SOLVE_REACH: f64 = 0.02;

/// Each side is solved to this share of the tolerance.
const SHARPENING: f64 = 0.2;

/// A derivative is rough if its standard error is over this share of it.
const ROUGH: f64 = 0.1;

/// The time for one of so many jobs that are `left`.
fn time_for_one(started: Instant, limit: Duration, left: usize) -> Duration {
    limit.saturating_sub(started.elapsed()) / left as u32
}

/// Whether the same controls are admissible in both worlds.
fn has_same_limits(one: &World, other: &World) -> bool {
    match one.problem.graph().zip(other.problem.graph()) {
        Some((one, other)) => (&one.limits, &one.domain, &one.ranges) == (&other.limits, &other.domain, &other.ranges),
        None => one.spec().controls == other.spec().controls && one.spec().limits == other.spec().limits,
    }
}

/// Runs the policy on both sides, unless it cannot play there as it is.
pub(super) fn under_policy(
    solved: &Solved,
    dial: &Dial,
    settings: &Settings,
    observer: &dyn Observer,
) -> Option<Vec<[f64; 3]>> {
    let (player, started, count) = (solved.player().ok()?, Instant::now(), dial.entries.len());
    let steps = simulate::length(player, &player.world, None).ok()?;
    let derivative = |entry: usize| {
        let (reach, time_limit) =
            (POLICY_REACH * dial.size(entry), time_for_one(started, settings.time_limit, count - entry));
        if !reach.is_finite() || time_limit.is_zero() {
            return Some([if reach.is_finite() { f64::NAN } else { 0.0 }; 3]);
        }
        let side = |shift: f64| {
            let world = solved.other_world(&dial.turned(entry, shift).ok()?).ok()?;
            has_same_limits(&world, &player.world).then_some(world)
        };
        let worlds = [side(-reach)?, side(reach)?];
        let walkers = worlds.each_ref().map(|world| Walker { is_paired: true, ..Walker::new(player, world, steps) });
        let sample = |lanes: usize, rng: &Stream, watch: &Watch| {
            let (mut slopes, mut adjusted) = (Block::filled(1, lanes, 0.0), 0);
            for (walker, sign) in walkers.iter().zip([-0.5, 0.5]) {
                let payoffs =
                    walker.run(lanes, &mut rng.clone(), watch, |moment: &Moment| adjusted += moment.adjusted)?;
                slopes.row_mut(0).iter_mut().zip(payoffs).for_each(|(slope, payoff)| *slope += sign * payoff / reach);
            }
            if adjusted == 0 { Ok(slopes) } else { Err(SolveError::Unsuited("the policy is not admissible".into())) }
        };
        let settings = Settings { time_limit, ..settings.clone() };
        let [value, stderr] =
            sampling::means(&walkers[0], (1, 1.0 / count.isqrt() as f64), &settings, observer, sample).ok()?[0];
        Some([value, stderr, 2.0 * reach])
    };
    (0..count).map(derivative).collect()
}

/// Solves on both sides. Where the model is not valid on one, the solution at hand takes its place.
pub(super) fn re_solved(
    solved: &Solved,
    dial: &Dial,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Vec<[f64; 3]>, Error> {
    let (figures, started, count) = (solved.figures(), Instant::now(), dial.entries.len());
    let tolerance =
        if figures.tolerance > 0.0 { Tolerance::Absolute(SHARPENING * figures.tolerance) } else { settings.tolerance };
    let derivative = |entry: usize| {
        let side = |shift: f64| {
            let time_limit = time_for_one(started, settings.time_limit, 2 * (count - entry) - usize::from(shift > 0.0));
            let settings = Settings { tolerance, time_limit, ..settings.for_method(&figures.method) };
            let own = Solved::plain(dial.turned(entry, shift)?, &settings, observer)?;
            Ok([own.figures().value, own.figures().value_error, shift])
        };
        if !dial.size(entry).is_finite() {
            return Ok([0.0; 3]);
        }
        let (here, reach) = ([figures.value, figures.value_error, 0.0], reach(solved, dial, entry));
        let (below, above) = match (side(-reach), side(reach)) {
            (Ok(below), Ok(above)) => (below, above),
            (Ok(below), Err(Error::Input(_))) => (below, here),
            (Err(Error::Input(_)), Ok(above)) => (here, above),
            (Err(error @ Error::Input(_)), _) => return Err(error),
            _ => return Ok([f64::NAN; 3]),
        };
        // An error covers the truth 19 times in 20, which makes it two standard errors.
        let step = above[2] - below[2];
        Ok([(above[0] - below[0]) / step, 0.5 * above[1].hypot(below[1]) / step, step])
    };
    (0..count).map(derivative).collect()
}

/// Solves again for one number that the policy's paths left `rough`, if that promises a far smaller error and gives it.
pub(super) fn sharper(
    solved: &Solved,
    dial: &Dial,
    rough: &[[f64; 3]],
    settings: &Settings,
    observer: &dyn Observer,
) -> Option<Vec<[f64; 3]>> {
    let (&[[value, stderr, _]], figures) = (rough, solved.figures()) else { return None };
    let promised = figures.value_error.min(SHARPENING * figures.tolerance) / (2.0 * SOLVE_REACH * dial.size(0));
    (figures.accurate && stderr > ROUGH * value.abs() && stderr > 2.0 * promised).then_some(())?;
    re_solved(solved, dial, settings, observer).ok().filter(|found| found[0][1] < stderr)
}

/// A count, or a limit on whole amounts, moves by a whole unit: anything less would show a jump or nothing.
fn reach(solved: &Solved, dial: &Dial, entry: usize) -> f64 {
    let (usual, model) = (SOLVE_REACH * dial.size(entry), solved.file().model());
    let has_whole_amounts =
        model.states.iter().any(|state| state.integer) || model.controls.iter().any(|control| control.integer);
    let needs_whole = |shift: f64| match dial.turned(entry, shift).and_then(|file| solved.rule.world(&file)) {
        Ok(world) => has_whole_amounts && solved.player().is_ok_and(|own| !has_same_limits(&own.world, &world)),
        Err(_) => true,
    };
    if dial.entries[entry].fract() == 0.0 && needs_whole(-usual) && needs_whole(usual) {
        usual.round().max(1.0)
    } else {
        usual
    }
}
