//! Lengths of time as text.

use featsmith::table::SECONDS_PER_DAY;
use jiff::{Span, SpanRelativeTo, Unit};

/// The seconds of a text that can only be a length of time: `1 days 02:30:00` from pandas, `1 day, 2:30:00` from Python,
/// `P1DT2H30M` from ISO 8601, or a clock that no day has, such as `26:30:00`.
pub fn parse(text: &str) -> Option<f64> {
    if text.trim_start_matches('-').starts_with('P') && text.contains('T') {
        let span: Span = text.parse().ok()?;
        return span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())).ok();
    }
    match text.rsplit_once(' ') {
        Some((days, time)) => Some(whole_days(days.trim_end_matches(','))? + clock(time)?),
        None => clock(text).filter(|seconds| !(0.0..SECONDS_PER_DAY).contains(seconds)),
    }
}

/// The same in a column of durations, which may also have `2:30:00` and `3 days`.
pub fn parse_among_durations(text: &str) -> Option<f64> {
    parse(text).or_else(|| clock(text)).or_else(|| whole_days(text))
}

/// As pandas writes it, to the millisecond.
pub fn text(seconds: f64) -> String {
    let days = (seconds / SECONDS_PER_DAY).floor();
    let sign = if days < 0.0 { "+" } else { "" };
    format!("{days} days {sign}{}", clock_text(seconds - days * SECONDS_PER_DAY))
}

/// `09:05:00` of the seconds since midnight, to the millisecond.
pub fn clock_text(seconds: f64) -> String {
    let millis = (seconds * 1e3).round() as u64;
    let whole = format!("{:02}:{:02}:{:02}", millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
    match millis % 1000 {
        0 => whole,
        fraction => format!("{whole}.{fraction:03}"),
    }
}

fn whole_days(text: &str) -> Option<f64> {
    let count = text.strip_suffix(" days").or_else(|| text.strip_suffix(" day"))?;
    Some(f64::from(count.parse::<i32>().ok()?) * SECONDS_PER_DAY)
}

/// Hours, minutes and seconds, with a sign before them all.
fn clock(text: &str) -> Option<f64> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let (hours, rest) = unsigned.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':')?;
    let has_two_digits = |part: &str| part.split('.').next().is_some_and(|whole| whole.len() == 2);
    if !has_two_digits(minutes) || !has_two_digits(seconds) {
        return None;
    }
    let hours: u32 = hours.parse().ok()?;
    let minutes: u8 = minutes.parse().ok()?;
    let seconds: f64 = seconds.parse().ok()?;
    let is_valid = minutes < 60 && (0.0..60.0).contains(&seconds);
    is_valid.then(|| sign * (3600.0 * f64::from(hours) + 60.0 * f64::from(minutes) + seconds))
}
