//! How much work each level of refinement does.

use retrograde_neural::Schedule;

use crate::kit::Plan;
use crate::learning::Head;

/// The width of a hidden layer at each level. There are no more levels than this.
const WIDTHS: [usize; 9] = [12, 16, 20, 24, 32, 40, 48, 64, 64];
/// The levels of a solve whose sizes are fixed: enough to estimate an error.
const FIXED_LEVELS: usize = 3;
/// The most numbers that the training states of all steps may hold.
const MOST_STORED: usize = 1 << 26;
/// A network that starts from random weights gets this many times the iterations of one that starts warm.
const COLD_START: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Effort {
    pub level: usize,
    pub width: usize,
    /// Steps of Adam for each network at each time step.
    pub iterations: usize,
    pub batch: usize,
    pub rate: f64,
    /// Training states at each step.
    pub lanes: usize,
    /// Those of them at which every option is tried.
    pub scored_lanes: usize,
    /// The paths on which the policy is compared with that of the next level.
    pub valued_paths: usize,
}

impl Effort {
    /// `None` past the last level.
    pub fn new(plan: &Plan, level: usize) -> Option<Self> {
        let Plan { settings, dynamics, lattices, .. } = plan;
        let width = *WIDTHS.get(level).filter(|_| !settings.is_fixed() || level < FIXED_LEVELS)?;
        let (size, steps) = (dynamics.state.shape().len().max(1), dynamics.steps);
        // With few steps, warm starts carry less training along.
        let iterations = (20 << level) * 30 / steps.clamp(6, 30);
        let batch =
            settings.batch.unwrap_or(if size > 40 { 64 } else { 256 }).next_multiple_of(Schedule::BATCH_MULTIPLE);
        let scored_lanes = (if size > 40 { 512 } else { 1024 } << level).min(MOST_STORED / (size * steps));
        let scored_lanes = scored_lanes.max(1).next_multiple_of(4 * batch);
        // The value's tables share one target, so each needs its own samples.
        let lanes =
            (scored_lanes * lattices.len().max(1)).min(MOST_STORED / (size * steps)).next_multiple_of(4 * batch);
        Some(Self {
            level,
            width: settings.width.unwrap_or(width),
            iterations: settings.iterations.map_or(iterations, |last| last.div_ceil(1 << (FIXED_LEVELS - 1 - level))),
            batch,
            rate: settings.rate,
            lanes: lanes.max(scored_lanes),
            scored_lanes,
            valued_paths: if size > 40 { 1024 } else { 4096 } << level,
        })
    }

    pub fn schedule(&self, head: &Head, is_cold: bool) -> Schedule {
        // Adam moves every weight about as far, so a unit that reads many moves further.
        let fan_in = head.slot.architecture().inputs.max(self.width);
        let rate = self.rate / (fan_in as f64 / 16.0).max(1.0).sqrt();
        let schedule = match is_cold {
            true => Schedule::new(COLD_START * self.iterations, 3.0 * rate),
            false => Schedule { final_rate: rate / 5.0, averaged: 0.4, ..Schedule::new(self.iterations, rate) },
        };
        Schedule { batch: self.batch, ..schedule }
    }

    pub fn describe(&self) -> String {
        format!("layers of {} units, {} iterations and {} states a step", self.width, self.iterations, self.lanes)
    }
}
