//! What the tests share.

use retrograde::Answer;

/// Holds an answer to the true value. A tolerance is met 19 times in 20, so a single run gets half as much again.
#[track_caller]
pub fn assert_solved(answer: &Answer, truth: f64) {
    assert!(answer.is_accurate(), "{answer:?}");
    assert!((answer.value - truth).abs() <= 1.5 * answer.tolerance, "{truth} is not {answer:?}");
    let allowed = 1.5 * answer.tolerance + 3.0 * answer.policy_stderr;
    assert!((answer.policy_value - truth).abs() <= allowed, "the policy does not earn {truth}: {answer:?}");
}
