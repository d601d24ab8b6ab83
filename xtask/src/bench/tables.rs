//! Results as Markdown tables, aligned so that they read well on a terminal too.

use super::kernels::Kernel;
use super::solves::Outcome;

/// A kernel that is timed by the floating-point operation is also given as a share of the peak in its precision.
pub fn kernels(kernels: &[Kernel]) -> Option<String> {
    let share = |kernel: &Kernel| {
        let precision = kernel.name.strip_prefix("kernels/flops/")?.rsplit('/').next()?;
        let peak = kernels.iter().find(|peak| peak.name == format!("kernels/flops/peak/{precision}"))?;
        Some(format!("{:.0}%", 100.0 * peak.nanoseconds / kernel.nanoseconds))
    };
    let row =
        |kernel: &Kernel| [kernel.name.clone(), three_digits(kernel.nanoseconds), share(kernel).unwrap_or_default()];
    table(["kernel", "ns an element", "of peak"], kernels.iter().map(row))
}

pub fn solves(solves: &[Outcome]) -> String {
    let measured = || solves.iter().filter_map(|solve| Some((solve, solve.figures.as_ref()?)));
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
        table(["case", "method", "seconds", "tolerance", "error", "covered"], solve_rows),
        table(["case", "peer", "its seconds", "its error", "speedup"], race_rows),
    ];
    let failures = solves.iter().filter_map(|solve| Some(format!("{}: {}\n", solve.name, solve.failure.as_ref()?)));
    tables.into_iter().flatten().chain(failures).collect::<Vec<_>>().join("\n")
}

/// `None` if there are no rows.
pub fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Option<String> {
    let mut lines = vec![headings.map(String::from), headings.map(|_| "---".into())];
    lines.extend(rows);
    let widths: [_; N] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].chars().count()).fold(0, usize::max));
    let written = |line: &[String; N]| {
        line.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} ")).collect::<String>() + "|\n"
    };
    (lines.len() > 2).then(|| lines.iter().map(written).collect())
}

pub fn three_digits(number: f64) -> String {
    format!("{number:.*}", (2.0 - number.log10().floor()).clamp(0.0, 9.0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_and_empty_tables_are_left_out() {
        let named = [("a", 1234.0), ("kernels/flops/b/f32", 0.012_34), ("kernels/flops/peak/f32", 0.005)];
        let expected = "\
| kernel                 | ns an element | of peak |
| ---                    | ---           | ---     |
| a                      | 1234          |         |
| kernels/flops/b/f32    | 0.0123        | 41%     |
| kernels/flops/peak/f32 | 0.00500       | 100%    |
";
        let measured = named.map(|(name, nanoseconds)| Kernel { name: name.into(), nanoseconds });
        assert_eq!(kernels(&measured).unwrap(), expected);
        let failed = Outcome { name: "b".into(), tolerance: 0.1, figures: None, failure: Some("no model".into()) };
        assert_eq!(solves(&[failed]), "b: no model\n");
    }
}
