//! Parameters from CSV files, as spreadsheets and people save them.

mod layout;
mod number;

use std::collections::BTreeMap;

use retrograde_core_types::Parameter;
use retrograde_expr::{Expr, Shape};

use crate::document::Item;
use crate::source::read_text;
use crate::{Error, MAX_CSV_BYTES, MAX_CSV_CELLS, schema};
use layout::{Layout, Row};
use number::{Mark, is_missing};

/// What a model asks of a CSV file.
struct Request<'a> {
    file: &'a str,
    file_item: &'a Item,
    columns: Vec<(&'a str, &'a Item)>,
    decimal: Option<Mark>,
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
    };
    let path = table.span.source.directory.join(request.file);
    let text = read_text(&path, MAX_CSV_BYTES).map_err(|error| error.at(&file_item.span))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (value, gaps) = entries(&text, &request)?;
    let (rows, width) = (value.len() / columns.len(), columns.len());
    let shape = if table.get("column").is_some() { Shape::Vector(rows) } else { Shape::Matrix(rows, width) };
    Ok(Parameter { variable: Expr::variable(name, shape), value, gaps })
}

/// The numbers of the wanted columns, row by row, and where the empty cells are.
fn entries(text: &str, request: &Request) -> Result<(Vec<f64>, BTreeMap<usize, String>), Error> {
    let layout = Layout::find(text, request)?;
    let cells = wanted_cells(text, &layout, request)?;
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
    Ok((value, gaps))
}

/// The cells of the wanted columns, each with its row in the file.
fn wanted_cells(text: &str, layout: &Layout, request: &Request) -> Result<Vec<(usize, String)>, Error> {
    let mut cells = Vec::new();
    let mut push = |line: usize, cell: &str| {
        cells.push((line, cell.to_string()));
        if cells.len() <= MAX_CSV_CELLS {
            return Ok(());
        }
        Err(request.error(line, format!("a parameter may take at most {MAX_CSV_CELLS} cells")))
    };
    let mut previous = None;
    for row in layout.body(text) {
        check_row(&row, layout, request)?;
        // With one column, an empty row is how an empty cell is saved. To drop it would move all that follows.
        if let Some(previous) = previous.filter(|_| layout.is_one_column) {
            for line in previous + 1..row.line {
                layout.positions.iter().try_for_each(|_| push(line, ""))?;
            }
        }
        previous = Some(row.line);
        layout
            .positions
            .iter()
            .try_for_each(|&position| push(row.line, row.cells.get(position).unwrap_or_default()))?;
    }
    if cells.iter().all(|(_, cell)| cell.is_empty()) {
        return Err(request.error(layout.header.line, "there are no numbers below this header"));
    }
    Ok(cells)
}

fn check_row(row: &Row, layout: &Layout, request: &Request) -> Result<(), Error> {
    let width = layout.header.cells.len();
    if row.cells.iter().skip(width).any(|cell| !cell.is_empty()) {
        let error = request.error(row.line, format!("there are {} cells, but the header has {width}", row.cells.len()));
        return Err(error
            .help("put quotes round a cell that holds a separator, or save with semicolons if numbers have commas"));
    }
    if row
        .cells
        .iter()
        .any(|cell| cell.matches('\n').count() > 0 && cell.lines().skip(1).any(|line| layout.is_like_a_row(line)))
    {
        return Err(request
            .error(row.line, "a quote opens here and takes in the rows below")
            .help("close or remove it"));
    }
    let label = row.cells.iter().find(|cell| !cell.is_empty()).unwrap_or_default().trim_end_matches(':');
    if ["total", "totals", "grand total", "subtotal", "sum", "average"]
        .iter()
        .any(|word| label.eq_ignore_ascii_case(word))
    {
        return Err(request.error(row.line, format!("`{label}` marks a summary, not data")).help("delete the row"));
    }
    Ok(())
}
