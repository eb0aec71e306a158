//! What one cell means: numbers, dates and words in their many spellings.

pub mod date;
pub mod duration;
pub mod folding;
pub mod missing;
pub mod number;
pub mod spelling;
pub mod units;
pub mod words;

use featsmith::table::Kind;

use self::missing::MissingMarkers;
use self::spelling::{DecimalMark, Spelling, Unread};
use crate::message::quoted;
use crate::rows::cell::Cell;

/// Whether the cell is text that spells no number or date.
pub fn is_word(cell: Cell) -> bool {
    matches!(cell, Cell::Text(text) if !number::is_number(text) && date::parse(text).is_none())
}

/// A number, a Boolean as 0 or 1, or a time in seconds. A missing value is NaN.
#[inline]
pub fn value(cell: Cell, kind: Kind, spelling: &Spelling, markers: &MissingMarkers) -> Result<f64, Unread> {
    let text = match cell.trimmed() {
        Cell::Text(text) if text.is_empty() || markers.is_declared(text) => return Ok(f64::NAN),
        Cell::Text(text) => text,
        Cell::Number(value) if value.is_nan() || markers.is_code(value) => return Ok(f64::NAN),
        Cell::Integer(value) if markers.is_code(value as f64) => return Ok(f64::NAN),
        Cell::Time(seconds) | Cell::Period { start: seconds, .. } if kind == Kind::Time => return Ok(seconds),
        Cell::Period { ordinal, .. } => return Ok(ordinal as f64),
        Cell::Number(value) if kind != Kind::Time => return Ok(spelling.of_stored(value)),
        Cell::Integer(value) if kind != Kind::Time => return Ok(spelling.of_stored(value as f64)),
        Cell::Boolean(value) if kind != Kind::Time => return Ok(value.into()),
        Cell::Number(days) => return date::of_day_count(days).ok_or(Unread::Stray),
        Cell::Integer(days) => return date::of_day_count(days as f64).ok_or(Unread::Stray),
        _ => return Err(Unread::Stray),
    };
    let value = match kind {
        Kind::Time => date::read(text, spelling)?,
        _ => match read_number(text, spelling)? {
            Some(code) if markers.is_code(code) => Some(f64::NAN),
            Some(number) => Some(number),
            None if kind == Kind::Boolean => words::boolean(text).or_else(|| words::yes_or_no(text)).map(f64::from),
            None => words::boolean(text).map(f64::from),
        },
    };
    value.or_else(|| markers.among_values(text).then_some(f64::NAN)).ok_or(Unread::Stray)
}

/// What is wrong with a cell that [`value`] found stray, and how to put it right.
pub fn stray_problem(cell: Cell, kind: Kind, spelling: &Spelling) -> String {
    let text = cell.trimmed().text();
    let found = quoted(&text);
    match kind {
        Kind::Time if date::parse(&text).is_some() => {
            format!("{found} has day and month in another order than the column; correct it or see --date-order")
        }
        Kind::Time => format!("expected a date, found {found}; correct it, or pass --missing {found}"),
        _ if spelling.decimal.is_some_and(|mark| number::parse(&text, mark.other()).is_some()) => {
            let mark = spelling.decimal.map_or("", DecimalMark::name);
            format!("expected a number with a decimal {mark}, found {found}; correct it or see --decimal")
        }
        Kind::Number if number::is_flagged(&text) => {
            format!("{found} is a bound and no number; replace it, or pass --missing {found} to give it its own effect")
        }
        Kind::Boolean => format!("expected true or false, found {found}; correct it, or pass --missing {found}"),
        _ => format!("expected a number, found {found}; correct it, or pass --missing {found}"),
    }
}

/// The number in a cell of a column with this spelling.
#[inline]
fn read_number(text: &str, spelling: &Spelling) -> Result<Option<f64>, Unread> {
    let mark = match spelling.decimal {
        None if text.contains(['.', ',']) && text.contains(|c: char| c.is_ascii_digit()) => {
            return Err(Unread::Unsettled);
        }
        mark => mark.unwrap_or(DecimalMark::Point),
    };
    Ok(number::parse(text, mark).or_else(|| {
        let text = number::without_footnote(text);
        number::parse(text, mark).or_else(|| units::read(text, mark, spelling))
    }))
}
