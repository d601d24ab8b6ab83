//! Random streams, keyed so that a seed fixes the answer however work is shared among threads.

use rand::SeedableRng;

/// The generator behind every draw.
pub type Stream = rand::rngs::Xoshiro256PlusPlus;

/// What a stream is for. Streams for different purposes are independent, so evaluation never sees a training path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Finding scales and regions.
    Pilot,
    /// Fitting a policy.
    Training,
    /// Marking a policy.
    Evaluation,
}

/// The stream for one block of work.
pub fn stream(seed: u64, purpose: Purpose, block: u64) -> Stream {
    let mixed = |key: u64, word: u64| rand::Rng::next_u64(&mut Stream::seed_from_u64(key ^ word));
    Stream::seed_from_u64([seed, purpose as u64, block].into_iter().fold(0, mixed))
}
