//! The schema of a fit, in which the user's own formulas and special values have the last word on what a column is.

use std::collections::HashMap;

use crate::control::Watch;
use crate::error::suggestion;
use crate::formula::Formula;
use crate::options::Options;
use crate::table::{
    Domain, Kind, SECONDS_PER_DAY, Schema, SetAside, Table, TimePart, all_rows, in_search_order, sorted_levels, union,
};
use crate::{Error, Result};

/// A column with more special values than this is a category.
const MOST_SPECIAL_VALUES: usize = 32;

/// As [`Schema::learn`], except that a column such as `20210314` stays as it is where a formula needs it so.
pub(super) fn learn_schema(
    table: &Table,
    weights: Option<&[f64]>,
    options: &Options,
    ignore: &[String],
    watch: &Watch,
) -> Result<Schema> {
    if let Some(inherited) = options.auto().and_then(|auto| auto.inherited.as_ref()) {
        return read_alike(&inherited.schema, table, weights, options, ignore, watch);
    }
    let learn = |may_be_times: &dyn Fn(usize) -> bool| {
        with_history(table, options, may_be_times, |may_be_times| {
            let mut schema = Schema::learn_with(table, weights, &options.categorical, ignore, may_be_times, watch)?;
            take_special_values(&mut schema, table, weights, options)?;
            Ok(schema)
        })
    };
    let schema = learn(&|_| true)?;
    let Some(settings) = options.auto() else { return Ok(schema) };
    let texts = settings.fixed_features.iter().chain(&settings.initial_features);
    let unread: Vec<&String> = texts.filter(|text| Formula::parse_with_blanks(text, &schema).is_err()).collect();
    if unread.is_empty() {
        return Ok(schema);
    }
    let plain = learn(&|_| false)?;
    let formulas: Vec<Formula> =
        unread.into_iter().filter_map(|text| Formula::parse_with_blanks(text, &plain).ok()).collect();
    let is_read = Formula::read_by(&formulas, &plain);
    let kept: Vec<usize> = plain.ids().filter(|&id| is_read[id as usize]).map(|id| plain.variable(id).column).collect();
    learn(&|column| !kept.contains(&column))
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
    Some(match column.set_aside {
        _ if adjusts => "an exposure or an offset must be a number on every row".to_owned(),
        Some(SetAside::Ignored) => return None,
        Some(why) => format!("it is set aside ({})", why.reason()),
        None if !holds_numbers(schema, position) => "it is a category, and each level has its own effect".to_owned(),
        None if column.kind != Kind::Number => "it does not hold numbers".to_owned(),
        None if values.len() > MOST_SPECIAL_VALUES => {
            format!("a column may have {MOST_SPECIAL_VALUES}; for more, declare it categorical")
        }
        None => return None,
    })
}

/// Whether the column at this position has variables, and they are no levels.
fn holds_numbers(schema: &Schema, position: usize) -> bool {
    schema.variables[schema.variables_of(position)].first().is_some_and(|variable| variable.levels().is_none())
}

/// Gives the columns the spellings of an `old` schema, and its special values beside those that were found anew.
fn keep_readings(schema: &mut Schema, old: &Schema, table: &Table, weights: Option<&[f64]>) -> Result<()> {
    let old_columns: HashMap<&str, _> = old.columns.iter().map(|column| (column.name.as_str(), column)).collect();
    for position in 0..schema.columns.len() {
        let has_numbers = holds_numbers(schema, position);
        let column = &mut schema.columns[position];
        let Some(before) = old_columns.get(column.name.as_str()) else { continue };
        column.spellings.extend(before.spellings.clone());
        if has_numbers && column.kind == Kind::Number {
            column.special_values = union(&column.special_values, &before.special_values);
        }
        if has_numbers && !(before.special_values.is_empty() && before.spellings.missing_times.is_empty()) {
            schema.learn_again(position, table, weights)?;
        }
    }
    Ok(())
}

/// What `learn` gives, knowing that the time of a history holds times and that its variables do not.
fn with_history(
    table: &Table,
    options: &Options,
    may_be_times: &dyn Fn(usize) -> bool,
    learn: impl Fn(&dyn Fn(usize) -> bool) -> Result<Schema>,
) -> Result<Schema> {
    let Some(history) = &options.history else { return learn(may_be_times) };
    let (columns, own) = (table.columns(), table.columns().len() - history.variables.len());
    let schema = learn(&|column| columns[column].name == history.time.name || (column < own && may_be_times(column)))?;
    Ok(Schema { history: Some(Box::new(history.clone())), ..schema })
}

/// A schema in which the formulas of an `old` one mean what they did: its categories are categories, the levels that it
/// lists are known, its special values stay, and its days count from the same date.
fn read_alike(
    old: &Schema,
    table: &Table,
    weights: Option<&[f64]>,
    options: &Options,
    ignore: &[String],
    watch: &Watch,
) -> Result<Schema> {
    let table = &old.respelled(table)?;
    let categories = old.ids().filter(|&id| old.variable(id).levels().is_some()).map(|id| &old.column_of(id).name);
    let categorical: Vec<String> =
        categories.filter(|name| table.column(name).is_ok()).chain(&options.categorical).cloned().collect();
    let firsts: HashMap<&str, u32> = old.ids().rev().map(|id| (old.column_of(id).name.as_str(), id)).collect();
    let first = |column: usize| firsts.get(table.columns()[column].name.as_str()).copied();
    let may_be_times = |column| first(column).is_none_or(|id| old.column_of(id).kind == Kind::Time);
    let mut schema = with_history(table, options, &may_be_times, |may_be_times| {
        Schema::learn_with(table, weights, &categorical, ignore, may_be_times, watch)
    })?;
    keep_readings(&mut schema, old, table, weights)?;
    take_special_values(&mut schema, table, weights, options)?;
    for variable in &mut schema.variables {
        let Some(before) = first(variable.column).map(|id| old.variable(id)) else { continue };
        match (&mut variable.domain, variable.part, before.part) {
            (Domain::Category { levels }, ..) => {
                let absent = before.levels().into_iter().flatten().filter(|level| !levels.contains(level));
                levels.extend(absent.cloned().collect::<Vec<_>>());
                *levels = in_search_order(sorted_levels(&all_rows(levels.len()), levels));
            }
            (
                Domain::Number { median, range, values },
                Some(TimePart::DaysSince(own)),
                Some(TimePart::DaysSince(origin)),
            ) => {
                let days = [median, &mut range.0, &mut range.1].into_iter().chain(values);
                days.for_each(|days| *days += (own - origin) / SECONDS_PER_DAY);
                variable.part = before.part;
            }
            _ => {}
        }
    }
    Ok(schema)
}
