//! Finds the separator and the header of a CSV file, by looking for the columns that the model names.

use std::collections::HashSet;

use csv::{ReaderBuilder, StringRecord, Trim};

use super::Request;
use super::number::is_number;
use crate::document::Item;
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
    pub fn positions_of(&self, heading: &str) -> Vec<usize> {
        let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
            self.cells.iter().enumerate().filter(|(_, cell)| is_match(cell)).map(|(position, _)| position).collect()
        };
        let (exact, wanted) = (matching(&|cell| cell == heading), plain(heading));
        if exact.is_empty() { matching(&|cell| plain(cell) == wanted) } else { exact }
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// How many of the `wanted` headings, given in plain form, it has.
    fn count_of(&self, wanted: &[String]) -> usize {
        let own: HashSet<String> = self.cells.iter().map(plain).collect();
        wanted.iter().filter(|&heading| own.contains(heading)).count()
    }

    /// The line that it ends on, as a quoted cell may hold line breaks.
    pub fn last_line(&self) -> usize {
        self.line + self.cells.as_slice().matches('\n').count()
    }
}

/// The row that looks most like the header. A title may name a column too, but it is narrower or comes first.
fn likely_header(text: &str, separator: u8, request: &Request) -> Option<(usize, Row)> {
    let wanted: Vec<_> = request.columns.iter().map(|(heading, _)| plain(heading)).collect();
    let mut best: Option<(usize, Row)> = None;
    for row in rows(text, separator).take(MAX_TITLE_ROWS + 1) {
        let found = row.count_of(&wanted);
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
    /// The separator and the header that have most of the columns.
    pub fn likely(text: &str, request: &Request) -> Result<(u8, Row), Error> {
        let candidates = SEPARATORS.iter().filter_map(|&each| Some((each, likely_header(text, each, request)?)));
        let best = candidates.max_by_key(|(_, (found, header))| (*found, header.filled(), header.cells.len()));
        let empty = || request.file_item.error(format!("{} is empty", request.file));
        best.map(|(separator, (_, header))| (separator, header)).ok_or_else(empty)
    }

    pub fn find(text: &str, request: &Request) -> Result<Self, Error> {
        let (separator, header) = Self::likely(text, request)?;
        let position = |&(heading, item): &(&str, &Item)| match header.positions_of(heading)[..] {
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

    /// Whether a row is a line of prose, such as the source below a table.
    pub fn is_note(&self, row: &Row) -> bool {
        !self.is_one_column && row.cells.len() == 1 && !is_number(&row.cells[0])
    }

    /// Whether a line inside a quoted cell has the cells of a row, with numbers where they are wanted.
    pub fn is_like_a_row(&self, line: &str) -> bool {
        let cells: Vec<&str> = line.split(char::from(self.separator)).collect();
        cells.len() == self.header.cells.len()
            && self.positions.iter().all(|&position| is_number(cells[position].trim()))
    }
}
