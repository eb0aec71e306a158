//! Typed columns, the schema learned from them, the target, the folds, and matrices.

mod census;
mod codes;
mod data;
mod encode;
mod folds;
pub mod history;
mod matrix;
pub mod names;
mod notation;
mod precision;
mod sampling_units;
mod schema;
mod special;
mod spellings;
pub mod stats;
mod target;
mod time;
mod zone;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::census::Census;
pub use self::codes::{are_codes, whole_codes};
pub use self::data::{Data, Real, UNSEEN};
pub use self::folds::{Fold, FoldRule, Split, entity_folds, forward_folds};
pub use self::matrix::Matrix;
pub use self::notation::Notation;
pub use self::sampling_units::{Partition, SamplingUnits};
pub(crate) use self::schema::in_search_order;
pub use self::schema::{ColumnInfo, Domain, Kind, Schema, SetAside, Variable};
pub use self::special::special_values;
pub use self::spellings::Spellings;
pub(crate) use self::spellings::union;
pub use self::target::{MOST_CLASSES, Target, TargetInfo, Task};
pub use self::time::{SECONDS_PER_DAY, TimePart, date_text, parse_date, parse_period, parse_time_of_day};
pub use self::zone::{Zone, stated_offset};
use crate::error::suggestion;
use crate::memory::claim;
use crate::sorting::SortByNumber;
use crate::{Error, Result};

/// The code of a missing category.
pub const MISSING: u32 = u32::MAX;

/// One column's cells. NaN marks a missing number, Boolean or time. Cloning shares the storage.
#[derive(Clone, Debug)]
pub enum Cells {
    /// Numbers.
    Numbers(Arc<Vec<f64>>),
    /// 0 for false and 1 for true.
    Booleans(Arc<Vec<f64>>),
    /// Seconds since 1970-01-01 00:00 on the wall clock.
    Times(Arc<Vec<f64>>),
    /// Times that know their offset from UTC. [`Cells::instants`] and [`Cells::with_offsets`] make them.
    Zoned {
        /// As in [`Cells::Times`], each on its own clock.
        clocks: Arc<Vec<f64>>,
        /// The seconds by which each clock is ahead of UTC, where that is known.
        offsets: Arc<Vec<Option<i32>>>,
        /// The zone of them all, where the source names one.
        zone: Option<Zone>,
    },
    /// Text.
    Categories {
        /// Positions in `levels`, or [`MISSING`].
        codes: Arc<Vec<u32>>,
        /// The distinct texts, in any order.
        levels: Arc<Vec<String>>,
    },
}

impl Cells {
    /// The numbers, Booleans or wall clocks, unless the cells are text.
    pub fn values(&self) -> Option<&Arc<Vec<f64>>> {
        match self {
            Self::Numbers(values) | Self::Booleans(values) | Self::Times(values) => Some(values),
            Self::Zoned { clocks, .. } => Some(clocks),
            Self::Categories { .. } => None,
        }
    }
}

/// A named column.
#[derive(Clone, Debug)]
pub struct Column {
    /// The name as the user wrote it.
    pub name: String,
    /// The cells.
    pub cells: Cells,
}

impl Column {
    /// A column of numbers.
    pub fn numbers(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), cells: Cells::Numbers(Arc::new(values)) }
    }

    /// A column of text.
    pub fn categories<S: AsRef<str>>(name: impl Into<String>, texts: impl IntoIterator<Item = Option<S>>) -> Self {
        let mut known: HashMap<String, u32> = HashMap::new();
        let mut levels = Vec::new();
        let mut code = |text: &str| {
            known.get(text).copied().unwrap_or_else(|| {
                known.insert(text.to_owned(), levels.len() as u32);
                levels.push(text.to_owned());
                levels.len() as u32 - 1
            })
        };
        let codes = texts.into_iter().map(|text| text.map_or(MISSING, |text| code(text.as_ref()))).collect();
        Self { name: name.into(), cells: Cells::Categories { codes: Arc::new(codes), levels: Arc::new(levels) } }
    }

    /// The number of cells.
    pub fn rows(&self) -> usize {
        match &self.cells {
            Cells::Numbers(values)
            | Cells::Booleans(values)
            | Cells::Times(values)
            | Cells::Zoned { clocks: values, .. } => values.len(),
            Cells::Categories { codes, .. } => codes.len(),
        }
    }

    /// The kind of the cells.
    pub fn kind(&self) -> Kind {
        match self.cells {
            Cells::Numbers(_) => Kind::Number,
            Cells::Booleans(_) => Kind::Boolean,
            Cells::Times(_) | Cells::Zoned { .. } => Kind::Time,
            Cells::Categories { .. } => Kind::Category,
        }
    }

    /// Whether the cell is empty.
    pub fn is_missing(&self, row: usize) -> bool {
        match &self.cells {
            Cells::Numbers(values)
            | Cells::Booleans(values)
            | Cells::Times(values)
            | Cells::Zoned { clocks: values, .. } => values[row].is_nan(),
            Cells::Categories { codes, .. } => codes[row] == MISSING,
        }
    }

    /// The cell as text: numbers in their shortest form, `true` or `false`, and times in ISO 8601.
    pub fn text(&self, row: usize) -> Option<String> {
        (!self.is_missing(row)).then(|| match &self.cells {
            Cells::Numbers(values) => number_text(values[row]),
            Cells::Booleans(values) => (values[row] != 0.0).to_string(),
            Cells::Times(values) | Cells::Zoned { clocks: values, .. } => date_text(values[row]),
            Cells::Categories { codes, levels } => levels[codes[row] as usize].clone(),
        })
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let cells = match &self.cells {
            Cells::Numbers(values) => Cells::Numbers(Arc::new(gather(values, rows))),
            Cells::Booleans(values) => Cells::Booleans(Arc::new(gather(values, rows))),
            Cells::Times(values) => Cells::Times(Arc::new(gather(values, rows))),
            Cells::Zoned { clocks, offsets, zone } => {
                Cells::with_offsets(gather(clocks, rows), gather(offsets, rows), zone.clone())
            }
            Cells::Categories { codes, levels } => {
                Cells::Categories { codes: Arc::new(gather(codes, rows)), levels: Arc::clone(levels) }
            }
        };
        Self { name: self.name.clone(), cells }
    }

    /// Codes and levels, whatever the cells hold.
    pub fn as_categories(&self) -> (Arc<Vec<u32>>, Arc<Vec<String>>) {
        match &self.cells {
            Cells::Categories { codes, levels } => (Arc::clone(codes), Arc::clone(levels)),
            _ => Self::categories("", (0..self.rows()).map(|row| self.text(row))).as_categories(),
        }
    }

    /// Finite numbers or NaN, whatever the cells hold. Text must spell a number, a Boolean or, for `Time`, a date.
    pub fn as_numbers(&self, kind: Kind) -> Result<Arc<Vec<f64>>> {
        let values = match &self.cells {
            Cells::Numbers(values)
            | Cells::Booleans(values)
            | Cells::Times(values)
            | Cells::Zoned { clocks: values, .. } => {
                let mismatch = (kind == Kind::Time) != (self.kind() == Kind::Time);
                match values.iter().position(|value| !value.is_nan()) {
                    Some(row) if mismatch => return Err(self.not_a(kind, row)),
                    _ => Arc::clone(values),
                }
            }
            Cells::Categories { codes, levels } => {
                let parse = if kind == Kind::Time { parse_date } else { level_number };
                let parsed: Vec<Option<f64>> = levels.iter().map(|level| parse(level)).collect();
                let value = |(row, &code): (usize, &u32)| match code {
                    MISSING => Ok(f64::NAN),
                    code => parsed[code as usize].ok_or_else(|| self.not_a(kind, row)),
                };
                Arc::new(codes.iter().enumerate().map(value).collect::<Result<_>>()?)
            }
        };
        match values.iter().position(|value| value.is_infinite()) {
            Some(row) => Err(self.fault(row, "the value is infinity; make it finite or leave the cell empty")),
            None => Ok(values),
        }
    }

    /// Those of the `rows` that hold none of these numbers.
    pub fn rows_without(&self, numbers: &[f64], rows: Vec<u32>) -> Result<Vec<u32>> {
        if numbers.is_empty() {
            return Ok(rows);
        }
        let cells = self.take(&rows).as_numbers(Kind::Number).map_err(|error| error.among(&rows))?;
        Ok(rows.into_iter().zip(&*cells).filter(|(_, cell)| !numbers.contains(cell)).map(|(row, _)| row).collect())
    }

    /// An error about one cell.
    pub fn fault(&self, row: usize, problem: impl Into<String>) -> Error {
        Error::Cell { row, column: self.name.clone(), problem: problem.into() }
    }

    fn not_a(&self, kind: Kind, row: usize) -> Error {
        let expected = if kind == Kind::Time { "a date" } else { "a number" };
        self.fault(row, format!("expected {expected}, found {:?}", self.text(row).unwrap_or_default()))
    }
}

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
        self.positions.get(name).map(|&position| &self.columns[position]).ok_or_else(|| {
            let hint = suggestion(name, self.columns.iter().map(|column| column.name.as_str()));
            Error::Data(format!("there is no column `{name}`{hint}"))
        })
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

/// `values` at `rows`.
pub fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    claim::<T>(rows.len());
    rows.iter().map(|&row| values[row as usize]).collect()
}

/// `0..count` as row numbers.
pub fn all_rows(count: usize) -> Vec<u32> {
    claim::<u32>(count);
    (0..count as u32).collect()
}

/// The shortest text that reads back as `value`: `3`, `0.25`, `1.5e-7`.
pub fn number_text(value: f64) -> String {
    if value == 0.0 {
        "0".to_owned()
    } else if (1e-5..1e16).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// The number that a level spells, with `true` as 1 and `false` as 0. Equal values are one level.
pub fn level_number(level: &str) -> Option<f64> {
    match level.trim() {
        text if text.eq_ignore_ascii_case("true") => Some(1.0),
        text if text.eq_ignore_ascii_case("false") => Some(0.0),
        text => text.parse().ok().filter(|value: &f64| value.is_finite()),
    }
}

/// The levels that occur, by value where all are numbers and else by text.
pub(crate) fn sorted_levels(codes: &[u32], levels: &[String]) -> Vec<String> {
    let mut occurs = vec![false; levels.len()];
    codes.iter().filter(|&&code| code != MISSING).for_each(|&code| occurs[code as usize] = true);
    let mut sorted: Vec<String> = levels.iter().zip(occurs).filter(|pair| pair.1).map(|pair| pair.0.clone()).collect();
    sorted.sort();
    sorted.dedup();
    if sorted.iter().all(|level| level_number(level).is_some()) {
        sorted.sort_ascending(|item| level_number(item).unwrap_or(0.0));
    }
    sorted
}

/// The number by which a level that is not known by its text may find another. A long run of digits has none, since
/// two such codes may differ only in digits that a float lacks.
pub(crate) fn level_value(level: &str) -> Option<f64> {
    level_number(level).filter(|number| number.abs() < 9e15 || level.contains(['.', 'e', 'E']))
}

/// For each of `found`, its position in `known`: by text, or else by the value that it spells.
fn match_levels(found: &[String], known: &[String]) -> Vec<Option<u32>> {
    let key = |number: f64| (number + 0.0).to_bits();
    let by_text: HashMap<&str, u32> = known.iter().map(String::as_str).zip(0..).collect();
    let by_value: HashMap<u64, u32> =
        known.iter().zip(0..).filter_map(|(level, i)| Some((key(level_number(level)?), i))).collect();
    let place = |level: &String| by_text.get(level.as_str()).or_else(|| by_value.get(&key(level_value(level)?)));
    let fractions = precision::Fractions::of(known);
    found.iter().map(|level| place(level).copied().or_else(|| fractions.find(level))).collect()
}
