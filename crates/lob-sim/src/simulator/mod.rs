//! Many paths of a market without the maker, side by side in vector registers.

mod lanes;

use rand::Rng;
use rayon::prelude::*;
use retrograde_core_types::{Fault, Purpose, SolveError, Stream, Watch, stream};
use retrograde_expr::{Expr, Shape, Tape, substitute};
use retrograde_numerics::vectorised;

use self::lanes::{Books, LANES, Row};
use crate::market::Dynamics;
use crate::{Book, MOST_LEVELS, Market, Side, View};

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
        type Run = fn(&Simulator, usize, Stream, &Watch) -> Result<Paths, SolveError>;
        const RUNS: [Run; MOST_LEVELS] =
            [run::<1>, run::<2>, run::<3>, run::<4>, run::<5>, run::<6>, run::<7>, run::<8>];
        let simulator = Simulator::new(self, horizon)?;
        let block = |block: usize| {
            let rng = stream(seed, Purpose::Evaluation, block as u64);
            RUNS[self.levels() - 1](&simulator, LANES.min(paths - block * LANES), rng, watch)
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
}

struct Simulator {
    dynamics: Dynamics,
    horizon: f64,
    /// Takes the queues, the spread, the excitations and a wait. Gives the rates and the excitations after that wait.
    rates: Tape<f32>,
    /// Takes a uniform draw and the total rate. Gives the wait.
    wait: Tape<f32>,
    /// For each excitation, the flows that raise it and by how much.
    kicks: Vec<Vec<(f32, f32)>>,
}

impl Simulator {
    fn new(market: &Market, horizon: f64) -> Result<Self, Fault> {
        let (dynamics, view) = (Dynamics::new(market)?, View::new(market.levels()));
        dynamics.check_horizon(horizon)?;
        let variable = |name: &str| Expr::variable(name, Shape::Scalar);
        let [wait, draw, total] = ["wait", "draw", "total"].map(variable);
        let nobody = view.own.iter().map(|own| (own.clone(), Expr::vector(vec![0.0; market.levels()])));
        let mut outputs = substitute(&market.rates, &nobody.collect::<Vec<_>>());
        let (mut inputs, mut kicks) = ([&view.queues[..], &[view.spread]].concat(), Vec::new());
        for (kernel, row) in market.kernel.iter().flat_map(|kernel| kernel.excited().map(move |row| (kernel, row))) {
            let excitation = variable(&format!("excitation {row}"));
            let faded = &excitation * (-kernel.decays[row] * &wait).exp();
            // Excitation must not hide a negative rate.
            outputs[row] = outputs[row].less(0.0).select(&outputs[row], &outputs[row] + &faded);
            inputs.push(excitation);
            outputs.push(faded);
            let all = (0..market.rates.len()).map(|flow| (flow as f32, kernel.kick(row, flow) as f32));
            kicks.push(all.filter(|own| own.1 > 0.0).collect());
        }
        inputs.push(wait);
        let compile = |inputs: &[Expr], outputs: &[Expr]| {
            Tape::compile(&[], inputs, outputs).map_err(|error| Fault::new(error.to_string()))
        };
        let wait = compile(&[draw.clone(), total.clone()], &[-draw.log() / total])?;
        Ok(Self { rates: compile(&inputs, &outputs)?, wait, dynamics, horizon, kicks })
    }

    /// Why the total rate of a lane is not a number.
    fn fault<const K: usize>(&self, books: &Books<K>, lane: usize) -> Fault {
        let [ask, bid] = books.queues.each_ref().map(|side| side.each_ref().map(|row| row[lane] as u16));
        let fault = self.dynamics.rates(Book::new([&ask, &bid], books.beyond as u16).as_slice()).err();
        fault.unwrap_or_else(|| Fault::new("a rate is too large for single precision"))
    }
}

#[inline(always)]
fn uniform(bits: u32) -> f32 {
    ((bits >> 9) as i32 as f32 + 0.5) / (1 << 23) as f32
}

/// One block of paths. Rates only fall between orders, so a wait drawn at the present ones can be thinned (Ogata, 1981).
fn run<const K: usize>(own: &Simulator, paths: usize, mut rng: Stream, watch: &Watch) -> Result<Paths, SolveError> {
    let (start, flows) = (&own.dynamics.start, 4 * K + 2);
    let mut books = Books::<K> {
        queues: Side::BOTH.map(|side| std::array::from_fn(|level| [start.lots(side, level).into(); LANES])),
        spread: [start.spread() as f32; LANES],
        rise: [0.0; LANES],
        beyond: start.lots(Side::Ask, K).into(),
        capacity: own.dynamics.capacity.into(),
    };
    let [mut rates, mut excitations, mut faded] =
        [flows, own.kicks.len(), own.kicks.len()].map(|rows| vec![[0.0; LANES]; rows]);
    // A clock in single precision would drift over a long path.
    let mut clocks: [f64; LANES] = std::array::from_fn(|lane| if lane < paths { own.horizon } else { 0.0 });
    let (mut bits, [mut draws, mut waits, mut marks], mut events) = ([0; LANES], [[0.0; LANES]; 3], 0);
    for step in 0.. {
        if step % 256 == 0 {
            watch.check()?;
        }
        let mut rates_after = |waits: &Row, rates: &mut [Row]| {
            let inputs = [books.queues.as_flattened().as_flattened(), &books.spread, excitations.as_flattened(), waits];
            own.rates.run(LANES, &[], &inputs, &mut [rates.as_flattened_mut(), faded.as_flattened_mut()]);
        };
        rates_after(&[0.0; LANES], &mut rates);
        let totals = books.total(&rates);
        bits.fill_with(|| rng.next_u64());
        vectorised(
            #[inline(always)]
            || draws.iter_mut().zip(&bits).for_each(|(draw, &bits)| *draw = uniform(bits as u32)),
        );
        own.wait.run(LANES, &[], &[&draws, &totals], &mut [&mut waits]);
        let (mut going, mut faulty) = (false, false);
        vectorised(
            #[inline(always)]
            || {
                clocks.iter_mut().zip(&waits).for_each(|(clock, &wait)| *clock -= f64::from(wait));
                for (((mark, &clock), &bits), total) in marks.iter_mut().zip(&clocks).zip(&bits).zip(&totals) {
                    *mark = if clock > 0.0 { uniform((bits >> 32) as u32) * total } else { f32::INFINITY };
                }
                going = marks.iter().fold(false, |going, &mark| going | (mark < f32::INFINITY));
                faulty = totals.iter().fold(false, |faulty, total| faulty | total.is_nan());
            },
        );
        if faulty {
            return Err(own.fault(&books, totals.iter().position(|total| total.is_nan()).unwrap_or(0)).into());
        } else if !going {
            break;
        } else if !own.kicks.is_empty() {
            rates_after(&waits, &mut rates);
        }
        let chosen = books.apply(&rates, &marks);
        std::mem::swap(&mut excitations, &mut faded);
        vectorised(
            #[inline(always)]
            || {
                let come = |count: u32, &flow: &f32| count.wrapping_add(u32::from(flow < flows as f32));
                events += u64::from(chosen.iter().fold(0, come));
                for (row, kicks) in excitations.iter_mut().zip(&own.kicks) {
                    for &(flow, kick) in kicks {
                        row.iter_mut()
                            .zip(&chosen)
                            .for_each(|(out, &own)| *out += if own == flow { kick } else { 0.0 });
                    }
                }
            },
        );
    }
    let queues = books.queues.as_flattened().iter().map(|row| row[..paths].iter().map(|&lots| lots as u16).collect());
    let moves = books.rise[..paths].iter().map(|&rise| 0.5 * f64::from(rise)).collect();
    Ok(Paths { moves, queues: queues.collect(), events })
}
