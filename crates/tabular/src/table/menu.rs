//! The controls that are open at a block of states, in a fixed order.

use std::ops::Range;

use retrograde_core_types::{Block, Problem, SolveError, Spec};

const MOST_CHOICES: f64 = 1e6;

/// The ends of a range of whole numbers may miss one by this much.
const ROUNDING: f64 = 1e-7;

/// Every combination of the components' values, the last component changing fastest.
pub(super) struct Menu<'a> {
    spec: &'a Spec,
    domain: Block,
}

/// The values of one component at one state: some whole numbers, then those that are listed.
struct Values {
    lowest: f64,
    whole: usize,
    count: usize,
    listed_from: usize,
}

impl<'a> Menu<'a> {
    pub fn new(problem: &'a dyn Problem, step: usize, states: &Block) -> Self {
        Self { spec: problem.spec(), domain: problem.control_domain(step, states) }
    }

    fn values(&self, control: usize, lane: usize) -> Values {
        let (own, row) = (&self.spec.controls[control], self.spec.domain_row(control));
        let lowest = (self.domain.row(row)[lane] - ROUNDING).ceil();
        let highest = (self.domain.row(row + 1)[lane] + ROUNDING).floor();
        let whole = if own.range.is_some() { (highest - lowest + 1.0) as usize } else { 0 };
        Values { lowest, whole, count: whole.saturating_add(own.values.len()), listed_from: row + 2 }
    }

    #[inline]
    fn value(&self, values: &Values, lane: usize, index: usize) -> f64 {
        match index.checked_sub(values.whole) {
            None => values.lowest + index as u32 as f64,
            Some(listed) => self.domain.row(values.listed_from + listed)[lane],
        }
    }

    /// The number of combinations at each state.
    pub fn counts(&self) -> Result<Vec<usize>, SolveError> {
        let count = |lane: usize| {
            let count: f64 =
                (0..self.spec.controls.len()).map(|control| self.values(control, lane).count as f64).product();
            let refusal = || SolveError::Unsuited(format!("a state has more than {MOST_CHOICES} controls"));
            (count <= MOST_CHOICES).then_some(count as usize).ok_or_else(refusal)
        };
        (0..self.domain.lanes()).map(count).collect()
    }

    /// All combinations at some of the states, given their `counts`.
    pub fn controls(&self, lanes: Range<usize>, counts: &[usize]) -> Block {
        let (mut controls, mut first) = (Block::scratch(self.spec.controls.len(), counts.iter().sum()), 0);
        for (lane, &count) in lanes.zip(counts).filter(|(_, count)| **count > 0) {
            let mut period = count;
            for control in 0..controls.rows() {
                let values = self.values(control, lane);
                let run = period / values.count;
                for cycle in controls.row_mut(control)[first..first + count].chunks_mut(period) {
                    if run == 1 {
                        cycle.iter_mut().enumerate().for_each(|(index, out)| *out = self.value(&values, lane, index));
                    } else {
                        cycle
                            .chunks_mut(run)
                            .enumerate()
                            .for_each(|(index, out)| out.fill(self.value(&values, lane, index)));
                    }
                }
                period = run;
            }
            first += count;
        }
        controls
    }

    /// The combination in each lane that has the place `ordinal(lane)`.
    pub fn pick(&self, ordinal: impl Fn(usize) -> u32) -> Block {
        let mut controls = Block::filled(self.spec.controls.len(), self.domain.lanes(), f64::NAN);
        for lane in 0..controls.lanes() {
            let mut rest = ordinal(lane) as usize;
            for control in (0..controls.rows()).rev() {
                let values = self.values(control, lane);
                if values.count > 0 {
                    controls.row_mut(control)[lane] = self.value(&values, lane, rest % values.count);
                    rest /= values.count;
                }
            }
        }
        controls
    }
}
