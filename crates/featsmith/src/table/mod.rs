//! Typed columns, the schema learned from them, the target, the folds, and matrices.

mod bags;
mod codes;
mod column;
mod column_info;
mod coordinates;
mod data;
mod folds;
pub mod history;
mod learn;
mod levels;
mod matching;
mod matrix;
pub mod names;
mod natural;
mod notation;
mod offset;
mod origin;
mod quoting;
mod reading;
pub mod related;
mod rows;
mod sampling_units;
mod schema;
mod special;
mod spellings;
mod split;
pub mod stats;
mod target;
mod time;
mod tokens;
mod variable;
mod zone;
mod zoned;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::bags::Bags;
pub use self::codes::{are_codes, whole_codes};
pub use self::column::{Cells, Column, Kind};
pub use self::column_info::{ColumnInfo, SetAside};
pub use self::data::{Data, Real, UNSEEN};
pub use self::folds::{Fold, entity_folds, forward_folds, starts_in_later_half};
pub(crate) use self::learn::{Declared, named_like_an_id};
pub use self::levels::{MISSING, level_number, number_text};
pub(crate) use self::levels::{in_search_order, level_value, sorted_levels};
pub(crate) use self::matching::match_levels;
pub use self::matrix::Matrix;
pub use self::natural::natural_key;
pub use self::notation::Notation;
pub use self::offset::offset_text;
pub use self::origin::Origin;
pub use self::quoting::{OPERATOR_NAMES, quote_name};
pub use self::rows::{all_rows, evenly_spaced, gather};
pub use self::sampling_units::{Partition, SamplingUnits};
pub use self::schema::Schema;
pub(crate) use self::special::Ends;
pub use self::special::special_values;
pub use self::spellings::Spellings;
pub(crate) use self::spellings::{union, without};
pub use self::split::{FoldRule, Split};
pub use self::target::{MOST_CLASSES, Target, TargetInfo, Task};
pub use self::time::{SECONDS_PER_DAY, TimePart, date_text, parse_date, parse_period, parse_time_of_day};
pub(crate) use self::time::{civil, month};
pub use self::tokens::{FEWEST_TOKEN_ROWS, TokenKind, Vocabulary, is_unspaced};
pub(crate) use self::variable::few_values;
pub use self::variable::{Domain, Variable};
pub use self::zone::{Zone, stated_offset};
pub(crate) use self::zoned::on_clock;
use crate::error::suggestion;
use crate::{Error, Result};

/// Columns of one length with distinct names.
#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<Column>,
    /// Each name's place among the columns.
    positions: Arc<HashMap<String, usize>>,
    rows: usize,
}

impl Table {
    /// Checks the names and the lengths. `rows` is given apart, since a table may have no column.
    pub fn new(columns: Vec<Column>, rows: usize) -> Result<Self> {
        let mut positions = HashMap::with_capacity(columns.len());
        for (position, column) in columns.iter().enumerate() {
            let name = &column.name;
            if positions.insert(name.clone(), position).is_some() {
                return Err(Error::Data(format!("two columns are named `{name}`; rename one of them")));
            }
            if column.rows() != rows {
                return Err(Error::Data(format!("column `{name}` has {} rows, not {rows}", column.rows())));
            }
        }
        Ok(Self { columns, positions: Arc::new(positions), rows })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column of that name, or an error with a suggestion.
    pub fn column(&self, name: &str) -> Result<&Column> {
        if let Some(&position) = self.positions.get(name) {
            return Ok(&self.columns[position]);
        }
        let hint = suggestion(name, self.columns.iter().map(|column| column.name.as_str()));
        Err(Error::Data(format!("there is no column `{name}`{hint}")))
    }

    /// The same rows with further columns.
    pub fn with(&self, more: impl IntoIterator<Item = Column>) -> Result<Self> {
        Self::new(self.columns.iter().cloned().chain(more).collect(), self.rows)
    }

    /// Takes a column out of the table.
    pub fn remove(&mut self, name: &str) -> Result<Column> {
        let column = self.column(name)?.clone();
        self.columns.retain(|column| column.name != name);
        *self = Self::new(std::mem::take(&mut self.columns), self.rows)?;
        Ok(column)
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let columns = self.columns.iter().map(|column| column.take(rows)).collect();
        Self { columns, positions: Arc::clone(&self.positions), rows: rows.len() }
    }
}
