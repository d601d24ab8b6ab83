//! Error against time, for each case and its peer.

use anyhow::Result;
use plotters::prelude::*;

use super::solves::Outcome;

/// An exact answer is drawn at this error.
const LEAST_ERROR: f64 = 1e-8;
const OURS: RGBColor = RGBColor(31, 102, 184);
const THEIRS: RGBColor = RGBColor(214, 110, 28);

pub fn error_against_time(outcomes: &[Outcome]) -> Result<String> {
    let point = |seconds: f64, error: f64| (seconds, error.max(LEAST_ERROR));
    let measured = || outcomes.iter().filter_map(|outcome| outcome.figures.as_ref());
    let ours: Vec<_> = measured().map(|figures| point(figures.seconds, figures.error)).collect();
    let races: Vec<_> = (measured().zip(&ours))
        .filter_map(|(figures, &own)| figures.peer.as_ref().map(|race| [own, point(race.seconds, race.error)]))
        .collect();
    let span = |of: fn(&(f64, f64)) -> f64| {
        let values = || ours.iter().chain(races.as_flattened()).map(of);
        (0.5 * values().fold(1.0, f64::min)..2.0 * values().fold(LEAST_ERROR, f64::max)).log_scale()
    };

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (760, 440)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(14)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(span(|point| point.0), span(|point| point.1))?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 15))
        .x_label_formatter(&|seconds| seconds.to_string())
        .y_label_formatter(&|error| format!("{error:.0e}"))
        .x_desc("seconds")
        .y_desc("relative error")
        .draw()?;
    chart.draw_series(races.iter().map(|&ends| PathElement::new(ends, BLACK.mix(0.25))))?;
    let theirs: Vec<_> = races.iter().map(|race| race[1]).collect();
    for (name, points, colour) in [("retrograde", &ours, OURS), ("peer, on the same case", &theirs, THEIRS)] {
        if !points.is_empty() {
            let dots = chart.draw_series(points.iter().map(|&point| Circle::new(point, 4, colour.filled())))?;
            dots.label(name).legend(move |(x, y)| Circle::new((x + 10, y), 4, colour.filled()));
        }
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::LowerRight).label_font(("sans-serif", 15)).background_style(WHITE).draw()?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}
