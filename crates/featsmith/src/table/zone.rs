//! Time zones: the clock on which a model reads the times of a column.
//!
//! A reader says what it knows of a column, and never converts:
//!
//! | The source holds | The reader makes |
//! |---|---|
//! | Times without a zone | [`Cells::Times`] |
//! | Instants and the name of their zone, as Arrow and Parquet do | [`Cells::instants`] |
//! | Wall clocks that may each state an offset, as text does | [`Cells::with_offsets`], by [`stated_offset`] |
//!
//! A fit records the column's [`Zone`], and the schema moves every later time that has an offset to that clock.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

use super::time::{civil, parse_date, parse_time_of_day};
use super::{Cells, Column};
use crate::{Error, Result};

/// The clock of a training column. Offsets are seconds ahead of UTC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Zone {
    /// A zone of the IANA database whose offset has changed over time.
    Named(String),
    /// One offset for all time.
    Fixed(i32),
    /// The cells had these several offsets and no name for their rule, so each time stays on its own clock.
    Local(Vec<i32>),
}

impl Zone {
    /// Reads a name such as `America/Chicago` or `UTC`, or an offset such as `+02:00`.
    pub fn parse(name: &str) -> Result<Self> {
        if let Some(offset) = parse_offset(name) {
            return Ok(Self::Fixed(offset));
        }
        let rules = rules(name)?;
        Ok(match rules.following(Timestamp::MIN).next() {
            Some(_) => Self::Named(rules.iana_name().unwrap_or(name).to_owned()),
            None => Self::Fixed(rules.to_offset(Timestamp::UNIX_EPOCH).seconds()),
        })
    }

    /// The zone of a column, if any of its cells has an offset.
    pub(super) fn of(column: &Column) -> Option<Self> {
        let Cells::Zoned { offsets, zone, .. } = &column.cells else { return None };
        let distinct = Vec::from_iter(BTreeSet::from_iter(offsets.iter().flatten().copied()));
        zone.clone().or(match distinct[..] {
            [] => None,
            [offset] => Some(Self::Fixed(offset)),
            _ => Some(Self::Local(distinct)),
        })
    }

    /// What this zone's clock shows when one at the given offset shows the given seconds since 1970. Without an offset
    /// a time is taken to be on this clock already.
    pub fn converter(&self) -> Result<impl Fn(f64, Option<i32>) -> f64 + use<>> {
        let rules = match self {
            Self::Named(name) => Some(rules(name)?),
            Self::Fixed(offset) => Some(TimeZone::fixed(Offset::from_seconds(*offset).map_err(|_| unknown(self))?)),
            Self::Local(_) => None,
        };
        Ok(move |clock: f64, offset: Option<i32>| {
            let Some((rules, offset)) = rules.as_ref().zip(offset) else { return clock };
            let second = (clock - f64::from(offset)).floor() as i64;
            // The calendar's first and last day lie beyond the range of instants.
            let nearest = if second < 0 { Timestamp::MIN } else { Timestamp::MAX };
            clock + f64::from(rules.to_offset(Timestamp::from_second(second).unwrap_or(nearest)).seconds() - offset)
        })
    }

    /// The seconds since 1970 in UTC of a time with its offset. One without is on the `zone`'s clock.
    pub(super) fn to_utc(zone: Option<&Self>) -> Result<impl Fn(f64, Option<i32>) -> f64 + use<>> {
        let rules = if let Some(Self::Named(name)) = zone { Some(rules(name)?) } else { None };
        Ok(move |clock: f64, offset: Option<i32>| {
            let usual = || {
                let instant = rules.as_ref()?.to_timestamp(civil(clock)?).ok()?;
                Some(clock.floor() - instant.as_second() as f64)
            };
            clock - offset.map(f64::from).or_else(usual).unwrap_or(0.0)
        })
    }

    /// How many cells have an offset that is new to a [`Zone::Local`], which cannot convert them.
    pub fn strangers(&self, column: &Column) -> usize {
        let Self::Local(known) = self else { return 0 };
        let Ok(Cells::Zoned { offsets, .. }) = column.as_times(None) else { return 0 };
        offsets.iter().flatten().filter(|offset| !known.contains(offset)).count()
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = |offset: &i32| {
            let (sign, minutes) = (if *offset < 0 { '-' } else { '+' }, offset.unsigned_abs() / 60);
            if minutes == 0 { "UTC".to_owned() } else { format!("UTC{sign}{:02}:{:02}", minutes / 60, minutes % 60) }
        };
        f.write_str(&match self {
            Self::Named(name) => name.clone(),
            Self::Fixed(offset) => text(offset),
            Self::Local(offsets) => offsets.iter().map(text).collect::<Vec<_>>().join(", "),
        })
    }
}

/// The database is compiled in, so that every machine gives one model the same rules.
fn rules(name: &str) -> Result<TimeZone> {
    TimeZone::get(name).ok().filter(|rules| !rules.is_unknown()).ok_or_else(|| unknown(&name))
}

fn unknown(zone: &dyn fmt::Display) -> Error {
    Error::Data(format!(
        "the time zone `{zone}` is unknown; use a name such as Europe/Paris or an offset such as +02:00"
    ))
}

impl Cells {
    /// Instants in seconds since 1970-01-01 00:00 UTC, NaN where missing, in a `zone` that [`Zone::parse`] reads.
    pub fn instants(seconds: &[f64], zone: &str) -> Result<Self> {
        let zone = Zone::parse(zone)?;
        let convert = zone.converter()?;
        let clocks: Vec<f64> = seconds.iter().map(|&instant| convert(instant, Some(0))).collect();
        let offset = |(clock, instant): (&f64, &f64)| clock.is_finite().then(|| (clock - instant).round() as i32);
        let offsets = clocks.iter().zip(seconds).map(offset).collect();
        Ok(Self::with_offsets(clocks, offsets, Some(zone)))
    }

    /// Wall clocks in seconds since 1970, each with its offset if it has one, and their zone if that is known.
    pub fn with_offsets(clocks: Vec<f64>, offsets: Vec<Option<i32>>, zone: Option<Zone>) -> Self {
        match offsets.iter().any(Option::is_some) {
            true => Self::Zoned { clocks: Arc::new(clocks), offsets: Arc::new(offsets), zone },
            false => Self::Times(Arc::new(clocks)),
        }
    }
}

/// The offset that ends the text of a date with a time: `Z`, `UTC`, `-05`, `+0530` or `GMT+05:30`. A time of day alone
/// is no instant, and has none.
pub fn stated_offset(text: &str) -> Option<i32> {
    let text = text.split('[').next()?.trim();
    let unsigned = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
    let time = unsigned.strip_suffix(['+', '-']).unwrap_or(text).trim_end_matches(char::is_alphabetic);
    let offset = parse_offset(text[time.len()..].trim_start_matches(['a', 'A', 'p', 'P', 'm', 'M']))?;
    // Otherwise `-05` is the end of a date.
    let has_time = time.contains(':') || (time.len() > 10 && parse_date(time).is_some());
    (has_time && parse_time_of_day(text).is_none()).then_some(offset)
}

/// Seconds ahead of UTC of a text that is an offset and nothing else.
pub(super) fn parse_offset(text: &str) -> Option<i32> {
    let (name, signed) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let is_utc = ["z", "utc", "gmt"].iter().any(|known| known.eq_ignore_ascii_case(name));
    let Some((sign, digits)) = signed.split_at_checked(1).filter(|_| is_utc || name.is_empty()) else {
        return is_utc.then_some(0);
    };
    let digits = digits.replace(':', "");
    let number = i32::try_from(digits.parse::<u32>().ok().filter(|_| digits.len() <= 6)?).ok()?;
    let packed = number * 100_i32.pow(3 - digits.len().div_ceil(2) as u32);
    let seconds = packed / 10_000 * 3600 + packed / 100 % 100 * 60 + packed % 100;
    Offset::from_seconds(if sign == "-" { -seconds } else { seconds }).ok().map(Offset::seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_follows_a_date_with_a_time() {
        for time in ["2024-01-31T21:05", "2024-01-31 21:05:00.25", "20240131T210500", "31 Oct 2024 9:05 PM "] {
            for (end, offset) in [("", None), ("Z", Some(0)), ("-05", Some(-18_000)), ("+0530", Some(19_800))] {
                assert_eq!(stated_offset(&format!("{time}{end}")), offset, "{time}{end}");
            }
        }
        assert_eq!(stated_offset("2024-01-31 21:05 GMT+5:30"), Some(19_800));
        assert_eq!(stated_offset("2024-01-31T21:05+01:00[Europe/Paris]"), Some(3600));
        for text in ["2024-01-05", "31-OCT-24", "31-01-2024", "13:00+02:00", ""] {
            assert_eq!(stated_offset(text), None, "{text}");
        }
    }

    #[test]
    fn a_zone_that_never_changes_is_its_offset() {
        for (name, offset) in [("UTC", 0), ("Etc/UTC", 0), ("Etc/GMT-2", 7200), ("-03:30", -12_600)] {
            assert_eq!(Zone::parse(name).unwrap(), Zone::Fixed(offset), "{name}");
        }
        assert_eq!(Zone::parse("europe/paris").unwrap(), Zone::Named("Europe/Paris".to_owned()));
        assert!(Zone::parse("Mars/Olympus").is_err());
    }
}
