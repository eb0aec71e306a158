//! The ways in which numbers and dates are written.

use serde::{Deserialize, Serialize};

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
}
