//! What a name in `drop` stands for.

use super::Edit;
use crate::error::suggestion;
use crate::formula::{Formula, LookupKind};
use crate::model::Model;
use crate::options::{Options, require};
use crate::table::related::RelatedVariable;
use crate::table::{Origin, Schema, SetAside, Table, quote_name};
use crate::{Error, Result};

/// The positions of the features that `typed` drops: all that read the column of that name, or else those of that
/// name or formula.
pub(super) fn features_meant(model: &Model, typed: &str) -> Result<Vec<usize>> {
    let schema = &model.schema;
    let features = model.features();
    if let Some(column) = column_meant(schema, typed) {
        let set_aside = schema.columns.iter().find(|info| info.name == column).and_then(|info| info.set_aside);
        if let Some(role @ (SetAside::Exposure | SetAside::Offset)) = set_aside {
            return Err(Error::Usage(format!("`{column}` is {}, which a refit cannot drop", role.reason())));
        }
        return Ok((0..features.len()).filter(|&feature| reads(&features[feature].formula, column, schema)).collect());
    }
    let texts: Vec<String> = features.iter().map(|feature| feature.formula.text(schema)).collect();
    if let Some(reads) = related_meant(schema, typed) {
        let reads = |id: u32| schema.origin(id).related().is_some_and(&reads);
        return Ok((0..features.len())
            .filter(|&feature| features[feature].formula.variables().into_iter().any(reads))
            .collect());
    }
    let text = Formula::parse_with_blanks(typed, schema).map_or(typed.to_owned(), |formula| formula.text(schema));
    let is_meant = |&feature: &usize| features[feature].name == typed || texts[feature] == text;
    let meant: Vec<usize> = (0..features.len()).filter(is_meant).collect();
    let columns = schema.given_columns().iter().map(|column| &column.name);
    let known = features.iter().map(|feature| &feature.name).chain(&texts).chain(columns);
    let hint = suggestion(typed, known.map(String::as_str));
    require(!meant.is_empty(), &format!("the model has no feature or column `{typed}` to drop{hint}"))?;
    Ok(meant)
}

/// Sets the dropped columns aside, so that not even the intervals read them, unless a new formula does.
pub(super) fn ignore_dropped_columns(edit: Edit, table: &Table, options: &mut Options) {
    let schema = &edit.model.schema;
    // A history works out all its variables, also those that no feature reads.
    if schema.history.is_some() {
        return;
    }
    for column in edit.drop.iter().filter_map(|typed| column_meant(schema, typed)) {
        if edit.add.iter().any(|text| may_read(text, column, schema)) {
            continue;
        }
        options.forget(column);
        if let Ok(column) = table.column(column) {
            options.ignore.push(column.name.clone());
        }
    }
}

/// Whether a formula reads the column, or may do so since the old schema cannot parse it.
fn may_read(text: &str, column: &str, schema: &Schema) -> bool {
    match Formula::parse_with_blanks(text, schema) {
        Ok(formula) => reads(&formula, column, schema),
        Err(_) => true,
    }
}

/// The column that `typed` names, as it stands or as a formula writes it. A history reads the target's column too.
fn column_meant<'a>(schema: &'a Schema, typed: &str) -> Option<&'a str> {
    let target = schema.history.iter().map(|history| history.target.as_str());
    let mut names = schema.given_columns().iter().map(|column| column.name.as_str()).chain(target);
    names.find(|&name| name == typed || quote_name(name) == typed.trim())
}

/// Which variables `typed` stands for, if it names a related table, one of its columns, or one of its variables.
fn related_meant<'a>(schema: &'a Schema, typed: &'a str) -> Option<impl Fn(&RelatedVariable) -> bool + 'a> {
    let relations = schema.related.as_deref()?;
    let table = relations.table_named(typed);
    let field = relations.field_called(typed);
    let is_variable = relations.variables.iter().any(|variable| variable.name == typed);
    (table.is_some() || field.is_some() || is_variable).then_some(move |variable: &RelatedVariable| {
        let aggregate = &variable.aggregate;
        variable.name == typed
            || table.is_some_and(|table| relations.tables_read(aggregate).contains(&table))
            || aggregate.fields().any(|read| Some(read) == field)
    })
}

/// Whether a formula reads the column: itself, by its group means, or by its past.
fn reads(formula: &Formula, column: &str, schema: &Schema) -> bool {
    let mut variables = formula.variables();
    for table in formula.lookups() {
        if let LookupKind::GroupMean(variable) = table.kind {
            variables.push(variable);
        }
    }
    variables.into_iter().any(|variable| comes_from(schema.origin(variable), column))
}

/// Whether a variable reads the column, which may be the target.
fn comes_from(origin: Origin, column: &str) -> bool {
    origin.given_columns().contains(&column) || (origin.reads_target() && origin.source() == column)
}
