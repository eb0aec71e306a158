//! Offsets from UTC as text.

use jiff::tz::Offset;

/// Seconds ahead of UTC of a text that is an offset and nothing else.
pub(super) fn parse_offset(text: &str) -> Option<i32> {
    let sign_position = text.find(['+', '-']).unwrap_or(text.len());
    let (name, signed) = text.split_at(sign_position);
    let is_utc = ["z", "utc", "gmt"].iter().any(|known| known.eq_ignore_ascii_case(name));
    if !is_utc && !name.is_empty() {
        return None;
    }
    let Some((sign, digits)) = signed.split_at_checked(1) else {
        return is_utc.then_some(0);
    };
    let seconds = parse_seconds(digits)?;
    let signed_seconds = if sign == "-" { -seconds } else { seconds };
    Offset::from_seconds(signed_seconds).ok().map(Offset::seconds)
}

/// The seconds in hours, minutes and seconds such as `5`, `0530` or `05:30:00`.
fn parse_seconds(text: &str) -> Option<i32> {
    let digits = text.replace(':', "");
    if digits.len() > 6 {
        return None;
    }
    let number = i32::try_from(digits.parse::<u32>().ok()?).ok()?;
    let absent_pairs = 3 - digits.len().div_ceil(2) as u32;
    let hhmmss = number * 100_i32.pow(absent_pairs);
    let hours = hhmmss / 10_000;
    let minutes = hhmmss / 100 % 100;
    Some(hours * 3600 + minutes * 60 + hhmmss % 100)
}

/// Such as `UTC` or `UTC+05:30`.
pub fn offset_text(offset: i32) -> String {
    let minutes = offset.unsigned_abs() / 60;
    if minutes == 0 {
        return "UTC".to_owned();
    }
    let sign = if offset < 0 { '-' } else { '+' };
    format!("UTC{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}
