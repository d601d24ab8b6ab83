//! The Markov chain that a problem makes on a lattice, and backward induction on it.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::{Cell, Jumps, Lattice, Outlook, Switches, Table, settings};
use crate::{SolveError, Watch};

/// Points, or holds, that one task takes.
const CHUNK: usize = 256;

/// A point with its switches set, which lasts until the next jump.
#[derive(Clone, Copy)]
struct Hold {
    rate: f32,
    /// Rewards per unit of time, those of jumps included.
    income: f32,
    closing: f32,
    edges: u32,
}

/// Holds, and end to end the points that each jumps to and at what rate.
struct Holds {
    holds: Vec<Hold>,
    edges: Vec<(u32, f32)>,
}

/// A problem with its jumps projected on a lattice.
pub struct Chain {
    lattice: Arc<Lattice>,
    duration: f64,
    switches: usize,
    /// The switches that count at each point.
    allowed: Vec<Switches>,
    /// For each chunk of points, the hold that each setting of each point gives.
    choices: Vec<Vec<u32>>,
    holds: Vec<Holds>,
}

/// How finely [`Chain::solve`] treats time.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    /// The steps between the dates on which jumps may fall.
    pub steps: usize,
    /// About how many dates the table keeps. They are closer near the end, where values change fast.
    pub kept: usize,
}

impl Chain {
    /// Finds where each setting of each point leads.
    pub fn new(problem: &dyn Jumps, lattice: Arc<Lattice>, watch: &Watch) -> Result<Self, SolveError> {
        let (cells, knots) = (Vec::from_iter(lattice.cells()), lattice.knots());
        let (mut allowed, mut choices, mut distinct) = (Vec::new(), Vec::new(), Vec::new());
        let mut numbers = HashMap::<(Cell, Switches), u32, FxBuildHasher>::default();
        let settle = |cells: &[Cell]| {
            let states = knots.states(cells.iter().copied(), 0.0);
            let allowed = problem.allowed(&states);
            let each = allowed.iter().enumerate().flat_map(|(lane, &own)| settings(own).map(move |set| (lane, set)));
            let (lanes, switches): (Vec<_>, Vec<_>) = each.unzip();
            let mut states = states.gather(&lanes);
            problem.forget(&mut states, &switches);
            (allowed, Vec::from_iter((0..lanes.len()).map(|lane| (knots.cell(&states, lane), switches[lane]))))
        };
        for batch in cells.chunks(64 * CHUNK) {
            watch.check()?;
            for (own, held) in batch.par_chunks(CHUNK).map(settle).collect::<Vec<_>>() {
                let number = |hold| {
                    *numbers.entry(hold).or_insert_with(|| {
                        distinct.push(hold);
                        distinct.len() as u32 - 1
                    })
                };
                choices.push(held.into_iter().map(number).collect());
                allowed.extend(own);
            }
        }
        drop(numbers);
        let holds = distinct.par_chunks(CHUNK).map(|held| watch.check().and_then(|()| link(problem, &lattice, held)));
        let (holds, spec) = (holds.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?, problem.jump_spec());
        Ok(Self { lattice, duration: spec.duration, switches: spec.switches, allowed, choices, holds })
    }

    /// The rate of jumps that this `share` of the holds do not exceed.
    pub fn rate(&self, share: f64) -> f64 {
        let mut rates: Vec<_> = self.holds.iter().flat_map(|chunk| &chunk.holds).map(|hold| hold.rate).collect();
        let rank = (share * (rates.len() - 1) as f64) as usize;
        f64::from(*rates.select_nth_unstable_by(rank, f32::total_cmp).1)
    }

    /// Backward induction. Each wait is shared between the two dates around it, with the exact weights of its
    /// exponential law, and the value at the nearer date is extrapolated. The error is of second order in the step
    /// wherever less than one jump is expected in it.
    pub fn solve(&self, Sweep { steps, kept }: Sweep, watch: &Watch) -> Result<Table, SolveError> {
        let (step, points) = (self.duration / steps as f64, self.allowed.len());
        let holds = || self.holds.iter().flat_map(|chunk| &chunk.holds);
        let weights: Vec<_> = holds().map(|hold| weights(hold.rate.into(), step)).collect();
        let mut worths: Vec<_> = holds().map(|hold| hold.closing).collect();
        let (mut flows, mut values) = (vec![0.0; worths.len()], vec![0.0; points]);
        let (mut table, mut due) = (Table::new(self.lattice.clone(), self.switches), 0);
        for done in 0..=steps {
            watch.working("backward induction", done, steps)?;
            self.choose(&worths, &mut values, 1, |out, options| {
                out[0] = options.fold(f32::MIN, |best, own| best.max(own.1))
            });
            if done == steps || (done * kept * kept) as f64 >= (due * due) as f64 * steps as f64 {
                table.keep(done as f64 * step, self.gains(&worths));
                due = (kept as f64 * (done as f64 / steps as f64).sqrt()) as usize + 1;
            }
            let chunks = worths.par_chunks_mut(CHUNK).zip(flows.par_chunks_mut(CHUNK)).zip(weights.par_chunks(CHUNK));
            chunks.zip(&self.holds).with_min_len(8).for_each(|(((worths, flows), weights), chunk)| {
                let mut edges = &chunk.edges[..];
                for (((worth, last), [level, trend]), hold) in
                    worths.iter_mut().zip(flows).zip(weights).zip(&chunk.holds)
                {
                    let own = edges.split_off(..hold.edges as usize).unwrap_or_default();
                    // Differences keep the digits that a long horizon's large values would cost.
                    let drift =
                        hold.income + own.iter().map(|&(to, rate)| rate * (values[to as usize] - *worth)).sum::<f32>();
                    let flow = drift + hold.rate * *worth;
                    *worth += level * drift + if done > 0 { trend * (flow - *last) } else { 0.0 };
                    *last = flow;
                }
            });
        }
        Ok(table)
    }

    /// For each point, its value and what each switch adds to the best that can be done without it.
    fn gains(&self, worths: &[f32]) -> Vec<f32> {
        let mut gains = vec![0.0; self.allowed.len() * (1 + self.switches)];
        self.choose(worths, &mut gains, 1 + self.switches, |out, options| {
            let mut best = [[f32::MIN; 2]; Switches::BITS as usize];
            out[0] = f32::MIN;
            for (set, worth) in options {
                out[0] = out[0].max(worth);
                for (switch, best) in best[..self.switches].iter_mut().enumerate() {
                    let best = &mut best[usize::from(set >> switch & 1)];
                    *best = best.max(worth);
                }
            }
            out[1..]
                .iter_mut()
                .zip(best)
                .for_each(|(out, [off, on])| *out = if on > f32::MIN { on - off } else { 0.0 });
        });
        gains
    }

    /// Gives `choose` each point's `width` entries of `out`, with its settings and their worths.
    fn choose(&self, worths: &[f32], out: &mut [f32], width: usize, choose: impl Fn(&mut [f32], Options) + Sync) {
        let chunks = out.par_chunks_mut(CHUNK * width).zip(self.allowed.par_chunks(CHUNK)).zip(&self.choices);
        chunks.with_min_len(8).for_each(|((out, allowed), choices)| {
            let mut choices = &choices[..];
            for (out, &allowed) in out.chunks_exact_mut(width).zip(allowed) {
                let holds = choices.split_off(..1usize << allowed.count_ones()).unwrap_or_default().iter();
                choose(out, Options { worths, holds, allowed, set: allowed });
            }
        });
    }
}

/// The settings of one point, in the order of [`settings`], each with its worth.
struct Options<'a> {
    worths: &'a [f32],
    holds: std::slice::Iter<'a, u32>,
    allowed: Switches,
    set: Switches,
}

impl Iterator for Options<'_> {
    type Item = (Switches, f32);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let option = (self.set, self.worths[*self.holds.next()? as usize]);
        self.set = self.set.wrapping_sub(1) & self.allowed;
        Some(option)
    }
}

/// The weights of a hold's drift, and of the last change in its flow, over one step.
fn weights(rate: f64, step: f64) -> [f32; 2] {
    let jumps = rate * step;
    if jumps < 1e-4 {
        return [step as f32, 0.5 * step as f32];
    }
    let (stay, go) = ((-jumps).exp(), -(-jumps).exp_m1());
    // With more weight than the chance of staying, extrapolation is unstable.
    [(go / rate) as f32, ((1.0 - go / jumps).min(0.95 * stay) / rate) as f32]
}

fn link(problem: &dyn Jumps, lattice: &Lattice, held: &[(Cell, Switches)]) -> Result<Holds, SolveError> {
    let states = lattice.knots().states(held.iter().map(|hold| hold.0), 0.0);
    let outlook = Outlook::new(problem, &states, &Vec::from_iter(held.iter().map(|hold| hold.1)))?;
    let (mut holds, mut edges) = (Vec::with_capacity(held.len()), Vec::<(u32, f32)>::new());
    for lane in 0..held.len() {
        let (first, mut income) = (edges.len(), outlook.prospects.running[lane]);
        for jump in outlook.of(lane) {
            income += outlook.rates[jump] * outlook.rewards[jump];
            lattice.project(&outlook.next, jump, |point, weight| {
                let rate = (weight * outlook.rates[jump]) as f32;
                match edges[first..].iter_mut().find(|edge| edge.0 == point as u32) {
                    Some(edge) => edge.1 += rate,
                    None => edges.push((point as u32, rate)),
                }
            });
        }
        let (rate, closing) = (edges[first..].iter().map(|edge| edge.1).sum(), outlook.prospects.closing[lane] as f32);
        holds.push(Hold { rate, income: income as f32, closing, edges: (edges.len() - first) as u32 });
    }
    edges.shrink_to_fit();
    Ok(Holds { holds, edges })
}
