//! The parts of a page that come from the figures of the solve.

use std::path::Path;

use retrograde_core_types::{Objective, readable};
use retrograde_expr::{Expr, Shape, evaluate};
use retrograde_report::{Chart, Figure, Ink, Layer, Mark, Page, Panel, Table};

use crate::digits::{to_digits_of, two_digits, with_error};
use crate::{Figures, Sensitivity, Solved};

const MOST_PARAMETERS: usize = 100;
const MOST_ENTRIES: usize = 8;

/// A page with no plots yet.
pub(super) fn page(solved: &Solved) -> Page {
    let (file, figures) = (solved.file(), solved.figures());
    let name = Path::new(file.name()).file_name().map_or(file.name().into(), |name| name.to_string_lossy());
    Page {
        title: name.strip_suffix(".toml").unwrap_or(&name).into(),
        description: file.model().description.trim().into(),
        warnings: figures.shortfall().map(|why| format!("Take care: {why}.")).into_iter().collect(),
        figures: numbers(solved),
        sections: Vec::new(),
        tables: vec![parameters(solved), run(solved), slopes(figures), feedback(solved)],
        source: file.text().into(),
        footer: format!("Made by retrograde {}.", env!("CARGO_PKG_VERSION")),
    }
}

fn numbers(solved: &Solved) -> Vec<Figure> {
    let (model, figures) = (solved.file().model(), solved.figures());
    let is_cost = model.objective == Objective::Minimize;
    let label = match (model.stationary && model.discount.as_scalar() == Some(1.0), is_cost) {
        _ if solved.surface().is_some() => "Y(0)",
        (true, true) => "Least cost per step",
        (true, false) => "Value per step",
        (false, true) => "Least cost",
        (false, false) => "Value",
    };
    // Digits far below the value's error would only crowd the page.
    let finest = if figures.value_error.is_finite() { figures.value_error / 100.0 } else { 0.0 };
    let figure = |label, value: Option<f64>, error: Option<f64>, note: &str| {
        let shown = if error? < finest { to_digits_of(value?, 10.0 * finest) } else { with_error(value?, error?) };
        Some(Figure::new(label, shown, note))
    };
    let measured = |label, value: Option<f64>, stderr: Option<f64>, note: &str| match stderr? {
        0.0 => Some(Figure::new(label, to_digits_of(value?, 10.0 * finest), "computed, not simulated")),
        small if small < finest => Some(Figure::new(
            label,
            to_digits_of(value?, 10.0 * finest),
            format!("standard error {}{note}", two_digits(small)),
        )),
        _ => figure(label, value, stderr, &format!("± standard error{note}")),
    };
    let policy = format!(", on {} fresh paths", figures.paths);
    let bound = if is_cost { "Lower bound" } else { "Upper bound" };
    let extrinsic_error = figures.intrinsic_error.map(|error| error + figures.value_error);
    let all = [
        figure(label, Some(figures.value), Some(figures.value_error), "± aims to cover the truth 19 times in 20"),
        measured(
            if is_cost { "The policy costs" } else { "The policy earns" },
            figures.policy_value,
            figures.policy_stderr,
            &policy,
        ),
        measured(bound, figures.bound, figures.bound_stderr, "; no policy does better"),
        figure(
            "The naive strategy",
            figures.baseline_value,
            figures.baseline_stderr,
            "± standard error, on the same paths",
        ),
        figure("Intrinsic", figures.intrinsic_value, figures.intrinsic_error, "with the noise switched off"),
        figure("Extrinsic", figures.extrinsic_value, extrinsic_error, "what the noise adds"),
    ];
    all.into_iter().flatten().collect()
}

fn table(title: &str, rows: impl IntoIterator<Item = (impl Into<String>, String)>) -> Table {
    Table { title: title.into(), rows: rows.into_iter().map(|(label, text)| (label.into(), text)).collect() }
}

fn run(solved: &Solved) -> Table {
    let figures = solved.figures();
    let steps = solved.steps().map(|steps| ("steps", format!("from {} to {}", steps.start, steps.end)));
    let rows = [
        ("method", format!("{}: {}", figures.method, figures.reason)),
        ("effort", figures.effort.clone()),
        ("tolerance", two_digits(figures.tolerance)),
        ("ended because", figures.ending.to_string()),
        ("time", format!("{} s, on the back end {}", two_digits(figures.seconds), figures.backend)),
        ("seed", figures.seed.to_string()),
    ];
    table("The solve", steps.into_iter().chain(rows))
}

/// The values that were solved for, which are not those of the file where they were overridden.
fn parameters(solved: &Solved) -> Table {
    let file = solved.file();
    let is_changed = |name: &str| file.overrides().iter().any(|each| each.name() == name);
    let clock = [("steps", file.model().steps as f64), ("horizon", file.model().horizon)];
    let clock = clock.into_iter().filter(|(name, _)| is_changed(name)).map(|(name, value)| (name, readable(value)));
    let shown = file.parameter_names().enumerate().filter(|(index, name)| *index < MOST_PARAMETERS || is_changed(name));
    let values = shown.filter_map(|(_, name)| Some((name, in_brief(&file.parameter(name).ok()?)?)));
    let marked = |(name, text)| (name, if is_changed(name) { format!("{text} (set for this solve)") } else { text });
    table("Parameters", clock.chain(values).map(marked))
}

fn in_brief(constant: &Expr) -> Option<String> {
    let entries = evaluate(constant, &[]).ok()?;
    let [low, high] = [f64::min, f64::max].map(|pick| readable(entries.iter().copied().fold(f64::NAN, pick)));
    Some(match constant.shape() {
        Shape::Scalar => low,
        Shape::Vector(..=MOST_ENTRIES) => entries.iter().map(|&entry| readable(entry)).collect::<Vec<_>>().join(", "),
        Shape::Vector(len) => format!("{len} numbers, from {low} to {high}"),
        Shape::Matrix(rows, columns) => format!("{rows} × {columns} numbers, from {low} to {high}"),
    })
}

fn slopes(figures: &Figures) -> Table {
    let scalars = figures.sensitivities.iter().filter(|(_, found)| found.value.len() == 1);
    let rows = scalars.map(|(name, found)| (name, with_error(found.value[0], found.stderr[0])));
    table("Slope of the value in each parameter, ± standard error", rows)
}

fn feedback(solved: &Solved) -> Table {
    let controls = solved.file().plant().and(solved.control_names().ok()).unwrap_or_default();
    table("Feedback", controls.iter().zip(solved.figures().feedback.iter().flatten().cloned()))
}

/// A panel for each sensitivity that is a vector.
pub(super) fn ladders(figures: &Figures) -> Vec<Panel> {
    let ladder = |(name, found): (&String, &Sensitivity)| {
        let entries = || found.value.iter().zip(&found.stderr).zip((0..).map(f64::from));
        let bars = entries().map(|((&slope, _), at)| [at - 0.5, at + 0.5, slope]);
        let band = entries().flat_map(|((slope, error), at)| {
            [at - 0.5, at + 0.5].map(|x| [x, slope - 2.0 * error, slope + 2.0 * error])
        });
        let layers = vec![
            Layer::new("slope", Ink::Main, Mark::Bars(bars.collect())),
            Layer::new("two standard errors", Ink::Contrast, Mark::Band(band.collect(), 0.45)),
        ];
        let chart = Chart::new(format!("entry of {name}"), "slope of the value", layers);
        Panel::new(format!("Sensitivity to {name}"), "How the value moves for a unit rise in each entry.", chart)
    };
    figures.sensitivities.iter().filter(|(_, found)| found.value.len() > 1).map(ladder).collect()
}

pub(super) fn convergence(figures: &Figures) -> Panel {
    let Figures { value, value_error, ref levels, .. } = *figures;
    let mut layers = Vec::new();
    if !levels.is_empty() {
        let band = [0.7, levels.len() as f64 + 0.3].map(|level| [level, value - value_error, value + value_error]);
        let level = |name, ink, height: Option<f64>| Some(Layer::new(name, ink, Mark::Level(height?)));
        let points = levels.iter().zip(1..).map(|(&estimate, level)| [f64::from(level), estimate]);
        layers.extend(
            value_error.is_finite().then(|| Layer::new("answer ± error", Ink::Main, Mark::Band(band.into(), 0.16))),
        );
        layers.extend(level("policy", Ink::Third, figures.policy_value));
        layers.extend(level("bound", Ink::Contrast, figures.bound));
        layers.push(Layer::new("estimate", Ink::Main, Mark::Dots(points.collect())));
    }
    let caption = "The method's own estimate at each level of effort, against the final answer.";
    Panel::new("Convergence", caption, Chart::new("level of effort", "value", layers))
}
