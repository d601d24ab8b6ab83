//! How often `value_error` covers the truth, and by how much.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::page::Section;
use super::product::Product;
use super::tables::table;
use super::{Results, median, references};

/// One solve with default settings, beside its reference.
#[derive(Serialize)]
struct Trial {
    model: String,
    case: String,
    seed: u64,
    /// The distance from the reference.
    error: f64,
    /// How far the reference may be off.
    accuracy: f64,
    value_error: f64,
    met: bool,
    seconds: f64,
}

impl Trial {
    fn is_covered(&self) -> bool {
        self.error <= self.value_error + self.accuracy
    }

    /// The claimed error over the real one, where the reference is exact enough to tell.
    fn caution(&self) -> Option<f64> {
        (self.error > 2.0 * self.accuracy).then(|| self.value_error / self.error)
    }
}

fn row(name: &str, trials: &[Trial]) -> [String; 5] {
    let count = |holds: fn(&Trial) -> bool| trials.iter().filter(|trial| holds(trial)).count().to_string();
    let caution = Some(median(trials.iter().filter_map(Trial::caution))).filter(|ratio| ratio.is_finite());
    [
        name.into(),
        trials.len().to_string(),
        count(|trial| trial.met),
        count(Trial::is_covered),
        caution.map_or_else(String::new, |ratio| format!("{ratio:.1}")),
    ]
}

pub(super) fn measure(product: &Product, filter: &str, seeds: u64, time_limit: f64) -> Result<Results> {
    let mut trials = Vec::new();
    for reference in references::all()?.into_iter().filter(|reference| reference.label().contains(filter)) {
        eprintln!("solving {}", reference.label());
        for seed in 0..seeds {
            let run = product.solve(reference.arguments(time_limit), seed)?;
            trials.push(Trial {
                model: reference.model.clone(),
                case: reference.label(),
                seed,
                error: (run.value - reference.reference).abs(),
                accuracy: reference.accuracy,
                value_error: run.value_error.unwrap_or(f64::INFINITY),
                met: run.met,
                seconds: run.seconds,
            });
        }
    }
    ensure!(!trials.is_empty(), "no reference's name contains `{filter}`");
    trials.sort_by(|a, b| a.model.cmp(&b.model));
    let models = trials.chunk_by(|a, b| a.model == b.model).map(|trials| row(&trials[0].model, trials));
    let headings = ["model", "runs", "tolerance met", "covered", "claimed over real error"];
    let text = table(headings, models.chain([row("all", &trials)])).unwrap_or_default();
    let text = format!("{text}\nEach case had {seeds} seeds, and each run {time_limit} seconds.\n");
    Ok(Results {
        sections: vec![Section::new("errors", filter.is_empty(), text)],
        holds: 20 * trials.iter().filter(|trial| trial.is_covered()).count() >= 19 * trials.len(),
        json: json!({ "trials": trials }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_within_the_reference_s_own_is_covered_and_gives_no_ratio() {
        let trial = |error, value_error| {
            let (model, case) = Default::default();
            Trial { model, case, seed: 0, error, accuracy: 0.1, value_error, met: true, seconds: 1.0 }
        };
        assert_eq!(
            row("m", &[trial(0.05, 0.0), trial(1.0, 4.0), trial(1.0, 0.5), trial(1.0, 3.0)])[1..5],
            ["4", "4", "3", "3.0"]
        );
    }
}
