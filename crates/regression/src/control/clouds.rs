//! The training measure: paths under randomised controls, at first anywhere and later around the last policy's.
//!
//! Some paths have their noise stretched and count for less. They hold the fit in place far out in the tails.

use rand::RngExt;
use rand::distr::Open01;
use rayon::prelude::*;
use retrograde_core_types::rollout::{Advance, advance};
use retrograde_core_types::{
    Block, ControlSpec, Distribution, Laws, Purpose, Search, SolveError, Stream, Watch, stream,
};

use super::frame::Frame;
use super::luck::quantiles;
use super::strategy::Strategy;
use crate::{Scheme, side_by_side};

const LANES: usize = 128;

/// One path in this many has the normal scores of its noise stretched, and weighs [`FAR_WEIGHT`].
const FAR_EVERY: usize = 3;
const FAR_WEIGHT: f64 = 0.1;

/// The states and the controls of the training paths, by step.
pub(super) struct Clouds {
    pub states: Vec<Block>,
    controls: Vec<Block>,
}

fn is_far(lane: usize) -> bool {
    (lane % LANES) % FAR_EVERY == 1
}

impl Clouds {
    /// `key` is the seed and the level.
    pub fn new(
        frame: &Frame,
        search: &Search,
        guide: Option<&Strategy>,
        paths: usize,
        key: (u64, u32),
        watch: &Watch,
    ) -> Result<Self, SolveError> {
        let walk = |batch: usize| {
            let rng = stream(key.0, Purpose::Training, u64::from(key.1) << 56 | 1 << 55 | batch as u64);
            Walk::new(frame, search, guide, LANES.min(paths - batch * LANES), rng).run(watch)
        };
        let batches: Vec<_> = (0..paths.div_ceil(LANES)).into_par_iter().map(walk).collect::<Result<_, _>>()?;
        let mut batches: Vec<_> = batches.into_iter().map(Vec::into_iter).collect();
        let size = frame.problem().spec().states.len();
        let mut joined = |_| {
            let both = side_by_side(
                &batches.iter_mut().filter_map(Iterator::next).map(|both| both.view().into()).collect::<Vec<_>>(),
            );
            (both.part(0..size), both.part(size..both.rows()))
        };
        let (states, controls) = (0..frame.steps).map(&mut joined).unzip();
        Ok(Self { states, controls })
    }

    /// By step and control, the range of those tried with a margin around it, or all numbers where the fit is safe.
    pub fn trusted(&self, frame: &Frame) -> Vec<Vec<[f64; 2]>> {
        let is_randomized = frame.scheme == Scheme::Randomized;
        // Levels are extrapolated with care, and paired decisions span the whole cloud.
        let widths = match (is_randomized, frame.features.count()) {
            (false, _) => 100.0,
            (true, 0) => 0.1,
            (true, _) => 2.0,
        };
        let trusted = |controls: &Block, (row, spec): (usize, &ControlSpec)| {
            let [lo, hi] =
                controls.row(row).iter().fold([f64::MAX, f64::MIN], |[lo, hi], &tried| [lo.min(tried), hi.max(tried)]);
            let margin = (hi - lo) * widths;
            let is_risky = spec.range.is_some_and(|[lo, hi]| is_randomized || (hi - lo).is_infinite());
            if is_risky && hi > lo { [lo - margin, hi + margin] } else { [f64::NEG_INFINITY, f64::INFINITY] }
        };
        let specs = &frame.problem().spec().controls;
        self.controls
            .iter()
            .map(|controls| specs.iter().enumerate().map(|spec| trusted(controls, spec)).collect())
            .collect()
    }

    /// The weight of each path in a fit of `targets`. A path whose middle target is far from the usual counts
    /// by its relative error, as its absolute error would ripple through the whole fit.
    pub fn weights(targets: &Block) -> Vec<f64> {
        let row = targets.row(targets.rows() / 2);
        let median = *row.to_vec().select_nth_unstable_by(row.len() / 2, f64::total_cmp).1;
        let sizes: Vec<_> = row.iter().map(|target| (target - median).abs()).collect();
        let mut ordinary: Vec<_> =
            (0..sizes.len()).filter(|&lane| !is_far(lane) && sizes[lane] > 0.0).map(|lane| sizes[lane]).collect();
        ordinary.sort_unstable_by(f64::total_cmp);
        let usual = ordinary.get(ordinary.len() * 99 / 100).copied().unwrap_or(0.0);
        let weight = |(lane, &size): (usize, &f64)| {
            let relative = if size > usual { (usual / size).powi(2) } else { 1.0 };
            relative * if is_far(lane) { FAR_WEIGHT } else { 1.0 }
        };
        sizes.iter().enumerate().map(weight).collect()
    }

    /// The points at which a step is fitted: states for regress-later, and otherwise post-decision points.
    pub fn points(&self, frame: &Frame, step: usize) -> Block {
        match frame.scheme {
            Scheme::Later => self.states[step].clone(),
            _ => frame.post(step, &self.states[step], &self.controls[step]),
        }
    }
}

/// One batch of paths on its way.
struct Walk<'a> {
    frame: &'a Frame,
    search: &'a Search,
    guide: Option<&'a Strategy>,
    /// For each control and path, a lasting lean from -1 to 1. Independent draws alone would average out.
    leans: Block,
    /// How far each path strays from the guide: most of them hardly at all.
    daring: Vec<f64>,
    rng: Stream,
}

impl<'a> Walk<'a> {
    fn new(frame: &'a Frame, search: &'a Search, guide: Option<&'a Strategy>, lanes: usize, mut rng: Stream) -> Self {
        let mut leans = Block::scratch(search.scales.len(), lanes);
        leans.as_mut_slice().fill_with(|| rng.random_range(-1.0..1.0));
        let daring = (0..lanes).map(|_| rng.random::<f64>().powi(2)).collect();
        Self { frame, search, guide, leans, daring, rng }
    }

    /// By step, the states above the controls.
    fn run(mut self, watch: &Watch) -> Result<Vec<ndarray::Array2<f64>>, SolveError> {
        let (problem, lanes) = (self.frame.problem(), self.daring.len());
        let (mut states, mut record) = (problem.spec().initial(lanes), Vec::new());
        for step in 0..self.frame.steps {
            watch.check()?;
            let guided =
                self.guide.filter(|_| !problem.spec().stopping).map(|guide| guide.best(step, &states).controls);
            let controls = self.controls(step, &states, guided.as_ref(), true);
            // A regression on the control must not be able to tell it from the path's past.
            let tried =
                (self.frame.scheme == Scheme::Randomized).then(|| self.controls(step, &states, guided.as_ref(), false));
            record.push(Block::stacked(&[&states, tried.as_ref().unwrap_or(&controls)]).view().to_owned());
            let laws = Laws::resolve(&problem.spec().sources, &problem.law_arguments(step, &states, &controls));
            let Advance { transition, troubles } = advance(problem, step, &states, &controls, &self.draws(&laws));
            let mut next = transition.next;
            // A path that has come to grief goes on as a copy of one that has not.
            let is_sound = |lane: &usize| troubles.binary_search_by_key(lane, |trouble| trouble.0).is_err();
            let (sound, survivors): (Vec<_>, _) = ((0..lanes).filter(is_sound).collect(), next.clone());
            for &(lane, _) in troubles.iter().filter(|_| !sound.is_empty()) {
                next.copy_lane(lane, &survivors, sound[self.rng.random_range(0..sound.len())]);
            }
            states = next;
        }
        Ok(record)
    }

    fn draws(&mut self, laws: &[Laws]) -> Block {
        let (mut chances, normal) = (Block::scratch(laws.len(), self.daring.len()), Distribution::STANDARD_NORMAL);
        for source in 0..laws.len() {
            for (lane, chance) in chances.row_mut(source).iter_mut().enumerate() {
                let drawn = self.rng.sample(Open01);
                *chance = if is_far(lane) { normal.cdf(self.frame.stretch() * normal.quantile(drawn)) } else { drawn };
            }
        }
        quantiles(laws, &chances, 1)
    }

    /// The admissible controls nearest to random wishes.
    fn controls(&mut self, step: usize, states: &Block, guided: Option<&Block>, by_habit: bool) -> Block {
        if self.frame.problem().spec().stopping {
            return Block::filled(1, states.lanes(), 0.0);
        }
        let (wishes, scales) = (self.wishes(guided, by_habit), &self.search.scales);
        let nearest = self.search.best(&self.frame.stages, step, states, &|candidates, out| {
            out.fill(0.0);
            for (control, scale) in scales.iter().enumerate() {
                for ((out, value), &lane) in out.iter_mut().zip(candidates.controls.row(control)).zip(candidates.lanes)
                {
                    *out -= ((value - wishes.row(control)[lane]) / scale).powi(2);
                }
            }
        });
        nearest.controls
    }

    /// Random controls around the `guided` ones, or anywhere.
    fn wishes(&mut self, guided: Option<&Block>, by_habit: bool) -> Block {
        let specs = &self.frame.problem().spec().controls;
        let mut wishes = guided.cloned().unwrap_or_else(|| Block::filled(specs.len(), self.daring.len(), 0.0));
        for (control, (spec, &scale)) in specs.iter().zip(&self.search.scales).enumerate() {
            let ends = spec.range.iter().flatten().chain(&spec.values);
            let [lo, hi] = ends.fold([f64::INFINITY, f64::NEG_INFINITY], |[lo, hi], &end| [lo.min(end), hi.max(end)]);
            let usual = wishes.row(control).iter().map(|wish| wish.abs()).sum::<f64>() / self.daring.len() as f64;
            for ((wish, lean), daring) in
                wishes.row_mut(control).iter_mut().zip(self.leans.row(control)).zip(&self.daring)
            {
                let whim = self.rng.random_range(-1.0..1.0);
                let (whim, daring) = if by_habit { (lean + whim, *daring) } else { (1.4 * whim, 1.0) };
                *wish = match (self.guide, (hi - lo).is_finite()) {
                    (Some(_), true) if spec.range.is_none() || spec.integer => *wish + daring * whim * scale,
                    (Some(_), _) => *wish + daring * whim * (0.5 * (usual + wish.abs()) + 0.1 * scale),
                    (None, true) => 0.5 * (lo + hi) + 0.4 * whim * scale,
                    (None, false) => 0f64.max(lo).min(hi) + whim * scale,
                };
            }
        }
        wishes
    }
}
