//! How long Adam runs, and how fast.

use std::f64::consts::PI;

/// How the learning rate goes from its first value to its last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decay {
    /// In a straight line.
    #[default]
    Linear,
    /// Along half a cosine.
    Cosine,
    /// By the same factor at each step.
    Geometric,
}

/// One run of Adam (Kingma and Ba, 2015).
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    /// The most steps.
    pub iterations: usize,
    /// The lanes of each step, which are rounded up to a multiple of [`Schedule::BATCH_MULTIPLE`].
    pub batch: usize,
    /// The first learning rate.
    pub rate: f64,
    /// The last learning rate.
    pub final_rate: f64,
    /// The way from one to the other.
    pub decay: Decay,
    /// The share of the steps, at the end, whose weights are averaged to give the result.
    pub averaged: f64,
    /// Early stopping: after this many checks in a row that do not lower the loss, only as many steps as one check
    /// takes are left, and they are averaged. A check comes after each [`Schedule::CHECKS`]-th of the iterations.
    pub patience: Option<usize>,
    /// How much of the mean gradient and of its mean square each step keeps.
    pub memory: [f64; 2],
}

/// The numbers of one step: `weight -= rate * mean / (sqrt(square) + floor)`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub rate: f32,
    pub floor: f32,
    /// The share of the new gradient in its mean and in its mean square.
    pub shares: [f32; 2],
    /// The share of the new weights in their average.
    pub averaging: f32,
}

impl Update {
    /// A gradient that is not below this counts as zero, as its square would overflow.
    pub const LARGEST_GRADIENT: f32 = 1e18;
}

impl Schedule {
    /// A batch is whole vectors on every processor.
    pub const BATCH_MULTIPLE: usize = 64;
    /// How often in a run the loss is looked at.
    pub const CHECKS: usize = 20;

    /// Batches of 256, a rate that falls in a line to a twentieth, the last quarter averaged and no early stop.
    pub fn new(iterations: usize, rate: f64) -> Self {
        Self {
            iterations,
            batch: 256,
            rate,
            final_rate: rate / 20.0,
            decay: Decay::Linear,
            averaged: 0.25,
            patience: None,
            memory: [0.9, 0.99],
        }
    }

    /// The update at `iteration`, when the moments have seen `age` gradients and `averaged` steps are in the average.
    pub(crate) fn update(&self, iteration: usize, age: usize, averaged: usize) -> Update {
        let progress = iteration as f64 / self.iterations as f64;
        let rate = match self.decay {
            Decay::Linear => self.rate + (self.final_rate - self.rate) * progress,
            Decay::Cosine => self.rate + (self.final_rate - self.rate) * (1.0 - (PI * progress).cos()) / 2.0,
            Decay::Geometric => self.rate * (self.final_rate / self.rate).powf(progress),
        };
        // Shares that start at one are Adam's correction of the bias towards zero.
        let share = |memory: f64| ((1.0 - memory) / (1.0 - memory.powi(age.min(1 << 20) as i32 + 1))) as f32;
        Update {
            rate: rate as f32,
            floor: 1e-12,
            shares: self.memory.map(share),
            averaging: 1.0 / (averaged + 1) as f32,
        }
    }
}
