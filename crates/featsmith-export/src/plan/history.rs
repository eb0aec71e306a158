//! The history variables that a plan reads. Each export works them out in its own way, before the plan's first step.

use featsmith::model::Model;
use featsmith::table::history::{Past, Source, Statistic};
use featsmith::table::{Domain, Kind, Schema, level_number};

use super::{Plan, ReadAs};

impl Plan {
    /// The history variables among the columns that are read.
    pub fn pasts<'a>(&self, model: &'a Model) -> Vec<&'a Past> {
        self.columns().into_iter().filter_map(|column| model.schema.origin_of_column(column).past()).collect()
    }
}

/// How the `source` of a variable is read, and the number that its level spells if it is compared by value.
pub fn source_reading(past: &Past, source: &Source, schema: &Schema) -> (ReadAs, Option<f64>) {
    let is_boolean = schema.columns.iter().any(|column| column.name == source.column && column.kind == Kind::Boolean);
    let is_share = |id: u32| matches!(schema.variable(id).domain, Domain::Number { range, .. } if range.0 >= 0.0 && range.1 <= 1.0);
    let may_be_bits = past.statistic == Statistic::Sum
        || schema.ids().any(|id| schema.origin(id).past() == Some(past) && is_share(id));
    match source.level.as_deref().map(level_number) {
        None if is_boolean => (ReadAs::Boolean, None),
        None if may_be_bits => (ReadAs::Bit, None),
        None => (ReadAs::Number, None),
        Some(None) => (ReadAs::Text, None),
        Some(number) => (ReadAs::Spelled, number),
    }
}
