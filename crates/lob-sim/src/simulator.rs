//! Many paths of a market without the maker, side by side in vector registers.
//!
//! One event is written as an expression with no branches, rates included, and compiled to a tape. [`Book::apply`]
//! states the same rules plainly, and the tests hold the two together.

use rand::Rng;
use rayon::prelude::*;
use retrograde_core_types::{Fault, Purpose, SolveError, Stream, Watch, stream};
use retrograde_expr::{Expr, Shape, Tape, substitute};
use retrograde_numerics::vectorised;

use crate::market::Dynamics;
use crate::{Book, Flow, Market, Side, View};

const LANES: usize = 256;

/// The rows of the input after the state, and of the output.
const LEFT: usize = 0;
const WAIT: usize = 0;
const HAPPENED: usize = 1;

/// How some paths ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Paths {
    /// On each, the rise of the mid price in ticks.
    pub moves: Vec<f64>,
    /// For each side and level in turn, the lots on each path.
    pub queues: Vec<Vec<u16>>,
    /// The orders on all of them.
    pub events: u64,
}

impl Market {
    /// Simulates `paths` to `horizon`, exactly but for single precision, on the threads of the current `rayon` pool.
    pub fn simulate(&self, horizon: f64, paths: usize, seed: u64, watch: &Watch) -> Result<Paths, SolveError> {
        let dynamics = Dynamics::new(self)?;
        dynamics.check_horizon(horizon)?;
        let tape = self.event_tape()?;
        let block = |block: usize| {
            let lanes = LANES.min(paths - block * LANES);
            self.run(&dynamics, &tape, horizon, lanes, &mut stream(seed, Purpose::Evaluation, block as u64), watch)
        };
        let mut all = Paths { queues: vec![Vec::new(); 2 * self.levels()], ..Paths::default() };
        for part in (0..paths.div_ceil(LANES)).into_par_iter().map(block).collect::<Vec<_>>() {
            let part = part?;
            all.moves.extend(part.moves);
            all.queues.iter_mut().zip(part.queues).for_each(|(all, part)| all.extend(part));
            all.events += part.events;
        }
        Ok(all)
    }

    /// The state is the queues, the mid price in half ticks, and the excitations.
    fn run(
        &self,
        dynamics: &Dynamics,
        tape: &Tape<f32>,
        horizon: f64,
        lanes: usize,
        rng: &mut Stream,
        watch: &Watch,
    ) -> Result<Paths, SolveError> {
        let (levels, mut events) = (self.levels(), 0);
        let mut state = vec![0.0; (tape.output_rows() - 2) * lanes];
        state.chunks_mut(lanes).zip(self.initial.concat()).for_each(|(row, lots)| row.fill(lots.into()));
        let (mut next, mut inputs, mut outputs) =
            (state.clone(), vec![horizon as f32; 3 * lanes], vec![0.0; 2 * lanes]);
        // A clock in single precision would drift over a long path.
        let (mut clocks, mut bits) = (vec![horizon; lanes], vec![0; lanes]);
        for step in 0.. {
            if step % 256 == 0 {
                watch.check()?;
            }
            bits.fill_with(|| rng.next_u64());
            let (first, second) = inputs[(LEFT + 1) * lanes..].split_at_mut(lanes);
            let uniform = |bits: u32| ((bits >> 9) as i32 as f32 + 0.5) / (1 << 23) as f32;
            vectorised(
                #[inline(always)]
                || {
                    first.iter_mut().zip(&bits).for_each(|(out, &bits)| *out = uniform(bits as u32));
                    second.iter_mut().zip(&bits).for_each(|(out, &bits)| *out = uniform((bits >> 32) as u32));
                },
            );
            tape.run(lanes, &[], &[&state, &inputs], &mut [&mut next, &mut outputs]);
            let (waits, happened) = (&outputs[WAIT * lanes..][..lanes], &outputs[HAPPENED * lanes..][..lanes]);
            let (mut going, mut faulty, mut count) = (false, false, 0u32);
            vectorised(
                #[inline(always)]
                || {
                    for ((clock, left), &wait) in clocks.iter_mut().zip(&mut inputs[LEFT * lanes..]).zip(waits) {
                        *clock -= f64::from(wait);
                        *left = *clock as f32;
                    }
                    going = inputs[LEFT * lanes..][..lanes].iter().fold(false, |going, &left| going | (left > 0.0));
                    faulty = waits.iter().fold(false, |faulty, wait| faulty | wait.is_nan());
                    count = happened.iter().fold(0, |count, &own| count.wrapping_add(u32::from(own > 0.0)));
                },
            );
            if let Some(lane) = waits.iter().take(if faulty { lanes } else { 0 }).position(|wait| wait.is_nan()) {
                let queues: Vec<_> = state.chunks(lanes).map(|row| row[lane] as u16).collect();
                dynamics.rates(Book::new([&queues[..levels], &queues[levels..2 * levels]], self.beyond).as_slice())?;
                return Err(Fault::new("a rate is too large for single precision").into());
            }
            std::mem::swap(&mut state, &mut next);
            events += u64::from(count);
            if !going {
                break;
            }
        }
        let (queues, rest) = state.split_at(2 * levels * lanes);
        let queues = queues.chunks(lanes).map(|row| row.iter().map(|&lots| lots as u16).collect()).collect();
        Ok(Paths { moves: rest[..lanes].iter().map(|&mid| 0.5 * f64::from(mid)).collect(), queues, events })
    }

    /// Takes the state, the time left and two uniforms. Gives the next state, the wait, and whether an order came.
    ///
    /// Rates only fall between orders, so a wait drawn at the present ones can be thinned (Ogata, 1981).
    fn event_tape(&self) -> Result<Tape<f32>, Fault> {
        let (levels, view, flows) = (self.levels(), View::new(self.levels()), Flow::all(self.levels()));
        let variable = |name: &str| Expr::variable(name, Shape::Scalar);
        let [mid, left, when, which] = ["mid", "left", "when", "which"].map(variable);
        let queues = view.queues.each_ref().map(Expr::components);
        let spread = distance(&queues[0]);
        let nobody = view.own.iter().map(|own| (own.clone(), Expr::vector(vec![0.0; levels])));
        let bases = substitute(&self.rates, &nobody.chain([(view.spread.clone(), spread.clone())]).collect::<Vec<_>>());
        let kernel = self.kernel.iter().flat_map(|kernel| kernel.excited().map(move |row| (kernel, row)));
        let excited: Vec<_> =
            kernel.map(|(kernel, row)| (kernel, row, variable(&format!("excitation {row}")))).collect();
        let gated = |flow: Flow, rate: Expr| match flow {
            Flow::Market(_) => rate,
            Flow::Limit(side, level) => queues[side as usize][level].less(f64::from(self.capacity)).select(rate, 0.0),
            Flow::Cancel(side, level) => queues[side as usize][level].greater(0.0).select(rate, 0.0),
        };
        let cumulative = |excitations: &[Expr]| {
            let mut rates = bases.clone();
            excited.iter().zip(excitations).for_each(|(&(_, row, _), own)| rates[row] = &rates[row] + own);
            let add = |sum: &mut Expr, (&flow, rate)| {
                Some({
                    *sum = &*sum + gated(flow, rate);
                    sum.clone()
                })
            };
            flows.iter().zip(rates).scan(Expr::scalar(0.0), add).collect::<Vec<_>>()
        };
        let excitations: Vec<_> = excited.iter().map(|own| own.2.clone()).collect();
        let total = cumulative(&excitations).swap_remove(flows.len() - 1);
        let least = flows
            .iter()
            .zip(&bases)
            .fold(Expr::scalar(0.0), |least, (&flow, base)| least.min(gated(flow, base.clone())));
        let is_sound = least.equal(0.0).and(total.less(f64::INFINITY));
        let wait = is_sound.select(-when.log() / total.abs(), f64::NAN);
        let faded: Vec<_> =
            excited.iter().map(|(kernel, row, own)| own * (-kernel.decays[*row] * &wait).exp()).collect();
        let mark = wait.less(&left).select(&which * &total, f64::INFINITY);
        let passed: Vec<_> =
            [Expr::scalar(0.0)].into_iter().chain(cumulative(&faded).iter().map(|sum| mark.less(sum))).collect();
        let hit = |flow: Flow| &passed[flow.index(levels) + 1] - &passed[flow.index(levels)];

        let changed = Side::BOTH.map(|side| {
            let lots = |(level, lots): (usize, &Expr)| {
                let taken = hit(Flow::Market(side)) * spread.equal(level as f64 + 1.0);
                lots + hit(Flow::Limit(side, level)) - hit(Flow::Cancel(side, level)) - taken
            };
            queues[side as usize].iter().enumerate().map(lots).collect::<Vec<_>>()
        });
        let retreats = changed.each_ref().map(|queues| distance(queues) - &spread);
        let mut outputs =
            [shifted(&changed[0], &retreats[1], self.beyond), shifted(&changed[1], &retreats[0], self.beyond)].concat();
        outputs.push(&mid + &retreats[0] - &retreats[1]);
        for (&(kernel, row, _), faded) in excited.iter().zip(faded) {
            let kicks = flows.iter().enumerate().filter(|&(column, _)| kernel.kick(row, column) > 0.0);
            outputs.push(kicks.fold(faded, |sum, (column, &flow)| sum + kernel.kick(row, column) * hit(flow)));
        }
        outputs.extend([wait, passed[flows.len()].clone()]);
        let inputs = [&view.queues[..], &[mid], &excitations, &[left, when, which]].concat();
        Tape::compile(&[], &inputs, &outputs).map_err(|error| Fault::new(error.to_string()))
    }
}

/// The ticks from the other side's best price to the first lot.
fn distance(queues: &[Expr]) -> Expr {
    let beyond = Expr::scalar(queues.len() as f64 + 1.0);
    queues
        .iter()
        .enumerate()
        .rfold(beyond, |further, (level, lots)| lots.greater(0.0).select(level as f64 + 1.0, further))
}

/// A side's queues after the other side's best price has moved away by `retreat`.
fn shifted(queues: &[Expr], retreat: &Expr, beyond: u16) -> Vec<Expr> {
    let level = |level: usize| {
        let outside = retreat.greater(0.0).select(0.0, f64::from(beyond));
        queues
            .iter()
            .enumerate()
            .fold(outside, |other, (from, lots)| retreat.equal(level as f64 - from as f64).select(lots, other))
    };
    (0..queues.len()).map(level).collect()
}
