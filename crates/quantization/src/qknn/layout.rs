//! Where the product grids lie: first over all that can be reached, then dense where the policy goes.

use std::sync::Arc;

use retrograde_core_types::pilot::{Pilot, Region, Span};
use retrograde_core_types::{Coordinate, StateKind};
use retrograde_numerics::{Axis, Grid, Order};

use super::Projection;
use super::effort::Effort;
use super::extent::{Extent, is_geometric, unify, widen_counts};
use super::landmarks;

/// What is reached by steering at random is dropped beyond this many times the ground that the policy covers.
const RELEVANT: f64 = 20.0;

/// One move takes a grid at most this many times its width further: far off its grids, a policy means nothing.
const LONGEST_MOVE: f64 = 4.0;

/// The extent of one coordinate at each step.
#[derive(Clone, Debug)]
struct Track {
    place: Place,
    controlled: bool,
    extents: Vec<Extent>,
    /// Values that get nodes of their own, for as long as the policy is seen to keep to them.
    landmarks: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    State(usize),
    Post(usize),
}

impl Place {
    fn spans(self, region: &Region) -> Vec<Option<&Span>> {
        match self {
            Self::State(state) => region.states.iter().map(|spans| spans.get(state)).collect(),
            Self::Post(coordinate) => region.post.iter().map(|spans| spans[coordinate].as_ref()).collect(),
        }
    }
}

/// The states' tracks, then those of the post-decision coordinates that are not states.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    tracks: Vec<Track>,
}

/// The grids of one level, by step.
pub(super) struct Grids {
    /// The last is for the end, after all decisions.
    pub states: Vec<Grid>,
    /// Empty if what lies ahead of a decision is not stored.
    pub post: Vec<Grid>,
    /// Whether every value that can be reached has its node.
    pub exact: bool,
    /// Whether several controlled states are interpolated, so that the corners of a grid may lead far outside the next.
    pub coupled: bool,
}

impl Layout {
    pub fn of_reach(pilot: &Pilot) -> Self {
        let (stages, problem) = (&pilot.stages, pilot.stages.problem());
        let exogenous = problem.graph().map(|graph| graph.structure().exogenous);
        let mixed =
            (0..stages.post().len()).filter(|&at| stages.is_tabulable() && stages.post()[at] == Coordinate::Mixed);
        let track = |place: Place| {
            let origin = Span { ends: [0.0; 2], likely: [0.0; 2], bulk: [0.0; 3], atoms: None, whole: false };
            let mut extents: Vec<_> =
                place.spans(&pilot.reach).into_iter().map(|span| Extent::from(span.unwrap_or(&origin))).collect();
            let mut controlled = !problem.spec().stopping;
            let mut landmarks = None;
            if let Place::State(state) = place {
                landmarks.clone_from(&pilot.landmarks[state]);
                controlled &= exogenous.as_ref().is_none_or(|exogenous| !exogenous[state]);
                let listed = matches!(problem.spec().states[state].kind, StateKind::Values(_));
                extents.iter_mut().for_each(|extent| extent.listed = listed && extent.atoms.is_some());
            }
            Track { place, controlled, extents, landmarks: landmarks.filter(|_| controlled) }
        };
        let places = (0..problem.spec().states.len()).map(Place::State).chain(mixed.map(Place::Post));
        let mut layout = Self { tracks: places.map(track).collect() };
        layout.finish(pilot);
        layout
    }

    /// Whether knowing where the policy goes could improve the grids.
    pub fn depends_on_policy(&self, pilot: &Pilot, effort: Effort) -> bool {
        let (most_atoms, open) = (self.most_atoms(effort), !pilot.stages.problem().spec().controls_are_bounded());
        let improvable = |extent: &Extent| !extent.is_exact(most_atoms) || (open && extent.atoms.is_none());
        self.tracks.iter().any(|track| track.controlled && track.extents.iter().any(improvable))
    }

    /// Moves the grids to where a policy went. Says whether they had missed it, so that the policy is not to be trusted.
    pub fn follow(&mut self, pilot: &Pilot, followed: &Region) -> bool {
        let (previous, open) =
            (std::mem::replace(self, Self::of_reach(pilot)), !pilot.stages.problem().spec().controls_are_bounded());
        let mut missed = false;
        for (track, previous) in self.tracks.iter_mut().zip(&previous.tracks).filter(|(track, _)| track.controlled) {
            let stride = LONGEST_MOVE * previous.extents.iter().map(Extent::width).fold(0.0, f64::max);
            let credible = |(span, old): (Option<&Span>, &Extent)| {
                span.map(|span| {
                    if open && stride > 0.0 {
                        span.within(old.ends[0] - stride, old.ends[1] + stride)
                    } else {
                        span.clone()
                    }
                })
            };
            let spans: Vec<_> = track.place.spans(followed).into_iter().zip(&previous.extents).map(credible).collect();
            let keeps_to = |landmarks: &Vec<f64>| landmarks::are_kept_to(landmarks, spans.iter().flatten());
            track.landmarks = previous.landmarks.clone().filter(keeps_to);
            let hull = |ends: &dyn Fn(&Span) -> [f64; 2]| {
                spans
                    .iter()
                    .flatten()
                    .map(ends)
                    .fold([f64::INFINITY, f64::NEG_INFINITY], |all, [lo, hi]| [all[0].min(lo), all[1].max(hi)])
            };
            let ([lo, hi], [low, high]) = (hull(&|span| span.ends), hull(&|span| [span.bulk[0], span.bulk[2]]));
            let ground = Ground { whole: hi - lo, bulk: high - low, open };
            let mut blur: Vec<f64> = Vec::new();
            for ((extent, old), span) in track.extents.iter_mut().zip(&previous.extents).zip(spans) {
                let Some(span) = span else { continue };
                missed |= ground.refocus(extent, old, &span);
                if extent.count().is_none() {
                    blur.push(old.bulk_width() / extent.bulk_width());
                }
            }
            blur.sort_by(f64::total_cmp);
            missed |= blur.get(blur.len() / 2).is_some_and(|&blur| blur > 10.0);
        }
        self.finish(pilot);
        missed
    }

    fn finish(&mut self, pilot: &Pilot) {
        let problem = pilot.stages.problem();
        for track in &mut self.tracks {
            unify(&mut track.extents.iter_mut().collect::<Vec<_>>());
            if let (Place::State(state), true) = (track.place, track.controlled) {
                let range = problem.state_ranges(track.extents.len() / 2)[state];
                widen_counts(&mut track.extents[1..], range);
            }
        }
        #[allow(clippy::needless_range_loop, reason = "each step visits every track")]
        for step in 1..pilot.reach.states.len() {
            let limits = problem.state_ranges(step).into_iter().zip(problem.training_ranges(step));
            for (state, (range, training)) in limits.enumerate() {
                let (extent, fence) = (&mut self.tracks[state].extents[step], pilot.stages.fence(step, state));
                if extent.atoms.is_none() {
                    training.into_iter().for_each(|ends| extent.cover(ends));
                    // The best policy often rides a fence, so the grid must end exactly on it.
                    extent.cover([0, 1].map(|end| if fence[end].is_finite() { fence[end] } else { extent.ends[end] }));
                    extent.clip(range);
                    extent.clip(fence);
                }
            }
        }
    }

    fn state_tracks(&self) -> impl Iterator<Item = &Track> {
        self.tracks.iter().filter(|track| matches!(track.place, Place::State(_)))
    }

    fn most_atoms(&self, effort: Effort) -> usize {
        let is_long = |track: &&Track| track.extents.iter().any(|extent| extent.count().is_none_or(|count| count > 3));
        effort.most_atoms(self.state_tracks().filter(is_long).count())
    }

    /// The low end, the middle and the high end of where most paths are in one state at one step.
    pub fn bulk(&self, state: usize, step: usize) -> [f64; 3] {
        self.tracks[state].extents[step].bulk
    }

    /// The states along which values have to be interpolated.
    pub fn inexact_states(&self, effort: Effort) -> Vec<usize> {
        let most_atoms = self.most_atoms(effort);
        let is_inexact = |state: &usize| self.tracks[*state].extents.iter().any(|extent| !extent.is_exact(most_atoms));
        (0..self.state_tracks().count()).filter(is_inexact).collect()
    }

    /// Each state gets its multiple in `shares` of the usual number of nodes.
    pub fn grids(&self, pilot: &Pilot, effort: Effort, projection: Projection, shares: &[f64]) -> Grids {
        let most_atoms = self.most_atoms(effort);
        let is_inexact = |track: &&Track| track.extents.iter().any(|extent| !extent.is_exact(most_atoms));
        let usual = effort.nodes(self.inexact_states(effort).len()) as f64;
        let axes_of = |track: &Track| {
            let share = match track.place {
                Place::State(state) => shares[state],
                Place::Post(_) => shares.iter().copied().fold(1.0, f64::max),
            };
            let size = (usual * share).round() as usize;
            let order = match projection {
                Projection::Cubic => Order::Cubic,
                Projection::Linear => Order::Linear,
                Projection::SemiLinear if track.controlled => Order::Linear,
                _ => Order::Nearest,
            };
            let mut axes: Vec<Arc<Axis>> = Vec::new();
            for (step, extent) in track.extents.iter().enumerate() {
                let same = axes.last().filter(|_| track.extents[step - 1] == *extent).cloned();
                let marked = track.landmarks.as_ref().filter(|_| !extent.is_exact(most_atoms));
                let nodes = || marked.and_then(|marks| landmarks::nodes(marks, extent.ends, size, effort.level));
                let axis =
                    || nodes().map_or_else(|| extent.axis(size, most_atoms, order), |nodes| Axis::new(nodes, order));
                axes.push(same.unwrap_or_else(|| Arc::new(axis())));
            }
            axes
        };
        let axes: Vec<_> = self.tracks.iter().map(axes_of).collect();
        let axis = |place: Place, step: usize| {
            let track =
                self.tracks.iter().position(|track| track.place == place).expect("every coordinate has a track");
            axes[track][step].clone()
        };
        let (stages, steps, states) = (&pilot.stages, pilot.reach.post.len(), self.state_tracks().count());
        let post_axis = |step: usize, at: usize| match stages.post()[at] {
            Coordinate::Carried(state) => axis(Place::State(state), step),
            Coordinate::Settled(state) => axis(Place::State(state), step + 1),
            Coordinate::Mixed => axis(Place::Post(at), step),
        };
        let stored = if stages.is_tabulable() && projection != Projection::Neighbours { steps } else { 0 };
        Grids {
            states: (0..=steps)
                .map(|step| Grid::new((0..states).map(|state| axis(Place::State(state), step)).collect()))
                .collect(),
            post: (0..stored)
                .map(|step| Grid::new((0..stages.post().len()).map(|at| post_axis(step, at)).collect()))
                .collect(),
            coupled: self.inexact_states(effort).iter().filter(|&&state| self.tracks[state].controlled).count() > 1,
            exact: !self.tracks.iter().any(|track| is_inexact(&track)),
        }
    }
}

/// How much ground a policy covers in one coordinate over all steps.
struct Ground {
    whole: f64,
    bulk: f64,
    /// Whether some control has no bound, so that what can be reached has none either.
    open: bool,
}

impl Ground {
    /// Turns the `extent` that can be reached into one that suits a policy that went to `span` on the `old` one.
    /// Says whether the policy left the old one.
    fn refocus(&self, extent: &mut Extent, old: &Extent, span: &Span) -> bool {
        if let Some(atoms) = &extent.atoms {
            let known = |value: &f64| {
                (retrograde_core_types::rollout::nearest(atoms, *value) - value).abs()
                    <= 1e-7 * (value.abs() + extent.width())
            };
            if extent.listed || span.ends.iter().chain(&span.bulk).all(known) {
                return false;
            }
            extent.atoms = None;
        }
        let margin = 0.02 * old.width() + 1e-9 * old.ends[0].abs();
        let left = [span.likely[0] < old.ends[0] - margin, span.likely[1] > old.ends[1] + margin];
        let (reach, [lo, hi]) = (extent.ends, span.ends);
        if self.open {
            let usual = 0.25 * (hi - lo) + 0.1 * if self.whole > 0.0 { self.whole } else { extent.width() };
            let [below, above] =
                left.map(|left| if left { 4.0 * usual } else { usual }.max(if extent.whole { 2.0 } else { 0.0 }));
            extent.ends = [lo - below, hi + above];
            // A sign that nothing was seen to change may be one that the model needs.
            let slack = 1e-9 * (reach[1] - reach[0]);
            let floor = if reach[0].min(lo) < -slack { f64::NEG_INFINITY } else { (0.5 * lo).min(reach[0]).max(0.0) };
            extent.clip([floor, if reach[1].max(hi) > slack { f64::INFINITY } else { 0.0 }]);
        } else {
            if self.whole > 0.0 {
                extent.clip([lo - RELEVANT * self.whole, hi + RELEVANT * self.whole]);
            }
            extent.cover(span.ends);
        }
        if self.bulk > 0.0 || span.bulk[2] > span.bulk[0] {
            extent.geometric = is_geometric(span);
            let least = if extent.geometric { 0.0 } else { 0.1 * self.bulk };
            extent.bulk =
                [span.bulk[0].min(span.bulk[1] - least), span.bulk[1], span.bulk[2].max(span.bulk[1] + least)];
        }
        left.contains(&true)
    }
}
