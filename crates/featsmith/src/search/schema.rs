//! The schema of a fit, in which the user's own formulas and special values have the last word on what a column is.

use std::collections::HashMap;

use crate::control::Watch;
use crate::derive::TextColumns;
use crate::error::suggestion;
use crate::formula::{Formula, Operators, token_call};
use crate::options::{AutoOptions, FitContext, Inherited, Options};
use crate::table::history::History;
use crate::table::{
    ColumnInfo, Domain, Kind, SECONDS_PER_DAY, Schema, SetAside, Table, TimePart, Variable, all_rows, in_search_order,
    sorted_levels, union,
};
use crate::{Error, Result};

/// A column with more special values than this is a category.
const MOST_SPECIAL_VALUES: usize = 32;

/// The columns as they are read, and the tokens of those that hold text.
pub(super) fn learn_schema(
    table: &Table,
    weights: Option<&[f64]>,
    options: &Options,
    context: &FitContext,
    ignore: &[String],
    watch: &Watch,
) -> Result<Schema> {
    let mut schema = learn_columns(table, weights, options, context, ignore, watch)?;
    if let Some(settings) = options.auto() {
        let wanted = text_columns(&schema, options, settings, context)?;
        schema.learn_tokens(table, &wanted, watch)?;
    }
    Ok(schema)
}

/// A refit splits the columns that the fit did, and a formula such as `words(title)` has the last word.
fn text_columns<'a>(
    schema: &Schema,
    options: &Options,
    settings: &AutoOptions,
    context: &'a FitContext,
) -> Result<TextColumns<'a>> {
    let formulas: Vec<&String> = settings.fixed_features.iter().chain(&settings.initial_features).collect();
    let mut named = settings.text_features.clone().unwrap_or_default();
    let mut whole = [options.categorical.clone(), options.series.clone()].concat();
    match &context.inherited {
        Some(Inherited { schema: old, .. }) => {
            let split = (0..old.columns.len())
                .filter_map(|column| Some((&old.columns[column].name, old.tokens_of(column)?.1.kind)));
            named.extend(split.map(|(name, kind)| (name.clone(), Some(kind))));
            named.retain(|name, _| schema.columns.iter().any(|column| column.name == *name));
        }
        None => {
            whole.extend(columns_read(&formulas, schema).into_iter().map(|column| schema.columns[column].name.clone()))
        }
    }
    named.extend(formulas.iter().filter_map(|formula| token_call(formula)).map(|(name, kind)| (name, Some(kind))));
    let finds_others =
        settings.text_features.is_none() && settings.effort > 0.0 && Operators::parse(&settings.operators)?.lookup;
    Ok(TextColumns { named, finds_others, whole, known: context.inherited.as_ref().map(|inherited| &inherited.schema) })
}

/// As [`Schema::learn`], except that a column such as `20210314` stays as it is where a formula needs it so.
fn learn_columns(
    table: &Table,
    weights: Option<&[f64]>,
    options: &Options,
    context: &FitContext,
    ignore: &[String],
    watch: &Watch,
) -> Result<Schema> {
    if let Some(inherited) = &context.inherited {
        return read_alike(&inherited.schema, table, weights, options, context, ignore, watch);
    }
    let learn = |may_be_times: &dyn Fn(usize) -> bool| {
        with_derived(table, context, may_be_times, |may_be_times| {
            let mut schema = Schema::learn_with(table, weights, &options.categorical, ignore, may_be_times, watch)?;
            take_special_values(&mut schema, table, weights, options)?;
            Ok(schema)
        })
    };
    let schema = learn(&|_| true)?;
    let Some(settings) = options.auto() else { return Ok(schema) };
    let texts = settings.fixed_features.iter().chain(&settings.initial_features);
    let unparsed: Vec<&String> = texts.filter(|text| Formula::parse_with_blanks(text, &schema).is_err()).collect();
    if unparsed.is_empty() {
        return Ok(schema);
    }
    let without_times = learn(&|_| false)?;
    let plain_columns = columns_read(&unparsed, &without_times);
    learn(&|column| !plain_columns.contains(&column))
}

/// The positions of the columns that are read by those of the formulas that parse.
fn columns_read(texts: &[&String], schema: &Schema) -> Vec<usize> {
    let formulas: Vec<Formula> =
        texts.iter().filter_map(|text| Formula::parse_with_blanks(text, schema).ok()).collect();
    let is_read = Formula::read_by(&formulas, schema);
    schema.ids().filter(|&id| is_read[id as usize]).map(|id| schema.variable(id).column).collect()
}

/// Puts the user's special values in the place of those that were found.
fn take_special_values(schema: &mut Schema, table: &Table, weights: Option<&[f64]>, options: &Options) -> Result<()> {
    let positions: HashMap<&str, usize> = table.columns().iter().map(|column| column.name.as_str()).zip(0..).collect();
    for (name, values) in &options.special_values {
        let refusal = |why: &str| Error::Usage(format!("cannot give `{name}` special values: {why}"));
        let Some(&position) = positions.get(name.as_str()) else {
            let hint = suggestion(name, table.columns().iter().map(|column| column.name.as_str()));
            return Err(refusal(&format!("there is no such input column{hint}")));
        };
        if !values.is_empty()
            && let Some(why) = objection(schema, position, values, options)
        {
            return Err(refusal(&why));
        }
        if holds_numbers(schema, position) {
            let column = &mut schema.columns[position];
            column.special_values = union(values, &[]);
            column.are_special_values_given = true;
            column.spellings.missing_times.clear();
            schema.learn_again(position, table, weights)?;
        }
    }
    Ok(())
}

/// Why a column cannot have these special values, if it cannot.
fn objection(schema: &Schema, position: usize, values: &[f64], options: &Options) -> Option<String> {
    let column = &schema.columns[position];
    let adjusts = options.exposure.iter().chain(&options.offset).any(|name| *name == column.name);
    if adjusts {
        return Some("an exposure or an offset must be a number on every row".to_owned());
    }
    match column.set_aside {
        Some(SetAside::Ignored) => return None,
        Some(why) => return Some(format!("it is set aside ({})", why.reason())),
        None => {}
    }
    if !holds_numbers(schema, position) {
        return Some("it is a category, and each level has its own effect".to_owned());
    }
    if column.kind != Kind::Number {
        return Some("it does not hold numbers".to_owned());
    }
    if values.len() > MOST_SPECIAL_VALUES {
        return Some(format!("a column may have {MOST_SPECIAL_VALUES}; for more, declare it categorical"));
    }
    None
}

/// Whether the column at this position has variables, and they are no levels.
fn holds_numbers(schema: &Schema, position: usize) -> bool {
    schema.variables[schema.variables_of(position)].first().is_some_and(|variable| variable.levels().is_none())
}

/// Gives the columns the spellings of an `old` schema, and its special values beside those that were found anew.
fn keep_readings(schema: &mut Schema, old: &Schema, table: &Table, weights: Option<&[f64]>) -> Result<()> {
    let old_columns: HashMap<&str, &ColumnInfo> =
        old.columns.iter().map(|column| (column.name.as_str(), column)).collect();
    for position in 0..schema.columns.len() {
        let has_numbers = holds_numbers(schema, position);
        let column = &mut schema.columns[position];
        let Some(before) = old_columns.get(column.name.as_str()) else { continue };
        column.spellings.extend(before.spellings.clone());
        if has_numbers && column.kind == Kind::Number {
            column.special_values = union(&column.special_values, &before.special_values);
        }
        let had_special_cells = !before.special_values.is_empty() || !before.spellings.missing_times.is_empty();
        if has_numbers && had_special_cells {
            schema.learn_again(position, table, weights)?;
        }
    }
    Ok(())
}

/// What `learn` gives, knowing that the time of a history holds times and that no column that was worked out does.
fn with_derived(
    table: &Table,
    context: &FitContext,
    may_be_times: &dyn Fn(usize) -> bool,
    learn: impl Fn(&dyn Fn(usize) -> bool) -> Result<Schema>,
) -> Result<Schema> {
    let FitContext { history, relations, .. } = context;
    let columns = table.columns();
    let main = columns.len() - relations.as_ref().map_or(0, |relations| relations.variables.len());
    let inputs = history.as_ref().map_or(main, |history| history.first_column(main));
    let is_time = |column: usize| history.as_ref().is_some_and(|history| columns[column].name == history.time.name);
    let schema = learn(&|column| is_time(column) || (column < inputs && may_be_times(column)))?;
    Ok(Schema {
        history: history.as_ref().map(|history| Box::new(History { requests: Vec::new(), ..history.clone() })),
        related: relations.clone().map(Box::new),
        ..schema
    })
}

/// A schema in which the formulas of an `old` one mean what they did: its categories are categories, the levels that it
/// lists are known, its special values stay, and its days count from the same date.
fn read_alike(
    old: &Schema,
    table: &Table,
    weights: Option<&[f64]>,
    options: &Options,
    context: &FitContext,
    ignore: &[String],
    watch: &Watch,
) -> Result<Schema> {
    let table = &old.respelled(table)?;
    let categories = old.ids().filter(|&id| old.variable(id).levels().is_some()).map(|id| &old.column_of(id).name);
    let categorical: Vec<String> =
        categories.filter(|name| table.column(name).is_ok()).chain(&options.categorical).cloned().collect();
    // Going backwards leaves each column with its first variable.
    let first_variables: HashMap<&str, u32> = old.ids().rev().map(|id| (old.column_of(id).name.as_str(), id)).collect();
    let old_variable = |column: usize| first_variables.get(table.columns()[column].name.as_str()).copied();
    let may_be_times = |column| old_variable(column).is_none_or(|id| old.column_of(id).kind == Kind::Time);
    let mut schema = with_derived(table, context, &may_be_times, |may_be_times| {
        Schema::learn_with(table, weights, &categorical, ignore, may_be_times, watch)
    })?;
    keep_readings(&mut schema, old, table, weights)?;
    take_special_values(&mut schema, table, weights, options)?;
    for variable in &mut schema.variables {
        if let Some(id) = old_variable(variable.column) {
            keep_meaning(variable, old.variable(id));
        }
    }
    Ok(schema)
}

/// Gives a category the levels that it had `before`, and lets days count from the date that they did.
fn keep_meaning(variable: &mut Variable, before: &Variable) {
    match &mut variable.domain {
        Domain::Category { levels } => {
            let old_levels = before.levels().unwrap_or_default();
            let absent: Vec<String> = old_levels.iter().filter(|level| !levels.contains(level)).cloned().collect();
            levels.extend(absent);
            *levels = in_search_order(sorted_levels(&all_rows(levels.len()), levels));
        }
        Domain::Number { median, range: (low, high), values } => {
            let Some(TimePart::DaysSince(origin)) = variable.part else { return };
            let Some(TimePart::DaysSince(old_origin)) = before.part else { return };
            let shift = (origin - old_origin) / SECONDS_PER_DAY;
            for days in [median, low, high].into_iter().chain(values) {
                *days += shift;
            }
            variable.part = before.part;
        }
    }
}
