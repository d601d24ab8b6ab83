//! Progress and cancellation.

use std::time::{Duration, Instant};

use crate::SolveError;

/// What a solve is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress<'a> {
    /// Part of a task is done.
    Working {
        /// The task, in a few words.
        task: &'a str,
        /// Units of work done.
        done: usize,
        /// Units of work in all.
        total: usize,
    },
    /// There is a better estimate.
    Estimate {
        /// The estimate.
        value: f64,
        /// How far off it may be, once that is known.
        error: Option<f64>,
    },
}

/// Follows a solve, and may stop it. A stopped solve returns the best answer that it has.
pub trait Observer: Sync {
    /// Hears of progress.
    fn report(&self, _progress: Progress) {}

    /// Whether to stop.
    fn cancelled(&self) -> bool {
        false
    }
}

/// The observer that does nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Observer for Silent {}

/// An observer and a time limit, as solvers see them.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    observer: &'a dyn Observer,
    deadline: Option<Instant>,
}

impl Default for Watch<'_> {
    fn default() -> Self {
        Self { observer: &Silent, deadline: None }
    }
}

impl<'a> Watch<'a> {
    /// Starts the clock.
    pub fn new(observer: &'a dyn Observer, time_limit: Duration) -> Self {
        Self { observer, deadline: Instant::now().checked_add(time_limit) }
    }

    /// The time until the limit.
    pub fn remaining(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Fails if it is time to stop.
    pub fn check(&self) -> Result<(), SolveError> {
        if self.observer.cancelled() {
            Err(SolveError::Cancelled)
        } else if self.remaining().is_zero() {
            Err(SolveError::OutOfTime)
        } else {
            Ok(())
        }
    }

    /// Tells the observer.
    pub fn report(&self, progress: Progress) {
        self.observer.report(progress);
    }

    /// Reports how far a task is, and fails if it is time to stop.
    pub fn working(&self, task: &str, done: usize, total: usize) -> Result<(), SolveError> {
        self.report(Progress::Working { task, done, total });
        self.check()
    }
}
