//! History variables as the last columns of a schema.

use super::span::LONGEST;
use super::{History, Past, Statistic, Window};
use crate::table::{ColumnInfo, Kind, Schema, TimePart};

/// A cycle counts once the dates have gone this far round it.
const ROUND: f64 = 0.9;

impl History {
    fn has_yearly_base(&self) -> bool {
        let lag = self.base().and_then(|base| self.seasonal_lag_of(base));
        lag.is_some_and(|lag| self.clock.days(lag) >= ROUND * 365.0)
    }

    /// The position of the first of its variables among so many `columns`, of which they are the last.
    pub(crate) fn first_column(&self, columns: usize) -> usize {
        columns.saturating_sub(self.variables.len())
    }

    /// Whether it describes the last columns of the schema, and can be worked out.
    pub(crate) fn is_valid(&self, schema: &Schema) -> bool {
        let given = schema.given_columns();
        let derived = &schema.main_columns()[given.len()..];
        let has_time = given.iter().any(|column| column.name == self.time.name && column.kind == Kind::Time);
        let has_series = self.series.iter().all(|name| has_column(given, name));
        let mut lengths = self.step.iter().chain(&self.seasons).chain([&self.horizon]);
        derived.len() == self.variables.len()
            && has_time
            && has_series
            && lengths.all(|&ticks| is_length(ticks))
            && self.variables.iter().zip(derived).all(|(past, column)| self.is_valid_past(past, column, given))
    }

    /// Whether a variable describes its `column`, and can be worked out from the target and the `given` columns.
    fn is_valid_past(&self, past: &Past, column: &ColumnInfo, given: &[ColumnInfo]) -> bool {
        let describes_column = past.name == column.name && column.kind == Kind::Number;
        let Window { near, far } = past.window;
        let has_window = match past.statistic {
            Statistic::SincePrevious => is_length(near) && far.is_none(),
            Statistic::OnDate { .. } => past.window == Window::at(0),
            Statistic::Before => is_length(near.saturating_neg()) && far == Some(near),
            _ => is_length(near) && far.is_some_and(|far| is_length(far) && far >= near),
        };
        let suits_statistic = past.source.is_some() || !past.statistic.needs_source();
        let is_source_known =
            past.source.iter().all(|source| source.column == self.target || has_column(given, &source.column));
        describes_column && has_window && suits_statistic && is_source_known
    }
}

fn has_column(columns: &[ColumnInfo], name: &str) -> bool {
    columns.iter().any(|column| column.name == name)
}

fn is_length(ticks: i64) -> bool {
    (1..=LONGEST).contains(&ticks)
}

impl Schema {
    /// The variable that counts the days of the history's time.
    pub fn elapsed(&self) -> Option<u32> {
        self.variable_named(&self.history.as_ref()?.time.name)
    }

    /// The days that rows must span before a part of their dates is a cycle. Until then it only tells how late a row
    /// is.
    pub(crate) fn days_to_come_round(&self, part: TimePart) -> f64 {
        let days = match part {
            TimePart::DaysSince(_) => 0.0,
            // What a year's lag leaves must come round twice, or it is only how two years differed.
            TimePart::Month | TimePart::Yearday if self.history.as_deref().is_some_and(History::has_yearly_base) => {
                730.0
            }
            TimePart::Month | TimePart::Yearday => 365.0,
            TimePart::Weekday => 7.0,
            TimePart::Hour | TimePart::TimeOfDay => 1.0,
        };
        ROUND * days
    }

    /// The first variable of the column of this name.
    pub fn variable_named(&self, name: &str) -> Option<u32> {
        self.ids().find(|&id| self.column_of(id).name == name)
    }
}
