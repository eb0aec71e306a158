//! What a fit learns about the columns, and how later tables are read by it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::encode::on_clock;
use super::history::History;
use super::special::{Ends, special_values};
use super::spellings::without;
use super::time::TimePart::*;
use super::time::{SECONDS_PER_DAY, TimePart};
use super::{Column, Notation, Spellings, Table, Zone, level_number, sorted_levels, stats};
use crate::control::Watch;
use crate::{Error, Result};

/// An integer column with at most this many values serves both as a number and as levels.
const FEW_VALUES: usize = 32;
/// Below this many rows, distinct values say nothing about a column being an identifier.
const ROWS_TO_SPOT_IDS: usize = 30;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Numbers.
    Number,
    /// True or false, read as 1 or 0.
    Boolean,
    /// Dates or times.
    Time,
    /// Levels.
    Category,
}

/// Why a column is no input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetAside {
    /// The user asked for that.
    Ignored,
    /// Nearly every row has its own value.
    Identifier,
    /// Most rows have their own sentence.
    FreeText,
    /// Predictions are proportional to it.
    Exposure,
    /// It is added to the linear predictor.
    Offset,
}

impl SetAside {
    /// The reason in words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Ignored => "ignored on request",
            Self::Identifier => "looks like an ID",
            Self::FreeText => "looks like free text",
            Self::Exposure => "the exposure",
            Self::Offset => "the offset",
        }
    }

    /// Whether the user did not ask for it.
    pub fn is_guess(self) -> bool {
        matches!(self, Self::Identifier | Self::FreeText)
    }
}

/// One column of the training table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnInfo {
    /// The name as the user wrote it.
    pub name: String,
    /// What its cells held. Numbers that were declared categorical stay `Number`, and their variable has levels.
    pub kind: Kind,
    /// Why it has no variable, if it has none.
    pub set_aside: Option<SetAside>,
    /// How many training cells were empty.
    pub missing: usize,
    /// The clock of its times, if they had offsets. Later times are moved to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<Zone>,
    /// Set where numbers or text were taken for times, which makes the kind `Time`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notation: Option<Notation>,
    /// The numbers that stand for something other than an amount, ascending. Each has its own effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub special_values: Vec<f64>,
    /// Whether the user gave those. Otherwise they were looked for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub are_special_values_given: bool,
    /// The cells that stand for a missing one, or for another level.
    #[serde(default, skip_serializing_if = "Spellings::is_empty")]
    pub spellings: Spellings,
}

impl ColumnInfo {
    /// Whether a fit reads it: as an input, an exposure or an offset.
    pub fn is_read(&self) -> bool {
        matches!(self.set_aside, None | Some(SetAside::Exposure | SetAside::Offset))
    }

    /// Counts the gaps among its numbers or times, and gives their variables. The column stands at `position`.
    fn learn_numbers(&mut self, position: usize, cells: &Arc<Vec<f64>>, weights: Option<&[f64]>) -> Vec<Variable> {
        let cells = without(cells, &self.spellings.missing_times);
        self.missing = cells.iter().filter(|cell| cell.is_nan()).count();
        let variable =
            |part, values: &[f64]| Variable { column: position, part, domain: number_domain(values, weights) };
        if self.kind != Kind::Time {
            return vec![variable(None, &without(&cells, &self.special_values))];
        }
        let first = Some(stats::range(&cells).0).filter(|first| first.is_finite()).unwrap_or(0.0);
        let origin = (first / SECONDS_PER_DAY).floor() * SECONDS_PER_DAY;
        let of_part =
            |part: TimePart| variable(Some(part), &cells.iter().map(|&time| part.of(time)).collect::<Vec<_>>());
        [DaysSince(origin), Month, Weekday, Hour, Yearday, TimeOfDay].map(of_part).into()
    }
}

/// The values of a variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    /// A number. Its column's special values count in none of these.
    Number {
        /// What a missing cell or a special value reads as in arithmetic.
        median: f64,
        /// The least and greatest training value.
        range: (f64, f64),
        /// Every training value in ascending order, where they are a few integers; otherwise empty.
        values: Vec<f64>,
    },
    /// A category, whose code is a position in `levels`.
    Category {
        /// The training levels.
        levels: Vec<String>,
    },
}

/// What a formula's leaf refers to: a column, or one part of a time column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// Position in [`Schema::columns`].
    pub column: usize,
    /// The part, for a time column.
    pub part: Option<TimePart>,
    /// Its values.
    pub domain: Domain,
}

impl Variable {
    /// The levels of a category.
    pub fn levels(&self) -> Option<&[String]> {
        match &self.domain {
            Domain::Category { levels } => Some(levels),
            Domain::Number { .. } => None,
        }
    }

    /// The median of a number.
    pub fn median(&self) -> Option<f64> {
        match self.domain {
            Domain::Number { median, .. } => Some(median),
            Domain::Category { .. } => None,
        }
    }

    /// Whether it counts the days of a date.
    pub fn is_elapsed(&self) -> bool {
        matches!(self.part, Some(TimePart::DaysSince(_)))
    }

    /// Of a part of a date that comes round: the two values that are the same point of it.
    pub fn cycle(&self) -> Option<(f64, f64)> {
        self.part.and_then(TimePart::cycle)
    }

    /// Whether the training rows held two different values.
    pub fn varies(&self) -> bool {
        match &self.domain {
            Domain::Number { range, .. } => range.0 < range.1,
            Domain::Category { levels } => levels.len() > 1,
        }
    }
}

/// The columns of the training table and the variables that they offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// Every input column, in order.
    pub columns: Vec<ColumnInfo>,
    /// The variables, in the order of their columns.
    pub variables: Vec<Variable>,
    /// With a `time`: how the last columns are worked out from earlier rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<Box<History>>,
}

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
            let (name, declared) = (column.name.clone(), categorical.contains(&column.name));
            let set_aside = match ignore.contains(&name) {
                true => Some(SetAside::Ignored),
                false => uninformative(column).filter(|_| !declared),
            };
            // Times as text are often all distinct, so only its name can make such a column an ID.
            let is_open = set_aside.is_none_or(|why| why.is_guess() && !named_like_an_id(&name));
            let notation = (is_open && !declared && may_be_times(position)).then(|| Notation::of(column)).flatten();
            let (set_aside, zone) = (set_aside.filter(|_| notation.is_none()), Zone::of(column));
            let column = &match notation.is_some() || zone.is_some() {
                true => on_clock(column, notation, zone.as_ref())?,
                false => column.clone(),
            };
            let missing = (0..table.rows()).filter(|&row| column.is_missing(row)).count();
            let mut info = ColumnInfo {
                name,
                kind: column.kind(),
                set_aside,
                missing,
                zone,
                notation,
                special_values: Vec::new(),
                are_special_values_given: false,
                spellings: Spellings::default(),
            };
            if set_aside.is_none() && (declared || info.kind == Kind::Category) {
                let (codes, levels) = column.as_categories();
                let domain = Domain::Category { levels: in_search_order(sorted_levels(&codes, &levels)) };
                schema.variables.push(Variable { column: position, part: None, domain });
            } else if set_aside.is_none() {
                let cells = column.as_numbers(info.kind)?;
                match info.kind {
                    Kind::Number => info.special_values = special_values(&cells),
                    Kind::Time => info.spellings.missing_times = Ends::of(&cells).stand_in_dates(),
                    Kind::Boolean | Kind::Category => {}
                }
                schema.variables.extend(info.learn_numbers(position, &cells, weights));
            }
            schema.columns.push(info);
        }
        Ok(schema)
    }

    /// Learns the variables of a column of numbers or times again, after a change to its special values or spellings.
    pub(crate) fn learn_again(&mut self, column: usize, table: &Table, weights: Option<&[f64]>) -> Result<()> {
        let variables = self.variables_of(column);
        let cells = self.column_in(table, variables.start as u32)?.as_numbers(self.columns[column].kind)?;
        self.variables.splice(variables, self.columns[column].learn_numbers(column, &cells, weights));
        Ok(())
    }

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
        let first = self.variables.partition_point(|variable| variable.column < column);
        let variable = self.variables.get(first).filter(|variable| variable.column == column);
        self.columns[column].kind == Kind::Time
            && variable.is_some_and(|variable| match &variable.domain {
                Domain::Number { range, .. } => variable.part == Some(TimePart::DaysSince(0.0)) && range.1 <= 1.0,
                Domain::Category { levels } => levels.iter().all(|level| level.starts_with("1970-01-01")),
            })
    }

    /// The column behind a variable.
    pub fn column_of(&self, variable: u32) -> &ColumnInfo {
        &self.columns[self.variable(variable).column]
    }

    /// A variable by its number.
    pub fn variable(&self, variable: u32) -> &Variable {
        &self.variables[variable as usize]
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

/// Sorted levels, put in the order that the search follows. The case of a level must not change the model.
pub(crate) fn in_search_order(mut levels: Vec<String>) -> Vec<String> {
    if levels.iter().any(|level| level_number(level).is_none()) {
        levels.sort_by_cached_key(|level| level.to_lowercase());
    }
    levels
}

/// The distinct numbers in ascending order, where they are a few integers.
pub(super) fn few_values(numbers: &[f64]) -> Option<Vec<f64>> {
    let mut values: Vec<f64> = Vec::new();
    for &number in numbers.iter().filter(|number| !number.is_nan()) {
        if let Err(position) = values.binary_search_by(|value| value.total_cmp(&(number + 0.0))) {
            if number.fract() != 0.0 || number.abs() > 1e6 || values.len() == FEW_VALUES {
                return None;
            }
            values.insert(position, number + 0.0);
        }
    }
    Some(values)
}

fn number_domain(numbers: &[f64], weights: Option<&[f64]>) -> Domain {
    let values = few_values(numbers).unwrap_or_default();
    let range = Some(stats::range(numbers)).filter(|(low, high)| low <= high).unwrap_or((0.0, 0.0));
    Domain::Number { median: stats::median(numbers, weights), range, values }
}

/// Spots columns that name rows instead of describing them.
fn uninformative(column: &Column) -> Option<SetAside> {
    let present = (0..column.rows()).filter(|&row| !column.is_missing(row)).count();
    match column.kind() {
        _ if present < ROWS_TO_SPOT_IDS => None,
        Kind::Category => {
            let (codes, levels) = column.as_categories();
            let levels = sorted_levels(&codes, &levels);
            let words: usize = levels.iter().map(|level| level.split_whitespace().count()).sum();
            if 2 * levels.len() > present && words >= 4 * levels.len() {
                Some(SetAside::FreeText)
            } else {
                (10 * levels.len() >= 9 * present).then_some(SetAside::Identifier)
            }
        }
        // Distinct integers may as well be prices or a time step, so the name must agree.
        Kind::Number if named_like_an_id(&column.name) => {
            let values = stats::sorted(&column.as_numbers(Kind::Number).ok()?);
            let distinct = values.windows(2).all(|pair| pair[0] < pair[1]);
            (distinct && values.iter().all(|value| value.fract() == 0.0)).then_some(SetAside::Identifier)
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
