//! The cells of a column that are not what they say: they stand for a missing cell, or for another level.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cells, Column, MISSING, level_number, stats};

/// How the training table wrote gaps and levels. Every reader of the model, and every export, applies it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spellings {
    /// The texts that are missing cells.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub missing_words: BTreeSet<String>,
    /// The numbers that are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_numbers: Vec<f64>,
    /// The times that are, such as 9999-12-31, in seconds on the training clock.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_times: Vec<f64>,
    /// Each other spelling of a level, with that level.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub levels: BTreeMap<String, String>,
}

impl Spellings {
    /// Whether every cell is what it says.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether some word or number is a missing cell.
    pub fn has_missing_cells(&self) -> bool {
        !self.missing_words.is_empty() || !self.missing_numbers.is_empty()
    }

    /// Adds those of another table.
    pub fn extend(&mut self, other: Self) {
        self.missing_words.extend(other.missing_words);
        self.missing_numbers = union(&self.missing_numbers, &other.missing_numbers);
        self.missing_times = union(&self.missing_times, &other.missing_times);
        self.levels.extend(other.levels);
    }

    /// The column with its gaps empty, and with one spelling for each level.
    pub(super) fn apply(&self, column: &Column) -> Column {
        if self.is_empty() {
            return column.clone();
        }
        let cells = match &column.cells {
            Cells::Numbers(values) => Cells::Numbers(without(values, &self.missing_numbers)),
            Cells::Categories { codes, levels } => self.apply_to_texts(codes, levels),
            other => other.clone(),
        };
        Column { name: column.name.clone(), cells }
    }

    fn apply_to_texts(&self, codes: &[u32], texts: &[String]) -> Cells {
        let meanings = texts.iter().map(|text| self.meaning(text));
        let (recoded, levels) = Column::categories("", meanings).as_categories();
        let code = |&code: &u32| if code == MISSING { MISSING } else { recoded[code as usize] };
        Cells::Categories { codes: Arc::new(codes.iter().map(code).collect()), levels }
    }

    /// The level that a text stands for, or `None` for a missing cell.
    fn meaning(&self, text: &str) -> Option<String> {
        let is_missing_number = level_number(text).is_some_and(|number| self.missing_numbers.contains(&number));
        if is_missing_number || self.missing_words.contains(text) {
            return None;
        }
        let level = self.levels.get(text).map_or(text, String::as_str);
        Some(level.to_owned())
    }
}

/// The values with NaN in the place of the `excluded` ones. It shares the storage where there are none.
pub(crate) fn without(values: &Arc<Vec<f64>>, excluded: &[f64]) -> Arc<Vec<f64>> {
    if excluded.is_empty() {
        return Arc::clone(values);
    }
    Arc::new(values.iter().map(|value| if excluded.contains(value) { f64::NAN } else { *value }).collect())
}

/// The values of both lists, once each and ascending.
pub(crate) fn union(first: &[f64], second: &[f64]) -> Vec<f64> {
    // Adding zero takes the sign off a negative zero.
    let both: Vec<f64> = first.iter().chain(second).map(|value| value + 0.0).collect();
    let mut values = stats::sorted(&both);
    values.dedup();
    values
}
