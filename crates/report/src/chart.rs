//! What a chart shows. Numbers that are not finite leave gaps.

/// Layers on a pair of axes, which fit themselves to the layers.
#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    /// What runs across.
    pub x: String,
    /// What runs up.
    pub y: String,
    /// From back to front.
    pub layers: Vec<Layer>,
}

/// One thing on a chart.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// Its entry in the legend; empty for none.
    pub name: String,
    /// Its colour.
    pub ink: Ink,
    /// Its shape.
    pub mark: Mark,
}

/// A colour, by the part that it plays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ink {
    /// The subject of the chart.
    Main,
    /// What it is compared with.
    Contrast,
    /// A second comparison.
    Third,
    /// A guide for the eye.
    Guide,
    /// A place in a sequence, from 0 to 1.
    Sequence(f64),
}

/// A shape.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// A line through `[x, y]` points.
    Line(Vec<[f64; 2]>),
    /// A thin, faint line, which does not stretch the axes.
    Trace(Vec<[f64; 2]>),
    /// A line with a dot at each point.
    Dots(Vec<[f64; 2]>),
    /// A shaded band through `[x, low, high]` points, and how opaque it is.
    Band(Vec<[f64; 3]>, f64),
    /// Bars, each `[left, right, height]`.
    Bars(Vec<[f64; 3]>),
    /// A dashed line across the chart at this height.
    Level(f64),
    /// A dashed line up the chart at this place.
    Post(f64),
    /// A coloured grid, which alone sets the axes.
    Cells(Cells),
}

/// A quantity on a grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Cells {
    /// The centres of the columns, increasing.
    pub xs: Vec<f64>,
    /// The centres of the rows, increasing.
    pub ys: Vec<f64>,
    /// The quantity, a column at a time.
    pub values: Vec<f64>,
    /// What the values 0, 1, ... stand for, if they are not amounts.
    pub names: Vec<String>,
}

impl Layer {
    /// A layer from its parts.
    pub fn new(name: impl Into<String>, ink: Ink, mark: Mark) -> Self {
        Self { name: name.into(), ink, mark }
    }
}

impl Cells {
    /// Where the cells around `centres` begin and end.
    pub(crate) fn edges(centres: &[f64]) -> Vec<f64> {
        match *centres {
            [] => Vec::new(),
            [only] => vec![only - 0.5, only + 0.5],
            [first, second, ..] => {
                let (last, before) = (centres[centres.len() - 1], centres[centres.len() - 2]);
                let inner = centres.windows(2).map(|pair| pair[0].midpoint(pair[1]));
                [first - (second - first) / 2.0]
                    .into_iter()
                    .chain(inner)
                    .chain([last + (last - before) / 2.0])
                    .collect()
            }
        }
    }
}

impl Chart {
    /// A chart of `layers`, with the names of its axes.
    pub fn new(x: impl Into<String>, y: impl Into<String>, layers: Vec<Layer>) -> Self {
        Self { x: x.into(), y: y.into(), layers }
    }

    /// The ends of both axes, unless there is nothing to draw.
    pub(crate) fn extent(&self) -> Option<[[f64; 2]; 2]> {
        let (mut xs, mut ys, mut has_dots, mut has_bars) = (Vec::new(), Vec::new(), false, false);
        for layer in &self.layers {
            match &layer.mark {
                Mark::Cells(cells) if cells.values.iter().any(|value| value.is_finite()) => {
                    return Some([span(&Cells::edges(&cells.xs), 0.0)?, span(&Cells::edges(&cells.ys), 0.0)?]);
                }
                Mark::Cells(_) => return None,
                Mark::Line(points) | Mark::Dots(points) => {
                    has_dots |= matches!(layer.mark, Mark::Dots(_));
                    xs.extend(points.iter().map(|point| point[0]));
                    ys.extend(points.iter().map(|point| point[1]));
                }
                Mark::Band(points, _) => {
                    xs.extend(points.iter().map(|point| point[0]));
                    ys.extend(points.iter().flat_map(|point| &point[1..]));
                }
                Mark::Bars(bars) => {
                    has_bars = true;
                    xs.extend(bars.iter().flat_map(|bar| &bar[..2]));
                    ys.extend(bars.iter().flat_map(|bar| [0.0, bar[2]]));
                }
                Mark::Level(height) => ys.push(*height),
                Mark::Post(place) => xs.push(*place),
                Mark::Trace(_) => {}
            }
        }
        let [low, high] = span(&ys, 0.06)?;
        let stands_on_zero = has_bars && ys.iter().all(|&y| y >= 0.0);
        Some([
            span(&xs, if has_dots || has_bars { 0.03 } else { 0.0 })?,
            [if stands_on_zero { 0.0 } else { low }, high],
        ])
    }
}

/// Past this size, the arithmetic of an axis overflows.
const LARGEST: f64 = 1e150;

pub(crate) fn is_drawable(number: f64) -> bool {
    number.abs() < LARGEST
}

/// The range of `numbers` with a `margin` at each end, widened if they differ by no more than rounding.
pub(crate) fn span(numbers: &[f64], margin: f64) -> Option<[f64; 2]> {
    let drawable = || numbers.iter().copied().filter(|&number| is_drawable(number));
    let (low, high) = (drawable().reduce(f64::min)?, drawable().reduce(f64::max)?);
    let size = low.abs().max(high.abs());
    let pad = if size < 1.0 / LARGEST {
        1.0
    } else if high - low <= 1e-9 * size {
        0.05 * size
    } else {
        margin * (high - low)
    };
    Some([low - pad, high + pad])
}
