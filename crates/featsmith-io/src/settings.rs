//! What the user says about a file, and what a model remembers of its training file.

use std::collections::BTreeMap;

use featsmith::model::Model;
use serde::{Deserialize, Serialize};

use crate::cells::survey::agreed;
use crate::cells::words::Gaps;
use crate::spelling::{DateOrder, Mark, Spelling};

/// The user's word on how to read a file. What is left open is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The sheet of a workbook: its name, or its number from 1.
    pub sheet: Option<String>,
    /// The byte between cells.
    pub separator: Option<u8>,
    /// The label of a text encoding.
    pub encoding: Option<String>,
    /// The line that holds the column names, from 1.
    pub header_row: Option<u64>,
    /// Whether the first row is data.
    pub no_header: bool,
    /// The decimal mark.
    pub decimal: Option<Mark>,
    /// The order of day and month.
    pub date_order: Option<DateOrder>,
    /// Further words for a missing value.
    pub missing: Vec<String>,
    /// Whether levels that differ only in case stay apart.
    pub keep_case: bool,
}

impl Settings {
    /// These settings, with a model's words for a missing value, its care for case, and its order of day and month.
    pub fn or_those_of(self, model: &Model) -> Self {
        let memory = Memory::of(model);
        Self {
            date_order: self.date_order.or(agreed(memory.columns.values().filter_map(|own| own.date_order))),
            missing: [memory.missing, self.missing].concat(),
            keep_case: self.keep_case || memory.keep_case,
            ..self
        }
    }
}

/// Whether the model takes Parquet's times as they are stored: instants in UTC, and durations in the file's own unit.
pub(crate) fn takes_stored_times(model: &Model) -> bool {
    model.reading["stored_times"] == true
}

/// The form of [`Model::reading`]. A plain file leaves nothing to remember, so its model equals Python's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    /// Kept where the user named it or decimal marks depend on it.
    pub separator: Option<char>,
    pub sheet: Option<String>,
    pub encoding: Option<String>,
    pub missing: Vec<String>,
    pub keep_case: bool,
    pub columns: BTreeMap<String, Spelling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headerless: Option<Headerless>,
}

/// A training file without a header, whose columns only their positions name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Headerless {
    pub columns: usize,
    pub target: usize,
}

impl Memory {
    pub fn of(model: &Model) -> Self {
        Self::deserialize(&model.reading).unwrap_or_default()
    }

    /// The words for a missing value, then and now.
    pub fn gaps(&self, settings: &Settings) -> Gaps {
        Gaps::new(&[self.missing.as_slice(), &settings.missing].concat())
    }

    pub fn to_value(&self) -> serde_json::Value {
        if *self == Self::default() { serde_json::Value::Null } else { serde_json::json!(self) }
    }
}
