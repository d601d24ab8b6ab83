//! The parts of a page that come from simulated paths.

use ndarray::{Array2, ArrayView2, Axis, s};
use retrograde_core_types::Objective;
use retrograde_report::{Chart, Fan, Figure, Ink, Layer, Mark, Panel, Table, quantile, sorted};

use super::{Sample, spread, varied};
use crate::digits::to_digits_of;
use crate::{Error, Solved};

const MOST_TABS: usize = 6;
const MOST_TIMES: usize = 370;
/// The share of paths whose mean is the expected shortfall, as the summary spells it.
const TAIL: &str = "0.05";

/// The fan of `values`, by path and step. It ends where too few paths are left to tell.
pub(super) fn fan(times: &[f64], values: ArrayView2<f64>) -> Fan {
    let mut fan = Fan::default();
    for step in spread(times.len(), MOST_TIMES) {
        let paths = values.column(step).to_vec();
        if 50 * paths.iter().filter(|value| value.is_finite()).count() >= paths.len() {
            fan.push(times[step], &paths);
        }
    }
    fan
}

fn fan_chart(sample: &Sample, name: &str, values: ArrayView2<f64>) -> Chart {
    let fan = fan(&sample.times, values);
    let layers = if sample.is_random() { fan.layers() } else { vec![Layer::new("", Ink::Main, fan.median())] };
    Chart::new(sample.clock, name, layers)
}

pub(super) fn fans(solved: &Solved, sample: &Sample) -> Result<Vec<Panel>, Error> {
    let (names, summary) = (&sample.simulation.paths.columns, &sample.simulation.summary);
    let first_control = Sample::FIRST_STATE + solved.state_names()?.len();
    let controls = first_control..first_control + solved.control_names()?.len();
    let is_defined = |column: &usize| {
        let stem = names[*column].split('[').next();
        solved.file().definitions().iter().any(|(name, _)| Some(name.as_str()) == stem && !name.starts_with('_'))
    };
    let views = |columns: Vec<usize>, most| {
        let chosen = varied(columns.into_iter().map(|column| (column, &names[column])), |own| own.1, most);
        chosen
            .into_iter()
            .map(|(column, name)| (name.clone(), fan_chart(sample, name, sample.column(column))))
            .collect()
    };
    let kept = sample.simulation.paths.values.len_of(Axis(0));
    let caption = match summary.survival.last() {
        _ if !sample.is_random() => "Nothing is random, so there is one path.".into(),
        Some(&share) if share < 1.0 && solved.file().market().is_none() => {
            format!("At each step, over those of {kept} simulated paths that have not ended.")
        }
        _ => format!("Over {kept} simulated paths."),
    };
    let clocks = usize::from(solved.file().market().is_some());
    let mut states: Vec<_> = views((Sample::FIRST_STATE + clocks..first_control).collect(), MOST_TABS);
    states.extend(views((controls.end..names.len() - 2).filter(is_defined).collect(), MOST_TABS));
    let second = match &summary.exercise_probabilities {
        Some(shares) => exercise(sample, shares, solved.steps().map_or(shares.len(), |steps| steps.len())),
        None => {
            let title = if solved.surface().is_some() { "Y and Z along paths" } else { "Controls" };
            Panel::tabbed(title, &caption, views(controls.collect(), MOST_TABS))
        }
    };
    Ok(vec![Panel::tabbed("States", caption, states), second])
}

fn exercise(sample: &Sample, shares: &[f64], steps: usize) -> Panel {
    let first = sample.simulation.summary.first_step as f64;
    let bars = shares
        .iter()
        .zip(0..)
        .map(|(share, step)| [first + f64::from(step) - 0.5, first + f64::from(step) + 0.5, 100.0 * share]);
    let chart = Chart::new("step", "share of paths, %", vec![Layer::new("", Ink::Main, Mark::Bars(bars.collect()))]);
    let early: f64 = shares.iter().take(steps).sum();
    Panel::new(
        "When paths stop",
        format!("{:.1}% stop early. At the last step all stop that may, even for nothing.", 100.0 * early),
        chart,
    )
}

fn noun(solved: &Solved) -> &'static str {
    if solved.file().model().objective == Objective::Minimize { "cost" } else { "payoff" }
}

pub(super) fn risks(solved: &Solved, sample: &Sample) -> Result<Vec<Panel>, Error> {
    if !sample.is_random() {
        return Ok(Vec::new());
    }
    let (summary, noun, names) = (&sample.simulation.summary, noun(solved), &sample.simulation.paths.columns);
    let mut layers = Layer::histograms(&[("", &sample.simulation.payoffs.to_vec())]);
    layers.push(Layer::new("mean", Ink::Guide, Mark::Post(summary.policy_value)));
    if solved.surface().is_some() {
        let caption = "The terminal value plus the driver less Z dW, on each path. With the true Y and Z and short steps, all pay Y(0).";
        return Ok(vec![Panel::new(
            "Hedged payoffs",
            caption,
            Chart::new("hedged payoff", "share of paths, %", layers),
        )]);
    }
    layers.push(Layer::new("mean of the worst 5%", Ink::Contrast, Mark::Post(summary.expected_shortfall[TAIL])));
    let caption = format!("Of {} simulated paths. The end bars take in the farthest outliers.", summary.paths);
    let histogram = Panel::new(format!("The {noun} of a path"), caption, Chart::new(noun, "share of paths, %", layers));

    let second = if let Some(long_run) = &summary.long_run {
        let columns = names.iter().enumerate().filter(|(_, name)| long_run.contains_key(*name));
        let view = |(column, name): (usize, &String)| {
            let values = sample.column(column);
            let late: Vec<_> = values.slice(s![.., values.ncols() / 2..]).iter().copied().collect();
            (name.clone(), Chart::new(name, "share of steps, %", Layer::histograms(&[("", &late)])))
        };
        let views = varied(columns, |own| own.1, MOST_TABS).into_iter().map(view).collect();
        Panel::tabbed("In the long run", "Over the second half of each path.", views)
    } else {
        let [payoffs, discounts] = [2, 1].map(|back| sample.column(names.len() - back));
        let mut totals: Array2<f64> = (&payoffs * &discounts).mapv(|paid| if paid.is_nan() { 0.0 } else { paid });
        totals.accumulate_axis_inplace(Axis(1), |before, total| *total += before);
        let chart = fan_chart(sample, &format!("{noun} so far"), totals.view());
        Panel::new(format!("The {noun} over time"), "Discounted, and summed up to each step.", chart)
    };
    Ok(vec![histogram, second])
}

pub(super) fn shortfall(solved: &Solved, sample: &Sample) -> Option<Figure> {
    let summary = &sample.simulation.summary;
    let worst = to_digits_of(summary.expected_shortfall[TAIL], summary.standard_deviation / 10.0);
    let note = format!("mean {} of the worst 5% of paths", noun(solved));
    (sample.is_random() && solved.surface().is_none()).then(|| Figure::new("Expected shortfall", worst, note))
}

pub(super) fn quantiles(sample: &Sample) -> Option<Table> {
    let (summary, payoffs) = (&sample.simulation.summary, sorted(sample.simulation.payoffs.iter().copied()));
    let levels = [1, 5, 25, 50, 75, 95, 99]
        .map(|level| (format!("{level}% quantile"), quantile(&payoffs, f64::from(level) / 100.0)));
    let moments = [("mean".into(), summary.policy_value), ("standard deviation".into(), summary.standard_deviation)];
    let rows = moments
        .into_iter()
        .chain(levels)
        .map(|(label, value)| (label, to_digits_of(value, summary.standard_deviation / 10.0)));
    let title = format!("The totals of {} simulated paths, from seed {}", summary.paths, summary.seed);
    sample.is_random().then(|| Table { title, rows: rows.collect() })
}
