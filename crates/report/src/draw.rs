//! A chart as SVG.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::chart::is_drawable;
use crate::labels::label;
use crate::palette::Scale;
use crate::{Cells, Chart, Ink, Layer, Mark};

/// Plotters rounds to whole pixels, so the canvas is this much finer than the screen.
const FINE: u32 = 4;
const SIZE: (u32, u32) = (520 * FINE, 300 * FINE);
const TICKS: usize = 8;

type Canvas<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The plotting library failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw a chart: {0}")]
pub struct DrawError(String);

/// The SVG element of a chart whose axes have these ends.
pub(crate) fn svg(chart: &Chart, extent: [[f64; 2]; 2]) -> Result<String, DrawError> {
    let mut text = String::new();
    draw(chart, extent, &mut text).map_err(|error| DrawError(error.to_string()))?;
    Ok(text)
}

/// How an axis labels its ticks. Steps and counts get no label between whole numbers.
fn labeller([low, high]: [f64; 2], whole: bool) -> (impl Fn(&f64) -> String, usize) {
    let ticks = RangedCoordf64::from(low..high).key_points(TICKS);
    let step = if let [first, second, ..] = ticks[..] { 1.001 * (second - first) } else { (high - low) / 10.0 };
    let labelled = move |tick: &f64| match whole && (tick - tick.round()).abs() > 1e-6 {
        true => String::new(),
        false => label(*tick, step),
    };
    let longest = ticks.iter().map(|tick| labelled(tick).chars().count()).max().unwrap_or(0);
    (labelled, longest)
}

fn is_whole(chart: &Chart, axis: usize) -> bool {
    let whole = |numbers: &[f64]| numbers.iter().all(|number| number.fract() == 0.0);
    chart.layers.iter().any(|layer| match &layer.mark {
        Mark::Cells(cells) => whole(if axis == 0 { &cells.xs } else { &cells.ys }),
        Mark::Line(points) | Mark::Dots(points) => axis == 0 && points.iter().all(|point| whole(&point[..1])),
        _ => false,
    })
}

fn draw(chart: &Chart, [across, up]: [[f64; 2]; 2], text: &mut String) -> Drawn {
    let ((x_label, _), (y_label, longest)) = (labeller(across, is_whole(chart, 0)), labeller(up, is_whole(chart, 1)));
    let area = SVGBackend::with_string(text, SIZE).into_drawing_area();
    let mut canvas = ChartBuilder::on(&area)
        .margin_top(8 * FINE)
        .margin_right(18 * FINE)
        .x_label_area_size(40 * FINE)
        .y_label_area_size((30 + 7 * longest.max(3) as u32) * FINE)
        .build_cartesian_2d(across[0]..across[1], up[0]..up[1])?;
    let font = ("sans-serif", 14.5 * FINE as f64).into_font().color(&RGBColor(88, 98, 112));
    canvas
        .configure_mesh()
        .max_light_lines(0)
        .disable_x_mesh()
        .bold_line_style(RGBColor(232, 235, 239).stroke_width(FINE))
        .axis_style(RGBColor(190, 197, 206).stroke_width(FINE))
        .set_all_tick_mark_size(4 * FINE)
        .x_labels(TICKS)
        .y_labels(TICKS)
        .x_label_formatter(&x_label)
        .y_label_formatter(&y_label)
        .label_style(font.clone())
        .axis_desc_style(font)
        .x_desc(&chart.x)
        .y_desc(&chart.y)
        .draw()?;
    chart.layers.iter().try_for_each(|layer| draw_layer(&mut canvas, layer, [across, up]))?;
    area.present()
}

/// The stretches of `points` between those that are not `shown`.
fn runs<const N: usize>(points: &[[f64; N]], shown: impl Fn(&[f64; N]) -> bool) -> impl Iterator<Item = &[[f64; N]]> {
    points.split(move |point| !shown(point)).filter(|run| !run.is_empty())
}

fn draw_layer(canvas: &mut Canvas, layer: &Layer, [across, up]: [[f64; 2]; 2]) -> Drawn {
    let colour = layer.ink.colour();
    let inside = |&[x, y]: &[f64; 2]| (across[0]..=across[1]).contains(&x) && (up[0]..=up[1]).contains(&y);
    let path = |run: &[[f64; 2]], style| PathElement::new(run.iter().map(|&[x, y]| (x, y)).collect::<Vec<_>>(), style);
    let drawable = |point: &[f64; 3]| point.iter().all(|&number| is_drawable(number));
    let dashed = |ends| DashedLineSeries::new(ends, 5 * FINE, 4 * FINE, colour.stroke_width(3 * FINE / 2));
    match &layer.mark {
        Mark::Line(points) | Mark::Dots(points) => {
            // A guide may cross cells as dark as itself.
            let haloed = runs(points, inside).filter(|_| layer.ink == Ink::Guide);
            canvas.draw_series(haloed.map(|run| path(run, WHITE.stroke_width(4 * FINE))))?;
            canvas.draw_series(runs(points, inside).map(|run| path(run, colour.stroke_width(2 * FINE))))?;
            let dotted = runs(points, inside).filter(|run| run.len() == 1 || matches!(layer.mark, Mark::Dots(_)));
            canvas.draw_series(dotted.flatten().map(|&[x, y]| Circle::new((x, y), 3 * FINE, colour.filled())))?;
        }
        Mark::Trace(points) => {
            canvas
                .draw_series(runs(points, inside).map(|run| path(run, colour.mix(0.35).stroke_width(3 * FINE / 4))))?;
        }
        Mark::Band(points, opacity) => {
            canvas.draw_series(runs(points, drawable).map(|run| {
                let (below, above) = (run.iter().map(|at| (at[0], at[1])), run.iter().rev().map(|at| (at[0], at[2])));
                Polygon::new(below.chain(above).collect::<Vec<_>>(), colour.mix(*opacity))
            }))?;
        }
        Mark::Bars(bars) => {
            let bars = bars.iter().filter(|bar| drawable(bar) && bar[2] != 0.0).map(|&[left, right, height]| {
                let gap = 0.06 * (right - left);
                Rectangle::new([(left + gap, 0.0), (right - gap, height)], colour.mix(0.6).filled())
            });
            canvas.draw_series(bars)?;
        }
        &Mark::Level(y) if is_drawable(y) => _ = canvas.draw_series(dashed([(across[0], y), (across[1], y)]))?,
        &Mark::Post(x) if is_drawable(x) => _ = canvas.draw_series(dashed([(x, up[0]), (x, up[1])]))?,
        Mark::Level(_) | Mark::Post(_) => {}
        Mark::Cells(cells) => _ = canvas.draw_series(rectangles(cells))?,
    }
    Ok(())
}

/// The cells of a grid, with each column's stretches of one colour merged.
fn rectangles(cells: &Cells) -> Vec<Rectangle<(f64, f64)>> {
    let (scale, xs, ys) = (Scale::of(cells), Cells::edges(&cells.xs), Cells::edges(&cells.ys));
    let mut rectangles = Vec::new();
    for (sides, column) in xs.windows(2).zip(cells.values.chunks_exact(cells.ys.len().max(1))) {
        let colours: Vec<_> = column.iter().map(|&value| is_drawable(value).then(|| scale.colour(value))).collect();
        let mut row = 0;
        for run in colours.chunk_by(|a, b| a == b) {
            let corners = [(sides[0], ys[row]), (sides[1], ys[row + run.len()])];
            rectangles.extend(run[0].map(|colour| Rectangle::new(corners, colour.filled())));
            row += run.len();
        }
    }
    rectangles
}
