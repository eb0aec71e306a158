//! The history variables that a plan reads. Each export works them out in its own way, before the plan's first step.

use featsmith::model::Model;
use featsmith::table::history::{Past, Source};
use featsmith::table::{Kind, Schema, level_number};

use super::{Plan, Reading};

impl Plan {
    /// The history variables among the columns that are read.
    pub fn pasts<'a>(&self, model: &'a Model) -> Vec<&'a Past> {
        self.columns().into_iter().filter_map(|column| model.schema.past(column)).collect()
    }
}

/// How a source's column is read, and the number that its level spells if it is compared by value.
pub fn source_reading(source: &Source, schema: &Schema) -> (Reading, Option<f64>) {
    let is_boolean = schema.columns.iter().any(|column| column.name == source.column && column.kind == Kind::Boolean);
    match source.level.as_deref().map(level_number) {
        None if is_boolean => (Reading::Boolean, None),
        None => (Reading::Bit, None),
        Some(None) => (Reading::Text, None),
        Some(number) => (Reading::Spelled, number),
    }
}
