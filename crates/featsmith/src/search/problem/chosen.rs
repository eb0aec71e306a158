//! The rows of the caller's data that a fit reads, before they are encoded.

use super::normalised;
use crate::checks::{self, Copies};
use crate::control::Watch;
use crate::options::{FitContext, Options};
use crate::search::rows::Training;
use crate::search::schema::learn_schema;
use crate::table::{Column, Kind, Schema, SetAside, Split, Table, TargetInfo, gather};
use crate::{Error, Result};

/// Some rows of the caller's data.
pub(in crate::search) struct Chosen {
    pub(super) table: Table,
    pub(super) target: Column,
    /// Scaled to mean 1. Counts have become copies, so they leave none.
    pub(super) weights: Option<Vec<f64>>,
}

impl Chosen {
    pub fn new(training: Training, rows: &[u32], options: &Options) -> Result<Self> {
        if rows.len() < 2 {
            return Err(Error::Data(format!("a fit needs at least 2 rows, but there is {} sample", rows.len())));
        }
        let is_whole = rows.iter().copied().eq(0..training.table.rows() as u32);
        let table = if is_whole { training.table.clone() } else { training.table.take(rows) };
        let target = if is_whole { training.target.clone() } else { training.target.take(rows) };
        let weights = match training.weights {
            Some(weights) if !options.count_weights => normalised(gather(weights, rows)),
            _ => None,
        };
        Ok(Self { table, target, weights })
    }

    /// The rows that are copies in all that a fit reads.
    pub(super) fn copies(
        &self,
        schema: &Schema,
        target_info: &TargetInfo,
        split: &Split,
        watch: &Watch,
    ) -> Option<Copies> {
        let mut columns = checks::columns_read(&self.table, schema);
        columns.push(&self.target);
        columns.extend(split.columns());
        let classes = target_info.task().is_classification().then_some(&self.target);
        let copies = Copies::find(&columns, classes, watch)?;
        // A caller's own folds may hold out nothing but copies, and must then stand as they are.
        match split.take(&copies.distinct, self.table.rows()) {
            Ok(Split::Given { folds, .. }) if folds.is_empty() => None,
            _ => Some(copies),
        }
    }

    /// One row for all the copies of a row, with their weights added up.
    pub(super) fn merged(&self, copies: &Copies) -> Self {
        let weights = normalised(copies.totals(self.weights.as_deref()));
        Self { table: self.table.take(&copies.distinct), target: self.target.take(&copies.distinct), weights }
    }

    /// What these rows say of the columns and the target.
    pub fn learn(&self, options: &Options, context: &FitContext, watch: &Watch) -> Result<(Schema, TargetInfo)> {
        let keys = context.relations.as_ref().map_or(&[][..], |relations| &relations.identifiers);
        let ignore = options.exposure.iter().chain(&options.offset).chain(&options.ignore).chain(keys);
        let ignore = self.own_columns(ignore, context);
        let options = &Options { categorical: self.own_columns(&options.categorical, context), ..options.clone() };
        let mut schema = learn_schema(&self.table, self.weights.as_deref(), options, context, &ignore, watch)?;
        for column in &mut schema.columns {
            if let Some(role) = role_of(&column.name, options) {
                column.set_aside = Some(role);
                column.kind = Kind::Number;
            } else if keys.contains(&column.name) {
                column.set_aside = Some(SetAside::Key);
            }
        }
        let target_info = TargetInfo::learn(&self.target, options.task_for(&self.target))?;
        if schema.columns.is_empty() {
            return Err(Error::Data("there is no input column".to_owned()));
        }
        Ok((schema, target_info))
    }

    /// The names, without those that only a related table has.
    fn own_columns<'a>(&self, names: impl IntoIterator<Item = &'a String>, context: &FitContext) -> Vec<String> {
        let is_related = |name: &str| context.relations.iter().any(|relations| relations.field_called(name).is_some());
        names.into_iter().filter(|name| !is_related(name) || self.table.column(name).is_ok()).cloned().collect()
    }

    /// The schema of these merged rows, with the counts of missing cells from `before` the merge.
    pub(super) fn learn_again(
        &self,
        before: &Schema,
        options: &Options,
        context: &FitContext,
        watch: &Watch,
    ) -> Result<Schema> {
        let (mut schema, _) = self.learn(options, context, watch)?;
        for (column, before) in schema.columns.iter_mut().zip(&before.columns) {
            column.missing = before.missing;
        }
        Ok(schema)
    }
}

/// Whether a column is the exposure or the offset.
fn role_of(column: &str, options: &Options) -> Option<SetAside> {
    if options.exposure.as_deref() == Some(column) {
        Some(SetAside::Exposure)
    } else if options.offset.as_deref() == Some(column) {
        Some(SetAside::Offset)
    } else {
        None
    }
}
