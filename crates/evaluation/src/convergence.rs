//! How far the last of a sequence of estimates may be from its limit.

/// Estimates that agree to this share are the same but for rounding.
const ROUNDING: f64 = 1e-11;

/// A cautious bound on the distance from the last value to the limit; `None` until there is enough to go on.
///
/// The last change stands for the error if the changes at least halve, and a multiple of it if they fall more slowly.
/// Two levels can agree by luck, so a share of the change before is the least that is claimed.
pub(crate) fn remaining_error(values: &[f64]) -> Option<f64> {
    let changes: Vec<_> = values.windows(2).rev().map(|pair| (pair[1] - pair[0]).abs()).collect();
    let rounding = ROUNDING * values.last()?.abs();
    match changes[..] {
        [last] if last <= rounding => Some(rounding),
        [last, before, ..] => {
            let rate = if before > 0.0 { (last / before).clamp(0.5, 0.7) } else { 0.5 };
            Some((last * rate / (1.0 - rate)).max(0.4 * before).max(rounding))
        }
        _ => None,
    }
}

/// The same for grids. Kinks bring their order down to one, which three levels are too few to rule out unless the
/// changes fall steeply.
pub(crate) fn remaining_grid_error(values: &[f64]) -> Option<f64> {
    let first_order = match *values {
        [a, b, c] if (c - b).abs() > 0.2 * (b - a).abs() => 0.8 * (c - a).abs(),
        _ => 0.0,
    };
    Some(remaining_error(values)?.max(first_order))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn covers_geometric_convergence_without_much_waste() {
        for rate in [0.3f64, 0.45, 0.6, 0.7, -0.5] {
            let values: Vec<_> = (0..4).map(|level| 5.0 + rate.powi(level)).collect();
            let ratio = remaining_error(&values).unwrap() / rate.abs().powi(3);
            assert!((0.999..5.0).contains(&ratio), "{rate}: {ratio}");
        }
    }

    #[test]
    fn covers_a_store_whose_first_change_flatters_it() {
        assert!(remaining_grid_error(&[5073.3, 5088.7, 5094.0]).unwrap() > 5110.2 - 5094.0);
    }

    #[test]
    fn is_not_fooled_by_one_lucky_agreement() {
        assert_eq!(remaining_error(&[1.0, 1.001]), None);
        assert!(remaining_error(&[1.1, 1.0, 1.0]).unwrap() > 0.03);
    }
}
