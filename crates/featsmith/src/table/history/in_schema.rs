//! History variables as the last columns of a schema.

use super::span::LONGEST;
use super::{History, Past, Statistic};
use crate::table::{ColumnInfo, Kind, Schema};

impl History {
    /// Whether it describes the last columns of the schema, and can be worked out.
    pub(crate) fn is_valid(&self, schema: &Schema) -> bool {
        let given = schema.given_columns();
        let derived = &schema.columns[given.len()..];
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
        let has_window = is_length(past.near) && past.far.is_none_or(|far| is_length(far) && far >= past.near);
        let suits_statistic = past.far.is_none() == (past.statistic == Statistic::SincePrevious)
            && past.source.is_some() == past.statistic.has_source();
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
    /// The columns that the user gave, without the history variables.
    pub fn given_columns(&self) -> &[ColumnInfo] {
        let derived = self.history.as_ref().map_or(0, |history| history.variables.len());
        &self.columns[..self.columns.len().saturating_sub(derived)]
    }

    /// The history variable that the column at this position holds, if it holds one.
    pub fn past(&self, column: usize) -> Option<&Past> {
        let position = column.checked_sub(self.given_columns().len())?;
        self.history.as_ref()?.variables.get(position)
    }

    /// The same by a variable's number.
    pub fn past_of(&self, variable: u32) -> Option<&Past> {
        self.past(self.variable(variable).column)
    }

    /// The history variable of this name.
    pub fn past_named(&self, name: &str) -> Option<&Past> {
        self.history.as_ref()?.variables.iter().find(|past| past.name == name)
    }

    /// The column whose past a history variable of this name reads. Any other name stands for itself.
    pub fn source_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.past_named(name).and_then(|past| past.source.as_ref()).map_or(name, |source| &source.column)
    }

    /// The variable that counts the days of the history's time.
    pub fn elapsed(&self) -> Option<u32> {
        let name = &self.history.as_ref()?.time.name;
        self.ids().find(|&id| self.column_of(id).name == *name)
    }
}
