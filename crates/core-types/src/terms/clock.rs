//! How the steps of a problem line up with the steps of its model.

use retrograde_expr::Expr;

use super::replaced;
use crate::Model;

/// A problem takes several steps, or phases, for each step of a model that has substeps or observed noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    /// The model's step at the first decision.
    pub start: usize,
    /// The problem's steps before the first decision: one if it has to draw an observed noise.
    pub lead: usize,
    /// The problem's steps from one decision to the next.
    pub phases: usize,
}

impl Default for Clock {
    fn default() -> Self {
        Self { start: 0, lead: 0, phases: 1 }
    }
}

impl Clock {
    /// The problem's step at which the model's decision `date` is made, unless that is before the start.
    pub fn step_of(self, date: usize) -> Option<usize> {
        Some(self.lead + date.checked_sub(self.start)? * self.phases)
    }

    /// The model's step in which the problem's `step` falls.
    pub fn date_of(self, step: usize) -> usize {
        self.start + step.saturating_sub(self.lead) / self.phases
    }

    /// Whether the model's decision is made at the problem's `step`.
    pub fn decides_at(self, step: usize) -> bool {
        self.step_of(self.date_of(step)) == Some(step)
    }

    /// The problem's steps since the first decision: minus one in the lead.
    pub(super) fn elapsed(self) -> Expr {
        Model::step() - self.lead as f64
    }

    /// The whole periods in so many of the problem's steps, counted from the start.
    pub(super) fn date_after(self, steps: Expr) -> Expr {
        self.start as f64 + if self.phases == 1 { steps } else { (steps / self.phases as f64).floor() }
    }

    /// The phase within a period. The lead is the last phase of a period before the first.
    pub(super) fn phase(self) -> Expr {
        if self.phases == 1 { 0.0.into() } else { self.elapsed().modulo(self.phases as f64) }
    }

    /// `expr` with the model's step worked out from the problem's.
    pub(crate) fn dated(self, expr: &Expr) -> Expr {
        let elapsed = if self.lead == 0 { self.elapsed() } else { self.elapsed().max(0.0) };
        replaced(expr, &[(Model::step(), self.date_after(elapsed))])
    }
}
