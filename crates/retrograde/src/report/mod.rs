//! The page of a solved model: which figures and plots it gets, and their numbers.

mod headline;
mod market;
mod paths;
mod sample;
mod slices;

use std::path::Path;

use retrograde_core_types::Observer;
use retrograde_report::{Page, Section};

use self::sample::Sample;
use self::slices::Slices;
use crate::output::cannot_write;
use crate::{Error, Solved, write_atomically};

impl Solved {
    /// The contents of its report, to which a caller may add. `seed` fixes the paths that are shown.
    pub fn page(&self, seed: u64, observer: &dyn Observer) -> Result<Page, Error> {
        let mut page = headline::page(self);
        let mut value = vec![headline::convergence(self.figures())];
        // A plant that is known only from a recording cannot be run.
        if self.file().plant().is_none_or(|plant| plant.has_rates) {
            let sample = Sample::new(self, seed, observer)?;
            let slices = Slices::new(self, &sample, observer)?;
            value.push(slices.value_function()?);
            let title = if self.surface().is_some() { "Y and Z" } else { "Decisions" };
            page.sections = vec![
                Section::new(title, slices.decisions()?),
                Section::new("Paths", paths::fans(self, &sample)?),
                Section::new("Risk", paths::risks(self, &sample)?),
            ];
            if self.file().market().is_some() {
                let panels = market::against_naive(self, sample.simulation.summary.paths, seed, observer)?;
                page.sections.insert(0, Section::new("Profit and loss", panels));
            }
            page.figures.extend(paths::shortfall(self, &sample));
            page.tables.extend(paths::quantiles(&sample));
            page.warnings.extend(sample.simulation.summary.notes.iter().map(|note| format!("In simulation, {note}.")));
        }
        let sensitivities = Section::new("Sensitivities", headline::ladders(self.figures()));
        page.sections.extend([Section::new("Value", value), sensitivities]);
        Ok(page)
    }

    /// Its report, as one HTML document that needs no other file and no network.
    pub fn report(&self, seed: u64, observer: &dyn Observer) -> Result<String, Error> {
        self.page(seed, observer)?.html().map_err(|error| Error::input(error.to_string()))
    }

    /// The same, also written to a file. Whatever was at `path` stays there until the new file is whole.
    pub fn write_report(&self, path: &Path, seed: u64, observer: &dyn Observer) -> Result<String, Error> {
        write_atomically(path, |file| {
            let html = self.report(seed, observer)?;
            file.write_all(html.as_bytes()).map_err(|error| cannot_write(path, error)).map(|()| html)
        })
    }
}

/// At most `most` of `0..count`, evenly spread from the first to the last.
fn spread(count: usize, most: usize) -> Vec<usize> {
    let taken = count.min(most);
    (0..taken).map(|index| index * (count - 1) / (taken - 1).max(1)).collect()
}

/// At most `most` of `items`, with a component of every vector before a second one of any.
fn varied<T>(items: impl IntoIterator<Item = T>, name: impl Fn(&T) -> &str, most: usize) -> Vec<T> {
    let mut ranked: Vec<(usize, T)> = Vec::new();
    for item in items {
        let stem = |item| name(item).split('[').next();
        let rank = ranked.last().filter(|(_, last)| stem(last) == stem(&item)).map_or(0, |(rank, _)| rank + 1);
        ranked.push((rank, item));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).take(most).collect()
}
