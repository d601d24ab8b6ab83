//! Grids drawn by paths under randomised controls.

use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;
use retrograde_core_types::jump::{
    Cell, Cells, JumpSpec, Knots, Lattice, MOST_AXES, Tally, Walk, jumps_of, usual_jumps,
};
use retrograde_core_types::{Block, Problem, Purpose, SolveError, Watch, stream};

/// The chance that a switch is off at a jump differs by path. At a half for all, nothing would be held for long.
const CHANCES_OFF: [f64; 4] = [0.0, 0.02, 0.06, 0.25];

/// A grid covers the paths when at most this share of their corners is new to it.
const COVERED: f64 = 0.004;

/// A grid that is full while more than this share is still new is too fine, and the one before it is filled instead.
const SPARSE: f64 = 0.03;

/// The gap after a knot at `x` is this share of `x` at the coarsest, and shrinks by the other at each finer spacing.
const WIDEST: f64 = 3.0;
const SHRINK: f64 = 0.78;
const FINEST: usize = 30;

const MOST_MEMORY_AXES: usize = 4;

pub(super) struct Drawer {
    problem: Arc<dyn Problem>,
    seed: u64,
    blocks: u64,
    lanes: usize,
    spacing: usize,
    /// The mean and the standard deviation of each part of the memory, over time. Over jumps, bursts would set them.
    memory: Vec<[f64; 2]>,
}

impl Drawer {
    pub fn new(problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let lanes = ((8000.0 / usual_jumps(problem.as_ref())?) as usize).clamp(CHANCES_OFF.len(), 128);
        let mut drawer = Self { problem, seed, blocks: 8, lanes, spacing: 0, memory: Vec::new() };
        let spec = jumps_of(drawer.problem.as_ref())?.jump_spec();
        let (mut sums, mut time) = (vec![[0.0; 2]; spec.decays.len()], 0.0);
        for block in 0..drawer.blocks {
            drawer.wander(block, watch, |states, next| {
                for (lane, (from, to)) in states.row(0).iter().zip(next.row(0)).enumerate() {
                    time += to - from;
                    for (part, (sums, decay)) in sums.iter_mut().zip(&spec.decays).enumerate() {
                        let x = states.row(spec.memory_row() + part)[lane];
                        let lasts = |decay: f64| -(decay * (from - to)).exp_m1() / decay;
                        *sums = [sums[0] + x * lasts(*decay), sums[1] + x * x * lasts(2.0 * decay)];
                    }
                }
            })?;
        }
        drawer.memory = sums
            .iter()
            .map(|sums| [sums[0] / time, (sums[1] / time - (sums[0] / time).powi(2)).max(0.0).sqrt()])
            .collect();
        Ok(drawer)
    }

    /// Gives `visit` the states of some paths before and after each jump.
    fn wander(&self, block: u64, watch: &Watch, mut visit: impl FnMut(&Block, &Block)) -> Result<(), SolveError> {
        let jumps = jumps_of(self.problem.as_ref())?;
        let mut walk =
            Walk::new(jumps, self.problem.spec().initial(self.lanes), stream(self.seed, Purpose::Training, 2 * block));
        let mut rng = stream(self.seed, Purpose::Training, 2 * block + 1);
        while !walk.is_over() {
            watch.check()?;
            let states = walk.states.clone();
            let mut switches = |path: &usize| {
                let chance = CHANCES_OFF[path % CHANCES_OFF.len()];
                (0..jumps.jump_spec().switches)
                    .fold(0, |set, switch| set | u8::from(rng.random::<f64>() >= chance) << switch)
            };
            visit(&states, &walk.advance(&Vec::from_iter(walk.paths.iter().map(&mut switches)), None)?.next);
        }
        Ok(())
    }

    fn knots(&self, spec: &JumpSpec, spacing: usize) -> Knots {
        let gap = WIDEST * SHRINK.powi(spacing as i32);
        let whole = |tally: &Tally| match *tally {
            Tally::Case(lo, hi) => (lo..=hi).map(f64::from).collect(),
            Tally::Count(most) => {
                let next = |&x: &f64| (x < most.into()).then(|| (x + (gap * x).round().max(1.0)).min(most.into()));
                std::iter::successors(Some(0.0), next).take(256).collect()
            }
        };
        // The parts of the memory whose swings bring the most jumps get an axis first. The others stay at their means.
        let sway = |part: usize| self.memory[part][1] / spec.decays[part];
        let axes = (spacing / 2 * 2).min(MOST_MEMORY_AXES).min(MOST_AXES - spec.tallies.len());
        let fading = |part: usize| {
            let [mean, deviation] = self.memory[part];
            let rank = (0..self.memory.len()).filter(|&other| (sway(other), part) > (sway(part), other)).count();
            let gaps = 1 + spacing.saturating_sub(rank / 2 * 2 + 2) / 3;
            match rank < axes && deviation > 0.0 {
                true => (0..=gaps).map(|knot| (mean + 3.0 * deviation) * knot as f64 / gaps as f64).collect(),
                false => vec![mean],
            }
        };
        Knots(spec.tallies.iter().map(whole).chain((0..self.memory.len()).map(fading)).collect())
    }

    /// The finest grid of at most `points` that covers the paths well.
    pub fn draw(&mut self, points: usize, watch: &Watch) -> Result<Lattice, SolveError> {
        let (problem, mut coarser) = (self.problem.clone(), None);
        let spec = jumps_of(problem.as_ref())?.jump_spec();
        loop {
            let knots = self.knots(spec, self.spacing);
            let finer = (self.spacing + 1..=FINEST).find(|&spacing| self.knots(spec, spacing) != knots);
            let mut cells = Cells::default();
            let new = self.fill(&knots, &mut cells, points, if finer.is_some() { COVERED } else { 0.0 }, watch)?;
            match (finer, coarser) {
                (_, Some((spacing, knots, mut cells))) if new > SPARSE => {
                    self.spacing = spacing;
                    self.fill(&knots, &mut cells, points, 0.1 * COVERED, watch)?;
                    return Ok(Lattice::new(knots, cells));
                }
                (Some(finer), _) if cells.len() < points => {
                    coarser = Some((std::mem::replace(&mut self.spacing, finer), knots, cells))
                }
                _ => return Ok(Lattice::new(knots, cells)),
            }
        }
    }

    /// Adds the corners of states on paths until there are `points`, or the share of them that is new falls to
    /// `enough`. Returns that share.
    fn fill(
        &mut self,
        knots: &Knots,
        cells: &mut Cells,
        points: usize,
        enough: f64,
        watch: &Watch,
    ) -> Result<f64, SolveError> {
        knots.corners(&self.problem.spec().initial(1), 0, |cell, _| _ = cells.insert(cell));
        let mut seen = 0;
        loop {
            watch.working("drawing the grid", cells.len(), points)?;
            let visit = |block| {
                let (mut new, mut all) = (Vec::<Cell>::new(), 0usize);
                self.wander(block, watch, |states, _| {
                    for lane in 0..states.lanes() {
                        knots.corners(states, lane, |cell, _| {
                            all += 1;
                            new.extend((!cells.contains(&cell)).then_some(cell));
                        });
                    }
                })
                .map(|()| (new, all))
            };
            let blocks = self.blocks..self.blocks + (cells.len() as u64 / 20_000).clamp(2, 32);
            let (mut new, mut all) = (0, 0);
            for found in blocks.clone().into_par_iter().map(visit).collect::<Vec<_>>() {
                let found = found?;
                (new, all) = (new + found.0.len(), all + found.1);
                found.0.into_iter().for_each(|cell| _ = cells.len() < points && cells.insert(cell));
            }
            (self.blocks, seen) = (blocks.end, seen + all);
            let share = new as f64 / all as f64;
            if cells.len() >= points || share <= enough || seen > 200 * points {
                return Ok(share);
            }
        }
    }
}
