//! Parameters from CSV files, as spreadsheets and people save them.

mod columns;
mod layout;
mod number;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::PoisonError;

use retrograde_core_types::Parameter;
use retrograde_expr::{Expr, Shape};
use serde::{Deserialize, Serialize};

use crate::document::Item;
use crate::source::read_text;
use crate::{Error, MAX_CSV_BYTES, MAX_CSV_CELLS, schema};
pub use columns::Columns;
use layout::{Layout, Row};
use number::{Mark, is_missing};

/// What a model asks of a CSV file.
struct Request<'a> {
    file: &'a str,
    file_item: &'a Item,
    columns: Vec<(&'a str, &'a Item)>,
    decimal: Option<Mark>,
    most_cells: usize,
}

/// The numbers of some columns, row by row, and where the empty cells are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Numbers {
    value: Vec<f64>,
    gaps: BTreeMap<usize, String>,
}

impl Request<'_> {
    fn error(&self, line: usize, problem: impl std::fmt::Display) -> Error {
        self.file_item.error(format!("row {line} of {}: {problem}", self.file))
    }
}

/// Reads `{ csv = "...", column = "..." }` as a vector, or with `columns` as a matrix.
pub(crate) fn read(name: &str, table: &Item) -> Result<Parameter, Error> {
    schema::check_csv(table)?;
    let file_item = table.require("csv", "\"prices.csv\"")?;
    let columns = match (table.get("column"), table.get("columns")) {
        (Some(column), None) => std::slice::from_ref(column),
        (None, Some(columns)) if !columns.items().is_empty() => columns.items(),
        _ => {
            let error = table.error("a CSV table needs either `column` or `columns`");
            return Err(
                error.help("write `column = \"price\"` for a vector, or `columns = [\"a\", \"b\"]` for a matrix")
            );
        }
    };
    let request = Request {
        file: file_item.text()?,
        file_item,
        columns: columns.iter().map(|column| Ok((column.text()?, column))).collect::<Result<_, Error>>()?,
        decimal: table.get("decimal").map(Mark::from_item).transpose()?,
        most_cells: MAX_CSV_CELLS,
    };
    let Numbers { value, gaps } = remembered(table, &request)?;
    let (rows, width) = (value.len() / columns.len(), columns.len());
    let shape = if table.get("column").is_some() { Shape::Vector(rows) } else { Shape::Matrix(rows, width) };
    Ok(Parameter { variable: Expr::variable(name, shape), value, gaps })
}

/// Reads the file unless the text that `table` is written in has its numbers already.
fn remembered(table: &Item, request: &Request) -> Result<Numbers, Error> {
    let (source, mark) = (&table.span.source, table.get("decimal").map_or(Ok(""), Item::text)?);
    let parts = [request.file, mark].into_iter().chain(request.columns.iter().map(|column| column.0));
    let key = parts.collect::<Vec<_>>().join("\n");
    let mut tables = source.tables.lock().unwrap_or_else(PoisonError::into_inner);
    let is_whole =
        |known: &&Numbers| !known.value.is_empty() && known.value.len().is_multiple_of(request.columns.len());
    if let Some(known) = tables.get(&key).filter(is_whole) {
        return Ok(known.clone());
    }
    let lost = || request.file_item.error(format!("the saved model does not hold the numbers of {}", request.file));
    let path = source.directory.as_ref().ok_or_else(lost)?.join(request.file);
    let text = lines_of(&path).map_err(|error| error.at(&request.file_item.span))?;
    let layout = Layout::find(&text, request)?;
    let numbers = entries(&text, &layout, &wanted_cells(&text, &layout, request)?, request)?;
    Ok(tables.entry(key).insert_entry(numbers).get().clone())
}

/// The text of a file, with each line ending in `\n`.
fn lines_of(path: &Path) -> Result<String, Error> {
    Ok(read_text(path, MAX_CSV_BYTES)?.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn entries(text: &str, layout: &Layout, cells: &[(usize, String)], request: &Request) -> Result<Numbers, Error> {
    // The other columns are asked only if the wanted ones leave the decimal mark open.
    let mark = request.decimal.or_else(|| cells.iter().find_map(|(_, cell)| Mark::shown_by(cell))).or_else(|| {
        let is_in_doubt = cells.iter().any(|(_, cell)| cell.contains([',', '.']));
        is_in_doubt.then(|| layout.body(text).find_map(|row| row.cells.iter().find_map(Mark::shown_by)))?
    });
    let (mut value, mut gaps) = (Vec::with_capacity(cells.len()), BTreeMap::new());
    for ((line, cell), (column, _)) in cells.iter().zip(request.columns.iter().cycle()) {
        if is_missing(cell) {
            gaps.insert(value.len(), format!("row {line} of {}", request.file));
            value.push(f64::NAN);
            continue;
        }
        let shown: String = cell.chars().take(40).collect();
        value.push(number::read(cell, mark, layout.separator).map_err(|(problem, help)| {
            request.error(*line, format!("`{shown}` in the column `{column}` {problem}")).help(help)
        })?);
    }
    Ok(Numbers { value, gaps })
}

/// The cells of the wanted columns, each with its row in the file.
fn wanted_cells(text: &str, layout: &Layout, request: &Request) -> Result<Vec<(usize, String)>, Error> {
    let mut cells = Vec::new();
    let mut before_notes = 0;
    let mut previous = layout.header.clone();
    for row in layout.body(text) {
        check_row(&row, &previous, layout, request)?;
        // With one column, an empty row is how an empty cell is saved. To drop it would move all that follows.
        let first_line = if layout.is_one_column { previous.last_line() + 1 } else { row.line };
        for line in first_line..=row.line {
            let cell = |&position: &usize| row.cells.get(position).filter(|_| line == row.line).unwrap_or_default();
            cells.extend(layout.positions.iter().map(|position| (line, cell(position).to_string())));
            if cells.len() > request.most_cells {
                return Err(request.error(line, format!("a table may have at most {} cells", request.most_cells)));
            }
        }
        if !layout.is_note(&row) {
            before_notes = cells.len();
        }
        previous = row;
    }
    cells.truncate(before_notes);
    if cells.iter().all(|(_, cell)| cell.is_empty()) {
        return Err(request.error(layout.header.line, "there are no numbers below this header"));
    }
    Ok(cells)
}

/// Refuses the rows that would otherwise give wrong numbers without a word.
fn check_row(row: &Row, previous: &Row, layout: &Layout, request: &Request) -> Result<(), Error> {
    let fail = |problem: &str, help: &str| Err(request.error(row.line, problem).help(help));
    let width = layout.header.cells.len();
    if row.cells.iter().skip(width).any(|cell| !cell.is_empty()) {
        let problem = format!("there are {} cells, but the header has {width}", row.cells.len());
        return fail(&problem, "quote any cell that holds a separator, such as a decimal comma");
    }
    if row.cells.iter().flat_map(|cell| cell.lines().skip(1)).any(|line| layout.is_like_a_row(line)) {
        return fail("a quote opens here and takes in the rows below", "close or remove it");
    }
    let Some((column, label)) = row.cells.iter().enumerate().find(|(_, cell)| !cell.is_empty()) else { return Ok(()) };
    let is_any_of = |words: &[&str]| words.iter().any(|word| label.trim_end_matches(':').eq_ignore_ascii_case(word));
    // Below dates or numbers, "average" is a summary. Among words it may be a scenario.
    let is_below_digits = previous.cells.get(column).is_some_and(|above| above.contains(|c: char| c.is_ascii_digit()));
    if is_any_of(&["total", "totals", "grand total", "subtotal"])
        || is_below_digits && is_any_of(&["sum", "average", "mean"])
    {
        return fail(&format!("`{label}` marks a summary, not data"), "delete the row");
    }
    Ok(())
}
