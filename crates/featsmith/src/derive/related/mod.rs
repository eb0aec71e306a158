//! Works out aggregates of related tables, from the rows that each main row may see.

mod branch;
mod coverage;
mod finding;
mod keys;
mod selection;
mod settling;
mod statistics;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::branch::Branch;
pub use self::coverage::Coverage;
pub use self::finding::{Declared, TableTime, may_be_key};
pub use self::keys::key_hashes;
pub use self::selection::Selection;
pub use self::settling::{Settled, Settling};
use crate::control::Watch;
use crate::error::suggestion;
use crate::table::related::{RelatedVariable, Relations};
use crate::table::{Column, Table};
use crate::threads::each;
use crate::{Error, Result};

/// Related tables in memory, each with its name.
#[derive(Clone, Debug, Default)]
pub struct Tables(pub Vec<(String, Table)>);

/// Some variables on some main rows.
#[derive(Default, Serialize, Deserialize)]
pub struct Derived {
    /// One for each variable.
    pub columns: Vec<Column>,
    /// How well each table that they aggregate covers those rows.
    pub coverage: Vec<Coverage>,
}

/// Where the rows of related tables are: in memory, or spread over the caller's machines.
pub trait RelatedRows: Sync {
    /// Each table with all its columns, and some or all of its rows.
    fn heads(&self) -> Result<Tables>;

    /// Each table with at least the rows that belong to those of `main`.
    fn reached(&self, relations: &Relations, main: &Table) -> Result<Tables>;

    /// The variables on the rows of `main`. It is [`Error::Stopped`] if `watch` stops first.
    fn derive(
        &self,
        relations: &Relations,
        variables: &[&RelatedVariable],
        main: &Table,
        watch: &Watch,
    ) -> Result<Derived>;
}

impl RelatedRows for Tables {
    fn heads(&self) -> Result<Tables> {
        Ok(self.clone())
    }

    fn reached(&self, _: &Relations, _: &Table) -> Result<Tables> {
        Ok(self.clone())
    }

    fn derive(
        &self,
        relations: &Relations,
        variables: &[&RelatedVariable],
        main: &Table,
        watch: &Watch,
    ) -> Result<Derived> {
        self.require_columns(relations, variables)?;
        let mut columns = vec![Column::numbers("", Vec::new()); variables.len()];
        let mut coverage = Vec::new();
        // One table at a time, so that only one is held in sorted order.
        for table in 0..relations.links.len() {
            let is_of_table = |&position: &usize| variables[position].aggregate.table == table;
            let positions: Vec<usize> = (0..variables.len()).filter(is_of_table).collect();
            if positions.is_empty() {
                continue;
            }
            watch.go_on().ok_or(Error::Stopped)?;
            let branch = Branch::new(relations, self, main, table)?;
            let derive = |&position: &usize| {
                watch.go_on().ok_or(Error::Stopped)?;
                branch.column(variables[position])
            };
            for (&position, column) in positions.iter().zip(each(&positions, derive)) {
                columns[position] = column?;
            }
            coverage.push(branch.coverage()?);
        }
        Ok(Derived { columns, coverage })
    }
}

impl Tables {
    /// The table of this name.
    pub fn named(&self, name: &str) -> Result<&Table> {
        if let Some((_, table)) = self.0.iter().find(|(given, _)| given == name) {
            return Ok(table);
        }
        let hint = suggestion(name, self.0.iter().map(|(given, _)| given.as_str()));
        Err(Error::Data(format!("the related table `{name}` was not given{hint}")))
    }

    /// A column of the table of this name.
    fn column(&self, table: &str, column: &str) -> Result<&Column> {
        self.named(table)?.column(column).map_err(|error| in_table(table, error))
    }

    /// Refuses at once tables that lack what the variables read.
    fn require_columns(&self, relations: &Relations, variables: &[&RelatedVariable]) -> Result<()> {
        let aggregates: Vec<_> = variables.iter().map(|variable| &variable.aggregate).collect();
        for (table, link) in relations.links.iter().enumerate() {
            for name in relations.columns_read(table, &aggregates) {
                self.column(&link.name, name)?;
            }
        }
        Ok(())
    }
}

impl Relations {
    /// The tick of each main row's cutoff, if there is one.
    pub fn cutoffs(&self, main: &Table) -> Result<Option<Arc<Vec<i64>>>> {
        let Some(cutoff) = &self.cutoff else { return Ok(None) };
        let column = main.column(&cutoff.column.name)?;
        let mut ticks = Vec::with_capacity(main.rows());
        for (row, &seconds) in self.clock.seconds(column, &cutoff.column)?.iter().enumerate() {
            let fault = || column.fault(row, "this column is the cutoff, so it must not be empty");
            ticks.push(self.clock.tick(seconds).ok_or_else(fault)? - cutoff.lead);
        }
        Ok(Some(Arc::new(ticks)))
    }
}

/// An error about a column or a cell, as one about a related table. It must not pass for one about the main table.
fn in_table(name: &str, error: Error) -> Error {
    Error::Data(format!("related table `{name}`: {error}"))
}
