//! A numbering of points.

use retrograde_core_types::saved::{Unreadable, require};
use retrograde_core_types::{Block, Problem, StateKind};
use serde::{Deserialize, Serialize};

/// What [`Points::find_all`] gives for a point that has no number.
pub(crate) const MISSING: u32 = u32::MAX;

/// Distinct points, numbered in the order they came, in a hash table that holds only their numbers.
#[derive(Clone, Debug)]
pub(crate) struct Points {
    /// Adding this to a coordinate rounds away the digits that do not tell points apart.
    blurs: Vec<f64>,
    coordinates: Vec<f64>,
    count: usize,
    slots: Vec<u32>,
}

/// [`Points`] as plain data.
#[derive(Serialize, Deserialize)]
pub(crate) struct PlainPoints {
    blurs: Vec<f64>,
    points: Block,
}

impl PlainPoints {
    pub fn restore(self, dimensions: usize) -> Result<Points, Unreadable> {
        let Self { blurs, points } = self;
        let is_finite = blurs.iter().chain(points.as_slice()).all(|entry| entry.is_finite());
        let fits = blurs.len() == dimensions && points.rows() == dimensions && (dimensions > 0 || points.lanes() <= 1);
        require(fits && is_finite, "a list of states")?;
        let mut restored = Points::blurred(blurs);
        let is_new = |lane: usize| restored.insert(&points.lane(lane)) == lane;
        require((0..points.lanes()).all(is_new), "a list of states").map(|()| restored)
    }
}

impl Points {
    pub fn save(&self) -> PlainPoints {
        PlainPoints { blurs: self.blurs.clone(), points: self.block(0..self.count) }
    }

    /// Points that are the same only if they are equal.
    pub fn exact(dimensions: usize) -> Self {
        Self::blurred(vec![0.0; dimensions])
    }

    /// States of `problem`, which are the same if they differ by rounding, as 0.1 + 0.2 and 0.3 do.
    pub fn of_states(problem: &dyn Problem) -> Self {
        let blur = |(state, range): (&retrograde_core_types::StateSpec, [f64; 2])| {
            let listed = if let StateKind::Values(values) = &state.kind { values.as_slice() } else { &[] };
            let sizes = range.iter().chain(listed).chain([&state.initial]).filter(|size| size.is_normal());
            let size = sizes.map(|size| size.abs()).reduce(f64::max).unwrap_or(1.0);
            1.5 * (size.log2().ceil() + 14.0).min(32.0).exp2()
        };
        Self::blurred(problem.spec().states.iter().zip(problem.state_ranges(0)).map(blur).collect())
    }

    fn blurred(blurs: Vec<f64>) -> Self {
        Self { blurs, coordinates: Vec::new(), count: 0, slots: vec![MISSING; 16] }
    }

    /// The number of points.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        8 * self.coordinates.len() + 4 * self.slots.len()
    }

    pub fn dimensions(&self) -> usize {
        self.blurs.len()
    }

    /// The point with this number.
    #[inline]
    pub fn point(&self, number: usize) -> &[f64] {
        &self.coordinates[number * self.dimensions()..][..self.dimensions()]
    }

    /// The points with these numbers.
    pub fn block(&self, numbers: std::ops::Range<usize>) -> Block {
        let mut block = Block::scratch(self.dimensions(), numbers.len());
        for row in 0..self.dimensions() {
            block.row_mut(row).iter_mut().zip(numbers.clone()).for_each(|(out, at)| *out = self.point(at)[row]);
        }
        block
    }

    #[inline(always)]
    fn matches(&self, number: u32, coordinate: impl Fn(usize) -> f64) -> bool {
        let known = self.point(number as usize).iter().zip(&self.blurs);
        known.enumerate().all(|(row, (known, blur))| known + blur == coordinate(row) + blur)
    }

    /// The slot that holds a point, or else the empty one where it belongs.
    #[inline(always)]
    fn slot(&self, coordinate: impl Fn(usize) -> f64 + Copy) -> usize {
        let hash = self.blurs.iter().enumerate().fold(0u64, |hash, (row, blur)| {
            let product = u128::from(hash ^ (coordinate(row) + blur).to_bits()) * 0x9e37_79b9_7f4a_7c15;
            (product >> 64) as u64 ^ product as u64
        });
        let mut slot = (hash.wrapping_mul(0xd6e8_feb8_6659_fd93) >> (64 - self.slots.len().trailing_zeros())) as usize;
        while self.slots[slot] != MISSING && !self.matches(self.slots[slot], coordinate) {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    /// The number of each of `lanes` points, which come as a row for each coordinate, end to end.
    pub fn find_all(&self, points: &[f64], lanes: usize) -> Vec<u32> {
        let (mut last, mut stride) = (0u32, 0u32);
        let find = |lane: usize| {
            let coordinate = |row: usize| points[row * lanes + lane];
            // Neighbouring controls and outcomes often lead to evenly spaced numbers, which need no hashing.
            let guess = last.wrapping_add(stride);
            let hit = (guess as usize) < self.count && self.matches(guess, coordinate);
            let number = if hit { guess } else { self.slots[self.slot(coordinate)] };
            (last, stride) = (number, if hit { stride } else { (number.wrapping_sub(last) as i32).signum() as u32 });
            number
        };
        (0..lanes).map(find).collect()
    }

    /// The number of a point, which is the next free one if the point is new.
    pub fn insert(&mut self, point: &[f64]) -> usize {
        let slot = self.slot(|row| point[row]);
        if self.slots[slot] != MISSING {
            return self.slots[slot] as usize;
        }
        self.slots[slot] = self.push(point) as u32;
        if 2 * self.count > self.slots.len() {
            self.slots = vec![MISSING; 4 * self.slots.len()];
            for number in 0..self.count {
                let point = self.point(number);
                let slot = self.slot(|row| point[row]);
                self.slots[slot] = number as u32;
            }
        }
        self.count - 1
    }

    /// Numbers a point that will never be looked up.
    pub fn push(&mut self, point: &[f64]) -> usize {
        self.coordinates.extend_from_slice(point);
        self.count += 1;
        self.count - 1
    }

    /// No points, told apart in the same way.
    pub fn emptied(&self) -> Self {
        Self::blurred(self.blurs.clone())
    }
}
