//! The schema of a fit, in which the user's own formulas have the last word on what a column is.

use crate::Result;
use crate::control::Watch;
use crate::formula::Formula;
use crate::options::{Method, Options};
use crate::table::{Schema, Table};

/// As [`Schema::learn`], except that a column such as `20210314` stays as it is where a formula needs it so.
pub(super) fn learn_schema(
    table: &Table,
    weights: Option<&[f64]>,
    options: &Options,
    ignore: &[String],
    watch: &Watch,
) -> Result<Schema> {
    let learn = |may_be_times: &dyn Fn(usize) -> bool| {
        Schema::learn_with(table, weights, &options.categorical, ignore, may_be_times, watch)
    };
    let schema = learn(&|_| true)?;
    let Method::Auto(settings) = &options.method else { return Ok(schema) };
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
