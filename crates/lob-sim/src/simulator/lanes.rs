//! Books side by side, and one order on each without a branch, so that the loops over them vectorise.
//!
//! [`Book::apply`](crate::Book::apply) states the same rules plainly, and the tests hold the two together.

use retrograde_numerics::vectorised;

pub(super) const LANES: usize = 256;

/// A number for each book.
pub(super) type Row = [f32; LANES];

/// Books of `K` levels a side.
pub(super) struct Books<const K: usize> {
    pub queues: [[Row; K]; 2],
    pub spread: Row,
    /// The rise of the mid price, in half ticks.
    pub rise: Row,
    pub beyond: f32,
    pub capacity: f32,
}

/// The rates of one side's flows.
struct Rates<'a, const K: usize> {
    market: &'a Row,
    limit: &'a [Row; K],
    cancel: &'a [Row; K],
}

impl<'a, const K: usize> Rates<'a, K> {
    /// From a row for each flow.
    #[inline(always)]
    fn by_side(rows: &'a [Row]) -> [Self; 2] {
        let levels = |first: usize| rows[first..].first_chunk().expect("there is a row for each flow");
        let side =
            |first: usize| Self { market: &rows[first], limit: levels(first + 1), cancel: levels(first + 1 + K) };
        [side(0), side(2 * K + 1)]
    }
}

#[inline(always)]
fn select(condition: bool, yes: f32, no: f32) -> f32 {
    if condition { yes } else { no }
}

/// The ticks from the other side's best price to the first lot.
#[inline(always)]
fn distance<const K: usize>(queues: &[f32; K]) -> f32 {
    let mut distance = K as f32 + 1.0;
    for level in (0..K).rev() {
        distance = select(queues[level] > 0.0, level as f32 + 1.0, distance);
    }
    distance
}

impl<const K: usize> Books<K> {
    /// Goes through one side's flows in order. `visit` gets each rate, which is 0 where the flow has no room, and says
    /// by 1 or 0 whether that order comes. Returns the side's queues after that.
    #[inline(always)]
    fn flow(&self, rates: &Rates<K>, side: usize, lane: usize, mut visit: impl FnMut(f32) -> f32) -> [f32; K] {
        let (taken, mut after) = (visit(rates.market[lane]), [0.0; K]);
        for (level, after) in after.iter_mut().enumerate() {
            let lots = self.queues[side][level][lane];
            *after = lots - select(self.spread[lane] == level as f32 + 1.0, taken, 0.0)
                + visit(select(lots < self.capacity, rates.limit[level][lane], 0.0));
        }
        for (level, after) in after.iter_mut().enumerate() {
            *after -= visit(select(self.queues[side][level][lane] > 0.0, rates.cancel[level][lane], 0.0));
        }
        after
    }

    /// The rate of any order. It is not a number where a rate is negative or not finite.
    pub fn total(&self, rates: &[Row]) -> Row {
        let ([ask, bid], mut totals) = (Rates::by_side(rates), [0.0; LANES]);
        vectorised(
            #[inline(always)]
            || {
                let mut own = [0.0; LANES];
                for (lane, own) in own.iter_mut().enumerate() {
                    let (mut total, mut least) = (0.0, 0.0);
                    let mut add = |rate: f32| {
                        (total, least) = (total + rate, select(rate < least, rate, least));
                        0.0
                    };
                    self.flow(&ask, 0, lane, &mut add);
                    self.flow(&bid, 1, lane, &mut add);
                    *own = select((least == 0.0) & (total < f32::INFINITY), total, f32::NAN);
                }
                totals = own;
            },
        );
        totals
    }

    /// Applies the order within whose rate each mark falls, when the rates lie end to end. Returns the number of its
    /// flow, which is the number of flows where a mark is beyond them all.
    pub fn apply(&mut self, rates: &[Row], marks: &Row) -> Row {
        let ([ask, bid], mut chosen) = (Rates::by_side(rates), [0.0; LANES]);
        vectorised(
            #[inline(always)]
            || {
                // Rows of its own show the compiler that no write changes what is read.
                let (mut queues, [mut spread, mut rise, mut flows]) = ([[[0.0; LANES]; K]; 2], [[0.0; LANES]; 3]);
                for lane in 0..LANES {
                    let (mut sum, mut was_beyond, mut flow) = (0.0, 1.0, 0.0);
                    let mut hit = |rate: f32| {
                        sum += rate;
                        let is_beyond = select(marks[lane] < sum, 0.0, 1.0);
                        flow += is_beyond;
                        std::mem::replace(&mut was_beyond, is_beyond) - is_beyond
                    };
                    let changed = [self.flow(&ask, 0, lane, &mut hit), self.flow(&bid, 1, lane, &mut hit)];
                    let before = self.spread[lane];
                    let retreats = [distance(&changed[0]) - before, distance(&changed[1]) - before];
                    self.shift(&changed[0], retreats[1], &mut queues[0], lane);
                    self.shift(&changed[1], retreats[0], &mut queues[1], lane);
                    spread[lane] = before + retreats[0] + retreats[1];
                    rise[lane] = self.rise[lane] + retreats[0] - retreats[1];
                    flows[lane] = flow;
                }
                (self.queues, self.spread, self.rise, chosen) = (queues, spread, rise, flows);
            },
        );
        chosen
    }

    /// Writes a side's queues after the other side's best price has moved away by `retreat`.
    #[inline(always)]
    fn shift(&self, queues: &[f32; K], retreat: f32, out: &mut [Row; K], lane: usize) {
        for (level, out) in out.iter_mut().enumerate() {
            let mut lots = select(retreat > 0.0, 0.0, self.beyond);
            for (from, &own) in queues.iter().enumerate() {
                lots = select(retreat == level as f32 - from as f32, own, lots);
            }
            out[lane] = lots;
        }
    }
}
