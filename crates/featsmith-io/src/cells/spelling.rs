//! The ways in which numbers and dates are written.

use featsmith::table::SECONDS_PER_DAY;
use serde::{Deserialize, Serialize};

/// The decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    pub(crate) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    pub(crate) fn name(self) -> &'static str {
        if self == Self::Point { "point" } else { "comma" }
    }

    pub(crate) fn character(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }
}

/// Whether `03/04/2020` starts with its day or its month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// The 3rd of April.
    Dmy,
    /// March the 4th.
    Mdy,
}

impl DateOrder {
    pub(crate) fn first(self) -> &'static str {
        if self == Self::Dmy { "day" } else { "month" }
    }
}

/// A way to write numbers that a single cell cannot show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NumberForm {
    /// `610.66K` is 610,660.
    Abbreviated,
    /// `2:30:00` is 9,000 seconds.
    Duration,
    /// The same in a workbook, where a bare number counts days. That is how pandas stores a duration there.
    #[serde(skip)]
    DurationInSheet,
}

/// How one column was spelled, where that was not plainly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Spelling {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<DecimalMark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<NumberForm>,
    /// The last year that two digits may mean, where that is not 2068.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_year: Option<i16>,
}

impl Spelling {
    /// What holds of a training column's spelling in a new file.
    pub fn carried_over(&self, is_sheet: bool) -> Self {
        let form = match self.form {
            Some(NumberForm::Duration) if is_sheet => Some(NumberForm::DurationInSheet),
            form => form,
        };
        Self { form, decimal: None, date_order: None, ..self.clone() }
    }

    /// What a number that the file stores as one stands for.
    #[inline]
    pub fn of_stored(&self, number: f64) -> f64 {
        match self.form {
            Some(NumberForm::DurationInSheet) => (number * SECONDS_PER_DAY * 1e6).round() / 1e6,
            _ => number,
        }
    }
}

/// Why a cell has no value.
pub enum Unread {
    /// Its reading depends on a decimal mark or a date order that is not known yet.
    Unsettled,
    /// It is not what its column holds.
    Stray,
}

/// The one choice that all of `choices` agree on.
pub fn agreed<T: PartialEq>(mut choices: impl Iterator<Item = T>) -> Option<T> {
    choices.next().filter(|first| choices.all(|choice| choice == *first))
}
