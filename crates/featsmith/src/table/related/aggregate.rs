//! One value for each main row, from the rows of a related table that belong to it.

use serde::{Deserialize, Serialize};

use crate::table::level_number;

/// A statistic of some of the matching rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Aggregate {
    /// The position of the table's link.
    pub table: usize,
    /// What is taken of the rows.
    pub statistic: Statistic,
    /// What it reads of each.
    pub subject: Subject,
    /// The greatest age of a row at the cutoff, in milliseconds.
    pub window: Option<i64>,
    /// What a row must meet.
    pub condition: Option<Condition>,
}

/// A column of a related table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldId {
    /// The position of the table's link.
    pub table: usize,
    /// The position among that link's fields.
    pub position: usize,
}

/// What a statistic reads of each row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// Only that it is there, and its time.
    Rows,
    /// A cell. Rows in which it is empty are passed over.
    Field(FieldId),
    /// Whether it meets a condition.
    Test(Condition),
}

/// A comparison of a cell with a level or a threshold. An empty cell meets none.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Condition {
    /// The cell's column.
    pub field: FieldId,
    /// How the two compare.
    pub comparison: Comparison,
    /// The level, or the number in its shortest form.
    pub value: String,
}

/// How a cell must compare with a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Comparison {
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    Greater,
}

/// What is taken of the matching rows. Of no rows, counts and sums are 0 and the others are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    /// The cell of the one matching row.
    Cell,
    /// The days from the date in that cell to the cutoff.
    DaysSince,
    /// The number of rows.
    Count,
    /// The days from the latest row to the cutoff.
    DaysSinceLast,
    /// The days from the earliest row to the cutoff.
    DaysSinceFirst,
    /// The share of the rows that meet a condition.
    Share,
    /// The number of different values.
    Distinct,
    /// The sum.
    Sum,
    /// The mean.
    Mean,
    /// The least value.
    Min,
    /// The greatest value.
    Max,
    /// The population standard deviation.
    Std,
    /// The mean of the latest rows that have a value.
    Last,
    /// The slope of the least-squares line, for each day. It is missing unless two times differ.
    Trend,
}

impl Aggregate {
    /// A statistic of all rows before the cutoff.
    pub fn new(table: usize, statistic: Statistic, subject: Subject) -> Self {
        Self { table, statistic, subject, window: None, condition: None }
    }

    /// The columns that it reads, beside keys and times.
    pub fn fields(&self) -> impl Iterator<Item = FieldId> {
        self.subject.field().into_iter().chain(self.condition.iter().map(|condition| condition.field))
    }
}

impl Subject {
    /// The column that it reads.
    pub fn field(&self) -> Option<FieldId> {
        match self {
            Self::Rows => None,
            Self::Field(field) | Self::Test(Condition { field, .. }) => Some(*field),
        }
    }
}

impl Condition {
    /// The number that its value spells, or else NaN.
    pub fn number(&self) -> f64 {
        level_number(&self.value).unwrap_or(f64::NAN)
    }
}

impl Comparison {
    /// A sign that begins another comes after it.
    pub const ALL: [Self; 6] = [Self::Equal, Self::Unequal, Self::AtMost, Self::AtLeast, Self::Less, Self::Greater];

    /// As a formula writes it.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::AtMost => "<=",
            Self::AtLeast => ">=",
            Self::Less => "<",
            Self::Greater => ">",
        }
    }

    /// Whether it needs an order, which levels lack.
    pub fn needs_order(self) -> bool {
        !matches!(self, Self::Equal | Self::Unequal)
    }

    /// Whether a cell compares so with a value. NaN is an empty cell.
    #[inline]
    pub fn holds(self, cell: f64, value: f64) -> bool {
        match self {
            Self::Equal => cell == value,
            Self::Unequal => cell != value && !cell.is_nan(),
            Self::AtMost => cell <= value,
            Self::AtLeast => cell >= value,
            Self::Less => cell < value,
            Self::Greater => cell > value,
        }
    }
}

impl Statistic {
    /// Those that a formula calls by name.
    pub const CALLED: [Self; 13] = [
        Self::DaysSince,
        Self::Count,
        Self::DaysSinceLast,
        Self::DaysSinceFirst,
        Self::Share,
        Self::Distinct,
        Self::Sum,
        Self::Mean,
        Self::Min,
        Self::Max,
        Self::Std,
        Self::Last,
        Self::Trend,
    ];

    /// As a formula writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cell => "cell",
            Self::DaysSince => "days_since",
            Self::Count => "count",
            Self::DaysSinceLast => "days_since_last",
            Self::DaysSinceFirst => "days_since_first",
            Self::Share => "share",
            Self::Distinct => "distinct",
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Min => "min",
            Self::Max => "max",
            Self::Std => "std",
            Self::Last => "last",
            Self::Trend => "trend",
        }
    }

    /// Whether it reads the one row of a lookup.
    pub fn is_of_one_row(self) -> bool {
        matches!(self, Self::Cell | Self::DaysSince)
    }

    /// Whether its subject is [`Subject::Rows`].
    pub fn is_of_rows(self) -> bool {
        matches!(self, Self::Count | Self::DaysSinceLast | Self::DaysSinceFirst)
    }

    /// Whether it needs each row's time.
    pub fn needs_time(self) -> bool {
        matches!(self, Self::DaysSinceLast | Self::DaysSinceFirst | Self::Last | Self::Trend)
    }

    /// Whether it is 0 of no rows.
    pub fn is_total(self) -> bool {
        matches!(self, Self::Count | Self::Sum | Self::Distinct)
    }
}
