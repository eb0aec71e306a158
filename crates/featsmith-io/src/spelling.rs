//! The ways in which numbers and dates are written.

use featsmith::table::SECONDS_PER_DAY;
use serde::{Deserialize, Serialize};

use crate::Layout;

/// The decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Mark {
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
pub(crate) enum Form {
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
    pub decimal: Option<Mark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<Form>,
    /// The last year that two digits may mean, where that is not 2068.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_year: Option<i16>,
}

impl Spelling {
    /// What holds of a training column's spelling in a new file of this layout.
    pub fn carried_to(&self, layout: &Layout) -> Self {
        let form = match self.form {
            Some(Form::Duration) if layout.sheet.is_some() => Some(Form::DurationInSheet),
            form => form,
        };
        Self { form, decimal: None, date_order: None, ..self.clone() }
    }

    /// What a number that the file stores as one stands for.
    #[inline]
    pub fn of_stored(&self, number: f64) -> f64 {
        match self.form {
            Some(Form::DurationInSheet) => (number * SECONDS_PER_DAY * 1e6).round() / 1e6,
            _ => number,
        }
    }
}
