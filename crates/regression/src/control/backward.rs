//! The backward pass: at each step, targets at every pair of a training path and an inventory level, and their fit.

use rayon::prelude::*;
use retrograde_core_types::score::{discounted, is_trouble, of_reward};
use retrograde_core_types::{Block, Laws, Purpose, SolveError, Watch, stream};
use retrograde_expr::simd::log_in_place;
use retrograde_numerics::Grid;

use super::clouds::Clouds;
use super::frame::rows;
use super::layer::{ANY, Layer, Link};
use super::luck::Luck;
use super::strategy::Strategy;
use crate::{Basis, Design, Iteration, Scheme, Sums, side_by_side};

/// Targets are worked out at about this many points at a time.
const LANES: usize = 512;

/// A random target is the mean over this many mirrored pairs of draws.
const PAIRS: usize = 2;

/// Control randomization pairs each path with at most this many decisions.
const MOST_DECISIONS: usize = 48;

/// The link is judged on this many of the cloud's own states.
const TEST_POINTS: usize = 128;

pub(super) struct Backward<'a> {
    pub clouds: &'a Clouds,
    pub design: Design,
    pub iteration: Iteration,
    /// The seed and the level.
    pub key: (u64, u32),
}

impl Backward<'_> {
    /// Gives `strategy` a layer on each of `grids`, which come with whether they are open.
    pub fn run(&self, mut strategy: Strategy, grids: Vec<(Grid, bool)>, watch: &Watch) -> Result<Strategy, SolveError> {
        let frame = strategy.frame.clone();
        for (step, (grid, is_open)) in
            grids.into_iter().enumerate().skip(usize::from(frame.scheme == Scheme::Later)).rev()
        {
            watch.working("regressing", frame.steps - step, frame.steps)?;
            let points = self.clouds.points(&frame, step);
            let features = frame.features.at(step, &self.clouds.states[step]);
            let layer = if frame.scheme == Scheme::Randomized {
                self.randomized(&strategy, step, &points, &features, watch)?
            } else {
                let targets =
                    self.targets(&strategy, step, &points, &frame.levelled, &grid.points(0, grid.size()), watch)?;
                self.fit(&strategy, step, &features, targets, grid, is_open)?
            };
            strategy.layers.push(layer);
        }
        Ok(strategy)
    }

    /// Control randomization's one regression. Where there are features, each path's are paired with the same few
    /// random decisions, so that what the basis misses in the features is not mistaken for an effect of the control.
    fn randomized(
        &self,
        strategy: &Strategy,
        step: usize,
        points: &Block,
        features: &Block,
        watch: &Watch,
    ) -> Result<Layer, SolveError> {
        let moved: Vec<_> = (points.rows() - strategy.frame.steered..points.rows()).collect();
        let (own, mut lanes) = (rows(points, &moved), (0..points.lanes()).collect::<Vec<_>>());
        let is_paired = features.rows() > 0 && !moved.is_empty();
        let (mut targets, decisions) = if is_paired {
            lanes.sort_by(|&a, &b| own.row(0)[a].total_cmp(&own.row(0)[b]));
            // The outermost decisions would outweigh all the others.
            let inner = &lanes[lanes.len() / 50..lanes.len() - lanes.len() / 50];
            let count = ((2 + self.design.degree) * moved.len().pow(2)).min(MOST_DECISIONS);
            let shared =
                own.gather(&(0..count).map(|index| inner[index * (inner.len() - 1) / (count - 1)]).collect::<Vec<_>>());
            let decisions = (0..count).map(|index| Block::repeated(&shared.lane(index), lanes.len())).collect();
            (self.targets(strategy, step, points, &moved, &shared, watch)?, decisions)
        } else {
            (self.targets(strategy, step, points, &[], &Block::scratch(0, 1), watch)?, vec![own])
        };
        patch_troubles(&mut targets);
        // A fit that promises more than any target would draw the search to its worst errors.
        let ends = [ANY[0], targets.as_slice().iter().copied().fold(ANY[0], f64::max)];
        let regressors: Vec<_> = decisions.iter().map(|decision| Block::stacked(&[features, decision])).collect();
        let (mut sums, weights) =
            (Sums::new(Basis::new(&self.design, &side_by_side(&regressors)), 1), Clouds::weights(&targets));
        for (row, regressors) in regressors.iter().enumerate() {
            add_in_parts(&mut sums, regressors, &targets.part(row..row + 1), &weights);
        }
        let fitted = sums.solve_step(step)?;
        Ok(Layer {
            grid: Grid::new(Vec::new()),
            is_open: false,
            fitted,
            link: Link::Identity,
            blocked: Vec::new(),
            ends,
        })
    }

    /// A row for each of `levels`, which take the place of some `coordinates`, and a lane for each of `points`.
    fn targets(
        &self,
        strategy: &Strategy,
        step: usize,
        points: &Block,
        coordinates: &[usize],
        levels: &Block,
        watch: &Watch,
    ) -> Result<Block, SolveError> {
        let (nodes, paths) = (levels.lanes(), (0..points.lanes()).collect::<Vec<_>>());
        let task = |(task, paths): (usize, &[usize])| {
            watch.check()?;
            let mut points =
                points.gather(&paths.iter().flat_map(|&path| std::iter::repeat_n(path, nodes)).collect::<Vec<_>>());
            for (axis, &coordinate) in coordinates.iter().enumerate() {
                points.row_mut(coordinate).chunks_mut(nodes).for_each(|run| run.copy_from_slice(levels.row(axis)));
            }
            let rng =
                stream(self.key.0, Purpose::Training, u64::from(self.key.1) << 56 | (step as u64) << 32 | task as u64);
            let scores = self.scores(strategy, step, &points, Luck { rng, shared: nodes, shift: 0.0, mirrored: false });
            let by_path = scores.view().into_shape_with_order((paths.len(), nodes)).expect("each path has every level");
            Ok(by_path.t().to_owned())
        };
        let parts: Vec<_> =
            paths.par_chunks(LANES.div_ceil(nodes)).enumerate().map(task).collect::<Result<_, SolveError>>()?;
        Ok(side_by_side(&parts.iter().map(|part| part.view().into()).collect::<Vec<_>>()))
    }

    /// One row: the target at each point.
    fn scores(&self, strategy: &Strategy, step: usize, points: &Block, luck: Luck) -> Block {
        let from = |step: usize, states: &Block, luck: &mut Luck| match self.iteration {
            Iteration::Value => strategy.scores(step, states),
            Iteration::Performance => earned(strategy, step, states, luck),
        };
        let draw = |mut luck: Luck| {
            if strategy.frame.scheme == Scheme::Later {
                return from(step, points, &mut luck);
            }
            let ahead = strategy.frame.stages.ahead();
            let outcome = ahead.outcome(step, points, &luck.draw(&ahead.laws(step, points), points.lanes()));
            let mut scores = from(step + 1, &outcome.states(), &mut luck);
            for ((score, reward), &discount) in
                scores.row_mut(0).iter_mut().zip(outcome.reward()).zip(outcome.discount())
            {
                *score = of_reward(reward + discounted(discount, *score));
            }
            scores
        };
        if (strategy.frame.scheme, self.iteration) == (Scheme::Later, Iteration::Value) {
            return strategy.best(step, points).scores;
        }
        let mut means = Block::filled(1, points.lanes(), 0.0);
        for index in 0..2 * PAIRS {
            let scores =
                draw(Luck { shift: (index / 2) as f64 / (2 * PAIRS) as f64, mirrored: index % 2 == 1, ..luck.clone() });
            means.view_mut().scaled_add(0.5 / PAIRS as f64, &scores.view());
        }
        means
    }

    /// Fits the targets as they are. Exact targets of one sign are also fitted by their logarithm, and the better fit
    /// at the cloud's own states is kept.
    fn fit(
        &self,
        strategy: &Strategy,
        step: usize,
        features: &Block,
        mut targets: Block,
        grid: Grid,
        is_open: bool,
    ) -> Result<Layer, SolveError> {
        let (frame, nodes) = (&strategy.frame, grid.size());
        let blocked = patch_troubles(&mut targets);
        let weights = Clouds::weights(&targets);
        let least = targets.as_slice().iter().copied().fold(f64::INFINITY, f64::min);
        // A fit that dips below every target would stop for nothing.
        let ends = if frame.problem().spec().stopping { [least, ANY[1]] } else { ANY };
        let is_exact = (frame.scheme, self.iteration) == (Scheme::Later, Iteration::Value);
        // A negative utility may underflow to zero.
        let has_one_sign =
            is_exact && (least > 0.0 || (least < 0.0 && targets.as_slice().iter().all(|&target| target <= 0.0)));
        let empty = Sums::new(Basis::new(&self.design, features), nodes);
        let regress = |targets: &Block, weights: &[f64]| {
            let mut sums = empty.clone();
            add_in_parts(&mut sums, features, targets, weights);
            sums.solve_step(step)
        };
        let plain = Layer {
            grid: grid.clone(),
            is_open,
            fitted: regress(&targets, &weights)?,
            link: Link::Identity,
            blocked: blocked.clone(),
            ends,
        };
        if !has_one_sign {
            return Ok(plain);
        }
        let (link, mut logarithms) = (
            Link::Logarithm(least.signum()),
            Block::from(targets.view().mapv(|target| target.abs().max(f64::MIN_POSITIVE)).view()),
        );
        log_in_place(logarithms.as_mut_slice());
        let weights = Clouds::weights(&logarithms);
        let logarithmic = Layer { grid, is_open, fitted: regress(&logarithms, &weights)?, link, blocked, ends: ANY };
        let lanes: Vec<_> = (0..features.lanes().min(TEST_POINTS)).collect();
        let states = self.clouds.states[step].gather(&lanes);
        let truths = strategy.best(step, &states).scores;
        // By votes, as the size of the errors at a few extreme states would drown all the others.
        let [by_logarithm, plainly] = [&logarithmic, &plain].map(|layer| {
            (&layer.at(&features.gather(&lanes), &rows(&states, &frame.levelled)).view() - &truths.view()).abs()
        });
        let lead: f64 =
            by_logarithm.iter().zip(&plainly).map(|(own, other)| f64::from(own < other) - f64::from(other < own)).sum();
        Ok(if lead > 0.0 { logarithmic } else { plain })
    }
}

fn add_in_parts(sums: &mut Sums, features: &Block, targets: &Block, weights: &[f64]) {
    for (lanes, weights) in (0..features.lanes()).collect::<Vec<_>>().chunks(LANES).zip(weights.chunks(LANES)) {
        sums.add(&features.gather(lanes), &targets.gather(lanes), Some(weights));
    }
}

/// One row: what the strategy earns from `states` to the end, on one path from each.
fn earned(strategy: &Strategy, first: usize, states: &Block, luck: &mut Luck) -> Block {
    let (frame, lanes) = (&strategy.frame, states.lanes());
    let (mut states, mut totals, mut discounts) = (states.clone(), Block::filled(1, lanes, 0.0), vec![1.0; lanes]);
    let mut collect = |scores: &mut dyn Iterator<Item = f64>, discounts: &[f64]| {
        for ((total, &discount), score) in totals.row_mut(0).iter_mut().zip(discounts).zip(scores) {
            *total = of_reward(*total + discounted(discount, of_reward(score)));
        }
    };
    for step in first..frame.steps {
        let (problem, choice) = (frame.problem(), strategy.best(step, &states));
        let laws = Laws::resolve(&problem.spec().sources, &problem.law_arguments(step, &states, &choice.controls));
        let moved = problem.transition(step, &states, &choice.controls, &luck.draw(&laws, lanes));
        let rewards = moved.payoff.row(0).iter().zip(choice.scores.row(0));
        collect(
            &mut rewards.map(|(payoff, &score)| if is_trouble(score) { score } else { frame.sign * payoff }),
            &discounts,
        );
        discounts.iter_mut().zip(moved.discount.row(0)).for_each(|(discount, factor)| *discount *= factor);
        states = moved.next;
    }
    collect(&mut strategy.scores(frame.steps, &states).row(0).iter().copied(), &discounts);
    totals
}

/// Replaces each score of trouble by the worst sound one, and gives the levels where most were trouble.
fn patch_troubles(targets: &mut Block) -> Vec<usize> {
    let sound = targets.as_slice().iter().copied().filter(|&target| !is_trouble(target));
    let worst = sound.reduce(f64::min).unwrap_or(0.0);
    let is_blocked =
        |&level: &usize| 2 * targets.row(level).iter().filter(|&&target| is_trouble(target)).count() > targets.lanes();
    let blocked = (0..targets.rows()).filter(is_blocked).collect();
    targets.as_mut_slice().iter_mut().for_each(|target| *target = target.max(worst));
    blocked
}
