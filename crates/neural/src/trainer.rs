//! The training loop, which every back end shares.

use rand::RngExt;
use retrograde_core_types::{SolveError, Stream, Watch};

use crate::engine::Descent;
use crate::inputs::{Signature, entries};
use crate::{Feed, Network, Schedule};

/// The fewest steps between checks, each of which waits for the device.
const LEAST_INTERVAL: usize = 8;

/// A loss compiled by [`Engine::trainer`](crate::Engine::trainer).
///
/// It keeps Adam's moments from one call to the next, which suits a warm start; [`Trainer::forget`] drops them.
pub struct Trainer {
    descent: Box<dyn Descent>,
    signature: Signature,
    /// The gradients that the moments have seen.
    age: usize,
}

/// How a run of Adam went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Training {
    /// The steps taken.
    pub iterations: usize,
    /// The mean loss over the steps up to the first check.
    pub first_loss: f64,
    /// The mean loss over the steps up to the last check.
    pub loss: f64,
}

impl Trainer {
    pub(crate) fn new(descent: Box<dyn Descent>, signature: Signature) -> Self {
        Self { descent, signature, age: 0 }
    }

    /// Drops Adam's moments.
    pub fn forget(&mut self) {
        self.age = 0;
    }

    /// Moves the weights of `networks`, one for each trained slot, to lower the mean loss.
    ///
    /// Batches are runs of lanes of the data, in turn, so its lanes must be in no particular order. A gradient that is
    /// not finite counts as zero, and the run has diverged if most losses are not finite.
    ///
    /// # Panics
    /// If `networks` and `feed` do not fit the inputs, or the data is shorter than a batch.
    pub fn minimise(
        &mut self,
        networks: &mut [Network],
        feed: &Feed,
        schedule: &Schedule,
        stream: &mut Stream,
        watch: &Watch,
    ) -> Result<Training, SolveError> {
        let batch = self.begin(networks, feed, schedule.batch, stream);
        let batches = feed.data.first().map_or(1, |samples| samples.lanes() / batch);
        let first_batch = stream.random_range(0..batches);
        let interval = schedule.iterations.div_ceil(Schedule::CHECKS).max(LEAST_INTERVAL);
        let mut end = schedule.iterations;
        let mut averaged_from = ((1.0 - schedule.averaged) * end as f64) as usize;
        let mut training = Training { iterations: 0, first_loss: f64::NAN, loss: f64::NAN };
        let (mut lowest, mut stalls) = (f64::INFINITY, 0);
        while training.iterations < end {
            let steps = training.iterations..end.min(training.iterations + interval);
            for iteration in steps.clone() {
                if iteration % 16 == 0 {
                    watch.check()?;
                }
                let update = schedule.update(iteration, self.age, iteration.saturating_sub(averaged_from));
                self.descent.step(feed.data, (first_batch + iteration) % batches * batch, &update);
                self.age += 1;
            }
            let (total, finite) = self.descent.take_losses();
            if 2 * finite < steps.len() && steps.len() >= LEAST_INTERVAL.min(end) {
                return Err(SolveError::Diverged("training diverged: the loss is not a finite number".into()));
            }
            training.iterations = steps.end;
            training.loss = if finite > 0 { total / finite as f64 } else { training.loss };
            if steps.start == 0 {
                training.first_loss = training.loss;
            }
            (lowest, stalls) = if training.loss < lowest { (training.loss, 0) } else { (lowest, stalls + 1) };
            if schedule.patience == Some(stalls) {
                (end, averaged_from) = (end.min(steps.end + interval), averaged_from.min(steps.end));
            }
        }
        let mut weights = self.descent.average().into_iter();
        networks.iter_mut().flat_map(Network::weights_mut).zip(&mut weights).for_each(|(old, new)| *old = new);
        Ok(training)
    }

    /// The mean loss on the first batch, and its gradient in the weights of `networks`, end to end.
    ///
    /// # Panics
    /// As [`Trainer::minimise`].
    pub fn gradient(
        &mut self,
        networks: &[Network],
        feed: &Feed,
        batch: usize,
        stream: &mut Stream,
    ) -> (f64, Vec<f32>) {
        self.begin(networks, feed, batch, stream);
        self.descent.gradient(feed.data, 0)
    }

    /// Returns the rounded size of a batch.
    fn begin(&mut self, networks: &[Network], feed: &Feed, batch: usize, stream: &mut Stream) -> usize {
        let batch = batch.max(1).next_multiple_of(Schedule::BATCH_MULTIPLE);
        assert!(feed.data.iter().all(|samples| samples.lanes() >= batch), "the data is shorter than a batch");
        let weights = networks.iter().map(Network::weights).collect::<Vec<_>>().concat();
        assert_eq!(weights.len(), entries(&self.signature.trained), "wrong networks to train");
        self.descent.begin(&weights, &self.signature.fixed_values(networks, feed), batch, stream);
        batch
    }
}
