//! One history variable: what it reads, of which rows, and what it makes of them.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use super::span::Span;
use crate::table::quoting::quote_name;

/// What a variable makes of the rows in its window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    /// The value at one earlier time, or the mean of several.
    Lag,
    /// That value, times what the series has lately grown by over the same length of time.
    LagWithGrowth,
    /// The mean.
    Mean,
    /// The sum.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The root of the mean squared deviation.
    Std,
    /// The number of rows.
    Count,
    /// The time since the latest row, or the latest value of a source, in [`super::Clock::unit`]s.
    SincePrevious,
    /// A *mark*, such as a holiday's, at a later time. A mark is known ahead, so no horizon hides it.
    Before,
    /// A mark at an earlier time.
    After,
    /// Whether the row itself lies on this day of the year.
    OnDate {
        /// From 1.
        month: i8,
        /// From 1.
        day: i8,
    },
}

impl Statistic {
    /// The functions that a formula may call.
    pub const NAMES: [(&str, Self); 12] = [
        ("lag", Self::Lag),
        ("lag_with_growth", Self::LagWithGrowth),
        ("window_mean", Self::Mean),
        ("window_sum", Self::Sum),
        ("window_min", Self::Min),
        ("window_max", Self::Max),
        ("window_std", Self::Std),
        ("window_count", Self::Count),
        ("since_previous", Self::SincePrevious),
        ("before", Self::Before),
        ("after", Self::After),
        ("on_date", Self::OnDate { month: 1, day: 1 }),
    ];

    /// The function's name.
    pub fn name(self) -> &'static str {
        let named = Self::NAMES.iter().find(|(_, statistic)| discriminant(statistic) == discriminant(&self));
        named.map_or("", |(name, _)| name)
    }

    /// Whether it must read a column, and not only the times.
    pub fn needs_source(self) -> bool {
        !matches!(self, Self::Count | Self::SincePrevious | Self::OnDate { .. })
    }

    /// Whether it reads only what is known ahead, and so needs no history.
    pub fn is_known_ahead(self) -> bool {
        matches!(self, Self::Before | Self::After | Self::OnDate { .. })
    }
}

/// What a variable reads of each other row: a number, or whether a column has one level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The target or an input.
    pub column: String,
    /// The level that counts as 1.
    pub level: Option<String>,
}

impl Source {
    pub(super) fn text(&self) -> String {
        let column = quote_name(&self.column);
        match self.level.as_deref() {
            Some(level) => format!("{column} == {}", serde_json::Value::from(level)),
            None => column,
        }
    }
}

/// A history variable as a formula calls it.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function.
    pub statistic: Statistic,
    /// Its first argument, if it reads a column.
    pub source: Option<Source>,
    /// Its last argument, unless it has none.
    pub span: Option<Span>,
}

/// The rows of the same series that lie from `near` to `far` ticks before a row, both included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// It is negative for later rows.
    pub near: i64,
    /// `None` goes back to the first row.
    pub far: Option<i64>,
}

impl Window {
    /// The rows exactly so many ticks earlier.
    pub fn at(ticks: i64) -> Self {
        Self { near: ticks, far: Some(ticks) }
    }

    /// Its ticks, unless it has no start.
    pub fn length(self) -> Option<i64> {
        self.far.map(|far| far - self.near + 1)
    }

    /// A window of the same length that ends with the row's own time.
    pub fn ending_now(self) -> Self {
        Self { near: 0, far: self.far.map(|far| far - self.near) }
    }
}

/// One history variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Past {
    /// Its text in a formula, which is also its column's name.
    pub name: String,
    /// What it makes of its window.
    pub statistic: Statistic,
    /// What it reads.
    pub source: Option<Source>,
    /// The rows that it reads.
    #[serde(flatten)]
    pub window: Window,
    /// Whether it counts in UTC although its history is on a wall clock, since that clock changes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_utc: bool,
    /// What it is for.
    #[serde(default, skip_serializing_if = "Role::is_input")]
    pub role: Role,
}

/// What a history variable is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Features may read it.
    #[default]
    Input,
    /// Only the evidence or the intervals read it.
    Gauge,
    /// It is the *base*: the forecast that predictions start from.
    Base {
        /// Its value for a series without a past.
        typical: f64,
        /// A base with this floor is the exposure, and one without is the offset.
        least: Option<f64>,
        /// For a lag, the share of it that is the recent mean. Without this the base is just its statistic.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        shrinkage: Option<f64>,
    },
}

impl Role {
    fn is_input(&self) -> bool {
        *self == Self::Input
    }

    /// Whether predictions start from it.
    pub fn is_base(self) -> bool {
        matches!(self, Self::Base { .. })
    }

    /// A value of the statistic as it serves in this role.
    pub(crate) fn settled(self, value: f64) -> f64 {
        match self {
            Self::Base { least, .. } if value.is_finite() => value.max(least.unwrap_or(f64::MIN)),
            Self::Base { typical, .. } => typical,
            Self::Input | Self::Gauge => value,
        }
    }
}

impl Past {
    /// Whether it is a base that predictions are proportional to.
    pub fn is_exposure(&self) -> bool {
        matches!(self.role, Role::Base { least: Some(_), .. })
    }

    /// Whether it is a base that also reads the recent mean.
    pub(crate) fn is_shrunk(&self) -> bool {
        matches!(self.role, Role::Base { shrinkage: Some(_), .. })
    }

    /// The same base, but missing and zero where that has its typical value and its floor.
    pub(crate) fn unsettled(&self) -> Self {
        let Role::Base { least, shrinkage, .. } = self.role else { return self.clone() };
        Self { role: Role::Base { typical: f64::NAN, least: least.map(|_| 0.0), shrinkage }, ..self.clone() }
    }

    /// Whether both are the same statistic of the same rows, whatever they are for.
    pub fn is_like(&self, other: &Self) -> bool {
        self.statistic == other.statistic && self.source == other.source && self.window == other.window
    }
}
