//! Numbers as spreadsheets write them.

use crate::Error;
use crate::document::Item;

/// What comes before the fraction. The other mark may then separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub fn from_item(item: &Item) -> Result<Self, Error> {
        match item.text()? {
            "." => Ok(Self::Point),
            "," => Ok(Self::Comma),
            _ => Err(item.error("`decimal` is \".\" or \",\"")),
        }
    }

    /// The mark of a cell that is a number with only one of them.
    pub fn shown_by(cell: &str) -> Option<Self> {
        cell.find(['.', ','])?;
        match (Self::Point.parse(cell), Self::Comma.parse(cell)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    fn parse(self, cell: &str) -> Option<f64> {
        let (decimal, thousands) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (sign, digits) = signed(cell);
        if digits.eq_ignore_ascii_case("inf") {
            return Some(sign * f64::INFINITY);
        }
        let (whole, rest) = digits.split_at(digits.find([decimal, 'e', 'E']).unwrap_or(digits.len()));
        let groups: Vec<&str> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let is_grouped_well = match groups[..] {
            [first, ref others @ ..] if !others.is_empty() => {
                (1..=3).contains(&first.len()) && !first.starts_with('0') && others.iter().all(|group| group.len() == 3)
            }
            _ => true,
        };
        let whole = groups.concat();
        if !is_grouped_well || !whole.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let number: f64 = (whole + &rest.replacen(decimal, ".", 1)).parse().ok()?;
        (number.is_finite() && !rest.contains(thousands)).then_some(sign * number)
    }
}

/// The sign and the digits of a cell, without its currency. Accountants put a loss in brackets.
fn signed(cell: &str) -> (f64, &str) {
    let bare = |text| str::trim_matches(text, |c: char| c.is_whitespace() || "$€£¥\"".contains(c));
    let cell = bare(cell);
    match cell.strip_prefix(['-', '−']).or_else(|| cell.strip_prefix('(')?.strip_suffix(')')) {
        Some(digits) => (-1.0, bare(digits)),
        None => (1.0, bare(cell.strip_prefix('+').unwrap_or(cell))),
    }
}

pub(super) fn is_number(cell: &str) -> bool {
    Mark::Point.parse(cell).or_else(|| Mark::Comma.parse(cell)).is_some()
}

pub(super) fn is_missing(cell: &str) -> bool {
    ["", "-", "NA", "N/A", "#N/A", "NaN", "null", "none"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// The number in a cell, given the file's decimal mark if that is known. An error is the problem and the advice.
pub(super) fn read(cell: &str, mark: Option<Mark>, separator: u8) -> Result<f64, (&'static str, &'static str)> {
    let usual = if separator == b';' { Mark::Comma } else { Mark::Point };
    let thousands = if usual == Mark::Point { ',' } else { '.' };
    match mark.unwrap_or(usual).parse(cell) {
        Some(_) if mark.is_none() && cell.contains(thousands) => Err((
            "may have decimals or a separator of thousands",
            "add `decimal = \".\"` or `decimal = \",\"` to this table",
        )),
        Some(number) => Ok(number),
        None if is_number(cell) => Err(("has a different decimal mark from the rest", "use one mark throughout")),
        None if cell.ends_with('%') => {
            Err(("is a percentage", "write 0.05 for 5%, or write 5 and divide in the model"))
        }
        None => Err(("is not a number", "correct it, or delete the row if it is not data")),
    }
}
