//! The schema of a fit, in which the user's own formulas have the last word on what a column is.

use std::collections::HashMap;

use crate::Result;
use crate::control::Watch;
use crate::formula::Formula;
use crate::options::Options;
use crate::table::{Domain, Kind, SECONDS_PER_DAY, Schema, Table, TimePart, all_rows, in_search_order, sorted_levels};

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
            Schema::learn_with(table, weights, &options.categorical, ignore, may_be_times, watch)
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
/// lists are known, and its days count from the same date.
fn read_alike(
    old: &Schema,
    table: &Table,
    weights: Option<&[f64]>,
    options: &Options,
    ignore: &[String],
    watch: &Watch,
) -> Result<Schema> {
    let categories = old.ids().filter(|&id| old.variable(id).levels().is_some()).map(|id| &old.column_of(id).name);
    let categorical: Vec<String> =
        categories.filter(|name| table.column(name).is_ok()).chain(&options.categorical).cloned().collect();
    let firsts: HashMap<&str, u32> = old.ids().rev().map(|id| (old.column_of(id).name.as_str(), id)).collect();
    let first = |column: usize| firsts.get(table.columns()[column].name.as_str()).copied();
    let may_be_times = |column| first(column).is_none_or(|id| old.column_of(id).kind == Kind::Time);
    let mut schema = with_history(table, options, &may_be_times, |may_be_times| {
        Schema::learn_with(table, weights, &categorical, ignore, may_be_times, watch)
    })?;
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
