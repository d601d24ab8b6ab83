//! The columns of a CSV file that bear some of a list of names: a history, or a list of states.

use std::path::Path;

use super::layout::Layout;
use super::{Request, entries, lines_of, wanted_cells};
use crate::Error;
use crate::document::Item;
use crate::source::Span;

const MOST_CELLS: usize = 16_000_000;

/// Headings under which plain numbers count time.
const CLOCKS: [&str; 10] = ["n", "t", "step", "time", "date", "year", "month", "week", "day", "hour"];

/// Named columns of numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    /// What messages call the table.
    pub source: String,
    /// The name of each column.
    pub names: Vec<String>,
    /// The numbers, row by row. An empty cell is not a number.
    pub entries: Vec<f64>,
    /// The number of each row in the file; 0 for one that messages need not name.
    pub lines: Vec<usize>,
    /// The headings of the columns that were not read.
    pub others: Vec<String>,
    /// The heading of a column of dates or times that do not rise, if there is one.
    pub disordered: Option<String>,
}

impl Columns {
    /// A table that is not from a file. `entries` go row by row.
    pub fn new(source: &str, names: Vec<String>, entries: Vec<f64>) -> Self {
        let lines = (1..=entries.len().checked_div(names.len()).unwrap_or(0)).collect();
        Self { source: source.into(), names, entries, lines, ..Self::default() }
    }

    /// Reads the columns that are headed by any of `names`, as tolerantly as a model reads its parameters.
    pub fn read(path: &Path, names: &[String]) -> Result<Self, Error> {
        // These errors have no line of a model to stand on, and no table to add a key to.
        Self::read_text(&lines_of(path)?, &path.to_string_lossy(), names).map_err(|error| {
            let help = error.advice().map(|advice| match advice.contains("`decimal =") {
                true => "save the file with commas between cells, points for decimals and nothing between thousands",
                false => advice,
            });
            Error::new(error.message()).with_help(help.map(Into::into))
        })
    }

    fn read_text(text: &str, file: &str, names: &[String]) -> Result<Self, Error> {
        let item = &Item::bare(Span::whole(file, "", Path::new("")));
        let columns = names.iter().map(|name| (name.as_str(), item)).collect();
        let mut request = Request { file, file_item: item, columns, decimal: None, most_cells: MOST_CELLS };
        let (_, header) = Layout::likely(text, &request)?;
        // Names may differ in case alone, and then a heading goes to the one that it spells exactly.
        let is_free = |name: &str, heading: &str| heading == name || !names.iter().any(|other| other == heading);
        request
            .columns
            .retain(|(name, _)| header.positions_of(name).iter().any(|&at| is_free(name, &header.cells[at])));
        if request.columns.is_empty() {
            let heading = header.cells.iter().rfind(|cell| !cell.is_empty()).unwrap_or_default();
            let error = Error::unknown("column", heading, names.iter().map(String::as_str));
            return Err(error.saying(format!("no column of {file} is headed by a name from the model")));
        }
        let layout = Layout::find(text, &request)?;
        let is_shared = |(index, at): (usize, &usize)| layout.positions[..index].contains(at).then_some(*at);
        if let Some(at) = layout.positions.iter().enumerate().find_map(is_shared) {
            let problem = format!("`{}` could be more than one of the model's names", &layout.header.cells[at]);
            return Err(request.error(layout.header.line, problem).help("spell it exactly as the model does"));
        }
        let cells = wanted_cells(text, &layout, &request)?;
        let others = || layout.header.cells.iter().enumerate().filter(|(at, _)| !layout.positions.contains(at));
        Ok(Self {
            source: file.into(),
            names: request.columns.iter().map(|column| column.0.into()).collect(),
            entries: entries(text, &layout, &cells, &request)?.value,
            lines: cells.iter().step_by(request.columns.len()).map(|cell| cell.0).collect(),
            others: others()
                .map(|(_, heading)| heading.into())
                .filter(|heading: &String| !heading.is_empty())
                .collect(),
            disordered: others()
                .take(8)
                .find(|&(at, _)| is_disordered(text, &layout, at))
                .map(|(_, heading)| heading.into()),
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The column of this name.
    pub fn column(&self, name: &str) -> Option<Vec<f64>> {
        let position = self.names.iter().position(|own| own == name)?;
        Some(self.entries.iter().skip(position).step_by(self.names.len()).take(self.rows()).copied().collect())
    }

    /// An error about a row, counted from 0.
    pub fn error(&self, row: usize, problem: impl std::fmt::Display) -> Error {
        match self.lines[row] {
            0 => Error::new(problem.to_string()),
            line => Error::new(format!("row {line} of {}: {problem}", self.source)),
        }
    }
}

/// Whether a column holds dates that fall somewhere however they are read, or counts of time that only fall.
fn is_disordered(text: &str, layout: &Layout, position: usize) -> bool {
    let cells = || {
        let rows = layout.body(text).filter(|row| !layout.is_note(row));
        rows.map(move |row| row.cells.get(position).unwrap_or_default().to_string())
    };
    let date = |cell: String| {
        let mut parts = cell.split(['-', '/', '.', ' ', 'T']).map(|part| part.parse::<u32>().ok());
        let parts = [parts.next()??, parts.next()??, parts.next()??];
        (parts[0].max(parts[2]) > 999).then_some(parts)
    };
    if let Some(dates) = cells().map(date).collect::<Option<Vec<_>>>() {
        let rise = |order: [usize; 3]| dates.is_sorted_by_key(|date| order.map(|part| date[part]));
        return match dates.first() {
            Some([year, ..]) if *year > 999 => !rise([0, 1, 2]),
            _ => !rise([2, 1, 0]) && !rise([2, 0, 1]),
        };
    }
    let is_clock = CLOCKS.iter().any(|clock| layout.header.cells[position].eq_ignore_ascii_case(clock));
    let times = is_clock.then(|| cells().map(|cell| cell.parse().ok()).collect::<Option<Vec<f64>>>()).flatten();
    times.is_some_and(|times| times.len() > 2 && times.is_sorted_by(|a, b| a > b))
}
