//! The looks by which the cells of a column are counted.

use crate::cells::spelling::DecimalMark;
use crate::cells::{number, words};

/// What one cell looks like by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// `12`, or a number that the format stores as one.
    Plain,
    /// `12.5`
    Point,
    /// `1,234.5`
    GroupedPoint,
    /// `12,5`
    Comma,
    /// `1.234`
    PointOrGroup,
    /// `1,234`
    CommaOrGroup,
    Date,
    /// `25/04/2020`
    DayFirst,
    /// `04/25/2020`
    MonthFirst,
    /// `03/04/2020`
    EitherOrder,
    /// `04/04/2020`
    AnyOrder,
    /// `2018-01`, which the engine reads by itself.
    Period,
    /// `Jan 2018`
    WrittenPeriod,
    Clock,
    /// `1 days 02:30:00`
    Duration,
    Boolean,
    /// `12 kg`. It counts under its number's look, and has an example of its own in case the unit is none.
    WithUnit,
    /// `12.5-`. It too counts under its number's look.
    TrailingMinus,
    /// `12.5*`, likewise.
    Footnoted,
    Word,
}

use Look::*;

pub const NUMBERS: [Look; 6] = [Plain, Point, GroupedPoint, Comma, PointOrGroup, CommaOrGroup];
pub const FRACTIONS: [Look; 5] = [Point, GroupedPoint, Comma, PointOrGroup, CommaOrGroup];
pub const DATES: [Look; 5] = [Date, DayFirst, MonthFirst, EitherOrder, AnyOrder];

pub fn is_list(text: &str) -> bool {
    text.split(',').nth(2).is_some() && text.split(',').all(|code| code.trim().parse::<u8>().is_ok())
}

/// Whether the text is a number with a unit or a sign of doubt. `3G` and `1st` are not.
pub fn is_measure(text: &str) -> bool {
    let is_unit = |unit: &str| text.contains(char::is_whitespace) || (words::is_unit(unit) && unit != "G");
    number::is_flagged(text)
        || number::split_unit(text).is_some_and(|(bare, unit)| number::is_number(&bare) && is_unit(unit))
}

pub fn number_look(text: &str) -> Option<Look> {
    match (number::parse(text, DecimalMark::Point), number::parse(text, DecimalMark::Comma)) {
        (None, None) => None,
        (Some(_), None) => Some(if text.contains(',') { GroupedPoint } else { Point }),
        (None, Some(_)) => Some(Comma),
        _ if text.contains(',') => Some(CommaOrGroup),
        _ => Some(if text.contains('.') { PointOrGroup } else { Plain }),
    }
}
