//! Numbers for people, with no more digits than are known.

use retrograde_core_types::readable;

/// A number to two significant digits.
pub fn two_digits(number: f64) -> String {
    readable(format!("{number:.1e}").parse().unwrap_or(number))
}

/// A value and its error, both to the second digit of the error.
pub fn with_error(value: f64, error: f64) -> String {
    const MOST_DIGITS: i32 = 10;
    if !error.is_finite() || !value.is_finite() {
        return format!("{} (error unknown)", readable(value));
    }
    let exponent = |number: f64| number.abs().log10().floor() as i32;
    if error <= value.abs() * 10f64.powi(-MOST_DIGITS) {
        let rounded = format!("{value:.*e}", MOST_DIGITS as usize - 1).parse().unwrap_or(value) + 0.0;
        let plain = rounded == 0.0 || (-4..12).contains(&exponent(rounded));
        return format!("{} ± {}", if plain { rounded.to_string() } else { format!("{rounded:e}") }, two_digits(error));
    }
    let (leading, last) = (exponent(value.abs().max(error)), exponent(error) - 1);
    let scale = if (-4..12).contains(&leading) { 0 } else { leading };
    let [value, error] = [value, error].map(|number| {
        let digits = (number / 10f64.powi(last)).round() + 0.0;
        format!("{:.*}", (scale - last).max(0) as usize, digits * 10f64.powi(last - scale))
    });
    if scale == 0 { format!("{value} ± {error}") } else { format!("({value} ± {error})e{scale}") }
}

/// A value to the second digit of `error`.
pub(crate) fn to_digits_of(value: f64, error: f64) -> String {
    let unit = 10f64.powf(error.log10().floor() - 1.0);
    readable(if unit.is_normal() { (value / unit).round() * unit } else { value })
}

#[cfg(test)]
mod tests {
    use super::with_error;

    #[test]
    fn digits_match_the_error() {
        for (value, error, text) in [
            (4.477_812, 0.002_34, "4.4778 ± 0.0023"),
            (-1_234_567.8, 4321.0, "-1234600 ± 4300"),
            (-0.000_01, 0.5, "0.00 ± 0.50"),
            (1.234_56e-7, 2.1e-10, "(1.2346 ± 0.0021)e-7"),
            (3.0e15, 1.0e13, "(3.000 ± 0.010)e15"),
            (0.1 + 0.2, 0.0, "0.3 ± 0"),
            (2.5, 1.23e-15, "2.5 ± 1.2e-15"),
            (0.0, 0.0, "0 ± 0"),
            (2.5, f64::INFINITY, "2.5 (error unknown)"),
        ] {
            assert_eq!(with_error(value, error), text);
        }
    }
}
