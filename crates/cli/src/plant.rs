//! What `retrograde solve` says of a continuous-time model.

use retrograde::core_types::readable;

/// The gains of each control in turn.
pub fn listed(gains: &[Vec<f64>]) -> String {
    let own = |gains: &Vec<f64>| gains.iter().map(|&gain| readable(gain)).collect::<Vec<_>>().join(", ");
    gains.iter().map(own).collect::<Vec<_>>().join("; ")
}
