//! One cell, as its file holds it.

use std::borrow::Cow;

use featsmith::table::{date_text, number_text};

/// One cell. CSV has only text; workbooks and Parquet have the other kinds too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Text, which is empty for a cell without a value.
    Text(&'a str),
    /// A whole number, which may be too long for `f64`.
    Integer(i64),
    /// A number.
    Number(f64),
    /// True or false.
    Boolean(bool),
    /// Seconds since 1970.
    Time(f64),
    /// A month, a week or the like, as pandas stores it.
    Period {
        /// Seconds since 1970.
        start: f64,
        /// The count of such periods since 1970, which is its value as a number.
        ordinal: i64,
    },
}

impl<'a> Cell<'a> {
    /// A cell without a value.
    pub const EMPTY: Self = Self::Text("");

    /// The cell as a CSV file would spell it.
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Integer(value) => value.to_string().into(),
            Self::Number(value) | Self::Time(value) if value.is_nan() => "".into(),
            Self::Number(value) => number_text(value).into(),
            Self::Boolean(value) => if value { "true" } else { "false" }.into(),
            Self::Time(seconds) | Self::Period { start: seconds, .. } => {
                let micros = ((seconds.rem_euclid(1.0) * 1e6).round() as u32).min(999_999);
                time_text(seconds.floor(), 1000 * micros, false).into()
            }
        }
    }

    /// The cell without the spaces or NULs that pad it.
    #[inline]
    pub fn trimmed(self) -> Self {
        match self {
            Self::Text(text) => Self::Text(trim(text)),
            other => other,
        }
    }

    /// Whether it holds nothing but padding.
    pub fn is_blank(self) -> bool {
        self.trimmed() == Self::EMPTY
    }
}

/// A time in ISO 8601. Midnight is its date alone, unless it is to come `with_clock`.
pub(crate) fn time_text(whole_seconds: f64, nanos: u32, with_clock: bool) -> String {
    let whole = date_text(whole_seconds);
    let clock = if (with_clock || nanos > 0) && !whole.contains('T') { "T00:00:00" } else { "" };
    match nanos {
        0 => whole + clock,
        _ if nanos.is_multiple_of(1000) => format!("{whole}{clock}.{:06}", nanos / 1000),
        _ => format!("{whole}{clock}.{nanos:09}"),
    }
}

/// The text without the spaces, NULs or invisible marks around it.
#[inline]
pub(crate) fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}' | '\u{200b}')),
    }
}

/// A list of tags as one cell. The brackets tell a fit that it is one.
pub fn list_text(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}
