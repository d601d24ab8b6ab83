//! Antithetic draws.

use rand::Rng;

use crate::{Block, Distribution, Laws};

impl Laws {
    /// Draws with the same law as `draws` that lean the other way: reflected where a law is symmetric, and otherwise
    /// drawn afresh.
    pub fn mirror(laws: &[Self], draws: &Block, rng: &mut impl Rng) -> Block {
        let mut mirrored = Block::scratch(draws.rows(), draws.lanes());
        for (row, own) in laws.iter().enumerate() {
            match own.distinct() {
                [Some(law @ (Distribution::Normal { .. } | Distribution::Uniform { .. }))] => {
                    let twice_mean = 2.0 * law.mean();
                    mirrored
                        .row_mut(row)
                        .iter_mut()
                        .zip(draws.row(row))
                        .for_each(|(out, draw)| *out = twice_mean - draw);
                }
                _ => mirrored.row_mut(row).copy_from_slice(Self::draw(&laws[row..=row], draws.lanes(), rng).row(0)),
            }
        }
        mirrored
    }
}
