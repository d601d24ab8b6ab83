//! Finds the separator and the header of a CSV file, by looking for the columns that the model names.

use csv::{ReaderBuilder, StringRecord, Trim};

use super::Request;
use super::number::is_number;
use crate::{Error, MAX_TITLE_ROWS};

/// Among equals the last wins: in a file of one column, a comma can only be part of a number.
const SEPARATORS: [u8; 4] = *b",;|\t";

/// A row that is not empty.
#[derive(Clone)]
pub(super) struct Row {
    /// Its number in the file, from 1.
    pub line: usize,
    pub cells: StringRecord,
}

pub(super) struct Layout {
    pub separator: u8,
    pub header: Row,
    /// Where each wanted column is.
    pub positions: Vec<usize>,
    pub is_one_column: bool,
}

/// The rows of a text whose lines end in `\n`.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    // Reading UTF-8 from memory, with rows of any length, cannot fail.
    let records = builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    records.filter(|cells| cells.iter().any(|cell| !cell.is_empty())).filter_map(|cells| {
        // The reader counts a record from the blank lines before it.
        let start = cells.position()?;
        let blank = text.as_bytes().get(start.byte() as usize..)?.iter().take_while(|&&byte| byte == b'\n').count();
        Some(Row { line: start.line() as usize + blank, cells })
    })
}

/// A heading without the differences that nobody means: case, spaces, quotes and the like.
fn plain(heading: &str) -> String {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '_' | '"' | '#' | '\u{200b}');
    heading.chars().take(1000).filter(|&c| !is_padding(c)).flat_map(char::to_lowercase).collect()
}

impl Row {
    /// The cells that are this heading exactly or, if there are none, nearly.
    fn positions_of(&self, heading: &str) -> Vec<usize> {
        let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
            self.cells.iter().enumerate().filter(|(_, cell)| is_match(cell)).map(|(position, _)| position).collect()
        };
        let (exact, wanted) = (matching(&|cell| cell == heading), plain(heading));
        if exact.is_empty() { matching(&|cell| plain(cell) == wanted) } else { exact }
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn wanted_columns(&self, request: &Request) -> usize {
        request.columns.iter().filter(|(heading, _)| !self.positions_of(heading).is_empty()).count()
    }
}

/// The row that looks most like the header. A title may name a column too, but it is narrower or comes first.
fn likely_header(text: &str, separator: u8, request: &Request) -> Option<(usize, Row)> {
    let mut best: Option<(usize, Row)> = None;
    for row in rows(text, separator).take(MAX_TITLE_ROWS + 1) {
        let found = row.wanted_columns(request);
        let has_numbers = row.cells.iter().any(is_number);
        match &best {
            Some((most, _)) if *most == request.columns.len() && has_numbers => break,
            Some((0, header)) if found == 0 && (has_numbers || row.filled() <= header.filled()) => {}
            Some((most, header)) if (found, row.filled()) < (*most, header.filled()) => {}
            _ => best = Some((found, row)),
        }
    }
    best
}

impl Layout {
    pub fn find(text: &str, request: &Request) -> Result<Self, Error> {
        let candidates = SEPARATORS.iter().filter_map(|&each| Some((each, likely_header(text, each, request)?)));
        let Some((separator, (_, header))) =
            candidates.max_by_key(|(_, (found, header))| (*found, header.filled(), header.cells.len()))
        else {
            return Err(request.file_item.error(format!("{} is empty", request.file)));
        };
        let position = |&(heading, item): &(&str, &crate::document::Item)| match header.positions_of(heading)[..] {
            [position] => Ok(position),
            [] => {
                let headings = header.cells.iter().filter(|cell| !cell.is_empty() && cell.len() <= 100);
                let error = Error::unknown("column", heading, headings).at(&item.span);
                let error = error.saying(format!("{} has no column `{heading}`", request.file));
                Err(if header.cells.iter().any(is_number) {
                    error.help("add a first row that names the columns")
                } else {
                    error
                })
            }
            _ => Err(request
                .error(header.line, format!("more than one column is headed `{heading}`"))
                .help("rename one")),
        };
        let positions = request.columns.iter().map(position).collect::<Result<_, _>>()?;
        Ok(Self { separator, positions, is_one_column: header.filled() == 1, header })
    }

    /// The rows below the header, less comments.
    pub fn body(&self, text: &str) -> impl Iterator<Item = Row> {
        let is_comment = |row: &Row| row.cells[0].starts_with("# ");
        rows(text, self.separator).filter(move |row| row.line > self.header.line && !is_comment(row))
    }

    /// Whether a line inside a quoted cell has the cells of a row, with numbers where they are wanted.
    pub fn is_like_a_row(&self, line: &str) -> bool {
        let cells: Vec<&str> = line.split(char::from(self.separator)).collect();
        cells.len() == self.header.cells.len()
            && self.positions.iter().all(|&position| is_number(cells[position].trim()))
    }
}
