//! Times that arrive as numbers or as text, and how to tell them from amounts and codes.

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::time::{SECONDS_PER_DAY, civil, month, parse_date, parse_period, parse_time_of_day, seconds};
use super::{Cells, Column, Kind, MISSING, level_number, stated_offset, stats};
use crate::{Error, Result};

/// The years in which digits are taken for a date. 9999 stands for "no end" in many databases.
const YEARS: [std::ops::RangeInclusive<i16>; 2] = [1800..=2199, 9999..=9999];
/// Digits are dates when as many arbitrary numbers would all be valid dates with less than this chance.
const CHANCE: f64 = 1e-6;
const QUARTER: f64 = 92.0 * SECONDS_PER_DAY;
/// Day counts from March 1900, before which spreadsheets disagree, to the end of 2099.
const DAY_COUNTS: std::ops::Range<f64> = 61.0..73_051.0;
/// The years in which a column of day counts may end. Counts from other origins, as in SAS, R or astronomy, that reach
/// the present end outside them.
const LAST_YEARS: std::ops::Range<i16> = 1990..2040;

/// How a column of numbers or of text spells times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notation {
    /// `202103`, which stands for the month's first day.
    Yyyymm,
    /// `20210314`
    Yyyymmdd,
    /// `2021031415`
    Yyyymmddhh,
    /// `202103141530`
    Yyyymmddhhmm,
    /// `20210314153000`
    Yyyymmddhhmmss,
    /// `15:30`, which stands for that time on 1970-01-01.
    TimeOfDay,
    /// `2021-03`, `2021Q1` or `2021-03-08/2021-03-14`, which stand for their first day.
    Period,
    /// `44269.5`, the days since 1899-12-30 by which a spreadsheet stores a time.
    DayCount,
}

impl Notation {
    /// 1970-01-01 as a [`Notation::DayCount`].
    pub const DAY_COUNT_OF_1970: f64 = 25_569.0;

    const NUMBERS: [Self; 5] =
        [Self::Yyyymm, Self::Yyyymmdd, Self::Yyyymmddhh, Self::Yyyymmddhhmm, Self::Yyyymmddhhmmss];

    /// A cell in this notation.
    pub fn example(self) -> &'static str {
        match self {
            Self::TimeOfDay => "15:30",
            Self::Period => "2021-03",
            Self::DayCount => "44269",
            _ => &"20210314153000"[..self.digits().unwrap_or_default() as usize],
        }
    }

    /// How many digits it has, if it is a number.
    pub fn digits(self) -> Option<u32> {
        Self::NUMBERS.iter().position(|&notation| notation == self).map(|position| 6 + 2 * position as u32)
    }

    /// The factor and the addend that turn its numbers into those of [`Notation::Yyyymmddhhmmss`].
    pub fn widening(self) -> Option<(i64, i64)> {
        let factor = 10_i64.pow(14 - self.digits()?);
        // A month stands for its first day.
        let addend = if self == Self::Yyyymm { 1_000_000 } else { 0 };
        Some((factor, addend))
    }

    /// Seconds since 1970 of a number in this notation. 0 is how such columns say "no date", and gives NaN.
    pub fn of_number(self, number: f64) -> Option<f64> {
        if number == 0.0 || number.is_nan() {
            return Some(f64::NAN);
        }
        if self == Self::DayCount {
            let seconds = ((number - Self::DAY_COUNT_OF_1970) * SECONDS_PER_DAY + 0.5).floor();
            return DAY_COUNTS.contains(&number).then_some(seconds);
        }
        let (factor, addend) = self.widening()?;
        let is_whole = number.fract() == 0.0 && (1e13..1e14).contains(&(number * factor as f64));
        if !is_whole {
            return None;
        }
        let full = number as i64 * factor + addend;
        let year = (full / 100_i64.pow(5)) as i16;
        let [month, day, hour, minute, second] = [4, 3, 2, 1, 0].map(|pair| (full / 100_i64.pow(pair) % 100) as i8);
        DateTime::new(year, month, day, hour, minute, second, 0).ok().map(seconds)
    }

    /// Seconds since 1970 of a text in this notation.
    pub fn of_text(self, text: &str) -> Option<f64> {
        match self {
            Self::TimeOfDay => parse_time_of_day(text.trim()),
            Self::Period => parse_period(text),
            _ => self.of_number(text.trim().parse().ok()?),
        }
    }

    /// The notation of a column whose numbers or texts are plainly times.
    pub fn of(column: &Column) -> Option<Self> {
        let mut texts = (0..column.rows()).filter_map(|row| column.text(row));
        let first = texts.find(|text| level_number(text) != Some(0.0))?;
        let mut notations = Self::NUMBERS.into_iter().chain([Self::TimeOfDay, Self::Period, Self::DayCount]);
        let notation = notations.find(|notation| notation.of_text(&first).is_some())?;
        // Nothing in their digits tells day counts from amounts.
        if notation == Self::DayCount && !is_named_like_dates(&column.name) {
            return None;
        }
        // `08:00-12:00` is more often a shift than a time with an offset.
        if notation == Self::TimeOfDay {
            let (_, levels) = column.as_categories();
            if levels.iter().any(|level| level.contains('-')) {
                return None;
            }
        }
        let cells = column.as_times(Some(notation)).ok()?;
        let mut times = stats::sorted(cells.values()?);
        times.dedup();
        notation.is_plain(&times).then_some(notation)
    }

    /// Whether these distinct times, in ascending order, cannot well be anything else.
    fn is_plain(self, times: &[f64]) -> bool {
        match self {
            // `2008-09` and `2009-10` are seasons or fiscal years.
            Self::Period => dates(times).any(|date| i16::from(date.month()) != (date.year() + 1) % 100),
            Self::DayCount => dates(times).next_back().is_some_and(|last| LAST_YEARS.contains(&last.year())),
            Self::TimeOfDay => times.iter().all(|time| (0.0..=SECONDS_PER_DAY).contains(time)),
            Self::Yyyymm => are_plain_dates(times, 12.0 / 100.0),
            _ => are_plain_dates(times, 365.0 / 10_000.0),
        }
    }
}

fn dates(times: &[f64]) -> impl DoubleEndedIterator<Item = DateTime> {
    times.iter().filter_map(|&time| civil(time))
}

/// Whether the digits behind these ascending times were dates, where `valid_share` of arbitrary numbers would pass
/// for one.
fn are_plain_dates(times: &[f64], valid_share: f64) -> bool {
    let is_beyond_chance = valid_share.powf(times.len() as f64) < CHANCE;
    let has_usual_year = |date: DateTime| YEARS.iter().any(|years| years.contains(&date.year()));
    if !is_beyond_chance || !dates(times).all(has_usual_year) {
        return false;
    }
    // Codes made of small counters, such as 202104 for a quarter, are valid dates too, but do neither of these.
    dates(times).any(|date| date.day() > 12) || times.windows(2).any(|pair| turns_year(pair[0], pair[1]))
}

/// Whether a new year begins between two times that are at most a quarter apart.
fn turns_year(earlier: f64, later: f64) -> bool {
    later - earlier <= QUARTER && month(later) < month(earlier)
}

fn is_named_like_dates(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    // `sales_to_date` is an amount.
    let is_running_total = lower.replace(['_', '-'], " ").ends_with("to date") || name.ends_with("ToDate");
    let ends_in_date =
        ["date", "datetime", "datum", "fecha", "timestamp"].contains(&last_word) || name.ends_with("Date");
    let starts_with_date = ["date_", "date "].iter().any(|start| lower.starts_with(start));
    (ends_in_date && !is_running_total) || starts_with_date || ["day", "week", "month"].contains(&lower.as_str())
}

impl Column {
    /// The cells as [`Cells::Times`] or [`Cells::Zoned`]. Text must be in ISO 8601, a period or in the `notation`,
    /// and numbers in the last.
    pub fn as_times(&self, notation: Option<Notation>) -> Result<Cells> {
        let fault = |row: usize| self.not_a_time(row, notation);
        match &self.cells {
            Cells::Times(_) | Cells::Zoned { .. } => {
                // This refuses an infinite time.
                self.as_numbers(Kind::Time)?;
                Ok(self.cells.clone())
            }
            Cells::Numbers(values) | Cells::Booleans(values) => {
                let read = |value: f64| if value.is_nan() { Some(value) } else { notation?.of_number(value) };
                let clocks = values.iter().enumerate().map(|(row, &value)| read(value).ok_or_else(|| fault(row)));
                let clocks: Vec<f64> = clocks.collect::<Result<_>>()?;
                Ok(Cells::Times(clocks.into()))
            }
            Cells::Categories { codes, levels } => {
                let parsed: Vec<_> = levels.iter().map(|level| read_time(level, notation)).collect();
                let read = |(row, &code): (usize, &u32)| match code {
                    MISSING => Ok((f64::NAN, None)),
                    code => parsed[code as usize].ok_or_else(|| fault(row)),
                };
                let (clocks, offsets) = codes.iter().enumerate().map(read).collect::<Result<_>>()?;
                Ok(Cells::with_offsets(clocks, offsets, None))
            }
        }
    }

    fn not_a_time(&self, row: usize, notation: Option<Notation>) -> Error {
        let Some(notation) = notation else { return self.not_a(Kind::Time, row) };
        let example = notation.example();
        let found = self.text(row).unwrap_or_default();
        let cure = "correct it or leave the cell empty";
        self.fault(row, format!("expected a time such as {example}, found {found:?}; {cure}"))
    }
}

/// The wall clock and the offset of a text in ISO 8601, of a period, or of a text in the notation.
pub(super) fn read_time(text: &str, notation: Option<Notation>) -> Option<(f64, Option<i32>)> {
    let clock = notation.and_then(|notation| notation.of_text(text));
    let clock = clock.or_else(|| parse_date(text)).or_else(|| parse_period(text))?;
    Some((clock, stated_offset(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notation(numbers: impl IntoIterator<Item = i64>) -> Option<Notation> {
        Notation::of(&Column::numbers("c", numbers.into_iter().map(|number| number as f64).collect()))
    }

    #[test]
    fn plain_dates_are_spotted() {
        let days = [20210314, 0, 20210401, 19991231, 20240229, 99991231];
        assert_eq!(notation(days), Some(Notation::Yyyymmdd));
        assert_eq!(notation(days.map(|day| day * 1_000_000 + day.signum() * 153_000)), Some(Notation::Yyyymmddhhmmss));
        let quarters = [202103, 202106, 202109, 202112, 202203, 202206, 202209];
        assert_eq!(notation(quarters), Some(Notation::Yyyymm));
        assert_eq!(notation(quarters.map(|month| month * 100 + 1)), Some(Notation::Yyyymmdd));
    }

    #[test]
    fn amounts_and_codes_are_no_dates() {
        let counters = |count: i64| (2010..2020).flat_map(move |year| (1..=count).map(move |part| year * 100 + part));
        assert_eq!(notation(counters(4)), None, "quarters");
        assert_eq!(notation(counters(52)), None, "weeks");
        assert_eq!(notation(counters(3).map(|group| group * 100 + 2)), None, "accounts");
        assert_eq!(notation(20210101..20210140), None, "serial numbers");
        assert_eq!(notation((201001..=201012).chain(201301..=201310)), None, "postal codes");
        assert_eq!(notation(45010110..45010130), None, "a far year");
        assert_eq!(notation([20210314, 20210315, 20210316]), None, "too few to tell");
        assert_eq!(Notation::of(&Column::categories("shift", ["08:00-12:00", "08:00-16:00"].map(Some))), None);
    }
}
