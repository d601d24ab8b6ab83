//! The text format in which quantization grids are exchanged.

use ndarray::Array2;

use crate::Quantizer;

/// Published grids are rounded, so their weights may sum to this far from 1.
const WEIGHT_SLACK: f64 = 1e-3;

/// What is wrong with the text of a grid.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct GridError {
    /// The line at fault, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub problem: String,
}

struct Row {
    line: usize,
    values: Vec<f64>,
}

impl Row {
    fn parse(line: usize, text: &str) -> Result<Self, GridError> {
        let number = |word: &str| {
            let refusal = || GridError { line, problem: format!("`{word:.40}` is not a finite number") };
            word.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(refusal)
        };
        Ok(Self { line, values: text.split_whitespace().map(number).collect::<Result<_, _>>()? })
    }

    fn require(&self, holds: bool, problem: impl ToString) -> Result<(), GridError> {
        if holds { Ok(()) } else { Err(GridError { line: self.line, problem: problem.to_string() }) }
    }
}

impl Quantizer {
    /// Reads a grid: a row for each point, then a row of totals.
    ///
    /// A point's row holds its weight, its coordinates, and its [`local_l2`](Self::local_l2) and
    /// [`local_l1`](Self::local_l1). The last row is as wide: zeros (the first may be the total weight), then the
    /// totals of the two distortions. Weights that were rounded are rescaled to sum to 1.
    ///
    /// ```
    /// # use retrograde_quantization::Quantizer;
    /// let grid = Quantizer::read_grid(
    ///     "0.5 -0.7979 0.1817 0.2413
    ///      0.5  0.7979 0.1817 0.2413
    ///      0    0      0.3634 0.4826",
    /// )?;
    /// assert_eq!((grid.len(), grid.dimension(), grid.distortion()), (2, 1, 0.3634));
    /// # Ok::<(), retrograde_quantization::GridError>(())
    /// ```
    pub fn read_grid(text: &str) -> Result<Self, GridError> {
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, text)| !text.trim().is_empty());
        let rows: Vec<Row> = lines.map(|(line, text)| Row::parse(line, text)).collect::<Result<_, _>>()?;
        let Some((totals, points)) = rows.split_last() else {
            return Err(GridError { line: 1, problem: "the grid is empty".into() });
        };
        let width = rows[0].values.len();
        rows[0].require(
            width >= 4,
            format_args!("a row needs a weight, coordinates and two distortions, but this has {width} numbers"),
        )?;
        for row in &rows {
            let found = row.values.len();
            row.require(found == width, format_args!("expected {width} numbers as in the first row, found {found}"))?;
            row.require(row.values[0] >= 0.0, "the weight is negative")?;
            row.require(row.values[width - 2..].iter().all(|&value| value >= 0.0), "a distortion is negative")?;
        }
        let is_one = |weight: f64| (weight - 1.0).abs() <= WEIGHT_SLACK;
        let blank = totals.values[1..width - 2].iter().all(|&value| value == 0.0);
        totals.require(
            blank && (totals.values[0] == 0.0 || is_one(totals.values[0])),
            "the last row must hold the totals, with zeros for coordinates; is the file cut short?",
        )?;
        totals.require(!points.is_empty(), "there are no points before the row of totals")?;

        let table = Array2::from_shape_fn((points.len(), width), |(row, column)| points[row].values[column]);
        let mass = table.column(0).sum();
        totals.require(is_one(mass), format_args!("the weights above sum to {mass}, not 1"))?;
        // Weights in full precision are left alone, so that writing and reading gives the same bits.
        let divisor = if (mass - 1.0).abs() < 1e-10 { 1.0 } else { mass };
        Ok(Self {
            points: Array2::from_shape_fn((points.len(), width - 3), |(row, axis)| table[[row, axis + 1]]),
            weights: &table.column(0) / divisor,
            local_l2: table.column(width - 2).to_owned(),
            local_l1: table.column(width - 1).to_owned(),
        })
    }

    /// The text that [`read_grid`](Self::read_grid) reads, with every number in full precision.
    pub fn write_grid(&self) -> String {
        let mut text = String::new();
        let mut write_row = |weight: f64, point: Vec<f64>, l2: f64, l1: f64| {
            let numbers = [weight].into_iter().chain(point).chain([l2, l1]);
            text += &numbers.map(|value| format!("{value:?}")).collect::<Vec<_>>().join(" ");
            text.push('\n');
        };
        let distortions = self.local_l2.iter().zip(&self.local_l1);
        for ((point, &weight), (&l2, &l1)) in self.points.outer_iter().zip(&self.weights).zip(distortions) {
            write_row(weight, point.to_vec(), l2, l1);
        }
        write_row(0.0, vec![0.0; self.dimension()], self.distortion(), self.mean_distance());
        text
    }
}
