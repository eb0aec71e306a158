//! Dates and times as people write them.

use featsmith::table::{Notation, parse_date, parse_period, parse_time_of_day, stated_offset};
use jiff::civil::{Date, DateTime, ISOWeekDate, Weekday};
use jiff::{SignedDuration, ToSpan};

use super::duration;
use super::spelling::{DateOrder, Spelling, Unread};
use crate::rows::cell::Cell;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// The last year that two digits mean in POSIX.
const LAST_YEAR: i16 = 2068;

/// What a text may stand for, in seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateReading {
    /// A date whose form leaves no doubt.
    Certain(f64),
    /// A time of day alone.
    Clock(f64),
    /// The date with the day first, and with the month first. At least one exists.
    ByOrder(Option<f64>, Option<f64>),
}

impl DateReading {
    /// The time in a column of this order, or `None` if it only exists in the other.
    pub fn seconds(self, order: Option<DateOrder>) -> Result<Option<f64>, Unread> {
        match (self, order) {
            (Self::Certain(seconds) | Self::Clock(seconds), _) => Ok(Some(seconds)),
            (Self::ByOrder(seconds, _), Some(DateOrder::Dmy)) | (Self::ByOrder(_, seconds), Some(DateOrder::Mdy)) => {
                Ok(seconds)
            }
            (Self::ByOrder(one, other), None) if one == other => Ok(one),
            (Self::ByOrder(..), None) => Err(Unread::Unsettled),
        }
    }
}

/// The start of a day, if the calendar has it.
pub fn midnight(year: u32, month: u32, day: u32) -> Option<f64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(EPOCH.date()).as_secs_f64())
}

/// Reads a date, a date with a time, or a time of day. This is the wall clock, without any offset.
pub fn parse(text: &str) -> Option<DateReading> {
    if !(4..=64).contains(&text.len()) || !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    // Eight bare digits are a date in ISO 8601, but more often a number.
    if text.get(4..5) == Some("-")
        && let Some(seconds) = parse_date(text)
    {
        return Some(DateReading::Certain(seconds));
    }
    let (date, time) = match text.find(':') {
        Some(colon) => text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len()),
        None => (text, "0:00"),
    };
    let time = parse_time_of_day(time)?;
    if date.is_empty() {
        return Some(DateReading::Clock(time));
    }
    let date = date.trim_end_matches([' ', ',', 'T']);
    let mut parts = date.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty());
    let (Some(first), Some(second), Some(third), None) = (parts.next(), parts.next(), parts.next(), parts.next())
    else {
        return None;
    };
    let at =
        |year: &str, month: Option<u32>, day: &str| Some(midnight(self::year(year)?, month?, digits(day)?)? + time);
    let certain = match (month(first), month(second)) {
        (None, named) if first.len() == 4 => at(first, named.or(digits(second)), third),
        (None, Some(named)) => at(third, Some(named), first),
        (Some(named), _) => at(third, Some(named), second),
        // `1.2.10` and `1-2-10` are more likely a version or a code.
        _ if third.len() == 2 && !date.contains('/') && date.len() < 8 => None,
        _ if !date.contains(['-', '/', '.']) => None,
        // Nobody writes the month first with points.
        _ if date.contains('.') => at(third, digits(second), first),
        _ => {
            let day_first = at(third, digits(second), first);
            let month_first = at(third, digits(first), second);
            return day_first.or(month_first).map(|_| DateReading::ByOrder(day_first, month_first));
        }
    };
    certain.map(DateReading::Certain)
}

/// The start of a month, quarter or week as people write it: `Jan 2018`, `2018/01`, `01/2018`, `2018M01`, `Q1 2018`
/// or `2018-W05`.
pub fn parse_written_period(text: &str) -> Option<f64> {
    let is_year = |part: &str| part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let (year, part) = match text.split_at_checked(4) {
        Some((year, part)) if is_year(year) => (year, part.strip_prefix(['-', '/', ' ']).unwrap_or(part)),
        _ => {
            let (part, year) = text.split_at_checked(text.len().checked_sub(4)?)?;
            (year, part.strip_suffix(['-', '/', ' '])?.trim_end_matches([',', '.']))
        }
    };
    let counted_as = |letter: char| part.strip_prefix(letter).and_then(digits);
    if let Some(week) = counted_as('W') {
        let monday = ISOWeekDate::new(year.parse().ok()?, week.try_into().ok()?, Weekday::Monday).ok()?.date();
        return Some(monday.duration_since(EPOCH.date()).as_secs_f64());
    }
    let month = match counted_as('Q') {
        Some(quarter @ 1..=4) => 3 * quarter - 2,
        _ if part.len() == 2 && text.len() == 7 => digits(part)?,
        _ => month(part).or(counted_as('M'))?,
    };
    parse_period(&format!("{year}-{month:02}"))
}

/// The time of a spreadsheet's day count among dates. One from before 1970 is as likely a year or a code.
pub fn of_day_count(days: f64) -> Option<f64> {
    if days >= Notation::DAY_COUNT_OF_1970 { Notation::DayCount.of_number(days) } else { None }
}

/// The time of any text in a column of times that has this spelling.
pub fn read(text: &str, spelling: &Spelling) -> Result<Option<f64>, Unread> {
    let Some(reading) = parse(text) else {
        let day_count = || of_day_count(text.parse().ok()?);
        // A spreadsheet may show a time of day as the length of time since midnight.
        return Ok(parse_written_period(text)
            .or_else(|| parse_period(text))
            .or_else(day_count)
            .or(duration::parse(text)));
    };
    let seconds = reading.seconds(spelling.date_order)?;
    Ok(match spelling.last_year {
        Some(last) if short_year(text, reading).is_some_and(|year| year > last) => seconds.and_then(century_earlier),
        _ => seconds,
    })
}

fn civil(seconds: f64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
}

fn century_earlier(seconds: f64) -> Option<f64> {
    Some(civil(seconds)?.checked_sub(100.years()).ok()?.duration_since(EPOCH).as_secs_f64())
}

/// The year that [`parse`] gave a date, if the text has only two digits of it.
pub fn short_year(text: &str, reading: DateReading) -> Option<i16> {
    let date = text.split(':').next()?;
    if date.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 2) {
        return None;
    }
    match reading {
        DateReading::Certain(seconds) => Some(civil(seconds)?.year()),
        DateReading::ByOrder(one, other) => Some(civil(one.or(other)?)?.year()),
        DateReading::Clock(_) => None,
    }
}

/// The years that a column gives in two digits.
#[derive(Clone, Copy, Default)]
pub struct ShortYears(u128);

impl ShortYears {
    pub fn add(&mut self, year: i16) {
        self.0 |= 1 << (LAST_YEAR - year).clamp(0, 99);
    }

    /// Where the usual end, 2068, would part years such as `65` and `72` by a century: the middle of their widest gap.
    pub fn last_year(self) -> Option<i16> {
        let years: Vec<i16> = (0..100).rev().filter(|bit| self.0 >> bit & 1 == 1).map(|bit| LAST_YEAR - bit).collect();
        let usual_gap = years.first()? + 100 - years.last()?;
        let widest = years.windows(2).max_by_key(|pair| pair[1] - pair[0])?;
        (widest[1] - widest[0] > usual_gap).then(|| (widest[0] + widest[1]) / 2)
    }
}

/// The offset from UTC that a cell of a time column states.
pub fn offset(cell: Cell) -> Option<i32> {
    if let Cell::Text(text) = cell.trimmed() { stated_offset(text) } else { None }
}

/// The time of a cell that is in the notation of a model's column, such as `20210314`.
pub fn in_notation(cell: Cell, notation: Option<Notation>) -> Option<f64> {
    notation?.of_text(&cell.trimmed().text())
}

fn digits(text: &str) -> Option<u32> {
    (text.len() <= 2 && !text.starts_with('+')).then(|| text.parse().ok()).flatten()
}

/// Two digits are 1969 to 2068, as in POSIX.
fn year(text: &str) -> Option<u32> {
    match text.len() {
        2 => digits(text).map(|year| year + if year < 69 { 2000 } else { 1900 }),
        4 => text.parse().ok().filter(|&year| year >= 1000),
        _ => None,
    }
}

fn month(text: &str) -> Option<u32> {
    let starts = |name: &&str| name.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
    if text.len() < 3 {
        return None;
    }
    MONTHS.iter().position(starts).map(|position| position as u32 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_the_same_moment() {
        let moment = parse_date("2024-01-31T21:05:00");
        for date in
            ["2024-01-31", "2024/1/31", "31.01.2024", "31.01.24", "31 Jan 2024", "31-JAN-24", "January 31, 2024"]
        {
            for time in [" 21:05", " 21:05:00.0", " 9:05 PM", " 21:05:00 UTC", "T21:05:00+02:00"] {
                assert_eq!(parse(&format!("{date}{time}")), moment.map(DateReading::Certain), "{date}{time}");
            }
        }
        assert_eq!(parse("12:30 am"), Some(DateReading::Clock(1800.0)));
    }

    #[test]
    fn slashes_leave_the_order_open() {
        assert_eq!(parse("03/04/2020"), Some(DateReading::ByOrder(parse_date("2020-04-03"), parse_date("2020-03-04"))));
        assert_eq!(parse("4/25/20"), Some(DateReading::ByOrder(None, parse_date("2020-04-25"))));
    }

    #[test]
    fn codes_are_no_dates() {
        for text in ["1.2.10", "20240131", "2024-13-01", "31/02/2024", "10 11 2020", "25:10", "3:1", "555-12-3456"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
