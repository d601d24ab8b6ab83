//! Numbers as axes and legends write them.

/// `number` with the digits that tell apart neighbours a `step` away, and commas between thousands.
pub(crate) fn label(number: f64, step: f64) -> String {
    let last = step.log10().floor().clamp(-300.0, 300.0) as i32;
    let unit = 10f64.powi(last);
    let rounded = (number / unit).round() * unit;
    if rounded == 0.0 {
        return "0".into();
    }
    let leading = rounded.abs().log10().floor() as i32;
    if !(-4..7).contains(&leading) && (!(-5..=2).contains(&last)) {
        let text = format!("{rounded:.*e}", (leading - last).clamp(0, 12) as usize);
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        return format!("{}e{exponent}", trimmed(digits)).replace('-', "−");
    }
    let text = format!("{:.*}", (-last).clamp(0, 15) as usize, rounded.abs());
    let text = trimmed(&text);
    let whole = text.find('.').unwrap_or(text.len());
    let mut label = String::from(if rounded < 0.0 { "−" } else { "" });
    for (place, digit) in text.char_indices() {
        if whole > 4 && (1..whole).contains(&place) && (whole - place).is_multiple_of(3) {
            label.push(',');
        }
        label.push(digit);
    }
    label
}

fn trimmed(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

#[cfg(test)]
mod tests {
    use super::label;

    #[test]
    fn labels_keep_the_digits_that_differ() {
        for (number, step, text) in [
            (0.1 + 0.2, 0.1, "0.3"),
            (-1e-17, 0.1, "0"),
            (-0.339_15, 0.000_05, "−0.33915"),
            (1500.0, 500.0, "1500"),
            (-250_000.0, 50_000.0, "−250,000"),
            (2.5e9, 5e8, "2.5e9"),
            (12_345_678.0, 2.0, "12,345,678"),
            (3e-7, 1e-7, "3e−7"),
        ] {
            assert_eq!(label(number, step), text);
        }
    }
}
