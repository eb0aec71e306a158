//! Numbers, counts and aligned columns as text.

use crate::table::{SECONDS_PER_DAY, TimePart, date_text, number_text, stats};

/// A cell's value for a message: to four digits, or to a whole number where that is finer.
pub(crate) fn short(value: f64) -> String {
    if value.abs() >= 1000.0 { number_text(value.round()) } else { rounded(value) }
}

/// The same for a variable's value, which for the days of a time is the date.
pub(crate) fn value_text(value: f64, part: Option<TimePart>) -> String {
    match part {
        Some(TimePart::DaysSince(origin)) => date_text(origin + (value * SECONDS_PER_DAY).round()),
        _ => short(value),
    }
}

/// A value to four digits.
pub(super) fn rounded(value: f64) -> String {
    number_text(stats::round_digits(value, 4))
}

/// `1 row` or `12,500 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// `12,500`.
pub(crate) fn grouped(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// Indented columns under their headings, or nothing without rows. The last column may be of any width.
pub fn aligned(headings: &[&str], mut rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, headings.iter().map(|&heading| heading.to_owned()).collect());
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..headings.len()).map(width).collect();
    let mut lines = Vec::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            let padding = " ".repeat(width - cell.chars().count());
            line += &format!("  {cell}{padding}");
        }
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}
