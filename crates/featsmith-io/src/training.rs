//! What a model remembers of how its training file was read.

use std::collections::BTreeMap;

use featsmith::model::Model;
use serde::{Deserialize, Serialize};

use crate::cells::missing::MissingMarkers;
use crate::cells::spelling::{Spelling, agreed};
use crate::settings::Settings;

/// The form of [`Model::reading`]. A plain file leaves nothing to remember, so its model equals Python's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TrainingFile {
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

impl TrainingFile {
    pub fn of(model: &Model) -> Self {
        Self::deserialize(&model.reading).unwrap_or_default()
    }

    /// The words for a missing value, then and now.
    pub fn markers(&self, settings: &Settings) -> MissingMarkers {
        MissingMarkers::new(&[self.missing.as_slice(), &settings.missing].concat())
    }

    pub fn to_value(&self) -> serde_json::Value {
        if *self == Self::default() { serde_json::Value::Null } else { serde_json::json!(self) }
    }
}

/// Whether the model takes Parquet's times as they are stored: instants in UTC, and durations in the file's own unit.
pub(crate) fn takes_stored_times(model: &Model) -> bool {
    model.reading["stored_times"] == true
}

impl Settings {
    /// These settings, with a model's words for a missing value, its care for case, and its order of day and month.
    pub fn or_those_of(self, model: &Model) -> Self {
        let training = TrainingFile::of(model);
        Self {
            date_order: self
                .date_order
                .or(agreed(training.columns.values().filter_map(|spelling| spelling.date_order))),
            missing: [training.missing, self.missing].concat(),
            keep_case: self.keep_case || training.keep_case,
            ..self
        }
    }
}
