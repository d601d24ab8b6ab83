//! Values and decisions on a lattice, read at any state.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Jumps, Lattice, controls_by_sign};
use crate::saved::{Reader, Restored};
use crate::{Block, Fault, Fit, Policy, Problem, Saved, ValueFunction};

/// Reads a saved [`TablePolicy`].
pub const TABLE_READER: Reader = Reader {
    form: "jump-table",
    restore: |saved, problem| Ok(Restored::both(TablePolicy::new(problem.clone(), saved.read()?)?)),
};

/// At some dates and each point of a lattice: the value, and what turning on each switch adds.
#[derive(Debug, Serialize, Deserialize)]
pub struct Table {
    lattice: Arc<Lattice>,
    switches: usize,
    /// The time that is left at each date, from zero up.
    left: Vec<f64>,
    /// For each date, the entries of each point in turn.
    entries: Vec<Vec<f32>>,
}

impl Table {
    pub(super) fn new(lattice: Arc<Lattice>, switches: usize) -> Self {
        Self { lattice, switches, left: Vec::new(), entries: Vec::new() }
    }

    pub(super) fn keep(&mut self, left: f64, entries: Vec<f32>) {
        self.left.push(left);
        self.entries.push(entries);
    }

    /// Some of the entries at each state, linear in time and across the lattice.
    fn read(&self, duration: f64, states: &Block, entries: std::ops::Range<usize>) -> Block {
        let mut out = Block::filled(entries.len(), states.lanes(), 0.0);
        for lane in 0..states.lanes() {
            let left = duration - states.row(0)[lane];
            let date = self.left.partition_point(|&own| own <= left).clamp(1, self.left.len() - 1);
            let share = ((left - self.left[date - 1]) / (self.left[date] - self.left[date - 1])).clamp(0.0, 1.0);
            self.lattice.project(states, lane, |point, weight| {
                for (row, entry) in entries.clone().enumerate() {
                    let [late, early] =
                        [date - 1, date].map(|date| self.entries[date][point * (1 + self.switches) + entry]);
                    out.row_mut(row)[lane] += weight * (f64::from(late) + share * f64::from(early - late));
                }
            });
        }
        out
    }
}

/// A table with its problem: a policy and a value function.
pub struct TablePolicy {
    problem: Arc<dyn Problem>,
    table: Table,
}

impl TablePolicy {
    /// Checks that the two belong together.
    pub fn new(problem: Arc<dyn Problem>, table: Table) -> Result<Self, Fault> {
        let len = table.lattice.points() * (1 + table.switches.min(8));
        let fits = problem
            .jumps()
            .map(Jumps::jump_spec)
            .is_some_and(|spec| spec.switches == table.switches && spec.rows() == 1 + table.lattice.knots().0.len());
        let has_dates = table.left.len() > 1 && table.left.len() == table.entries.len();
        if fits && has_dates && table.lattice.is_valid() && table.entries.iter().all(|date| date.len() == len) {
            return Ok(Self { problem, table });
        }
        Err(Fault::new("the table of values does not fit the problem"))
    }

    /// The fit that it makes.
    pub fn into_fit(self, effort: String) -> Fit {
        let (value, this) = (self.value(0, &self.problem.spec().initial(1)).row(0)[0], Arc::new(self));
        Fit { value, policy: this.clone(), value_function: Some(this), effort }
    }

    fn jumps(&self) -> &dyn Jumps {
        self.problem.jumps().expect("`new` checks that the problem has jumps")
    }
}

impl Policy for TablePolicy {
    fn decide(&self, _: usize, states: &Block) -> Block {
        let gains = self.table.read(self.jumps().jump_spec().duration, states, 1..1 + self.table.switches);
        controls_by_sign(gains, &self.jumps().allowed(states))
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(TABLE_READER.form, &self.table)
    }
}

impl ValueFunction for TablePolicy {
    fn value(&self, _: usize, states: &Block) -> Block {
        self.table.read(self.jumps().jump_spec().duration, states, 0..1)
    }
}
