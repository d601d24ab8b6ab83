//! Noise by inversion, so that lanes can share it, mirror it or have its tails stretched, whatever its law.

use rand::RngExt;
use rand::distr::Open01;
use retrograde_core_types::{Block, Laws, Stream};

/// A sequence of draws, each with the exact law.
#[derive(Clone)]
pub(super) struct Luck {
    pub rng: Stream,
    /// This many neighbouring lanes share each chance. Inventory levels that do so differ by no noise.
    pub shared: usize,
    /// Each chance is moved around the unit interval by this much, and then mirrored if asked.
    pub shift: f64,
    pub mirrored: bool,
}

impl Luck {
    pub fn draw(&mut self, laws: &[Laws], lanes: usize) -> Block {
        let mut chances = Block::scratch(laws.len(), lanes / self.shared);
        chances.as_mut_slice().fill_with(|| {
            let chance = (self.rng.sample::<f64, _>(Open01) + self.shift).fract();
            if self.mirrored { 1.0 - chance } else { chance }
        });
        quantiles(laws, &chances, self.shared)
    }
}

/// The quantile of each source at its row of `chances`, each of which serves `shared` neighbouring lanes.
pub(super) fn quantiles(laws: &[Laws], chances: &Block, shared: usize) -> Block {
    let mut draws = Block::scratch(laws.len(), chances.lanes() * shared);
    for (source, laws) in laws.iter().enumerate() {
        for (run, (draws, chance)) in draws.row_mut(source).chunks_mut(shared).zip(chances.row(source)).enumerate() {
            let mut known = (usize::MAX, f64::NAN);
            for (lane, draw) in (run * shared..).zip(draws) {
                if known.0 != laws.index(lane) {
                    let quantile = laws.of(lane).map_or(f64::NAN, |law| law.quantile(chance.clamp(1e-12, 1.0 - 1e-12)));
                    known = (laws.index(lane), quantile);
                }
                *draw = known.1;
            }
        }
    }
    draws
}
