//! The numbers that a date or time offers to a formula.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

/// Wall-clock days have no leap seconds and no daylight saving.
pub const SECONDS_PER_DAY: f64 = 86_400.0;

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
}

impl TimePart {
    /// The function's name in a formula.
    pub fn name(self) -> &'static str {
        match self {
            Self::DaysSince(_) => "days",
            Self::Month => "month",
            Self::Weekday => "weekday",
            Self::Hour => "hour",
        }
    }

    /// This part of a time in seconds since 1970. NaN stays NaN.
    pub fn of(self, seconds: f64) -> f64 {
        match self {
            Self::DaysSince(origin) => (seconds - origin) / SECONDS_PER_DAY,
            Self::Month => civil(seconds).map_or(f64::NAN, |time| f64::from(time.month())),
            // 1970-01-01 was a Thursday.
            Self::Weekday => ((seconds / SECONDS_PER_DAY).floor() + 3.0).rem_euclid(7.0) + 1.0,
            Self::Hour => (seconds / 3600.0).floor().rem_euclid(24.0),
        }
    }
}

fn civil(seconds: f64) -> Option<DateTime> {
    let second = seconds.is_finite().then(|| seconds.floor() as i64)?;
    Some(TimeZone::UTC.to_datetime(Timestamp::from_second(second).ok()?))
}

/// `2024-03-01` at midnight, and otherwise `2024-03-01T14:30:00`.
pub fn date_text(seconds: f64) -> String {
    match civil(seconds) {
        Some(time) if seconds.rem_euclid(SECONDS_PER_DAY) == 0.0 => time.date().to_string(),
        Some(time) => time.to_string(),
        None => seconds.to_string(),
    }
}

/// Seconds since 1970 of an ISO 8601 date or time. An offset is dropped, which leaves the wall clock.
pub fn parse_date(text: &str) -> Option<f64> {
    let text = text.trim();
    let time: DateTime = text.strip_suffix('Z').unwrap_or(text).parse().ok()?;
    Some(time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_match_the_calendar_on_both_sides_of_1970() {
        for (text, parts) in [("2024-02-29T13:45:00", [2.0, 4.0, 13.0]), ("1969-07-20T20:17:40", [7.0, 7.0, 20.0])] {
            let seconds = parse_date(text).unwrap();
            assert_eq!([TimePart::Month, TimePart::Weekday, TimePart::Hour].map(|part| part.of(seconds)), parts);
            assert_eq!(date_text(seconds), text);
        }
    }
}
