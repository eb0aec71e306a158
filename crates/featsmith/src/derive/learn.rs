//! Learns a schema from the training table: the variables of each column, and their domains.

use std::sync::Arc;

use super::date_parts::time_variables;
use crate::control::Watch;
use crate::table::{
    Column, ColumnInfo, Declared, Domain, Kind, Schema, Table, Variable, in_search_order, sorted_levels, without,
};
use crate::{Error, Result};

impl Schema {
    /// Learns kinds, medians and levels. A column named in `categorical` is never set aside.
    pub fn learn(table: &Table, weights: Option<&[f64]>, categorical: &[String], ignore: &[String]) -> Result<Self> {
        Self::learn_with(table, weights, categorical, ignore, |_| true, &Watch::default())
    }

    /// As [`Schema::learn`], but it looks for a [`Notation`](crate::table::Notation) only in the columns whose
    /// position `may_be_times`.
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
            let declared = Declared {
                is_ignored: ignore.contains(&column.name),
                is_categorical: categorical.contains(&column.name),
                may_be_times: may_be_times(position),
            };
            let (mut info, column) = ColumnInfo::learn(column, declared)?;
            if info.set_aside.is_none() {
                if declared.is_categorical || info.kind == Kind::Category {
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
    /// Counts the gaps among its numbers or times, and gives their variables. The column stands at `position`.
    fn learn_numbers(&mut self, position: usize, cells: &Arc<Vec<f64>>, weights: Option<&[f64]>) -> Vec<Variable> {
        let cells = without(cells, &self.spellings.missing_times);
        self.missing = cells.iter().filter(|cell| cell.is_nan()).count();
        if self.kind == Kind::Time {
            return time_variables(position, &cells, weights);
        }
        let amounts = without(&cells, &self.special_values);
        vec![Variable::of_column(position, Domain::of_numbers(&amounts, weights))]
    }
}

/// The variable whose levels are the cells of the column at `position`.
fn category_variable(position: usize, column: &Column) -> Variable {
    let (codes, levels) = column.as_categories();
    let levels = in_search_order(sorted_levels(&codes, &levels));
    Variable::of_column(position, Domain::Category { levels })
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
