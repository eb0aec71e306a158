//! The variables that columns offer to a formula, and their values.

use serde::{Deserialize, Serialize};

use super::{TimePart, Vocabulary, stats};

/// An integer column with at most this many values serves both as a number and as levels.
const FEW_VALUES: usize = 32;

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

impl Domain {
    /// The domain of these numbers. Where all are missing, its range is 0 alone.
    pub(crate) fn of_numbers(numbers: &[f64], weights: Option<&[f64]>) -> Self {
        let values = few_values(numbers).unwrap_or_default();
        let (low, high) = stats::range(numbers);
        let range = if low <= high { (low, high) } else { (0.0, 0.0) };
        Self::Number { median: stats::median(numbers, weights), range, values }
    }
}

/// What a formula's leaf refers to: a column, or one part of a time column. [`super::Schema::origin`] says where its
/// values come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// Position in [`Schema::columns`].
    pub column: usize,
    /// The part, for a time column.
    pub part: Option<TimePart>,
    /// Its values.
    pub domain: Domain,
    /// Where it is the tokens of a text. Its value is then 0 or missing, and only a sum of tokens tells rows apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vocabulary: Option<Vocabulary>,
}

impl Variable {
    /// A whole column.
    pub fn of_column(column: usize, domain: Domain) -> Self {
        Self { column, part: None, domain, vocabulary: None }
    }

    /// The tokens of a column.
    pub fn of_tokens(column: usize, vocabulary: Vocabulary) -> Self {
        let domain = Domain::Number { median: 0.0, range: (0.0, 0.0), values: Vec::new() };
        Self { vocabulary: Some(vocabulary), ..Self::of_column(column, domain) }
    }

    /// The levels of a category.
    pub fn levels(&self) -> Option<&[String]> {
        match &self.domain {
            Domain::Category { levels } => Some(levels),
            Domain::Number { .. } => None,
        }
    }

    /// The least and greatest value of a number.
    pub fn range(&self) -> Option<(f64, f64)> {
        if let Domain::Number { range, .. } = self.domain { Some(range) } else { None }
    }

    /// The median of a number.
    pub fn median(&self) -> Option<f64> {
        match self.domain {
            Domain::Number { median, .. } => Some(median),
            Domain::Category { .. } => None,
        }
    }

    /// Whether it has just two values or levels.
    pub fn is_flag(&self) -> bool {
        match &self.domain {
            Domain::Number { values, .. } => values.len() == 2,
            Domain::Category { levels } => levels.len() == 2,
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
            Domain::Number { range: (low, high), .. } => low < high,
            Domain::Category { levels } => levels.len() > 1,
        }
    }
}

/// The distinct numbers in ascending order, where they are a few integers.
pub(crate) fn few_values(numbers: &[f64]) -> Option<Vec<f64>> {
    let mut values: Vec<f64> = Vec::new();
    for &number in numbers.iter().filter(|number| !number.is_nan()) {
        // Adding zero takes the sign off a negative zero.
        let number = number + 0.0;
        if let Err(position) = values.binary_search_by(|value| value.total_cmp(&number)) {
            if number.fract() != 0.0 || number.abs() > 1e6 || values.len() == FEW_VALUES {
                return None;
            }
            values.insert(position, number);
        }
    }
    Some(values)
}
