//! A table that was read for a fit.

use std::collections::HashMap;
use std::path::PathBuf;

use featsmith::model::Note;
use featsmith::table::{Schema, Spellings, Table};

use crate::cells::missing::MissingMarkers;
use crate::cells::spelling::NumberForm;
use crate::columns::respellings;
use crate::error::Error;
use crate::place::Place;
use crate::reader::layout::Layout;
use crate::training::TrainingFile;

/// A table in memory, and how it was read.
pub struct Learned {
    /// Every column, the target included.
    pub table: Table,
    /// The kind of file.
    pub layout: Layout,
    /// What the user should hear.
    pub notes: Vec<Note>,
    pub(super) name: PathBuf,
    pub(super) places: Vec<Place>,
    pub(super) training: TrainingFile,
    pub(super) spellings: HashMap<String, Spellings>,
}

impl Learned {
    /// What a model should remember, for `Model::reading`.
    pub fn reading(&self) -> serde_json::Value {
        self.training.to_value()
    }

    /// Tells a model's schema which cells stood for a gap or for another level.
    pub fn record_spellings(&self, schema: &mut Schema) {
        respellings::record(
            schema,
            |name| self.spellings.get(name).cloned(),
            &MissingMarkers::new(&self.training.missing),
        );
    }

    /// How a column is spelled, in words; empty if plainly.
    pub fn spelling(&self, column: &str) -> String {
        let Some(spelling) = self.training.columns.get(column) else { return String::new() };
        let decimal = spelling.decimal.map(|mark| format!("decimal {}", mark.name()));
        let order = spelling.date_order.map(|order| format!("{} first", order.first()));
        let unit = spelling.unit.as_ref().map(|unit| format!("in {unit}"));
        let form = spelling.form.map(|form| match form {
            NumberForm::Abbreviated => "abbreviated".to_owned(),
            NumberForm::Duration | NumberForm::DurationInSheet => "in seconds".to_owned(),
        });
        [decimal, order, unit, form].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Puts the file, and a cell's place in it, into one of the engine's errors about this table.
    pub fn locate(&self, error: featsmith::Error) -> Error {
        Error::located(error, &self.name, |row| self.places.get(row).copied())
    }
}
