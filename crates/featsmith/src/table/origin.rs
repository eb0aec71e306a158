//! Where the values of a variable come from, and what follows from that.
//!
//! Every `match` on an [`Origin`] names all its variants, so that the compiler asks for the meaning of a new one.

use super::history::{History, Past};
use super::related::{RelatedVariable, Relations, Statistic};
use super::{ColumnInfo, Schema, TimePart, date_text, quote_name};

/// Where the values of a variable come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin<'a> {
    /// The cells of the given column of this name.
    Given(&'a str),
    /// A part of the dates in the given column of this name.
    DatePart(&'a str, TimePart),
    /// The tokens of the texts in the given column of this name.
    Tokens(&'a str),
    /// A statistic of earlier rows, and the history that says which those are.
    Past(&'a Past, &'a History),
    /// A cell or an aggregate of a related table, and the relations that lead to it.
    Related(&'a RelatedVariable, &'a Relations),
}

impl<'a> Origin<'a> {
    /// As a formula writes it: `price`, `days(sold, "2020-01-01")` or `lag(sales, "7d")`.
    pub fn text(self) -> String {
        let column = self.column_text();
        match self {
            Self::Given(_) | Self::Tokens(_) | Self::Past(..) | Self::Related(..) => column,
            Self::DatePart(_, TimePart::DaysSince(start)) => format!("days({column}, \"{}\")", date_text(start)),
            Self::DatePart(_, part) => format!("{}({column})", part.name()),
        }
    }

    /// Its whole column as a formula writes it, which is what `is_missing` takes.
    pub fn column_text(self) -> String {
        match self {
            Self::Given(column) | Self::Tokens(column) | Self::DatePart(column, _) => quote_name(column),
            Self::Past(past, _) => past.name.clone(),
            Self::Related(variable, _) => variable.name.clone(),
        }
    }

    /// The name of a given column as the user wrote it, and the text of anything else.
    pub fn name(self) -> String {
        match self {
            Self::Given(column) | Self::Tokens(column) => column.to_owned(),
            Self::DatePart(..) | Self::Past(..) | Self::Related(..) => self.text(),
        }
    }

    /// The given columns that it reads. The target is none of them.
    pub fn given_columns(self) -> Vec<&'a str> {
        match self {
            Self::Given(column) | Self::Tokens(column) | Self::DatePart(column, _) => vec![column],
            Self::Past(past, history) => history.columns(&[past]),
            Self::Related(variable, relations) => relations.main_columns_of(&variable.aggregate),
        }
    }

    /// The one column that it tells of, which may be the target. A statistic of the times alone stands for itself, and
    /// one of a related table's rows for that table.
    pub fn source(self) -> &'a str {
        match self {
            Self::Given(column) | Self::Tokens(column) | Self::DatePart(column, _) => column,
            Self::Past(past, _) => past.source.as_ref().map_or(&past.name, |source| &source.column),
            Self::Related(variable, relations) => match variable.aggregate.subject.field() {
                Some(field) => &relations.field(field).column.name,
                None => &relations.links[variable.aggregate.table].name,
            },
        }
    }

    /// Whether it reads the target.
    pub fn reads_target(self) -> bool {
        match self {
            Self::Given(_) | Self::Tokens(_) | Self::DatePart(..) | Self::Related(..) => false,
            Self::Past(past, history) => history.reads_target(past),
        }
    }

    /// Whether a row's value is a statistic of other rows, and no cell.
    pub fn reads_other_rows(self) -> bool {
        match self {
            Self::Given(_) | Self::Tokens(_) | Self::DatePart(..) => false,
            Self::Past(..) => true,
            Self::Related(variable, _) => variable.aggregate.statistic != Statistic::Cell,
        }
    }

    /// Whether its values come round again, as months, weekdays and hours do.
    pub fn is_periodic(self) -> bool {
        match self {
            Self::Given(_)
            | Self::Tokens(_)
            | Self::DatePart(_, TimePart::DaysSince(_))
            | Self::Past(..)
            | Self::Related(..) => false,
            Self::DatePart(..) => true,
        }
    }

    /// The history variable that it is, if it is one.
    pub fn past(self) -> Option<&'a Past> {
        match self {
            Self::Given(_) | Self::Tokens(_) | Self::DatePart(..) | Self::Related(..) => None,
            Self::Past(past, _) => Some(past),
        }
    }

    /// The variable of a related table that it is, if it is one.
    pub fn related(self) -> Option<&'a RelatedVariable> {
        match self {
            Self::Given(_) | Self::Tokens(_) | Self::DatePart(..) | Self::Past(..) => None,
            Self::Related(variable, _) => Some(variable),
        }
    }
}

impl Schema {
    /// The origin of a variable.
    pub fn origin(&self, variable: u32) -> Origin<'_> {
        match self.variable(variable).part {
            Some(part) => Origin::DatePart(&self.column_of(variable).name, part),
            None if self.variable(variable).vocabulary.is_some() => Origin::Tokens(&self.column_of(variable).name),
            None => self.origin_of_column(self.variable(variable).column),
        }
    }

    /// The origin of the whole column at this position, which need not have a variable.
    pub fn origin_of_column(&self, column: usize) -> Origin<'_> {
        if let Some(relations) = &self.related
            && let Some(position) = column.checked_sub(self.main_columns().len())
        {
            return Origin::Related(&relations.variables[position], relations);
        }
        if let Some(history) = &self.history
            && let Some(position) = column.checked_sub(self.given_columns().len())
        {
            return Origin::Past(&history.variables[position], history);
        }
        Origin::Given(&self.columns[column].name)
    }

    /// The columns that the user gave, without those that are worked out.
    pub fn given_columns(&self) -> &[ColumnInfo] {
        let columns = self.main_columns();
        &columns[..self.history.as_ref().map_or(columns.len(), |history| history.first_column(columns.len()))]
    }

    /// Those columns, and then the history variables.
    pub fn main_columns(&self) -> &[ColumnInfo] {
        let related = self.related.as_ref().map_or(0, |relations| relations.variables.len());
        &self.columns[..self.columns.len().saturating_sub(related)]
    }
}
