//! Results as Markdown tables, aligned so that they read well on a terminal too.

use crate::kernels::Kernel;
use crate::solves::Outcome;

pub fn all(kernels: &[Kernel], solves: &[Outcome]) -> String {
    let measured = || solves.iter().filter_map(|solve| Some((solve, solve.figures.as_ref()?)));
    let kernel_rows = kernels.iter().map(|kernel| [kernel.name.clone(), three_digits(kernel.nanoseconds)]);
    let solve_rows = measured().map(|(solve, ours)| {
        [
            solve.name.clone(),
            ours.method.clone(),
            three_digits(ours.seconds),
            format!("{:.1e}", solve.tolerance),
            format!("{:.1e}{}", ours.error, if ours.accurate { "" } else { " NOT MET" }),
            format!("{} of {}", ours.covered, ours.runs),
        ]
    });
    let race_rows = measured().filter_map(|(solve, ours)| {
        let race = ours.peer.as_ref()?;
        Some([
            solve.name.clone(),
            race.script.clone(),
            three_digits(race.seconds),
            format!("{:.1e}", race.error),
            format!("{:.1}{}", race.speedup, if race.as_precise { "" } else { " LESS PRECISE" }),
        ])
    });
    let tables = [
        table(["kernel", "ns an element"], kernel_rows),
        table(["case", "method", "seconds", "tolerance", "error", "covered"], solve_rows),
        table(["case", "peer", "its seconds", "its error", "speedup"], race_rows),
    ];
    let failures = solves.iter().filter_map(|solve| Some(format!("{}: {}\n", solve.name, solve.failure.as_ref()?)));
    tables.into_iter().flatten().chain(failures).collect::<Vec<_>>().join("\n")
}

/// `None` if there are no rows.
fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Option<String> {
    let mut lines = vec![headings.map(String::from), headings.map(|_| "---".into())];
    lines.extend(rows);
    let widths: [_; N] = std::array::from_fn(|column| lines.iter().map(|line| line[column].len()).fold(0, usize::max));
    let written = |line: &[String; N]| {
        line.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} ")).collect::<String>() + "|\n"
    };
    (lines.len() > 2).then(|| lines.iter().map(written).collect())
}

fn three_digits(number: f64) -> String {
    format!("{number:.*}", (2.0 - number.log10().floor()).clamp(0.0, 9.0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_and_empty_tables_are_left_out() {
        let kernels = [("a", 0.012_34), ("a-long-name", 1234.0)];
        let kernels = kernels.map(|(name, nanoseconds)| Kernel { name: name.into(), nanoseconds });
        let failed = Outcome { name: "b".into(), tolerance: 0.1, figures: None, failure: Some("no model".into()) };
        let expected = "\
| kernel      | ns an element |
| ---         | ---           |
| a           | 0.0123        |
| a-long-name | 1234          |

b: no model
";
        assert_eq!(all(&kernels, &[failed]), expected);
    }
}
