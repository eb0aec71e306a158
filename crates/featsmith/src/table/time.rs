//! Dates and times as text and as seconds, and the names of their parts.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use serde::{Deserialize, Serialize};

use super::offset::parse_offset;

/// Wall-clock days have no leap seconds and no daylight saving.
pub const SECONDS_PER_DAY: f64 = 86_400.0;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// Outside these years, `1234-05` is taken for a code.
const PERIOD_YEARS: std::ops::Range<i16> = 1600..2200;

/// One reading of a time column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimePart {
    /// Days, with their fraction, since a midnight given in seconds since 1970.
    DaysSince(f64),
    /// 1 for January to 12.
    Month,
    /// 1 for Monday to 7, as in ISO 8601.
    Weekday,
    /// 0 to 23.
    Hour,
    /// 1 for 1 January, to 365 or 366.
    Yearday,
    /// The hours since midnight, with their fraction.
    TimeOfDay,
}

impl TimePart {
    /// The function's name in a formula.
    pub fn name(self) -> &'static str {
        match self {
            Self::DaysSince(_) => "days",
            Self::Month => "month",
            Self::Weekday => "weekday",
            Self::Hour => "hour",
            Self::Yearday => "yearday",
            Self::TimeOfDay => "time_of_day",
        }
    }

    /// For a part along which curves close on themselves, the two values that are the same point of its cycle.
    pub fn cycle(self) -> Option<(f64, f64)> {
        match self {
            Self::Yearday => Some((1.0, 366.0)),
            Self::TimeOfDay => Some((0.0, 24.0)),
            _ => None,
        }
    }
}

/// The date and time at so many seconds since 1970, if the calendar has it.
pub(crate) fn civil(seconds: f64) -> Option<DateTime> {
    if !seconds.is_finite() {
        return None;
    }
    let second = seconds.floor() as i64;
    EPOCH.checked_add(SignedDuration::from_secs(second)).ok()
}

/// The month at so many seconds since 1970, from 1 for January, or NaN.
pub(crate) fn month(seconds: f64) -> f64 {
    civil(seconds).map_or(f64::NAN, |time| f64::from(time.month()))
}

/// The seconds since 1970 of a date and time.
pub(super) fn seconds(time: DateTime) -> f64 {
    time.duration_since(EPOCH).as_secs_f64()
}

/// `2024-03-01` at midnight, and otherwise `2024-03-01T14:30:00`.
pub fn date_text(seconds: f64) -> String {
    match civil(seconds) {
        Some(time) if seconds.rem_euclid(SECONDS_PER_DAY) == 0.0 => time.date().to_string(),
        Some(time) => time.to_string(),
        None => seconds.to_string(),
    }
}

/// Seconds since 1970 of an ISO 8601 date or time. This is the wall clock; [`super::stated_offset`] gives any offset.
pub fn parse_date(text: &str) -> Option<f64> {
    let text = text.trim();
    let wall_clock = text.strip_suffix('Z').unwrap_or(text);
    wall_clock.parse().ok().map(seconds)
}

/// The start of a period as pandas writes it: the month `2018-01`, the quarter `2018Q1` or the week
/// `2018-01-01/2018-01-07`.
pub fn parse_period(text: &str) -> Option<f64> {
    let text = text.trim();
    if let Some((first, last)) = text.split_once('/') {
        let is_week = first.len() == 10 && parse_date(last)? - parse_date(first)? == 6.0 * SECONDS_PER_DAY;
        return if is_week { parse_date(first) } else { None };
    }
    let (year, part) = text.split_at_checked(4)?;
    let month = match *part.as_bytes() {
        [b'-', tens @ b'0'..=b'1', ones @ b'0'..=b'9'] => 10 * (tens - b'0') + (ones - b'0'),
        [b'Q', quarter @ b'1'..=b'4'] => 3 * (quarter - b'1') + 1,
        _ => return None,
    };
    let year = year.parse().ok().filter(|year| PERIOD_YEARS.contains(year))?;
    let first_day = Date::new(year, month as i8, 1).ok()?;
    Some(seconds(first_day.into()))
}

/// Seconds since midnight of `9:05`, `21:05:30.25` or `9:05 PM`. An offset may follow, and is dropped.
pub fn parse_time_of_day(text: &str) -> Option<f64> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !":.".contains(c)).unwrap_or(text.len());
    let (numbers, rest) = text.split_at(end);
    let mut parts = numbers.splitn(3, ':');
    let hour: u32 = parts.next().filter(|part| part.len() <= 2)?.parse().ok()?;
    let minute: u32 = parts.next().filter(|part| part.len() == 2)?.parse().ok()?;
    let second: f64 = match parts.next() {
        Some(part) => part.parse().ok()?,
        None => 0.0,
    };
    let rest = rest.trim().to_ascii_lowercase();
    let (hour, zone) = match rest.split_at_checked(2) {
        Some(("am", zone)) if hour <= 12 => (hour % 12, zone.trim()),
        Some(("pm", zone)) if hour <= 12 => (hour % 12 + 12, zone.trim()),
        _ => (hour, rest.as_str()),
    };
    let is_zone = zone.is_empty() || parse_offset(zone).is_some();
    let is_valid = is_zone && hour < 24 && minute < 60 && second < 61.0;
    is_valid.then(|| f64::from(hour * 3600 + minute * 60) + second)
}
