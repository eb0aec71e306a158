//! The columns and variables of a fit. `derive` learns them, and reads later tables by them.

use serde::{Deserialize, Serialize};

use super::history::History;
use super::related::Relations;
use super::{ColumnInfo, Domain, Kind, TimePart, Variable, Vocabulary};

/// The columns of the training table and the variables that they offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// Every input column, in order.
    pub columns: Vec<ColumnInfo>,
    /// The variables, in the order of their columns.
    pub variables: Vec<Variable>,
    /// With a `time`: the columns that are worked out from earlier rows. [`Schema::origin`] tells them apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<Box<History>>,
    /// With related tables or a cutoff: the columns that are worked out from those tables. They come last of all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub related: Option<Box<Relations>>,
}

impl Schema {
    /// The positions of a column's variables.
    pub fn variables_of(&self, column: usize) -> std::ops::Range<usize> {
        let before = |end: usize| self.variables.partition_point(|variable| variable.column < end);
        before(column)..before(column + 1)
    }

    /// The special values of a variable, ascending.
    pub fn special_values(&self, variable: u32) -> &[f64] {
        &self.column_of(variable).special_values
    }

    /// Whether a cell of a variable is one of those.
    pub fn is_special(&self, variable: u32, cell: f64) -> bool {
        self.special_values(variable).contains(&cell)
    }

    /// Whether the column at this position held times of day without a date, which are all on 1970-01-01.
    pub fn has_times_of_day(&self, column: usize) -> bool {
        if self.columns[column].kind != Kind::Time {
            return false;
        }
        let first = self.variables.partition_point(|variable| variable.column < column);
        let Some(variable) = self.variables.get(first).filter(|variable| variable.column == column) else {
            return false;
        };
        match &variable.domain {
            Domain::Number { range: (_, last_day), .. } => {
                variable.part == Some(TimePart::DaysSince(0.0)) && *last_day <= 1.0
            }
            Domain::Category { levels } => levels.iter().all(|level| level.starts_with("1970-01-01")),
        }
    }

    /// Whether a fit reads one of its columns: as an input, an exposure or an offset, or to find related rows.
    pub fn is_read(&self, column: &ColumnInfo) -> bool {
        let links = |relations: &Relations| relations.main_columns().contains(&column.name.as_str());
        column.is_read() || self.related.as_deref().is_some_and(links)
    }

    /// The column behind a variable.
    pub fn column_of(&self, variable: u32) -> &ColumnInfo {
        &self.columns[self.variable(variable).column]
    }

    /// A variable by its number.
    pub fn variable(&self, variable: u32) -> &Variable {
        &self.variables[variable as usize]
    }

    /// The variable that is the tokens of the column at this position, with its vocabulary.
    pub fn tokens_of(&self, column: usize) -> Option<(u32, &Vocabulary)> {
        self.variables_of(column).find_map(|id| Some((id as u32, self.variables[id].vocabulary.as_ref()?)))
    }

    /// Whether a variable is of a column of text that lists no level with a rare token.
    pub fn hides_rare_levels(&self, variable: u32) -> bool {
        self.tokens_of(self.variable(variable).column).is_some_and(|(_, known)| known.hides_rare_levels)
    }

    /// The numbers of all variables.
    pub fn ids(&self) -> std::ops::Range<u32> {
        0..self.variables.len() as u32
    }

    /// The elapsed time of each column of dates.
    pub fn dates(&self) -> impl Iterator<Item = u32> {
        self.ids().filter(|&id| self.variable(id).is_elapsed() && !self.has_times_of_day(self.variable(id).column))
    }

    /// The variables with cells that are no number or level: one for each column with gaps or special values.
    pub fn with_gaps(&self) -> Vec<u32> {
        let has_gaps = |&id: &u32| self.column_of(id).missing > 0 || !self.special_values(id).is_empty();
        let mut variables: Vec<u32> = self.ids().filter(has_gaps).collect();
        variables.dedup_by_key(|id| self.variable(*id).column);
        variables
    }
}
