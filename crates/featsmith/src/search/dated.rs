//! The data of a fit with a `time`: its history variables as further columns, and folds that only look forward.

mod wanted;

use std::sync::Arc;

use self::wanted::{WantedVariables, has_log_link};
use super::rows::{CountedRows, Training};
use crate::control::Watch;
use crate::derive::{Survey, role_of_base};
use crate::model::describe::counted;
use crate::model::{Model, Note, with_base};
use crate::options::{FitContext, Intercept, Options};
use crate::table::history::{History, Past, Span};
use crate::table::{Column, Fold, Kind, Split, Table, Task, evenly_spaced, starts_in_later_half, stats};
use crate::{Error, Result};

/// The most folds that ask for variables. Any others read what the earlier ones asked for.
const MOST_REQUESTS: usize = 5;

/// What takes the place of the caller's data, options and context.
pub struct Dated {
    /// The inputs and then the history variables.
    pub table: Table,
    /// Zero where a row only serves as history; `None` if none does and the caller gave no weights.
    pub weights: Option<Vec<f64>>,
    split: Split,
    /// With the series as categories, and any base as the exposure or offset.
    pub(super) options: Options,
    /// With the history settled.
    pub context: FitContext,
    pub(super) notes: Vec<Note>,
    /// Whether the fit may choose what its predictions start from.
    chooses_base: bool,
}

impl Dated {
    /// `None` without a `time`. Once `watch` stops, only the variables that the fit cannot do without are worked out.
    pub fn new(training: Training, options: &Options, context: &FitContext, watch: &Watch) -> Result<Option<Self>> {
        let Some(time) = &options.time else { return Ok(None) };
        // This checks the lengths and the weights.
        CountedRows::new(training, options.count_weights)?;
        let target = training.target;
        if training.table.column(&target.name).is_ok() {
            let name = &target.name;
            return Err(Error::Data(format!("the target and an input are both named `{name}`; drop or rename one")));
        }
        let whole = training.table.with([target.clone()])?;
        let counts = |row: u32| training.weights.is_none_or(|weights| weights[row as usize] > 0.0);
        let options = with_series_as_categories(options);
        let chooses_base = may_have_base(&options, context, target);
        let mut survey = match &context.history {
            Some(settled) => {
                Survey::under(&History { target: target.name.clone(), ..settled.clone() }, &whole, &counts)?
            }
            None => {
                let horizon = options.horizon.as_deref().map(Span::parse).transpose()?;
                Survey::new(&whole, (time, &options.series, &target.name), horizon, &counts)?
            }
        };

        let mut weights = training.weights.map_or_else(|| vec![1.0; training.table.rows()], <[f64]>::to_vec);
        let mut notes = Vec::new();
        notes.extend(set_aside(&mut weights, |row| target.is_missing(row), "without a target"));
        let ticks = survey.ticks();
        let given = given_folds(training.split)?;
        let mut table = training.table.clone();
        if !has_variables(&table, context) {
            let fold_ends = fold_ends(&ticks, &weights, given.as_deref(), options.cv);
            let variables = WantedVariables::new(&survey, target, &options, context, chooses_base, &fold_ends, watch)?;
            if options.task_for(target) == Task::Regression {
                let end = variables.warm_up(&survey, &options) as f64;
                notes.extend(set_aside(&mut weights, |row| ticks[row] < end, "of the first season"));
            }
            table = table.with(variables.derive(&mut survey, watch)?)?;
            if let Some(base) = survey.history.base() {
                let forecasts = unsettled_base(&survey, base)?;
                notes.extend(set_aside(&mut weights, |row| forecasts[row].is_nan(), "without an earlier target"));
                let is_zero = |row: usize| base.is_exposure() && forecasts[row] <= 0.0;
                notes.extend(set_aside(&mut weights, is_zero, "that follow only zeros"));
            }
        }
        if context.history.is_none() && weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::Data(format!("no row has a value in the target `{}`", target.name)));
        }

        let split = Split::Forward { ticks: ticks.into(), gap: survey.history.horizon as f64, given };
        let options = with_base(&options, &survey.history);
        let context = FitContext { history: Some(survey.history), ..context.clone() };
        let weights = (training.weights.is_some() || !notes.is_empty()).then_some(weights);
        Ok(Some(Self { table, weights, split, options, context, notes, chooses_base }))
    }

    /// The same data for a model that is only a naive forecast, if one beats the `model` and may take its place.
    pub(super) fn for_better_naive_forecast(&self, model: &Model) -> Result<Option<Self>> {
        let Some(mut history) = self.context.history.clone().filter(|_| self.chooses_base) else { return Ok(None) };
        let is_better = |past: &&Past| model.better_naive().is_some_and(|naive| naive.formula == past.name);
        let Some(forecast) = history.variables.iter().find(is_better).cloned() else { return Ok(None) };
        let mut table = self.table.clone();
        if history.base() != Some(&forecast) {
            let values = table.column(&forecast.name)?.as_numbers(Kind::Number)?;
            let (least, _) = stats::range(&values);
            let multiplies = least > 0.0 || has_log_link(&self.options.objective);
            let base = history.as_base(&forecast, role_of_base(&values, multiplies, None));
            if let Some(old_base) = history.base().cloned() {
                table.remove(&old_base.name)?;
                history.variables.retain(|past| *past != old_base);
            }
            let settled = values.iter().map(|&value| base.role.settled(value)).collect();
            table = table.with([Column::numbers(&base.name, settled)])?;
            history.variables.push(base);
        }
        let options = with_base(&Options { exposure: None, offset: None, ..self.options.clone() }, &history);
        let context =
            FitContext { history: Some(history), without_search: Some(Intercept::Neutral), ..self.context.clone() };
        let split = self.split.clone();
        Ok(Some(Self { table, weights: self.weights.clone(), split, options, context, notes: Vec::new(), ..*self }))
    }

    /// The data as a model reads it.
    pub fn of_model(training: Training, model: &Model) -> Result<Option<Self>> {
        let history = model.schema.history.as_deref().cloned();
        let context = FitContext { history, ..FitContext::from(model.facts) };
        Self::new(training, &model.settings(), &context, &Watch::default())
    }

    /// What the fit reads.
    pub fn training<'a>(&'a self, given: Training<'a>) -> Training<'a> {
        Training { table: &self.table, weights: self.weights.as_deref(), split: &self.split, ..given }
    }
}

/// The options with each column that names the series as a category, unless it is ignored.
fn with_series_as_categories(options: &Options) -> Options {
    let is_undeclared = |name: &&String| !options.ignore.contains(name) && !options.categorical.contains(name);
    let mut changed = options.clone();
    changed.categorical.extend(options.series.iter().filter(is_undeclared).cloned());
    changed
}

/// A base changes what features mean, so none is taken where they are given, or meant for another model.
fn may_have_base(options: &Options, context: &FitContext, target: &Column) -> bool {
    let searches = options.auto().is_some_and(|settings| settings.effort > 0.0 && settings.fixed_features.is_empty());
    let is_adjusted = options.exposure.is_some() || options.offset.is_some();
    searches && options.task_for(target).is_regression() && !context.keeps_link && !is_adjusted
}

/// Whether the table already holds the variables of a settled history. A caller whose rows are spread over machines
/// works them out there.
fn has_variables(table: &Table, context: &FitContext) -> bool {
    let Some(history) = &context.history else { return false };
    !history.variables.is_empty() && history.variables.iter().all(|past| table.column(&past.name).is_ok())
}

/// The caller's own folds, if any. Groups are refused.
fn given_folds(split: &Split) -> Result<Option<Vec<Fold>>> {
    match split {
        Split::Given { folds, .. } => Ok(Some(folds.clone())),
        Split::Groups(_) => Err(Error::Usage(
            "folds cannot keep groups together and also look forward in time; drop the groups".to_owned(),
        )),
        _ => Ok(None),
    }
}

/// The first tick that each of the `given` folds tests, or else each of `count` that look forward.
fn fold_ends(ticks: &[f64], weights: &[f64], given: Option<&[Fold]>, count: usize) -> Vec<i64> {
    let mut ends: Vec<f64> = match given {
        Some(folds) => folds.iter().map(|fold| fold.first_tested(ticks)).collect(),
        None => {
            let counted = ticks.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0);
            starts_in_later_half(&counted.map(|(&tick, _)| tick).collect::<Vec<_>>(), count)
        }
    };
    ends.sort_by(f64::total_cmp);
    evenly_spaced(&ends, MOST_REQUESTS).into_iter().map(|end| end as i64).collect()
}

/// The base on each row, before any typical value or floor takes its place.
fn unsettled_base(survey: &Survey, base: &Past) -> Result<Arc<Vec<f64>>> {
    let column = survey.derive(&[base.unsettled()], &Watch::default())?.swap_remove(0);
    column.expect("nothing stops this watch").as_numbers(Kind::Number)
}

/// Takes the weight off the `chosen` rows, and says so.
fn set_aside(weights: &mut [f64], chosen: impl Fn(usize) -> bool, why: &str) -> Option<Note> {
    let mut count = 0;
    for (row, weight) in weights.iter_mut().enumerate() {
        if *weight > 0.0 && chosen(row) {
            *weight = 0.0;
            count += 1;
        }
    }
    (count > 0).then(|| Note::remark(format!("{} {why} served only as history", counted(count, "row"))))
}
