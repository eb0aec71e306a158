//! Whole numbers with more digits than a double keeps. As numbers, codes such as `1234567890123456701` and
//! `1234567890123456702` would be one, so they are read as levels.

use featsmith::table::stats;

/// From about here on, doubles skip whole numbers.
pub const LONG: f64 = 9e15;

/// Whether a column has long whole numbers, and repeats its values as doubles. Measurements of so many digits do not.
pub fn repeats_long_numbers(values: &[f64]) -> bool {
    let has_long_number = values.iter().any(|value| value.abs() >= LONG);
    if !has_long_number || values.iter().any(|value| value.fract().abs() > 0.0) {
        return false;
    }
    let mut sorted = stats::sorted(values);
    let present = sorted.len();
    sorted.dedup();
    10 * sorted.len() <= 9 * present
}

/// Whether a whole number needs all its digits. Times in nanoseconds and large amounts repeat too, but are round.
pub fn is_long_code(text: &str) -> bool {
    text.parse::<i128>().is_ok_and(|number| number.unsigned_abs() >= LONG as u128 && number % 1000 != 0)
}
