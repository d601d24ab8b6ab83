//! One file of numbers, streamed, as LOBSTER wrote it or as a spreadsheet saved it again.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Take};
use std::path::Path;

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::{DUMMY_PRICE, LobsterError};

/// The most rows above the first row of numbers.
const MOST_TITLE_ROWS: usize = 100;

/// About the most that one row may take. LOBSTER's widest, of 200 levels, take a tenth of this.
const MOST_ROW_BYTES: u64 = 1 << 17;

pub(super) struct Rows {
    name: String,
    reader: Reader<Take<BufReader<File>>>,
    row: ByteRecord,
    /// The last row above the numbers, in lower case.
    header: Vec<String>,
    has_decimal_commas: bool,
    /// Whether the present row has yet to be handed out.
    is_pending: bool,
}

/// The separator of the first line that could be a row of numbers.
fn separator(start: &[u8]) -> u8 {
    let count = |line: &[u8], is: &dyn Fn(&u8) -> bool| line.iter().filter(|byte| is(byte)).count();
    let lines = start
        .split(|byte| b"\r\n".contains(byte))
        .filter(|line| count(line, &u8::is_ascii_digit) > count(line, &u8::is_ascii_alphabetic));
    lines
        .flat_map(|line| b";\t|,".iter().find(|&own| count(line, &|byte| byte == own) >= 3))
        .next()
        .copied()
        .unwrap_or(b',')
}

impl Rows {
    pub fn open(path: &Path) -> Result<Self, LobsterError> {
        let name = path.display().to_string();
        let cannot = |error: std::io::Error| LobsterError(format!("cannot read `{name}`: {error}"));
        if !path.metadata().map_err(cannot)?.is_file() {
            return Err(LobsterError(format!("`{name}` must be a plain file, as it is read twice")));
        }
        let mut file = BufReader::with_capacity(1 << 16, File::open(path).map_err(cannot)?);
        let start = file.fill_buf().map_err(cannot)?;
        if start.contains(&0) {
            return Err(LobsterError(format!("`{name}` is not UTF-8 text; unpack it, or save it as CSV in UTF-8")));
        }
        let separator = separator(start);
        let reader =
            ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(file.take(0));
        let (row, header) = Default::default();
        let mut rows = Self { name, reader, row, header, has_decimal_commas: separator != b',', is_pending: false };
        for _ in 0..=MOST_TITLE_ROWS {
            if !rows.advance()? {
                break;
            }
            let numbers = (0..rows.width()).filter(|&column| rows.real(column, "").is_ok()).count();
            if rows.width() >= 4 && 2 * numbers > rows.width() {
                rows.is_pending = true;
                return Ok(rows);
            }
            rows.header = rows.row.iter().map(|name| String::from_utf8_lossy(name).to_lowercase()).collect();
        }
        Err(LobsterError(format!(
            "`{}` has no rows of numbers with commas, semicolons or tabs between them",
            rows.name
        )))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The columns of the present row, without the empty ones at its end.
    pub fn width(&self) -> usize {
        self.row.len() - self.row.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
    }

    /// Moves to the next row that is not empty, if there is one.
    pub fn advance(&mut self) -> Result<bool, LobsterError> {
        while !std::mem::take(&mut self.is_pending) {
            self.reader.get_mut().set_limit(MOST_ROW_BYTES);
            let has_row = self.reader.read_byte_record(&mut self.row);
            if self.reader.get_ref().limit() == 0 {
                let kilobytes = MOST_ROW_BYTES >> 10;
                return Err(self.error(&format!("this row goes on for over {kilobytes} kB; is a quote left open?")));
            } else if !has_row.map_err(|error| LobsterError(format!("cannot read `{}`: {error}", self.name)))? {
                return Ok(false);
            }
            self.is_pending = self.width() > 0;
        }
        Ok(true)
    }

    pub fn error(&self, message: &str) -> LobsterError {
        LobsterError(format!("`{}`, row {}: {message}", self.name, self.row.position().map_or(0, |at| at.record() + 1)))
    }

    fn cell(&self, column: usize) -> &[u8] {
        self.row.get(column).unwrap_or_default().trim_ascii()
    }

    fn wrong(&self, column: usize, what: &str, wanted: &str) -> LobsterError {
        let shown: String = String::from_utf8_lossy(self.cell(column)).escape_debug().take(40).collect();
        let found = if shown.is_empty() { "it is empty".into() } else { format!("it is `{shown}`") };
        self.error(&format!("column {} is {what}, which must be {wanted}, but {found}", column + 1))
    }

    pub fn real(&self, column: usize, what: &str) -> Result<f64, LobsterError> {
        let text = str::from_utf8(self.cell(column)).unwrap_or_default();
        let number = text
            .parse()
            .or_else(|error| if self.has_decimal_commas { text.replace(',', ".").parse() } else { Err(error) });
        number.ok().filter(|number: &f64| number.abs() < 1e15).ok_or_else(|| self.wrong(column, what, "a plain number"))
    }

    #[inline]
    pub fn whole(&self, column: usize, what: &str) -> Result<i64, LobsterError> {
        let cell = self.cell(column);
        let (sign, digits) = cell.strip_prefix(b"-").map_or((1, cell), |digits| (-1, digits));
        if (1..15).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit) {
            return Ok(sign * digits.iter().fold(0, |number, digit| 10 * number + i64::from(digit - b'0')));
        }
        // `1.000` may be a thousand, and an exponent after few digits may have cost some of anything but a dummy price.
        let is_grouped = cell.len() > 4 && b".,".contains(&cell[cell.len() - 4]);
        let written =
            cell.iter().take_while(|own| !own.is_ascii_alphabetic()).filter(|own| own.is_ascii_digit()).count();
        let is_exact = |own: &f64| !is_grouped && own.fract() == 0.0 && own.abs() < 10f64.powi(written as i32);
        let number = self.real(column, what).ok().filter(|own| is_exact(own) || own.abs() >= DUMMY_PRICE as f64);
        number.map(|number| number as i64).ok_or_else(|| self.wrong(column, what, "a whole number in plain digits"))
    }
}
