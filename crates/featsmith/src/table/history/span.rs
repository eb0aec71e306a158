//! Lengths of time, and the clock on which a history counts them.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// In milliseconds.
pub(crate) const HOUR: i64 = 3_600_000;
pub(crate) const DAY: i64 = 24 * HOUR;
pub(crate) const WEEK: i64 = 7 * DAY;
/// The units of a fixed length and of the calendar, each from the largest down.
const FIXED_UNITS: [SpanUnit; 6] = [
    SpanUnit { symbol: "w", ticks: WEEK },
    SpanUnit { symbol: "d", ticks: DAY },
    SpanUnit { symbol: "h", ticks: HOUR },
    SpanUnit { symbol: "min", ticks: 60_000 },
    SpanUnit { symbol: "s", ticks: 1000 },
    SpanUnit { symbol: "ms", ticks: 1 },
];
const CALENDAR_UNITS: [SpanUnit; 2] = [SpanUnit { symbol: "y", ticks: 12 }, SpanUnit { symbol: "mo", ticks: 1 }];
/// No count of ticks goes beyond this, so that their sums cannot overflow.
pub(crate) const LONGEST: i64 = 1_000_000 * 366 * DAY;

/// A unit in which a span is written.
struct SpanUnit {
    symbol: &'static str,
    /// Its milliseconds or months.
    ticks: i64,
}

/// A length of time as a user writes it, such as `7d` or `1mo`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    /// A fixed length.
    Milliseconds(i64),
    /// Calendar months.
    Months(i64),
}

impl Span {
    /// Reads a positive whole number and a unit, or several of them such as `1d12h`.
    pub fn parse(text: &str) -> Result<Self> {
        if text.contains("MS") {
            let meanings = "months, which are `mo`, or milliseconds, which are `ms`";
            return Err(Error::Usage(format!("`MS` in {text:?} may mean {meanings}")));
        }
        let letters: Vec<char> = text.trim().to_lowercase().chars().collect();
        let runs: Vec<String> =
            letters.chunk_by(|a, b| a.is_alphabetic() == b.is_alphabetic()).map(String::from_iter).collect();
        if let Some(length) = total_ticks(&runs, &FIXED_UNITS, LONGEST / 1000) {
            return Ok(Self::Milliseconds(length));
        }
        if let Some(months) = total_ticks(&runs, &CALENDAR_UNITS, 12_000) {
            return Ok(Self::Months(months));
        }
        Err(Error::Usage(format!(
            "{text:?} is no length of time; write a positive whole number and one of the units ms, s, min, h, d, w, \
             mo and y, as in \"7d\""
        )))
    }
}

/// The sum of `runs` that are in turn a positive count and one of the `units`, if it lies from 1 to `most`.
fn total_ticks(runs: &[String], units: &[SpanUnit], most: i64) -> Option<i64> {
    let mut total = 0;
    for term in runs.chunks(2) {
        let [count, symbol] = term else { return None };
        let unit = units.iter().find(|unit| unit.symbol == symbol)?;
        let count = count.trim().parse::<i64>().ok().filter(|count| *count > 0)?;
        total = count.checked_mul(unit.ticks)?.checked_add(total)?;
    }
    (1..=most).contains(&total).then_some(total)
}

/// What a history counts time in. Its whole numbers are *ticks*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    /// Twelve for each year, plus the month.
    Months,
    /// Milliseconds since 1970 on the wall clock, on which every day is as long as any other.
    Wall,
    /// Milliseconds since 1970 in UTC, for what lies less than a day apart in a zone with daylight saving.
    Utc,
}

impl Clock {
    /// The ticks in the unit of `since_previous`: a day, or else a month.
    pub fn unit(self) -> i64 {
        if self == Self::Months { 1 } else { DAY }
    }

    /// About how many days so many ticks are.
    pub(crate) fn days(self, ticks: i64) -> f64 {
        if self == Self::Months { 30.4 * ticks as f64 } else { ticks as f64 / DAY as f64 }
    }

    /// So many ticks in the largest unit that fits, or in several where the count would be hard to read. Weeks are only
    /// used for rows that lie a `step` of weeks apart.
    pub(crate) fn text(self, ticks: i64, step: Option<i64>) -> String {
        let is_weekly = step.is_some_and(|step| step % WEEK == 0);
        let units = match self {
            Self::Months => &CALENDAR_UNITS[..],
            _ if is_weekly => &FIXED_UNITS[..],
            _ => &FIXED_UNITS[1..],
        };
        let exact = units.iter().find(|unit| ticks % unit.ticks == 0).unwrap_or(&units[units.len() - 1]);
        let count = ticks / exact.ticks;
        if count >= 100
            && let Some(larger) = units.iter().find(|unit| unit.ticks <= ticks)
            && larger.ticks > exact.ticks
        {
            let rest = self.text(ticks % larger.ticks, step);
            return format!("{}{}{rest}", ticks / larger.ticks, larger.symbol);
        }
        format!("{count}{}", exact.symbol)
    }

    /// The ticks of a horizon. Where lengths vary it takes the longest, so that nothing is read too early.
    pub(crate) fn horizon(self, span: Span) -> Result<i64> {
        match (self, span) {
            (Self::Months, Span::Months(months)) => Ok(months),
            (Self::Months, Span::Milliseconds(length)) if length <= 28 * DAY => Ok(1),
            (Self::Months, _) => Err(in_months()),
            (_, Span::Milliseconds(length)) => Ok(length),
            (_, Span::Months(months)) => Ok((months / 12 * 366 + months % 12 * 31) * DAY),
        }
    }

    /// The ticks of a lag or a window. On a clock of milliseconds a month is 30 days and a year 365, to the nearest
    /// step.
    pub(crate) fn length(self, span: Span, step: Option<i64>) -> Result<i64> {
        match (self, span) {
            (Self::Months, Span::Months(months)) => Ok(months),
            (Self::Months, _) => Err(in_months()),
            (_, Span::Milliseconds(length)) => Ok(length),
            (_, Span::Months(months)) => {
                let length = (months / 12 * 365 + months % 12 * 30) * DAY;
                let step = step.unwrap_or(1);
                let steps = (length + step / 2) / step;
                Ok(steps.max(1) * step)
            }
        }
    }
}

fn in_months() -> Error {
    Error::Usage("the rows are monthly, so give lengths of time in months or years, as in \"1mo\"".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_reads_as_it_is_written() {
        for text in ["25h", "8d1h", "3d30min", "364d", "90s", "1d1ms"] {
            let ticks = Clock::Wall.horizon(Span::parse(text).unwrap()).unwrap();
            assert_eq!(Clock::Wall.text(ticks, None), text);
        }
        assert_eq!(Span::parse(" 1 Y 2mo ").unwrap(), Span::Months(14));
        for text in ["", "d", "7", "0d", "-1d", "1.5d", "1mo1d", "1d2", "3MS", "99999999999999999w"] {
            assert!(Span::parse(text).is_err(), "{text}");
        }
    }
}
