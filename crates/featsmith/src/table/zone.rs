//! Time zones: the clock on which a model reads the times of a column.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

use super::offset::{offset_text, parse_offset};
use super::time::{civil, parse_date, parse_time_of_day};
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
        let has_changed = rules.following(Timestamp::MIN).next().is_some();
        if has_changed {
            Ok(Self::Named(rules.iana_name().unwrap_or(name).to_owned()))
        } else {
            Ok(Self::Fixed(rules.to_offset(Timestamp::UNIX_EPOCH).seconds()))
        }
    }

    /// Whether it has several offsets.
    pub(crate) fn varies(&self) -> bool {
        !matches!(self, Self::Fixed(_))
    }

    /// What this zone's clock shows when one at the given offset shows the given seconds since 1970. Without an offset
    /// a time is taken to be on this clock already.
    pub fn converter(&self) -> Result<impl Fn(f64, Option<i32>) -> f64 + use<>> {
        let rules = match self {
            Self::Named(name) => Some(rules(name)?),
            Self::Fixed(seconds) => {
                let offset = Offset::from_seconds(*seconds).map_err(|_| unknown(self))?;
                Some(TimeZone::fixed(offset))
            }
            Self::Local(_) => None,
        };
        Ok(move |clock: f64, offset: Option<i32>| match (&rules, offset) {
            (Some(rules), Some(offset)) => convert(clock, offset, rules),
            _ => clock,
        })
    }

    /// The seconds since 1970 in UTC of a time with its offset. One without is on the `zone`'s clock.
    pub(crate) fn to_utc(zone: Option<&Self>) -> Result<impl Fn(f64, Option<i32>) -> f64 + use<>> {
        let rules = if let Some(Self::Named(name)) = zone { Some(rules(name)?) } else { None };
        Ok(move |clock: f64, offset: Option<i32>| {
            let offset = offset.map(f64::from).or_else(|| usual_offset(clock, rules.as_ref()?));
            clock - offset.unwrap_or(0.0)
        })
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Fixed(offset) => f.write_str(&offset_text(*offset)),
            Self::Local(offsets) => {
                let texts: Vec<String> = offsets.iter().copied().map(offset_text).collect();
                f.write_str(&texts.join(", "))
            }
        }
    }
}

/// What a clock under these `rules` shows when one at `offset` shows `clock`.
fn convert(clock: f64, offset: i32, rules: &TimeZone) -> f64 {
    let second = (clock - f64::from(offset)).floor() as i64;
    // The calendar's first and last day lie beyond the range of instants.
    let nearest = if second < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let instant = Timestamp::from_second(second).unwrap_or(nearest);
    clock + f64::from(rules.to_offset(instant).seconds() - offset)
}

/// The offset of a clock under these `rules` when it shows `clock`.
fn usual_offset(clock: f64, rules: &TimeZone) -> Option<f64> {
    let instant = rules.to_timestamp(civil(clock)?).ok()?;
    Some(clock.floor() - instant.as_second() as f64)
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

/// The offset that ends the text of a date with a time: `Z`, `UTC`, `-05`, `+0530` or `GMT+05:30`. A time of day alone
/// is no instant, and has none.
pub fn stated_offset(text: &str) -> Option<i32> {
    let text = text.split('[').next()?.trim();
    let without_digits = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
    let without_sign = without_digits.strip_suffix(['+', '-']).unwrap_or(text);
    let time = without_sign.trim_end_matches(char::is_alphabetic);
    let after_am_or_pm = text[time.len()..].trim_start_matches(['a', 'A', 'p', 'P', 'm', 'M']);
    let offset = parse_offset(after_am_or_pm)?;
    // Otherwise `-05` is the end of a date.
    let has_time = time.contains(':') || (time.len() > 10 && parse_date(time).is_some());
    (has_time && parse_time_of_day(text).is_none()).then_some(offset)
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
