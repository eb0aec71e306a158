//! What cells mean: numbers, dates and words in their many spellings, and what a whole column of them is.

pub mod codes;
pub mod date;
pub mod duration;
pub mod levels;
pub mod number;
pub mod spellings;
pub mod survey;
mod units;
pub mod words;

use featsmith::table::Kind;

use self::words::Gaps;
use crate::Cell;
use crate::error::quoted;
use crate::spelling::{Mark, Spelling};

/// Whether the cell is text that spells no number or date.
pub fn is_word(cell: Cell) -> bool {
    matches!(cell, Cell::Text(text) if !number::is_number(text) && date::parse(text).is_none())
}

/// Why a cell has no value.
pub enum Unread {
    /// Its reading depends on a decimal mark or a date order that is not known yet.
    Unsettled,
    /// It is not what its column holds.
    Stray,
}

/// A number, a Boolean as 0 or 1, or a time in seconds. A missing value is NaN.
#[inline]
pub fn value(cell: Cell, kind: Kind, spelling: &Spelling, gaps: &Gaps) -> Result<f64, Unread> {
    let text = match cell.trimmed() {
        Cell::Text(text) if text.is_empty() || gaps.is_declared(text) => return Ok(f64::NAN),
        Cell::Text(text) => text,
        Cell::Number(value) if value.is_nan() || gaps.is_code(value) => return Ok(f64::NAN),
        Cell::Integer(value) if gaps.is_code(value as f64) => return Ok(f64::NAN),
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
        _ => number::read(text, spelling)?.map(|value| if gaps.is_code(value) { f64::NAN } else { value }).or_else(
            || words::boolean(text).or_else(|| words::yes_or_no(text).filter(|_| kind == Kind::Boolean)).map(f64::from),
        ),
    };
    value.or_else(|| gaps.among_values(text).then_some(f64::NAN)).ok_or(Unread::Stray)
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
            let mark = spelling.decimal.map_or("", Mark::name);
            format!("expected a number with a decimal {mark}, found {found}; correct it or see --decimal")
        }
        Kind::Number if number::is_flagged(&text) => {
            format!("{found} is a bound and no number; replace it, or pass --missing {found} to give it its own effect")
        }
        Kind::Boolean => format!("expected true or false, found {found}; correct it, or pass --missing {found}"),
        _ => format!("expected a number, found {found}; correct it, or pass --missing {found}"),
    }
}
