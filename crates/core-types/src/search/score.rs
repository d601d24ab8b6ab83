//! The scale on which candidates are ranked. Below all real rewards lie bands of ever worse trouble, each graded, so
//! that one maximisation finds the best control if there is one and otherwise the least bad.

pub use retrograde_numerics::WALL;

/// The score of a sure reward of minus infinity, or of one that is not a number. A chance of it scores in proportion.
pub const RUIN: f64 = -1e200;

/// The score of surely reaching a state with no admissible control. A chance of it scores in proportion.
pub const DEAD_END: f64 = -1e240;

/// Scores below this, down to [`DEAD_END`], are chances of a dead end rather than of ruin.
const DEAD_END_BAND: f64 = -1e210;

/// Scores below this are of controls that cross a fence.
pub(crate) const FENCED_OUT: f64 = -1e245;

/// Scores below this are of controls that are not admissible.
pub(crate) const INADMISSIBLE: f64 = -1e275;

/// Chances of trouble below this are ignored.
const NEGLIGIBLE: f64 = 1e-10;

/// Whether a score is that of trouble rather than of a reward.
#[inline(always)]
pub fn is_trouble(score: f64) -> bool {
    score < -WALL
}

/// Whether a score is a chance of ruin, and of nothing worse.
pub fn is_ruin(score: f64) -> bool {
    is_trouble(score) && score > DEAD_END_BAND
}

/// Whether the score of trouble times its chance is small enough to leave out of an expectation.
#[inline(always)]
pub fn is_negligible(weighted: f64) -> bool {
    weighted > NEGLIGIBLE * if weighted < DEAD_END_BAND { DEAD_END } else { RUIN }
}

/// A later score as seen from now. Trouble does not fade with time, and what follows the end does not count.
#[inline(always)]
pub fn discounted(discount: f64, later: f64) -> f64 {
    if discount == 0.0 {
        0.0
    } else if is_trouble(later) {
        later
    } else {
        discount * later
    }
}

/// Puts a reward on the scale.
#[inline(always)]
pub fn of_reward(reward: f64) -> f64 {
    if (10.0 * DEAD_END..=WALL).contains(&reward) {
        reward
    } else if reward > WALL {
        WALL
    } else {
        RUIN
    }
}

/// The score for missing a limit by `excess` tolerances, in the band that starts at `band`.
#[inline(always)]
pub(crate) fn of_excess(band: f64, excess: f64) -> f64 {
    2.0 * band * if excess < 1e20 { excess } else { 1e20 }
}
