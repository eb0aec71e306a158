//! Learns a schema from the training table.

use std::sync::Arc;

use super::special::{Ends, special_values};
use super::spellings::without;
use super::time::TimePart::{DaysSince, Hour, Month, TimeOfDay, Weekday, Yearday};
use super::zoned::on_clock;
use super::{
    Column, ColumnInfo, Domain, Kind, Notation, SECONDS_PER_DAY, Schema, SetAside, Spellings, Table, Variable, Zone,
    in_search_order, sorted_levels, stats,
};
use crate::control::Watch;
use crate::{Error, Result};

/// Below this many rows, distinct values say nothing about a column being an identifier.
const ROWS_TO_SPOT_IDS: usize = 30;

impl Schema {
    /// Learns kinds, medians and levels. A column named in `categorical` is never set aside.
    pub fn learn(table: &Table, weights: Option<&[f64]>, categorical: &[String], ignore: &[String]) -> Result<Self> {
        Self::learn_with(table, weights, categorical, ignore, |_| true, &Watch::default())
    }

    /// As [`Schema::learn`], but it looks for a [`Notation`] only in the columns whose position `may_be_times`.
    pub fn learn_with(
        table: &Table,
        weights: Option<&[f64]>,
        categorical: &[String],
        ignore: &[String],
        may_be_times: impl Fn(usize) -> bool,
        watch: &Watch,
    ) -> Result<Self> {
        for name in categorical.iter().chain(ignore) {
            table.column(name).map_err(|error| Error::Usage(error.to_string()))?;
        }
        let mut schema = Self::default();
        for (position, column) in table.columns().iter().enumerate() {
            watch.go_on().ok_or(Error::Stopped)?;
            let is_declared = categorical.contains(&column.name);
            let set_aside = if ignore.contains(&column.name) {
                Some(SetAside::Ignored)
            } else if is_declared {
                None
            } else {
                uninformative(column)
            };
            // Times as text are often all distinct, so only its name can make such a column an ID.
            let is_open = set_aside.is_none_or(|why| why.is_guess() && !named_like_an_id(&column.name));
            let seeks_notation = is_open && !is_declared && may_be_times(position);
            let notation = if seeks_notation { Notation::of(column) } else { None };
            let set_aside = if notation.is_some() { None } else { set_aside };
            let zone = Zone::of(column);
            let column = if notation.is_some() || zone.is_some() {
                on_clock(column, notation, zone.as_ref())?
            } else {
                column.clone()
            };
            let mut info = ColumnInfo {
                name: column.name.clone(),
                kind: column.kind(),
                set_aside,
                missing: (0..table.rows()).filter(|&row| column.is_missing(row)).count(),
                zone,
                notation,
                special_values: Vec::new(),
                are_special_values_given: false,
                spellings: Spellings::default(),
            };
            if set_aside.is_none() {
                if is_declared || info.kind == Kind::Category {
                    schema.variables.push(category_variable(position, &column));
                } else {
                    let cells = column.as_numbers(info.kind)?;
                    info.learn_stand_ins(&cells);
                    schema.variables.extend(info.learn_numbers(position, &cells, weights));
                }
            }
            schema.columns.push(info);
        }
        Ok(schema)
    }

    /// Learns the variables of a column of numbers or times again, after a change to its special values or spellings.
    pub(crate) fn learn_again(&mut self, column: usize, table: &Table, weights: Option<&[f64]>) -> Result<()> {
        let positions = self.variables_of(column);
        let cells = self.column_in(table, positions.start as u32)?.as_numbers(self.columns[column].kind)?;
        let variables = self.columns[column].learn_numbers(column, &cells, weights);
        self.variables.splice(positions, variables);
        Ok(())
    }
}

impl ColumnInfo {
    /// Finds the numbers that stand for no amount, or the times that stand for no date.
    fn learn_stand_ins(&mut self, cells: &[f64]) {
        match self.kind {
            Kind::Number => self.special_values = special_values(cells),
            Kind::Time => self.spellings.missing_times = Ends::of(cells).stand_in_dates(),
            Kind::Boolean | Kind::Category => {}
        }
    }

    /// Counts the gaps among its numbers or times, and gives their variables. The column stands at `position`.
    fn learn_numbers(&mut self, position: usize, cells: &Arc<Vec<f64>>, weights: Option<&[f64]>) -> Vec<Variable> {
        let cells = without(cells, &self.spellings.missing_times);
        self.missing = cells.iter().filter(|cell| cell.is_nan()).count();
        if self.kind == Kind::Time {
            return time_variables(position, &cells, weights);
        }
        let amounts = without(&cells, &self.special_values);
        vec![Variable { column: position, part: None, domain: Domain::of_numbers(&amounts, weights) }]
    }
}

/// The variable whose levels are the cells of the column at `position`.
fn category_variable(position: usize, column: &Column) -> Variable {
    let (codes, levels) = column.as_categories();
    let levels = in_search_order(sorted_levels(&codes, &levels));
    Variable { column: position, part: None, domain: Domain::Category { levels } }
}

/// A variable for each part of the times in the column at `position`. Days count from the earliest one's midnight.
fn time_variables(position: usize, times: &[f64], weights: Option<&[f64]>) -> Vec<Variable> {
    let (earliest, _) = stats::range(times);
    let earliest = if earliest.is_finite() { earliest } else { 0.0 };
    let origin = (earliest / SECONDS_PER_DAY).floor() * SECONDS_PER_DAY;
    let mut variables = Vec::new();
    for part in [DaysSince(origin), Month, Weekday, Hour, Yearday, TimeOfDay] {
        let values: Vec<f64> = times.iter().map(|&time| part.of(time)).collect();
        variables.push(Variable { column: position, part: Some(part), domain: Domain::of_numbers(&values, weights) });
    }
    variables
}

/// Spots columns that name rows instead of describing them.
fn uninformative(column: &Column) -> Option<SetAside> {
    let present = (0..column.rows()).filter(|&row| !column.is_missing(row)).count();
    if present < ROWS_TO_SPOT_IDS {
        return None;
    }
    match column.kind() {
        Kind::Category => {
            let (codes, levels) = column.as_categories();
            let levels = sorted_levels(&codes, &levels);
            let words: usize = levels.iter().map(|level| level.split_whitespace().count()).sum();
            if 2 * levels.len() > present && words >= 4 * levels.len() {
                Some(SetAside::FreeText)
            } else if 10 * levels.len() >= 9 * present {
                Some(SetAside::Identifier)
            } else {
                None
            }
        }
        // Distinct integers may as well be prices or a time step, so the name must agree.
        Kind::Number if named_like_an_id(&column.name) => {
            let values = stats::sorted(&column.as_numbers(Kind::Number).ok()?);
            let are_distinct = values.windows(2).all(|pair| pair[0] < pair[1]);
            (are_distinct && values.iter().all(|value| value.fract() == 0.0)).then_some(SetAside::Identifier)
        }
        _ => None,
    }
}

fn named_like_an_id(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
    ["id", "key", "index", "row", "rowid", "uid"].contains(&last_word)
        || lower == "unnamed: 0"
        || name.ends_with("Id")
        || name.ends_with("ID")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_does_not_order_the_levels() {
        let table = Table::new(vec![Column::categories("c", ["RED", "blue", "Green"].map(Some))], 3).unwrap();
        let schema = Schema::learn(&table, None, &[], &[]).unwrap();
        assert_eq!(schema.variable(0).levels().unwrap(), ["blue", "Green", "RED"]);
    }
}
