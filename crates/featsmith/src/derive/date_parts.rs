//! The numbers that a date or time offers to a formula.

use crate::table::TimePart::{DaysSince, Hour, Month, TimeOfDay, Weekday, Yearday};
use crate::table::{Domain, SECONDS_PER_DAY, TimePart, Variable, civil, month, stats};

impl TimePart {
    /// This part of a time in seconds since 1970. NaN stays NaN.
    pub fn of(self, seconds: f64) -> f64 {
        match self {
            Self::DaysSince(origin) => (seconds - origin) / SECONDS_PER_DAY,
            Self::Month => month(seconds),
            // 1970-01-01 was a Thursday.
            Self::Weekday => ((seconds / SECONDS_PER_DAY).floor() + 3.0).rem_euclid(7.0) + 1.0,
            Self::Hour => (seconds / 3600.0).floor().rem_euclid(24.0),
            Self::Yearday => civil(seconds).map_or(f64::NAN, |time| f64::from(time.day_of_year())),
            Self::TimeOfDay => seconds.rem_euclid(SECONDS_PER_DAY) / 3600.0,
        }
    }
}

/// A variable for each part of the times in the column at `position`. Days count from the earliest one's midnight.
pub(super) fn time_variables(position: usize, times: &[f64], weights: Option<&[f64]>) -> Vec<Variable> {
    let (earliest, _) = stats::range(times);
    let earliest = if earliest.is_finite() { earliest } else { 0.0 };
    let origin = (earliest / SECONDS_PER_DAY).floor() * SECONDS_PER_DAY;
    let mut variables = Vec::new();
    for part in [DaysSince(origin), Month, Weekday, Hour, Yearday, TimeOfDay] {
        let values: Vec<f64> = times.iter().map(|&time| part.of(time)).collect();
        variables
            .push(Variable { part: Some(part), ..Variable::of_column(position, Domain::of_numbers(&values, weights)) });
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{date_text, parse_date};

    #[test]
    fn parts_match_the_calendar_on_both_sides_of_1970() {
        for (text, parts) in [("2024-02-29T13:45:00", [2.0, 4.0, 13.0]), ("1969-07-20T20:17:40", [7.0, 7.0, 20.0])] {
            let seconds = parse_date(text).unwrap();
            assert_eq!([TimePart::Month, TimePart::Weekday, TimePart::Hour].map(|part| part.of(seconds)), parts);
            assert_eq!(date_text(seconds), text);
        }
    }

    #[test]
    fn the_calendar_has_its_last_day() {
        let seconds = parse_date("9999-12-31").unwrap();
        assert_eq!(TimePart::Month.of(seconds), 12.0);
        assert_eq!(date_text(seconds), "9999-12-31");
    }
}
